//! `fsner_engine_redact` and `fsner_engine_fields`, and their options.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use fsner::fields::FieldWriter;
use fsner::internal::ffi::tag_with;
use fsner::redact::Redactor;

use crate::arguments::{Out, Shared, required, slice, string};
use crate::bytes::{fsner_bytes, give};
use crate::engine::fsner_engine;
use crate::error::fsner_error;
use crate::settings::{Settings, copy_of, functions};
use crate::vault::fsner_vault;

/// Shared, so that a call does not copy them.
pub type fsner_redact_options = Settings<Arc<Redaction>>;
/// Shared, as a writer remembers the layout of its table's fields.
pub type fsner_fields_options = Settings<Arc<FieldWriter>>;

#[derive(Clone, Default)]
pub struct Redaction {
    pub redactor: Redactor,
    labels: Vec<String>,
}

impl Redaction {
    fn with(&self, redactor: Redactor) -> Arc<Self> {
        Arc::new(Self { redactor, labels: self.labels.clone() })
    }
}

functions! {
    fsner_redact_options, fsner_redact_options_new, fsner_redact_options_free; old;
    fsner_redact_options_add_label(label: *const c_char) => {
        let labels = [old.labels.clone(), vec![string("label", label)?.to_owned()]].concat();
        Ok(Arc::new(Redaction { redactor: old.redactor.clone().labels(&labels), labels }))
    },
    fsner_redact_options_set_key(secret: *const c_void, len: usize) =>
        Ok(old.with(old.redactor.clone().secret(slice::<u8>("secret", secret.cast(), len)?)?)),
    fsner_redact_options_set_strict(strict: bool) => Ok(old.with(old.redactor.clone().strict(strict))),
    fsner_redact_options_set_withhold_unfamiliar(withhold: bool) => Ok(old.with(old.redactor.clone().withhold_unfamiliar(withhold))),
    fsner_redact_options_set_syntax(syntax: *const c_char) => Ok(old.with(old.redactor.clone().syntax(string("syntax", syntax)?.parse()?))),
    fsner_redact_options_set_vault(vault: Shared<'_, fsner_vault>) => Ok(old.with(old.redactor.clone().vault(&required("vault", vault.0)?.0))),
}

functions! {
    fsner_fields_options, fsner_fields_options_new, fsner_fields_options_free; old;
    fsner_fields_options_set_year(year: *const c_char) => Ok(Arc::new(FieldWriter::clone(&old).year(string("year", year)?)?)),
    fsner_fields_options_set_all_keys(all_keys: bool) => Ok(Arc::new(FieldWriter::clone(&old).all_keys(all_keys))),
    fsner_fields_options_set_keep_text(keep_text: bool) => Ok(Arc::new(FieldWriter::clone(&old).keep_text(keep_text))),
    fsner_fields_options_set_zone(zone: *const c_char) => Ok(Arc::new(FieldWriter::clone(&old).zone(string("zone", zone)?)?)),
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_engine_redact(
    engine: Option<&fsner_engine>,
    text: *const c_char,
    len: usize,
    options: Option<&fsner_redact_options>,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(out, error, || {
        let engine = &required("engine", engine)?.inner;
        // SAFETY: the header asks for `len` bytes.
        let text: &[u8] = unsafe { slice("text", text.cast(), len) }?;
        Ok(copy_of(options).redactor.redact_bytes(engine, text)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_engine_fields(
    engine: Option<&fsner_engine>,
    text: *const c_char,
    len: usize,
    options: Option<&fsner_fields_options>,
    out: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(out, error, || {
        let (engine, mut json) = (required("engine", engine)?, Vec::new());
        // SAFETY: the header asks for `len` bytes.
        let text = unsafe { slice("text", text.cast(), len) }?;
        let chosen = options.map(Settings::get);
        tag_with(&engine.inner, text, |spans| {
            chosen.as_deref().unwrap_or(&engine.fields).write(text, spans, &mut json)
        })?;
        Ok(json)
    })
}
