//! How do many requests share one engine? Each cuts its texts into batches and queues them for one pipeline, whose
//! workers join small ones. The queue is fair, so a large request and a small one take turns.

use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use fsner::Engine;
use fsner::internal::{Block, Inlet, Outlet, Parcel, pipeline};
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use super::Service;
use crate::batch::Batch;
use crate::render::Renderer;

/// What a record weighs beyond its bytes, so that a run of empty ones is bounded too.
pub const RECORD_WEIGHT: usize = 16;

/// The pace is an average over about this much busy time.
const PACE_MEMORY_SECONDS: f64 = 1.0;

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
#[derive(Default)]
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
    pub renderer: Arc<Renderer>,
    queue: mpsc::Sender<Order>,
    pace: Arc<Mutex<Pace>>,
}

/// The thread that feeds the pipeline.
pub struct Feeder(JoinHandle<Result<()>>);

impl Feeder {
    /// Waits for it to end, which it does once the tagger is dropped.
    pub fn join(self) -> Result<()> {
        self.0.join().map_err(|_| anyhow!("the thread that feeds the engine died"))?
    }
}

impl Tagger {
    pub fn start(Service { engine, renderer }: Service) -> Result<(Self, Feeder)> {
        let (queue, orders) = mpsc::channel(engine.threads());
        let (stream, own) = (pipeline(&engine)?, engine.clone());
        let thread = std::thread::Builder::new().name("fsner-feed".into()).spawn(move || feed(&own, stream, orders))?;
        // A cautious guess, which the first batches outweigh.
        let guess = if engine.table().encoder_name().is_some() { 20e3 } else { 20e6 } * engine.threads() as f64;
        let pace = Pace { under_way: 0, since: Instant::now(), seconds: 0.05, bytes: 0.05 * guess };
        Ok((Self { engine, renderer, queue, pace: Arc::new(Mutex::new(pace)) }, Feeder(thread)))
    }

    pub fn batch(&self) -> Batch {
        let mut batch = Batch::default();
        batch.start(&self.renderer);
        batch
    }

    /// Queues a batch that holds about `weight` bytes, once it is its turn.
    pub async fn submit(&self, batch: Batch, weight: usize, form: Form) -> Pending {
        let (answers, pending) = oneshot::channel();
        if let Ok(place) = self.queue.reserve().await {
            self.pace.lock().begin();
            let timing = Timing { pace: Arc::clone(&self.pace), weight };
            place.send(Order { batch, delivery: Some(Delivery { form, answers, timing }) });
        }
        pending
    }

    /// How fast the engine has been of late, while it had work.
    pub fn bytes_per_second(&self) -> f64 {
        let pace = self.pace.lock();
        pace.bytes / pace.seconds
    }

    /// Ends only if no batch can be tagged any more.
    pub async fn broken(&self) {
        self.queue.closed().await;
    }
}

fn feed(engine: &Engine, mut stream: (Inlet<Order>, Outlet<Order>), mut orders: mpsc::Receiver<Order>) -> Result<()> {
    while let Some(order) = orders.blocking_recv() {
        // What kills a stage costs the batches that were under way, which their senders can send again.
        if let Err(error) = make_room(&mut stream) {
            log::error!("{error}; starting the stages anew");
            stream = pipeline(engine)?;
        }
        let weight = order.delivery.as_ref().map_or(0, |delivery| delivery.timing.weight);
        stream.0.send(order, weight)?;
    }
    Ok(())
}

/// Waits until the pipeline takes another order. Workers deliver the answers, so only empty orders come out.
fn make_room((inlet, outlet): &mut (Inlet<Order>, Outlet<Order>)) -> fsner::Result<()> {
    loop {
        while let Some(order) = outlet.try_recv()? {
            outlet.recycle(order);
        }
        if inlet.parcel_within(Some(Duration::ZERO))?.is_some() {
            return Ok(());
        }
        if let Some(order) = outlet.recv()? {
            outlet.recycle(order);
        }
    }
}

#[derive(Default)]
struct Order {
    batch: Batch,
    delivery: Option<Delivery>,
}

struct Delivery {
    form: Form,
    answers: oneshot::Sender<Answers>,
    timing: Timing,
}

impl Parcel for Order {
    fn block(&mut self) -> &mut Block {
        self.batch.block()
    }

    fn unpack(&mut self) {
        self.batch.unpack();
    }

    fn pack(&mut self) {
        let Self { batch, delivery: Some(delivery) } = std::mem::take(self) else { return };
        let mut answers = Answers::default();
        batch.for_each_answer(|renderer, object, answer| {
            if let Some(error) = &answer.error {
                answers.errors.push((answers.ends.len(), error.clone()));
            }
            match (delivery.form, object) {
                #[cfg(feature = "serve")]
                (Form::Json, None) => {
                    renderer.write_record(&mut answers.bytes, answer);
                    answers.bytes.push(b'\n');
                }
                _ => renderer.write(&mut answers.bytes, object, answer),
            }
            answers.ends.push(answers.bytes.len() - 1);
        });
        // Whoever asked may have left.
        _ = delivery.answers.send(answers);
    }
}

/// Bytes done and the busy time that they took, both fading.
struct Pace {
    under_way: usize,
    since: Instant,
    seconds: f64,
    bytes: f64,
}

impl Pace {
    fn begin(&mut self) {
        if self.under_way == 0 {
            self.since = Instant::now();
        }
        self.under_way += 1;
    }
}

/// Counts a batch as done when dropped.
struct Timing {
    pace: Arc<Mutex<Pace>>,
    weight: usize,
}

impl Drop for Timing {
    fn drop(&mut self) {
        let mut pace = self.pace.lock();
        let now = Instant::now();
        let seconds = (now - std::mem::replace(&mut pace.since, now)).as_secs_f64();
        let kept = (-seconds / PACE_MEMORY_SECONDS).exp();
        pace.seconds = pace.seconds * kept + seconds;
        pace.bytes = pace.bytes * kept + self.weight as f64;
        pace.under_way -= 1;
    }
}
