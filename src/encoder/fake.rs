//! An encoder for tests, which needs no runtime.

use std::ops::Range;

use super::input::tokenized::{Subword, TokenizedBatch};
use super::input::windows::{self, Batch, Window};
use super::interface::{Encoder, Scoring};
use super::priors::Priors;
use crate::error::fail;
use crate::score::features::{mix, word_hash};
use crate::table::EncoderId;
use crate::text::Normalised;
use crate::{Result, Speed};

const HIDDEN_SIZE: u64 = 32;
const WINDOW: usize = 64;
const FAILING: u32 = u32::MAX;
const PANICKING: u32 = u32::MAX - 1;

/// Each token is one subword, whose state is a hash of its text. A batch that holds the word `fail` fails,
/// and one that holds `panic` panics.
pub(crate) struct FakeEncoder {
    id: EncoderId,
    /// Lets a test count, hold up or kill the threads that encode.
    before_batch: Option<Box<dyn Fn() + Send + Sync>>,
}

impl FakeEncoder {
    pub fn calling(hook: impl Fn() + Send + Sync + 'static) -> Self {
        Self { before_batch: Some(Box::new(hook)), ..Self::default() }
    }
}

impl Default for FakeEncoder {
    fn default() -> Self {
        Self {
            id: EncoderId { name: "fake".into(), fingerprint: "0".repeat(64), builtin: false, commit: None },
            before_batch: None,
        }
    }
}

impl Encoder for FakeEncoder {
    fn id(&self) -> &EncoderId {
        &self.id
    }

    fn speed(&self) -> Speed {
        Speed::Accurate
    }

    fn priors(&self) -> &Priors {
        &Priors { margin: None, names: None, calibration: None }
    }

    fn batch_size(&self) -> usize {
        2 * WINDOW
    }

    fn tokenize(
        &self,
        text: Normalised<'_>,
        tokenized: &mut TokenizedBatch,
        windows: &mut Vec<Window>,
    ) -> Result<Range<usize>> {
        let first = tokenized.tokens.len();
        for token in text.iter() {
            let id = match token.text {
                b"fail" => FAILING,
                b"panic" => PANICKING,
                _ => word_hash(token) as u32 >> 1,
            };
            tokenized.push_field(1, &[Subword { id, case: 0, tokens: [0, 1] }]);
        }
        windows::plan(tokenized, first..tokenized.tokens.len(), WINDOW, windows);
        Ok(first..tokenized.tokens.len())
    }

    fn special_tokens(&self) -> [u32; 2] {
        [0, 0]
    }

    fn encode(&self, batch: &mut Batch, _: Option<Scoring<'_>>) -> Result<()> {
        self.before_batch.iter().for_each(|hook| hook());
        assert!(!batch.ids.contains(&PANICKING), "no state of {:?}", batch.ids);
        if batch.ids.contains(&FAILING) {
            fail!(Runtime, "the fake encoder was told to fail");
        }
        let state = |&id: &u32| (0..HIDDEN_SIZE).map(move |at| (mix(id.into(), at) % 200) as f32 / 100.0 - 1.0);
        batch.states = batch.ids.iter().flat_map(state).collect();
        Ok(())
    }
}
