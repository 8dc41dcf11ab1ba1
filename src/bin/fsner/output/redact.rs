//! What is left of a line once its spans are taken out? Whatever is in doubt here is withheld, never passed on.

use std::path::Path;

use anyhow::{Result, ensure};
use fsner::{Profile, Table};

use super::{Answer, Field, Object, RenderArgs, Screen, cover, json};
use crate::io::Usage;
use crate::io::terminal::harmless;

/// Values are easy to guess, so a pseudonym is only as good as its key.
const MIN_SECRET_BYTES: usize = 16;

/// Pseudonyms are stored and joined on, so this string, the hash and the length must never change.
const KEY_CONTEXT: &str = "fsner redact pseudonym 1";
const PSEUDONYM_DIGITS: usize = 16;

const WITHHELD: &str = "<withheld: unfamiliar>";
const WITHHELD_INEXACT: &str = "<withheld: not exact>";

#[derive(Clone)]
pub struct Redactor {
    /// Empty for all.
    labels: Vec<String>,
    key: Option<[u8; 32]>,
    withhold_unfamiliar: bool,
    strict: bool,
    /// `None` for a file or a pipe, which gets the text as it is.
    screen: Option<Screen>,
}

impl Redactor {
    pub fn new(args: &RenderArgs, known: &[&str], screen: Option<Screen>) -> Result<Self> {
        check_labels(&args.redact_labels, known)?;
        Ok(Self {
            labels: args.redact_labels.clone(),
            key: args.redact_key.as_deref().map(read_key).transpose()?,
            withhold_unfamiliar: args.withhold_unfamiliar,
            strict: args.strict,
            screen,
        })
    }

    pub fn admit(&self, table: &Table) -> Result<()> {
        if self.withhold_unfamiliar && table.profile() != Profile::Logs {
            Err(Usage("--withhold-unfamiliar needs a table for logs, and this one is for prose".into()))?;
        }
        check_labels(&self.labels, &table.labels().iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub fn write_line(&self, out: &mut Vec<u8>, answer: &Answer) {
        let write = |out: &mut Vec<u8>, text: &str| match self.screen {
            Some(screen) => out.extend_from_slice(screen.show(text).as_bytes()),
            None => out.extend_from_slice(text.as_bytes()),
        };
        match &answer.error {
            Some(error) => write(out, &format!("<error: {}>", harmless(error))),
            None => self.write_text(out, answer, write),
        }
    }

    pub fn write_object(&self, out: &mut Vec<u8>, field: &Field, object: Option<Object>, answer: &Answer) {
        let (Some(object), None) = (object, &answer.error) else {
            let withheld = Answer::failed("", answer.error.clone().unwrap_or_default());
            return field.write_alone(out, |out| json::Style::default().write_findings(out, &withheld));
        };
        object.write(out, field, Some(&|out| self.write_string(out, answer)), |out| {
            out.push(b'{');
            self.write_members(out, answer);
        });
    }

    /// The redacted text, as a JSON string.
    pub fn write_string(&self, out: &mut Vec<u8>, answer: &Answer) {
        out.push(b'"');
        self.write_text(out, answer, json::write_unquoted);
        out.push(b'"');
    }

    /// The rest of an object that tells what was done.
    pub fn write_members(&self, out: &mut Vec<u8>, answer: &Answer) {
        out.extend_from_slice(b"\"redacted\":");
        let redacted = answer.spans.iter().filter(|span| self.is_chosen(span.label)).count();
        out.extend_from_slice(itoa::Buffer::new().format(redacted).as_bytes());
        json::write_exact(out, answer);
        json::write_doubts(out, answer);
        out.push(b'}');
    }

    fn is_chosen(&self, label: &str) -> bool {
        self.labels.is_empty() || self.labels.iter().any(|chosen| chosen == label)
    }

    fn write_text(&self, out: &mut Vec<u8>, answer: &Answer, write: impl Fn(&mut Vec<u8>, &str)) {
        if self.strict && answer.verdict.exact != Some(true) {
            return write(out, WITHHELD_INEXACT);
        }
        if answer.verdict.unfamiliar && self.withhold_unfamiliar {
            return write(out, WITHHELD);
        }
        let chosen = answer.spans.iter().filter(|span| self.is_chosen(span.label));
        let mut done = 0;
        for (range, label) in cover::covers(answer.text, chosen.map(|span| (span.shown.clone(), span.label))) {
            write(out, &answer.text[done..range.start]);
            done = range.end;
            out.push(b'<');
            write(out, label);
            if let Some(key) = &self.key {
                // The label stays out of the hash, so that a value is known again under another label or table.
                let hash = blake3::keyed_hash(key, answer.text[range].as_bytes()).to_hex();
                out.push(b':');
                out.extend_from_slice(&hash.as_bytes()[..PSEUDONYM_DIGITS]);
            }
            out.push(b'>');
        }
        write(out, &answer.text[done..]);
    }
}

/// A label that is misspelt, or gone from a new table, would let all its values pass.
fn check_labels(chosen: &[String], known: &[&str]) -> Result<()> {
    match chosen.iter().find(|label| !known.contains(&label.as_str())) {
        Some(label) => Err(Usage(format!("the table has no label {label:?} to redact; it has {}", known.join(", "))))?,
        None => Ok(()),
    }
}

/// White space around the secret, and a byte-order mark, don't count: editors add them, and hosts would then disagree.
fn read_key(path: &Path) -> Result<[u8; 32]> {
    let bytes = crate::files::keys::read_bytes(path)?;
    let secret = bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&bytes).trim_ascii();
    ensure!(
        secret.len() >= MIN_SECRET_BYTES,
        "the key {} must hold {MIN_SECRET_BYTES} bytes or more; `head -c 32 /dev/urandom | base64` makes one",
        path.display()
    );
    Ok(blake3::derive_key(KEY_CONTEXT, secret))
}
