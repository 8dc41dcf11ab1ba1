//! Surface features of a token and its context, each a 64-bit hash.
//!
//! Rows are stored under these hashes, so nothing here may change without a new [`crate::text::VERSION`].

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use crate::Profile;
use crate::text::{Gap, Kind, Normalised, Token};

/// A longer run of tokens without a space counts as several fields.
const MAX_FIELD_TOKENS: usize = 64;
/// How far beyond a stretch of a long log line its features look.
const LOG_CONTEXT: usize = 4 * MAX_FIELD_TOKENS;
/// The placeholder tokens and fields at each end of a text.
const EDGE: usize = 3;

/// Joins two hashes: the halves of a 128-bit product, folded.
#[inline(always)]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x2d35_8dcc_aa6c_78a5) * u128::from(b ^ 0x8bb8_4b93_962e_acc9);
    product as u64 ^ (product >> 64) as u64
}

/// What takes a text's features.
pub(crate) trait Sink {
    /// Features that hold for every token until the next call.
    fn field<const N: usize>(&mut self, features: [Feature; N]);
    /// The next token's own features.
    fn token<const N: usize>(&mut self, features: [Feature; N]);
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

/// How a token of a log line is joined to the one before it, which says how likely a value is to start or end there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BoundaryKind {
    /// A space, or a bracket, quote, comma, `=` or closing punctuation on either side.
    Loose,
    /// Letters meet digits.
    Run,
    /// Beside a `.`, `/`, `-`, `_` or the like that has more of the field after it.
    Tight,
    /// Beside such a colon, which parts a name from its value as often as it joins the parts of one.
    Colon,
}

impl BoundaryKind {
    pub const ALL: [Self; 4] = [Self::Loose, Self::Run, Self::Tight, Self::Colon];

    #[inline(always)]
    fn hash(self) -> u64 {
        mix(self as u64, 12)
    }

    /// The first of a log token's features.
    pub fn feature(self) -> Feature {
        let [feature] = features! { 200; Joint: self.hash(), };
        feature
    }

    /// The kind of boundary between `before` and `own`.
    #[inline(always)]
    fn between(before: &TokenFeatures, own: &TokenFeatures, after: &TokenFeatures) -> Self {
        let goes_on = !after.spaced && after.join != JoinClass::Parts;
        match (before.join, own.join) {
            _ if own.spaced => Self::Loose,
            (JoinClass::Parts, _) | (_, JoinClass::Parts) => Self::Loose,
            (JoinClass::Text, JoinClass::Text) => Self::Run,
            (_, JoinClass::Joins | JoinClass::Colon) if !goes_on => Self::Loose,
            (JoinClass::Colon, _) | (_, JoinClass::Colon) => Self::Colon,
            _ => Self::Tight,
        }
    }
}

/// What a token does to its neighbours in a field.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum JoinClass {
    #[default]
    Text,
    Joins,
    Colon,
    Parts,
}

impl JoinClass {
    #[inline(always)]
    fn of(token: Token<'_>) -> Self {
        match (token.kind, token.text) {
            (Kind::Symbol, [b'.' | b'/' | b'-' | b'_' | b'@' | b'$' | b'\\' | b'+' | b'%' | b'~']) => Self::Joins,
            (Kind::Symbol, b":") => Self::Colon,
            (Kind::Symbol | Kind::Ideograph, _) => Self::Parts,
            _ => Self::Text,
        }
    }
}

/// The hashes of one token.
#[derive(Clone, Copy, Default)]
struct TokenFeatures {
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
    join: JoinClass,
    is_word: bool,
    is_symbol: bool,
    spaced: bool,
}

/// The hashes of a run of tokens with no space in it.
#[derive(Clone, Default)]
struct Field {
    tokens: Range<usize>,
    words: u64,
    shape: u64,
    /// Which symbols it holds, and whether letters and digits.
    parts: u64,
}

/// The hash of a token's normalised text.
#[inline(always)]
pub(crate) fn word_hash(token: Token<'_>) -> u64 {
    match token.text {
        &[byte] => mix(byte.into(), 1),
        text => xxh3_64(text),
    }
}

#[inline(always)]
fn class_of(token: Token<'_>, word: u64) -> u64 {
    let case = |upper: bool, lower: bool, digit: bool, capital: bool| {
        16 + u64::from(upper) + 2 * u64::from(lower) + 4 * u64::from(digit) + 8 * u64::from(capital)
    };
    let class = match token.kind {
        Kind::Symbol => return word,
        Kind::Word if token.text.is_ascii() => {
            let has = |test: fn(&u8) -> bool| token.text[1..].iter().fold(false, |found, byte| found | test(byte));
            let first = token.text[0];
            let (lower, digit) = (first.is_ascii_lowercase(), first.is_ascii_digit());
            // A lone capital, as in `5 B`, goes with `KB` rather than with `Bob`.
            let upper = has(u8::is_ascii_uppercase) || matches!(token.text, [b'A'..=b'Z']);
            case(
                upper,
                lower | has(u8::is_ascii_lowercase),
                digit | has(u8::is_ascii_digit),
                first.is_ascii_uppercase(),
            )
        }
        Kind::Word => {
            let text = str::from_utf8(token.text).unwrap_or_default();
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
    hashes: Vec<TokenFeatures>,
    fields: Vec<Field>,
    lowered: String,
}

impl Features {
    /// Hands `sink` the features of each of `tokens`, in order.
    #[inline(always)]
    pub fn extract(&mut self, profile: Profile, text: Normalised<'_>, tokens: Range<usize>, sink: &mut impl Sink) {
        let reach = if profile == Profile::Logs { LOG_CONTEXT } else { EDGE };
        let seen = tokens.start.saturating_sub(reach)..text.len().min(tokens.end + reach);
        self.hashes.clear();
        let edge = TokenFeatures { spaced: true, ..TokenFeatures::default() };
        self.hashes.extend([edge; EDGE]);
        for token in seen.clone().map(|index| text.token(index)) {
            let word = word_hash(token);
            let class = class_of(token, word);
            let word = if profile == Profile::Prose { self.lowered_hash(token) } else { word };
            let (is_word, is_symbol) = (matches!(token.kind, Kind::Word | Kind::Ideograph), token.kind == Kind::Symbol);
            let (shape, spaced) = (mix(class, token.gap as u64 + 3), token.gap != Gap::None);
            self.hashes.push(TokenFeatures {
                word,
                class,
                shape,
                join: JoinClass::of(token),
                is_word,
                is_symbol,
                spaced,
                ..edge
            });
        }
        self.hashes.extend([edge; EDGE]);
        let wanted = tokens.start - seen.start + EDGE..tokens.end - seen.start + EDGE;
        match profile {
            Profile::Prose => wanted.zip(tokens).for_each(|(at, token)| self.prose_token(at, text.token(token), sink)),
            Profile::Logs => {
                self.link();
                self.log_tokens(wanted, seen.start == 0, sink);
            }
        }
    }

    fn lowered_hash(&mut self, token: Token<'_>) -> u64 {
        self.lowered.clear();
        let text = str::from_utf8(token.text).unwrap_or_default().chars().take(64);
        self.lowered.extend(text.flat_map(char::to_lowercase).map(|c| if c.is_ascii_digit() { '0' } else { c }));
        xxh3_64(self.lowered.as_bytes())
    }

    #[inline(always)]
    fn prose_token(&self, at: usize, token: Token<'_>, sink: &mut impl Sink) {
        let [before, own, after] = [&self.hashes[at - 1], &self.hashes[at], &self.hashes[at + 1]];
        let ending = token.text.iter().rev().take(3).fold(0, |sum, byte| sum << 8 | u64::from(byte | 0x20));
        sink.token(features! { 0;
            OwnWord: own.word,
            OwnShape: own.shape,
            Affix: mix(ending, own.class),
            NearWord: before.word,
            NearWord: after.word,
            NearField: self.hashes[at - 2].word,
            NearField: self.hashes[at + 2].word,
            FieldWord: mix(before.word, self.hashes[at - 2].word),
            NearShape: mix(before.shape, own.shape),
            NearShape: mix(own.shape, after.shape),
            Joint: mix(mix(own.spaced.into(), after.spaced.into()), own.is_symbol.into()),
        });
    }

    /// Groups a log line's tokens into fields, and tells each what stands before and after it.
    #[inline(always)]
    fn link(&mut self) {
        let (hashes, fields) = (&mut self.hashes[..], &mut self.fields);
        fields.clear();
        fields.resize(EDGE, Field::default());
        let (mut start, mut lead) = (EDGE, 0);
        while start < hashes.len() - EDGE {
            let (mut field, mut end, mut opener, mut run_start) = (Field::default(), start, 0, start);
            loop {
                let ends_run = hashes[end].is_symbol || hashes[end + 1].is_symbol || hashes[end + 1].spaced;
                let hashed = &mut hashes[end];
                (hashed.lead, hashed.before, hashed.opener) = (lead, field.shape, opener);
                lead = if hashed.is_word { hashed.word } else { mix(lead, hashed.shape) };
                opener = if hashed.is_symbol { hashed.word } else { opener };
                field.words = mix(field.words, hashed.word);
                field.parts |= 1 << if hashed.is_word { 0 } else { hashed.class % 63 + 1 };
                end += 1;
                if ends_run {
                    let run = if end - run_start > 1 {
                        1
                    } else if hashed.is_word {
                        2
                    } else {
                        hashed.class
                    };
                    field.shape = mix(field.shape, run);
                    hashes[run_start..end].iter_mut().for_each(|hashed| hashed.run = mix(run, 4));
                    run_start = end;
                }
                if hashes[end].spaced || end - start == MAX_FIELD_TOKENS {
                    break;
                }
            }
            fields.push(Field { tokens: start..end, ..field });
            start = end;
        }
        fields.resize(fields.len() + EDGE, Field::default());
        let (mut trail, mut after, mut closer) = (0, 0, 0);
        for at in (EDGE..hashes.len() - EDGE).rev() {
            if hashes[at + 1].spaced {
                (after, closer) = (0, 0);
            }
            let hashed = &mut hashes[at];
            (hashed.trail, hashed.after, hashed.closer) = (trail, after, closer);
            trail = if hashed.is_word { hashed.word } else { mix(trail, hashed.shape) };
            if hashed.is_symbol {
                (after, closer) = (mix(after, hashed.word), hashed.word);
            }
        }
    }

    #[rustfmt::skip]
    #[inline(always)]
    fn log_tokens(&self, wanted: Range<usize>, from_start: bool, sink: &mut impl Sink) {
        for (position, fields) in self.fields.windows(2 * EDGE + 1).enumerate() {
            let [l3, l2, l1, field, r1, r2, _] = fields else { continue };
            let tokens = field.tokens.start.max(wanted.start)..field.tokens.end.min(wanted.end);
            if tokens.is_empty() {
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
            for at in tokens {
                let [b2, b1, own, a1, a2] = &self.hashes[at - 2..at + 3] else { continue };
                let (left, right) = (mix(b1.class, own.shape), mix(own.class, a1.shape));
                let ends = mix(own.spaced.into(), a1.spaced.into());
                let kind = if own.is_word { 7 } else { own.class };
                let place = mix(ends, kind);
                let boundary = BoundaryKind::between(b1, own, a1);
                sink.token(features! { 200;
                    Joint: boundary.hash(),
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
