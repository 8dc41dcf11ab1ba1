//! `fsner_learn`, its options, and saving what it gives.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use fsner::fields::ChosenType;
use fsner::{EncoderChoice, ErrorKind, ExampleReader, LabelKind, Learner, Method, Profile, Recogniser, Speed, Table};

use crate::arguments::{Out, path, slice, string};
use crate::bytes::{fsner_bytes, give};
use crate::engine::table_in;
use crate::error::{BAD_EXAMPLES, Failure, Result, fsner_error, guard};
use crate::library;
use crate::options::fsner_options;
use crate::settings::{Settings, copy_of, functions};

pub type fsner_learn_options = Settings<Plan>;

type Step = Arc<dyn Fn(Learner) -> Learner + Send + Sync>;

/// The steps go over the settings of the table that is extended, whenever that was named.
#[derive(Clone, Default)]
pub struct Plan {
    base: Option<Table>,
    steps: Vec<Step>,
    reader: ExampleReader,
    is_strict: bool,
}

impl Plan {
    fn then<T: Clone + Send + Sync + 'static>(mut self, value: T, step: fn(Learner, T) -> Learner) -> Result<Self> {
        self.steps.push(Arc::new(move |learner| step(learner, value.clone())));
        Ok(self)
    }

    fn reading(self, change: impl FnOnce(ExampleReader) -> Result<ExampleReader>) -> Result<Self> {
        Ok(Self { reader: change(self.reader)?, ..self })
    }

    /// The table, and its warnings.
    fn learn(&self, content: &[u8]) -> fsner::Result<(Table, Vec<String>)> {
        let reading = self.reader.read("examples", content)?;
        let learner = self.base.as_ref().map_or_else(|| Ok(Learner::new()), Learner::extending)?;
        let (table, report) =
            self.steps.iter().fold(learner, |learner, step| step(learner)).learn(&reading.examples)?;
        Ok((table, [reading.warnings, report.notes, report.warnings, report.unreproduced].concat()))
    }
}

/// # Safety
/// As for [`string`].
unsafe fn owned(name: &str, text: *const c_char) -> Result<String> {
    // SAFETY: passed on to the caller.
    unsafe { string(name, text) }.map(str::to_owned)
}

functions! {
    fsner_learn_options, fsner_learn_options_new, fsner_learn_options_free; old;
    fsner_learn_options_extend(file: *const c_char) => Ok(Plan { base: Some(Table::open(path("table_path", file)?)?), ..old }),
    fsner_learn_options_extend_memory(table: *const c_void, len: usize) =>
        Ok(Plan { base: Some(table_in(table, len)?), ..old }),
    fsner_learn_options_set_name(name: *const c_char) => old.then(owned("name", name)?, Learner::name),
    fsner_learn_options_set_revision(revision: u64) => old.then(revision, Learner::revision),
    fsner_learn_options_set_profile(name: *const c_char) =>
        old.then(Profile::or_auto(string("profile", name)?)?, |learner, one| one.into_iter().fold(learner, Learner::profile)),
    fsner_learn_options_set_method(name: *const c_char) =>
        old.then(string("method", name)?.parse::<Method>()?, Learner::method),
    fsner_learn_options_set_speed(name: *const c_char) => old.then(string("speed", name)?.parse::<Speed>()?, Learner::speed),
    fsner_learn_options_set_encoder(name: *const c_char) => old.then(EncoderChoice::named(path("encoder", name)?), Learner::encoder),
    fsner_learn_options_set_engine_options(engine: Option<&fsner_options>) => old.then(copy_of(engine), Learner::options),
    fsner_learn_options_set_keep_examples(keep: bool) => old.then(keep, Learner::keep_examples),
    fsner_learn_options_set_strict(is_strict: bool) => Ok(Plan { is_strict, ..old }),
    fsner_learn_options_add_label(name: *const c_char, description: *const c_char) => {
        let description = if description.is_null() { String::new() } else { owned("description", description)? };
        old.then((owned("name", name)?, description), |learner, (name, description)| learner.label(name, description))
    },
    fsner_learn_options_add_always(label: *const c_char, regex: *const c_char) =>
        old.then((owned("label", label)?, owned("regex", regex)?), |learner, (label, regex)| learner.always(label, regex)),
    fsner_learn_options_add_never(regex: *const c_char) => old.then(owned("regex", regex)?, Learner::never),
    fsner_learn_options_add_recogniser(label: *const c_char, kind: *const c_char) => old.then(
        (owned("label", label)?, Recogniser::or_none(string("kind", kind)?)?),
        |learner, (label, kind)| learner.recognise(label, kind),
    ),
    fsner_learn_options_set_kind(label: *const c_char, kind: *const c_char) => old.then(
        (owned("label", label)?, string("kind", kind)?.parse::<LabelKind>()?),
        |learner, (label, kind)| learner.kind(label, kind),
    ),
    fsner_learn_options_set_type(label: *const c_char, name: *const c_char) => old.then(
        (owned("label", label)?, string("type", name)?.parse::<ChosenType>()?),
        |learner, (label, chosen)| learner.field_type(label, chosen),
    ),
    fsner_learn_options_set_format(name: *const c_char) =>
        old.reading(|reader| Ok(reader.format(string("format", name)?.parse()?))),
    fsner_learn_options_set_field(name: *const c_char) => old.reading(|reader| Ok(reader.field(string("field", name)?))),
    fsner_learn_options_set_tag_names(names: *const c_char) =>
        old.reading(|reader| Ok(reader.tag_names(string("names", names)?.split(',')))),
    fsner_learn_options_set_encoding(label: *const c_char) =>
        old.reading(|reader| Ok(reader.encoding(string("encoding", label)?)?)),
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_learn(
    examples: *const c_char,
    len: usize,
    options: Option<&fsner_learn_options>,
    table: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(table, error, || {
        library::prepare();
        let plan = copy_of(options);
        // SAFETY: the header asks for `len` bytes.
        let learnt = plan.learn(unsafe { slice("examples", examples.cast(), len) }?);
        let (table, warnings) = learnt.map_err(|error| match error.kind() {
            ErrorKind::Examples => Failure::new(BAD_EXAMPLES, error.to_string()),
            _ => error.into(),
        })?;
        if plan.is_strict && !warnings.is_empty() {
            return Err(Failure::new(BAD_EXAMPLES, warnings.join("\n")));
        }
        warnings.iter().for_each(|warning| log::warn!("{warning}"));
        Ok(table.as_bytes().to_vec())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_save(
    table: *const c_void,
    len: usize,
    table_path: *const c_char,
    error: Out<'_, fsner_error>,
) -> i32 {
    // SAFETY: the header asks for `len` bytes, and for a NUL-terminated path.
    guard(error, || unsafe { Ok(table_in(table, len)?.save(path("table_path", table_path)?)?) })
}
