//! How does a request get its answers? A few of its batches are with the engine at a time, and the next are cut only as
//! answers are taken. So what it holds does not grow with its answers, and work ends when its client leaves.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use hyper::Request;
use hyper::body::{Body, Incoming};

use super::Server;
use super::body::{self, Compression};
use super::limiter::{Share, Turns};
use super::records::{Framing, Records};
use super::reply::Refusal;
use crate::services::shared::tagger::{ANSWER_GROWTH, Form, Pending, RECORD_WEIGHT, Tagger};

/// A body up to this size is read whatever the load, which keeps its connection usable, and is unpacked on the spot.
const SMALL_BYTES: usize = 64 << 10;

/// About the most bytes of answers that a request holds.
const ANSWER_BYTES: usize = 3 << 20;

pub struct Job {
    server: Arc<Server>,
    records: Records,
    form: Form,
    /// Batches that are with the engine, each with the bytes of the body that come after it.
    under_way: VecDeque<(Pending, usize)>,
    share: Share,
    /// Records answered so far, and how many of them with an error.
    pub answered: usize,
    pub failed: usize,
}

/// What stands around and between the answers of a piece.
#[derive(Clone, Copy)]
pub struct Joints {
    pub start: &'static [u8],
    pub between: u8,
    pub end: &'static [u8],
    /// The end of the request's last piece.
    pub last_end: &'static [u8],
}

/// Enough that one request alone keeps every thread busy.
fn batches_at_once(tagger: &Tagger) -> usize {
    2 * tagger.engine.threads() + 1
}

fn turns(tagger: &Tagger) -> Turns {
    let bytes = batches_at_once(tagger) * tagger.engine.block_bytes();
    Turns { bytes_per_second: tagger.pace.bytes_per_second(), bytes }
}

impl Job {
    /// Reads a request and takes it on, or says why not.
    pub async fn accept(
        server: &Arc<Server>,
        request: &mut Request<Incoming>,
        form: Form,
        split: fn(String) -> Result<Records, Refusal>,
    ) -> Result<Self, Refusal> {
        let (compression, limit) = (Compression::of(request.headers())?, server.max_body_bytes);
        let announced = usize::try_from(request.body().size_hint().lower()).unwrap_or(usize::MAX);
        if announced > limit {
            return Err(body::too_large("the body", limit));
        }
        if announced > SMALL_BYTES {
            server.load.check(announced, turns(&server.tagger))?;
        }
        let mut share = server.load.share();
        let bytes = body::receive(request.body_mut(), limit, &mut share).await?;

        let is_quick = compression == Compression::Plain && bytes.len() <= SMALL_BYTES;
        let encoding = server.tagger.encoding;
        let unpack = move || Ok((split(body::decode(bytes, compression, encoding, limit, &mut share)?)?, share));
        let (records, mut share) = if is_quick {
            unpack()?
        } else {
            let _turn = server.unpacking.acquire().await;
            tokio::task::spawn_blocking(unpack).await.map_err(|_| Refusal::died())??
        };
        share.hold((ANSWER_GROWTH * records.bytes()).min(ANSWER_BYTES))?;
        share.enqueue(records.bytes(), turns(&server.tagger))?;
        let (server, under_way) = (Arc::clone(server), VecDeque::new());
        Ok(Self { server, records, form, under_way, share, answered: 0, failed: 0 })
    }

    pub fn framing(&self) -> Framing {
        self.records.framing
    }

    pub fn is_done(&self) -> bool {
        self.records.is_empty() && self.under_way.is_empty()
    }

    /// The next answers: about `enough` bytes of them, or all that are left.
    pub async fn next_piece(&mut self, joints: Joints, enough: usize) -> Result<Bytes, Refusal> {
        let most = enough + ANSWER_GROWTH * self.server.tagger.engine.block_bytes();
        let mut piece = Vec::with_capacity(most.min(ANSWER_GROWTH * self.share.backlog()));
        piece.extend_from_slice(joints.start);
        while piece.len() < enough {
            self.top_up().await;
            let Some((pending, backlog)) = self.under_way.pop_front() else { break };
            let mut answers = pending.await.map_err(|_| Refusal::died())?;
            self.share.set_backlog(backlog);
            self.answered += answers.ends.len();
            self.failed += answers.errors.len();
            self.server.metrics.lines.fetch_add(answers.ends.len(), Ordering::Relaxed);
            self.server.metrics.errors.fetch_add(answers.errors.len(), Ordering::Relaxed);
            answers.ends.iter().for_each(|&end| answers.bytes[end] = joints.between);
            piece.append(&mut answers.bytes);
        }
        if piece.len() > joints.start.len() {
            piece.pop();
        }
        piece.extend_from_slice(if self.is_done() { joints.last_end } else { joints.end });
        Ok(self.server.load.hold_answers(piece))
    }

    async fn top_up(&mut self) {
        let tagger = &self.server.tagger;
        let (has_field, full) = (tagger.renderer.field().is_some(), tagger.engine.block_bytes());
        while !self.records.is_empty() && self.under_way.len() < batches_at_once(tagger) {
            let (mut batch, before, mut weight) = (tagger.batch(), self.records.bytes(), 0);
            while weight < full && !self.records.is_empty() {
                self.records.push_next(&mut batch, has_field);
                weight = before - self.records.bytes() + RECORD_WEIGHT * batch.len();
            }
            self.under_way.push_back((tagger.submit(batch, weight, self.form).await, self.records.bytes()));
        }
    }
}
