//! A session of ONNX Runtime, which runs a batch on its caller's thread, in the layout that its graph takes.

use std::sync::Arc;

use ort::session::SessionInputValue;
use ort::session::builder::{GraphOptimizationLevel, PrepackedWeights};
use ort::value::{Tensor, TensorElementType, TensorRef};

use super::loader::{self, Runtime};
use crate::Result;
use crate::encoder::graph::builder::Graph;
use crate::encoder::graph::float;
use crate::encoder::input::windows::Batch;
use crate::encoder::model::embeddings::Embeddings;
use crate::encoder::sessions::{Network, Session};
use crate::error::fail;

/// What a graph takes.
pub(crate) enum Layout {
    /// Our float graph: embedded windows, padded to one length.
    Padded(Arc<Embeddings>),
    /// A user's graph: ids. One that scales its activations by the batch gets each window `alone`.
    Ids { alone: bool },
}

/// A graph that is ready to have sessions, which share its weights.
pub(crate) struct GraphNetwork {
    runtime: Runtime,
    graph: Graph,
    layout: Layout,
    prepacked: PrepackedWeights,
}

impl GraphNetwork {
    pub fn new(runtime: Runtime, graph: Graph, layout: Layout) -> Self {
        Self { runtime, graph, layout, prepacked: PrepackedWeights::new() }
    }

    fn start(&self) -> Result<GraphSession> {
        // With one thread the runtime starts none of its own, so nothing spins or pins itself to a core.
        let mut builder = ort::session::Session::builder(&self.runtime.environment)?
            .with_logger(loader::logger())?
            .with_intra_threads(1)?
            .with_inter_threads(1)?
            .with_memory_pattern(false)?
            .with_prepacked_weights(&self.prepacked)?
            .with_optimization_level(GraphOptimizationLevel::Level2)?
            // The fused form of Add and LayerNormalization is slower than the two.
            .with_disabled_optimizers("SkipLayerNormFusion")?;
        for (name, weight) in &self.graph.weights {
            // The first gives the graph its missing data; the second tells the runtime that it may share it.
            builder =
                builder.with_external_initializer(name, weight.clone())?.with_initializer(name, weight.clone())?;
        }
        let inner = builder.commit_from_memory(&self.graph.bytes)?;
        Ok(GraphSession { inner, embedded: Vec::new(), mask: Vec::new() })
    }
}

impl Network for GraphNetwork {
    /// Enough to find windows of like length.
    fn batch_size(&self) -> usize {
        2048
    }

    fn session(self: Arc<Self>) -> Result<Box<dyn Session>> {
        Ok(Box::new((self.start()?, self)))
    }
}

impl Session for (GraphSession, Arc<GraphNetwork>) {
    fn run(&mut self, batch: &mut Batch) -> Result<()> {
        let (session, network) = self;
        match &network.layout {
            Layout::Padded(embeddings) => by_length(batch, 4, 512, |batch, windows, length| {
                session.run_padded(embeddings, batch, windows, length)
            }),
            Layout::Ids { alone } => by_length(batch, 1, if *alone { 0 } else { 512 }, |batch, windows, length| {
                session.run_ids(batch, windows, length)
            }),
        }
    }
}

/// Runs the windows in groups of one padded length, a multiple of `step` that depends on the window alone.
fn by_length(
    batch: &mut Batch,
    step: usize,
    batch_size: usize,
    mut run: impl FnMut(&mut Batch, &[usize], usize) -> Result<()>,
) -> Result<()> {
    let lengths: Vec<usize> =
        (0..batch.len()).map(|window| batch.window(window).len().next_multiple_of(step)).collect();
    let mut order: Vec<usize> = (0..batch.len()).collect();
    order.sort_by_key(|&window| lengths[window]);
    for group in order.chunk_by(|&a, &b| lengths[a] == lengths[b]) {
        let length = lengths[group[0]];
        group.chunks((batch_size / length).max(1)).try_for_each(|windows| run(batch, windows, length))?;
    }
    Ok(())
}

/// A session and its input buffers.
struct GraphSession {
    inner: ort::session::Session,
    embedded: Vec<f32>,
    mask: Vec<f32>,
}

impl GraphSession {
    fn run_padded(
        &mut self,
        embeddings: &Embeddings,
        batch: &mut Batch,
        windows: &[usize],
        length: usize,
    ) -> Result<()> {
        let (rows, hidden_size) = (windows.len(), embeddings.hidden_size());
        self.embedded.resize(rows * length * hidden_size, 0.0);
        self.mask.resize(rows * length, 0.0);
        float::pad(embeddings, batch, windows, length, &mut self.embedded, &mut self.mask);
        let embedded = TensorRef::from_array_view(([rows, length, hidden_size], &self.embedded[..]))?;
        let mask = TensorRef::from_array_view(([rows, 1, 1, length], &self.mask[..]))?;
        let outputs = self.inner.run(ort::inputs![embedded, mask])?;
        batch.unpad(windows, length, outputs[0].try_extract_tensor()?.1, hidden_size);
        Ok(())
    }

    fn run_ids(&mut self, batch: &mut Batch, windows: &[usize], length: usize) -> Result<()> {
        let shape = [windows.len(), length];
        let mut inputs = Vec::<(String, SessionInputValue<'_>)>::new();
        for input in self.inner.inputs() {
            let subwords = windows.iter().flat_map(|&window| batch.window(window));
            let values: Vec<i64> = match input.name() {
                "input_ids" => subwords.map(|at| batch.ids[at].into()).collect(),
                "attention_mask" => subwords.map(|_| 1).collect(),
                "token_type_ids" => subwords.map(|_| 0).collect(),
                name => fail!(
                    Encoder,
                    "the graph takes {name:?}; only input_ids, attention_mask and token_type_ids are fed"
                ),
            };
            let value = match input.dtype().tensor_type() {
                Some(TensorElementType::Int32) => {
                    Tensor::from_array((shape, values.iter().map(|&value| value as i32).collect::<Vec<_>>()))?.into()
                }
                _ => Tensor::from_array((shape, values))?.into(),
            };
            inputs.push((input.name().into(), value));
        }
        let outputs = self.inner.run(inputs)?;
        let (sizes, states) = outputs.get("last_hidden_state").unwrap_or(&outputs[0]).try_extract_tensor::<f32>()?;
        match **sizes {
            [rows, found, hidden_size @ (1..)] if [rows as usize, found as usize] == shape => {
                batch.unpad(windows, length, states, hidden_size as usize);
                Ok(())
            }
            _ => fail!(Encoder, "the graph gives {sizes} for {shape:?} ids; a vector for each subword is needed"),
        }
    }
}
