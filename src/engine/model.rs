//! What does it take to tag with a table? The table, its compiled rules and its encoder, which are swapped as one.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::Encoding;
use crate::score::Rules;
use crate::{ErrorKind, Learner, Options, Result, Table};

/// The text that a block should hold when there is no encoder: enough that a hand-over is lost in it.
const SURFACE_BLOCK_BYTES: usize = 32 << 10;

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
        let kept = running.and_then(|model| model.encoding.clone()).filter(|encoding| encoding.serves(&table));
        let encoding = match (&table.about().encoder, kept) {
            (None, _) => None,
            (Some(_), Some(kept)) => Some(kept),
            (Some(wanted), None) => match Encoding::find(wanted, table.speed(), options) {
                Err(error) if error.kind() == ErrorKind::EncoderMismatch && options.encoder.is_none() => {
                    return Self::new(refit(&table, options, error)?, options, running);
                }
                found => Some(Arc::new(found?)),
            },
        };
        encoding.as_ref().map_or(Ok(()), |encoding| encoding.check_probe(&table))?;
        let rules = Rules::compile(&table.about().rules, table.labels())?;
        Ok(Self { number: COUNT.fetch_add(1, Ordering::Relaxed), table, rules, encoding })
    }

    pub fn block_bytes(&self) -> usize {
        self.encoding.as_ref().map_or(SURFACE_BLOCK_BYTES, |encoding| encoding.block_bytes())
    }
}

/// Learns again, in memory, a table that was made with another release's built-in encoder.
fn refit(table: &Table, options: &Options, mismatch: crate::Error) -> Result<Table> {
    let Ok(learner) = Learner::extending(table) else {
        crate::error::fail!(
            EncoderMismatch,
            "{mismatch}; it holds no examples to refit it from, so give its encoder's folder"
        );
    };
    log::warn!("{mismatch}; refitting it from its examples for this run. `fsner upgrade` does so for good");
    Ok(learner.revision(table.revision()).options(options.clone()).learn(&[])?.0)
}
