//! The tagging of one request. A few of its batches are with the engine at a time, and the next are cut only as answers
//! are taken. So what it holds does not grow with its answers, and work ends when its client leaves.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use hyper::Request;
use hyper::body::{Body, Incoming};

use super::Server;
use super::body::{self, Compression};
use super::limiter::{Permit, Turns};
use super::records::{Framing, Records};
use super::reply::ApiError;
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
    permit: Permit,
    /// The engine gives up our long texts once this is gone.
    alive: Arc<()>,
    /// Records answered so far, and how many of them with an error.
    pub answered: usize,
    pub failed: usize,
}

/// What stands around and between the answers of a piece.
#[derive(Clone, Copy)]
pub struct Delimiters<'a> {
    pub start: &'a [u8],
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
    Turns { bytes_per_second: tagger.throughput.bytes_per_second(), bytes }
}

impl Job {
    /// Reads a request and takes it on, or says why not.
    pub async fn accept(
        server: &Arc<Server>,
        request: &mut Request<Incoming>,
        form: Form,
        split: fn(String) -> Result<Records, ApiError>,
    ) -> Result<Self, ApiError> {
        let (compression, limit) = (Compression::of(request.headers())?, server.max_body_bytes);
        let announced = usize::try_from(request.body().size_hint().lower()).unwrap_or(usize::MAX);
        if announced > limit {
            return Err(body::too_large("the body", limit));
        }
        if announced > SMALL_BYTES {
            server.limiter.check(announced, turns(&server.tagger))?;
        }
        let mut permit = server.limiter.permit();
        let bytes = body::receive(request.body_mut(), limit, &mut permit).await?;

        let is_quick = compression == Compression::Plain && bytes.len() <= SMALL_BYTES;
        let encoding = server.tagger.encoding;
        let unpack = move || Ok((split(body::decode(bytes, compression, encoding, limit, &mut permit)?)?, permit));
        let (mut records, mut permit) = if is_quick {
            unpack()?
        } else {
            let _turn = server.unpacking.acquire().await;
            tokio::task::spawn_blocking(unpack).await.map_err(|_| ApiError::died())??
        };
        records.choices.check(&server.tagger)?;
        permit.hold((ANSWER_GROWTH * records.bytes()).min(ANSWER_BYTES))?;
        permit.enqueue(records.bytes(), turns(&server.tagger))?;
        let (server, under_way) = (Arc::clone(server), VecDeque::new());
        Ok(Self { server, records, form, under_way, permit, alive: Arc::default(), answered: 0, failed: 0 })
    }

    pub fn framing(&self) -> Framing {
        self.records.framing
    }

    pub fn warnings(&self) -> &[String] {
        &self.records.choices.warnings
    }

    pub fn is_done(&self) -> bool {
        self.records.is_empty() && self.under_way.is_empty()
    }

    /// The next answers: about `enough` bytes of them, or all that are left.
    pub async fn next_piece(&mut self, delimiters: Delimiters<'_>, enough: usize) -> Result<Bytes, ApiError> {
        let max = enough + ANSWER_GROWTH * self.server.tagger.engine.block_bytes();
        let mut piece = Vec::with_capacity(max.min(ANSWER_GROWTH * self.permit.backlog()));
        piece.extend_from_slice(delimiters.start);
        while piece.len() < enough {
            self.top_up().await;
            let Some((pending, backlog)) = self.under_way.pop_front() else { break };
            let mut answers = pending.await.map_err(|_| ApiError::died())?;
            self.permit.set_backlog(backlog);
            self.answered += answers.ends.len();
            self.failed += answers.errors.len();
            self.server.metrics.lines.fetch_add(answers.ends.len(), Ordering::Relaxed);
            self.server.metrics.errors.fetch_add(answers.errors.len(), Ordering::Relaxed);
            answers.ends.iter().for_each(|&end| answers.bytes[end] = delimiters.between);
            piece.append(&mut answers.bytes);
        }
        if piece.len() > delimiters.start.len() {
            piece.pop();
        }
        piece.extend_from_slice(if self.is_done() { delimiters.last_end } else { delimiters.end });
        Ok(self.server.limiter.hold_answers(piece))
    }

    async fn top_up(&mut self) {
        let tagger = &self.server.tagger;
        let (has_field, full) = (tagger.renderer.has_field(), tagger.engine.block_bytes());
        // A long text keeps every thread busy by itself.
        while !self.records.is_empty()
            && self.under_way.len() < batches_at_once(tagger)
            && self.permit.backlog() - self.records.bytes() < turns(tagger).bytes
        {
            let (mut batch, before, mut weight) = (tagger.batch(), self.records.bytes(), 0);
            batch.narrowing.clone_from(&self.records.choices.narrowing);
            batch.block.abandon_without(Arc::downgrade(&self.alive));
            while weight < full && !self.records.is_empty() {
                self.records.push_next(&mut batch, has_field);
                weight = before - self.records.bytes() + RECORD_WEIGHT * batch.lines();
            }
            self.under_way.push_back((tagger.submit(batch, weight, self.form).await, self.records.bytes()));
        }
    }
}
