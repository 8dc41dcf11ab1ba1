//! Regular expressions and tables that are written in the source.

use regex::bytes::Regex;

/// A regular expression over ASCII, in verbose form, that is compiled when first used. `\p` in it is a space, or the
/// end of a wrapped line.
macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: std::sync::OnceLock<regex::bytes::Regex> = std::sync::OnceLock::new();
        COMPILED.get_or_init(|| $crate::util::pattern::compile($source))
    }};
}
pub(crate) use pattern;

pub(crate) fn compile(source: &str) -> Regex {
    Regex::new(&format!("(?x-u){}", source.replace(r"\p", r"(?:\x20|\x0b+)"))).expect("the tests compile every pattern")
}

/// The rows of a table that is compiled in, whose cells are parted by tabs. A line that starts with `#` is a comment.
pub(crate) fn rows<const N: usize>(table: &'static str) -> impl Iterator<Item = [&'static str; N]> {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| Vec::from_iter(line.split('\t')).try_into().expect("the tests read every table"))
}
