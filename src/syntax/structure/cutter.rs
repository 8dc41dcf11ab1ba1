//! Cutting a stream of lines into texts, with what earlier lines say of each: a CSV header, JSON that is not closed yet, an
//! open PEM block, the key of a YAML block, or the header of a Markdown table.

use std::sync::Arc;

use super::rows::{Columns, Splitter, UNCLOSED, is_preamble, separator_of};
use super::{Layout, json};
use crate::Syntax;
use crate::syntax::arguments::is_rule;
use crate::syntax::assignments::{indent_of, item_of, opens_block, opens_list};
use crate::syntax::json::tokens::{Token, tokens};
use crate::text::{as_str, range_in};
use crate::util::pattern::pattern;

/// A PEM block with no end is given up after so many lines that are no part of it.
const MAX_STRAY_LINES: usize = 8;
/// All but the last line of a PEM block are at least so long.
const PEM_LINE_BYTES: usize = 40;

/// One text of a stream.
pub struct Cut<'a> {
    /// Without its last line's end.
    pub text: &'a [u8],
    /// That line's end, which may be none.
    pub end: &'a [u8],
    /// How it is to be read.
    pub layout: Layout,
    /// Why it is not read in the stream's syntax.
    pub fault: Option<&'static str>,
}

#[derive(Default)]
enum State {
    #[default]
    Idle,
    /// Within JSON, at this depth.
    Json(usize),
    Rows {
        splitter: Splitter,
        separator: u8,
        columns: Option<Arc<Columns>>,
    },
    /// Within a private key, so many lines after its last long one.
    Pem(usize),
    /// Within the block of this key, which is so far indented.
    Block(Arc<str>, usize),
    /// After this key, which its value or the items of a list may follow.
    List(Arc<str>),
    /// After `name: KEY`, which `value: ...` may follow.
    Named(Arc<str>),
}

/// Takes lines with their ends, and gives each byte of them back once, in order.
pub struct Cutter {
    syntax: Syntax,
    joins_json: bool,
    max_bytes: usize,
    state: State,
    held: Vec<u8>,
    /// The last line, if it may be the header of a table that is drawn with bars; and that table's columns, once it has begun.
    barred: Vec<u8>,
    table: Option<Arc<Columns>>,
}

fn cut<'a>(lines: &'a [u8], layout: Layout, fault: Option<&'static str>) -> Cut<'a> {
    let text = lines.strip_suffix(b"\n").unwrap_or(lines);
    let (text, end) = lines.split_at(text.strip_suffix(b"\r").unwrap_or(text).len());
    Cut { text, end, layout, fault }
}

fn depth_after(line: &[u8], depth: usize) -> usize {
    tokens(line).fold(depth, |depth, (token, _)| match token {
        Token::Object | Token::Array => depth + 1,
        Token::Close => depth.saturating_sub(1),
        _ => depth,
    })
}

impl Cutter {
    /// A row or a JSON value of several lines may have `max_bytes`. Unless the syntax is JSON, such a value is one text only with
    /// `joins_json`, since its first line then waits for its last.
    pub fn new(syntax: Syntax, joins_json: bool, max_bytes: usize) -> Self {
        let joins_json = syntax == Syntax::Json || syntax == Syntax::Auto && joins_json;
        Self { syntax, joins_json, max_bytes, state: State::Idle, held: Vec::new(), barred: Vec::new(), table: None }
    }

    /// Whether it holds no line.
    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// Takes the next line, and gives `emit` the texts that it completes.
    pub fn push(&mut self, line: &[u8], emit: &mut dyn FnMut(Cut)) {
        if self.held.len() + line.len() > self.max_bytes {
            self.flush(emit);
        }
        if matches!(self.syntax, Syntax::Csv | Syntax::Tsv) {
            return self.push_row(line, emit);
        }
        if let State::Json(depth) = self.state {
            if line.trim_ascii().first().is_none_or(|first| b"\"{}[],:-tfn".contains(first) || first.is_ascii_digit()) {
                self.held.extend_from_slice(line);
                self.state = State::Json(depth_after(line, depth));
                if matches!(self.state, State::Json(0)) {
                    self.flush(emit);
                }
                return;
            }
            self.flush(emit);
        }
        let is_open = || json::value_len(&as_str(line)) == Err(line.len()) && depth_after(line, 0) > 0;
        if self.joins_json && matches!(line.trim_ascii_start(), [b'{' | b'[', ..]) && is_open() {
            self.held.extend_from_slice(line);
            self.state = State::Json(depth_after(line, 0));
        } else {
            self.push_line(line, emit);
        }
    }

    /// Gives `emit` what is held, as at the end of the stream.
    pub fn flush(&mut self, emit: &mut dyn FnMut(Cut)) {
        let held = std::mem::take(&mut self.held);
        let mut lines = held.split_inclusive(|&byte| byte == b'\n');
        match &mut self.state {
            _ if held.is_empty() => {}
            State::Rows { splitter, separator, .. } => {
                *splitter = Splitter::new(*separator);
                // The quote that is not closed is in the first line, so the others may be sound rows.
                lines.next().into_iter().for_each(|line| emit(cut(line, Layout::AUTO, Some(UNCLOSED))));
                for line in lines {
                    self.push_row(line, emit);
                    self.flush(emit);
                }
            }
            state => {
                *state = State::Idle;
                match json::value_len(&as_str(&held)) {
                    Ok(len) if held[len..].trim_ascii().is_empty() => emit(cut(&held, Layout::AUTO, None)),
                    _ => lines.for_each(|line| self.push_line(line, emit)),
                }
            }
        }
    }

    fn push_row(&mut self, line: &[u8], emit: &mut dyn FnMut(Cut)) {
        let is_first = !matches!(self.state, State::Rows { .. });
        if is_first && is_preamble(line) || self.held.is_empty() && matches!(line, b"\n" | b"\r\n" | b"\r") {
            return emit(cut(line, Layout::AUTO, None));
        }
        if is_first {
            let separator = separator_of(line, self.syntax);
            self.state = State::Rows { splitter: Splitter::new(separator), separator, columns: None };
        }
        let State::Rows { splitter, separator, columns } = &mut self.state else { return };
        let mut is_whole = false;
        for bytes in [cut(line, Layout::AUTO, None).text, b"\n"] {
            splitter.feed(bytes, |_, ends_row| is_whole = ends_row);
        }
        self.held.extend_from_slice(line);
        if is_whole {
            let layout = match columns.clone() {
                Some(columns) => Layout::Row(columns),
                None => Layout::Header(columns.insert(Arc::new(Columns::of(&self.held, *separator))).clone()),
            };
            emit(cut(&self.held, layout, None));
            self.held.clear();
        }
    }

    fn push_line(&mut self, line: &[u8], emit: &mut dyn FnMut(Cut)) {
        let mut one =
            cut(line, Layout::Of(if self.syntax == Syntax::Text { Syntax::Text } else { Syntax::Auto }), None);
        if self.syntax == Syntax::Json {
            one.fault = Layout::Of(Syntax::Json).check(one.text).err().map(|malformed| malformed.cause);
        }
        let text = as_str(one.text);
        if let Some((key, value)) = self.keyed(&text) {
            one.layout = Layout::Value(key, range_in(&*text, value));
        } else if let Some(columns) = self.drawn(&text).filter(|_| self.syntax == Syntax::Auto) {
            one.layout = Layout::Row(columns);
        }
        emit(one);
    }

    /// The columns of the drawn table that `line` is a row of.
    fn drawn(&mut self, line: &str) -> Option<Arc<Columns>> {
        let has_bars = line.contains('|');
        if (has_bars || !self.barred.is_empty()) && is_rule(line) {
            let header = Some(std::mem::take(&mut self.barred)).filter(|header| !header.is_empty());
            self.table = self.table.take().or(header.map(|header| Arc::new(Columns::of(&header, b'|'))));
            return None;
        }
        self.barred.clear();
        self.barred.extend(if has_bars { line.as_bytes() } else { &[] });
        self.table = self.table.take().filter(|_| has_bars);
        self.table.clone()
    }

    /// The key that earlier lines give to a part of this one, and that part.
    fn keyed<'a>(&mut self, line: &'a str) -> Option<(Arc<str>, &'a str)> {
        let pair = line.trim_start_matches([' ', '-']).split_once(": ").map(|(key, value)| (key, value.trim()));
        match std::mem::take(&mut self.state) {
            State::Pem(strays) if strays < MAX_STRAY_LINES && !line.contains("-----END") => {
                let last = pattern!(r#"([[:alnum:]+/=]+) (?: \\n )? ["',;+\s]* $"#).captures(line.as_bytes());
                let last = last.and_then(|groups| line.get(groups.get(1)?.range())).unwrap_or_default();
                self.state = State::Pem(if last.len() >= PEM_LINE_BYTES { 0 } else { strays + 1 });
                let is_key = last.len() >= PEM_LINE_BYTES || strays == 0 || last.len() == line.trim().len();
                return (is_key && !last.is_empty()).then(|| ("private key".into(), last));
            }
            State::Block(key, indent)
                if (line.trim().is_empty() || indent_of(line) > indent) && !line.contains("-----BEGIN") =>
            {
                self.state = State::Block(key.clone(), indent);
                return Some((key, line.trim()));
            }
            State::List(key) if item_of(line).is_some() => {
                self.state = State::List(key.clone());
                return Some((key, item_of(line)?));
            }
            State::List(key) if !line.trim().is_empty() && !line.trim().contains([' ', ':', '=', '{', '[', '#']) => {
                return Some((key, line.trim().trim_end_matches(',').trim_matches(['"', '\''])));
            }
            State::Named(key) => match pair {
                Some(("value", value)) if opens_block(value) => self.state = State::Block(key, indent_of(line)),
                Some(("value", value)) => return Some((key, value.trim_matches(['"', '\'']))),
                _ => {}
            },
            _ => {}
        }
        match pair {
            _ if line
                .rsplit_once("-----BEGIN")
                .is_some_and(|(_, rest)| rest.contains("PRIVATE KEY") && !rest.contains("-----END")) =>
            {
                self.state = State::Pem(0);
            }
            Some(("name" | "key", name)) => self.state = State::Named(name.trim_matches(['"', '\'']).into()),
            Some((key, value)) if opens_block(value) && matches!(self.state, State::Idle) => {
                self.state = State::Block(key.into(), indent_of(line));
            }
            None => self.state = opens_list(line).map_or(State::Idle, |key| State::List(key.into())),
            _ => {}
        }
        None
    }
}
