//! A session of ONNX Runtime, which runs a batch on its caller's thread, in the layout that its graph takes.

use ort::session::builder::{GraphOptimizationLevel, PrepackedWeights};
use ort::session::{SessionInputValue, SessionOutputs};
use ort::value::{Tensor, TensorElementType, TensorRef};

use super::loader::{self, Runtime};
use crate::Result;
use crate::encoder::graph::builder::Graph;
use crate::encoder::graph::float;
use crate::encoder::graph::int8::Operators;
use crate::encoder::input::windows::Batch;
use crate::encoder::model::embeddings::Embeddings;
use crate::error::fail;

/// What a graph takes.
pub(crate) enum Layout {
    /// Our int8 graph: embedded windows, end to end.
    Packed(Operators),
    /// Our float graph: embedded windows, padded to one length.
    Padded,
    /// A user's graph: ids. One that scales its activations by the batch gets each window `alone`.
    Ids { alone: bool },
}

/// A graph that is ready to have sessions, which share its weights.
pub(crate) struct Network {
    runtime: Runtime,
    graph: Graph,
    layout: Layout,
    prepacked: PrepackedWeights,
}

impl Network {
    pub fn new(runtime: &Runtime, graph: Graph, layout: Layout) -> Self {
        Self { runtime: runtime.clone(), graph, layout, prepacked: PrepackedWeights::new() }
    }

    /// The subwords in a batch. Packed, its intermediate values then stay within a core's second-level cache; padded,
    /// it needs more to find windows of like length.
    pub fn batch_size(&self) -> usize {
        match self.layout {
            Layout::Packed(_) => 128,
            Layout::Padded | Layout::Ids { .. } => 2048,
        }
    }

    pub fn session(&self) -> Result<Session> {
        // With one thread the runtime starts none of its own, so nothing spins or pins itself to a core.
        let mut builder = ort::session::Session::builder(&self.runtime.environment)?
            .with_logger(loader::logger())?
            .with_intra_threads(1)?
            .with_inter_threads(1)?
            .with_memory_pattern(false)?
            .with_prepacked_weights(&self.prepacked)?;
        builder = match &self.layout {
            Layout::Packed(operators) => {
                builder.with_operators(operators.domain()?)?.with_optimization_level(GraphOptimizationLevel::Disable)?
            }
            // The fused form of Add and LayerNormalization is slower than the two.
            Layout::Padded | Layout::Ids { .. } => builder
                .with_optimization_level(GraphOptimizationLevel::Level2)?
                .with_disabled_optimizers("SkipLayerNormFusion")?,
        };
        for (name, weight) in &self.graph.weights {
            // The first gives the graph its missing data; the second tells the runtime that it may share it.
            builder =
                builder.with_external_initializer(name, weight.clone())?.with_initializer(name, weight.clone())?;
        }
        Ok(Session { inner: builder.commit_from_memory(&self.graph.bytes)?, embedded: Vec::new(), mask: Vec::new() })
    }

    /// Fills in `batch.states`. Only a user's graph does without `embeddings`.
    pub fn run(&self, session: &mut Session, embeddings: Option<&Embeddings>, batch: &mut Batch) -> Result<()> {
        match (&self.layout, embeddings) {
            (Layout::Packed(_), Some(embeddings)) => session.run_packed(embeddings, batch),
            (Layout::Padded, Some(embeddings)) => by_length(batch, 4, 512, |batch, windows, length| {
                session.run_padded(embeddings, batch, windows, length)
            }),
            (layout, _) => {
                let batch_size = if matches!(layout, Layout::Ids { alone: true }) { 0 } else { 512 };
                by_length(batch, 1, batch_size, |batch, windows, length| session.run_ids(batch, windows, length))
            }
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
pub(crate) struct Session {
    inner: ort::session::Session,
    embedded: Vec<f32>,
    mask: Vec<f32>,
}

impl Session {
    fn run_packed(&mut self, embeddings: &Embeddings, batch: &mut Batch) -> Result<()> {
        let hidden_size = embeddings.hidden_size();
        self.embedded.resize(batch.ids.len() * hidden_size, 0.0);
        for subwords in (0..batch.len()).map(|window| batch.window(window)) {
            let out = &mut self.embedded[subwords.start * hidden_size..];
            embeddings.embed(&batch.ids[subwords.clone()], &batch.cases[subwords], out);
        }
        let embedded = TensorRef::from_array_view(([batch.ids.len(), hidden_size], &self.embedded[..]))?;
        let starts = TensorRef::from_array_view(([batch.starts.len()], &batch.starts[..]))?;
        let outputs = self.inner.run(ort::inputs![embedded, starts])?;
        batch.states.clear();
        batch.states.extend_from_slice(outputs[0].try_extract_tensor()?.1);
        Ok(())
    }

    fn run_padded(
        &mut self,
        embeddings: &Embeddings,
        batch: &mut Batch,
        windows: &[usize],
        length: usize,
    ) -> Result<()> {
        let outputs = self.padded_outputs(embeddings, batch, windows, length)?;
        batch.unpad(windows, length, outputs[0].try_extract_tensor()?.1, embeddings.hidden_size());
        Ok(())
    }

    /// All that the float graph gives for `windows`.
    pub fn padded_outputs(
        &mut self,
        embeddings: &Embeddings,
        batch: &Batch,
        windows: &[usize],
        length: usize,
    ) -> Result<SessionOutputs<'_>> {
        let (rows, hidden_size) = (windows.len(), embeddings.hidden_size());
        self.embedded.resize(rows * length * hidden_size, 0.0);
        self.mask.resize(rows * length, 0.0);
        float::pad(embeddings, batch, windows, length, &mut self.embedded, &mut self.mask);
        let embedded = TensorRef::from_array_view(([rows, length, hidden_size], &self.embedded[..]))?;
        let mask = TensorRef::from_array_view(([rows, 1, 1, length], &self.mask[..]))?;
        Ok(self.inner.run(ort::inputs![embedded, mask])?)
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
