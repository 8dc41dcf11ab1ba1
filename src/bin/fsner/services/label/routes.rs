//! The requests of the page. They are the page's own, and no API.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;

use anyhow::{Result, ensure};
use fsner::{ErrorKind, Mark};
use hyper::body::{Body, Incoming};
use hyper::{Method, Request, StatusCode, header};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::session::Session;
use super::{search, view};
use crate::services::http::guard::Guard;
use crate::services::http::reply::{self, ApiError, JSON, Reply, reply};
use crate::services::pages;

const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_QUERY_BYTES: usize = 1000;

pub struct Site {
    pub session: Arc<Session>,
    pub guard: Guard,
    pub quit: Notify,
}

/// What is posted to `/page.json`.
#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "camelCase")]
enum Ask {
    /// All that the page shows, or `null` if it has that already.
    State {
        stamp: Option<String>,
    },
    Line {
        text: String,
        place: String,
    },
    /// With no `spans`, the line is taken back.
    Accept {
        text: String,
        spans: Option<Vec<Mark>>,
        #[serde(default)]
        unchecked: Vec<String>,
        /// The line as the page had it, which must be how it still is.
        seen: Option<view::Seen>,
    },
    Skip {
        text: String,
        skipped: bool,
    },
    SetLabel {
        old: Option<String>,
        name: String,
        description: String,
        slot: Option<usize>,
    },
    DeleteLabel {
        name: String,
    },
    RestoreLabel {
        name: String,
    },
    SetProfile {
        profile: String,
    },
    Search {
        query: String,
    },
    Preview {
        labels: Vec<String>,
    },
    Finish,
    Quit,
}

fn act(Site { session, quit, .. }: &Site, ask: Ask) -> Result<Value> {
    match ask {
        Ask::State { stamp } if stamp == Some(view::stamp(session.lock().stamp)) => return Ok(Value::Null),
        Ask::State { .. } => {}
        Ask::Line { text, place } => return Ok(view::lines(session, &[(text, place)])?.remove(0)),
        Ask::Accept { text, spans, unchecked, seen } => {
            ensure!(!text.trim().is_empty(), "a blank line is no example");
            session.accept(
                &text,
                spans.map(|spans| view::in_bytes(&text, spans)).transpose()?,
                &unchecked,
                |state| seen.is_none_or(|seen| seen.is_still(&text, state)),
            )?;
        }
        Ask::Skip { text, skipped } => session.skip(text, skipped),
        Ask::SetLabel { old, name, description, slot } => {
            session.set_label(old.as_deref(), name.trim(), description.trim(), slot)?
        }
        Ask::DeleteLabel { name } => session.delete_label(&name)?,
        Ask::RestoreLabel { name } => session.restore_label(&name)?,
        Ask::SetProfile { profile } => session.set_profile(profile.parse()?)?,
        Ask::Search { query } => {
            ensure!(query.len() <= MAX_QUERY_BYTES, "a search may have {MAX_QUERY_BYTES} bytes");
            let (hits, is_all) = search::search(&query, &session.sample, &session.args)?;
            return Ok(json!({"lines": view::lines(session, &hits)?, "all": is_all}));
        }
        Ask::Preview { labels } => return view::preview(session, labels),
        Ask::Finish => session.finish()?,
        Ask::Quit => quit.notify_one(),
    }
    view::state(session)
}

async fn read(mut body: Incoming) -> Result<Ask, ApiError> {
    let mut bytes = Vec::new();
    while let Some(frame) = poll_fn(|cx| Pin::new(&mut body).poll_frame(cx)).await {
        bytes.extend(frame.map_err(|_| ApiError::malformed("the body broke off"))?.into_data().unwrap_or_default());
        if bytes.len() > MAX_BODY_BYTES {
            return Err(ApiError::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("a request may have {MAX_BODY_BYTES} bytes"),
            ));
        }
    }
    serde_json::from_slice(&bytes).map_err(|cause| ApiError::malformed(cause.to_string()))
}

async fn dispatch(site: Arc<Site>, request: Request<Incoming>) -> Result<Reply, ApiError> {
    let (headers, path) = (request.headers(), request.uri().path());
    site.guard.check_is_own(headers)?;
    if matches!(*request.method(), Method::GET | Method::HEAD)
        && let Some((kind, content)) = if path == "/" { Some(pages::LABEL) } else { pages::part(path) }
    {
        return Ok(reply(kind, content));
    }
    if (request.method(), path) != (&Method::POST, "/page.json") {
        return Err(ApiError::new(StatusCode::NOT_FOUND, "there is no such route; the page is at /"));
    }
    site.guard.authorise(headers)?;
    // Another site cannot have a browser send this type without asking first.
    if headers.get(header::CONTENT_TYPE).is_none_or(|kind| kind != JSON) {
        return Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, format!("the body must be {JSON}")));
    }
    let ask = read(request.into_body()).await?;
    let outcome = tokio::task::spawn_blocking(move || act(&site, ask)).await.map_err(|_| ApiError::died())?;
    outcome.map(|answer| reply::json(&answer)).map_err(|error| {
        let is_disk = error.downcast_ref::<fsner::Error>().is_some_and(|error| error.kind() == ErrorKind::Io);
        ApiError::new(
            if is_disk { StatusCode::INSUFFICIENT_STORAGE } else { StatusCode::CONFLICT },
            format!("{error:#}"),
        )
    })
}

pub async fn answer(site: Arc<Site>, request: Request<Incoming>) -> Reply {
    dispatch(site, request).await.unwrap_or_else(ApiError::into_reply)
}
