//! Examples in CSV and TSV files.

pub(crate) mod cells;
pub(crate) mod literal;
pub(crate) mod mark_rows;
pub(crate) mod sheet;
