//! Reading, decompression and decoding of a request's body, within limits on its size, its time, and the memory of all
//! requests together.

use std::borrow::Cow;
use std::future::poll_fn;
use std::io::Read;
use std::pin::Pin;
use std::time::Duration;

use flate2::bufread::MultiGzDecoder;
use hyper::StatusCode;
use hyper::body::{Body, Incoming};
use hyper::header::{CONTENT_ENCODING, HeaderMap};
use tokio::time::{Instant, timeout_at};

use super::READ_TIMEOUT;
use super::limiter::Permit;
use super::reply::ApiError;
use crate::io::decode::EncodingArgs;

/// Once the read timeout has passed, a body must have come at least this fast.
const MIN_BYTES_PER_SECOND: f64 = 16_384.0;

/// How much is decompressed before memory is asked for again.
const STEP_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Compression {
    Plain,
    Gzip,
}

impl Compression {
    pub fn of(headers: &HeaderMap) -> Result<Self, ApiError> {
        match headers.get(CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
            None | Some(b"" | b"identity") => Ok(Self::Plain),
            Some(b"gzip" | b"x-gzip") => Ok(Self::Gzip),
            Some(_) => {
                Err(ApiError::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the only Content-Encoding taken is gzip"))
            }
        }
    }
}

pub fn too_large(what: &str, limit: usize) -> ApiError {
    ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("{what} is over {limit} bytes, the server's --max-body-bytes"))
}

pub async fn receive(body: &mut Incoming, limit: usize, permit: &mut Permit) -> Result<Vec<u8>, ApiError> {
    let (started, mut bytes) = (Instant::now(), Vec::new());
    loop {
        let earned = started + Duration::from_secs_f64(bytes.len() as f64 / MIN_BYTES_PER_SECOND);
        let next = poll_fn(|cx| Pin::new(&mut *body).poll_frame(cx));
        let Ok(frame) = timeout_at(earned.min(Instant::now()) + READ_TIMEOUT, next).await else {
            let cause = format!("the body came too slowly, and was given up after {} bytes", bytes.len());
            return Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, cause));
        };
        let Some(frame) = frame else { return Ok(bytes) };
        let frame =
            frame.map_err(|_| ApiError::malformed(format!("the body broke off after {} bytes", bytes.len())))?;
        if let Some(data) = frame.data_ref() {
            if data.len() > limit - bytes.len() {
                return Err(too_large("the body", limit));
            }
            permit.hold(data.len())?;
            bytes.extend_from_slice(data);
        }
    }
}

/// Invalid UTF-8 becomes U+FFFD, as one bad byte is no reason to refuse a batch.
pub fn decode(
    bytes: Vec<u8>,
    compression: Compression,
    encoding: EncodingArgs,
    limit: usize,
    permit: &mut Permit,
) -> Result<String, ApiError> {
    let plain = match compression {
        Compression::Plain if bytes.starts_with(b"\x1f\x8b") => {
            return Err(ApiError::malformed("the body is gzip, but the request lacks `Content-Encoding: gzip`"));
        }
        Compression::Plain => bytes,
        Compression::Gzip => inflate(bytes, limit, permit)?,
    };
    let text = match encoding.message("a request's body", &plain) {
        Cow::Owned(decoded) => permit.hold(decoded.len().saturating_sub(plain.len())).map(|()| decoded)?,
        Cow::Borrowed(_) => plain,
    };
    String::from_utf8(text).or_else(|error| {
        let bytes = error.as_bytes();
        let growth = |invalid: &[u8]| if invalid.is_empty() { 0 } else { 3 - invalid.len() };
        permit.hold(bytes.utf8_chunks().map(|chunk| growth(chunk.invalid())).sum())?;
        Ok(String::from_utf8_lossy(bytes).into_owned())
    })
}

fn inflate(packed: Vec<u8>, limit: usize, permit: &mut Permit) -> Result<Vec<u8>, ApiError> {
    let (mut decoder, mut bytes) = (MultiGzDecoder::new(&packed[..]), Vec::new());
    loop {
        match decoder.by_ref().take(STEP_BYTES).read_to_end(&mut bytes) {
            Ok(0) => {
                permit.release(packed.len());
                return Ok(bytes);
            }
            Ok(_) if bytes.len() > limit => return Err(too_large("the decompressed body", limit)),
            Ok(read) => permit.hold(read)?,
            Err(error) => return Err(ApiError::malformed(format!("the body cannot be decompressed: {error}"))),
        }
    }
}
