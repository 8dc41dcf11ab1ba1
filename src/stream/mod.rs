//! Streams: tagging on several threads, in order and in bounded memory.

mod fan_out;
mod jobs;
mod notifier;
mod task;
#[cfg(test)]
mod tests;
mod texts;
mod workers;

pub(crate) use self::jobs::jobs;
pub use self::jobs::{JobReceiver, JobSender, Order};
pub use self::notifier::Notifier;
pub(crate) use self::texts::texts;
pub use self::texts::{Receiver, Sender};
