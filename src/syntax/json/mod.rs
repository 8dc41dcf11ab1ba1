//! JSON at the level of bytes, so that a user's object can pass through as it was spelt.

mod field;
mod select;
pub(crate) mod tokens;
mod write;

pub use self::field::{ADDED_KEY, FieldError, Located, locate, read_field, unescape};
pub(crate) use self::select::select;
pub use self::write::{is_plain, write_part, write_string, write_unquoted, write_verbatim};
