//! May this table be used? By who signed it, what it is called, and whether it is older than the one that runs.

use crate::error::fail;
use crate::{Options, Result, Table};

/// Checks `table` against the trusted keys, name and least revision of `options`, and against the table that it would
/// replace.
pub fn check_trust(table: &Table, options: &Options, running: Option<&Table>) -> Result<()> {
    let guarded = !options.trusted_keys.is_empty();
    match table.signer() {
        None if guarded => fail!(Untrusted, "the table is not signed, and only signed tables are trusted"),
        Some(key) if guarded && !options.trusted_keys.contains(&key) => {
            fail!(Untrusted, "the table is signed by {key}, which is not trusted")
        }
        _ => {}
    }
    let running = running.filter(|_| guarded);
    if let Some(name) = options.table_name.as_deref().or(running.map(Table::name)).filter(|&n| n != table.name()) {
        fail!(Untrusted, "the table is named {:?}, where {name:?} is expected", table.name());
    }
    let revision = table.revision();
    match running.map(Table::revision) {
        _ if options.allow_rollback => Ok(()),
        Some(running) if revision < running => {
            fail!(
                Untrusted,
                "the table's revision is {revision}, below the running {running}; allow a rollback to take it"
            )
        }
        _ if revision < options.min_revision => {
            fail!(Untrusted, "the table's revision is {revision}, below the minimum of {}", options.min_revision)
        }
        _ => Ok(()),
    }
}
