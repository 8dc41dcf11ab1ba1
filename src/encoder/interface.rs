//! The `Encoder` trait, and what is built on it: vectors for whole texts, and the probe that checks them.

use std::ops::Range;
use std::path::Path;

use super::input::tokenized::TokenizedBatch;
use super::input::windows::{Batch, Window};
use super::priors::Priors;
use crate::error::fail;
use crate::table::EncoderId;
use crate::text::{Languages, Normalised, Tokens};
use crate::util::simd::agreement;
use crate::{Profile, Result, Speed, Table};

/// Tables hold this text's vectors, so it never changes.
const PROBE: &str = "Ana Berg flew to Oslo on 3 May.";
/// Precisions and processors differ by far less than this allows; a wrong kernel, by far more.
const MIN_PROBE_AGREEMENT: f32 = 0.8;

/// The most numbers in a batch's answer, and the widest vectors that this reckons with.
const MAX_ANSWER: usize = 8 << 20;
const MAX_HIDDEN_SIZE: usize = 1024;

/// Which encoder to open.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "encoders"), allow(dead_code, reason = "such a build opens none"))]
pub(crate) struct Request<'a> {
    /// Its folder or its ONNX file; none for a built-in one.
    pub path: Option<&'a Path>,
    /// What tables are to call it, if not what its manifest or folder does.
    pub name: Option<&'a str>,
    /// The one that a table was made with, whose fingerprint it must have.
    pub expected: Option<&'a EncoderId>,
    pub speed: Speed,
    /// Which built-in one, if none is expected.
    pub languages: Languages,
}

impl Request<'_> {
    pub fn builtin(speed: Speed) -> Self {
        Self { path: None, name: None, expected: None, speed, languages: Languages::English }
    }
}

/// The table that a batch is encoded for, and a number that no other table of the process has.
pub(crate) type Scoring<'a> = (&'a Table, u64);

/// What gives each subword of a text a hidden state. Any number of threads may share one.
pub(crate) trait Encoder: Send + Sync {
    fn id(&self) -> &EncoderId;

    fn speed(&self) -> Speed;

    fn priors(&self) -> &Priors;

    /// The subwords that make one batch.
    fn batch_size(&self) -> usize;

    /// Appends the subwords and windows of `text`, and returns the indices of its tokens in `tokenized`.
    fn tokenize(
        &self,
        text: Normalised<'_>,
        tokenized: &mut TokenizedBatch,
        windows: &mut Vec<Window>,
    ) -> Result<Range<usize>>;

    /// The subwords that open and close a window.
    fn special_tokens(&self) -> [u32; 2];

    /// Fills in the batch's answer. If that is wanted only for scoring by a table, it may be the products.
    fn encode(&self, batch: &mut Batch, scoring: Option<Scoring<'_>>) -> Result<()>;
}

impl dyn Encoder {
    /// Whether a reload can keep this encoder for `table`.
    pub fn serves(&self, table: &Table) -> bool {
        table.encoder_fingerprint() == Some(&self.id().fingerprint) && table.speed() == self.speed()
    }

    pub fn check_probe(&self, table: &Table) -> Result<()> {
        let (here, there) = (self.probe()?, table.probe());
        let hidden_size = here.len() / Tokens::of(Profile::Prose, PROBE.as_bytes()).len();
        let cosine = if here.len() == there.len() && hidden_size == table.metadata().hidden_size {
            agreement(there, &here, hidden_size)
        } else {
            0.0
        };
        if cosine >= MIN_PROBE_AGREEMENT {
            return Ok(());
        }
        fail!(
            EncoderMismatch,
            "the encoder {} computes other vectors here than where the table was learnt (cosine {cosine:.2}); try \
             another precision or device",
            self.id()
        )
    }

    pub fn probe(&self) -> Result<Vec<f32>> {
        self.vectors([Tokens::of(Profile::Prose, PROBE.as_bytes()).all()])
    }

    /// A vector for each token of each text: `[tokens, hidden_size]`.
    pub fn vectors<'a>(&self, texts: impl IntoIterator<Item = Normalised<'a>>) -> Result<Vec<f32>> {
        let (mut tokenized, mut windows) = (TokenizedBatch::default(), Vec::new());
        for text in texts {
            self.tokenize(text, &mut tokenized, &mut windows)?;
        }
        let (mut rest, mut batch, mut vectors) = (&windows[..], Batch::default(), Vec::new());
        while !rest.is_empty() {
            batch.fill(&tokenized, rest, self.special_tokens(), self.batch_size_for(MAX_HIDDEN_SIZE));
            self.encode(&mut batch, None)?;
            for (index, window) in rest[..batch.len()].iter().enumerate() {
                batch.pool(index, window, window.owned.clone(), &mut vectors);
            }
            rest = &rest[batch.len()..];
        }
        if !vectors.iter().all(|value| value.is_finite()) {
            fail!(Encoder, "the encoder gave a value that is not finite; its weights are damaged");
        }
        Ok(vectors)
    }

    /// The subwords that make one batch, if the answer has so many columns.
    pub fn batch_size_for(&self, columns: usize) -> usize {
        self.batch_size().min(MAX_ANSWER / columns.max(1))
    }

    /// At about four bytes a subword, the text that makes a few of a CPU's batches, or one of a GPU's.
    pub fn block_bytes(&self) -> usize {
        (32 * self.batch_size()).min(256 << 10)
    }
}
