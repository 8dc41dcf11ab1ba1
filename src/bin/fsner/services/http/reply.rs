//! HTTP responses and errors.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::stream::{BoxStream, StreamExt};
use hyper::body::{Frame, SizeHint};
use hyper::header::{self, HeaderValue};
use hyper::{Response, StatusCode};

use super::metrics::Timer;

pub const JSON: &str = "application/json";

/// Nothing we send may load or run anything but our own page's parts, whatever text it holds.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub type Reply = Response<Body>;

pub struct Body {
    first: Option<Bytes>,
    /// What is still being made. An error here cuts the connection, so that a part is not taken for the whole.
    pub rest: Option<BoxStream<'static, io::Result<Bytes>>>,
    /// Runs until the last byte is handed over.
    pub timer: Option<Timer>,
}

pub fn reply(content_type: &'static str, bytes: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Body { first: Some(bytes.into()), rest: None, timer: None });
    for (name, value) in [
        (header::CONTENT_TYPE, content_type),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        reply.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    reply
}

pub fn json(value: &serde_json::Value) -> Reply {
    reply(JSON, format!("{value}\n"))
}

/// Why a request is not done.
#[derive(Debug)]
pub struct ApiError {
    pub status: StatusCode,
    pub cause: String,
}

impl ApiError {
    pub fn new(status: StatusCode, cause: impl Into<String>) -> Self {
        Self { status, cause: cause.into() }
    }

    pub fn malformed(cause: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub fn busy(cause: &str) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, format!("{cause}; send the request again later"))
    }

    pub fn died() -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the work on this request died; the server's log says why")
    }

    pub fn into_reply(self) -> Reply {
        let mut reply = json(&serde_json::json!({ "error": self.cause }));
        *reply.status_mut() = self.status;
        match self.status.as_u16() {
            401 => reply.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            429 | 500.. => reply.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1")),
            _ => None,
        };
        reply
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        match (self.first.take(), &mut self.rest) {
            (Some(bytes), _) => Poll::Ready(Some(Ok(Frame::data(bytes)))),
            (None, Some(rest)) => rest.poll_next_unpin(cx).map_ok(Frame::data),
            (None, None) => Poll::Ready(None),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.first.is_none() && self.rest.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match self.rest {
            Some(_) => SizeHint::new(),
            None => SizeHint::with_exact(self.first.as_ref().map_or(0, Bytes::len) as u64),
        }
    }
}
