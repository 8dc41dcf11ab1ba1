//! Writing a text with placeholders, each in the encoding of its part.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use unicode_normalization::UnicodeNormalization;

use super::plan::{Hidden, Plan};
use super::vault::{Form, Spelling};
use super::{Redactor, Replacement, WITHHELD, WITHHELD_INEXACT};
use crate::find::without_possessive;
use crate::syntax::structure::{Coding, Layout, Role, Structure};
use crate::{LabelKind, SpansRef, Syntax};

/// Pseudonyms are stored and joined on, so the hash and its length must never change.
const PSEUDONYM_DIGITS: usize = 16;

/// Is shown each replacement, which it need not have described.
pub(super) type Note<'n, 'a> = &'n mut dyn FnMut(&dyn Fn() -> Replacement<'a>);

/// The label stays out of the hash, so that a value is known again under another label or table.
fn hash(key: &[u8; 32], value: &str) -> blake3::Hash {
    let value = without_possessive(value).filter(|name| !name.is_empty()).unwrap_or(value);
    let composed = if value.is_ascii() { Cow::Borrowed(value) } else { value.nfc().collect() };
    blake3::keyed_hash(key, composed.as_bytes())
}

/// What must stand before and after a placeholder for its syntax to hold. A JSON number becomes a string, and a mail's address
/// stays an address.
fn affixes(structure: &Structure, text: &[u8], one: &Hidden, is_quoted: bool) -> [&'static str; 2] {
    let Some(part) = one.part.map(|part| &structure.parts()[part]) else { return [""; 2] };
    match (part.coding, part.role) {
        (Coding::JsonNumber, _) => ["\""; 2],
        (_, Role::Addresses) if is_quoted => [""; 2],
        (_, Role::Addresses) if text[one.bytes.clone()].contains(&b'@') => ["\"", "\"@redacted.invalid"],
        (_, Role::Addresses) => ["\""; 2],
        _ => [""; 2],
    }
}

impl Redactor {
    /// Appends the redaction of `text`. Any vault must be in a transaction.
    pub(super) fn replace<'a>(&self, text: &[u8], spans: SpansRef<'a>, out: &mut Vec<u8>, note: Note<'_, 'a>) {
        let withheld = (self.strict && !spans.is_exact()).then_some(WITHHELD_INEXACT);
        if let Some(withheld) = withheld.or((self.withhold_unfamiliar && spans.is_unfamiliar()).then_some(WITHHELD)) {
            let in_vault = self.vault.as_ref().map(|vault| vault.placeholder(Form::plain("withheld", text)));
            let placeholder = in_vault.as_deref().unwrap_or(withheld);
            note(&|| Replacement {
                bytes: 0..text.len(),
                label: "withheld",
                finder: "withheld",
                text: placeholder.into(),
            });
            return out.extend_from_slice(placeholder.as_bytes());
        }
        let (plan, start) = (self.plan(text, spans), out.len());
        if plan.structure.is_plain() && self.vault.is_none() {
            let mut done = 0;
            for Hidden { bytes, label, finder, .. } in plan.hidden {
                out.extend_from_slice(&text[done..bytes.start]);
                let written = out.len();
                self.write_placeholder(label, &text[bytes.clone()], out);
                note(&|| Replacement {
                    bytes: bytes.clone(),
                    label,
                    finder,
                    text: String::from_utf8_lossy(&out[written..]).into(),
                });
                done = bytes.end;
            }
            out.extend_from_slice(&text[done..]);
        } else {
            self.replace_in_parts(text, spans, &plan, out, note);
        }
        let has_charsets = matches!(spans.layout, Layout::Of(Syntax::Mail | Syntax::Xml));
        if !has_charsets && let Cow::Owned(mended) = String::from_utf8_lossy(&out[start..]) {
            out.splice(start.., mended.into_bytes());
        }
    }

    fn write_placeholder(&self, label: &str, value: &[u8], out: &mut Vec<u8>) {
        out.push(b'<');
        out.extend_from_slice(label.as_bytes());
        if let Some(key) = &self.key {
            out.push(b':');
            out.extend_from_slice(&hash(key, &String::from_utf8_lossy(value)).to_hex().as_bytes()[..PSEUDONYM_DIGITS]);
        }
        out.push(b'>');
    }

    fn replace_in_parts<'a>(
        &self,
        text: &[u8],
        spans: SpansRef<'a>,
        plan: &Plan<'a>,
        out: &mut Vec<u8>,
        note: Note<'_, 'a>,
    ) {
        let (Plan { structure, hidden }, table) = (plan, spans.table());
        let kinds = self.vault.as_ref().map_or(Vec::new(), |_| table.kinds());
        let (mut changes, mut keys) = (Vec::new(), HashMap::<Vec<u8>, usize>::default());
        // The parts that are encoded anew, and those of them that the vault must keep whole to give their bytes back.
        let (mut met, mut respelt) = (HashSet::default(), HashSet::<usize>::default());
        for own in hidden.chunk_by(|one, next| one.part == next.part) {
            let (part, mut done, mut is_quoted) = (own[0].part, 0, false);
            let part_text = structure.text_of(part, text);
            for one in own {
                is_quoted ^=
                    memchr::memchr_iter(b'"', &part_text[std::mem::replace(&mut done, one.bytes.end)..one.bytes.start])
                        .count()
                        % 2
                        == 1;
                let (value, site) = (&part_text[one.bytes.clone()], structure.site(part, one.bytes.clone()));
                let [before, after] =
                    affixes(structure, part_text, one, is_quoted).map(|affix| structure.spell(part, affix.as_bytes()));
                let mut placeholder = Vec::new();
                if let Some(vault) = &self.vault {
                    let raw = &structure.text_of(site.holder, text)[site.bytes.clone()];
                    let is_usual = before.is_empty() && raw == structure.spell(part, value);
                    let holders = std::iter::successors(site.holder, |&holder| structure.holder_of(holder));
                    let new = Vec::from_iter(
                        holders.filter(|&holder| met.insert(holder) && structure.is_respelt(holder, text)),
                    );
                    respelt.extend(&new);
                    let form = Form {
                        is_person: table
                            .labels()
                            .iter()
                            .zip(&kinds)
                            .any(|(label, kind)| label == one.label && *kind == LabelKind::Person),
                        follows_backslash: part_text[..one.bytes.start].ends_with(b"\\"),
                        spelling: (!is_usual).then(|| Spelling::new(structure.context(part), [&before, raw, &after])),
                        part: new.last().map(|&holder| super::vault::part_id(structure.raw(holder, text))),
                        ..Form::plain(one.label, value)
                    };
                    placeholder = vault.placeholder(form).into_bytes();
                } else {
                    self.write_placeholder(one.label, value, &mut placeholder);
                }
                // Keys that were different must stay so.
                if structure.role(part) == Role::Key && self.vault.is_none() && self.key.is_none() {
                    let count = keys.entry(placeholder.clone()).and_modify(|count| *count += 1).or_insert(1);
                    if *count > 1 {
                        placeholder.extend(format!("#{count}").bytes());
                    }
                }
                let (label, finder) = (one.label, one.finder);
                note(&|| Replacement {
                    bytes: structure.original(part, one.bytes.clone()),
                    label,
                    finder,
                    text: String::from_utf8_lossy(&placeholder).into(),
                });
                changes.push((site, [before, structure.spell(part, &placeholder), after].concat()));
            }
        }
        structure.rewrite(text, changes, out, |part, raw| {
            self.vault
                .iter()
                .filter(|_| respelt.contains(&part))
                .for_each(|vault| vault.keep_part(raw, structure.raw(part, text)));
        });
    }
}
