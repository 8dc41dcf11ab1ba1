//! A task: the jobs that a worker takes on together. They share their batches, and so are tagged wholly by one table.

use std::sync::Arc;

use super::notifier::Completed;
use crate::tagger::{Job, Model, Shared, Workspace};
use crate::util::panics::contain;
use crate::{Error, ErrorKind, Result};

/// A job's place in the input, and the job or why it will never come.
pub(super) type Numbered<P> = (u64, P);

/// A task's jobs and their places. The vectors of a finished task serve the next.
pub(super) type Jobs<P> = (Vec<u64>, Vec<P>);

pub(super) struct Task<P> {
    pub model: Arc<Model>,
    pub workspace: Box<Workspace>,
    pub numbers: Vec<u64>,
    pub jobs: Vec<P>,
    /// The panic in a job's work before tagging.
    pub died: Option<Error>,
}

impl<P: Job> Task<P> {
    pub fn new(shared: &Shared, (numbers, jobs): Jobs<P>) -> Self {
        Self { model: shared.model.load_full(), workspace: shared.take_workspace(), numbers, jobs, died: None }
    }

    /// Hands on each job. A panic in the `stages` costs one text, and one in a job's own work stops the stream.
    pub fn finish(mut self, stages: Result<()>, shared: &Shared, completed: &Completed<P>) -> Jobs<P> {
        if stages.is_err() {
            self.workspace.recover(&self.model, &mut self.jobs);
        }
        shared.put_workspace(self.workspace);
        let outcome = self.died.map_or_else(|| contain(|| self.jobs.iter_mut().for_each(Job::after)), Err);
        let outcome = outcome.map_err(|cause| Error::new(ErrorKind::Stopped, format!("the stream died: {cause}")));
        for (number, job) in self.numbers.drain(..).zip(self.jobs.drain(..)) {
            completed.send((number, outcome.clone().map(|()| job)));
        }
        (self.numbers, self.jobs)
    }
}
