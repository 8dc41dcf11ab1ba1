//! Dead-lettering of messages that the NATS client cannot read. The server passes on any bytes as headers or subject,
//! and the client drops its connection on those that are malformed, at each delivery, losing the rest of the pull. So
//! after each loss we look through the unacknowledged messages by the JSON API, which wraps them in base64.

use std::convert::Infallible;

use anyhow::{Result, anyhow};
use async_nats::jetstream::consumer::Info;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::RawMessage;
use async_nats::jetstream::{ErrorCode, Message};
use serde::Deserialize;

use super::Worker;
use super::publish::Outgoing;

impl Worker {
    /// Makes dead letters of them, for ever.
    pub async fn clear_unreadable(&self) -> Infallible {
        loop {
            self.lost.notified().await;
            // If one is missed, it breaks the connection again and so brings us back here.
            if let Err(error) = self.look_through().await {
                self.warnings.report(format!("cannot look for messages with malformed headers: {error}"));
            }
        }
    }

    async fn look_through(&self) -> Result<()> {
        let Some(consumer) = self.consumer().await? else { return Ok(()) };
        let info = consumer.cached_info();
        let mut next = info.ack_floor.stream_sequence + 1;
        while next <= info.delivered.stream_sequence
            && let Some(raw) = self.first_from(info, next).await?
            && raw.sequence <= info.delivered.stream_sequence
        {
            next = raw.sequence + 1;
            if let Some(cause) = defect(&raw) {
                self.store(vec![Outgoing::dead(&self.as_delivered(info, raw)?, cause.into())]).await;
            }
        }
        Ok(())
    }

    /// The consumer's first message at or after `sequence`.
    async fn first_from(&self, consumer: &Info, sequence: u64) -> Result<Option<RawMessage>> {
        #[derive(Deserialize)]
        struct Found {
            message: RawMessage,
        }
        let filter = Some(&*consumer.config.filter_subject).filter(|filter| !filter.is_empty()).unwrap_or(">");
        let request = serde_json::json!({ "seq": sequence, "next_by_subj": filter });
        match self.jetstream.request(format!("STREAM.MSG.GET.{}", consumer.stream_name), &request).await? {
            Response::Ok(Found { message }) => Ok(Some(message)),
            Response::Err { error } if error.error_code() == ErrorCode::NO_MESSAGE_FOUND => Ok(None),
            Response::Err { error } => Err(error.into()),
        }
    }

    /// The message without its headers. Of the numbers in the subject for its acknowledgement, the server needs only
    /// the stream's sequence, and we need the time too.
    fn as_delivered(&self, consumer: &Info, raw: RawMessage) -> Result<Message> {
        let Info { stream_name, name, .. } = consumer;
        let reply = format!("$JS.ACK.{stream_name}.{name}.1.{}.0.{}.0", raw.sequence, raw.time.unix_timestamp_nanos());
        let bare = StreamMessage::try_from(RawMessage { headers: None, ..raw }).map_err(|error| anyhow!(error))?;
        let message = async_nats::Message {
            length: bare.payload.len(),
            subject: bare.subject,
            reply: Some(reply.into()),
            payload: bare.payload,
            headers: None,
            status: None,
            description: None,
        };
        Ok(Message { message, context: self.jetstream.clone() })
    }
}

fn defect(raw: &RawMessage) -> Option<&'static str> {
    // JSON shows what is not UTF-8 as U+FFFD, and before headers the client splits at any kind of space.
    if raw.subject.contains(|c: char| c == char::REPLACEMENT_CHARACTER || c.is_whitespace() && raw.headers.is_some()) {
        return Some("its subject is not UTF-8, or holds a space");
    }
    let headers = RawMessage { payload: String::new(), ..raw.clone() };
    StreamMessage::try_from(headers).err().map(|_| "its headers are malformed or not UTF-8, and are left out here")
}
