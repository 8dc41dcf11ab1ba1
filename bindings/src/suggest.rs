//! `fsner_suggest` and `fsner_sentences`.

use std::ffi::c_char;

use fsner::suggest::{Suggester, for_each_sentence};

use crate::arguments::{Out, slice, string};
use crate::bytes::{fsner_bytes, give};
use crate::engine::fsner_engine;
use crate::error::fsner_error;
use crate::library;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_suggest(
    lines: *const c_char,
    len: usize,
    count: usize,
    engine: Option<&fsner_engine>,
    markup: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(markup, error, || {
        library::prepare();
        let mut suggester = Suggester::new(engine.map(|engine| &engine.inner));
        // SAFETY: the header asks for `len` bytes.
        suggester.add_lines(unsafe { slice::<u8>("lines", lines.cast(), len) }?);
        Ok(suggester.choose(count)?.to_markup().into_bytes())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn fsner_sentences(
    document: *const c_char,
    len: usize,
    syntax: *const c_char,
    lines: Out<'_, fsner_bytes>,
    error: Out<'_, fsner_error>,
) -> i32 {
    give(lines, error, || {
        // SAFETY: the header asks for `len` bytes, and a C string.
        let (document, syntax) = unsafe { (slice::<u8>("document", document.cast(), len)?, string("syntax", syntax)?) };
        let mut lines = String::new();
        for_each_sentence(document, syntax.parse()?, |sentence| lines.extend([&sentence.text, "\n"]));
        Ok(lines.into_bytes())
    })
}
