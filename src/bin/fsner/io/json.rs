//! JSON at the level of bytes, so that a user's object passes through as it was spelt.

pub use fsner::internal::cli::{
    ADDED_KEY, FieldError, past_string, read_field, unescape, write_string, write_verbatim,
};

/// Prints `value` on a line of its own, with nothing in it that a terminal would act on.
pub fn print(value: &serde_json::Value) -> anyhow::Result<()> {
    let mut out = Vec::new();
    write_verbatim(&mut out, &value.to_string());
    out.push(b'\n');
    super::stdout::print(out)
}
