//! The model: a table, its compiled rules and its encoder, which are swapped as one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use super::reader::Reader;
use crate::encoder::{Batch, Encoder};
use crate::error::fail;
use crate::find::keys::SubjectLabels;
use crate::find::rules::Rules;
use crate::table::Role;
use crate::{Options, Result, Table};

/// The text that a block should hold when there is no encoder: enough that a hand-over is lost in it.
const SURFACE_BLOCK_BYTES: usize = 32 << 10;

/// The model of a table's part for other languages. It is loaded when the first such text comes, so English never pays for it.
struct Foreign {
    load: Box<dyn Fn() -> Result<Model> + Send + Sync>,
    loaded: OnceLock<Box<Model>>,
}

pub(crate) struct Model {
    /// Differs for each model of the process, so that a cache knows when it is stale.
    pub number: u64,
    pub table: Table,
    pub(super) reader: Reader,
    pub rules: Rules,
    pub subjects: SubjectLabels,
    /// The labels that the options leave out of the answers.
    pub hidden_labels: Vec<u32>,
    pub min_score: f32,
    pub uses_cache: bool,
    pub encoder: Option<Arc<dyn Encoder>>,
    /// The vectors of texts that need not be encoded again, by their normalised tokens. The learner has its examples'.
    pub known_vectors: HashMap<Vec<u8>, Vec<f32>>,
    foreign: Option<Foreign>,
}

impl Model {
    pub fn new(table: Table, encoder: Option<Arc<dyn Encoder>>, options: &Options) -> Result<Self> {
        let rules = Rules::compile(&table.metadata().rules, &table.metadata().labels)?;
        Self::with_rules(table, rules, encoder, options)
    }

    /// For a table whose `rules` are compiled already.
    pub fn with_rules(
        table: Table,
        rules: Rules,
        encoder: Option<Arc<dyn Encoder>>,
        options: &Options,
    ) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(1);
        let (own, table) = (table.with_lists(None), options.with_lists(&table));
        let kinds = if own.metadata().conventions.is_some() { own.kinds() } else { Vec::new() };
        if let Some(label) = options.labels.iter().find(|label| !table.labels().contains(label)) {
            fail!(Options, "the table has no label {label:?}; it has {}", table.labels().join(", "));
        }
        let is_hidden = |label| !options.labels.is_empty() && !options.labels.contains(label);
        let hidden_labels = (0..).zip(table.labels()).filter(|(_, label)| is_hidden(label)).map(|(n, _)| n).collect();
        Ok(Self {
            number: COUNT.fetch_add(1, Ordering::Relaxed),
            reader: Reader::of(&own, options),
            subjects: SubjectLabels::new(own.labels(), &kinds, own.label_recognisers()),
            table,
            rules,
            hidden_labels,
            min_score: options.min_score,
            uses_cache: options.cache,
            encoder,
            known_vectors: HashMap::new(),
            foreign: None,
        })
    }

    /// Leaves what is not English to the model that `load` gives.
    pub fn with_foreign(self, load: impl Fn() -> Result<Self> + Send + Sync + 'static) -> Self {
        Self { foreign: Some(Foreign { load: Box::new(load), loaded: OnceLock::new() }), ..self }
    }

    pub fn has_foreign(&self) -> bool {
        self.foreign.is_some()
    }

    /// Threads that come at once each load it, and so none waits for a thread that a fork has left behind.
    pub fn load_foreign(&self) -> Result<()> {
        if let Some(Foreign { load, loaded }) = self.foreign.as_ref().filter(|foreign| foreign.loaded.get().is_none()) {
            _ = loaded.set(Box::new(load()?));
        }
        Ok(())
    }

    /// The model for other languages if that is asked for and loaded, and else this one.
    #[inline]
    pub fn part(&self, is_foreign: bool) -> &Self {
        self.foreign
            .as_ref()
            .filter(|_| is_foreign)
            .and_then(|foreign| foreign.loaded.get())
            .map_or(self, |model| model)
    }

    pub fn encode(&self, batch: &mut Batch) -> Result<()> {
        let Self { encoder, table, number, .. } = self.part(batch.is_foreign);
        encoder.as_ref().map_or(Ok(()), |encoder| encoder.encode(batch, Some((table, *number))))
    }

    /// The subwords that make one batch.
    pub fn batch_size(&self) -> usize {
        let columns = self.table.head(Role::Encoded).map_or(1, |head| head.products());
        self.encoder.as_ref().map_or(1, |encoder| encoder.batch_size_for(columns))
    }

    pub fn block_bytes(&self) -> usize {
        self.encoder.as_ref().map_or(SURFACE_BLOCK_BYTES, |encoder| encoder.block_bytes())
    }
}
