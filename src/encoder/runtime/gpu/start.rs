//! Starting a device, and what is tried when that fails: an empty TensorRT cache, or no CUDA graphs.

use std::path::{Path, PathBuf};

use super::Plan;
use super::driver::driver;
use super::runner::Runner;
use crate::encoder::places::cache_folder;
use crate::options::Hardware;
use crate::{Device, Result};

pub(super) fn start(plan: &Plan) -> Result<Runner> {
    with_graphs(plan.hardware, |hardware| with_cache(engine_cache(plan), |cache| Runner::start(plan, hardware, cache)))
}

/// A failed capture may leave a session in any state, so the second try has new ones.
pub(super) fn with_graphs<T>(hardware: Hardware, start: impl Fn(Hardware) -> Result<T>) -> Result<T> {
    match start(hardware) {
        Err(error) if hardware.device == Device::Cuda && hardware.cuda_graphs => {
            let started = start(Hardware { cuda_graphs: false, ..hardware })?;
            log::warn!("the device runs without CUDA graphs, and so more slowly, after: {error}");
            Ok(started)
        }
        outcome => outcome,
    }
}

/// A folder for this graph, runtime, driver and GPU alone, so that nothing in it can be for another.
fn engine_cache(plan: &Plan) -> Option<PathBuf> {
    let cache = cache_folder().filter(|_| plan.hardware.device == Device::TensorRt)?;
    let driver = driver().map_or(0, |driver| driver.version);
    let setting = format!("{} {driver} {:?} {:?}", plan.runtime.version, plan.hardware, plan.buckets);
    let name = blake3::Hasher::new().update(setting.as_bytes()).update(&plan.graph).finalize().to_hex();
    Some(cache.join("tensorrt").join(&name[..32]))
}

/// Starts with the cache if it can be written. If that fails and the cache held anything, starts again with it empty.
pub(super) fn with_cache<T>(folder: Option<PathBuf>, start: impl Fn(Option<&Path>) -> Result<T>) -> Result<T> {
    let Some(folder) = folder.filter(|folder| std::fs::create_dir_all(folder).is_ok()) else { return start(None) };
    let was_used = folder.read_dir().is_ok_and(|mut entries| entries.next().is_some());
    match start(Some(&folder)) {
        Err(error) if was_used => {
            log::warn!("rebuilding the TensorRT cache in {}, after: {error}", folder.display());
            let emptied = std::fs::remove_dir_all(&folder).and_then(|()| std::fs::create_dir(&folder));
            start(emptied.is_ok().then_some(&folder))
        }
        outcome => outcome,
    }
}
