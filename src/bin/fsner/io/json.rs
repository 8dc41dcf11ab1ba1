//! JSON at the level of bytes, so that a user's object passes through as it was spelt: reading one field of a line, and
//! writing strings.

use fsner::internal::cli::locate;
pub use fsner::internal::cli::{
    ADDED_KEY, FieldError, Located, is_plain, unescape, write_part, write_string, write_unquoted, write_verbatim,
};

/// Finds `field` in a line that is an object, and any value that the key `added` has. `text` is set to the field's
/// text.
pub fn read_field(line: &str, field: &str, added: &str, text: &mut Vec<u8>) -> Result<Located, FieldError> {
    text.clear();
    let located = locate(line, field, added)?;
    located.field.iter().for_each(|quoted| unescape(&line[quoted.clone()], text));
    Ok(located)
}

/// Prints `value` on a line of its own, with nothing in it that a terminal would act on.
pub fn print(value: &serde_json::Value) -> anyhow::Result<()> {
    let mut out = Vec::new();
    write_verbatim(&mut out, &value.to_string());
    out.push(b'\n');
    super::stdout::print(out)
}
