//! Standard error: logging, warnings and progress bars. Also the escaping that keeps users' text from driving a
//! terminal.

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::LazyLock;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use log::{Level, LevelFilter};

/// How many lines of one kind are shown before the rest are only counted.
const SHOWN: usize = 20;

/// All bars draw through this, so that a message can step in between them. It draws on terminals only.
static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Our notes and everyone's warnings are shown, unless `RUST_LOG` says otherwise. One that was set for another program,
/// such as `other=debug`, does not.
pub fn start_logging() {
    let wishes = std::env::var("RUST_LOG").unwrap_or_default();
    let is_for_all = wishes.split(',').any(|wish| wish.trim().parse::<LevelFilter>().is_ok());
    env_logger::Builder::new()
        .parse_filters(&if is_for_all { wishes } else { format!("warn,fsner=info,{wishes}") })
        .target(env_logger::Target::Pipe(Box::new(BetweenBars)))
        .format(|out, record| {
            let prefix = match record.level() {
                Level::Error => "error: ",
                Level::Warn => "warning: ",
                Level::Info => "",
                Level::Debug | Level::Trace => "debug: ",
            };
            writeln!(out, "{prefix}{}", escape_controls_in_lines(&record.args().to_string()))
        })
        .init();
}

struct BetweenBars;

impl Write for BetweenBars {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        BARS.suspend(|| io::stderr().write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Says what the user asked for or must know, whatever `RUST_LOG` says.
pub fn say(message: &str) {
    // With standard error gone, there is nobody left to tell.
    let _ = BetweenBars.write_all(format!("{}\n", escape_controls_in_lines(message)).as_bytes());
}

pub fn report_failure(error: &anyhow::Error) {
    say(&format!("error: {error:#}"));
}

/// Warns of the first few, and counts the rest.
pub fn warn_of(warnings: &[String]) {
    let shown = if log::log_enabled!(Level::Debug) { warnings.len() } else { warnings.len().min(SHOWN) };
    for warning in &warnings[..shown] {
        log::warn!("{warning}");
    }
    if shown < warnings.len() {
        log::warn!("and {} more; RUST_LOG=fsner=debug shows them all", warnings.len() - shown);
    }
}

/// `1 label`, `2 labels`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The width of a column that holds `heading` and `cells`.
pub fn width<'a>(heading: &'a str, cells: impl IntoIterator<Item = &'a str>) -> usize {
    cells.into_iter().chain([heading]).map(|cell| cell.chars().count()).max().unwrap_or(0)
}

/// What a progress bar counts.
pub enum Counting {
    Bytes(Option<u64>),
    Items(usize),
    /// Work that cannot tell how far it is.
    Time,
}

/// A bar that clears itself when it is dropped.
pub fn progress(doing: &str, counting: Counting) -> ProgressBar {
    let (bar, template) = match counting {
        Counting::Bytes(Some(total)) => (ProgressBar::new(total), "{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left"),
        Counting::Bytes(None) => (ProgressBar::no_length(), "{msg} {bytes}, {bytes_per_sec}"),
        Counting::Items(total) => (ProgressBar::new(total as u64), "{msg} {wide_bar} {pos}/{len}, {eta} left"),
        Counting::Time => (ProgressBar::no_length(), "{msg} {spinner} {elapsed}"),
    };
    let bar = BARS.add(bar.with_finish(ProgressFinish::AndClear));
    bar.set_style(ProgressStyle::with_template(template).expect("the templates above are valid"));
    bar.set_message(escape_controls(doing).into_owned());
    if matches!(counting, Counting::Time) && !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(200));
    }
    bar
}

/// Does `work` on a few of `items` at a time, showing progress, and joins the results.
pub fn in_chunks<T, R>(
    doing: &str,
    items: &[T],
    work: impl Fn(&[T]) -> fsner::Result<Vec<R>>,
) -> anyhow::Result<Vec<R>> {
    let (bar, mut results) = (progress(doing, Counting::Items(items.len())), Vec::with_capacity(items.len()));
    for items in items.chunks(512) {
        results.extend(work(items)?);
        bar.inc(items.len() as u64);
    }
    Ok(results)
}

/// Spells out what would move the cursor, start an escape sequence or turn the line around: `\u{1b}`. Tabs stay.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    let is_harmful =
        |c: char| c.is_control() && c != '\t' || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_harmful) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_harmful(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

pub fn escape_controls_in_lines(text: &str) -> String {
    text.split('\n').map(escape_controls).collect::<Vec<_>>().join("\n")
}
