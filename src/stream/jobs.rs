//! How does a stream keep its order and its bounds? A fixed stock of parcels goes round: from the inlet through the
//! stages' rings to the outlet, and back. With none in stock the inlet waits, and that is the back-pressure.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use crossbeam_channel::{self as ring, RecvTimeoutError, bounded};

use super::workers::{Numbered, Workers};
use crate::tagger::{Parcel, Shared};
use crate::{Error, ErrorKind, Result};

/// The most parcels in flight. Parcels of one short text each still fill several batches.
pub(super) const PARCELS_PER_THREAD: usize = 256;
/// The most text in flight, in blocks; one parcel may always go, whatever its size.
const BLOCKS_PER_THREAD: usize = 6;

/// Starts a stream of parcels.
pub(crate) fn jobs<P: Parcel>(shared: &Arc<Shared>) -> Result<(Inlet<P>, Outlet<P>)> {
    let (threads, block_bytes) = (shared.threads, shared.model.load().block_bytes());
    let (max_parcels, max_bytes) = (PARCELS_PER_THREAD * threads, BLOCKS_PER_THREAD * threads * block_bytes);
    let ((input, to_batch), (done, output), (back, returned)) =
        (bounded(max_parcels), bounded(max_parcels), bounded(max_parcels));
    let workers = Workers::start(shared, to_batch, done)?;
    let inlet = Inlet {
        input,
        returned,
        stock: Vec::new(),
        in_flight: VecDeque::new(),
        bytes: 0,
        sent: 0,
        max_parcels,
        max_bytes,
    };
    Ok((inlet, Outlet { output, back: Some(back), early: VecDeque::new(), next: 0, failure: None, workers }))
}

fn stopped() -> Error {
    Error::new(ErrorKind::Stopped, "the stream has stopped: its results are no longer received, or a stage died")
}

/// Where parcels go in. Dropping it ends the stream once all that was sent has come out.
pub struct Inlet<P> {
    input: ring::Sender<Numbered<P>>,
    returned: ring::Receiver<P>,
    stock: Vec<P>,
    /// The size of each parcel that has not come back, the oldest first, and their sum.
    in_flight: VecDeque<usize>,
    bytes: usize,
    sent: u64,
    max_parcels: usize,
    max_bytes: usize,
}

impl<P: Parcel> Inlet<P> {
    /// A parcel to fill, as it was when recycled. Waits while too much is in flight.
    pub fn parcel(&mut self) -> Result<P> {
        self.parcel_within(None)?.ok_or_else(stopped)
    }

    /// Like [`Self::parcel`], but gives up after `patience`, if there is one.
    pub fn parcel_within(&mut self, patience: Option<Duration>) -> Result<Option<P>> {
        let deadline = patience.and_then(|patience| Instant::now().checked_add(patience));
        loop {
            let is_full = self.in_flight.len() >= self.max_parcels || self.bytes >= self.max_bytes;
            let returned = match self.returned.try_recv() {
                Err(error) if error.is_empty() && !is_full => return Ok(Some(self.stock.pop().unwrap_or_default())),
                Err(_) => receive(&self.returned, deadline),
                Ok(parcel) => Ok(parcel),
            };
            match returned {
                Ok(parcel) => self.stock.push(parcel),
                Err(RecvTimeoutError::Timeout) => return Ok(None),
                Err(RecvTimeoutError::Disconnected) => return Err(stopped()),
            }
            self.bytes -= self.in_flight.pop_front().unwrap_or(0);
        }
    }

    /// Sends a parcel that [`Self::parcel`] gave, and that holds about `bytes` of text.
    pub fn send(&mut self, parcel: P, bytes: usize) -> Result<()> {
        self.input.send((self.sent, parcel)).map_err(|_| stopped())?;
        self.in_flight.push_back(bytes);
        (self.sent, self.bytes) = (self.sent + 1, self.bytes + bytes);
        Ok(())
    }
}

fn receive<T>(ring: &ring::Receiver<T>, deadline: Option<Instant>) -> Result<T, RecvTimeoutError> {
    deadline.map_or_else(|| Ok(ring.recv()?), |deadline| ring.recv_deadline(deadline))
}

/// Where parcels come out, in the order sent. Dropping it stops the stream and joins its threads.
pub struct Outlet<P> {
    output: ring::Receiver<Numbered<Result<P>>>,
    back: Option<ring::Sender<P>>,
    /// Parcels from number `next` on, as far as they have come.
    early: VecDeque<Option<Result<P>>>,
    next: u64,
    failure: Option<Error>,
    workers: Workers,
}

impl<P: Parcel> Outlet<P> {
    /// The next parcel, or `None` at the end. After a stage has died, all that came before is given, and then its error.
    pub fn recv(&mut self) -> Result<Option<P>> {
        Ok(if let Poll::Ready(parcel) = self.recv_within(None)? { parcel } else { None })
    }

    /// The next parcel, if it is ready.
    pub fn try_recv(&mut self) -> Result<Option<P>> {
        Ok(if let Poll::Ready(parcel) = self.recv_within(Some(Duration::ZERO))? { parcel } else { None })
    }

    /// Like [`Self::recv`], but gives up after `patience`, if there is one.
    pub fn recv_within(&mut self, patience: Option<Duration>) -> Result<Poll<Option<P>>> {
        let deadline = patience.and_then(|patience| Instant::now().checked_add(patience));
        while self.failure.is_none() {
            match self.early.pop_front_if(|first| first.is_some()).flatten() {
                Some(Ok(parcel)) => {
                    self.next += 1;
                    return Ok(Poll::Ready(Some(parcel)));
                }
                Some(Err(error)) => {
                    (self.failure, self.back) = (Some(error), None);
                    self.workers.stop();
                }
                None => match receive(&self.output, deadline) {
                    Ok((number, parcel)) => {
                        let place = (number - self.next) as usize;
                        self.early.resize_with(self.early.len().max(place + 1), || None);
                        self.early[place] = Some(parcel);
                    }
                    Err(RecvTimeoutError::Timeout) => return Ok(Poll::Pending),
                    Err(RecvTimeoutError::Disconnected) => return Ok(Poll::Ready(None)),
                },
            }
        }
        Err(self.failure.clone().unwrap_or_else(stopped))
    }

    /// Gives a parcel back, which lets the inlet send another.
    pub fn recycle(&mut self, parcel: P) {
        // The ring has room for every parcel, so this fails only when the inlet is gone.
        _ = self.back.as_ref().map(|back| back.try_send(parcel));
    }
}
