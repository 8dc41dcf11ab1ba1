//! The relay, which tags a log shipper's batch on its way. We post it on, and report success only once the destination
//! has taken all of it. Nothing is stored here: after any failure, the shipper still has the batch and sends it again.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use base64::prelude::*;
use bytes::Bytes;
use hyper::body::Incoming;
use hyper::header::AUTHORIZATION;
use hyper::{Request, StatusCode, Uri};
use percent_encoding::percent_decode_str;
use tokio::sync::Semaphore;
use ureq::Agent;

use super::job::{Delimiters, Job};
use super::records::{Framing, Records};
use super::reply::{self, ApiError, Reply};
use super::{READ_TIMEOUT, Server};
use crate::services::shared::tagger::Form;

/// Spans make a batch several times larger, so it goes on in posts of about this size. Fluent Bit takes 4 MB.
const PIECE_BYTES: usize = 2 << 20;

/// The most posts that wait for the destination at a time.
const MAX_POSTS: usize = 64;

/// Half of what Vector gives us.
const POST_TIMEOUT: Duration = Duration::from_secs(30);

/// How batches go on to the destination.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Layout {
    /// As they came, an array or JSON lines, with the type application/json
    #[default]
    Same,
    /// As a JSON array, which Logstash needs
    Array,
    /// As JSON lines, with the type application/x-ndjson
    Ndjson,
}

pub struct Relay {
    url: Uri,
    layout: Layout,
    /// The URL's host and port, for messages. The rest of it may hold a secret.
    place: String,
    authorization: Option<String>,
    agent: Agent,
    posts: Semaphore,
    /// So that an outage is logged once, and not for each batch.
    failing: AtomicBool,
}

pub fn destination(text: &str) -> Result<Uri, &'static str> {
    let is_http =
        |url: &Uri| matches!(url.scheme_str(), Some("http" | "https")) && url.host().is_some_and(|h| !h.is_empty());
    text.parse().ok().filter(is_http).ok_or("expected a URL that starts with http:// or https://")
}

/// The client would send them undecoded, and a password with a `/` or `#` can be written in no other way.
fn basic_authorization(credentials: &str) -> String {
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let decoded: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
    format!("Basic {}", BASE64_STANDARD.encode(decoded))
}

impl Relay {
    pub fn new(url: Uri, layout: Layout) -> Self {
        // A redirected POST is made again as a GET, whose success would say nothing of the batch.
        let config = crate::files::fetch::http_config()
            .max_redirects(0)
            .proxy(None)
            .max_idle_connections(MAX_POSTS)
            .max_idle_connections_per_host(MAX_POSTS)
            .timeout_global(Some(POST_TIMEOUT));
        let authority = url.authority().map_or("", |authority| authority.as_str());
        let (credentials, place) = authority.rsplit_once('@').unzip();
        Self {
            place: place.unwrap_or(authority).into(),
            authorization: credentials.map(basic_authorization),
            url,
            layout,
            agent: config.build().into(),
            posts: Semaphore::new(MAX_POSTS),
            failing: AtomicBool::new(false),
        }
    }

    pub async fn pass_on(&self, server: &Arc<Server>, request: &mut Request<Incoming>) -> Result<Reply, ApiError> {
        let job = Job::accept(server, request, Form::Printed, Records::of_batch).await;
        // Logstash drops a batch on 408.
        let mut job = job.map_err(|error| match error.status {
            StatusCode::REQUEST_TIMEOUT => ApiError::new(StatusCode::SERVICE_UNAVAILABLE, error.cause),
            _ => error,
        })?;
        let lines = Delimiters { start: b"", between: b'\n', end: b"\n", last_end: b"\n" };
        let (delimiters, content_type) = match (self.layout, job.framing()) {
            (Layout::Array, _) | (Layout::Same, Framing::Array) => {
                (Delimiters { start: b"[", between: b',', end: b"]", last_end: b"]" }, reply::JSON)
            }
            // Fluent Bit refuses the type that JSON lines have.
            (Layout::Same, _) => (lines, reply::JSON),
            (Layout::Ndjson, _) => (lines, "application/x-ndjson"),
        };
        while !job.is_done() {
            self.post(job.next_piece(delimiters, PIECE_BYTES).await?, content_type).await?;
        }
        Ok(reply::json(&serde_json::json!({ "records": job.answered, "errors": job.failed })))
    }

    async fn post(&self, piece: Bytes, content_type: &str) -> Result<(), ApiError> {
        let turn = tokio::time::timeout(READ_TIMEOUT, self.posts.acquire()).await;
        let _turn = turn.map_err(|_| ApiError::busy("too many batches are waiting for the destination"))?;
        let mut request = self.agent.post(&self.url).content_type(content_type);
        if let Some(authorization) = &self.authorization {
            request = request.header(AUTHORIZATION, authorization);
        }
        let posted = tokio::task::spawn_blocking(move || {
            let mut response = request.send(&piece[..])?;
            // The connection serves again only once the reply is read.
            _ = response.body_mut().with_config().limit(1 << 20).read_to_vec();
            Ok(response.status())
        });
        // Every failure gets a status that shippers retry. They drop a batch on most 4xx, and the destination's
        // 401 or 404 is no fault of the batch.
        let (status, cause) = match posted.await.map_err(|_| ApiError::died())? {
            Ok(status) if status.is_success() => {
                if self.failing.swap(false, Ordering::Relaxed) {
                    log::info!("The destination takes batches again.");
                }
                return Ok(());
            }
            Ok(StatusCode::TOO_MANY_REQUESTS) => (StatusCode::TOO_MANY_REQUESTS, "is busy".into()),
            Ok(status) => (StatusCode::BAD_GATEWAY, format!("answered {status}")),
            Err(ureq::Error::Timeout(_)) => (StatusCode::GATEWAY_TIMEOUT, "did not answer in time".into()),
            Err(error) => (StatusCode::BAD_GATEWAY, format!("cannot be reached: {error}")),
        };
        let cause = format!("the destination {} {cause}", self.place);
        if !self.failing.swap(true, Ordering::Relaxed) {
            log::warn!("{cause}; senders are told to send their batches again");
        }
        Err(ApiError::new(status, cause))
    }
}
