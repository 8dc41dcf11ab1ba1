//! How does a text of any length pass through an encoder that sees only so many subwords?
//!
//! Windows overlap. Each unit is owned by exactly one, in which it has context on both sides.

use std::ops::Range;

use super::tokenized::Subworded;
use crate::util::simd::add_scaled;

/// A stretch of one text. Ranges count units of a [`Subworded`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Window {
    pub units: Range<usize>,
    /// The units that take their vectors from this window. Their neighbours in the text are in it too.
    pub owned: Range<usize>,
}

/// The subwords of a run of units, with any lone space marker before the first.
fn subwords_of(text: &Subworded, units: Range<usize>) -> Range<usize> {
    let after_previous = units.start.checked_sub(1).map_or(0, |previous| text.units[previous].end);
    after_previous.min(text.units[units.start].start) as usize..text.units[units.end - 1].end as usize
}

/// Appends the windows, of at most `size` subwords with their frame, that cover `units`.
pub(crate) fn plan(text: &Subworded, units: Range<usize>, size: usize, windows: &mut Vec<Window>) {
    let (room, margin) = (size - 2, size / 6);
    let count = |units: Range<usize>| subwords_of(text, units).len();
    let mut owned_start = units.start;
    while owned_start < units.end {
        let mut start = owned_start;
        while start > units.start && (start == owned_start || count(start - 1..owned_start) <= margin) {
            start -= 1;
        }
        let mut end = units.end.min(owned_start + 2);
        while end < units.end && count(start..end + 1) <= room {
            end += 1;
        }
        let mut owned_end = end;
        while end < units.end
            && owned_end > owned_start + 1
            && (owned_end == end || count(owned_end - 1..end) <= margin)
        {
            owned_end -= 1;
        }
        windows.push(Window { units: start..end, owned: owned_start..owned_end });
        owned_start = owned_end;
    }
}

/// Windows on their way through an encoder, packed end to end, in buffers that are reused.
#[derive(Default)]
pub(crate) struct Batch {
    pub(crate) ids: Vec<u32>,
    pub(crate) cases: Vec<u8>,
    /// Where each window starts, then where the last one ends.
    pub(crate) starts: Vec<i32>,
    /// The encoder's answer, `[subwords, width]`.
    pub(crate) states: Vec<f32>,
}

impl Batch {
    /// Starts again with the first of `windows`, up to `budget` subwords but at least one. Returns how many it took.
    pub(crate) fn fill(&mut self, text: &Subworded, windows: &[Window], frame: [u32; 2], budget: usize) -> usize {
        self.ids.clear();
        self.cases.clear();
        self.starts.clear();
        self.starts.push(0);
        for window in windows {
            let subwords = subwords_of(text, window.units.clone());
            if !self.ids.is_empty() && self.ids.len() + subwords.len() + 2 > budget {
                break;
            }
            self.ids.extend(frame[..1].iter().chain(&text.ids[subwords.clone()]).chain(&frame[1..]));
            self.cases.extend([0].iter().chain(&text.cases[subwords]).chain(&[0]));
            self.starts.push(self.ids.len() as i32);
        }
        self.len()
    }

    /// How many windows it holds.
    pub fn len(&self) -> usize {
        self.starts.len().saturating_sub(1)
    }

    pub(crate) fn window(&self, index: usize) -> Range<usize> {
        self.starts[index] as usize..self.starts[index + 1] as usize
    }

    /// Takes the states of `windows` from `[rows, length, width]`.
    pub(crate) fn unpad(&mut self, windows: &[usize], length: usize, states: &[f32], width: usize) {
        self.states.resize(self.ids.len() * width, 0.0);
        for (&window, states) in windows.iter().zip(states.chunks_exact(length * width)) {
            let subwords = self.window(window);
            self.states[subwords.start * width..subwords.end * width]
                .copy_from_slice(&states[..subwords.len() * width]);
        }
    }

    /// Appends the vectors of `units`, which lie in `window`, number `index` of this batch: each the mean of its subwords'.
    pub fn pool(&self, index: usize, window: &Window, text: &Subworded, units: Range<usize>, out: &mut Vec<f32>) {
        let width = self.states.len() / self.ids.len();
        let states = &self.states[(self.window(index).start + 1) * width..];
        let first = subwords_of(text, window.units.clone()).start;
        for subwords in &text.units[units] {
            let rows = &states[(subwords.start as usize - first) * width..(subwords.end as usize - first) * width];
            let at = out.len();
            out.extend_from_slice(&rows[..width]);
            if subwords.len() > 1 {
                rows[width..].chunks_exact(width).for_each(|row| add_scaled(&mut out[at..], 1.0, row));
                out[at..].iter_mut().for_each(|value| *value *= (subwords.len() as f32).recip());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_is_owned_once_beside_its_neighbours() {
        let mut random = fastrand::Rng::with_seed(3);
        for round in 0..300 {
            let mut text = Subworded::default();
            let mut at = 0;
            for _ in 0..random.usize(1..400) {
                let start = at + random.u32(0..2);
                at = start + random.u32(1..=[2, 16][round % 2]);
                text.units.push(start..at);
            }
            let (count, size, mut windows) = (text.units.len(), random.usize(64..200), Vec::new());
            plan(&text, 0..count, size, &mut windows);
            assert!(windows.iter().flat_map(|window| window.owned.clone()).eq(0..count));
            assert_eq!(windows.len() == 1, at as usize + 2 <= size);
            for Window { units, owned } in windows {
                assert!(units.start <= owned.start.saturating_sub(1) && units.end >= count.min(owned.end + 1));
                assert!(subwords_of(&text, units).len() + 2 <= size);
            }
        }
    }
}
