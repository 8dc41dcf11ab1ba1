//! Redaction: a text with its spans replaced by their labels, or by pseudonyms.
//!
//! ```
//! use fsner::redact::Redactor;
//! # use fsner::{EncoderChoice, Engine, Example, Learner, Options};
//! # let examples = [Example::from_markup("login from [10.2.3.4](ip) failed")?];
//! # let engine = Engine::new(Learner::new().encoder(EncoderChoice::None).learn(&examples)?.0, &Options::new())?;
//!
//! let redacted = Redactor::new().redact(&engine, "login from 192.0.2.7 failed")?;
//! assert_eq!(redacted, "login from <ip> failed");
//! # Ok::<(), fsner::Error>(())
//! ```

mod cover;
mod pieces;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use crate::document::Document;
use crate::error::fail;
use crate::find::{Candidate, without_possessive};
use crate::text::{DOCUMENT_VERSION, RawSpan, as_str};
use crate::{Engine, Profile, Result, SpansRef, Table};

/// Values are easy to guess, so a pseudonym is only as good as its key.
const MIN_SECRET_BYTES: usize = 16;

/// Pseudonyms are stored and joined on, so this string, the hash and the length must never change.
const KEY_CONTEXT: &str = "fsner redact pseudonym 1";
const PSEUDONYM_DIGITS: usize = 16;

const WITHHELD: &str = "<withheld: unfamiliar>";
pub(crate) const WITHHELD_INEXACT: &str = "<withheld: not exact>";

/// Replaces each span, with the rest of the word or address that it touches, by `<label>`. It leans to
/// recall, and so replaces more than the spans: what a rule displaced, near misses, low-confidence words, and every mention of
/// a name. A value that the table misses passes.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Empty for all.
    labels: Vec<String>,
    key: Option<[u8; 32]>,
    withhold_unfamiliar: bool,
    strict: bool,
}

impl Redactor {
    /// Redacts every label, and withholds nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Redacts only these labels. With none, it redacts all.
    pub fn labels(self, labels: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { labels: labels.into_iter().map(Into::into).collect(), ..self }
    }

    /// Writes `<label:pseudonym>`, where the pseudonym is a hash of the value, keyed by a secret of 16 bytes or more.
    /// White space around the secret, and a byte-order mark, don't count: editors add them to files.
    pub fn secret(self, secret: impl AsRef<[u8]>) -> Result<Self> {
        let secret = secret.as_ref();
        let secret = secret.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(secret).trim_ascii();
        if secret.len() < MIN_SECRET_BYTES {
            fail!(
                Options,
                "the secret must hold {MIN_SECRET_BYTES} bytes or more; `head -c 32 /dev/urandom | base64` makes one"
            );
        }
        Ok(Self { key: Some(blake3::derive_key(KEY_CONTEXT, secret)), ..self })
    }

    /// Whether to withhold the whole of a log line that is [unfamiliar](crate::Spans::is_unfamiliar).
    pub fn withhold_unfamiliar(self, withhold_unfamiliar: bool) -> Self {
        Self { withhold_unfamiliar, ..self }
    }

    /// Whether to withhold the whole of a text that is not [exact](crate::Spans::is_exact).
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Refuses a table that would let through what is to be redacted, as one does that lacks a chosen label.
    pub fn check(&self, table: &Table) -> Result<()> {
        if self.withhold_unfamiliar && table.profile() != Profile::Logs {
            fail!(Options, "withholding unfamiliar lines needs a table for logs, and this one is for prose");
        }
        match self.labels.iter().find(|label| !table.labels().contains(label)) {
            Some(label) => {
                fail!(Options, "the table has no label {label:?} to redact; it has {}", table.labels().join(", "))
            }
            None => Ok(()),
        }
    }

    /// Tags `text`, [checks](Self::check) the table that did so, and redacts the text. Invalid UTF-8 becomes U+FFFD.
    pub fn redact(&self, engine: &Engine, text: impl AsRef<[u8]>) -> Result<String> {
        let (text, mut out) = (text.as_ref(), Vec::new());
        engine.tag_with(text, |spans| self.check(spans.table()).map(|()| self.write(text, spans, &mut out)))??;
        Ok(String::from_utf8(out).expect("only UTF-8 is written"))
    }

    /// Appends the redaction of a text that has been tagged, as UTF-8. The table is not checked.
    ///
    /// # Panics
    /// If `spans` are those of a longer text.
    pub fn write(&self, text: &[u8], spans: SpansRef<'_>, out: &mut Vec<u8>) {
        if self.strict && !spans.is_exact() {
            out.extend_from_slice(WITHHELD_INEXACT.as_bytes());
        } else if self.withhold_unfamiliar && spans.is_unfamiliar() {
            out.extend_from_slice(WITHHELD.as_bytes());
        } else {
            self.replace(text, &as_words(text, spans.table()), self.pieces(text, spans), out);
        }
    }

    /// How many values [`Self::write`] finds to replace.
    pub(crate) fn count(&self, text: &[u8], spans: SpansRef<'_>) -> usize {
        self.pieces(text, spans).count()
    }

    /// The bytes of `text` that are replaced.
    #[doc(hidden)]
    pub fn hidden(&self, text: &[u8], spans: SpansRef<'_>) -> Vec<Range<usize>> {
        cover::covers(&as_words(text, spans.table()), self.pieces(text, spans)).map(|(bytes, _)| bytes).collect()
    }

    /// All that was found with the chosen labels.
    fn pieces<'a>(
        &'a self,
        text: &[u8],
        spans: SpansRef<'a>,
    ) -> impl Iterator<Item = (Range<usize>, &'a str)> + use<'a> {
        let label = move |span: &RawSpan| &*spans.table().labels()[span.label as usize];
        let chosen =
            move |all: &'a [Candidate]| all.iter().map(|one| one.span).filter(move |span| self.redacts(label(span)));
        let (alone, joined) = match spans.others {
            [] => (spans.spans, Vec::new()),
            others => (&[][..], pieces::union(text, &Vec::from_iter(chosen(spans.spans)), chosen(others))),
        };
        chosen(alone).chain(joined).map(move |span| (span.bytes(), label(&span)))
    }

    /// Whether spans with this label are redacted.
    pub fn redacts(&self, label: &str) -> bool {
        self.labels.is_empty() || self.labels.iter().any(|chosen| chosen == label)
    }

    fn replace<'a>(
        &self,
        text: &[u8],
        words: &str,
        pieces: impl Iterator<Item = (Range<usize>, &'a str)>,
        out: &mut Vec<u8>,
    ) {
        let (is_unchanged, mut done) = (std::ptr::eq(words.as_bytes(), text), 0);
        let piece = |bytes: Range<usize>| match is_unchanged {
            true => Cow::Borrowed(&words[bytes]),
            false => String::from_utf8_lossy(&text[bytes]),
        };
        for (range, label) in cover::covers(words, pieces) {
            out.extend_from_slice(piece(done..range.start).as_bytes());
            done = range.end;
            out.push(b'<');
            out.extend_from_slice(label.as_bytes());
            if let Some(key) = &self.key {
                out.push(b':');
                out.extend_from_slice(&hash(key, &piece(range)).to_hex().as_bytes()[..PSEUDONYM_DIGITS]);
            }
            out.push(b'>');
        }
        out.extend_from_slice(piece(done..text.len()).as_bytes());
    }
}

/// The label stays out of the hash, so that a value is known again under another label or table.
fn hash(key: &[u8; 32], value: &str) -> blake3::Hash {
    let value = without_possessive(value).filter(|name| !name.is_empty()).unwrap_or(value);
    let composed = if value.is_ascii() { Cow::Borrowed(value) } else { value.nfc().collect() };
    blake3::keyed_hash(key, composed.as_bytes())
}

/// A text as [`cover`] sees it, byte for byte. In a document, markup is a part of no word, unless it stands for a letter.
fn as_words<'a>(text: &'a [u8], table: &Table) -> Cow<'a, str> {
    let mut words = as_str(text);
    if table.text_version() == DOCUMENT_VERSION {
        Document::markup_of(text, |bytes, meaning| {
            let filler = if meaning.starts_with(char::is_alphanumeric) { "x" } else { " " };
            words.to_mut().replace_range(bytes.clone(), &filler.repeat(bytes.len()));
        });
    }
    words
}

impl std::fmt::Debug for Redactor {
    /// Leaves the key out.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Redactor").field("labels", &self.labels).finish_non_exhaustive()
    }
}
