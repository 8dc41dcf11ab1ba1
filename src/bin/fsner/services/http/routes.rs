//! Routing of requests. `openapi.json` describes the same for clients.

use std::sync::Arc;
use std::time::Instant;

use fsner::Offsets;
use fsner::output::Content;
use futures_util::stream::{self, StreamExt};
use hyper::body::{Body as _, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode};
use serde_json::json;

use super::Server;
use super::job::{Delimiters, Job};
use super::records::Records;
use super::reply::{self, ApiError, JSON, Reply, reply};
use crate::services::pages;
use crate::services::shared::prometheus;
use crate::services::shared::tagger::Form;

/// A reply of up to this size is sent whole. A longer one is sent as it is made, and is never all in memory.
const PIECE_BYTES: usize = 256 << 10;

const PLAIN: &str = "text/plain; charset=utf-8";

/// Whether a connection's requests are wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Admission {
    Yes,
    /// It was opened after we were asked to stop.
    Late,
    /// Too many others were open.
    Crowded,
}

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Tag,
    Relay,
    /// What the page needs to know of the table and the flags.
    PageFacts,
    Metrics,
    Health,
    Readiness,
    File(pages::File),
    Unknown,
}

impl Route {
    /// With its name in metrics, which never comes from the client.
    fn of(method: &Method, path: &str) -> (Self, &'static str) {
        match path {
            "/v1/tag" => (Self::Tag, "tag"),
            "/v1/relay" => (Self::Relay, "relay"),
            // Where log shippers post unless told otherwise. Vector drops a batch that gets a 404.
            "/" if method == Method::POST => (Self::Relay, "relay"),
            "/metrics" => (Self::Metrics, "metrics"),
            "/healthz" => (Self::Health, "healthz"),
            "/readyz" => (Self::Readiness, "readyz"),
            "/openapi.json" => (Self::File((JSON, include_str!("openapi.json"))), "openapi"),
            "/" => (Self::File(pages::SERVE), "page"),
            "/page.json" => (Self::PageFacts, "page"),
            _ => pages::part(path).map_or((Self::Unknown, "unknown"), |part| (Self::File(part), "page")),
        }
    }

    fn takes_texts(self) -> bool {
        matches!(self, Self::Tag | Self::Relay)
    }

    fn methods(self) -> &'static str {
        if self.takes_texts() { "POST" } else { "GET, HEAD" }
    }
}

pub async fn answer(server: &Arc<Server>, mut request: Request<Incoming>, admission: Admission) -> Reply {
    let started = Instant::now();
    let (route, name) = Route::of(request.method(), request.uri().path());
    let mut reply = dispatch(server, &mut request, route, admission).await.unwrap_or_else(ApiError::into_reply);
    if reply.status() == StatusCode::METHOD_NOT_ALLOWED {
        reply.headers_mut().insert(header::ALLOW, HeaderValue::from_static(route.methods()));
    }
    let is_body_unread = !reply.status().is_success() && !request.body().is_end_stream();
    if is_body_unread || admission != Admission::Yes || server.stop.is_asked() {
        reply.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    server.metrics.count_request(name, reply.status());
    if route.takes_texts() && reply.status().is_success() {
        reply.body_mut().timer = Some(server.metrics.timer(name, started));
    }
    reply
}

async fn dispatch(
    server: &Arc<Server>,
    request: &mut Request<Incoming>,
    route: Route,
    admission: Admission,
) -> Result<Reply, ApiError> {
    server.guard.check_host(request.headers())?;
    if route != Route::Unknown && !route.methods().split(", ").any(|method| method == request.method().as_str()) {
        return Err(ApiError::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route takes {}", route.methods())));
    }
    if matches!(route, Route::Tag | Route::Relay | Route::PageFacts | Route::Metrics) {
        server.guard.authorise(request.headers())?;
    }
    let stopping = || ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping");
    match route {
        Route::Tag | Route::Relay if admission == Admission::Late => Err(stopping()),
        Route::Tag | Route::Relay if admission == Admission::Crowded => {
            Err(ApiError::busy("too many connections are open"))
        }
        Route::Tag => tag(server, request).await,
        Route::Relay => match &server.relay {
            Some(relay) => relay.pass_on(server, request).await,
            None => Err(ApiError::new(StatusCode::NOT_FOUND, "the relay needs --forward; texts are posted to /v1/tag")),
        },
        Route::PageFacts => Ok(page_facts(server)),
        Route::Metrics => Ok(reply(prometheus::CONTENT_TYPE, super::metrics::report(server))),
        Route::Readiness if server.stop.is_asked() => Err(stopping()),
        Route::Health | Route::Readiness => Ok(reply(PLAIN, "ok\n")),
        Route::File((content_type, content)) => Ok(reply(content_type, content)),
        Route::Unknown => Err(ApiError::new(StatusCode::NOT_FOUND, "there is no such route; /openapi.json lists them")),
    }
}

async fn tag(server: &Arc<Server>, request: &mut Request<Incoming>) -> Result<Reply, ApiError> {
    const FIRST: Delimiters = Delimiters { start: b"{\"results\":[", between: b',', end: b"", last_end: b"]}\n" };
    let mut job = Job::accept(server, request, Form::Json, Records::of_texts).await?;
    let start = match job.warnings() {
        [] => FIRST.start.to_vec(),
        warnings => format!("{{\"warnings\":{},\"results\":[", json!(warnings)).into_bytes(),
    };
    let mut reply = reply(JSON, job.next_piece(Delimiters { start: &start, ..FIRST }, PIECE_BYTES).await?);
    if !job.is_done() {
        let rest = stream::try_unfold(job, |mut job| async move {
            if job.is_done() {
                return Ok(None);
            }
            let piece = job.next_piece(Delimiters { start: b",", ..FIRST }, PIECE_BYTES).await;
            Ok(Some((piece.map_err(|error| std::io::Error::other(error.cause))?, job)))
        });
        reply.body_mut().rest = Some(rest.boxed());
    }
    Ok(reply)
}

fn page_facts(server: &Server) -> Reply {
    let (table, renderer) = (server.tagger.engine.table(), &server.tagger.renderer);
    reply::json(&json!({
        "name": table.name(),
        "revision": table.revision(),
        "labels": table.labels(),
        "offsets": if let Some(Content::Spans(offsets)) = renderer.content() { offsets } else { Offsets::default() },
        "redacts": renderer.redacts(),
        "fields": renderer.content() == Some(Content::Fields),
    }))
}
