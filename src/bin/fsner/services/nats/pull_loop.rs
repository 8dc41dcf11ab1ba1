//! The pull loop: a message is pulled with others, tagged, and acknowledged only once its result is stored. A worker
//! runs a few such loops side by side.

use std::convert::Infallible;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use async_nats::connection::State;
use async_nats::jetstream::consumer::PullConsumer;
use async_nats::jetstream::consumer::pull::BatchConfig;
use async_nats::jetstream::{AckKind, Message};
use async_nats::{Client, StatusCode};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::{sleep, timeout};

use super::Worker;
use super::publish::Outgoing;
use super::streams::RETRY;
use crate::services::shared::tagger::{Form, RECORD_WEIGHT};

/// The most that one pull takes: messages, bytes, and seconds of the engine's time. What a worker holds, no other can
/// help with.
const PULL_MESSAGES: usize = 256;
const PULL_BYTES: usize = 4 << 20;
const PULL_SECONDS: f64 = 0.25;

/// What messages are taken to weigh until some have come.
const GUESSED_WEIGHT: usize = 4 << 10;

/// How long the server holds a pull for which it has no message, and so how long an idle worker takes to stop.
const PULL_EXPIRES: Duration = Duration::from_secs(1);

/// A server that says nothing for this long has gone, or lost the consumer.
const SILENCE: Duration = Duration::from_secs(4);

/// A message delivered more often than this may be what kills workers, so it is tagged alone.
const TRUSTED_DELIVERIES: i64 = 2;

/// One delivered more often than this is not tried again.
pub const MAX_DELIVERIES: i64 = 10;

fn deliveries(message: &Message) -> i64 {
    message.info().map_or(1, |info| info.delivered)
}

fn weight(message: &Message) -> usize {
    RECORD_WEIGHT + message.payload.len()
}

impl Worker {
    pub async fn pull_loop(&self, mut consumer: PullConsumer) -> Result<()> {
        let mut mean_weight = GUESSED_WEIGHT;
        while !self.stop.is_asked() {
            let affordable = PULL_SECONDS * self.tagger.throughput.bytes_per_second() / mean_weight as f64;
            let wanted = (affordable as usize).clamp(1, PULL_MESSAGES);
            let messages = match self.pull(&consumer, wanted).await {
                Ok(messages) if messages.is_empty() => continue,
                Ok(messages) => messages,
                Err(error) => {
                    self.warnings.report(format!("cannot pull messages: {error}"));
                    self.stop.or(sleep(RETRY)).await;
                    consumer = self.consumer().await?.unwrap_or(consumer);
                    continue;
                }
            };
            tokio::select! {
                () = self.handle_all(&messages) => {}
                never = hold(&self.client, &messages, consumer.cached_info().config.ack_wait) => match never {},
            }
            mean_weight = messages.iter().map(weight).sum::<usize>() / messages.len();
        }
        Ok(())
    }

    /// What is waiting, or else the first that comes. A lone message never waits for company.
    async fn pull(&self, consumer: &PullConsumer, wanted: usize) -> Result<Vec<Message>> {
        let config = &consumer.cached_info().config;
        let within = |own: usize, limit: i64| if limit > 0 { own.min(limit as usize) } else { own };
        let request = BatchConfig {
            batch: within(wanted, config.max_batch),
            max_bytes: within(PULL_BYTES.max(2 * self.client.max_payload()), config.max_bytes),
            expires: Some(if config.max_expires.is_zero() {
                PULL_EXPIRES
            } else {
                PULL_EXPIRES.min(config.max_expires)
            }),
            no_wait: true,
            ..Default::default()
        };
        let (wanted, inbox) = (request.batch, self.client.new_inbox());
        let asking = async {
            let replies = self.client.subscribe(inbox.clone()).await?;
            consumer.request_batch(request, inbox.into()).await?;
            anyhow::Ok(replies)
        };
        let mut replies = timeout(SILENCE, asking).await.map_err(|_| anyhow!("the server does not listen"))??;
        let mut messages = Vec::new();
        while messages.len() < wanted {
            match timeout(SILENCE, replies.next()).await.ok().flatten() {
                // Of all that comes here, only a stream's messages can be replied to.
                Some(message) if message.reply.is_some() => {
                    messages.push(Message { message, context: self.jetstream.clone() });
                }
                _ if !messages.is_empty() => break,
                Some(end) if matches!(end.status, Some(StatusCode::TIMEOUT | StatusCode::NOT_FOUND)) => break,
                Some(end) => bail!("the server says {}", end.description.as_deref().unwrap_or("there is no consumer")),
                None => bail!("the server does not answer"),
            }
        }
        Ok(messages)
    }

    async fn handle_all(&self, messages: &[Message]) {
        let (trusted, mut suspects): (Vec<_>, Vec<_>) =
            messages.iter().partition(|message| deliveries(message) <= TRUSTED_DELIVERIES);
        self.handle(&trusted).await;
        // From either end in turn, so that those on both sides of a deadly one get through before it strikes.
        if suspects.first().is_some_and(|first| deliveries(first) % 2 == 0) {
            suspects.reverse();
        }
        for suspect in suspects {
            if deliveries(suspect) <= MAX_DELIVERIES {
                self.handle(&[suspect]).await;
            } else {
                let cause = format!("it was delivered {MAX_DELIVERIES} times, and no worker finished it");
                self.store(vec![Outgoing::dead(suspect, cause)]).await;
            }
        }
    }

    async fn handle(&self, messages: &[&Message]) {
        let (mut rest, mut under_way) = (messages, Vec::new());
        while !rest.is_empty() {
            let (mut batch, mut bytes, full) = (self.tagger.batch(), 0, self.tagger.engine.block_bytes());
            while let Some(message) = rest.get(batch.lines()).filter(|_| bytes < full) {
                batch.push(&self.tagger.encoding.message("a message", &message.payload));
                bytes += weight(message);
            }
            let (taken, later) = rest.split_at(batch.lines());
            under_way.push((taken, self.tagger.submit(batch, bytes, Form::Printed).await));
            rest = later;
        }
        let mut outbox = Vec::with_capacity(messages.len());
        for (messages, pending) in under_way {
            // If a stage died, these stay unacknowledged and come again.
            let Ok(answers) = pending.await else { continue };
            let (bytes, mut start) = (Bytes::from(answers.bytes), 0);
            let mut errors = answers.errors.into_iter().peekable();
            for (index, (message, end)) in messages.iter().zip(answers.ends).enumerate() {
                outbox.push(match errors.next_if(|(failed, _)| *failed == index) {
                    Some((_, cause)) => Outgoing::dead(message, cause),
                    None => Outgoing::result(message, bytes.slice(start..end)),
                });
                start = end + 1;
            }
        }
        self.store(outbox).await;
    }
}

/// Keeps the server from giving our messages to another worker while we are at them.
async fn hold(client: &Client, messages: &[Message], ack_wait: Duration) -> Infallible {
    loop {
        sleep((ack_wait / 3).max(Duration::from_millis(50))).await;
        if client.connection_state() == State::Connected {
            for message in messages {
                _ = message.ack_with(AckKind::Progress).await;
            }
        }
    }
}
