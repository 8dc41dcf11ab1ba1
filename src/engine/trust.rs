//! The trust check: a table's signer, name and revision.

use crate::error::fail;
use crate::{Options, Result, Table};

impl Options {
    /// Checks `table` against the trusted keys, name and least revision, and against the table that it would replace.
    /// An engine does this itself; it needs no encoder.
    pub fn check_trust(&self, table: &Table, running: Option<&Table>) -> Result<()> {
        let guarded = !self.trusted_keys.is_empty();
        match table.signer() {
            None if guarded => fail!(Untrusted, "the table is not signed, and only signed tables are trusted"),
            Some(key) if guarded && !self.trusted_keys.contains(&key) => {
                fail!(Untrusted, "the table is signed by {key}, which is not trusted")
            }
            _ => {}
        }
        let running_name = running.filter(|_| guarded).map(Table::name);
        if let Some(name) = self.table_name.as_deref().or(running_name).filter(|&name| name != table.name()) {
            fail!(Untrusted, "the table is named {:?}, where {name:?} is expected", table.name());
        }
        // Tables with no name need have nothing to do with each other, unless one key vouches for both.
        let running = running.filter(|running| guarded || !table.name().is_empty() && running.name() == table.name());
        let revision = table.revision();
        match running.map(Table::revision) {
            _ if self.allow_rollback => Ok(()),
            Some(running) if revision < running => {
                fail!(
                    Untrusted,
                    "the table's revision is {revision}, below the running {running}; allow a rollback to take it"
                )
            }
            _ if revision < self.min_revision => {
                fail!(Untrusted, "the table's revision is {revision}, below the minimum of {}", self.min_revision)
            }
            _ => Ok(()),
        }
    }
}
