//! What does a stream look like to its user? Texts go in at one end, and their spans come out of the other in order.

use std::fmt;
use std::time::Duration;

use super::{Arrival, Inlet, Outlet, pipeline};
use crate::tagger::Block;
use crate::{Engine, Result, Spans};

pub(crate) fn stream(engine: &Engine) -> Result<(Sender, Receiver)> {
    let (inlet, outlet) = pipeline(engine)?;
    Ok((Sender(inlet), Receiver { outlet, failed: false }))
}

/// The end of a stream that takes texts. Dropping it ends the stream once all results have been received.
pub struct Sender(Inlet<Block>);

impl Sender {
    /// Sends a copy of `text`. Waits while the stream is full, so results must be received on another thread.
    pub fn send(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        self.send_within(text.as_ref(), None).map(drop)
    }

    /// Sends a copy of `text` unless the stream is full. Returns whether it did; if not, receive a result and try again.
    pub fn try_send(&mut self, text: impl AsRef<[u8]>) -> Result<bool> {
        self.send_within(text.as_ref(), Some(Duration::ZERO))
    }

    /// Like [`Self::try_send`], but waits for `patience`, or for ever.
    #[doc(hidden)]
    pub fn send_within(&mut self, text: &[u8], patience: Option<Duration>) -> Result<bool> {
        let Some(mut block) = self.0.parcel_within(patience)? else { return Ok(false) };
        block.push(text);
        let bytes = block.bytes();
        self.0.send(block, bytes).map(|()| true)
    }
}

/// The end of a stream that gives one result for each text, in order. An error of kind
/// [`Stopped`](crate::ErrorKind::Stopped) is the last; any other is that text's alone. Dropping it stops the stream
/// and joins its threads.
pub struct Receiver {
    outlet: Outlet<Block>,
    failed: bool,
}

impl Receiver {
    /// Like [`Iterator::next`], but waits for `patience` at most, if there is one.
    #[doc(hidden)]
    pub fn next_within(&mut self, patience: Option<Duration>) -> Arrival<Result<Spans>> {
        match self.outlet.recv_within(patience) {
            Ok(Arrival::Parcel(mut block)) => {
                let result = block.owned_result(0);
                block.clear();
                self.outlet.recycle(block);
                Arrival::Parcel(result)
            }
            Ok(Arrival::NotYet) => Arrival::NotYet,
            Err(error) if !std::mem::replace(&mut self.failed, true) => Arrival::Parcel(Err(error)),
            Ok(Arrival::End) | Err(_) => Arrival::End,
        }
    }
}

impl Iterator for Receiver {
    type Item = Result<Spans>;

    /// Waits for the next result. The stream ends when its [`Sender`] is gone and all results are out.
    fn next(&mut self) -> Option<Self::Item> {
        if let Arrival::Parcel(result) = self.next_within(None) { Some(result) } else { None }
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
