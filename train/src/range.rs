//! The range check for a recipe's numbers.

use anyhow::{Result, ensure};

/// Refuses a value that is outside `range`, or not a number.
pub fn check_range<T: PartialOrd + std::fmt::Display>(key: &str, value: T, [min, max]: [T; 2]) -> Result<()> {
    ensure!(min <= value && value <= max, "`{key}` is {value}, and must be from {min} to {max}");
    Ok(())
}
