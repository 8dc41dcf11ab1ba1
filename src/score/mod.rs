//! Scoring of tokens. One scorer serves all three methods: it adds the product of a token's vector with the head to the
//! weights of its sparse features, and decodes the logits.

mod counts;
mod decode;
pub(crate) mod familiar;
pub(crate) mod features;
mod fitted;
mod margin;

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fsner_kernels::rows;

pub use self::counts::Counts;
use self::decode::Decoder;
pub(crate) use self::decode::{MASKED, TokenSpan};
use self::features::Features;
use self::fitted::RowSums;
use crate::table::{Head, Role};
use crate::text::Normalised;
use crate::util::simd::{add_scaled, multiply};
use crate::{Method, Profile, Table};

/// The tokens that are scored at a time when there is no encoder, and so no windows.
pub(crate) const STRETCH: usize = 2048;
/// The probability of every tag at which a log line does without the encoder.
const MIN_CONFIDENCE: f32 = 0.9;

/// The tokens whose vectors the scorer needs for `tokens`: those and their neighbours.
pub(crate) fn with_neighbours(tokens: &Range<usize>, text_len: usize) -> Range<usize> {
    tokens.start.saturating_sub(1)..text_len.min(tokens.end + 1)
}

/// A row for each token of [`with_neighbours`], or nothing for a surface head.
pub(crate) enum Encoded<'a> {
    /// They are used up.
    Vectors(&'a mut [f32]),
    /// The vectors' products with the head's rows.
    Products(&'a mut [f32]),
}

/// Scores one text at a time, in buffers that are reused.
pub(crate) struct Scorer {
    level: Level,
    features: Features,
    decoder: Decoder,
    logits: Vec<f32>,
    products: Vec<f32>,
    field: Vec<f32>,
}

impl Default for Scorer {
    fn default() -> Self {
        let (features, decoder) = Default::default();
        Self { level: Level::new(), features, decoder, logits: Vec::new(), products: Vec::new(), field: Vec::new() }
    }
}

impl Scorer {
    /// Begins a text. With `track_confidence`, the decoder notes how sure it is of every token.
    pub fn start(&mut self, head: &Head<'_>, track_confidence: bool) {
        self.decoder.start(head, track_confidence);
    }

    /// From now on, notes each token that has a label with this probability and is not given it.
    pub fn note_unsure_from(&mut self, probability: Option<f32>) {
        self.decoder.unsure_from = probability;
    }

    /// Takes the last text's spans, and their memory with them.
    pub fn take_found(&mut self) -> Vec<TokenSpan> {
        std::mem::take(&mut self.decoder.found)
    }

    /// The low-confidence tokens of the last text.
    pub fn unsure(&self) -> &[TokenSpan] {
        &self.decoder.unsure
    }

    /// Takes the text's next `tokens`.
    pub fn push(
        &mut self,
        head: &Head<'_>,
        profile: Profile,
        text: Normalised<'_>,
        tokens: Range<usize>,
        encoded: Encoded<'_>,
    ) {
        dispatch!(self.level, simd => self.push_with(simd, head, profile, text, tokens, encoded));
    }

    /// Ends the text, and returns its spans.
    pub fn finish(&mut self, head: &Head<'_>) -> &[TokenSpan] {
        dispatch!(self.level, simd => self.decoder.finish(simd, head));
        &self.decoder.found
    }

    /// The spans of a whole text. `vectors` has a row for each token, or nothing for a surface head.
    pub fn whole(
        &mut self,
        head: &Head<'_>,
        profile: Profile,
        text: Normalised<'_>,
        vectors: &[f32],
        track_confidence: bool,
    ) -> &[TokenSpan] {
        self.start(head, track_confidence);
        let hidden_size = vectors.len() / text.len().max(1);
        for start in (0..text.len()).step_by(STRETCH) {
            let tokens = start..text.len().min(start + STRETCH);
            let rows = with_neighbours(&tokens, text.len());
            self.push(
                head,
                profile,
                text,
                tokens,
                Encoded::Vectors(&mut vectors[rows.start * hidden_size..rows.end * hidden_size].to_vec()),
            );
        }
        self.finish(head)
    }

    /// The spans of a text from token number `first` on, by a surface head. The tokens before are only their context.
    pub fn by_surface_from(&mut self, head: &Head<'_>, profile: Profile, text: Normalised<'_>, first: usize) {
        self.start(head, false);
        self.decoder.skip(first);
        for start in (first..text.len()).step_by(STRETCH) {
            self.push(head, profile, text, start..text.len().min(start + STRETCH), Encoded::Vectors(&mut []));
        }
        self.finish(head);
    }

    /// The spans of the last text.
    pub fn found(&self) -> &[TokenSpan] {
        &self.decoder.found
    }

    /// The spans of a text that needs no encoder: its table has none, or the sparse feature weights are sure of every
    /// token.
    pub fn by_surface(&mut self, table: &Table, text: Normalised<'_>) -> Option<&[TokenSpan]> {
        let has_encoder = table.encoder_name().is_some();
        match table.head(Role::Surface) {
            Some(head) => _ = self.whole(&head, table.profile(), text, &[], has_encoder),
            None if text.len() == 0 => self.start(&table.head(Role::Encoded)?, false),
            None => return None,
        }
        (!has_encoder || self.decoder.min_confidence >= MIN_CONFIDENCE).then_some(self.found())
    }

    #[inline(always)]
    fn push_with<S: Simd>(
        &mut self,
        simd: S,
        head: &Head<'_>,
        profile: Profile,
        text: Normalised<'_>,
        tokens: Range<usize>,
        encoded: Encoded<'_>,
    ) {
        let (columns, count) = (head.columns.len, head.products());
        self.logits.resize(tokens.len() * columns, 0.0);
        let products = match encoded {
            _ if head.rows.is_empty() => &[][..],
            Encoded::Vectors(vectors) => products_of(head, vectors, &mut self.products),
            Encoded::Products(products) => products,
        };
        // The first row of the products may be that of the token before.
        let rows = usize::from(tokens.start > 0)..products.len() / count;
        match head.method {
            Method::Fitted => {
                self.field.clear();
                self.field.extend_from_slice(head.bias);
                let mut sink = RowSums { simd, head, field: &mut self.field, rest: &mut self.logits };
                self.features.extract(profile, text, tokens, &mut sink);
                for (logits, row) in self.logits.chunks_exact_mut(columns).zip(rows) {
                    fitted::add_products(head, products, row, logits);
                }
            }
            Method::Prototype => {
                for (logits, row) in self.logits.chunks_exact_mut(columns).zip(rows) {
                    logits.copy_from_slice(head.bias);
                    add_scaled(logits, 1.0, &products[row * count..]);
                }
            }
            Method::Margin => {
                for (logits, row) in self.logits.chunks_exact_mut(columns).zip(rows) {
                    logits.copy_from_slice(head.bias);
                    margin::ball_logits(head, &products[row * count..][..count], logits);
                }
            }
        }
        self.decoder.push(simd, head, &self.logits);
    }
}

/// The products of the standardised `vectors` with the head's rows.
fn products_of<'a>(head: &Head<'_>, vectors: &mut [f32], out: &'a mut Vec<f32>) -> &'a [f32] {
    let (columns, depth) = (head.products(), head.rows.len() / head.products());
    rows::standardise(vectors, head.centre);
    out.resize(vectors.len() / depth * columns, 0.0);
    multiply(vectors, head.rows, columns, out);
    out
}
