//! A moving average of the engine's throughput while it is busy, which decides how much a service takes on.

use std::sync::Arc;
use std::time::Instant;

use fsner::Engine;
use parking_lot::Mutex;

/// The pace is an average over about this much busy time.
const MEMORY_SECONDS: f64 = 1.0;

pub struct Throughput(Arc<Mutex<Sums>>);

/// Bytes done and the busy time that they took, both fading.
struct Sums {
    under_way: usize,
    since: Instant,
    seconds: f64,
    bytes: f64,
}

impl Throughput {
    /// A cautious guess, which the first batches outweigh.
    pub fn of(engine: &Engine) -> Self {
        let guess = if engine.table().encoder_name().is_some() { 20e3 } else { 20e6 } * engine.threads() as f64;
        Self(Arc::new(Mutex::new(Sums { under_way: 0, since: Instant::now(), seconds: 0.05, bytes: 0.05 * guess })))
    }

    pub fn bytes_per_second(&self) -> f64 {
        let sums = self.0.lock();
        sums.bytes / sums.seconds
    }

    /// Counts a batch of about `weight` bytes as under way.
    pub fn time(&self, weight: usize) -> Timing {
        let mut sums = self.0.lock();
        if sums.under_way == 0 {
            sums.since = Instant::now();
        }
        sums.under_way += 1;
        Timing { sums: Arc::clone(&self.0), weight }
    }
}

/// Counts its batch as done when dropped.
pub struct Timing {
    sums: Arc<Mutex<Sums>>,
    pub weight: usize,
}

impl Drop for Timing {
    fn drop(&mut self) {
        let mut sums = self.sums.lock();
        let now = Instant::now();
        let seconds = (now - std::mem::replace(&mut sums.since, now)).as_secs_f64();
        let kept = (-seconds / MEMORY_SECONDS).exp();
        sums.seconds = sums.seconds * kept + seconds;
        sums.bytes = sums.bytes * kept + self.weight as f64;
        sums.under_way -= 1;
    }
}
