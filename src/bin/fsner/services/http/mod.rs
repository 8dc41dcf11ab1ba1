//! `fsner serve`: the HTTP server's flags, start-up and shared state.

mod body;
mod choices;
mod connection;
mod departure;
pub(super) mod guard;
mod job;
mod limiter;
mod metrics;
mod records;
mod relay;
pub(super) mod reply;
mod routes;
mod system;

use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hyper::Uri;
use tokio::sync::Semaphore;

use self::guard::Guard;
use self::limiter::Limiter;
use self::metrics::Metrics;
use self::relay::Relay;
use super::ServiceArgs;
use super::shared::listen::{address, listen};
use super::shared::shutdown::Shutdown;
use super::shared::tagger::Tagger;
use crate::files::watch::Reloads;

/// How long a client may keep us waiting for any part of a request.
const READ_TIMEOUT: Duration = Duration::from_secs(10);

/// Moving bytes is a small part of the work, so one thread does that for this many that tag.
const TAGGERS_PER_IO_THREAD: usize = 4;

#[derive(clap::Args)]
#[command(mut_arg("field", |field| field.help("The key or dotted path to tag in JSON objects [default: message, with --forward]")))]
pub struct Args {
    /// A table made by `fsner learn`
    table: PathBuf,
    /// Where to listen. A port alone is on loopback, and port 0 is any that is free
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7433", value_parser = address)]
    listen: SocketAddr,
    /// Tag the batches posted to /v1/relay, and post them on to this URL
    #[arg(long, value_name = "URL", value_parser = relay::destination)]
    forward: Option<Uri>,
    /// How to post them on
    #[arg(long, value_enum, default_value_t, value_name = "LAYOUT")]
    forward_as: relay::Layout,
    /// Demand the bearer token that this file holds
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// On loopback with no token, let browsers call the server by this name too, as through a proxy; may be repeated
    #[arg(long, value_name = "HOST", value_parser = guard::host_name)]
    allow_host: Vec<String>,
    /// Refuse a larger body, before or after decompression
    #[arg(long, value_name = "N", default_value = "16777216")]
    max_body_bytes: NonZeroUsize,
    #[command(flatten)]
    service: ServiceArgs,
}

/// What all requests share.
struct Server {
    tagger: Tagger,
    relay: Option<Relay>,
    guard: Guard,
    max_body_bytes: usize,
    limiter: Arc<Limiter>,
    /// Turns at unpacking large bodies.
    unpacking: Semaphore,
    metrics: Arc<Metrics>,
    reloads: Reloads,
    stop: Shutdown,
}

pub fn run(mut args: Args) -> Result<()> {
    if args.forward.is_some() {
        let fields = &mut args.service.render.field;
        fields.extend(fields.is_empty().then(|| "message".into()));
    }
    let token = args.token_file.as_deref().map(read_token).transpose()?;
    let (service, watcher) = args.service.open(&args.table)?;
    let io_threads = service.engine.threads().div_ceil(TAGGERS_PER_IO_THREAD);
    let (tagger, feeder) = Tagger::start(service)?;
    system::prepare();

    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(io_threads).thread_name("fsner-http").enable_all().build()?;
    runtime.block_on(async {
        let server = Server {
            tagger,
            relay: args.forward.map(|url| Relay::new(url, args.forward_as)),
            guard: Guard { token, is_on_loopback: args.listen.ip().is_loopback(), allowed_hosts: args.allow_host },
            max_body_bytes: args.max_body_bytes.get(),
            limiter: Arc::new(Limiter::new(args.max_body_bytes.get())),
            unpacking: Semaphore::new(io_threads),
            metrics: Arc::default(),
            reloads: watcher.reloads(),
            stop: Shutdown::listen()?,
        };
        let listener = listen(args.listen)?;
        if token.is_none() && !args.listen.ip().is_loopback() {
            log::warn!("anyone who can reach this address may use it; --token-file demands a token");
        }
        system::notify("READY=1");
        tokio::spawn(connection::accept(listener, Arc::new(server))).await.context("the server died")
    })?;
    drop(runtime);
    feeder.join()
}

fn read_token(path: &Path) -> Result<blake3::Hash> {
    let text = crate::files::keys::read_text(path)?;
    let token = text.trim();
    ensure!(
        !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()),
        "{} must hold a token: one word of printable ASCII, as `head -c 32 /dev/urandom | base64` makes",
        path.display()
    );
    Ok(blake3::hash(token.as_bytes()))
}
