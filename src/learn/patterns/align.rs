//! Alignment of several examples into columns: what they share, and what varies between them.
//!
//! It works from the top down, as LearnPADS does (Fisher et al. 2008): the examples are cut at their marks, or at a
//! delimiter that all have equally often, and then each set of pieces is aligned in turn.

use std::collections::HashSet;

use super::line::{Class, Key, Piece};

/// Tried in this order. Others, such as `/` and `.`, are more often inside a value than between two.
const DELIMITERS: &[u8] = b"\t|,; \"[](){}=";
/// Pieces are cut again at most this often.
const MAX_DEPTH: usize = 48;

pub(super) enum Column<'a> {
    Literal(String),
    Slot(Values<'a>),
}

/// What the examples have in a column that varies.
#[derive(Default)]
pub(super) struct Values<'a> {
    pub label: Option<u32>,
    pub values: Vec<&'a str>,
    /// What stands there for no value.
    pub nones: Vec<&'a str>,
    /// Whether it is a wildcard only because the examples differ there.
    pub differs: bool,
    /// Whether some of the values were in quotes, which have been taken off.
    pub was_quoted: bool,
}

/// The columns of `pieces`, unless their marks lie in different places. With `literal_values`, even an unmarked number
/// is literal where all examples have the same.
pub(super) fn align<'a>(pieces: &[Piece<'a>], literal_values: bool) -> Option<Vec<Column<'a>>> {
    let mut aligner = Aligner { columns: Vec::new(), literal_values, failed: HashSet::new() };
    aligner.align(pieces, 0).map(|()| aligner.columns)
}

struct Aligner<'a> {
    columns: Vec<Column<'a>>,
    literal_values: bool,
    /// The sets of pieces that cannot be aligned, by where their tokens lie. Each way of cutting a nested line leads to the same.
    failed: HashSet<Vec<[usize; 2]>>,
}

/// The label and the text of a piece that is one mark, perhaps in quotes or in an address's brackets.
fn lone_mark(piece: Piece<'_>) -> Option<(u32, &str)> {
    use Class::*;
    match Vec::from_iter(piece.tokens.iter().take(4).map(|token| token.class))[..] {
        [Mark(label)] => Some((label, piece.text())),
        [Punctuation(b'"'), Mark(label), Punctuation(b'"')] => Some((label, piece.part(1..2).text())),
        [Punctuation(b'['), Mark(label), Punctuation(b']')] if piece.text().contains("::") => {
            Some((label, piece.part(1..2).text()))
        }
        _ => None,
    }
}

impl<'a> Aligner<'a> {
    fn literal(&mut self, text: &str) {
        match self.columns.last_mut() {
            Some(Column::Literal(last)) => last.push_str(text),
            _ => self.columns.push(Column::Literal(text.to_owned())),
        }
    }

    fn align(&mut self, pieces: &[Piece<'a>], depth: usize) -> Option<()> {
        let first = pieces[0];
        if pieces.iter().all(|piece| piece.keys().eq(first.keys())) {
            (0..first.len()).for_each(|at| self.same_token(pieces.iter().map(|piece| piece.part(at..at + 1))));
            return Some(());
        }
        let places = Vec::from_iter(pieces.iter().map(|piece| [piece.tokens.as_ptr().addr(), piece.len()]));
        (depth < MAX_DEPTH && !self.failed.contains(&places)).then_some(())?;
        self.align_unlike(pieces, depth).or_else(|| {
            self.failed.insert(places);
            None
        })
    }

    fn align_unlike(&mut self, pieces: &[Piece<'a>], depth: usize) -> Option<()> {
        let first = pieces[0];
        let is_marked = pieces.iter().any(|piece| piece.labels().next().is_some());
        if is_marked && self.marks_or_nones(pieces) {
            return Some(());
        }
        for &byte in DELIMITERS {
            let count = first.delimiters(byte).count();
            // A blank parts columns only where no mark says otherwise.
            let is_regular = count > 0 && pieces.iter().all(|piece| piece.delimiters(byte).count() == count);
            if is_regular
                && self.attempt(|this| this.align_between(pieces, |piece| piece.delimiters(byte).collect(), depth))
            {
                return Some(());
            }
        }
        if is_marked && pieces.iter().all(|piece| piece.labels().eq(first.labels())) {
            let marks =
                |piece: Piece| (0..piece.len()).filter(|&at| matches!(piece.key(at).0, Class::Mark(_))).collect();
            return self.align_between(pieces, marks, depth);
        }
        self.align_ends(pieces, is_marked, depth)
    }

    /// Keeps the columns that `work` adds only if it succeeds.
    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Option<()>) -> bool {
        let before = std::mem::take(&mut self.columns);
        let succeeded = work(self).is_some();
        for column in std::mem::replace(&mut self.columns, before).into_iter().filter(|_| succeeded) {
            match column {
                Column::Literal(text) => self.literal(&text),
                slot => self.columns.push(slot),
            }
        }
        succeeded
    }

    /// Adds the column of tokens that have the same key.
    fn same_token(&mut self, tokens: impl Iterator<Item = Piece<'a>> + Clone) {
        let Some(first) = tokens.clone().next() else { return };
        let label = match first.key(0).0 {
            Class::Mark(label) => Some(label),
            Class::Value if !(self.literal_values && tokens.clone().all(|token| token.text() == first.text())) => None,
            _ => return self.literal(first.text()),
        };
        self.columns.push(Column::Slot(Values {
            label,
            values: tokens.map(Piece::text).collect(),
            ..Values::default()
        }));
    }

    /// Adds a slot if each piece is one mark of the same label, or stands for none.
    fn marks_or_nones(&mut self, pieces: &[Piece<'a>]) -> bool {
        let mut slot = Values::default();
        for &piece in pieces {
            match lone_mark(piece) {
                Some((label, text)) if *slot.label.get_or_insert(label) == label => {
                    slot.was_quoted |= piece.len() > 1;
                    slot.values.push(text);
                }
                None if piece.is_none() => slot.nones.push(piece.text()),
                _ => return false,
            }
        }
        self.columns.push(Column::Slot(slot));
        true
    }

    /// Cuts each piece at the tokens that `places` gives, which are alike in all, and aligns what lies between.
    fn align_between(
        &mut self,
        pieces: &[Piece<'a>],
        places: impl Fn(Piece) -> Vec<usize>,
        depth: usize,
    ) -> Option<()> {
        let places: Vec<Vec<usize>> = pieces.iter().map(|&piece| places(piece)).collect();
        let parts =
            Vec::from_iter(pieces.iter().zip(&places).map(|(piece, places)| piece.split(places.iter().copied())));
        for at in 0..=places[0].len() {
            self.align(&Vec::from_iter(parts.iter().map(|parts| parts[at])), depth + 1)?;
            if at < places[0].len() {
                self.same_token(
                    pieces.iter().zip(&places).map(|(piece, places)| piece.part(places[at]..places[at] + 1)),
                );
            }
        }
        Some(())
    }

    /// Takes off what all pieces begin and end with. Between that comes a wildcard, or marks that are aligned again.
    fn align_ends(&mut self, pieces: &[Piece<'a>], is_marked: bool, depth: usize) -> Option<()> {
        let (first, shortest) = (pieces[0], pieces.iter().map(|piece| piece.len()).min()?);
        let from_end = |piece: Piece<'a>, back: usize| piece.key(piece.len() - 1 - back);
        let mut head =
            (0..shortest).take_while(|&at| pieces.iter().all(|piece| piece.key(at) == first.key(at))).count();
        let same_back = |&back: &usize| pieces.iter().all(|&piece| from_end(piece, back) == from_end(first, back));
        let mut tail = (0..shortest - head).take_while(same_back).count();
        if !is_marked {
            // Names that share a part, as `db-1` and `db-eu` do, vary as a whole.
            let parts_names = |class| matches!(class, Class::Punctuation(byte) if !b".-_/$\\+%~".contains(&byte));
            let is_word = |key: Key| !matches!(key.0, Class::Punctuation(_));
            if first.keys().take(head).any(is_word) {
                head = (1..=head).rev().find(|&len| parts_names(first.key(len - 1).0)).unwrap_or(0);
            }
            if (0..tail).any(|back| is_word(from_end(first, back))) {
                tail = (1..=tail).rev().find(|&len| parts_names(from_end(first, len - 1).0)).unwrap_or(0);
            }
        }
        let part = |range: &dyn Fn(usize) -> std::ops::Range<usize>| {
            Vec::from_iter(pieces.iter().map(|piece| piece.part(range(piece.len()))))
        };
        let middle = part(&|len| head..len - tail);
        self.align(&part(&|_| 0..head), depth + 1)?;
        if head + tail > 0 {
            self.align(&middle, depth + 1)?;
        } else if is_marked {
            return None;
        } else {
            let unquoted = |text: &'a str| text.strip_prefix('"')?.strip_suffix('"');
            let texts = middle.iter().map(|piece| piece.text());
            let was_quoted = texts.clone().any(|text| unquoted(text).is_some());
            let (nones, values) =
                texts.map(|text| unquoted(text).unwrap_or(text)).partition(|text| ["", "-"].contains(text));
            self.columns.push(Column::Slot(Values { label: None, values, nones, differs: true, was_quoted }));
        }
        self.align(&part(&|len| len - tail..len), depth + 1)
    }
}
