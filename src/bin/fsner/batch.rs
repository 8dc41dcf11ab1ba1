//! How does a run of input lines become their answers? A batch carries them from the reader, through the engine,
//! to the writer, in buffers that are used again.

use std::ops::Range;
use std::sync::Arc;

use fsner::internal::{Block, FieldError, Located, Parcel, locate, unescape};

use crate::lines::Line;
use crate::render::{Answer, Object, Renderer, Tagged};

/// A buffer that one huge line has stretched past this many bytes is given back.
const KEPT_CAPACITY: usize = 4 << 20;

#[derive(Default)]
pub struct Batch {
    renderer: Option<Arc<Renderer>>,
    entries: Vec<Entry>,
    /// The texts to tag, one for each entry that has one.
    block: Block,
    /// Under `--field`, the lines themselves.
    objects: String,
    field_text: Vec<u8>,
    /// A line for each line pushed, once the batch is packed.
    pub output: Vec<u8>,
    /// How many of them could not be tagged.
    pub failed: usize,
}

enum Entry {
    Text,
    TooLong { limit: usize },
    Object { line: Range<usize>, located: Result<Located, FieldError> },
}

impl Batch {
    pub fn start(&mut self, renderer: &Arc<Renderer>) {
        if self.output.capacity().max(self.objects.capacity()) > KEPT_CAPACITY {
            *self = Self::default();
        }
        self.renderer = Some(Arc::clone(renderer));
        self.entries.clear();
        self.block.clear();
        self.objects.clear();
        self.output.clear();
        self.failed = 0;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Adds a line, read with the given limit on its length.
    #[inline]
    pub fn push(&mut self, line: Line, limit: usize) {
        let entry = match line {
            Line::TooLong => Entry::TooLong { limit },
            Line::Text(text) if self.renderer.as_ref().is_some_and(|renderer| renderer.field().is_some()) => {
                let start = self.objects.len();
                self.objects.push_str(&str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Into::into));
                Entry::Object { line: start..self.objects.len(), located: Err(FieldError::Missing) }
            }
            Line::Text(text) => {
                self.block.push(text);
                Entry::Text
            }
        };
        self.entries.push(entry);
    }
}

impl Parcel for Batch {
    fn block(&mut self) -> &mut Block {
        &mut self.block
    }

    fn unpack(&mut self) {
        let Some(field) = self.renderer.as_ref().and_then(|renderer| renderer.field()) else { return };
        for entry in &mut self.entries {
            let Entry::Object { line, located } = entry else { continue };
            let line = &self.objects[line.clone()];
            *located = locate(line, &field.name, &field.into);
            if let Ok(Located { field: Ok(quoted), .. }) = located {
                self.field_text.clear();
                unescape(&line[quoted.clone()], &mut self.field_text);
                self.block.push(&self.field_text);
            }
        }
    }

    fn pack(&mut self) {
        let Some(renderer) = &self.renderer else { return };
        let mut tagged = Tagged::default();
        let mut next_text = 0;
        for entry in &self.entries {
            let (object, refusal) = match entry {
                Entry::Text => (None, None),
                Entry::TooLong { limit } => (None, Some(("", format!("the line is longer than {limit} bytes")))),
                Entry::Object { line, located } => {
                    let line = &self.objects[line.clone()];
                    let cause = located.as_ref().map_or_else(Some, |located| located.field.as_ref().err());
                    let object = located.as_ref().ok().map(|located| Object { line, located });
                    (object, cause.map(|cause| (line, cause.to_string())))
                }
            };
            let answer = match refusal {
                Some((text, cause)) => Answer::failed(text, cause),
                None => {
                    next_text += 1;
                    let text = self.block.text(next_text - 1);
                    match self.block.result(next_text - 1) {
                        Ok(spans) => tagged.answer(text, spans.iter(), spans.is_unfamiliar()),
                        Err(error) => Answer { error: Some(error.to_string()), ..tagged.answer(text, [], false) },
                    }
                }
            };
            self.failed += usize::from(answer.error.is_some());
            renderer.write(&mut self.output, object, &answer);
        }
    }
}
