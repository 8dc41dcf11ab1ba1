//! `fsner_table`.

use std::ffi::{CString, c_char};
use std::ptr::null;

use fsner::Table;
use fsner::internal::ffi::c_labels;

use crate::arguments::{Out, c_string, cleared, required};
use crate::engine::fsner_engine;
use crate::error::{fsner_error, guard};

pub struct fsner_table {
    table: Table,
    name: CString,
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_engine_table(
    engine: Option<&fsner_engine>,
    out: Out<'_, fsner_table>,
    error: Out<'_, fsner_error>,
) -> i32 {
    guard(error, || {
        let out = cleared(out)?;
        let table = required("engine", engine)?.inner.table();
        *out = Some(Box::new(fsner_table { name: c_string(table.name()), table }));
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_table_name(table: Option<&fsner_table>) -> *const c_char {
    table.map_or(null(), |table| table.name.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_table_revision(table: Option<&fsner_table>) -> u64 {
    table.map_or(0, |table| table.table.revision())
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_table_label_count(table: Option<&fsner_table>) -> usize {
    table.map_or(0, |table| table.table.labels().len())
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_table_label(table: Option<&fsner_table>, index: usize) -> *const c_char {
    table.and_then(|table| c_labels(&table.table).get(index)).map_or(null(), |label| label.as_ptr())
}

#[unsafe(no_mangle)]
pub extern "C" fn fsner_table_free(_: Option<Box<fsner_table>>) {}
