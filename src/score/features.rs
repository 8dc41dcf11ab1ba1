//! What does a unit look like, and what stands around it? Surface features, each a 64-bit hash.
//!
//! Rows are stored under these hashes, so nothing here may change without a new [`crate::text::VERSION`].

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use crate::Profile;
use crate::text::{Folded, Gap, Kind, Unit};

/// A longer run of units without a space counts as several fields.
const MAX_FIELD_UNITS: usize = 64;
/// How far beyond a stretch of a long log line its features look.
const LOG_CONTEXT: usize = 4 * MAX_FIELD_UNITS;
/// The stand-in units and fields at each end of a text.
const EDGE: usize = 3;

/// Joins two hashes: the halves of a 128-bit product, folded.
#[inline(always)]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x2d35_8dcc_aa6c_78a5) * u128::from(b ^ 0x8bb8_4b93_962e_acc9);
    product as u64 ^ (product >> 64) as u64
}

/// What takes a text's features.
pub(crate) trait Sink {
    /// Features that hold for every unit until the next call.
    fn field<const N: usize>(&mut self, features: [Feature; N]);
    /// The next unit's own features.
    fn unit<const N: usize>(&mut self, features: [Feature; N]);
}

/// A hash, and how freely the learner may lean on it.
#[derive(Clone, Copy)]
pub(crate) struct Feature {
    pub key: u64,
    pub group: Group,
}

/// Features that the learner weighs alike.
#[derive(Clone, Copy)]
pub(crate) enum Group {
    OwnWord,
    OwnShape,
    NearWord,
    NearShape,
    Affix,
    Joint,
    FieldWord,
    FieldShape,
    NearField,
    Position,
}

/// Numbers a list of `Group: hash` pairs from `$first`, so that equal hashes in different places stay apart.
macro_rules! features {
    ($first:literal; $($group:ident: $hash:expr,)+) => {{
        let mut place: u64 = $first;
        [$({ place += 1; Feature { key: place.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ $hash, group: Group::$group } },)+]
    }};
}

/// How a unit of a log line is joined to the one before it, which says how likely a value is to start or end there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Seam {
    /// A space, or a bracket, quote, comma, `=` or closing punctuation on either side.
    Loose,
    /// Letters meet digits.
    Run,
    /// Beside a `.`, `/`, `-`, `_` or the like that has more of the field after it.
    Tight,
    /// Beside such a colon, which parts a name from its value as often as it joins the parts of one.
    Colon,
}

impl Seam {
    pub const ALL: [Self; 4] = [Self::Loose, Self::Run, Self::Tight, Self::Colon];

    #[inline(always)]
    fn hash(self) -> u64 {
        mix(self as u64, 12)
    }

    /// The first of a log unit's features.
    pub fn feature(self) -> Feature {
        let [feature] = features! { 200; Joint: self.hash(), };
        feature
    }

    /// The seam between `before` and `own`.
    #[inline(always)]
    fn between(before: &Look, own: &Look, after: &Look) -> Self {
        let goes_on = !after.spaced && after.bond != Bond::Parts;
        match (before.bond, own.bond) {
            _ if own.spaced => Self::Loose,
            (Bond::Parts, _) | (_, Bond::Parts) => Self::Loose,
            (Bond::Text, Bond::Text) => Self::Run,
            (_, Bond::Joins | Bond::Colon) if !goes_on => Self::Loose,
            (Bond::Colon, _) | (_, Bond::Colon) => Self::Colon,
            _ => Self::Tight,
        }
    }
}

/// What a unit does to its neighbours in a field.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Bond {
    #[default]
    Text,
    Joins,
    Colon,
    Parts,
}

impl Bond {
    #[inline(always)]
    fn of(unit: Unit<'_>) -> Self {
        match (unit.kind, unit.text) {
            (Kind::Symbol, [b'.' | b'/' | b'-' | b'_' | b'@' | b'$' | b'\\' | b'+' | b'%' | b'~']) => Self::Joins,
            (Kind::Symbol, b":") => Self::Colon,
            (Kind::Symbol | Kind::Ideograph, _) => Self::Parts,
            _ => Self::Text,
        }
    }
}

/// The hashes of one unit.
#[derive(Clone, Copy, Default)]
struct Look {
    word: u64,
    /// Its kind, letter case or symbol.
    class: u64,
    /// The class and the gap before it.
    shape: u64,
    /// Logs: the last word before it, and what stands between.
    lead: u64,
    /// Logs: the next word after it, and what stands between.
    trail: u64,
    /// Logs: the coarse shapes before it in its field, and after it.
    before: u64,
    after: u64,
    /// Logs: the last symbol before it in its field, and the next one.
    opener: u64,
    closer: u64,
    /// Logs: the class of the run of letters and digits that it is in.
    run: u64,
    bond: Bond,
    is_word: bool,
    is_symbol: bool,
    spaced: bool,
}

/// The hashes of a run of units with no space in it.
#[derive(Clone, Default)]
struct Field {
    units: Range<usize>,
    words: u64,
    shape: u64,
    /// Which symbols it holds, and whether letters and digits.
    parts: u64,
}

/// The hash of a unit's folded text.
#[inline(always)]
pub(crate) fn word_hash(unit: Unit<'_>) -> u64 {
    match unit.text {
        &[byte] => mix(byte.into(), 1),
        text => xxh3_64(text),
    }
}

#[inline(always)]
fn class_of(unit: Unit<'_>, word: u64) -> u64 {
    let case = |upper: bool, lower: bool, digit: bool, capital: bool| {
        16 + u64::from(upper) + 2 * u64::from(lower) + 4 * u64::from(digit) + 8 * u64::from(capital)
    };
    let class = match unit.kind {
        Kind::Symbol => return word,
        Kind::Word if unit.text.is_ascii() => {
            let has = |test: fn(&u8) -> bool| unit.text[1..].iter().fold(false, |found, byte| found | test(byte));
            let first = unit.text[0];
            let (lower, digit) = (first.is_ascii_lowercase(), first.is_ascii_digit());
            // A lone capital, as in `5 B`, goes with `KB` rather than with `Bob`.
            let upper = has(u8::is_ascii_uppercase) || matches!(unit.text, [b'A'..=b'Z']);
            case(
                upper,
                lower | has(u8::is_ascii_lowercase),
                digit | has(u8::is_ascii_digit),
                first.is_ascii_uppercase(),
            )
        }
        Kind::Word => {
            let text = str::from_utf8(unit.text).unwrap_or_default();
            let upper = text.chars().skip(1).any(char::is_uppercase);
            case(
                upper,
                text.contains(char::is_lowercase),
                text.contains(char::is_numeric),
                text.starts_with(char::is_uppercase),
            )
        }
        Kind::Hex => Kind::Number as u64,
        kind => kind as u64,
    };
    mix(class, 2)
}

/// Reused buffers.
#[derive(Default)]
pub(crate) struct Features {
    looks: Vec<Look>,
    fields: Vec<Field>,
    lowered: String,
}

impl Features {
    /// Hands `sink` the features of each of `units`, in order.
    #[inline(always)]
    pub fn extract(&mut self, profile: Profile, text: Folded<'_>, units: Range<usize>, sink: &mut impl Sink) {
        let reach = if profile == Profile::Logs { LOG_CONTEXT } else { EDGE };
        let seen = units.start.saturating_sub(reach)..text.len().min(units.end + reach);
        self.looks.clear();
        let edge = Look { spaced: true, ..Look::default() };
        self.looks.extend([edge; EDGE]);
        for unit in seen.clone().map(|index| text.unit(index)) {
            let word = word_hash(unit);
            let class = class_of(unit, word);
            let word = if profile == Profile::Prose { self.lowered_hash(unit) } else { word };
            let (is_word, is_symbol) = (matches!(unit.kind, Kind::Word | Kind::Ideograph), unit.kind == Kind::Symbol);
            let (shape, spaced) = (mix(class, unit.gap as u64 + 3), unit.gap != Gap::None);
            self.looks.push(Look { word, class, shape, bond: Bond::of(unit), is_word, is_symbol, spaced, ..edge });
        }
        self.looks.extend([edge; EDGE]);
        let wanted = units.start - seen.start + EDGE..units.end - seen.start + EDGE;
        match profile {
            Profile::Prose => wanted.zip(units).for_each(|(at, unit)| self.prose_unit(at, text.unit(unit), sink)),
            Profile::Logs => {
                self.link();
                self.log_units(wanted, seen.start == 0, sink);
            }
        }
    }

    fn lowered_hash(&mut self, unit: Unit<'_>) -> u64 {
        self.lowered.clear();
        let text = str::from_utf8(unit.text).unwrap_or_default().chars().take(64);
        self.lowered.extend(text.flat_map(char::to_lowercase).map(|c| if c.is_ascii_digit() { '0' } else { c }));
        xxh3_64(self.lowered.as_bytes())
    }

    #[inline(always)]
    fn prose_unit(&self, at: usize, unit: Unit<'_>, sink: &mut impl Sink) {
        let [before, own, after] = [&self.looks[at - 1], &self.looks[at], &self.looks[at + 1]];
        let ending = unit.text.iter().rev().take(3).fold(0, |sum, byte| sum << 8 | u64::from(byte | 0x20));
        sink.unit(features! { 0;
            OwnWord: own.word,
            OwnShape: own.shape,
            Affix: mix(ending, own.class),
            NearWord: before.word,
            NearWord: after.word,
            NearField: self.looks[at - 2].word,
            NearField: self.looks[at + 2].word,
            FieldWord: mix(before.word, self.looks[at - 2].word),
            NearShape: mix(before.shape, own.shape),
            NearShape: mix(own.shape, after.shape),
            Joint: mix(mix(own.spaced.into(), after.spaced.into()), own.is_symbol.into()),
        });
    }

    /// Groups a log line's units into fields, and tells each what stands before and after it.
    #[inline(always)]
    fn link(&mut self) {
        let (looks, fields) = (&mut self.looks[..], &mut self.fields);
        fields.clear();
        fields.resize(EDGE, Field::default());
        let (mut start, mut lead) = (EDGE, 0);
        while start < looks.len() - EDGE {
            let (mut field, mut end, mut opener, mut run_start) = (Field::default(), start, 0, start);
            loop {
                let ends_run = looks[end].is_symbol || looks[end + 1].is_symbol || looks[end + 1].spaced;
                let look = &mut looks[end];
                (look.lead, look.before, look.opener) = (lead, field.shape, opener);
                lead = if look.is_word { look.word } else { mix(lead, look.shape) };
                opener = if look.is_symbol { look.word } else { opener };
                field.words = mix(field.words, look.word);
                field.parts |= 1 << if look.is_word { 0 } else { look.class % 63 + 1 };
                end += 1;
                if ends_run {
                    let run = if end - run_start > 1 {
                        1
                    } else if look.is_word {
                        2
                    } else {
                        look.class
                    };
                    field.shape = mix(field.shape, run);
                    looks[run_start..end].iter_mut().for_each(|look| look.run = mix(run, 4));
                    run_start = end;
                }
                if looks[end].spaced || end - start == MAX_FIELD_UNITS {
                    break;
                }
            }
            fields.push(Field { units: start..end, ..field });
            start = end;
        }
        fields.resize(fields.len() + EDGE, Field::default());
        let (mut trail, mut after, mut closer) = (0, 0, 0);
        for at in (EDGE..looks.len() - EDGE).rev() {
            if looks[at + 1].spaced {
                (after, closer) = (0, 0);
            }
            let look = &mut looks[at];
            (look.trail, look.after, look.closer) = (trail, after, closer);
            trail = if look.is_word { look.word } else { mix(trail, look.shape) };
            if look.is_symbol {
                (after, closer) = (mix(after, look.word), look.word);
            }
        }
    }

    #[rustfmt::skip]
    #[inline(always)]
    fn log_units(&self, wanted: Range<usize>, from_start: bool, sink: &mut impl Sink) {
        for (position, fields) in self.fields.windows(2 * EDGE + 1).enumerate() {
            let [l3, l2, l1, field, r1, r2, _] = fields else { continue };
            let units = field.units.start.max(wanted.start)..field.units.end.min(wanted.end);
            if units.is_empty() {
                continue;
            }
            let position = if from_start { position.min(16) } else { 16 } as u64;
            sink.field(features! { 100;
                FieldWord: field.words,
                FieldShape: field.shape,
                FieldShape: mix(field.parts, 5),
                NearField: l1.words,
                NearField: r1.words,
                NearField: mix(l2.words, l1.words),
                NearField: mix(r1.words, r2.words),
                NearField: mix(l1.words, r1.words),
                NearField: mix(l3.words, l2.words),
                Position: mix(position, 6),
                Position: mix(position, field.shape),
            });
            for at in units {
                let [b2, b1, own, a1, a2] = &self.looks[at - 2..at + 3] else { continue };
                let (left, right) = (mix(b1.class, own.shape), mix(own.class, a1.shape));
                let ends = mix(own.spaced.into(), a1.spaced.into());
                let kind = if own.is_word { 7 } else { own.class };
                let place = mix(ends, kind);
                let seam = Seam::between(b1, own, a1);
                sink.unit(features! { 200;
                    Joint: seam.hash(),
                    OwnWord: own.word,
                    OwnShape: mix(own.class, own.run),
                    Joint: mix(place, own.run),
                    Joint: mix(mix(own.opener, own.closer), kind),
                    NearShape: left,
                    NearShape: right,
                    NearShape: mix(left, a1.shape),
                    NearShape: mix(left, b2.class),
                    NearShape: mix(right, a2.shape),
                    NearWord: mix(own.lead, place),
                    NearWord: own.lead,
                    NearWord: own.trail,
                    NearWord: mix(own.lead, own.trail),
                    NearWord: mix(own.lead, own.word),
                    NearWord: mix(own.word, own.trail),
                    NearField: mix(l1.words, own.before),
                    NearField: mix(r1.words, own.after),
                    FieldShape: mix(field.shape, own.before),
                    FieldShape: mix(field.parts, place),
                });
            }
        }
    }
}
