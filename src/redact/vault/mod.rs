//! The vault, which gives values numbered placeholders and keeps them, so that redaction can be undone.

mod entries;
mod file;
mod placeholders;
mod restore;

use std::cell::RefCell;
use std::path::Path;
use std::sync::Arc;

use parking_lot::ReentrantMutex;

use self::entries::{Entries, Record};
pub(super) use self::entries::{Form, Spelling, part_id};
use self::file::VaultFile;
pub(super) use self::placeholders::find_unrestorable;
pub use self::restore::{Restored, Restorer};
use crate::{Error, Result, Syntax};

/// Keeps each value that a [`Redactor`](super::Redactor) has replaced, in clear. Clones share their values, and any number of
/// threads may use one.
///
/// ```
/// use fsner::redact::{Redactor, Vault};
/// # use fsner::{EncoderChoice, Engine, Example, Learner, Options};
/// # let examples = [Example::from_markup("login from [10.2.3.4](ip) failed")?];
/// # let engine = Engine::new(Learner::new().encoder(EncoderChoice::None).learn(&examples)?.0, &Options::new())?;
///
/// let vault = Vault::new();
/// let safe = Redactor::new().vault(&vault).redact(&engine, "login from 192.0.2.7 failed")?;
/// assert_eq!(safe, "login from <ip_1> failed");
/// assert_eq!(vault.restore("Block <IP_1>.")?.text(), "Block 192.0.2.7.");
/// # Ok::<(), fsner::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Vault(Arc<ReentrantMutex<RefCell<State>>>);

#[derive(Default)]
struct State {
    entries: Entries,
    file: Option<VaultFile>,
    /// How many transactions are open within each other.
    depth: usize,
    /// What has gone wrong in them.
    failure: Option<Error>,
}

impl State {
    /// Makes ready to add records. Others may have added theirs since.
    fn begin_to_add(&mut self) {
        if let Some(Err(error)) =
            self.file.as_mut().filter(|_| self.failure.is_none()).map(|file| file.lock(&mut self.entries))
        {
            self.failure = Some(error);
        }
    }

    fn add(&mut self, record: Record) {
        self.file.iter_mut().for_each(|file| file.push(&record));
        self.entries.add(record);
    }

    /// What has not reached the disk is forgotten, so that no later text is given a placeholder that the file lacks.
    fn commit(&mut self) -> Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        self.failure.take().map_or_else(|| file.commit(), Err).inspect_err(|_| {
            file.forget();
            self.entries = Entries::default();
        })
    }
}

/// Ends a transaction that a panic has cut short.
struct Open<'a>(&'a RefCell<State>);

impl Drop for Open<'_> {
    fn drop(&mut self) {
        let mut state = self.0.borrow_mut();
        state.depth -= 1;
        if state.depth == 0 && std::thread::panicking() {
            _ = state.commit();
        }
    }
}

impl Vault {
    /// An empty vault in memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// The vault in a file, which is created if need be, for its owner alone. A value is on disk before its placeholder is
    /// given out. Several processes may share the file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        VaultFile::create(path.as_ref())?;
        Self::open_existing(path)
    }

    /// The same, but a missing file is an error. Restoring needs no leave to write to it.
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Self> {
        let vault = Self(Arc::new(ReentrantMutex::new(RefCell::new(State {
            file: Some(VaultFile::at(path.as_ref())?),
            ..State::default()
        }))));
        vault.refresh().map(|()| vault)
    }

    /// Puts the values back into a redacted text, or into a model's answer to one.
    pub fn restore(&self, text: impl AsRef<[u8]>) -> Result<Restored> {
        self.restore_as(text, Syntax::Auto)
    }

    /// The same for a text in `syntax`, where each value is escaped as its place needs.
    pub fn restore_as(&self, text: impl AsRef<[u8]>, syntax: Syntax) -> Result<Restored> {
        let mut restorer = Restorer::new(self, syntax);
        let mut restored = restorer.push(text)?;
        let rest = restorer.finish()?;
        restored.bytes.extend(rest.bytes);
        restored.missing.extend(rest.missing);
        Ok(restored)
    }

    /// Reads what others have added to the file.
    fn refresh(&self) -> Result<()> {
        let guard = self.0.lock();
        let State { entries, file, .. } = &mut *guard.borrow_mut();
        file.as_mut().map_or(Ok(()), |file| file.refresh(entries))
    }

    /// Runs `work` while no other thread uses the vault. The outermost such call then writes what has been added.
    pub(super) fn transaction<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let guard = self.0.lock();
        guard.borrow_mut().depth += 1;
        let done = (Open(&guard), work()).1;
        let mut state = guard.borrow_mut();
        if state.depth == 0 { state.commit().map(|()| done) } else { Ok(done) }
    }

    /// The placeholder of `form`, which is made if it is new.
    pub(super) fn placeholder(&self, form: Form) -> String {
        let guard = self.0.lock();
        let mut state = guard.borrow_mut();
        if state.entries.name_of(&form).is_none() {
            state.begin_to_add();
        }
        if let Some(name) = state.entries.name_of(&form) {
            return format!("<{name}>");
        }
        let name = state.entries.new_name(&form);
        state.add(Record::Value { placeholder: name.clone(), form });
        format!("<{name}>")
    }

    /// Keeps the `original` bytes of an encoded part, which now has these `redacted` ones.
    pub(super) fn keep_part(&self, redacted: &[u8], original: &[u8]) {
        let guard = self.0.lock();
        let mut state = guard.borrow_mut();
        if state.entries.original_of(redacted).is_none() {
            state.begin_to_add();
            state.add(Record::Part { redacted: part_id(redacted), original: original.into() });
        }
    }
}

impl std::fmt::Debug for Vault {
    /// Leaves the values out.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Vault").finish_non_exhaustive()
    }
}
