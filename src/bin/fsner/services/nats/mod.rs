//! `fsner worker`: tags a stream of texts on NATS JetStream, with any number of other workers, and loses none.

mod bucket;
mod connect;
mod probes;
mod publish;
mod pull_loop;
mod streams;
mod unreadable;
mod warn_once;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;
use async_nats::jetstream;
use tokio::sync::Notify;

use self::bucket::Bucket;
use self::connect::ConnectArgs;
use self::streams::{SubjectArgs, Subjects};
use self::warn_once::WarnOnce;
use super::ServiceArgs;
use super::shared::listen::{address, listen};
use super::shared::shutdown::Shutdown;
use super::shared::tagger::{Feeder, Tagger};
use crate::files::watch::Reloads;

#[derive(clap::Args)]
#[command(mut_arg("field", |field| field.help("Each message is a JSON object: tag this key or dotted path, and publish the object whole")))]
pub struct Args {
    /// A table made by `fsner learn`: its file, or with --bucket its name there
    table: PathBuf,
    /// Take the table from this bucket of the object store, and follow its updates
    #[arg(long, value_name = "NAME")]
    bucket: Option<String>,
    /// Answer /metrics, /healthz and /readyz here. A port alone is on loopback
    #[arg(long, value_name = "HOST:PORT", value_parser = address)]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    subjects: SubjectArgs,
    #[command(flatten)]
    connect: ConnectArgs,
    #[command(flatten)]
    service: ServiceArgs,
}

/// What all pull loops share.
struct Worker {
    tagger: Tagger,
    client: async_nats::Client,
    jetstream: jetstream::Context,
    subjects: Subjects,
    stop: Shutdown,
    warnings: Arc<WarnOnce>,
    /// Told whenever the connection is lost.
    lost: Arc<Notify>,
    /// Results stored, those that the stream had already, and dead letters.
    stored: AtomicU64,
    repeats: AtomicU64,
    dead: AtomicU64,
    reloads: Reloads,
}

pub fn run(args: Args) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let feeder = runtime.block_on(work(args));
    // A look-up of the server's name may still be waiting for an answer.
    runtime.shutdown_background();
    feeder?.map_or(Ok(()), Feeder::join)
}

async fn work(args: Args) -> Result<Option<Feeder>> {
    let subjects = args.subjects.checked()?;
    // A wrong path should be told at once, and not when the server comes up.
    let from_file = args.bucket.is_none().then(|| args.service.open(&args.table)).transpose()?;
    if from_file.is_none() {
        signal_hook::flag::register(libc::SIGHUP, Arc::default())?;
    }
    let (stop, warnings, lost) = (Shutdown::listen()?, Arc::default(), Arc::default());
    let started = probes::Started::default();
    if let Some(address) = args.listen {
        tokio::spawn(probes::serve(listen(address)?, started.clone()));
    }
    let Some(client) = stop.or(args.connect.connect(&warnings, &lost)).await.transpose()? else { return Ok(None) };
    // A pull loop publishes all its results before it awaits a receipt, so with the client's own limit on receipts
    // under way, twenty pull loops could each wait for the others for ever. Lanes are bounded already.
    let jetstream = jetstream::ContextBuilder::new().max_ack_inflight(1 << 24).build(client.clone());

    let reloads = from_file.as_ref().map(|(_, watcher)| watcher.reloads()).unwrap_or_default();
    let (service, _watcher) = match from_file {
        Some((service, watcher)) => (service, Some(watcher)),
        None => {
            let mut bucket = Bucket::new(&jetstream, args.bucket.unwrap_or_default(), &args.table);
            let Some(table) = stop.or(bucket.first()).await.transpose()? else { return Ok(None) };
            let service = args.service.with_table(table)?;
            tokio::spawn(bucket.follow(service.engine.clone(), service.renderer.clone(), reloads.clone()));
            (service, None)
        }
    };
    let (tagger, feeder) = Tagger::start(service)?;
    let [stored, repeats, dead] = Default::default();
    let worker =
        Arc::new(Worker { tagger, client, jetstream, subjects, stop, warnings, lost, stored, repeats, dead, reloads });
    started.get_or_init(|| Arc::downgrade(&worker));
    tokio::select! {
        done = worker.run() => done?,
        // The feeder knows why.
        () = worker.tagger.broken() => {}
    }
    Ok(Some(feeder))
}

impl Worker {
    async fn run(&self) -> Result<()> {
        let Some(consumer) = self.consumer().await? else { return Ok(()) };
        let Subjects { input, output, consumer: name, .. } = &self.subjects;
        log::info!("Tagging {input} into {output}, with the consumer {name}.");
        // One more than the engine has threads, so that it has work while a pull loop waits for the server.
        let pull_loops = (0..=self.tagger.engine.threads()).map(|_| self.pull_loop(consumer.clone()));
        tokio::select! {
            done = futures_util::future::try_join_all(pull_loops) => drop(done?),
            never = self.clear_unreadable() => match never {},
        }
        let [stored, repeats, dead] = [&self.stored, &self.repeats, &self.dead].map(|count| count.load(Relaxed));
        log::info!("Results stored: {stored}. Repeats dropped: {repeats}. Dead letters: {dead}.");
        Ok(())
    }
}
