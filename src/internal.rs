//! What the project's other crates share with the library. Not public: it changes without notice.

/// For all that runs the library.
pub mod panics {
    pub use crate::util::panics::{contain, describe};
}

/// For the `fsner` program.
pub mod cli {
    #[cfg(feature = "builtin-best")]
    pub use crate::encoder::best::Best;
    #[cfg(feature = "onnx")]
    pub use crate::encoder::fetched_gpu_runtime;
    #[cfg(feature = "encoders")]
    pub use crate::encoder::fingerprint_of;
    #[cfg(feature = "onnx")]
    pub use crate::encoder::{cached_gpu_runtime_folder, cached_runtime_path, check_device, driver, runtime_for};
    pub use crate::formats::decode;
    pub use crate::output::batch::{Batch, Narrowing};
    pub use crate::stream::{JobReceiver, JobSender, Order};
    pub use crate::syntax::json::tokens::past_string;
    pub use crate::syntax::json::{ADDED_KEY, FieldError, read_field, unescape, write_string, write_verbatim};
    pub use crate::syntax::structure::{Cut, Cutter, Layout};
    pub use crate::tagger::Job;
    pub use crate::text::{encode, kind_of_binary};
    pub use crate::util::fs::{Replacement, replace_for};
    pub use crate::util::memory::{check_room, is_asking, try_reserve};
    pub use crate::util::readers::Readers;

    /// Starts the engine's threads on a stream of jobs, such as batches or blocks.
    pub fn stream<P: Job>(engine: &crate::Engine, order: Order) -> crate::Result<(JobSender<P>, JobReceiver<P>)> {
        crate::stream::jobs(&engine.0, order)
    }
}

/// For the C library and the Python package.
pub mod ffi {
    use std::ffi::{CStr, CString};

    #[cfg(feature = "encoders")]
    pub use crate::encoder::set_installed_folder;
    pub use crate::stream::Notifier;
    use crate::text::RawSpan;
    pub use crate::util::os::path_of;
    use crate::{Engine, Result, SpansRef, Table};

    /// The table's labels as C strings, which live as long as any clone of it.
    pub fn c_labels(table: &Table) -> &[CString] {
        table.c_labels()
    }

    /// The id of an exact text's pattern, which lives as long.
    pub fn c_pattern(spans: SpansRef<'_>) -> Option<&CStr> {
        spans.is_exact().then(|| spans.table.pattern_id(spans.verdict.pattern))
    }

    /// The spans, with indices for labels.
    pub fn raw_spans<'a>(spans: SpansRef<'a>) -> impl ExactSizeIterator<Item = RawSpan> + 'a {
        spans.spans.iter().map(|one| one.span)
    }

    /// One example in typed markup, which messages call `name`.
    pub fn parse_markup(name: &str, markup: &str, warnings: &mut Vec<String>) -> Result<crate::Example> {
        let mut doubts = Vec::new();
        let example = crate::formats::markup::parse(markup, &mut doubts).map_err(|error| error.at(name))?;
        warnings.extend(doubts.iter().map(|doubt| format!("{name}: {doubt}")));
        Ok(example.with_origin(name))
    }

    /// Like [`Engine::tag`], but lends the spans to `keep`.
    pub fn tag_with<T>(engine: &Engine, text: &[u8], keep: impl FnOnce(SpansRef<'_>) -> T) -> Result<T> {
        engine.tag_with(text, keep)
    }
}

/// For the trainer, and for the tests and benchmarks of encoders.
pub mod train {
    pub use crate::encoder::{Embedder, NAME_SCALE, NameHead, ScoreCalibration};
    #[cfg(feature = "encoders")]
    pub use crate::encoder::{
        Manifest, Pieces, Subwords, TokenizerFile, Unigram, compact, merge_files, names, split_embeddings,
    };
    pub use crate::learn::{Embedded, EmbeddedNames, fit_and_tag};
}

/// For the fuzz targets.
pub mod fuzz {
    pub use crate::text::for_each_token;
}
