//! The iterator of `tag_many`. It reads ahead, so that the engine's threads have work while Python takes the results.

use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use fsner::internal::cli::{JobReceiver, JobSender, Order, stream};
use fsner::{Block, Engine};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyString};

use crate::errors::raised;
use crate::spans::Spans;
use crate::text::utf8;
use crate::waiting::PATIENCE;

/// A source that takes longer to give a block is a live one, whose texts are answered as they come.
const SLOW_SOURCE: Duration = Duration::from_millis(20);
/// What a text weighs beyond its bytes.
const TEXT_WEIGHT: usize = 16;

#[pyclass]
pub struct Results {
    /// Until it ends or fails.
    source: Option<Py<PyIterator>>,
    /// Raised once the texts before it have been answered.
    failure: Option<PyErr>,
    stream: ManuallyDrop<parking_lot::Mutex<(JobSender<Block>, JobReceiver<Block>)>>,
    /// The process that has the stream's threads.
    process: u32,
    /// The engine gives up long texts once this is gone.
    alive: Option<Arc<()>>,
    /// The texts that have been sent and not answered, and how many blocks they are in.
    texts: VecDeque<Py<PyString>>,
    blocks: usize,
    ready: VecDeque<fsner::Result<fsner::Spans>>,
    /// How much text may be under way. It starts at one text, and doubles with each block up to `max_ahead`.
    ahead: usize,
    max_ahead: usize,
    block_bytes: usize,
}

impl Results {
    pub fn new(engine: &Engine, source: Bound<'_, PyIterator>) -> PyResult<Self> {
        let stream = ManuallyDrop::new(stream(engine, Order::AsSent).map_err(raised)?.into());
        let (block_bytes, process) = (engine.block_bytes(), std::process::id());
        let (failure, texts, blocks, ready, alive) = Default::default();
        let (source, max_ahead) = (Some(source.unbind()), (2 * engine.threads() + 1) * block_bytes);
        Ok(Self {
            source,
            failure,
            stream,
            process,
            alive: Some(alive),
            texts,
            blocks,
            ready,
            ahead: 1,
            max_ahead,
            block_bytes,
        })
    }

    /// Takes the source's next text into `block`. Returns whether there was one.
    fn pull(&mut self, py: Python<'_>, block: &mut Block) -> PyResult<bool> {
        let Some(item) = self.source.as_ref().and_then(|source| source.bind(py).clone().next()) else {
            return Ok(false);
        };
        let text = item?
            .cast_into::<PyString>()
            .map_err(|wrong| PyTypeError::new_err(format!("a text must be a str: {wrong}")))?;
        block.push(utf8(&text)?.as_bytes());
        self.texts.push_back(text.unbind());
        Ok(true)
    }

    fn top_up(&mut self, py: Python<'_>) -> PyResult<()> {
        while self.source.is_some() && self.blocks * self.block_bytes < self.ahead {
            let Some(mut block) = self.stream.get_mut().0.job_timeout(Some(Duration::ZERO)).map_err(raised)? else {
                break;
            };
            let started = Instant::now();
            self.alive.iter().for_each(|alive| block.abandon_without(Arc::downgrade(alive)));
            while self.source.is_some() && block.bytes() + TEXT_WEIGHT * block.len() < self.ahead.min(self.block_bytes)
            {
                match self.pull(py, &mut block) {
                    Ok(true) => {}
                    Ok(false) => self.source = None,
                    Err(failure) => (self.source, self.failure) = (None, Some(failure)),
                }
            }
            let is_live = started.elapsed() > SLOW_SOURCE;
            let bytes = block.bytes();
            self.stream.get_mut().0.send(block, bytes).map_err(raised)?;
            self.blocks += 1;
            if is_live {
                self.ahead = 0;
            }
        }
        self.ahead = (2 * self.ahead).clamp(1, self.max_ahead);
        Ok(())
    }

    fn receive(&mut self, py: Python<'_>) -> PyResult<()> {
        let (receiver, ready) = (&mut self.stream.get_mut().1, &mut self.ready);
        let mut take = || {
            let Poll::Ready(Some(mut block)) = receiver.recv_timeout(Some(PATIENCE))? else { return Ok(false) };
            let owned = |index| block.result(index).map(fsner::SpansRef::to_spans).map_err(fsner::Error::clone);
            ready.extend((0..block.len()).map(owned));
            block.clear();
            receiver.recycle(block);
            Ok(true)
        };
        self.blocks -= usize::from(py.detach(&mut take).map_err(raised)?);
        py.check_signals()
    }
}

#[pymethods]
impl Results {
    fn __iter__(this: PyRef<'_, Self>) -> PyRef<'_, Self> {
        this
    }

    fn __next__(&mut self, py: Python<'_>) -> PyResult<Option<Spans>> {
        if self.ready.is_empty() {
            if self.process != std::process::id() {
                return Err(PyRuntimeError::new_err("tag_many's threads do not survive a fork; call it again"));
            }
            self.top_up(py)?;
        }
        while self.ready.is_empty() && self.blocks > 0 {
            self.receive(py)?;
        }
        let Some(found) = self.ready.pop_front() else { return self.failure.take().map_or(Ok(None), Err) };
        self.texts.pop_front().map(|text| Ok(Spans::of(text, found.map_err(raised)?))).transpose()
    }
}

impl Drop for Results {
    fn drop(&mut self) {
        self.alive = None;
        // In a forked child the threads are the parent's, and joining them would never end.
        if self.process == std::process::id() {
            // SAFETY: it is not used again.
            unsafe { ManuallyDrop::drop(&mut self.stream) };
        }
    }
}
