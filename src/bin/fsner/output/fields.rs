//! `--format fields`: the library's typed fields, or the error of a line that could not be tagged.

use fsner::fields::FieldWriter;

use super::{Answer, json};
use crate::io::json::write_string;

/// With `is_added`, the object goes inside one of the user's, which has the text already.
#[inline]
pub fn write(writer: &FieldWriter, out: &mut Vec<u8>, answer: &Answer, is_added: bool) {
    match (answer.tagged, is_added) {
        (Some((text, spans)), false) => writer.write(text, spans, out),
        (Some((text, spans)), true) => writer.write_flat(text, spans, out),
        (None, false) => {
            out.extend_from_slice(b"{\"fsner\":{\"exact\":false,\"text\":");
            write_string(out, answer.text);
            json::write_doubts(out, answer);
            out.extend_from_slice(b"}}");
        }
        (None, true) => {
            out.extend_from_slice(b"{\"exact\":false");
            json::write_doubts(out, answer);
            out.push(b'}');
        }
    }
}
