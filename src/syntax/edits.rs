//! The map between a text and what it has been decoded or normalised to.

use std::ops::Range;

/// The bytes `old` of the original have become the bytes `new`, which may be none.
pub(crate) struct Edit {
    pub old: Range<u32>,
    pub new: Range<u32>,
}

/// Where a range of the new text came from. `edits` are in order, and an end inside one takes in the whole of it.
pub(crate) fn to_old(edits: &[Edit], range: Range<usize>) -> Range<usize> {
    map(edits, range, |edit| [&edit.new, &edit.old])
}

/// What has become of a range of the original. It may be empty.
pub(crate) fn to_new(edits: &[Edit], range: Range<usize>) -> Range<usize> {
    map(edits, range, |edit| [&edit.old, &edit.new])
}

fn map(edits: &[Edit], range: Range<usize>, sides: impl Fn(&Edit) -> [&Range<u32>; 2]) -> Range<usize> {
    let place = |byte: u32| {
        let last = edits[..edits.partition_point(|edit| sides(edit)[0].start <= byte)].last();
        match last.map(&sides) {
            None => byte..byte + 1,
            Some([from, to]) if byte < from.end => to.clone(),
            Some([from, to]) => to.end + (byte - from.end)..to.end + (byte - from.end) + 1,
        }
    };
    let start = place(range.start as u32).start as usize;
    start..if range.is_empty() { start } else { place(range.end as u32 - 1).end as usize }
}
