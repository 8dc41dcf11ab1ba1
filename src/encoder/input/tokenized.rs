//! The subword ids of tokenised texts, and which belong to each unit.

use std::ops::Range;

use crate::util::cache::Memo;

const MEMO_BYTES: usize = 1 << 20;

/// A subword, and the units of its field that it overlaps.
#[derive(Clone, Copy)]
pub(crate) struct Subword {
    pub id: u32,
    pub case: u8,
    pub units: [u8; 2],
}

/// The subwords of any number of texts, without control tokens, in buffers that are reused.
pub(crate) struct Subworded {
    pub ids: Vec<u32>,
    pub cases: Vec<u8>,
    /// Each unit's subwords, never none. Neighbours share a subword that spans both.
    pub units: Vec<Range<u32>>,
    /// The subwords of fields that have been tokenised.
    pub memo: Memo<Subword>,
}

impl Default for Subworded {
    fn default() -> Self {
        Self { ids: Vec::new(), cases: Vec::new(), units: Vec::new(), memo: Memo::new(MEMO_BYTES) }
    }
}

impl Subworded {
    /// Drops the texts but keeps what was remembered, which holds for one tokenizer only.
    pub fn clear(&mut self) {
        self.ids.clear();
        self.cases.clear();
        self.units.clear();
    }

    pub fn push_field(&mut self, unit_count: usize, subwords: &[Subword]) {
        let first_unit = self.units.len();
        self.units.resize(first_unit + unit_count, 0..0);
        for subword in subwords {
            let at = self.ids.len() as u32;
            for unit in &mut self.units[first_unit..][usize::from(subword.units[0])..usize::from(subword.units[1])] {
                *unit = if unit.end == 0 { at } else { unit.start }..at + 1;
            }
            self.ids.push(subword.id);
            self.cases.push(subword.case);
        }
    }
}
