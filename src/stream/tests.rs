use std::sync::mpsc;

use super::*;
use crate::{EncoderChoice, Example, Learner, Mark, Options};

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

/// A parcel large enough to be a job of its own.
fn send(inlet: &mut Inlet<Scripted>, parcel: Scripted) -> Result<()> {
    inlet.parcel()?;
    let mut parcel = parcel;
    parcel.block.push(&[b' '; 20_000]);
    inlet.send(parcel, 20_000)
}

#[test]
fn a_parcel_that_is_done_first_waits_its_turn() {
    let (mut inlet, mut outlet) = pipeline(&engine(2)).unwrap();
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
        let (mut inlet, mut outlet) = pipeline(&engine(threads)).unwrap();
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
