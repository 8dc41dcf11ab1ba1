//! `fsner_engine_render` and its options.

use std::ffi::c_char;
use std::sync::Arc;

use fsner::output::{Renderer, SpanWriter};

use crate::arguments::{Out, required, slice, string};
use crate::bytes::{fsner_bytes, give};
use crate::engine::fsner_engine;
use crate::error::fsner_error;
use crate::output::{fsner_fields_options, fsner_redact_options};
use crate::settings::{Settings, copy_of, functions};

pub type fsner_render_options = Settings<Renderer>;

functions! {
    fsner_render_options, fsner_render_options_new, fsner_render_options_free; old;
    fsner_render_options_set_spans(offsets: *const c_char) =>
        Ok(old.with_style(SpanWriter::new(string("offsets", offsets)?.parse()?))),
    fsner_render_options_set_fields(fields: Option<&fsner_fields_options>) =>
        Ok(old.with_style(Arc::unwrap_or_clone(copy_of(fields)))),
    fsner_render_options_set_redaction(redaction: Option<&fsner_redact_options>) =>
        Ok(old.with_style(copy_of(redaction).redactor.clone())),
    fsner_render_options_set_field(name: *const c_char, into: *const c_char) =>
        Ok(old.field(string("name", name)?, (!into.is_null()).then(|| string("into", into)).transpose()?)?),
    fsner_render_options_set_field_list(names: *const *const c_char, count: usize, into: *const c_char) => {
        let names = slice("names", names, count)?.iter().map(|&name| string("names", name)).collect::<Result<Vec<_>, _>>()?;
        Ok(old.fields(names, (!into.is_null()).then(|| string("into", into)).transpose()?)?)
    },
    fsner_render_options_set_strict(strict: bool) => Ok(old.strict(strict)),
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_engine_render(
    engine: Option<&fsner_engine>,
    line: *const c_char,
    len: usize,
    options: Option<&fsner_render_options>,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(out, error, || {
        // SAFETY: the header asks for `len` bytes.
        let line: &[u8] = unsafe { slice("line", line.cast(), len) }?;
        Ok(copy_of(options).render(&required("engine", engine)?.inner, line)?.into_bytes())
    })
}
