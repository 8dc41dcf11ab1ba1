//! What no real device can be made to do on demand: run out of memory, fail a capture, and spoil its cache.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use super::start::{with_cache, with_graphs};
use super::*;
use crate::encoder::builtin;
use crate::encoder::graph::device;
use crate::encoder::model::embeddings::Embeddings;
use crate::encoder::model::folder::Stored;
use crate::encoder::model::weights::Weights;
use crate::encoder::runtime::loader::load_runtime;
use crate::{Device, Options, Speed};

const FULL: &str = "Failed to allocate memory for requested buffer of size 6291456";

#[test]
fn a_cache_that_fails_the_start_is_emptied_and_used_again() {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, builds) = (scratch.path().join("cache"), Cell::new(0));
    let start = |cache: Option<&Path>| {
        let engine = cache.unwrap().join("engine");
        match std::fs::read(&engine) {
            Ok(bytes) if bytes != b"whole" => fail!(Runtime, "cannot deserialise the engine"),
            Ok(_) => {}
            Err(_) => builds.set(builds.get() + 1),
        }
        std::fs::write(engine, "whole").map_err(died)
    };
    with_cache(Some(folder.clone()), start).unwrap();
    with_cache(Some(folder.clone()), start).unwrap();
    assert_eq!(builds.get(), 1);
    std::fs::write(folder.join("engine"), "torn").unwrap();
    with_cache(Some(folder.clone()), start).unwrap();
    assert_eq!(builds.get(), 2);
    assert!(with_cache(Some(folder.join("engine/unwritable")), |cache| Ok(cache.is_none())).unwrap());
}

#[test]
fn a_failed_capture_costs_only_the_graphs_and_never_the_device() {
    let cuda = Options::new().device(Device::Cuda).hardware;
    let start = |hardware: Hardware| if hardware.cuda_graphs { fail!(Runtime, "capture failed") } else { Ok(hardware) };
    assert_eq!(with_graphs(cuda, start).unwrap(), Hardware { cuda_graphs: false, ..cuda });
    let broken = with_graphs(cuda, |hardware| -> Result<()> { fail!(Runtime, "no {}", hardware.device) });
    assert_eq!(broken.unwrap_err().to_string(), "no cuda");
}

pub(super) fn runtime() -> Runtime {
    load_runtime(None).unwrap_or_else(|_| {
        // `cargo test` has built the program, which fetches the runtime.
        let program = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("fsner");
        std::process::Command::new(program).arg("runtime").status().unwrap();
        load_runtime(None).unwrap()
    })
}

/// The plan of an encoder with no layers, and its embeddings.
fn shallow() -> (Plan, Embeddings) {
    let Stored::Tensors(config, tensors) =
        builtin::folder(crate::encoder::Request::builtin(Speed::Accurate)).unwrap().stored
    else {
        unreachable!()
    };
    let (runtime, weights) = (runtime(), Weights { config: &config, tensors: &tensors });
    let embeddings = Embeddings::read(weights, 64, 0).unwrap();
    let (graph, hardware) = (device::encoder(weights, &embeddings, &[0], false).unwrap(), Options::new().hardware);
    (Plan { runtime, hardware, graph, hidden_size: config.hidden_size, buckets: buckets::buckets(64) }, embeddings)
}

#[test]
fn warming_settles_for_the_buckets_that_fit() {
    let (plan, _) = shallow();
    let (mut runner, mut refusals) = (Runner::start(&plan, plan.hardware, None).unwrap(), 2);
    let run = |_: &mut _, _: &_, _: &_| {
        refusals -= 1;
        if refusals >= 0 { fail!(Runtime, "{FULL}") } else { Ok(()) }
    };
    runner.warm(run).unwrap();
    assert_eq!(runner.max_size, buckets::LARGE / 4);
    assert!(is_out_of_memory(&runner.warm(|_, _, _| fail!(Runtime, "{FULL}")).unwrap_err()));
}

#[test]
fn running_out_of_memory_splits_the_batch_or_fails_it_and_never_hangs() {
    let ((plan, embeddings), memory) = (shallow(), Arc::new(AtomicUsize::new(200)));
    let (buckets, room, hidden_size) = (plan.buckets.clone(), memory.clone(), plan.hidden_size);
    let run = move |runner: &mut Runner, task: &Task, staging: &mut Staging| {
        if buckets[task.bucket].size() > room.load(Relaxed) {
            fail!(Runtime, "{FULL}")
        } else {
            runner.run(task, staging)
        }
    };
    let accelerator = Accelerator::start(plan, run).unwrap();
    // Some windows have more tokens than any bucket has subwords.
    let (mut batch, mut expected) = (Batch { starts: vec![0], token_starts: vec![0], ..Batch::default() }, Vec::new());
    for window in 0..300_u16 {
        let (length, tokens) = (4 + window % 20, 1 + window % 3 * 40);
        let (ids, cases) =
            (Vec::from_iter((0..length).map(|at| u32::from(1000 + window + at))), vec![2; length.into()]);
        let mut states = vec![0.0; ids.len() * hidden_size];
        embeddings.embed(&ids, &cases, &mut states);
        for start in (0..tokens).map(|token| 1 + token % (length - 3)) {
            batch.tokens.push([start, start + 2]);
            let pair = &states[usize::from(start) * hidden_size..];
            expected.extend((0..hidden_size).map(|at| (pair[at] + pair[hidden_size + at]) / 2.0));
        }
        batch.ids.extend(ids);
        batch.cases.extend(cases);
        batch.starts.push(batch.ids.len() as i32);
        batch.token_starts.push(batch.tokens.len());
    }
    let is_right = |batch: &Batch| {
        batch.states.len() == expected.len() && batch.states.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4)
    };
    accelerator.run(&mut batch, None).unwrap();
    assert!(is_right(&batch) && accelerator.max_size.load(Relaxed) <= 200);

    memory.store(0, Relaxed);
    for _ in 0..2 * STAGINGS {
        let error = accelerator.run(&mut batch, None).unwrap_err();
        assert!(error.kind() == ErrorKind::Device && error.to_string().contains(FULL));
    }
    memory.store(200, Relaxed);
    batch.states.clear();
    accelerator.run(&mut batch, None).unwrap();
    assert!(is_right(&batch));
}
