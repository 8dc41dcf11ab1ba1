//! What the program, the C library and the trainer share with the engine. Not public: it changes without notice.

#[cfg(feature = "onnx")]
pub use crate::encoder::{
    GPU_RUNTIME_ADVICE, Pieces, Runtime, Subwords, Vectoriser, cached_runtime_path, check_device, compact, driver,
    load_runtime, set_installed_runtime_folder,
};
pub use crate::engine::{EventStarts, check_trust};
pub use crate::formats::{
    ADDED_KEY, FieldError, Format, Hints, Located, Reading, Utf16, annotations_beside, decode, is_markup_label, locate,
    parse_examples, read_path, to_markup, unescape,
};
pub use crate::learn::{Vectored, fit_and_tag, with_lessons};
pub use crate::patterns::time::{Timestamp, Zone};
pub use crate::spans::{SpansRef, Verdict, borrow_spans};
pub use crate::stream::{Arrival, Inlet, Outlet, Parcel, pipeline};
pub use crate::table::{
    FieldType, Lesson, Listed, MAX_TABLE_BYTES, SecretKey, ValueType, c_labels, field_types, has_events, has_patterns,
    is_number, is_table, lessons_of, patterns_of, rules_of, uses_builtin_encoder,
};
pub use crate::tagger::Block;
pub use crate::text::{detect_profile, fold, is_unspaced, units_of};
