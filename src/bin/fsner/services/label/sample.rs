//! The lines that are held for marking: all of a small input, or an even sample of a large one.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8};
use xxhash_rust::xxh3::xxh3_64;

use super::Args;
use crate::io::documents::each_sentence;
use crate::io::input::{is_stdin, name_of};
use crate::io::json::{ADDED_KEY, read_field};
use crate::io::lines::{Line, Lines};

/// The most that is held.
const MAX_BYTES: usize = 16 << 20;
const MAX_LINES: usize = 50_000;
/// Nobody marks a longer line by hand.
pub const MAX_LINE_BYTES: usize = 16 << 10;
/// Of a larger input, only stretches of this size are read, so many in all.
const STRETCH_BYTES: u64 = 64 << 10;
const STRETCHES: u64 = 512;

pub struct Held {
    pub text: String,
    /// Such as `auth.log:12`, or `auth.log, 40% in`.
    pub place: String,
    /// For a sentence of a document, what stands before it and after it.
    pub around: [String; 2],
    /// It stays while this is under the sample's bar.
    lot: u64,
}

#[derive(Default)]
pub struct Sample {
    pub lines: Vec<Held>,
    /// Whether any markable line is left out.
    pub is_partial: bool,
    /// The size of all input, as far as it is known.
    pub total_bytes: u64,
    /// How many lines cannot be marked, and why the first cannot.
    pub passed_over: Option<(usize, String)>,
    /// Each halving of the bar halves the share of lines that stay.
    halvings: u32,
    seen: u64,
    bytes: usize,
}

/// The text to mark in a line, unless it is blank.
pub fn text_of(line: Line<'_>, field: Option<&str>) -> Result<Option<String>, String> {
    let line = match line {
        Line::Text(line) if line.trim_ascii().is_empty() => return Ok(None),
        Line::Text(line) if line.len() <= MAX_LINE_BYTES => String::from_utf8_lossy(line),
        _ => return Err(format!("it is longer than {MAX_LINE_BYTES} bytes")),
    };
    let (line, mut text) = (line.trim_start_matches('\u{FEFF}'), Vec::new());
    let Some(field) = field else { return Ok(Some(line.into())) };
    read_field(line, field, ADDED_KEY, &mut text)
        .and_then(|located| located.field)
        .map_err(|cause| cause.to_string())?;
    Ok(Some(String::from_utf8_lossy(&text).into_owned()).filter(|text| !text.trim().is_empty()))
}

/// Hands `take` each line of a file and its number, until that says to stop. Returns whether the file ended first.
pub fn each_line(path: &Path, args: &Args, mut take: impl FnMut(Line<'_>, usize) -> bool) -> Result<bool> {
    let (mut lines, mut numbers) = (Lines::open(&[path.to_owned()], MAX_LINE_BYTES, args.encoding)?, 1..);
    while lines.wait()? {
        while let Some(line) = lines.next_ready() {
            if !take(line, numbers.next().unwrap_or_default()) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// The size of a file that can be read twice.
pub fn size_of(path: &Path) -> Option<u64> {
    path.metadata().ok().filter(|file| file.is_file() && !is_stdin(path)).map(|file| file.len())
}

impl Held {
    fn bytes(&self) -> usize {
        self.text.len() + self.around[0].len() + self.around[1].len()
    }
}

impl Sample {
    pub fn read(args: &Args) -> Result<Self> {
        let mut sample =
            Self { total_bytes: args.files.iter().filter_map(|path| size_of(path)).sum(), ..Self::default() };
        if args.documents {
            each_sentence(
                &args.files,
                &[args.output.clone(), args.examples_path()],
                args.encoding,
                |name, sentence| {
                    sample.hold(sentence.map(|sentence| Some((sentence.text, sentence.around))), || name.into());
                },
            )?;
        }
        for path in args.files.iter().filter(|_| !args.documents) {
            let (name, size) = (name_of(path), size_of(path).unwrap_or(0));
            let stretches = (STRETCHES * size).div_ceil(sample.total_bytes.max(1));
            if size > stretches * STRETCH_BYTES {
                sample.read_stretches(path, size, stretches, args).with_context(|| format!("cannot read {name}"))?;
                continue;
            }
            each_line(path, args, |line, number| {
                sample.add(line, args, || format!("{name}:{number}"));
                true
            })?;
        }
        let why = sample.passed_over.as_ref().map_or(String::new(), |(_, why)| format!("; {why}"));
        ensure!(!sample.lines.is_empty(), "there is no line to mark in {}{why}", name_of(&args.files[0]));
        Ok(sample)
    }

    fn read_stretches(&mut self, path: &Path, size: u64, count: u64, args: &Args) -> Result<()> {
        // Its first lines are read as any file's are, for the warnings about what it is.
        each_line(path, args, |_, _| false)?;
        let (file, mut bytes) = (File::open(path)?, vec![0; STRETCH_BYTES as usize]);
        file.read_exact_at(&mut bytes, 0)?;
        let encoding = Encoding::for_bom(&bytes).map(|(marked, _)| marked).or(args.encoding.encoding).unwrap_or(UTF_8);
        // An even offset suits UTF-16 too.
        for start in (0..count).map(|stretch| (size / count * stretch) & !1) {
            file.read_exact_at(&mut bytes, start)?;
            let text = encoding.decode_with_bom_removal(&bytes).0;
            let whole_lines = text.rsplit_once('\n').map_or("", |(before, _)| before);
            for line in whole_lines.lines().skip(usize::from(start > 0)) {
                let line = Line::Text(line.trim_end_matches('\r').as_bytes());
                self.add(line, args, || format!("{}, {}% in", name_of(path), 100 * start / size));
            }
        }
        self.is_partial = true;
        Ok(())
    }

    fn add(&mut self, line: Line<'_>, args: &Args, place: impl Fn() -> String) {
        self.hold(text_of(line, args.field.as_deref()).map(|text| text.map(|text| (text, Default::default()))), place);
    }

    fn hold(&mut self, found: Result<Option<(String, [String; 2])>, String>, place: impl Fn() -> String) {
        self.seen += 1;
        let lot = xxh3_64(&self.seen.to_le_bytes());
        match found {
            Ok(Some((text, around))) if lot.leading_zeros() >= self.halvings => {
                let held = Held { text, place: place(), around, lot };
                self.bytes += held.bytes();
                self.lines.push(held);
            }
            Ok(_) => {}
            Err(why) => self.passed_over.get_or_insert_with(|| (0, format!("{}: {why}", place()))).0 += 1,
        }
        while self.bytes > MAX_BYTES || self.lines.len() > MAX_LINES {
            (self.halvings, self.is_partial) = (self.halvings + 1, true);
            self.lines.retain(|line| line.lot.leading_zeros() >= self.halvings);
            self.bytes = self.lines.iter().map(Held::bytes).sum();
        }
    }

    /// Evenly spread lines that hold about so many bytes.
    pub fn spread(&self, bytes: usize) -> Vec<&Held> {
        let all: usize = self.lines.iter().map(|line| line.text.len()).sum();
        self.lines.iter().step_by(all.div_ceil(bytes)).collect()
    }
}
