//! What does it take to tag with a table? The table, its compiled rules and its encoder, which are swapped as one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Block, Work};
use crate::engine::{Encoding, check_trust};
use crate::error::fail;
use crate::score::Rules;
use crate::{Error, ErrorKind, Learner, Options, Result, Table};

/// The text that a block should hold when there is no encoder: enough that a hand-over is lost in it.
const SURFACE_BLOCK_BYTES: usize = 32 << 10;
/// What a new table must be able to tag before it takes over.
const TRIAL: [&str; 2] = ["", "Jan 5 10:20:30 host app[42]: Zoë paid €12 at 10.2.3.4"];

pub(crate) struct Model {
    /// Differs for each model of the process, so that a cache knows when it is stale.
    pub number: u64,
    pub table: Table,
    pub rules: Rules,
    pub encoding: Option<Arc<Encoding>>,
}

impl Model {
    /// `running` is the model to be replaced, whose encoder is kept if it serves.
    pub fn new(table: Table, options: &Options, running: Option<&Self>) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        check_trust(&table, options, running.map(|model| &model.table))?;
        let kept = running.and_then(|model| model.encoding.clone()).filter(|encoding| encoding.serves(&table));
        let encoding = match (&table.about().encoder, kept) {
            (None, _) => None,
            (Some(_), Some(kept)) => Some(kept),
            (Some(wanted), None) => {
                let find = |folder| Encoding::find(wanted, table.speed(), folder, options);
                let found = match options.encoder.as_deref().map(|folder| find(Some(folder))) {
                    // A folder that was given for the first table must not shut out a later one that needs none.
                    Some(Err(_)) if wanted.builtin && running.is_some() => None,
                    in_folder => in_folder.transpose()?,
                };
                match found.map_or_else(|| find(None), Ok) {
                    Err(error) if error.kind() == ErrorKind::EncoderMismatch && wanted.builtin => {
                        return Self::new(refit(&table, options, &error)?, options, running);
                    }
                    found => Some(Arc::new(found?)),
                }
            }
        };
        encoding.as_ref().map_or(Ok(()), |encoding| encoding.check_probe(&table))?;
        let rules = Rules::compile(&table.about().rules, table.labels())?;
        Ok(Self { number: COUNT.fetch_add(1, Ordering::Relaxed), table, rules, encoding })
    }

    /// Takes a text the whole way, on buffers of its own.
    pub fn try_out(&self, options: &Options) -> Result<()> {
        let mut block = Block::default();
        TRIAL.iter().for_each(|text| block.push(text.as_bytes()));
        Work::default().run(self, &options.clone().cache(false), &mut block);
        (0..block.len()).try_for_each(|index| block.owned_result(index).map(drop))
    }

    pub fn block_bytes(&self) -> usize {
        self.encoding.as_ref().map_or(SURFACE_BLOCK_BYTES, |encoding| encoding.block_bytes())
    }
}

/// Learns again, in memory, a table that was made with another release's built-in encoder.
fn refit(table: &Table, options: &Options, mismatch: &Error) -> Result<Table> {
    if !options.trusted_keys.is_empty() {
        fail!(
            EncoderMismatch,
            "{mismatch}; a refitted table would not be the signed one, so upgrade and sign it again"
        );
    }
    let Ok(learner) = Learner::extending(table) else {
        fail!(EncoderMismatch, "{mismatch}; it holds no examples to refit it from, so give its encoder's folder");
    };
    log::warn!("{mismatch}; refitting it from its examples for this run. `fsner upgrade` does so for good");
    Ok(learner.revision(table.revision()).options(options.clone()).learn(&[])?.0)
}
