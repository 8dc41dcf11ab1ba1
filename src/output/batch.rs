//! A batch of input lines and their answers. It carries them from the reader, through the engine, to the writer, in
//! buffers that are used again.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

use super::answer::{Buffers, Drain};
use super::{Answer, Content, Record, Renderer};
use crate::find::keys::Subject;
use crate::syntax::json::{FieldError, Located, unescape};
use crate::syntax::structure::Layout;
use crate::tagger::Job;
use crate::util::memory::check_room;
use crate::util::panics::contain;
use crate::{Block, Engine, Error, ErrorKind, Spans, SpansRef};

/// A buffer that one huge line has stretched past this many bytes is given back.
const KEPT_CAPACITY: usize = 4 << 20;
/// From this many bytes, a line counts as long, and so does a piece of its answer.
const LONG_BYTES: usize = 1 << 20;

/// Lines on their way to their answers.
#[derive(Default)]
pub struct Batch {
    renderer: Option<Renderer>,
    entries: Vec<Entry>,
    /// What the answers to the first of them end with.
    ends: Vec<&'static str>,
    /// The texts to tag, one for each entry that has one.
    pub block: Block,
    /// The lines that are not themselves tagged: records, and refused ones.
    records: String,
    field_text: Vec<u8>,
    /// A line for each line pushed, once the batch is packed.
    pub output: Vec<u8>,
    /// Whether the writing of `output` is left to [`Self::write_deferred`].
    is_deferred: bool,
    /// How many lines could not be tagged.
    pub failed: usize,
    pub(super) first_error: Option<Error>,
    /// How many others lost their spans for not being exact.
    pub inexact: usize,
    /// The name of the file, if the batch holds one whole.
    pub document: Option<String>,
    /// Which spans are written, if not all.
    pub narrowing: Option<Narrowing>,
    /// What takes the batch once it is tagged, on the thread that tagged it. Without one, `output` is written.
    pub on_tagged: Option<Box<dyn FnOnce(Self) + Send>>,
}

/// What a client has chosen of the spans.
#[derive(Clone)]
pub struct Narrowing {
    /// Spans that score less are left out.
    pub min_score: f32,
    /// Empty for all.
    pub labels: Arc<[String]>,
}

impl Narrowing {
    fn of(&self, spans: SpansRef) -> Spans {
        let is_chosen = |label: &str| self.labels.is_empty() || self.labels.iter().any(|chosen| chosen == label);
        spans.narrowed(|span| span.score >= self.min_score && is_chosen(span.label))
    }
}

/// An `index` is that of the entry's text in the block, or of the first of its array's.
enum Entry {
    Text { index: usize },
    Refused { line: Range<usize>, cause: Error },
    Record { line: Range<usize>, located: Result<Located, FieldError>, index: usize },
}

impl Batch {
    /// Empties the batch, for lines that `renderer` is to answer.
    pub fn start(&mut self, renderer: &Renderer) {
        if self.output.capacity().max(self.records.capacity()) > KEPT_CAPACITY {
            *self = Self::default();
        }
        self.renderer = Some(renderer.clone());
        self.entries.clear();
        self.ends.clear();
        self.block.clear();
        self.records.clear();
        self.output.clear();
        (self.failed, self.inexact, self.narrowing, self.is_deferred) = (0, 0, None, false);
    }

    /// Does on the caller's thread what a stream would do.
    pub fn tag(&mut self, engine: &Engine) {
        self.before();
        engine.tag_block(&mut self.block);
        self.after();
    }

    /// How many lines it has.
    pub fn lines(&self) -> usize {
        self.entries.len()
    }

    /// Adds a line, which is a record if the renderer has a field.
    #[inline]
    pub fn push(&mut self, line: &[u8]) {
        if !self.renderer.as_ref().is_some_and(Renderer::has_field) {
            return self.push_text(line);
        }
        // The record, the field's text, and the block's copy of that.
        if let Err(cause) = check_room(4 * line.len(), line.len()) {
            return self.entries.push(Entry::Refused { line: 0..0, cause });
        }
        let start = self.records.len();
        // Files joined by `cat` keep a byte-order mark at each seam.
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
        self.records.push_str(&str::from_utf8(line).map_or_else(|_| String::from_utf8_lossy(line), Into::into));
        self.entries.push(Entry::Record {
            line: start..self.records.len(),
            located: Err(FieldError::Missing),
            index: 0,
        });
    }

    /// Adds a line that was dropped for being longer than `limit`.
    pub fn push_too_long(&mut self, limit: usize) {
        let or_memory = if check_room(limit, limit).is_ok() { "" } else { ", or than memory allows" };
        self.push_refused("", format!("the line is longer than {limit} bytes{or_memory}"));
    }

    /// Adds a text to be tagged whole, even if the renderer has a field.
    #[inline]
    pub fn push_text(&mut self, text: &[u8]) {
        self.entries.push(Entry::Text { index: self.block.len() });
        self.block.push(text);
    }

    /// The same for a text of whose syntax something is known.
    pub fn push_laid_out(&mut self, text: &[u8], layout: Layout) {
        self.entries.push(Entry::Text { index: self.block.len() });
        self.block.push_laid_out(text, layout);
    }

    /// Has the answer to the last line that was added end with `end`, and not with LF.
    pub fn end_with(&mut self, end: &'static str) {
        self.ends.resize(self.entries.len() - 1, "\n");
        self.ends.push(end);
    }

    /// Leaves the making of the output to whoever [writes](Self::write_deferred) it, so that batches make theirs in order.
    pub fn defer(&mut self) {
        self.is_deferred = true;
    }

    /// Adds a line that is to be answered with an error.
    pub fn push_refused(&mut self, line: &str, cause: String) {
        let start = self.records.len();
        self.records.push_str(line);
        self.entries
            .push(Entry::Refused { line: start..self.records.len(), cause: Error::new(ErrorKind::Record, cause) });
    }

    /// The JSON of a line's spans may be many times the line. So it is not made in advance if this batch's `bytes` are many.
    pub fn defer_if_long(&mut self, bytes: usize) {
        let is_json =
            self.renderer.as_ref().is_some_and(|renderer| matches!(renderer.content(), Some(Content::Spans(_))));
        self.is_deferred = is_json && bytes > LONG_BYTES;
    }

    /// Makes the output of a deferred batch, and gives it to `print` in pieces. The last piece stays in `output`.
    pub fn write_deferred<E>(&mut self, print: impl Fn(&[u8]) -> Result<(), E>) -> Result<(), E> {
        if !self.is_deferred {
            return Ok(());
        }
        let failure = OnceCell::new();
        self.write_output(Some(&|output| {
            if output.len() > LONG_BYTES {
                if failure.get().is_none()
                    && let Err(error) = print(output)
                {
                    _ = failure.set(error);
                }
                *output = Vec::new();
            }
        }));
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn write_output(&mut self, drain: Option<Drain>) {
        let (mut output, mut whole, mut failed, mut inexact) = (std::mem::take(&mut self.output), 0, 0, 0);
        let (mut first_error, mut ends) = (None, self.ends.iter());
        self.answers(drain, |renderer, record, answer| {
            output.truncate(whole);
            // Doubling a buffer to fit a long line's answer would waste as much again.
            if answer.text.len() > LONG_BYTES {
                output.reserve_exact(answer.text.len() + answer.text.len() / 4);
            }
            renderer.write(&mut output, record, answer);
            if let Some(end) = ends.next() {
                output.pop();
                output.extend_from_slice(end.as_bytes());
            }
            whole = output.len();
            let mut texts = record.and_then(|record| record.items).unwrap_or(std::slice::from_ref(answer)).iter();
            if let Some(error) = &answer.error {
                first_error.get_or_insert_with(|| error.clone());
                failed += 1;
            } else if texts.any(|text| text.is_withheld) {
                inexact += 1;
            }
        });
        (self.output, self.failed, self.first_error, self.inexact) = (output, failed, first_error, inexact);
    }

    /// Hands over each line's answer in turn, once the batch is tagged. If `take` panics, it gets an error in that answer's
    /// place, and must drop what it had written of it.
    #[inline]
    pub fn for_each_answer(&self, take: impl FnMut(&Renderer, Option<Record>, &Answer)) {
        self.answers(None, take);
    }

    #[inline]
    fn answers(&self, drain: Option<Drain>, mut take: impl FnMut(&Renderer, Option<Record>, &Answer)) {
        let Some(renderer) = &self.renderer else { return };
        let narrow = |index| Some(self.narrowing.as_ref()?.of(self.block.result(index).ok()?));
        let narrowed = Vec::from_iter((0..self.narrowing.as_ref().map_or(0, |_| self.block.len())).map(narrow));
        let result = |index: usize| {
            narrowed
                .get(index)
                .and_then(Option::as_ref)
                .map_or_else(|| self.block.result(index), |spans| Ok(spans.view()))
        };
        let mut tagged = Buffers::new(drain);
        for entry in &self.entries {
            let answered = contain(|| {
                let (record, index) = match entry {
                    Entry::Text { index } => (None, Ok(*index)),
                    Entry::Refused { line, cause } => (None, Err((&self.records[line.clone()], cause.clone()))),
                    Entry::Record { line, located: Ok(located @ Located { list: Some(strings), .. }), index } => {
                        let mut buffers = Vec::from_iter(strings.iter().map(|_| Buffers::default()));
                        let items = Vec::from_iter(buffers.iter_mut().zip(*index..).map(|(tagged, index)| {
                            tagged.answer(self.block.text(index), result(index), renderer.strict)
                        }));
                        let record = Record { line: &self.records[line.clone()], located, items: Some(&items) };
                        let error = items.iter().find_map(|item| item.error.clone());
                        take(renderer, Some(record), &Answer { error, ..Answer::untagged("", &[]) });
                        return;
                    }
                    Entry::Record { line, located, index } => {
                        let line = &self.records[line.clone()];
                        let cause = located.as_ref().map_or_else(Some, |located| located.field.as_ref().err());
                        let record = located.as_ref().ok().map(|located| Record { line, located, items: None });
                        (record, cause.map_or(Ok(*index), |cause| Err((line, Error::from(*cause)))))
                    }
                };
                let answer = match index {
                    Err((line, cause)) => Answer::failed(line, cause),
                    Ok(index) => tagged.answer(self.block.text(index), result(index), renderer.strict),
                };
                take(renderer, record, &answer);
            });
            if let Err(panic) = answered {
                take(renderer, None, &Answer::failed("", panic));
            }
        }
    }
}

impl Job for Batch {
    fn block(&mut self) -> &mut Block {
        &mut self.block
    }

    fn before(&mut self) {
        let Some(field) = self.renderer.as_ref().and_then(|renderer| renderer.field.as_ref()) else { return };
        for entry in &mut self.entries {
            let Entry::Record { line, located, index } = entry else { continue };
            let line = &self.records[line.clone()];
            match contain(|| field.read(line, &mut self.field_text)) {
                Ok(read) => *located = read,
                Err(panic) => {
                    *entry = Entry::Refused { line: 0..0, cause: panic };
                    continue;
                }
            }
            *index = self.block.len();
            let Ok(Located { field: whole, list, paths, .. }) = located else { continue };
            // A value's key is evidence of what it is.
            let mut push = |text: &[u8], path: &str| match Subject::of(path).filter(|subject| !subject.is_harmless()) {
                Some(_) => self.block.push_laid_out(text, Layout::Value(path.into(), 0..text.len())),
                None => self.block.push(text),
            };
            match whole {
                Ok(_) if field.is_telling => push(&self.field_text, &field.names[0]),
                Ok(_) => push(&self.field_text, ""),
                Err(_) => {}
            }
            for (number, value) in list.iter().flatten().map(|value| &line[value.clone()]).enumerate() {
                self.field_text.clear();
                match value.starts_with('"') {
                    true => unescape(value, &mut self.field_text),
                    false => self.field_text.extend_from_slice(value.as_bytes()),
                }
                push(&self.field_text, paths.as_ref().map_or(&field.names[0], |paths| &paths[number]));
            }
        }
    }

    fn after(&mut self) {
        if let Some(take) = self.on_tagged.take() {
            return take(std::mem::take(self));
        }
        if !self.is_deferred {
            self.write_output(None);
        }
    }
}
