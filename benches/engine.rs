//! Benchmark of the overheads around the encoder. Each figure is a ratio of two ways that take turns in one process.
//!
//!     cargo bench --bench engine -- overheads TABLE FILE [PREFIX/lib/libfsner.so]
//!     cargo bench --bench engine -- vectors ENCODER PRECISION TEXT...      (for hidden_states.py)

use std::error::Error;
use std::ffi::{CString, c_char, c_void};
use std::hint::black_box;
use std::ptr::null_mut;
use std::time::{Duration, Instant};

use fsner::internal::train::Embedder;
use fsner::{Block, Engine, Options, Speed};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    match &words[..] {
        [command, table, file, library @ ..] if command == "overheads" => overheads(table, file, library.first()),
        [command, encoder, precision, texts @ ..] if command == "vectors" => {
            let options = Options::new().precision(precision.parse()?);
            let vectors = Embedder::open(Some(encoder.as_ref()), Speed::Accurate, &options)?.vectors(texts)?;
            println!("{:?}", vectors.concat());
            Ok(())
        }
        _ => {
            println!("see benches/engine.rs for its arguments");
            Ok(())
        }
    }
}

fn time(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// The median, over runs of lines, of the first way's time over the second's. They take turns at going first.
fn ratio(runs: &[&[&str]], mut a: impl FnMut(&[&str]) -> Duration, mut b: impl FnMut(&[&str]) -> Duration) -> f64 {
    let pairs = runs.iter().enumerate().map(|(turn, run)| {
        let early = (turn % 2 == 0).then(|| b(run));
        a(run).div_duration_f64(early.unwrap_or_else(|| b(run)))
    });
    let mut ratios: Vec<f64> = pairs.collect();
    ratios.sort_by(f64::total_cmp);
    ratios[ratios.len() / 2]
}

fn overheads(table: &str, file: &str, library: Option<&String>) -> Result<()> {
    let text = std::fs::read_to_string(file)?;
    let lines: Vec<&str> = text.lines().collect();
    let runs: Vec<&[&str]> = lines.chunks(lines.len().div_ceil(21).max(1)).collect();
    let engine = Engine::open(table, &Options::new().threads(1).cache(false))?;
    let direct = |run: &[&str]| time(|| run.iter().for_each(|line| drop(black_box(engine.tag(line)))));
    let (mut sender, mut receiver) = engine.stream()?;

    if engine.table().encoder_name().is_some() {
        let streamed = |run: &[&str]| {
            time(|| {
                std::thread::scope(|scope| {
                    scope.spawn(|| run.iter().for_each(|line| sender.send(line).expect("the stream runs")));
                    receiver.by_ref().take(run.len()).for_each(drop);
                });
            })
        };
        let encoded = |run: &[&str]| {
            let mut block = Block::default();
            run.iter().for_each(|line| block.push(line.as_bytes()));
            engine.time_block(&mut block)[1]
        };
        println!("the whole stream against its encoder's runs alone: {:.3}x the time", ratio(&runs, streamed, encoded));
    }
    let lone = |run: &[&str]| time(|| run.iter().for_each(|line| drop((sender.send(line), receiver.next()))));
    println!("a lone line through the stream against a direct call: {:.3}x the latency", ratio(&runs, lone, direct));

    if let Some(library) = library {
        // SAFETY: the library is libfsner, and its functions are called as fsner.h declares them.
        let through_c = unsafe {
            type Handle = *mut c_void;
            let library = Box::leak(Box::new(libloading::Library::new(library)?));
            let options = library.get::<unsafe extern "C" fn() -> Handle>("fsner_options_new")?();
            library.get::<unsafe extern "C" fn(Handle, bool, Handle) -> i32>("fsner_options_set_cache")?(
                options,
                false,
                null_mut(),
            );
            let open = library
                .get::<unsafe extern "C" fn(*const c_char, Handle, &mut Handle, Handle) -> i32>("fsner_engine_open")?;
            let tag = *library.get::<unsafe extern "C" fn(Handle, *const u8, usize, &mut Handle, Handle) -> i32>(
                "fsner_engine_tag",
            )?;
            let free = *library.get::<unsafe extern "C" fn(Handle)>("fsner_spans_free")?;
            let (mut engine, mut spans) = (null_mut(), null_mut());
            assert_eq!(open(CString::new(table)?.as_ptr(), options, &mut engine, null_mut()), 0);
            move |run: &[&str]| {
                time(|| {
                    for line in run {
                        assert_eq!(tag(engine, line.as_ptr(), line.len(), &mut spans, null_mut()), 0);
                        free(spans);
                    }
                })
            }
        };
        println!("a call through C against the same call in Rust: {:.3}x the time", ratio(&runs, through_c, direct));
    }
    Ok(())
}
