//! Prometheus metrics. No client's text can add a name or a line to them.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use hyper::StatusCode;
use parking_lot::Mutex;

use super::Server;

/// The upper bounds of the latency buckets, in seconds.
const BOUNDS: [f64; 15] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0];

pub struct Metrics {
    pub lines: AtomicUsize,
    pub errors: AtomicUsize,
    requests: Mutex<BTreeMap<(&'static str, u16), u64>>,
    latencies: Mutex<BTreeMap<&'static str, Histogram>>,
}

#[derive(Default)]
struct Histogram {
    /// How many took no longer than each bound.
    within: [u64; BOUNDS.len()],
    count: u64,
    seconds: f64,
}

impl Default for Metrics {
    fn default() -> Self {
        let [lines, errors] = Default::default();
        // A rate needs the zero that a series started from.
        let latencies = Mutex::new(["tag", "relay"].map(|route| (route, Histogram::default())).into());
        Self { lines, errors, requests: Mutex::default(), latencies }
    }
}

impl Metrics {
    pub fn count_request(&self, route: &'static str, status: StatusCode) {
        *self.requests.lock().entry((route, status.as_u16())).or_default() += 1;
    }

    pub fn timer(self: &Arc<Self>, route: &'static str, started: Instant) -> Timer {
        Timer { metrics: Arc::clone(self), route, started }
    }
}

/// Records a request's latency when dropped.
pub struct Timer {
    metrics: Arc<Metrics>,
    route: &'static str,
    started: Instant,
}

impl Drop for Timer {
    fn drop(&mut self) {
        let seconds = self.started.elapsed().as_secs_f64();
        let mut latencies = self.metrics.latencies.lock();
        let histogram = latencies.entry(self.route).or_default();
        histogram.within.iter_mut().zip(BOUNDS).for_each(|(count, bound)| *count += u64::from(seconds <= bound));
        histogram.count += 1;
        histogram.seconds += seconds;
    }
}

/// Prometheus's text format.
#[derive(Default)]
struct Report {
    text: String,
    family: &'static str,
}

impl Report {
    fn family(&mut self, name: &'static str, kind: &str, help: &str) -> &mut Self {
        self.family = name;
        _ = writeln!(self.text, "# HELP fsner_{name} {help}\n# TYPE fsner_{name} {kind}");
        self
    }

    /// `suffix` is what follows the family's name: more of a name, and labels.
    fn sample(&mut self, suffix: &str, value: impl Display) {
        _ = writeln!(self.text, "fsner_{}{suffix} {value}", self.family);
    }

    fn counter(&mut self, name: &'static str, help: &str, value: impl Display) {
        self.family(name, "counter", help).sample("", value);
    }

    fn gauge(&mut self, name: &'static str, help: &str, value: impl Display) {
        self.family(name, "gauge", help).sample("", value);
    }
}

pub fn report(server: &Server) -> String {
    let Server { metrics, tagger, limiter, reloads, .. } = server;
    let (stats, table, (requests, bytes)) = (tagger.engine.stats(), tagger.engine.table(), limiter.queue());
    let mut out = Report::default();
    out.counter("lines_total", "Texts and records answered.", metrics.lines.load(Relaxed));
    out.counter("errors_total", "Lines answered with an error.", metrics.errors.load(Relaxed));
    out.counter("exact_lines_total", "Lines that patterns parsed exactly.", stats.exact);
    out.counter("unfamiliar_lines_total", "Lines unlike any example.", stats.unfamiliar);
    out.counter("cache_hits_total", "Lines answered from the cache.", stats.cache_hits);
    out.gauge("queue_requests", "Requests accepted and not yet answered.", requests);
    out.gauge("queue_seconds", "Their work, at the recent pace.", bytes as f64 / tagger.throughput.bytes_per_second());
    out.gauge("held_bytes", "Memory set aside for bodies and answers.", limiter.held_bytes());
    out.gauge("table_revision", "The revision of the running table.", table.revision());
    out.counter("failed_reloads_total", "New tables that were refused.", reloads.failed());

    out.family("requests_total", "counter", "Requests, by route and status.");
    for ((route, status), count) in &*metrics.requests.lock() {
        out.sample(&format!("{{route=\"{route}\",status=\"{status}\"}}"), count);
    }
    out.family(
        "request_duration_seconds",
        "histogram",
        "Latency of requests that were served, from head to last byte.",
    );
    for (route, histogram) in &*metrics.latencies.lock() {
        for (bound, count) in BOUNDS.iter().zip(histogram.within) {
            out.sample(&format!("_bucket{{route=\"{route}\",le=\"{bound}\"}}"), count);
        }
        out.sample(&format!("_bucket{{route=\"{route}\",le=\"+Inf\"}}"), histogram.count);
        out.sample(&format!("_sum{{route=\"{route}\"}}"), histogram.seconds);
        out.sample(&format!("_count{{route=\"{route}\"}}"), histogram.count);
    }
    out.text
}
