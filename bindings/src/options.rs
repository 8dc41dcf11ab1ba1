//! `fsner_options`.

use std::ffi::c_char;

use fsner::Options;

use crate::arguments::{path, string};
use crate::error::Result;
use crate::settings::{Settings, functions};

pub type fsner_options = Settings<Options>;

fn checked(options: Options) -> Result<Options> {
    options.check_ranges()?;
    Ok(options)
}

functions! {
    fsner_options, fsner_options_new, fsner_options_free; old;
    fsner_options_set_threads(threads: usize) => checked(old.threads(threads)),
    fsner_options_set_device(device: *const c_char) => Ok(old.device(string("device", device)?.parse()?)),
    fsner_options_set_device_number(number: u32) => checked(old.device_number(number)),
    fsner_options_set_device_memory(bytes: u64) => checked(old.device_memory(bytes)),
    fsner_options_set_cuda_graphs(graphs: bool) => Ok(old.cuda_graphs(graphs)),
    fsner_options_set_precision(name: *const c_char) => Ok(old.precision(string("precision", name)?.parse()?)),
    fsner_options_set_runtime(file: *const c_char) => Ok(old.runtime(path("path", file)?)),
    fsner_options_set_encoder(folder: *const c_char) => Ok(old.encoder(path("path", folder)?)),
    fsner_options_set_min_score(score: f32) => checked(old.min_score(score)),
    fsner_options_add_label(label: *const c_char) => Ok(old.labels([string("label", label)?])),
    fsner_options_add_hide_list(label: *const c_char, lines: *const c_char) =>
        checked(old.hide_list(string("label", label)?, string("lines", lines)?.lines())),
    fsner_options_add_keep_list(lines: *const c_char) => Ok(old.keep_list(string("lines", lines)?.lines())),
    fsner_options_set_cache(cache: bool) => Ok(old.cache(cache)),
    fsner_options_set_multiline(multiline: bool) => Ok(old.multiline(multiline)),
    fsner_options_set_map_in_place(in_place: bool) => Ok(old.map_in_place(in_place)),
    fsner_options_trust(key: *const c_char) => Ok(old.trust(string("key", key)?.parse()?)),
    fsner_options_set_table_name(name: *const c_char) => Ok(old.table_name(string("name", name)?)),
    fsner_options_set_min_revision(revision: u64) => Ok(old.min_revision(revision)),
    fsner_options_set_allow_rollback(allow: bool) => Ok(old.allow_rollback(allow)),
}
