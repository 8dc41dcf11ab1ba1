//! `fsner bench`: measures throughput, latency, memory and the time of each stage.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use fsner::output::Renderer;
use fsner::{Block, Engine, Table};
use serde_json::json;

use crate::args::engine::{CacheArgs, EngineArgs};
use crate::io::decode::EncodingArgs;
use crate::io::lines::{Line, Lines};
use crate::io::linux::megabytes;
use crate::io::terminal::{Counting, progress};
use crate::output;

/// The most of the file that is held and used.
const MAX_BYTES: usize = 64 << 20;
const WHOLE_FILE: Duration = Duration::from_secs(u32::MAX as u64);

#[derive(clap::Args)]
pub struct Args {
    /// A table made by `fsner learn`
    table: PathBuf,
    /// One text a line; the first 64 MiB are used
    file: PathBuf,
    /// Each of the three passes over the file ends after this long
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    seconds: u64,
    /// Measure instead how fast the host can feed a GPU and print its answers, with an encoder that takes no time
    #[arg(long)]
    host: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    engine: EngineArgs,
    #[command(flatten)]
    cache: CacheArgs,
}

pub fn run(args: Args) -> Result<()> {
    crate::files::tables::check_order(&args.table, [&args.file])?;
    let texts = read(&args)?;
    if args.host {
        return measure_host(&args, &texts);
    }
    let (timeout, held) = (Duration::from_secs(args.seconds), megabytes("VmRSS:"));
    let bar = progress("Measuring", Counting::Time);
    // Each pass has an engine of its own, so that none finds the file in the cache.
    let open = || args.engine.open(Table::open(&args.table)?, args.engine.options().cache(!args.cache.no_cache));
    let started = Instant::now();
    let engine = open()?;
    engine.tag(texts.text(0))?;
    let first_result = milliseconds(started.elapsed());

    let started = Instant::now();
    let lines = stream(&engine, &texts, timeout, None)?;
    let (seconds, stats, threads) = (started.elapsed().as_secs_f64(), engine.stats(), engine.threads());
    let memory = megabytes("VmHWM:").zip(held).map(|(peak, held)| peak - held);
    drop(engine);
    let done = || (0..lines).map(|line| texts.text(line));
    let words = count_words(&texts, lines);
    let [line_rate, word_rate, byte_rate] =
        [lines, words, done().map(<[u8]>::len).sum()].map(|count| count as f64 / seconds);
    let [hits, encoded] = [stats.cache_hits, stats.encoded].map(|count| 100.0 * count as f64 / stats.texts as f64);
    let [p50, p90, p99, max] = latencies(&open()?, &texts, timeout)?;
    let [batch, encode, score] = stage_shares(&open()?, &texts, timeout);
    drop(bar);

    if args.json {
        let figures = json!({
            "lines": lines, "threads": threads, "lines_per_second": line_rate, "words_per_second": word_rate,
            "bytes_per_second": byte_rate, "cache_hit_percent": hits, "encoded_percent": encoded,
            "latency_ms": {"p50": p50, "p90": p90, "p99": p99, "max": max}, "first_result_ms": first_result,
            "memory_mb": memory, "stage_percent": {"batch": batch, "encode": encode, "score": score},
        });
        return crate::io::print(format!("{figures}\n"));
    }
    crate::io::print(format!(
        "throughput    {line_rate:.0} lines/s, {word_rate:.0} words/s, {:.2} MB/s ({lines} lines, threads: {threads})\n\
         cache         {hits:.1}% hits; {encoded:.1}% of lines went to the encoder\n\
         latency       p50 {p50:.3} ms, p90 {p90:.3} ms, p99 {p99:.3} ms, max {max:.3} ms (one line at a time)\n\
         first result  {first_result:.1} ms after starting to open the table\n\
         memory        {} at the peak, beyond the program and the file\n\
         stages        batch {batch:.1}% (tokens, cache, surface rows, subwords), encode {encode:.1}%, score {score:.1}%\n",
        byte_rate / 1e6,
        memory.map_or("unknown".into(), |memory| format!("{memory:.0} MB")),
    ))
}

fn count_words(texts: &Block, lines: usize) -> usize {
    (0..lines).flat_map(|line| texts.text(line).split(u8::is_ascii_whitespace)).filter(|word| !word.is_empty()).count()
}

/// A first pass records the encoder's answers. Later ones replay them, each with an engine whose caches are empty.
fn measure_host(args: &Args, texts: &Block) -> Result<()> {
    let open = || args.engine.open(Table::open(&args.table)?, args.engine.options().cache(false).replaying());
    let renderer = Renderer::default();
    let (bar, recorder) = (progress("Recording", Counting::Time), open()?);
    stream(&recorder, texts, WHOLE_FILE, None)?;
    drop(bar);
    let (mut times, deadline) = (Vec::new(), Instant::now() + Duration::from_secs(args.seconds));
    while times.is_empty() || Instant::now() < deadline {
        let (engine, started) = (open()?, Instant::now());
        stream(&engine, texts, WHOLE_FILE, Some(&renderer))?;
        times.push(started.elapsed());
    }
    times.sort();
    let (rate, threads) =
        (count_words(texts, texts.len()) as f64 / times[times.len() / 2].as_secs_f64(), recorder.threads());
    crate::io::print(match args.json {
        true => format!("{}\n", json!({"lines": texts.len(), "threads": threads, "words_per_second": rate})),
        false => format!("host          {rate:.0} words/s ({} lines, threads: {threads})\n", texts.len()),
    })
}

fn read(args: &Args) -> Result<Block> {
    let (mut lines, mut texts) =
        (Lines::open(std::slice::from_ref(&args.file), 16 << 20, args.encoding)?, Block::default());
    while texts.bytes() + 64 * texts.len() < MAX_BYTES && lines.wait()? {
        if let Some(Line::Text(text)) = lines.next_ready() {
            texts.push(text);
        }
    }
    ensure!(!texts.is_empty(), "{} holds no lines to tag", crate::io::input::name_of(&args.file));
    Ok(texts)
}

/// The texts from `next` on that fill a block. There are none once the time is up.
fn next_block<'a>(engine: &Engine, texts: &'a Block, next: &mut usize, deadline: Instant) -> Vec<&'a [u8]> {
    let (limit, mut bytes) = (if Instant::now() < deadline { engine.block_bytes() } else { 0 }, 0);
    let fits = |text: &&[u8]| {
        bytes += text.len();
        bytes - text.len() < limit
    };
    let block = Vec::from_iter((*next..texts.len()).map(|line| texts.text(line)).take_while(fits));
    *next += block.len();
    block
}

/// Tags on all the engine's threads, and returns how many texts that was. With a renderer, the answers are written too.
fn stream(engine: &Engine, texts: &Block, timeout: Duration, renderer: Option<&Renderer>) -> Result<usize> {
    let (mut sender, receiver) = output::stream::<output::Batch>(engine, output::Order::AsSent)?;
    std::thread::scope(|scope| {
        let feeding = scope.spawn(move || -> fsner::Result<usize> {
            let (mut next, deadline) = (0, Instant::now() + timeout);
            loop {
                let (mut batch, block) = (sender.job()?, next_block(engine, texts, &mut next, deadline));
                if block.is_empty() {
                    return Ok(next);
                }
                batch.block.clear();
                renderer.inspect(|renderer| batch.start(renderer));
                for text in block {
                    if renderer.is_some() { batch.push_text(text) } else { batch.block.push(text) }
                }
                let bytes = batch.block.bytes();
                sender.send(batch, bytes)?;
            }
        });
        // The receiver ends with this closure, which frees the feeder if a text fails.
        let mut receiver = { receiver };
        while let Some(batch) = receiver.recv()? {
            let block = &batch.block;
            (0..block.len()).try_for_each(|text| block.result(text).map(drop).map_err(Clone::clone))?;
            receiver.recycle(batch);
        }
        Ok(feeding.join().map_err(|_| anyhow!("the thread that feeds the stream died"))??)
    })
}

/// The median, the 90th and 99th percentiles and the most, in milliseconds.
fn latencies(engine: &Engine, texts: &Block, timeout: Duration) -> Result<[f64; 4]> {
    let (mut times, deadline) = (Vec::new(), Instant::now() + timeout);
    for text in (0..texts.len()).map(|line| texts.text(line)) {
        let started = Instant::now();
        engine.tag(text)?;
        times.push(started.elapsed());
        if started > deadline {
            break;
        }
    }
    times.sort();
    Ok([50, 90, 99, 100].map(|percent| milliseconds(times[(times.len() * percent).div_ceil(100) - 1])))
}

/// Each stage's share of one thread's time, in percent.
fn stage_shares(engine: &Engine, texts: &Block, timeout: Duration) -> [f64; 3] {
    let (mut block, mut next, deadline, mut sums) = (Block::default(), 0, Instant::now() + timeout, [0.0; 3]);
    while let Some(lines) = Some(next_block(engine, texts, &mut next, deadline)).filter(|lines| !lines.is_empty()) {
        block.clear();
        lines.into_iter().for_each(|text| block.push(text));
        sums.iter_mut().zip(engine.time_block(&mut block)).for_each(|(sum, time)| *sum += time.as_secs_f64());
    }
    sums.map(|sum| 100.0 * sum / sums.iter().sum::<f64>())
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
