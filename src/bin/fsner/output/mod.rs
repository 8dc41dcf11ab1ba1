//! The styles that are for people to read, and batches of lines on their way to any style.

mod html;
mod pretty;
mod screen;

pub use fsner::internal::cli::{
    Batch, Cut, Cutter, Job, Layout, Narrowing, Order, Readers, Replacement, encode, stream,
};
use fsner::internal::cli::{JobReceiver, JobSender};
use fsner::output::{Answer, Found};
use fsner::redact::Redactor;

pub use self::html::Html;
pub use self::pretty::Pretty;
pub use self::screen::{Screen, ShownRedaction};

pub type BatchSender = JobSender<Batch>;
pub type BatchReceiver = JobReceiver<Batch>;

/// An answer's spans, and all else that `redactor` would hide.
fn shown<'a>(answer: &Answer<'a>, redactor: Option<&Redactor>) -> Vec<Found<'a>> {
    redactor.map_or_else(|| answer.spans.to_vec(), |redactor| answer.with_hidden(redactor))
}

/// The table's labels, which take the colours in turn.
pub struct Palette {
    labels: Vec<String>,
}

impl Palette {
    pub fn new(labels: &[impl AsRef<str>]) -> Self {
        Self { labels: labels.iter().map(|label| label.as_ref().to_owned()).collect() }
    }

    /// A label that came with a later table has no turn, but must keep its colour.
    fn turn(&self, label: &str) -> usize {
        self.labels.iter().position(|known| known == label).unwrap_or_else(|| label.bytes().map(usize::from).sum())
    }
}
