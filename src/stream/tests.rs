//! Tests of a stream's order, back-pressure and failures.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier, mpsc};
use std::time::Duration;

use super::jobs::{JOBS_PER_THREAD, JobSender, Order, jobs};
use crate::encoder::Encoder;
use crate::encoder::fake::FakeEncoder;
use crate::tagger::{Block, Job, Model, Shared};
use crate::{EncoderChoice, Engine, ErrorKind, Example, Learner, Mark, Options, Result};

fn engine(threads: usize) -> Engine {
    let example = Example::new("port 22 open", vec![Mark { start: 5, end: 7, label: "port".into() }]).unwrap();
    let table = Learner::new().encoder(EncoderChoice::None).learn(&[example]).unwrap().0;
    Engine::new(table, &Options::new().threads(threads)).unwrap()
}

/// Holds up its worker until told, or kills it.
#[derive(Default)]
struct Scripted {
    block: Block,
    number: usize,
    gate: Option<mpsc::Receiver<()>>,
    opens: Option<mpsc::Sender<()>>,
    fatal: bool,
}

impl Job for Scripted {
    fn block(&mut self) -> &mut Block {
        &mut self.block
    }

    fn after(&mut self) {
        assert!(!self.fatal, "this job is fatal");
        self.opens = None;
        _ = self.gate.take().map(|gate| gate.recv());
    }
}

/// A job large enough to be a task of its own.
fn send(sender: &mut JobSender<Scripted>, job: Scripted) -> Result<()> {
    sender.job()?;
    let mut job = job;
    job.block.push(&[b' '; 20_000]);
    sender.send(job, 20_000)
}

#[test]
fn a_job_that_is_done_first_waits_its_turn() {
    let (mut sender, mut receiver) = jobs(&engine(2).0, Order::AsSent).unwrap();
    let (opens, gate) = mpsc::channel();
    send(&mut sender, Scripted { number: 0, gate: Some(gate), ..Scripted::default() }).unwrap();
    send(&mut sender, Scripted { number: 1, ..Scripted::default() }).unwrap();
    send(&mut sender, Scripted { number: 2, opens: Some(opens), ..Scripted::default() }).unwrap();
    drop(sender);
    let numbers: Vec<usize> = std::iter::from_fn(|| receiver.recv().unwrap()).map(|job| job.number).collect();
    assert_eq!(numbers, [0, 1, 2]);
}

#[test]
fn a_stage_that_dies_is_an_error_at_both_ends_after_all_that_came_before() {
    for threads in [1, 3] {
        let (mut sender, mut receiver) = jobs(&engine(threads).0, Order::AsSent).unwrap();
        let feeding = std::thread::spawn(move || {
            (0..).try_for_each(|number| {
                send(&mut sender, Scripted { number, fatal: number == 20, ..Scripted::default() })
            })
        });
        for number in 0..20 {
            let job = receiver.recv().unwrap().unwrap();
            assert_eq!(job.number, number);
            receiver.recycle(job);
        }
        assert!(receiver.recv().err().unwrap().to_string().contains("this job is fatal"));
        assert_eq!(feeding.join().unwrap().unwrap_err().kind(), ErrorKind::Stopped);
    }
}

#[test]
fn a_full_stream_pushes_back_until_a_result_is_taken() {
    let (mut sender, mut receiver) = engine(1).stream().unwrap();
    let taken = (0..10_000).take_while(|_| sender.try_send("port 80 open").unwrap()).count();
    assert_eq!(taken, JOBS_PER_THREAD);
    assert_eq!(receiver.next().unwrap().unwrap().len(), 1);
    assert!(sender.try_send("port 80 open").unwrap());
    drop(receiver);
    assert_eq!(sender.send("port 80 open").unwrap_err().kind(), ErrorKind::Stopped);
}

/// A table that finds the names of two cities, and an engine that runs it on the fake encoder.
fn fake_engine(threads: usize) -> Engine {
    engine_on(FakeEncoder::default(), threads)
}

fn engine_on(running: FakeEncoder, threads: usize) -> Engine {
    let lines =
        ["we flew to [Oslo](city) today", "[Lima](city) is far", "see [Oslo](city) and [Lima](city)", "no more"];
    let encoder: Arc<dyn Encoder> = Arc::new(FakeEncoder::default());
    let examples = lines.map(|line| Example::from_markup(line).unwrap());
    let table = Learner::new().learn_with(&examples, |_, _| Ok(Some(encoder.clone()))).unwrap().0;
    Engine(Shared::new(
        Model::new(table, Some(Arc::new(running)), &Options::new().cache(false)).unwrap(),
        Options::new().threads(threads),
    ))
}

#[test]
fn a_text_of_many_windows_loses_no_span_and_keeps_its_place() {
    for threads in [1, 3] {
        let (mut sender, receiver) = fake_engine(threads).stream().unwrap();
        let counts = [1, 300, 0, 2, 40];
        counts.iter().for_each(|&count| sender.send("we flew to Oslo today ".repeat(count)).unwrap());
        drop(sender);
        assert_eq!(Vec::from_iter(receiver.map(|spans| spans.unwrap().len())), counts);
    }
}

#[test]
fn an_encoder_that_fails_costs_its_own_texts_and_the_stream_goes_on() {
    let (mut sender, mut receiver) = fake_engine(2).stream().unwrap();
    assert!(receiver.next_timeout(Duration::from_millis(1)).is_pending());
    sender.send("fail in Oslo").unwrap();
    assert_eq!(receiver.next().unwrap().unwrap_err().kind(), ErrorKind::Runtime);
    assert!(sender.send_timeout("Lima is far", Duration::from_secs(60)).unwrap());
    assert_eq!(receiver.next().unwrap().unwrap().len(), 1);
}

fn document(sentences: usize) -> String {
    let sentences = (0..sentences).map(|at| format!("we flew to {} on day {at} ", ["Oslo", "Lima", "sleep"][at % 3]));
    sentences.collect()
}

#[test]
fn a_long_text_is_encoded_by_all_threads_at_once_and_gets_the_spans_of_a_direct_call() {
    let direct = fake_engine(1).tag(document(3000)).unwrap();
    assert!(direct.len() >= 2000);
    for threads in [1, 2, 5] {
        // The first batches end only once every thread holds one.
        let (count, all) = (AtomicUsize::new(0), Barrier::new(threads));
        let meet = move || _ = (count.fetch_add(1, Ordering::Relaxed) < threads).then(|| all.wait());
        let (mut sender, receiver) = engine_on(FakeEncoder::calling(meet), threads).stream().unwrap();
        sender.send(document(3000)).unwrap();
        drop(sender);
        let [spans] = &Vec::from_iter(receiver)[..] else { panic!("one text has one answer") };
        assert!(spans.as_ref().unwrap().iter().eq(direct.iter()));
    }
}

#[test]
fn batches_that_were_under_way_when_one_failed_are_not_scored_for_later_texts() {
    // The first text fills a round, of which several batches are out when its first fails. The second starts the next.
    let failing = format!("fail in Oslo today. {}", "we flew to Oslo today. ".repeat(5500));
    let sound = "we flew to sleep today. we flew to Lima today. ".repeat(3000);
    let engine = fake_engine(1);
    let (mut sender, mut receiver) = jobs::<Block>(&engine.0, Order::AsSent).unwrap();
    let mut block = sender.job_timeout(None).unwrap().expect("the stream has room");
    [&failing, &sound].iter().for_each(|text| block.push(text.as_bytes()));
    sender.send(block, failing.len() + sound.len()).unwrap();
    let block = receiver.recv().unwrap().unwrap();
    assert_eq!(block.owned_result(0).unwrap_err().kind(), ErrorKind::Runtime);
    let (streamed, direct) = (block.owned_result(1).unwrap(), engine.tag(&sound).unwrap());
    assert!(direct.len() >= 3000);
    assert_eq!(streamed.len(), direct.len());
    assert!(streamed.iter().eq(direct.iter()));
}

#[test]
fn short_texts_pass_a_long_one_on_a_single_thread() {
    let (allow, allowed) = crossbeam_channel::unbounded::<()>();
    let engine = engine_on(FakeEncoder::calling(move || _ = allowed.recv()), 1);
    let (mut sender, mut receiver) = jobs::<Block>(&engine.0, Order::AsFinished).unwrap();
    let mut send = |text: &str| {
        let mut block = sender.job_timeout(Some(Duration::ZERO)).unwrap().expect("the stream has room");
        block.push(text.as_bytes());
        sender.send(block, text.len()).unwrap();
    };
    // The long text makes hundreds of batches, and only ten may run.
    ["Lima is far", &document(5000), "see Oslo"].into_iter().for_each(&mut send);
    (0..10).for_each(|_| allow.send(()).unwrap());
    let mut next = || receiver.recv().unwrap().unwrap().text(0).len();
    assert_eq!([next(), next()], [11, 8]);
    drop(allow);
    assert_eq!(next(), document(5000).len());
}

#[test]
fn a_batch_that_fails_in_the_midst_of_a_long_text_is_that_texts_error() {
    let (mut sender, mut receiver) = fake_engine(3).stream().unwrap();
    sender.send([document(1000), "fail".into(), document(1000)].join(" ")).unwrap();
    assert_eq!(receiver.next().unwrap().unwrap_err().kind(), ErrorKind::Runtime);
    sender.send("Lima is far").unwrap();
    assert_eq!(receiver.next().unwrap().unwrap().len(), 1);
}

#[test]
fn a_panic_costs_its_own_text_on_every_way_in_and_quotes_none_of_it() {
    let long = [document(1000), "panic in Oslo".into(), document(1000)].join(" ");
    let texts = ["Lima is far", "panic in Oslo", &document(30), &long, "see Oslo"];
    let calm = Vec::from_iter(texts.map(|text| (!text.contains("panic")).then(|| fake_engine(1).tag(text).unwrap())));
    for threads in [1, 3] {
        let engine = fake_engine(threads);
        let (mut sender, receiver) = engine.stream().unwrap();
        let streamed = std::thread::scope(|scope| {
            scope.spawn(move || texts.iter().for_each(|text| sender.send(text).unwrap()));
            receiver.collect()
        });
        let singly = Vec::from_iter(texts.map(|text| engine.tag(text)));
        for results in [streamed, engine.tag_batch(texts), singly] {
            assert_eq!(results.len(), texts.len());
            for (result, calm) in results.iter().zip(&calm) {
                match (result, calm) {
                    (Ok(spans), Some(calm)) => assert!(!spans.is_empty() && spans.iter().eq(calm.iter())),
                    (Err(error), None) => {
                        assert!(error.kind() == ErrorKind::Internal && !error.to_string().contains("state of"))
                    }
                    _ => panic!("{result:?}, where {calm:?} is due"),
                }
            }
        }
    }
}
