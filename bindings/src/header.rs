//! A test that `fsner.h` matches the Rust functions. Each function's Rust type is spelt as a C declaration, and the C
//! compiler refuses one that conflicts with the header's.

use std::collections::BTreeSet;
use std::ffi::{c_char, c_void};
use std::mem::{MaybeUninit, offset_of};
use std::ptr::NonNull;

use crate::arguments::Shared;
use crate::{
    bytes::*, discover::*, engine::*, error::*, events::*, learn::*, library::*, options::*, output::*, render::*,
    signing::*, spans::*, stream::*, suggest::*, table::*, vault::*,
};

trait Spelt {
    fn in_c() -> String;
}

macro_rules! spell {
    ($($type:ty => $name:literal),+; $($pointer:ty => $form:literal),+) => {
        $(impl Spelt for $type { fn in_c() -> String { $name.into() } })+
        $(impl<T: Spelt> Spelt for $pointer { fn in_c() -> String { format!($form, T::in_c()) } })+
    };
}

spell! {
    () => "void", c_void => "void", c_char => "char", bool => "bool", f32 => "float", i32 => "int32_t", u32 => "uint32_t",
    u8 => "uint8_t", fsner_bytes => "fsner_bytes", fsner_learn_options => "fsner_learn_options",
    fsner_redact_options => "fsner_redact_options", fsner_fields_options => "fsner_fields_options",
    fsner_events => "fsner_events", fsner_vault => "fsner_vault", fsner_render_options => "fsner_render_options",
    u64 => "uint64_t", usize => "size_t", fsner_engine => "fsner_engine", fsner_error => "fsner_error",
    fsner_options => "fsner_options", fsner_span => "fsner_span", fsner_spans => "fsner_spans",
    fsner_stream => "fsner_stream", fsner_table => "fsner_table", fsner_log_callback => "fsner_log_callback";
    *const T => "{} const *", *mut T => "{} *", Option<&T> => "{} const *", Option<&mut MaybeUninit<T>> => "{} *",
    Option<Box<T>> => "{} *", Option<NonNull<T>> => "{} *", Shared<'_, T> => "{} *"
}

/// Implements [`Spelt`] for functions, with `@` in the place of the name.
macro_rules! spell_functions {
    ($(($($argument:ident)*))+) => {$(
        impl<R: Spelt, $($argument: Spelt),*> Spelt for unsafe extern "C" fn($($argument),*) -> R {
            fn in_c() -> String {
                let arguments: &[String] = &[$($argument::in_c()),*];
                format!("{} @({});", R::in_c(), if arguments.is_empty() { "void".into() } else { arguments.join(", ") })
            }
        }
    )+};
}

spell_functions! { () (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F) (A B C D E F G) }

fn declare<F: Spelt>(name: &'static str, _: F) -> (&'static str, String) {
    (name, F::in_c().replace('@', name))
}

macro_rules! declarations {
    ($($name:ident($($blank:tt)*))+) => { [$(declare(stringify!($name), $name as unsafe extern "C" fn($($blank),*) -> _)),+] };
}

#[test]
fn the_header_declares_every_function_status_and_field_as_rust_has_it() {
    let functions = declarations! {
        fsner_version() fsner_set_log_callback(_ _ _) fsner_error_message(_) fsner_error_free(_)
        fsner_options_new() fsner_options_free(_) fsner_options_set_threads(_ _ _) fsner_options_set_device(_ _ _)
        fsner_options_set_device_number(_ _ _) fsner_options_set_device_memory(_ _ _) fsner_options_set_precision(_ _ _)
        fsner_options_set_runtime(_ _ _) fsner_options_set_encoder(_ _ _) fsner_options_set_min_score(_ _ _)
        fsner_options_set_cache(_ _ _) fsner_options_trust(_ _ _) fsner_options_set_table_name(_ _ _)
        fsner_options_set_min_revision(_ _ _) fsner_options_set_allow_rollback(_ _ _)
        fsner_spans_len(_) fsner_spans_get(_ _) fsner_spans_revision(_) fsner_spans_unfamiliar(_) fsner_spans_free(_)
        fsner_spans_exact(_) fsner_options_set_multiline(_ _ _) fsner_options_set_cuda_graphs(_ _ _)
        fsner_engine_open(_ _ _ _) fsner_engine_open_memory(_ _ _ _ _) fsner_engine_free(_) fsner_engine_tag(_ _ _ _ _)
        fsner_engine_tag_batch(_ _ _ _ _ _) fsner_engine_reload(_ _ _) fsner_engine_reload_memory(_ _ _ _)
        fsner_engine_table(_ _ _) fsner_table_name(_) fsner_table_revision(_) fsner_table_label_count(_)
        fsner_table_label(_ _) fsner_table_free(_)
        fsner_stream_open(_ _ _) fsner_stream_submit(_ _ _ _ _) fsner_stream_finish(_ _) fsner_stream_receive(_ _ _ _)
        fsner_stream_free(_) fsner_stream_fd(_) fsner_options_add_label(_ _ _) fsner_options_set_map_in_place(_ _ _)
        fsner_bytes_data(_) fsner_bytes_len(_) fsner_bytes_free(_) fsner_learn(_ _ _ _ _) fsner_save(_ _ _ _)
        fsner_learn_options_new() fsner_learn_options_free(_) fsner_learn_options_extend(_ _ _)
        fsner_learn_options_extend_memory(_ _ _ _) fsner_learn_options_set_name(_ _ _)
        fsner_learn_options_set_revision(_ _ _) fsner_learn_options_set_profile(_ _ _) fsner_learn_options_set_method(_ _ _)
        fsner_learn_options_set_speed(_ _ _) fsner_learn_options_set_encoder(_ _ _) fsner_learn_options_set_strict(_ _ _)
        fsner_learn_options_set_engine_options(_ _ _) fsner_learn_options_set_keep_examples(_ _ _)
        fsner_learn_options_add_label(_ _ _ _) fsner_learn_options_add_always(_ _ _ _) fsner_learn_options_add_never(_ _ _)
        fsner_learn_options_add_recogniser(_ _ _ _) fsner_learn_options_set_format(_ _ _) fsner_learn_options_set_field(_ _ _)
        fsner_learn_options_set_tag_names(_ _ _) fsner_learn_options_set_encoding(_ _ _)
        fsner_redact_options_new() fsner_redact_options_free(_) fsner_redact_options_add_label(_ _ _)
        fsner_redact_options_set_key(_ _ _ _) fsner_redact_options_set_strict(_ _ _)
        fsner_redact_options_set_withhold_unfamiliar(_ _ _) fsner_engine_redact(_ _ _ _ _ _)
        fsner_fields_options_new() fsner_fields_options_free(_) fsner_fields_options_set_year(_ _ _)
        fsner_fields_options_set_zone(_ _ _) fsner_engine_fields(_ _ _ _ _ _)
        fsner_render_options_new() fsner_render_options_free(_) fsner_render_options_set_spans(_ _ _)
        fsner_render_options_set_fields(_ _ _) fsner_render_options_set_redaction(_ _ _)
        fsner_render_options_set_field(_ _ _ _) fsner_render_options_set_strict(_ _ _) fsner_engine_render(_ _ _ _ _ _)
        fsner_events_open(_ _ _ _ _) fsner_events_push(_ _ _ _ _) fsner_events_flush(_ _ _) fsner_events_free(_)
        fsner_suggest(_ _ _ _ _ _) fsner_keygen(_ _) fsner_public_key(_ _ _) fsner_sign(_ _ _ _ _)
        fsner_stream_receive_redacted(_ _ _ _ _) fsner_stream_receive_fields(_ _ _ _ _) fsner_learn_options_set_kind(_ _ _ _)
        fsner_discover(_ _ _ _) fsner_discover_kinds(_ _ _ _ _) fsner_spans_pattern(_) fsner_learn_options_set_type(_ _ _ _)
        fsner_vault_new() fsner_vault_open(_ _ _) fsner_vault_free(_) fsner_vault_restore(_ _ _ _ _)
        fsner_vault_restore_as(_ _ _ _ _ _ _) fsner_redact_options_set_vault(_ _ _) fsner_redact_options_set_syntax(_ _ _)
        fsner_options_add_hide_list(_ _ _ _) fsner_options_add_keep_list(_ _ _) fsner_render_options_set_field_list(_ _ _ _ _)
        fsner_fields_options_set_all_keys(_ _ _) fsner_fields_options_set_keep_text(_ _ _) fsner_sentences(_ _ _ _ _)
    };
    let header = include_str!("../include/fsner.h");
    let before_brackets = header.split('(').filter_map(|before| before.rsplit([' ', '*', '\n']).next());
    let declared: BTreeSet<&str> =
        before_brackets.filter(|name| name.starts_with("fsner_") && !name.ends_with(')')).collect();
    assert_eq!(declared, functions.iter().map(|(name, _)| *name).collect());

    let facts = STATUSES.iter().map(|(name, number)| format!("FSNER_{name} == {number}")).chain([
        format!("sizeof(fsner_span) == {}", size_of::<fsner_span>()),
        format!("offsetof(fsner_span, end) == {}", offset_of!(fsner_span, end)),
        format!("offsetof(fsner_span, label) == {}", offset_of!(fsner_span, label)),
        format!("offsetof(fsner_span, score) == {}", offset_of!(fsner_span, score)),
        format!("FSNER_LOG_WARNING == {}", log::Level::Warn as i32),
        format!("FSNER_LOG_DEBUG == {}", log::Level::Debug as i32),
    ]);
    let facts = facts.map(|fact| format!("extern char holds[{fact} ? 1 : -1];"));
    let lines: Vec<String> = [header.into()].into_iter().chain(functions.map(|(_, line)| line)).chain(facts).collect();
    let source = tempfile::NamedTempFile::with_suffix(".c").unwrap();
    std::fs::write(&source, lines.join("\n")).unwrap();
    let flags = ["-std=c99", "-pedantic", "-Wall", "-Werror", "-fsyntax-only"];
    let compiled = std::process::Command::new("cc").args(flags).arg(source.path()).output().unwrap();
    assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
}
