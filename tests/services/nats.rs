//! A real nats-server, and a client of it that blocks.

use std::time::Duration;

use async_nats::jetstream::{self, consumer, stream};
use async_nats::{ConnectOptions, HeaderMap};
use futures_util::{StreamExt, TryStreamExt};
use serde_json::Value;
use tokio::runtime::Runtime;

use crate::*;

pub struct Broker<'a> {
    dir: &'a TestDir,
    pub process: Option<Process>,
    pub address: String,
    runtime: Runtime,
    jetstream: Option<jetstream::Context>,
}

pub struct Stored {
    pub headers: HeaderMap,
    pub payload: String,
}

impl Stored {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.as_str())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.payload).unwrap()
    }
}

impl<'a> Broker<'a> {
    /// With no client yet.
    pub fn with_config(dir: &'a TestDir, config: &str) -> Self {
        dir.write("nats.conf", format!("jetstream {{ store_dir: store }}\n{config}\n"));
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let mut broker = Self { dir, process: None, address: "127.0.0.1:-1".into(), runtime, jetstream: None };
        broker.run();
        broker
    }

    pub fn start(dir: &'a TestDir) -> Self {
        Self::with_config(dir, "").with_client(ConnectOptions::new())
    }

    pub fn with_client(mut self, options: ConnectOptions) -> Self {
        let connecting = async { jetstream::new(options.connect(&self.address).await.unwrap()) };
        self.jetstream = Some(self.runtime.block_on(connecting));
        self
    }

    /// Starts the server, on the port that it had before if it ran before.
    pub fn run(&mut self) {
        let words = format!("-c nats.conf -a 127.0.0.1 -p {}", self.address.split_once(':').unwrap().1);
        let process = self.dir.start(&mut self.dir.command(installed("nats-server"), &words));
        self.address = process.says("Listening for client connections on ");
        process.says("Server is ready");
        self.process = Some(process);
    }

    /// Tries until it works, as the client may be reconnecting.
    #[track_caller]
    pub fn ask<T>(&self, work: impl AsyncFn(&jetstream::Context) -> Result<T, async_nats::Error>) -> T {
        let last = std::cell::RefCell::new(String::new());
        let attempt = || self.runtime.block_on(work(self.jetstream.as_ref().unwrap()));
        eventually(|| format!("NATS: {}", last.borrow()), || attempt().map_err(|e| last.replace(e.to_string())).ok())
    }

    /// From `in` to `out`.
    pub fn worker(&self, table_and_flags: &str) -> Process {
        let nats = if table_and_flags.contains("--nats") { String::new() } else { format!("--nats {}", self.address) };
        let words = format!("worker {table_and_flags} --input in --output out --threads 1 {nats}");
        self.dir.start(&mut self.dir.command(PROGRAM, &words))
    }

    /// Named as its subject.
    pub fn set_stream(&self, name: &str, config: stream::Config) {
        let config = stream::Config { name: name.into(), subjects: vec![name.into()], ..config };
        self.ask(async |jetstream| Ok(jetstream.create_or_update_stream(config.clone()).await?));
    }

    /// The consumer `quick` of the stream `in`, which soon gives a message to another worker.
    pub fn quick_consumer(&self) -> consumer::PullConsumer {
        self.set_stream("in", stream::Config::default());
        let (durable_name, ack_wait) = (Some("quick".into()), Duration::from_secs(1));
        let config = consumer::pull::Config { durable_name, ack_wait, ..Default::default() };
        self.ask(async |jetstream| Ok(jetstream.create_consumer_on_stream(config.clone(), "in").await?))
    }

    pub fn send(&self, payloads: &[impl AsRef<str>]) {
        self.send_with(HeaderMap::new(), payloads);
    }

    pub fn send_with(&self, headers: HeaderMap, payloads: &[impl AsRef<str>]) {
        self.ask(async |jetstream| Ok(jetstream.stream_by_subject("in").await?));
        let jetstream = self.jetstream.as_ref().unwrap();
        self.runtime.block_on(async {
            for payloads in payloads.chunks(1000) {
                let mut receipts = Vec::new();
                for payload in payloads {
                    let payload = payload.as_ref().to_owned().into();
                    receipts.push(jetstream.publish_with_headers("in", headers.clone(), payload).await.unwrap());
                }
                for receipt in receipts {
                    receipt.await.unwrap();
                }
            }
        });
    }

    pub fn count(&self, stream: &str) -> u64 {
        self.ask(async |jetstream| Ok(jetstream.get_stream(stream).await?.cached_info().state.messages))
    }

    /// The state of the one consumer of `in`.
    pub fn progress(&self) -> consumer::Info {
        self.ask(async |jetstream| {
            Ok(jetstream.get_stream("in").await?.consumers().next().await.ok_or("no consumer")??)
        })
    }

    /// Waits until every message of `in` is acknowledged.
    #[track_caller]
    pub fn settle(&self) {
        let is_settled = |info: &consumer::Info| info.num_pending == 0 && info.num_ack_pending == 0;
        eventually(|| format!("{:?}", self.progress()), || Some(self.progress()).filter(is_settled));
    }

    /// All that a stream holds, in the order of the input.
    pub fn read(&self, stream: &str) -> Vec<Stored> {
        let count = self.count(stream) as usize;
        let messages: Vec<_> = self.ask(async |jetstream| {
            let reader = jetstream.create_consumer_on_stream(consumer::pull::OrderedConfig::default(), stream).await?;
            Ok(reader.messages().await?.take(count).try_collect().await?)
        });
        let stored = |message: &jetstream::Message| Stored {
            headers: message.headers.clone().unwrap_or_default(),
            payload: String::from_utf8(message.payload.to_vec()).unwrap(),
        };
        let mut all: Vec<Stored> = messages.iter().map(stored).collect();
        all.sort_by_cached_key(|stored| stored.header("Fsner-Sequence").parse::<u64>().unwrap());
        all
    }
}
