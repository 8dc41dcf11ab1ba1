//! Writing a text anew with changes to its parts. All else stays byte for byte.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Coding, Structure};

/// Where a stretch of a part's text is written: in the caller's text, or in that of the nearest part around it which is
/// encoded as a whole.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub holder: Option<usize>,
    pub bytes: Range<usize>,
}

/// The bytes that take a site's place.
pub(crate) type Change = (Site, Vec<u8>);

fn line_end_of(text: &[u8]) -> &'static str {
    if memchr::memchr(b'\n', text).is_some_and(|at| text[..at].ends_with(b"\r")) { "\r\n" } else { "\n" }
}

impl Structure {
    /// `part` and those around it, up to the first that is encoded as a whole.
    fn in_place(&self, part: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(part, |&part| self.parts[part].parent)
            .take_while(|&part| !self.parts[part].coding.is_whole())
    }

    pub fn site(&self, part: Option<usize>, bytes: Range<usize>) -> Site {
        let outward =
            |site: Site, part: usize| Site { holder: self.parts[part].parent, bytes: self.outward(part, site.bytes) };
        self.in_place(part).fold(Site { holder: part, bytes }, outward)
    }

    /// The nearest part around `part` that is encoded as a whole.
    pub fn holder_of(&self, part: usize) -> Option<usize> {
        self.site(self.parts[part].parent, 0..0).holder
    }

    /// How `text`, as a stretch of `part`, is written at its site.
    pub fn spell(&self, part: Option<usize>, text: &[u8]) -> Vec<u8> {
        self.in_place(part).fold(text.to_vec(), |text, part| self.parts[part].coding.encode(&text, "").into_owned())
    }

    /// Names the encodings that [`Self::spell`] applies, from the inside out.
    pub fn context(&self, part: Option<usize>) -> String {
        let names = self.in_place(part).map(|part| self.parts[part].coding.name()).filter(|name| !name.is_empty());
        Vec::from_iter(names).join(" ")
    }

    /// A part of `text` as it is written in its parent.
    pub fn raw<'a>(&'a self, part: usize, text: &'a [u8]) -> &'a [u8] {
        &self.text_of(self.parts[part].parent, text)[self.parts[part].bytes.clone()]
    }

    /// The change that writes `raw` in the place of a whole part.
    pub fn replacing(&self, part: usize, raw: &[u8]) -> Change {
        let parent = self.parts[part].parent;
        (self.site(parent, self.parts[part].bytes.clone()), self.spell(parent, raw))
    }

    /// Whether `part` is `outer`, or lies within it.
    pub fn is_within(&self, part: usize, outer: usize) -> bool {
        std::iter::successors(Some(part), |&part| self.parts[part].parent).any(|part| part == outer)
    }

    /// Whether writing a whole part anew from its text would change how it is spelt.
    pub fn is_respelt(&self, part: usize, text: &[u8]) -> bool {
        match self.parts[part].coding {
            Coding::BareCell(_) => false,
            Coding::EncodedHeader => true,
            coding => coding.encode(self.text_of(Some(part), text), line_end_of(text)) != self.raw(part, text),
        }
    }

    /// Appends `text` with `changes`, which do not overlap. `note` is shown each part that is encoded anew, and its new bytes.
    pub fn rewrite(&self, text: &[u8], changes: Vec<Change>, out: &mut Vec<u8>, mut note: impl FnMut(usize, &[u8])) {
        let mut by_holder = BTreeMap::<Option<usize>, Vec<Change>>::from([(None, Vec::new())]);
        changes.into_iter().for_each(|change| by_holder.entry(change.0.holder).or_default().push(change));
        let line_end = line_end_of(text);
        while let Some((holder, mut changes)) = by_holder.pop_last() {
            changes.sort_by_key(|(site, _)| site.bytes.start);
            let (old, mut new, mut done) = (self.text_of(holder, text), Vec::new(), 0);
            for (Site { bytes, .. }, written) in changes {
                new.extend_from_slice(&old[done..bytes.start.max(done)]);
                new.extend_from_slice(&written);
                done = done.max(bytes.end);
            }
            new.extend_from_slice(&old[done..]);
            let Some(part) = holder else { return out.append(&mut new) };
            let raw = self.parts[part].coding.encode(&new, line_end);
            note(part, &raw);
            let change = self.replacing(part, &raw);
            by_holder.entry(change.0.holder).or_default().push(change);
        }
    }
}
