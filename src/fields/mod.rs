//! Typed fields: a JSON object of a text's values, nested by dotted label, for a database to take.
//!
//! ```
//! use fsner::fields::FieldWriter;
//! # use fsner::{EncoderChoice, Engine, Example, Learner, Options};
//! # let examples = [Example::from_markup("sshd: login from [10.2.3.4](source.ip) port=[22](port)")?];
//! # let engine = Engine::new(Learner::new().encoder(EncoderChoice::None).learn(&examples)?.0, &Options::new())?;
//!
//! let (line, mut json) = (b"sshd: login from 192.0.2.7 port=2222", Vec::new());
//! FieldWriter::new().write(line, engine.tag(line)?.view(), &mut json);
//! assert!(json.starts_with(br#"{"port":2222,"source":{"ip":"192.0.2.7"},"fsner":{"exact":true"#));
//! # Ok::<(), fsner::Error>(())
//! ```

mod layout;
mod line;
mod time;

use std::cell::OnceCell;
use std::sync::Arc;

use arc_swap::ArcSwapOption;

use self::layout::{Field, Layout, layout};
use self::line::Line;
use self::time::Clock;
use crate::find::Candidate;
use crate::syntax::json;
use crate::syntax::json::ADDED_KEY;
use crate::syntax::numbers::{is_json_number, write_number};
use crate::table::is_json_string;
pub use crate::table::{ChosenType, FieldType, ValueType};
use crate::text::RawSpan;
use crate::{Error, ErrorKind, Result, SpansRef, Table};

/// In a flat object, these stand beside the fields.
const OWN_KEYS: [&str; 7] = ["exact", "pattern", "unfamiliar", "unfit", "error", "omitted", "text"];

/// Writes a text's spans as fields. Each label has the one JSON type that [`Table::field_types`] gives, and a value
/// that does not fit it is listed under `unfit`. Any number of threads may share a writer.
#[derive(Default)]
pub struct FieldWriter {
    clock: Clock,
    all_keys: bool,
    keep_text: bool,
    /// For the table that was last seen.
    layouts: ArcSwapOption<Layouts>,
}

impl Clone for FieldWriter {
    fn clone(&self) -> Self {
        Self { clock: self.clock.clone(), layouts: ArcSwapOption::empty(), ..*self }
    }
}

/// Where each label goes in an object of its own, and in a flat one.
struct Layouts {
    table: Table,
    alone: Layout,
    flat: Layout,
}

impl FieldWriter {
    /// A writer that puts a time into RFC 3339 only if its text has the year and the zone.
    pub fn new() -> Self {
        Self::default()
    }

    /// The year of a time that has none: one such as `2026`, or `current`.
    pub fn year(mut self, year: &str) -> Result<Self> {
        self.clock.year = Some(time::year(year).map_err(|cause| Error::new(ErrorKind::Options, cause))?);
        Ok(self)
    }

    /// The time zone of a time that has none: `UTC`, `+01:00`, `Europe/Oslo` or `local`.
    pub fn zone(mut self, zone: &str) -> Result<Self> {
        self.clock.zone = Some(time::zone(zone).map_err(|cause| Error::new(ErrorKind::Options, cause))?);
        Ok(self)
    }

    /// Whether to add `"keys"`, an object with every pair of the line, marked or not.
    pub fn all_keys(self, all_keys: bool) -> Self {
        Self { all_keys, layouts: ArcSwapOption::empty(), ..self }
    }

    /// Whether to give the text of every line, and not only of those that are not exact.
    pub fn keep_text(self, keep_text: bool) -> Self {
        Self { keep_text, ..self }
    }

    /// Appends the object for `text`, which `spans` were found in. Under the key `fsner` it says whether the text was
    /// exact, and if not, it gives the text.
    ///
    /// # Panics
    /// If `spans` are those of a longer text.
    pub fn write(&self, text: &[u8], spans: SpansRef<'_>, out: &mut Vec<u8>) {
        self.write_object(Line::new(text, None, spans.table()), spans, false, out);
    }

    /// The same for an object that goes inside a record which has the text already. `exact` and the like stand beside
    /// the fields, and a label of such a name gets an underscore.
    pub fn write_flat(&self, text: &[u8], spans: SpansRef<'_>, out: &mut Vec<u8>) {
        self.write_object(Line::new(text, None, spans.table()), spans, true, out);
    }

    /// As [`Self::write`], for a text that is known to be UTF-8.
    #[inline]
    pub(crate) fn write_str(&self, text: &str, spans: SpansRef<'_>, out: &mut Vec<u8>) {
        self.write_object(Line::new(text.as_bytes(), Some(text), spans.table()), spans, false, out);
    }

    fn write_object(&self, line: Line, spans: SpansRef<'_>, is_flat: bool, out: &mut Vec<u8>) {
        let (table, mut layouts, mut unfit) = (spans.table(), self.layouts.load(), Vec::new());
        // Lists may give the same table more labels.
        let is_same = |known: &Table| {
            std::ptr::eq(known.as_bytes(), table.as_bytes()) && std::ptr::eq(known.labels(), table.labels())
        };
        if layouts.as_ref().is_none_or(|known| !is_same(&known.table)) {
            let (types, keys) = (table.fields(), if self.all_keys { &["keys"][..] } else { &[] });
            let [alone, flat] = [&[ADDED_KEY][..], &OWN_KEYS].map(|own| layout(table, &types, &[own, keys].concat()));
            layouts = arc_swap::Guard::from_inner(Some(Arc::new(Layouts { table: table.clone(), alone, flat })));
            self.layouts.store(layouts.clone());
        }
        out.push(b'{');
        if let Some(layouts) = layouts.as_ref() {
            self.write_values(
                out,
                &line,
                spans.spans,
                if is_flat { &layouts.flat } else { &layouts.alone },
                &mut unfit,
            );
        }
        if self.all_keys {
            out.extend_from_slice(b"\"keys\":");
            line.write_keys(out);
            out.push(b',');
        }
        if !is_flat {
            out.extend_from_slice(b"\"fsner\":{");
        }
        out.extend_from_slice(if spans.is_exact() { b"\"exact\":true" } else { b"\"exact\":false" });
        if let Some(pattern) = spans.pattern() {
            out.extend_from_slice(b",\"pattern\":\"");
            out.extend_from_slice(pattern.as_bytes());
            out.push(b'"');
        }
        if self.keep_text || !spans.is_exact() && !is_flat {
            out.extend_from_slice(b",\"text\":");
            json::write_string(out, &String::from_utf8_lossy(line.bytes));
        }
        if !unfit.is_empty() {
            out.extend_from_slice(b",\"unfit\":[");
            for span in unfit {
                out.extend_from_slice(b"{\"label\":");
                json::write_string(out, &table.labels()[span.label as usize]);
                out.extend_from_slice(b",\"text\":");
                json::write_string(out, &line.value(span.bytes()).unwrap_or_default());
                out.extend_from_slice(b"},");
            }
            out.last_mut().into_iter().for_each(|comma| *comma = b']');
        }
        if spans.is_unfamiliar() {
            out.extend_from_slice(b",\"unfamiliar\":true");
        }
        out.extend_from_slice(if is_flat { b"}" } else { b"}}" });
    }

    /// Writes the members for all values that fit their fields' types, each with a comma after it.
    #[inline]
    fn write_values(
        &self,
        out: &mut Vec<u8>,
        line: &Line,
        spans: &[Candidate],
        layout: &Layout,
        unfit: &mut Vec<RawSpan>,
    ) {
        // Each span's field and its own place, in the order of writing. Most lines need no allocation for that.
        let (mut few, mut many) = ([0; 32], Vec::new());
        let order = few.get_mut(..spans.len()).unwrap_or_else(|| {
            many.resize(spans.len(), 0);
            &mut many
        });
        for ((key, one), at) in order.iter_mut().zip(spans).zip(0..) {
            *key = u64::from(layout.places[one.span.label as usize]) << 32 | at;
        }
        order.sort_unstable();
        let mut open: &[Vec<u8>] = &[];
        let close = |out: &mut Vec<u8>, objects: usize| {
            for _ in 0..objects {
                out.last_mut().into_iter().for_each(|comma| *comma = b'}');
                out.push(b',');
            }
        };
        for keys in order.chunk_by(|a, b| a >> 32 == b >> 32) {
            let (Field { of_type, notation, path, .. }, mut written) = (&layout.fields[(keys[0] >> 32) as usize], 0);
            for span in keys.iter().map(|&key| &spans[key as u32 as usize].span) {
                let (plain, decoded) = (line.plain(span.bytes()), OnceCell::new());
                let Some(text) = plain.or_else(|| decoded.get_or_init(|| line.value(span.bytes())).as_deref()) else {
                    continue;
                };
                let is_number = || {
                    is_json_number(text, !notation.may_have_decimal_commas)
                        && (notation.chosen.is_some() || !is_json_string(line.bytes, span.bytes()))
                };
                if written > 0 && !of_type.list || of_type.value == ValueType::Number && !is_number() {
                    unfit.push(*span);
                    continue;
                }
                if written == 0 {
                    if open.len() + path.len() > 1 {
                        let shared = open.iter().zip(path).take_while(|(a, b)| a == b).count();
                        close(out, open.len() - shared);
                        open = &path[..path.len() - 1];
                        for parent in &open[shared..] {
                            out.extend_from_slice(parent);
                            out.push(b'{');
                        }
                    }
                    out.extend_from_slice(&path[open.len()]);
                    if of_type.list {
                        out.push(b'[');
                    }
                }
                match of_type.value {
                    ValueType::Number => write_number(out, text),
                    ValueType::Time if self.clock.write(out, text, &line.bytes[span.end as usize..], notation) => {}
                    _ => {
                        out.push(b'"');
                        json::write_part(out, text, plain.is_some());
                        out.push(b'"');
                    }
                }
                out.push(b',');
                written += 1;
            }
            if written > 0 && of_type.list {
                out.last_mut().into_iter().for_each(|comma| *comma = b']');
                out.push(b',');
            }
        }
        close(out, open.len());
    }
}

impl std::fmt::Debug for FieldWriter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FieldWriter").field("clock", &self.clock).finish_non_exhaustive()
    }
}
