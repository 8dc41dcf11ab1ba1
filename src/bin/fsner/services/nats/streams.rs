//! The JetStream streams and the consumer that workers share. What is missing is made, and what is there is left as its
//! owner set it up.

use std::time::Duration;

use anyhow::{Result, anyhow};
use async_nats::connection::State;
use async_nats::jetstream::consumer::{AckPolicy, PullConsumer, pull};
use async_nats::jetstream::context::GetStreamByNameErrorKind;
use async_nats::jetstream::stream::{self, ConsumerErrorKind};

use super::Worker;
use super::pull_loop::MAX_DELIVERIES;
use crate::io::Usage;

/// How long the messages of a worker that has died wait for another. A living one keeps asking for more time.
const ACK_WAIT: Duration = Duration::from_secs(10);

/// The server's default of 1,000 for all workers together would leave most of them idle.
const MAX_ACK_PENDING: i64 = 1 << 16;

pub const RETRY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct SubjectArgs {
    /// Where texts come from; `*` and `>` are wildcards
    #[arg(long, value_name = "SUBJECT", value_parser = pattern)]
    input: String,
    /// Where results go
    #[arg(long, value_name = "SUBJECT", value_parser = subject)]
    output: String,
    /// Where messages go that cannot be tagged [default: the output's subject, and `.dead`]
    #[arg(long, value_name = "SUBJECT", value_parser = subject)]
    dead_letter: Option<String>,
    /// The durable consumer that workers share [default: named after the input and the output]
    #[arg(long, value_name = "NAME", value_parser = name)]
    consumer: Option<String>,
}

pub struct Subjects {
    pub input: String,
    pub output: String,
    pub dead_letter: String,
    pub consumer: String,
}

impl SubjectArgs {
    pub fn checked(&self) -> Result<Subjects> {
        let Self { input, output, .. } = self;
        let dead_letter = self.dead_letter.clone().unwrap_or_else(|| format!("{output}.dead"));
        if let Some(own) = [output, &dead_letter].into_iter().find(|own| takes_in(input, own)) {
            Err(Usage(format!("--input {input} takes in {own}, so the worker would tag what it publishes, for ever")))?;
        }
        if *output == dead_letter {
            Err(Usage("--dead-letter must differ from --output".into()))?;
        }
        let consumer = self.consumer.clone().unwrap_or_else(|| format!("fsner-{}-to-{}", spell(input), spell(output)));
        Ok(Subjects { input: input.clone(), output: output.clone(), dead_letter, consumer })
    }
}

fn pattern(text: &str) -> Result<String, &'static str> {
    let is_word = |word: &str| !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || c.is_control());
    let is_sound = text.split('.').all(is_word) && !text.split('.').rev().skip(1).any(|word| word == ">");
    is_sound.then(|| text.into()).ok_or("expected words between dots, with no spaces, and `>` only at the end")
}

fn subject(text: &str) -> Result<String, &'static str> {
    if text.split('.').any(|word| word == "*" || word == ">") {
        return Err("messages cannot be published to a wildcard");
    }
    pattern(text)
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_sound = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    is_sound.then(|| text.into()).ok_or("expected letters, digits, `-` and `_`")
}

fn takes_in(pattern: &str, subject: &str) -> bool {
    let mut words = subject.split('.');
    for wanted in pattern.split('.') {
        match words.next() {
            Some(_) if wanted == ">" => return true,
            Some(word) if wanted == "*" || wanted == word => {}
            _ => return false,
        }
    }
    words.next().is_none()
}

/// A subject as part of a name. Workers of different releases must agree on it.
fn spell(subject: &str) -> String {
    subject.replace('*', "any").replace('>', "all").replace(['.', '/', '\\'], "_")
}

impl Worker {
    /// Waits until all is in place, or we are to stop. It fails only if the consumer is unfit for the work.
    pub async fn consumer(&self) -> Result<Option<PullConsumer>> {
        let waiting = async {
            loop {
                // Requests made with no connection would pile up, and the client has said what is wrong.
                if self.client.connection_state() == State::Connected {
                    match self.set_up().await {
                        Ok(consumer) => return consumer,
                        Err(error) => self.warnings.report(error.to_string()),
                    }
                }
                tokio::time::sleep(RETRY).await;
            }
        };
        self.stop.or(waiting).await.transpose()
    }

    /// The outer error may pass; the inner one will not.
    async fn set_up(&self) -> Result<Result<PullConsumer>> {
        let Subjects { input, output, dead_letter, consumer: name } = &self.subjects;
        let stream = self.stream_for(input).await?;
        let written = [self.stream_for(output).await?, self.stream_for(dead_letter).await?];
        let config = pull::Config {
            durable_name: Some(name.clone()),
            filter_subject: input.clone(),
            ack_policy: AckPolicy::Explicit,
            ack_wait: ACK_WAIT,
            max_ack_pending: MAX_ACK_PENDING,
            ..Default::default()
        };
        let unfit =
            |cause: &str| anyhow!("the consumer {name} of the stream {stream} {cause}; --consumer names another");
        let found = self.jetstream.get_stream_no_info(&stream).await?.get_or_create_consumer(name, config).await;
        let consumer = match found {
            Err(error) if error.kind() == ConsumerErrorKind::InvalidConsumerType => {
                return Ok(Err(unfit("is no pull consumer")));
            }
            found => {
                found.map_err(|error| anyhow!("cannot make the consumer {name} of the stream {stream}: {error}"))?
            }
        };
        let config = &consumer.cached_info().config;
        Ok(if config.ack_policy != AckPolicy::Explicit {
            Err(unfit("does not wait for each message to be acknowledged"))
        } else if !config.filter_subject.is_empty() && config.filter_subject != *input {
            Err(unfit(&format!("reads {}, not {input}", config.filter_subject)))
        } else if config.filter_subject.is_empty() && written.contains(&stream) {
            Err(unfit("has no filter, so the worker would tag what it publishes, for ever"))
        } else if config.headers_only {
            Err(unfit("delivers only headers"))
        } else if (1..=MAX_DELIVERIES).contains(&config.max_deliver) {
            Err(unfit(&format!("gives a message up at a max_deliver of {}, with no dead letter", config.max_deliver)))
        } else {
            Ok(consumer)
        })
    }

    /// The name of the stream that stores `subject`, made if there is none.
    pub async fn stream_for(&self, subject: &str) -> Result<String> {
        match self.jetstream.stream_by_subject(subject).await {
            Err(error) if error.kind() == GetStreamByNameErrorKind::NotFound => {}
            found => {
                return found.map_err(|error| anyhow!("JetStream, which `nats-server -js` starts, failed: {error}"));
            }
        }
        let name = spell(subject);
        let config = stream::Config { name: name.clone(), subjects: vec![subject.into()], ..Default::default() };
        let made = self.jetstream.create_stream(config).await;
        made.map_err(|error| anyhow!("no stream stores {subject}, and making one failed: {error}"))?;
        log::info!("No stream stored {subject}, so {name} was made for it, with no limits.");
        Ok(name)
    }
}
