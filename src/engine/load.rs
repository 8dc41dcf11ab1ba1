//! Loading of a table into a model: the trust check, finding its encoder, and a trial run.

use std::sync::Arc;

use crate::encoder::{self, Encoder, Request};
use crate::error::fail;
use crate::table::EncoderId;
use crate::tagger::{Block, Model, Workspace};
use crate::{Error, ErrorKind, Learner, Options, Result, Table};

/// What a new table must be able to tag before it takes over.
const TRIAL: [&str; 2] = ["", "Jan 5 10:20:30 host app[42]: Zoë paid €12 at 10.2.3.4"];

/// `running` is the model to be replaced, whose encoder is kept if it serves.
pub(super) fn model(table: Table, options: &Options, running: Option<&Model>) -> Result<Model> {
    options.check_trust(&table, running.map(|model| &model.table))?;
    let Some(wanted) = &table.metadata().encoder else { return Model::new(table, None, options) };
    let kept = running.and_then(|model| model.encoder.clone()).filter(|encoder| encoder.serves(&table));
    let encoder = match kept.map_or_else(|| find_encoder(wanted, &table, options, running.is_some()), Ok) {
        Ok(encoder) => encoder,
        Err(Missing::Outdated(mismatch)) => return model(refit(&table, options, &mismatch)?, options, running),
        Err(Missing::Failed(error)) => return Err(error),
    };
    encoder.check_probe(&table)?;
    let own = Model::new(table.clone(), Some(encoder), options)?;
    if !table.has_foreign() {
        return Ok(own);
    }
    if !cfg!(feature = "builtin-multilingual") {
        fail!(EncoderMissing, "the table needs the multilingual encoder too, which this build of fsner lacks");
    }
    let options = options.for_inner_table();
    Ok(own.with_foreign(move || model(table.foreign()?, &options, None)))
}

/// Why a table's encoder was not opened.
enum Missing {
    /// It was the built-in one of another release.
    Outdated(Error),
    Failed(Error),
}

fn find_encoder(
    wanted: &EncoderId,
    table: &Table,
    options: &Options,
    is_reload: bool,
) -> Result<Arc<dyn Encoder>, Missing> {
    let open =
        |path| encoder::open(Request { path, expected: Some(wanted), ..Request::builtin(table.speed()) }, options);
    match options.encoder.as_deref().map(|folder| open(Some(folder))) {
        // A folder that was given for the first table must not shut out a later one that needs none.
        Some(Err(_)) if wanted.builtin && is_reload => {}
        Some(in_folder) => return in_folder.map_err(Missing::Failed),
        None => {}
    }
    open(None).map_err(|error| match error.kind() {
        ErrorKind::EncoderMismatch if wanted.builtin => Missing::Outdated(error),
        _ => Missing::Failed(error),
    })
}

/// Takes a text the whole way, on buffers of its own.
pub(super) fn try_out(model: &Model) -> Result<()> {
    let mut block = Block::default();
    TRIAL.iter().for_each(|text| block.push(text.as_bytes()));
    Workspace::default().run(model, &mut block);
    (0..block.len()).try_for_each(|index| block.owned_result(index).map(drop))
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
        fail!(EncoderMismatch, "{mismatch}; it holds no examples to refit it from");
    };
    log::warn!("{mismatch}; refitting it from its examples for this run. `fsner upgrade` does so for good");
    Ok(learner.revision(table.revision()).options(options.clone()).learn(&[])?.0)
}
