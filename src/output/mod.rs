//! Answers as `fsner tag` prints them. A [`Style`] writes one answer. A [`Renderer`] puts that on a line of its own, or into
//! the JSON record that the text came from.
//!
//! ```
//! use fsner::output::Renderer;
//! use fsner::redact::Redactor;
//! # use fsner::{EncoderChoice, Engine, Example, Learner, Options};
//! # let examples = [Example::from_markup("login from [10.2.3.4](ip) failed")?];
//! # let engine = Engine::new(Learner::new().encoder(EncoderChoice::None).learn(&examples)?.0, &Options::new())?;
//!
//! let renderer = Renderer::new(Redactor::new()).field("msg", None)?;
//! let line = renderer.render(&engine, r#"{"id": 1.50, "msg": "login from 192.0.2.7 failed"}"#)?;
//! assert!(line.starts_with(r#"{"id": 1.50, "msg": "login from <ip> failed","fsner":{"redacted":1"#));
//! # Ok::<(), fsner::Error>(())
//! ```

mod answer;
pub(crate) mod batch;
mod fields;
mod record;
mod redact;
mod spans;

use std::sync::Arc;

use self::answer::Buffers;
pub use self::answer::{Answer, Found};
use self::batch::Batch;
use self::record::Field;
pub use self::record::Record;
pub use self::spans::{SpanWriter, write_example};
use crate::error::fail;
use crate::find::keys::Subject;
use crate::syntax::json::{ADDED_KEY, write_string};
use crate::{Engine, Offsets, Result, Table};

/// A way to write answers. [`SpanWriter`], [`FieldWriter`](crate::fields::FieldWriter) and
/// [`Redactor`](crate::redact::Redactor) are styles.
pub trait Style: Send + Sync {
    /// Appends one answer, with no line end.
    fn write(&self, out: &mut Vec<u8>, answer: &Answer<'_>);

    /// The style's JSON forms. One that has none is written in a record's place, and not into it.
    fn as_json(&self) -> Option<&dyn JsonStyle> {
        None
    }

    /// Refuses a table that the style cannot serve.
    fn check(&self, _table: &Table) -> Result<()> {
        Ok(())
    }

    /// Appends `written`, which is the answer for a whole file, together with the file's name.
    fn write_named(&self, out: &mut Vec<u8>, _name: &str, written: &[u8]) {
        out.extend_from_slice(written);
    }

    /// What comes before the first answer, and after the last.
    fn frame(&self) -> (String, String) {
        Default::default()
    }
}

/// The parts of an answer as JSON, for envelopes such as a record or a service's reply.
pub trait JsonStyle {
    /// An object with the text and what was found in it.
    fn write_object(&self, out: &mut Vec<u8>, answer: &Answer<'_>);

    /// An object with what was found, for an envelope that has the text already.
    fn write_findings(&self, out: &mut Vec<u8>, answer: &Answer<'_>);

    /// The text as a string, redacted if the style redacts.
    fn write_text(&self, out: &mut Vec<u8>, answer: &Answer<'_>) {
        write_string(out, answer.text);
    }

    /// What the objects hold.
    fn content(&self) -> Content;
}

/// What a style's JSON objects hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Spans, with offsets in this unit.
    Spans(Offsets),
    /// Typed values.
    Fields,
    /// The redacted text. An envelope must then show nothing of the text as it came.
    Redaction,
}

/// Writes a line for each line that it is given. Clones are cheap, and any number of threads may share one.
#[derive(Clone)]
pub struct Renderer {
    style: Arc<dyn Style>,
    field: Option<Arc<Field>>,
    strict: bool,
}

impl Default for Renderer {
    fn default() -> Self {
        Self::new(SpanWriter::default())
    }
}

impl Renderer {
    /// Each line is one text, and its answer is in this style.
    pub fn new(style: impl Style + 'static) -> Self {
        Self { style: Arc::new(style), field: None, strict: false }
    }

    /// The same renderer with another style.
    pub fn with_style(self, style: impl Style + 'static) -> Self {
        Self { style: Arc::new(style), ..self }
    }

    /// Each line is a JSON object, whose text is under the key or dotted path `name`. The object is written back as it was
    /// spelt, with the answer under the key `into`, which is `fsner` by default.
    pub fn field(self, name: &str, into: Option<&str>) -> Result<Self> {
        self.fields([name], into)
    }

    /// The same for several fields, in whose paths `*` stands for any key or index. With more than one, or with a `*`, every
    /// string and number at or under them is tagged, and the answer lists them as `items`.
    pub fn fields(self, names: impl IntoIterator<Item: Into<String>>, into: Option<&str>) -> Result<Self> {
        let (names, into) = (Vec::from_iter(names.into_iter().map(Into::into)), into.unwrap_or(ADDED_KEY));
        let is_overwritten =
            |name: &&String| name.strip_prefix(into).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        if let Some(name) = names.iter().find(is_overwritten) {
            fail!(Options, "adding under {into:?} would overwrite the field {name:?}; name another key to add it into");
        }
        let is_telling = names.first().is_some_and(|name| Subject::of(name).is_some());
        Ok(Self {
            field: (!names.is_empty()).then(|| Arc::new(Field { names, into: into.into(), is_telling })),
            ..self
        })
    }

    /// Whether a log line that is not exact gets no spans, and under redaction is withheld.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Refuses a table that would let through what is to be redacted, or that could parse nothing exactly.
    pub fn check(&self, table: &Table) -> Result<()> {
        if self.strict && !table.has_patterns() {
            fail!(Options, "strict output needs a log table with patterns; `fsner upgrade` gives an old one its own");
        }
        self.style.check(table)
    }

    /// Tags one line on the caller's thread, [checks](Self::check) the table that did so, and gives the answer with no line
    /// end. A line that lacks the field is an error of kind [`Record`](crate::ErrorKind::Record).
    pub fn render(&self, engine: &Engine, line: impl AsRef<[u8]>) -> Result<String> {
        let mut batch = Batch::default();
        batch.start(self);
        batch.push(line.as_ref());
        batch.tag(engine);
        if let Some(error) = batch.first_error.take() {
            return Err(error);
        }
        (0..batch.block.len())
            .flat_map(|text| batch.block.result(text))
            .try_for_each(|spans| self.check(spans.table()))?;
        batch.output.pop();
        Ok(String::from_utf8_lossy(&batch.output).into_owned())
    }

    /// Tags one text, whatever the field, and lends its answer to `take`.
    pub fn with_answer<T>(&self, engine: &Engine, text: &[u8], take: impl FnOnce(Answer<'_>) -> T) -> Result<T> {
        engine.tag_with(text, |spans| take(Buffers::default().answer(text, Ok(spans), self.strict)))
    }

    /// How it writes answers.
    pub fn style(&self) -> &dyn Style {
        &*self.style
    }

    /// What its JSON holds, if it writes any.
    pub fn content(&self) -> Option<Content> {
        self.style.as_json().map(JsonStyle::content)
    }

    /// Whether it hides what is found.
    pub fn redacts(&self) -> bool {
        self.content() == Some(Content::Redaction)
    }

    /// Whether its lines are records.
    pub fn has_field(&self) -> bool {
        self.field.is_some()
    }

    /// Appends exactly one line. `record` is the line that came in, if that is a JSON object and a field is named.
    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, record: Option<Record<'_>>, answer: &Answer<'_>) {
        match (
            self.field.as_ref().and_then(|field| Some((field, self.style.as_json()?))),
            record.and_then(|record| record.items),
        ) {
            (Some((field, style)), _) => field.write(out, style, record, answer),
            (None, Some(items)) => items.iter().enumerate().for_each(|(index, item)| {
                out.extend((index > 0).then_some(b'\t'));
                self.style.write(out, item);
            }),
            (None, None) => self.style.write(out, answer),
        }
        out.push(b'\n');
    }
}
