use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::jobs::{Inlet, PARCELS_PER_THREAD, jobs};
use crate::encoder::Encoder;
use crate::encoder::fake::FakeEncoder;
use crate::tagger::{Block, Model, Parcel, Shared};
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

impl Parcel for Scripted {
    fn block(&mut self) -> &mut Block {
        &mut self.block
    }

    fn pack(&mut self) {
        assert!(!self.fatal, "parcel {} is fatal", self.number);
        self.opens = None;
        _ = self.gate.take().map(|gate| gate.recv());
    }
}

/// A parcel large enough to be a task of its own.
fn send(inlet: &mut Inlet<Scripted>, parcel: Scripted) -> Result<()> {
    inlet.parcel()?;
    let mut parcel = parcel;
    parcel.block.push(&[b' '; 20_000]);
    inlet.send(parcel, 20_000)
}

#[test]
fn a_parcel_that_is_done_first_waits_its_turn() {
    let (mut inlet, mut outlet) = jobs(&engine(2).0).unwrap();
    let (opens, gate) = mpsc::channel();
    send(&mut inlet, Scripted { number: 0, gate: Some(gate), ..Scripted::default() }).unwrap();
    send(&mut inlet, Scripted { number: 1, ..Scripted::default() }).unwrap();
    send(&mut inlet, Scripted { number: 2, opens: Some(opens), ..Scripted::default() }).unwrap();
    drop(inlet);
    let numbers: Vec<usize> = std::iter::from_fn(|| outlet.recv().unwrap()).map(|parcel| parcel.number).collect();
    assert_eq!(numbers, [0, 1, 2]);
}

#[test]
fn a_stage_that_dies_is_an_error_at_both_ends_after_all_that_came_before() {
    for threads in [1, 3] {
        let (mut inlet, mut outlet) = jobs(&engine(threads).0).unwrap();
        let feeding = std::thread::spawn(move || {
            (0..).try_for_each(|number| {
                send(&mut inlet, Scripted { number, fatal: number == 20, ..Scripted::default() })
            })
        });
        for number in 0..20 {
            let parcel = outlet.recv().unwrap().unwrap();
            assert_eq!(parcel.number, number);
            outlet.recycle(parcel);
        }
        assert!(outlet.recv().err().unwrap().to_string().contains("parcel 20 is fatal"));
        assert_eq!(feeding.join().unwrap().unwrap_err().kind(), ErrorKind::Stopped);
    }
}

#[test]
fn a_full_stream_pushes_back_until_a_result_is_taken() {
    let (mut sender, mut receiver) = engine(1).stream().unwrap();
    let taken = (0..10_000).take_while(|_| sender.try_send("port 80 open").unwrap()).count();
    assert_eq!(taken, PARCELS_PER_THREAD);
    assert_eq!(receiver.next().unwrap().unwrap().len(), 1);
    assert!(sender.try_send("port 80 open").unwrap());
    drop(receiver);
    assert_eq!(sender.send("port 80 open").unwrap_err().kind(), ErrorKind::Stopped);
}

/// A table that finds the names of two cities, and an engine that runs it on the fake encoder.
fn fake_engine(threads: usize) -> Engine {
    let lines =
        ["we flew to [Oslo](city) today", "[Lima](city) is far", "see [Oslo](city) and [Lima](city)", "no more"];
    let encoder: Arc<dyn Encoder> = Arc::new(FakeEncoder::default());
    let examples = lines.map(|line| Example::from_markup(line).unwrap());
    let table = Learner::new().learn_with(&examples, |_| Ok(Some(encoder.clone()))).unwrap().0;
    Engine(Shared::new(Model::new(table, Some(encoder)).unwrap(), Options::new().threads(threads).cache(false)))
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
