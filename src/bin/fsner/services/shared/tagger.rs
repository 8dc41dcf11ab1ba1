//! One engine, shared by many requests. Each cuts its texts into batches and queues them for one stream, whose workers
//! join small ones. The queue is fair, so a large request and a small one take turns.
//!
//! A long text takes turns with others at the encoder, batch by batch. With no encoder there are no such turns, so it goes
//! to a second stream, whose threads give way to the first's.

use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::{Result, anyhow};
use crossbeam_channel as ring;
use fsner::Engine;
use fsner::output::Renderer;
use tokio::sync::{mpsc, oneshot};

use super::throughput::{Throughput, Timing};
use crate::io::decode::EncodingArgs;
use crate::output::{self, Batch, BatchReceiver, BatchSender, Order};
use crate::services::Service;

/// What a record weighs beyond its bytes, so that a run of empty ones is bounded too.
pub const RECORD_WEIGHT: usize = 16;

/// Answers are about this many times the size of log lines.
pub const ANSWER_GROWTH: usize = 5;

/// With no encoder, a batch of more than so many blocks is long.
const LONG_BLOCKS: usize = 4;

/// How answers are written.
#[derive(Clone, Copy)]
pub enum Form {
    /// As `fsner tag` prints them.
    Printed,
    /// The same, but a text that is no field always gives an object with `text`, redacted or not.
    #[cfg(feature = "serve")]
    Json,
}

/// The answers for one batch.
pub struct Answers {
    /// Each is followed by an LF.
    pub bytes: Vec<u8>,
    /// Where those LFs are. A redacted text may hold others.
    pub ends: Vec<usize>,
    /// Which could not be tagged, and why.
    pub errors: Vec<(usize, String)>,
}

/// Fails if a stage died while the batch was under way.
pub type Pending = oneshot::Receiver<Answers>;

pub struct Tagger {
    pub engine: Engine,
    pub renderer: Renderer,
    pub encoding: EncodingArgs,
    pub throughput: Throughput,
    /// For short batches, and for long ones.
    queues: [mpsc::Sender<(Batch, usize)>; 2],
    /// Batches that are done, whose buffers serve again.
    spare: (ring::Sender<Batch>, ring::Receiver<Batch>),
}

/// The threads that feed the streams.
pub struct Feeder([JoinHandle<Result<()>>; 2]);

impl Feeder {
    /// Waits for them to end, which they do once the tagger is dropped.
    pub fn join(self) -> Result<()> {
        self.0
            .into_iter()
            .try_for_each(|thread| thread.join().map_err(|_| anyhow!("a thread that feeds the engine died"))?)
    }
}

impl Tagger {
    pub fn start(Service { engine, renderer, encoding }: Service) -> Result<(Self, Feeder)> {
        let start = |is_long: bool| {
            let ((queue, batches), own) = (mpsc::channel(engine.threads()), engine.clone());
            // Most services never see a long text, and need no threads for one.
            let stream = (!is_long).then(|| output::stream(&engine, Order::AsFinished)).transpose()?;
            let thread = std::thread::Builder::new().name("fsner-feed".into()).spawn(move || {
                if is_long {
                    // SAFETY: no memory is involved. On Linux it holds for this thread, and for those that it starts.
                    unsafe { libc::nice(10) };
                }
                feed(&own, stream, batches)
            })?;
            anyhow::Ok((queue, thread))
        };
        let ((short, first), (long, second)) = (start(false)?, start(true)?);
        let (queues, spare, throughput) = ([short, long], ring::bounded(4 * engine.threads()), Throughput::of(&engine));
        Ok((Self { throughput, engine, renderer, encoding, queues, spare }, Feeder([first, second])))
    }

    pub fn batch(&self) -> Batch {
        let mut batch = self.spare.1.try_recv().unwrap_or_default();
        batch.start(&self.renderer);
        batch
    }

    /// Queues a batch that holds about `weight` bytes, once it is its turn.
    pub async fn submit(&self, mut batch: Batch, weight: usize, form: Form) -> Pending {
        let (answers, pending) = oneshot::channel();
        let is_long = weight > LONG_BLOCKS * self.engine.block_bytes() && self.engine.table().encoder_name().is_none();
        if let Ok(place) = self.queues[usize::from(is_long)].reserve().await {
            let (timing, spare) = (self.throughput.time(weight), self.spare.0.clone());
            // What an outsize text has stretched is not kept.
            let spare = (weight <= 2 * self.engine.block_bytes()).then_some(spare);
            let delivery = Delivery { form, answers, timing, spare };
            batch.on_tagged = Some(Box::new(|batch| delivery.deliver(batch)));
            place.send((batch, weight));
        }
        pending
    }

    /// Ends only if no batch can be tagged any more.
    pub async fn broken(&self) {
        tokio::select! {
            () = self.queues[0].closed() => {}
            () = self.queues[1].closed() => {}
        }
    }
}

fn feed(
    engine: &Engine,
    mut stream: Option<(BatchSender, BatchReceiver)>,
    mut batches: mpsc::Receiver<(Batch, usize)>,
) -> Result<()> {
    while let Some((batch, weight)) = batches.blocking_recv() {
        // What kills a stage costs the batches that were under way, which their senders can send again.
        if let Some(Err(error)) = stream.as_mut().map(make_room) {
            log::error!("{error}; starting the stages anew");
            stream = None;
        }
        let running = stream.take().map_or_else(|| output::stream(engine, Order::AsFinished), Ok)?;
        stream.insert(running).0.send(batch, weight)?;
    }
    Ok(())
}

/// Waits until the pipeline takes another batch. Workers deliver the answers, so only empty batches come out.
fn make_room((sender, receiver): &mut (BatchSender, BatchReceiver)) -> fsner::Result<()> {
    loop {
        while let Some(batch) = receiver.try_recv()? {
            receiver.recycle(batch);
        }
        if sender.job_timeout(Some(Duration::ZERO))?.is_some() {
            return Ok(());
        }
        if let Some(batch) = receiver.recv()? {
            receiver.recycle(batch);
        }
    }
}

struct Delivery {
    form: Form,
    answers: oneshot::Sender<Answers>,
    timing: Timing,
    spare: Option<ring::Sender<Batch>>,
}

impl Delivery {
    fn deliver(self, batch: Batch) {
        let bytes = Vec::with_capacity(ANSWER_GROWTH * self.timing.weight);
        let mut answers = Answers { bytes, ends: Vec::with_capacity(batch.lines()), errors: Vec::new() };
        batch.for_each_answer(|renderer, record, answer| {
            answers.bytes.truncate(answers.ends.last().map_or(0, |end| end + 1));
            match (self.form, record, renderer.style().as_json()) {
                #[cfg(feature = "serve")]
                (Form::Json, None, Some(style)) => {
                    style.write_object(&mut answers.bytes, answer);
                    answers.bytes.push(b'\n');
                }
                _ => renderer.write(&mut answers.bytes, record, answer),
            }
            answers.errors.extend(answer.error.as_ref().map(|error| (answers.ends.len(), error.to_string())));
            answers.ends.push(answers.bytes.len() - 1);
        });
        _ = self.spare.map(|spare| spare.try_send(batch).is_ok());
        // Whoever asked may have left.
        _ = self.answers.send(answers);
    }
}
