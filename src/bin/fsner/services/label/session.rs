//! What the page and the refitting thread share, and how it keeps up with the files.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail};
use fsner::{EncoderChoice, Engine, Learner, Profile, Speed, Table};
use parking_lot::{Condvar, Mutex, MutexGuard};
use serde_json::Value;

use super::Args;
use super::edits::Deleted;
use super::kinds::Kinds;
use super::labels::Labels;
use super::offers::Offer;
use super::precedents::Precedents;
use super::sample::Sample;
use super::store::{Accepted, Store, marked_labels};
use super::table_file::TableFile;
use crate::files::private::readers_of;
use crate::files::runtime::provide_encoder_for;
use crate::files::tables;
use crate::io::terminal::count;

pub struct Session {
    pub args: Args,
    pub sample: Sample,
    /// Of a log. The refitting thread finds them.
    pub kinds: OnceLock<Option<Kinds>>,
    state: Mutex<State>,
    changed: Condvar,
}

pub struct State {
    pub store: Store,
    pub table: TableFile,
    pub profile: Profile,
    /// By a flag or on the page, and so to be kept whatever table comes.
    pub chosen_profile: Option<Profile>,
    pub labels: Labels,
    pub deleted: Vec<Deleted>,
    /// The table's rules and settings.
    pub learner: Learner,
    pub skipped: HashSet<String>,
    /// Counts up with every change, so that a page knows when it is out of date.
    pub stamp: u64,
    /// Counts the changes to what is taught. The other two say which of them the table and the offers have caught up with.
    pub taught: u64,
    pub fitted: Option<u64>,
    pub reviewed: Option<u64>,
    /// Counts those of them that were found in the files. A refit that began before one is not written.
    pub outside_changes: u64,
    /// Whether anything has been taught since the table on disk was made.
    pub is_ahead: bool,
    pub engine: Option<Engine>,
    /// Of a log. They are as new as the engine.
    pub precedents: Option<Arc<Precedents>>,
    /// Why the last refit left no table on disk.
    pub problem: Option<String>,
    pub warnings: Vec<String>,
    pub offers: Vec<Offer>,
    /// What is shown of the table's quality, as the page takes it.
    pub review: Value,
    pub curve: Value,
}

/// For a new table, a `sample` of the raw lines tells the language before any is marked.
pub fn learner_for(args: &Args, table: Option<&Table>, profile: Profile, sample: Option<&Sample>) -> Result<Learner> {
    let of_table = table.filter(|table| table.profile() == profile).map(|table| args.engine.encoder_of(table));
    let usual = if profile == Profile::Logs { EncoderChoice::None } else { EncoderChoice::Builtin };
    let mut encoder = args.engine.encoder()?.map(Ok).or(of_table).unwrap_or(Ok(usual))?;
    let lines = sample.map(|sample| sample.spread(64 << 10)).unwrap_or_default();
    let lines = Vec::from_iter(lines.iter().map(|line| &line.text));
    let may_change = encoder == EncoderChoice::Builtin && profile == Profile::Prose;
    if may_change && cfg!(feature = "builtin-multilingual") && EncoderChoice::builtin_for(&lines) != encoder {
        log::info!(
            "The lines are not all English, so the multilingual encoder is used; --encoder english overrides that."
        );
        encoder = EncoderChoice::Multilingual;
    }
    let speed = args.speed.or(table.map(Table::speed)).unwrap_or(Speed::Accurate);
    let learner = table.map_or_else(Learner::new, Learner::like).without_named_labels();
    let learner = learner.profile(profile).speed(speed).encoder(encoder).options(args.engine.options());
    provide_encoder_for(&learner, &[])?;
    Ok(learner)
}

impl Session {
    pub fn open(args: Args) -> Result<Self> {
        let (sample, table) = (Sample::read(&args)?, TableFile::new(args.output.clone()));
        let turn = tables::wait_for_turn(&args.output);
        let (store, found) = (Store::open(args.examples_path(), readers_of(&args.files))?, table.changed()?);
        let detected = || Profile::detect(sample.spread(64 << 10).iter().map(|line| &line.text));
        let profile = args.named_profile().or(found.as_ref().map(Table::profile)).unwrap_or_else(detected);
        let (labels, learner, skipped, warnings, offers, review, curve) = Default::default();
        let (fitted, reviewed, engine, problem) = (None, None, None, None);
        let mut state = State {
            store,
            table,
            profile,
            chosen_profile: args.named_profile(),
            labels,
            deleted: Vec::new(),
            learner,
            skipped,
            stamp: 0,
            taught: 0,
            fitted,
            reviewed,
            outside_changes: 0,
            is_ahead: false,
            engine,
            precedents: None,
            problem,
            warnings,
            offers,
            review,
            curve,
        };
        let mut slots = Vec::from_iter(found.iter().flat_map(Table::label_slots));
        slots.sort_by_key(|&(_, slot)| slot);
        for (name, &slot) in slots {
            state.labels.add(name);
            state.labels.place(name, slot);
        }
        state.note_labels();
        match found {
            Some(table) => state.go_on_from(table, &args)?,
            None => {
                drop(turn);
                state.learner = learner_for(&args, None, profile, Some(&sample))?;
            }
        }
        Ok(Self { args, sample, kinds: OnceLock::new(), state: Mutex::new(state), changed: Condvar::new() })
    }

    pub fn kinds(&self) -> Option<&Kinds> {
        self.kinds.get()?.as_ref()
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn wait_until(&self, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let mut state = self.lock();
        self.changed.wait_while(&mut state, |state| !holds(state));
        state
    }

    /// Changes the state, and lets all know.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let outcome = change(&mut state);
        state.stamp += 1;
        self.changed.notify_all();
        outcome
    }

    /// The same, while no other command writes the files.
    pub fn in_turn<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        self.update(|state| {
            let _turn = tables::wait_for_turn(&self.args.output);
            change(state)
        })
    }

    /// The same for a change to what is taught, which builds on what the files hold by now.
    pub fn teach(&self, change: impl FnOnce(&mut State) -> Result<()>) -> Result<()> {
        self.in_turn(|state| {
            state.catch_up_with_examples()?;
            // A table that cannot be read must not cost the line. The refit reports it.
            _ = state.catch_up_with_table(&self.args);
            change(state)?;
            state.note_labels();
            (state.taught, state.is_ahead) = (state.taught + 1, true);
            Ok(())
        })
    }

    pub fn refitted(&self) -> MutexGuard<'_, State> {
        self.wait_until(|state| state.fitted == Some(state.taught))
    }

    /// Waits until the table on disk has all that was taught. A failure to write it is tried again.
    pub fn finish(&self) -> Result<()> {
        self.in_turn(|state| {
            let has_failed = state.catch_up(&self.args).is_err() || state.problem.is_some();
            state.taught += u64::from(has_failed);
        });
        let state = self.refitted();
        match (&state.problem, &state.engine) {
            (Some(problem), _) => Err(anyhow!("the table is not written: {problem}")),
            (None, None) => bail!("there is no table yet, as no accepted line has a mark"),
            (None, Some(_)) => Ok(()),
        }
    }
}

impl State {
    pub fn accepted(&self, text: &str) -> Option<&Accepted> {
        self.store.rows.iter().find(|row| row.example.text() == text)
    }

    /// The offers that the user has not dealt with since they were made.
    pub fn open_offers(&self) -> impl Iterator<Item = &Offer> {
        let is_open = |offer: &&Offer| match self.accepted(&offer.text) {
            Some(row) => offer.is_recheck && !row.unchecked.is_empty(),
            None => !offer.is_recheck,
        };
        self.offers.iter().filter(|offer| !self.skipped.contains(&offer.text)).filter(is_open)
    }

    /// Takes up what an editor, a second server or another command has written.
    pub fn catch_up(&mut self, args: &Args) -> Result<()> {
        self.catch_up_with_examples()?;
        self.catch_up_with_table(args)
    }

    fn catch_up_with_examples(&mut self) -> Result<()> {
        if self.store.refresh()? {
            self.note_labels();
            (self.taught, self.outside_changes, self.is_ahead) = (self.taught + 1, self.outside_changes + 1, true);
        }
        Ok(())
    }

    fn catch_up_with_table(&mut self, args: &Args) -> Result<()> {
        if let Some(table) = self.table.changed()? {
            self.go_on_from(table, args)?;
            (self.taught, self.outside_changes) = (self.taught + 1, self.outside_changes + 1);
        }
        Ok(())
    }

    /// Takes the rules and settings of a table that this session has not written, and what is new among its examples,
    /// labels and descriptions.
    fn go_on_from(&mut self, table: Table, args: &Args) -> Result<()> {
        let path = args.output.display();
        Learner::extending(&table).with_context(|| format!("cannot go on from {path}"))?;
        let profile = self.chosen_profile.unwrap_or(table.profile());
        (self.learner, self.profile) = (learner_for(args, Some(&table), profile, None)?, profile);
        if table.signer().is_some() {
            log::warn!("{path} is signed, and will not be once it is refitted; see `fsner sign`");
        }
        let copied = self.table.copy_news(&table, &mut self.store, &self.labels)?;
        if copied > 0 {
            log::info!("Copied {} from {path} to {}.", count(copied, "example"), args.examples_path().display());
        }
        self.note_labels();
        let last = self.table.last();
        for name in table.labels().iter().filter(|name| last.is_none_or(|last| !last.labels().contains(name))) {
            self.labels.add(name);
        }
        let is_new = |one: &(&str, &str)| last.is_none_or(|last| last.descriptions().all(|old| old != *one));
        for (name, description) in table.descriptions().filter(is_new) {
            self.labels.get_mut(name).into_iter().for_each(|label| label.description = description.into());
        }
        self.table.is_shared = true;
        self.table.note(table)
    }

    fn note_labels(&mut self) {
        marked_labels(&self.store.rows).into_iter().for_each(|name| _ = self.labels.add(name));
    }
}
