//! Putting a vault's values back into a text, or into a stream as it comes.

use std::borrow::Cow;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};

use super::Vault;
use super::entries::Entries;
use super::placeholders::{Escaping, Placeholder, placeholders};
use crate::syntax::json::write_unquoted;
use crate::syntax::structure::{Change, Cut, Cutter, Layout, Site, Structure};
use crate::util::pattern::pattern;
use crate::{Result, Syntax};

/// A row or a JSON value of several lines may have so many bytes. A longer one is restored line by line, as plain text.
const MAX_HELD_BYTES: usize = 64 << 20;
/// No placeholder is longer, however it is escaped.
const MAX_PLACEHOLDER_BYTES: usize = 160;

/// A text with its values back.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Restored {
    /// The text.
    pub bytes: Vec<u8>,
    /// The placeholders in it that the vault lacks, which stand as they did.
    pub missing: Vec<String>,
}

impl Restored {
    /// The text as a string, with U+FFFD for what is not UTF-8.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.bytes)
    }
}

/// Restores a stream, such as a model's answer, piece by piece. It holds back only what may be the start of a placeholder, or of
/// a row or of JSON. XML and mail are held to their end.
pub struct Restorer {
    vault: Vault,
    syntax: Syntax,
    cutter: Cutter,
    /// What has come since the last line end.
    held: Vec<u8>,
    /// Whether JSON has begun in that, so that it waits for its end.
    waits: bool,
}

impl Restorer {
    /// For a stream in `syntax`.
    pub fn new(vault: &Vault, syntax: Syntax) -> Self {
        Self {
            vault: vault.clone(),
            syntax,
            cutter: Cutter::new(syntax, true, MAX_HELD_BYTES),
            held: Vec::new(),
            waits: false,
        }
    }

    /// Takes the next piece, which may end anywhere, and gives what is ready.
    pub fn push(&mut self, piece: impl AsRef<[u8]>) -> Result<Restored> {
        if matches!(self.syntax, Syntax::Xml | Syntax::Mail) {
            self.held.extend_from_slice(piece.as_ref());
            return Ok(Restored::default());
        }
        self.run(|this, emit| {
            for piece in piece.as_ref().split_inclusive(|&byte| byte == b'\n') {
                this.held.extend_from_slice(piece);
                if piece.ends_with(b"\n") {
                    this.cutter.push(&std::mem::take(&mut this.held), emit);
                    this.waits = false;
                }
            }
            let ready = this.ready_len();
            emit(Cut { text: &this.held[..ready], end: b"", layout: Layout::Of(Syntax::Text), fault: None });
            this.held.drain(..ready);
        })
    }

    /// Gives the rest, at the end of the stream.
    pub fn finish(mut self) -> Result<Restored> {
        self.run(|this, emit| match this.syntax {
            Syntax::Xml | Syntax::Mail => {
                emit(Cut { text: &this.held, end: b"", layout: Layout::Of(this.syntax), fault: None })
            }
            _ if this.held.is_empty() => this.cutter.flush(emit),
            _ => {
                this.cutter.push(&this.held, emit);
                this.cutter.flush(emit);
            }
        })
    }

    /// How much of the unfinished line is plain text that no placeholder runs out of.
    fn ready_len(&mut self) -> usize {
        if self.waits || !self.cutter.is_empty() || !matches!(self.syntax, Syntax::Auto | Syntax::Text) {
            return 0;
        }
        let json = pattern!(r#"^ \s* [{\[] | [{\[] \x20* (?: ["{] | $ )"#)
            .find(&self.held)
            .filter(|_| self.syntax == Syntax::Auto);
        self.waits = json.is_some_and(|start| start.end() < self.held.len());
        let tail = self.held.len().saturating_sub(MAX_PLACEHOLDER_BYTES);
        let open = pattern!(r"[<&\\%] [[:graph:]]* $ | [\xC0-\xFF] [\x80-\xBF]* $")
            .find(&self.held[tail..])
            .map(|start| tail + start.start());
        let ready = json.map(|start| start.start()).into_iter().chain(open).min().unwrap_or(self.held.len());
        placeholders(&self.held)
            .map(|one| one.bytes)
            .find(|bytes| bytes.start < ready && ready < bytes.end)
            .map_or(ready, |bytes| bytes.start)
    }

    fn run(&mut self, work: impl FnOnce(&mut Self, &mut dyn FnMut(Cut))) -> Result<Restored> {
        // Another process may have made a placeholder since the vault was read.
        self.vault.refresh()?;
        let (vault, mut restored, mut structure) = (self.vault.clone(), Restored::default(), Structure::default());
        let guard = vault.0.lock();
        work(self, &mut |cut| {
            _ = structure.read(cut.text, &cut.layout);
            restore(&guard.borrow().entries, &structure, cut.text, &mut restored);
            restored.bytes.extend_from_slice(cut.end);
        });
        Ok(restored)
    }
}

fn restore(entries: &Entries, structure: &Structure, text: &[u8], restored: &mut Restored) {
    let (mut changes, mut kept_whole) = (Vec::new(), Vec::<usize>::new());
    let is_done = |kept_whole: &[usize], part: usize| {
        kept_whole[..kept_whole.partition_point(|&whole| whole <= part)]
            .last()
            .is_some_and(|&whole| structure.is_within(part, whole))
    };
    for part in 0..structure.parts().len() {
        if let Some(original) = entries.original_of(structure.raw(part, text)).filter(|_| !is_done(&kept_whole, part)) {
            changes.push(structure.replacing(part, original));
            kept_whole.push(part);
        }
    }
    for leaf in structure.leaves().filter(|leaf| !leaf.is_some_and(|leaf| is_done(&kept_whole, leaf))) {
        for placeholder in placeholders(structure.text_of(leaf, text)) {
            match change_for(entries, structure, text, leaf, &placeholder) {
                Some(change) => changes.push(change),
                None => restored.missing.push(format!("<{}>", placeholder.name)),
            }
        }
    }
    structure.rewrite(text, changes, &mut restored.bytes, |_, _| {});
}

/// A value is written as it was, if it is in the same kind of place. Otherwise it is escaped for where it is now.
fn change_for(
    entries: &Entries,
    structure: &Structure,
    text: &[u8],
    leaf: Option<usize>,
    placeholder: &Placeholder,
) -> Option<Change> {
    let (form, mut bytes) = (entries.form_of(&placeholder.name)?, placeholder.bytes.clone());
    bytes.start += usize::from(form.follows_backslash && placeholder.escaping == Escaping::Backslash);
    let site = structure.site(leaf, bytes);
    let (around, context) = (structure.text_of(site.holder, text), structure.context(leaf));
    let fits = |own: &str| match placeholder.escaping {
        Escaping::None | Escaping::Backslash => own == context,
        escaping => escaping == Escaping::Html(1) && own == "xml" && context.is_empty(),
    };
    if let Some(spelling) = form.spelling.as_ref().filter(|spelling| fits(&spelling.context))
        && around[..site.bytes.start].ends_with(&spelling.before.0)
        && around[site.bytes.end..].starts_with(&spelling.after.0)
    {
        let bytes = site.bytes.start - spelling.before.0.len()..site.bytes.end + spelling.after.0.len();
        return Some((Site { bytes, ..site }, spelling.raw.0.clone()));
    }
    let (value, mut escaped) = (&form.value.0, Vec::new());
    let string = || String::from_utf8_lossy(value).into_owned();
    match placeholder.escaping {
        Escaping::None | Escaping::Backslash => escaped.extend_from_slice(value),
        Escaping::Html(times) => {
            escaped = (0..times)
                .fold(string(), |text, _| html_escape::encode_double_quoted_attribute(&text).into_owned())
                .into()
        }
        Escaping::Json => write_unquoted(&mut escaped, &string()),
        Escaping::Percent => escaped = percent_encode(value, NON_ALPHANUMERIC).to_string().into(),
    }
    Some((site, structure.spell(leaf, &escaped)))
}
