//! Is this the encoder that a table was made with, and does it compute here what it did there?

use std::path::Path;

use crate::encoder::{Batch, Sessions, Source, Subworded, Window};
use crate::error::fail;
use crate::learn::MarginStart;
use crate::score::{Scorer, with_neighbours};
use crate::table::{EncoderId, Head};
use crate::text::{Folded, Units};
use crate::util::simd::agreement;
use crate::{Options, Profile, Result, Speed, Table};

/// Tables hold this text's vectors, so it never changes.
const PROBE: &str = "Ana Berg flew to Oslo on 3 May.";
/// Precisions and processors differ by far less than this allows; a wrong kernel, by far more.
const MIN_PROBE_AGREEMENT: f32 = 0.8;

/// An encoder with its sessions.
pub(crate) struct Encoding {
    pub id: EncoderId,
    speed: Speed,
    sessions: Sessions,
}

impl Encoding {
    /// The encoder at `path`, or the built-in one.
    pub fn open(path: Option<&Path>, speed: Speed, options: &Options) -> Result<Self> {
        Self::load(Source::open(path)?, speed, options)
    }

    fn load(source: Source, speed: Speed, options: &Options) -> Result<Self> {
        Ok(Self {
            id: source.id(),
            speed,
            sessions: Sessions::new(source.load(speed, options)?, options.thread_count())?,
        })
    }

    /// The encoder with the fingerprint of `wanted`: the one at `path`, or the built-in one.
    pub fn find(wanted: &EncoderId, speed: Speed, path: Option<&Path>, options: &Options) -> Result<Self> {
        let source = match path {
            Some(path) => Source::open(Some(path))?,
            None => match Source::open(None) {
                Ok(builtin) if wanted.builtin || builtin.id().fingerprint == wanted.fingerprint => builtin,
                _ => fail!(EncoderMissing, "the table was made with the encoder {wanted}; give that encoder's folder"),
            },
        };
        if source.id().fingerprint != wanted.fingerprint {
            fail!(EncoderMismatch, "the table was made with the encoder {wanted}, and this one is {}", source.id());
        }
        Self::load(source, speed, options)
    }

    /// A device that was asked for must be there, even if this table gives it nothing to do.
    pub fn check_device(options: &Options) -> Result<()> {
        crate::encoder::check_device(options)
    }

    /// Whether a reload can keep this encoder for `table`.
    pub fn serves(&self, table: &Table) -> bool {
        table.encoder_fingerprint() == Some(&self.id.fingerprint) && table.speed() == self.speed
    }

    pub fn check_probe(&self, table: &Table) -> Result<()> {
        let (here, there) = (self.probe()?, table.probe());
        let width = here.len() / Units::of(Profile::Prose, PROBE.as_bytes()).len();
        let cosine = if here.len() == there.len() && width == table.about().width {
            agreement(there, &here, width)
        } else {
            0.0
        };
        if cosine >= MIN_PROBE_AGREEMENT {
            return Ok(());
        }
        fail!(
            EncoderMismatch,
            "the encoder {} computes other vectors here than where the table was learnt (cosine {cosine:.2}); try \
             precision fp32, or another ONNX Runtime",
            self.id
        )
    }

    pub fn probe(&self) -> Result<Vec<f32>> {
        self.vectors([Units::of(Profile::Prose, PROBE.as_bytes()).all()])
    }

    pub fn vectors<'a>(&self, texts: impl IntoIterator<Item = Folded<'a>>) -> Result<Vec<f32>> {
        self.sessions.vectors(texts)
    }

    pub fn margin(&self) -> Option<&MarginStart> {
        self.sessions.encoder.margin.as_ref()
    }

    /// The text that makes a few batches, at about four bytes a subword.
    pub fn block_bytes(&self) -> usize {
        32 * self.sessions.encoder.budget()
    }

    /// Puts a text in the queue.
    pub fn enqueue(&self, text: Folded<'_>, queue: &mut Queue) -> Result<()> {
        let units = self.sessions.encoder.plan(text, &mut queue.subworded, &mut queue.windows)?;
        queue.texts.push((units.start, queue.windows.len()));
        Ok(())
    }

    /// Encodes the queue's next batch.
    pub fn encode(&self, queue: &mut Queue) -> Result<()> {
        queue.batch_start = queue.scored;
        self.sessions.encode(&queue.subworded, &queue.windows[queue.scored..], &mut queue.batch)
    }
}

/// Texts on their way through the encoder, batch by batch.
#[derive(Default)]
pub(crate) struct Queue {
    subworded: Subworded,
    windows: Vec<Window>,
    /// Each text's first unit in `subworded`, and the end of its windows.
    texts: Vec<(usize, usize)>,
    batch: Batch,
    /// The batch's first window.
    batch_start: usize,
    /// How many windows have been scored.
    scored: usize,
    vectors: Vec<f32>,
}

impl Queue {
    pub fn clear(&mut self) {
        self.subworded.clear();
        self.windows.clear();
        self.texts.clear();
        self.scored = 0;
    }

    /// Scores what the batch holds of text number `index`, which is next. Returns whether that was the last of it.
    pub fn score(
        &mut self,
        index: usize,
        head: &Head<'_>,
        profile: Profile,
        text: Folded<'_>,
        scorer: &mut Scorer,
    ) -> bool {
        let (first, end) = self.texts[index];
        while self.scored < end.min(self.batch_start + self.batch.len()) {
            let window = &self.windows[self.scored];
            let units = window.owned.start - first..window.owned.end - first;
            if units.start == 0 {
                scorer.start(head, false);
            }
            let rows = with_neighbours(&units, text.len());
            self.vectors.clear();
            let rows = rows.start + first..rows.end + first;
            self.batch.pool(self.scored - self.batch_start, window, &self.subworded, rows, &mut self.vectors);
            scorer.push(head, profile, text, units, &mut self.vectors);
            self.scored += 1;
        }
        self.scored == end
    }
}
