//! The public ends of a stream. Texts go in at one, and their spans come out of the other in order.

use std::fmt;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use super::Notifier;
use super::jobs::{JobReceiver, JobSender, Order, jobs};
use crate::tagger::{Block, Shared};
use crate::util::panics::contain;
use crate::{Error, Result, Spans, SpansRef};

pub(crate) fn texts(shared: &Arc<Shared>) -> Result<(Sender, Receiver)> {
    let (sender, receiver) = jobs(shared, Order::AsSent)?;
    Ok((Sender(sender), Receiver { receiver, failed: false }))
}

/// The end of a stream that takes texts. Dropping it ends the stream once all results have been received.
pub struct Sender(JobSender<Block>);

impl Sender {
    /// Sends a copy of `text`. Waits while the stream is full, so results must be received on another thread.
    pub fn send(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        self.send_or_give_up(text.as_ref(), None).map(drop)
    }

    /// Sends a copy of `text` unless the stream is full. Returns whether it did; if not, receive a result and try
    /// again.
    pub fn try_send(&mut self, text: impl AsRef<[u8]>) -> Result<bool> {
        self.send_or_give_up(text.as_ref(), Some(Duration::ZERO))
    }

    /// Like [`Self::try_send`], but waits for at most `timeout`.
    pub fn send_timeout(&mut self, text: impl AsRef<[u8]>, timeout: Duration) -> Result<bool> {
        self.send_or_give_up(text.as_ref(), Some(timeout))
    }

    fn send_or_give_up(&mut self, text: &[u8], timeout: Option<Duration>) -> Result<bool> {
        let Some(mut block) = self.0.job_timeout(timeout)? else { return Ok(false) };
        block.push(text);
        let bytes = block.bytes();
        self.0.send(block, bytes).map(|()| true)
    }
}

/// The end of a stream that gives one result for each text, in order. An error of kind
/// [`Stopped`](crate::ErrorKind::Stopped) is the last; any other is that text's alone. Dropping it stops the stream
/// and joins its threads.
pub struct Receiver {
    receiver: JobReceiver<Block>,
    failed: bool,
}

impl Receiver {
    /// For hosts that wait for results in an event loop of their own.
    #[doc(hidden)]
    pub fn notifier(&self) -> Arc<Notifier> {
        self.receiver.notifier.clone()
    }

    /// Like [`Iterator::next`], but gives [`Poll::Pending`] if nothing comes within `timeout`.
    pub fn next_timeout(&mut self, timeout: Duration) -> Poll<Option<Result<Spans>>> {
        self.next_with(Some(timeout), |_, spans| spans.to_spans())
    }

    /// Lends the next text and its spans to `keep`, which may redact it or write its fields. With no `timeout`, it waits.
    pub fn next_with<T>(
        &mut self,
        timeout: Option<Duration>,
        keep: impl FnOnce(&[u8], SpansRef<'_>) -> T,
    ) -> Poll<Option<Result<T>>> {
        match self.receiver.recv_timeout(timeout) {
            Ok(Poll::Ready(Some(mut block))) => {
                let result =
                    block.result(0).map_err(Error::clone).and_then(|spans| contain(|| keep(block.text(0), spans)));
                block.clear();
                self.receiver.recycle(block);
                Poll::Ready(Some(result))
            }
            Ok(Poll::Pending) => Poll::Pending,
            Err(error) if !std::mem::replace(&mut self.failed, true) => Poll::Ready(Some(Err(error))),
            Ok(Poll::Ready(None)) | Err(_) => Poll::Ready(None),
        }
    }
}

impl Iterator for Receiver {
    type Item = Result<Spans>;

    /// Waits for the next result. The stream ends when its [`Sender`] is gone and all results are out.
    fn next(&mut self) -> Option<Self::Item> {
        if let Poll::Ready(result) = self.next_with(None, |_, spans| spans.to_spans()) { result } else { None }
    }
}

impl fmt::Debug for Sender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}

impl fmt::Debug for Receiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}
