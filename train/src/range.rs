//! The range check for a recipe's numbers.

use anyhow::{Result, ensure};

/// Refuses a value that is outside `range`, or not a number.
pub fn check_range<T: PartialOrd + std::fmt::Display>(key: &str, value: T, [least, most]: [T; 2]) -> Result<()> {
    ensure!(least <= value && value <= most, "`{key}` is {value}, and must be from {least} to {most}");
    Ok(())
}
