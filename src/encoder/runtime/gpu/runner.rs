//! Running one bucket on a device, through tensors that are allocated and bound once, so that their addresses hold for
//! a captured CUDA graph.

use std::path::Path;

use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};
use ort::session::builder::GraphOptimizationLevel;
use ort::session::{IoBinding, RunOptions, Session};
use ort::value::Tensor;
use parking_lot::RwLock;

use super::buckets::{Bucket, is_large};
use super::providers::{self, Build};
use super::{Plan, is_out_of_memory};
use crate::encoder::runtime::loader;
use crate::{Device, Result};

/// The runtime captures a CUDA graph on a bucket's third run.
const WARM_RUNS: usize = 3;
/// Each bucket has this many sets of host buffers, so that one can be filled while another runs.
pub(super) const STAGINGS: usize = 2;

/// While one thread captures a CUDA graph, calls from the process's other threads would spoil it.
static CAPTURE: RwLock<()> = RwLock::new(());

/// A bucket's inputs and output, on the host (pinned, with a GPU) or on the device.
pub(super) struct Tensors {
    pub embedded: Tensor<f32>,
    pub mask: Tensor<f32>,
    pub states: Tensor<f32>,
}

impl Tensors {
    fn new(allocator: &Allocator, Bucket { rows, length }: Bucket, hidden_size: usize) -> Result<Self> {
        Ok(Self {
            embedded: Tensor::new(allocator, [rows, length, hidden_size])?,
            mask: Tensor::new(allocator, [rows, 1, 1, length])?,
            states: Tensor::new(allocator, [rows, length, hidden_size])?,
        })
    }
}

struct Bound {
    binding: IoBinding,
    tensors: Tensors,
    options: RunOptions,
}

/// A session, and what is bound to it for each bucket that fits in memory.
pub(super) struct Runner {
    bound: Vec<Option<Bound>>,
    session: Session,
}

impl Runner {
    /// Builds the session and warms every bucket. Returns each bucket's host buffers too: none if it does not fit.
    pub fn start(plan: &Plan, cache: Option<&Path>) -> Result<(Self, Vec<Vec<Tensors>>)> {
        let _alone = CAPTURE.write();
        let build = Build { buckets: &plan.buckets, hidden_size: plan.hidden_size, half: plan.half, cache };
        let mut builder = Session::builder(&plan.runtime.environment)?
            .with_logger(loader::logger())?
            .with_intra_threads(1)?
            .with_inter_threads(1)?
            .with_execution_providers(providers::of(plan.hardware, &build))?;
        builder = match plan.hardware.device {
            Device::Cpu => builder.with_optimization_level(GraphOptimizationLevel::Level1)?,
            Device::Cuda => {
                builder.with_optimization_level(GraphOptimizationLevel::Level2)?.with_disable_cpu_fallback()?
            }
            // Fusions beyond the first level make operators that TensorRT cannot read.
            Device::TensorRt => {
                builder.with_optimization_level(GraphOptimizationLevel::Level1)?.with_disable_cpu_fallback()?
            }
        };
        let count = plan.buckets.len();
        let mut runner = Self { session: builder.commit_from_memory(&plan.graph)?, bound: Vec::new() };
        runner.bound.resize_with(count, || None);
        let mut stagings = Vec::from_iter((0..count).map(|_| Vec::new()));
        // The small buckets come first, as there is no doing without them.
        for bucket in (0..count).step_by(2).chain((1..count).step_by(2)) {
            match runner.warm(plan, bucket) {
                Ok(warmed) => stagings[bucket] = warmed,
                Err(error) if is_large(bucket) && is_out_of_memory(&error) => {
                    log::warn!("the device has no memory for large batches, and goes on with small ones");
                    runner.bound[bucket] = None;
                    break;
                }
                Err(error) => return Err(error),
            }
        }
        Ok((runner, stagings))
    }

    fn warm(&mut self, plan: &Plan, bucket: usize) -> Result<Vec<Tensors>> {
        let allocator = |device, memory| -> Result<Allocator> {
            if plan.hardware.device == Device::Cpu {
                return Ok(Allocator::default());
            }
            let place = MemoryInfo::new(device, plan.hardware.number as i32, AllocatorType::Device, memory)?;
            Ok(Allocator::new(&self.session, place)?)
        };
        let device = allocator(AllocationDevice::CUDA, MemoryType::Default)?;
        let host = allocator(AllocationDevice::CUDA_PINNED, MemoryType::CPUOutput)?;
        let mut tensors = Tensors::new(&device, plan.buckets[bucket], plan.hidden_size)?;
        let stagings = (0..STAGINGS).map(|_| Tensors::new(&host, plan.buckets[bucket], plan.hidden_size));
        let mut stagings = stagings.collect::<Result<Vec<_>>>()?;

        let mut binding = self.session.create_binding()?;
        binding.bind_input("embedded", &tensors.embedded)?;
        binding.bind_input("mask", &tensors.mask)?;
        binding.bind_output(self.session.outputs()[0].name(), &mut tensors.states)?;
        let mut options = RunOptions::new()?;
        options.set("gpu_graph_id", (bucket + 1).to_string())?;
        self.bound[bucket] = Some(Bound { binding, tensors, options });
        // A CPU has nothing to capture or compile, and would take seconds over the large buckets.
        let runs = if plan.hardware.device == Device::Cpu { usize::from(bucket == 0) } else { WARM_RUNS };
        (0..runs).try_for_each(|_| self.run_unguarded(bucket, &mut stagings[0]))?;
        Ok(stagings)
    }

    pub fn run(&mut self, bucket: usize, staging: &mut Tensors) -> Result<()> {
        let _shared = CAPTURE.read();
        self.run_unguarded(bucket, staging)
    }

    fn run_unguarded(&mut self, bucket: usize, staging: &mut Tensors) -> Result<()> {
        let Bound { binding, tensors, options } = self.bound[bucket].as_mut().expect("only warm buckets have stagings");
        staging.embedded.copy_into(&mut tensors.embedded)?;
        staging.mask.copy_into(&mut tensors.mask)?;
        self.session.run_binding_with_options(binding, options)?;
        Ok(tensors.states.copy_into(&mut staging.states)?)
    }
}
