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
mod plan;
#[cfg(test)]
mod tests;
mod unknown;
mod vault;
mod write;

use std::ops::Range;

pub use self::vault::{Restored, Restorer, Vault};
use crate::error::fail;
use crate::syntax::structure::Layout;
use crate::text::kind_of_binary;
use crate::{Engine, Profile, Result, SpansRef, Syntax, Table};

/// Values are easy to guess, so a pseudonym is only as good as its key.
const MIN_SECRET_BYTES: usize = 16;

/// Pseudonyms are stored and joined on, so this string must never change.
const KEY_CONTEXT: &str = "fsner redact pseudonym 1";

const WITHHELD: &str = "<withheld: unfamiliar>";
const WITHHELD_INEXACT: &str = "<withheld: not exact>";

/// Replaces each span, with the rest of the word or address that it touches, by `<label>`. It leans to
/// recall, and so replaces more than the spans: what a rule displaced, near misses, low-confidence words, and every mention of
/// a name. In a log line that is not exact, a word that the examples never show becomes `<unknown>`. JSON, and any other
/// [syntax](Self::syntax), keeps its shape. In prose, a value that the table misses passes.
#[derive(Clone, Default)]
pub struct Redactor {
    /// Empty for all.
    labels: Vec<String>,
    key: Option<[u8; 32]>,
    withhold_unfamiliar: bool,
    strict: bool,
    syntax: Syntax,
    vault: Option<Vault>,
}

/// One thing that redaction replaces.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Replacement<'a> {
    /// Where it is written in the text. Within base64 and a mail's encoded words, that is only about right.
    pub bytes: Range<usize>,
    /// One of the table's labels; or `unknown`, `attachment`, `literal` or `withheld`.
    pub label: &'a str,
    /// What has found it, such as `tagger`, `recogniser` or `key`.
    pub finder: &'static str,
    /// What takes its place.
    pub text: String,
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

    /// What the texts that [`Self::redact`] is given are written in.
    pub fn syntax(self, syntax: Syntax) -> Self {
        Self { syntax, ..self }
    }

    /// Writes numbered placeholders, whose values `vault` keeps and can put back.
    pub fn vault(self, vault: &Vault) -> Self {
        Self { vault: Some(vault.clone()), ..self }
    }

    /// Refuses a table that would let through what is to be redacted, as one does that lacks a chosen label.
    pub fn check(&self, table: &Table) -> Result<()> {
        if self.vault.is_some() && self.key.is_some() {
            fail!(Options, "a vault numbers its placeholders, so it cannot be used with a key for pseudonyms");
        }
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
        let bytes = self.redact_bytes(engine, text)?;
        Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
    }

    /// The same, but mail and XML keep the charsets that they declare. A binary file is an error of kind
    /// [`Record`](crate::ErrorKind::Record), and one that breaks its syntax is redacted as plain text, with a warning.
    pub fn redact_bytes(&self, engine: &Engine, text: impl AsRef<[u8]>) -> Result<Vec<u8>> {
        let text = text.as_ref();
        self.check_text(text)?;
        engine.tag_as_with(text, self.syntax, |spans| self.redact_tagged(text, spans))?
    }

    /// Refuses a binary file, and warns of a text that breaks the syntax.
    #[doc(hidden)]
    pub fn check_text(&self, text: &[u8]) -> Result<()> {
        if let Some(kind) = kind_of_binary(text).filter(|_| self.syntax != Syntax::Mail) {
            fail!(Record, "the input {kind}");
        }
        if let Some(Err(fault)) = (self.syntax != Syntax::Auto).then(|| Layout::Of(self.syntax).check(text)) {
            let line = 1 + memchr::memchr_iter(b'\n', &text[..fault.at]).count();
            log::warn!("line {line}: {}, so the {} is redacted as plain text", fault.cause, self.syntax);
        }
        Ok(())
    }

    /// [Checks](Self::check) the table that has tagged `text`, and redacts it.
    #[doc(hidden)]
    pub fn redact_tagged(&self, text: &[u8], spans: SpansRef<'_>) -> Result<Vec<u8>> {
        self.check(spans.table())?;
        let mut out = Vec::new();
        self.saving(|| self.replace(text, spans, &mut out, &mut |_| {}))?;
        Ok(out)
    }

    /// Appends the redaction of a text that has been tagged. The table is not checked. If a vault cannot be written, that error
    /// takes the text's place.
    ///
    /// # Panics
    /// If `spans` are those of a longer text.
    pub fn write(&self, text: &[u8], spans: SpansRef<'_>, out: &mut Vec<u8>) {
        let start = out.len();
        if let Err(error) = self.saving(|| self.replace(text, spans, out, &mut |_| {})) {
            out.truncate(start);
            out.extend(format!("<error: {error}>").replace(char::is_control, " ").bytes());
        }
    }

    /// What [`Self::write`] replaces, in order.
    pub fn replacements<'a>(&self, text: &[u8], spans: SpansRef<'a>) -> Result<Vec<Replacement<'a>>> {
        let mut all = Vec::new();
        self.saving(|| self.replace(text, spans, &mut Vec::new(), &mut |describe| all.push(describe())))?;
        Ok(all)
    }

    /// Runs `work`, and has the vault's new values on disk when it returns. Many texts may share one such call, and so one write.
    #[doc(hidden)]
    pub fn saving<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        match &self.vault {
            Some(vault) => vault.transaction(work),
            None => Ok(work()),
        }
    }

    /// The bytes of `text` that are replaced, each with its label, if the text is not withheld.
    #[doc(hidden)]
    pub fn hidden<'a>(&self, text: &[u8], spans: SpansRef<'a>) -> Vec<(Range<usize>, &'a str)> {
        let plan::Plan { structure, hidden } = self.plan(text, spans);
        hidden.into_iter().map(|one| (structure.original(one.part, one.bytes), one.label)).collect()
    }

    /// Whether spans with this label are redacted.
    pub fn redacts(&self, label: &str) -> bool {
        self.labels.is_empty() || self.labels.iter().any(|chosen| chosen == label)
    }

    /// The syntax that it was given.
    #[doc(hidden)]
    pub fn chosen_syntax(&self) -> Syntax {
        self.syntax
    }
}

impl std::fmt::Debug for Redactor {
    /// Leaves the key out.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Redactor").field("labels", &self.labels).finish_non_exhaustive()
    }
}
