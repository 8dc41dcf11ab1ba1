//! Publishing of a message's result or dead letter, with an id by which the stream drops a second copy.

use std::error::Error;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use async_nats::header::{HeaderMap, HeaderValue, NATS_MESSAGE_ID};
use async_nats::jetstream::context::{PublishAckFuture, PublishError, PublishErrorKind};
use async_nats::jetstream::{self, AckKind, ErrorCode, Message};
use bytes::Bytes;
use tokio::time::{sleep, timeout};

use super::Worker;
use super::streams::RETRY;

/// How long acknowledgements may take to leave. One that is lost costs only a repeat.
const ACK_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Outgoing<'a> {
    source: &'a Message,
    content: Content,
}

enum Content {
    Result(Bytes),
    /// The message as it came, and why it has no result.
    Dead(String),
    /// Only why, as the message with our headers is too large to store.
    Notice(String),
}

impl<'a> Outgoing<'a> {
    pub fn result(source: &'a Message, result: Bytes) -> Self {
        Self { source, content: Content::Result(result) }
    }

    pub fn dead(source: &'a Message, cause: String) -> Self {
        Self { source, content: Content::Dead(cause) }
    }

    fn error(&self) -> Option<&str> {
        match &self.content {
            Content::Result(_) => None,
            Content::Dead(cause) | Content::Notice(cause) => Some(cause),
        }
    }

    /// Becomes what to try after being refused as too large. False if nothing smaller is left.
    fn shrink(&mut self) -> bool {
        self.content = match &self.content {
            Content::Result(bytes) => {
                Content::Dead(format!("its result of {} bytes is too large to store", bytes.len()))
            }
            Content::Dead(cause) => Content::Notice(format!("{cause}; the message is too large to copy here")),
            Content::Notice(_) => return false,
        };
        true
    }

    fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if !matches!(self.content, Content::Notice(_)) {
            // The server acts on `Nats-` headers, and those of the input were meant for its own stream.
            for (name, values) in self.source.headers.iter().flat_map(HeaderMap::iter) {
                let lowered = name.to_string().to_ascii_lowercase();
                if !lowered.starts_with("nats-") && !lowered.starts_with("fsner-") {
                    values.iter().for_each(|value| headers.append(name.clone(), value.clone()));
                }
            }
        }
        let mut set = |name: &str, value: &str| headers.insert(name, HeaderValue::from_lossy(value));
        set("Fsner-Subject", &self.source.subject);
        self.error().inspect(|cause| set("Fsner-Error", cause));
        if let Ok(info) = self.source.info() {
            set("Fsner-Sequence", &info.stream_sequence.to_string());
            // The time is there because a stream that is made anew counts from 1 again.
            let (time, kind) = (info.published.unix_timestamp_nanos(), self.error().map_or("", |_| ".dead"));
            let id = format!("{}.{}.{}.{time}{kind}", info.stream, info.consumer, info.stream_sequence);
            headers.insert(NATS_MESSAGE_ID, HeaderValue::from_lossy(&id));
        }
        headers
    }
}

fn is_too_large(error: &PublishError) -> bool {
    let code = error.source().and_then(|cause| cause.downcast_ref()).map(jetstream::Error::error_code);
    error.kind() == PublishErrorKind::MaxPayloadExceeded
        || matches!(code, Some(ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM | ErrorCode::STREAM_HEADER_EXCEEDS_MAXIMUM))
}

impl Worker {
    /// Publishes each letter until it is stored, and then acknowledges its message. The messages stay ours meanwhile:
    /// a full or missing stream is no fault of theirs, and must not use up their deliveries.
    pub async fn store(&self, mut outbox: Vec<Outgoing<'_>>) {
        while !outbox.is_empty() {
            let mut sent = Vec::with_capacity(outbox.len());
            for outgoing in &outbox {
                let receipt = self.publish(outgoing).await;
                let is_stuck = receipt.as_ref().is_err_and(|error| error.kind() == PublishErrorKind::TimedOut);
                sent.push(receipt);
                if is_stuck {
                    break;
                }
            }
            // All wait at once, so that a server that has gone costs one timeout and not one each.
            let receipts = futures_util::future::join_all(sent.into_iter().map(|sent| async { sent?.await })).await;
            let unsent = outbox.split_off(receipts.len());
            let (mut done, mut failure) = (Vec::new(), None);
            for (mut outgoing, receipt) in std::mem::replace(&mut outbox, unsent).into_iter().zip(receipts) {
                match receipt {
                    Ok(receipt) => {
                        self.count(&outgoing, receipt.duplicate);
                        done.push(outgoing);
                        continue;
                    }
                    Err(error) if is_too_large(&error) && outgoing.shrink() => {}
                    Err(error) => failure = Some((self.subject_of(&outgoing), error)),
                }
                outbox.push(outgoing);
            }
            _ = timeout(ACK_TIMEOUT, self.acknowledge(&done)).await;

            let Some((subject, error)) = failure else {
                self.warnings.end();
                continue;
            };
            if self.stop.is_asked() {
                let left = crate::io::terminal::count(outbox.len(), "message");
                return log::warn!("cannot publish to {subject}: {error}; another worker will get the {left}");
            }
            self.warnings.report(format!("cannot publish to {subject}: {error}"));
            if error.kind() == PublishErrorKind::StreamNotFound
                && let Err(error) = self.stream_for(subject).await
            {
                self.warnings.report(error.to_string());
            }
            self.stop.or(sleep(RETRY)).await;
        }
    }

    fn subject_of(&self, outgoing: &Outgoing) -> &str {
        if outgoing.error().is_some() { &self.subjects.dead_letter } else { &self.subjects.output }
    }

    async fn publish(&self, outgoing: &Outgoing<'_>) -> Result<PublishAckFuture, PublishError> {
        let payload = match &outgoing.content {
            Content::Result(bytes) => bytes.clone(),
            // What could not be redacted is never passed on.
            Content::Dead(_) if !self.tagger.renderer.redacts() => outgoing.source.payload.clone(),
            Content::Dead(_) | Content::Notice(_) => Bytes::new(),
        };
        self.jetstream.publish_with_headers(self.subject_of(outgoing).to_owned(), outgoing.headers(), payload).await
    }

    fn count(&self, outgoing: &Outgoing, is_repeat: bool) {
        match outgoing.error() {
            _ if is_repeat => _ = self.repeats.fetch_add(1, Relaxed),
            None => _ = self.stored.fetch_add(1, Relaxed),
            Some(cause) => {
                // Ever more rarely, as a wrong --field makes one of every message.
                let number = self.dead.fetch_add(1, Relaxed) + 1;
                if number.is_power_of_two() {
                    log::warn!("dead letter number {number} went to {}: {cause}", self.subjects.dead_letter);
                }
            }
        }
    }

    async fn acknowledge(&self, outbox: &[Outgoing<'_>]) {
        for outgoing in outbox {
            _ = outgoing.source.ack_with(outgoing.error().map_or(AckKind::Ack, |_| AckKind::Term)).await;
        }
        _ = self.client.flush().await;
    }
}
