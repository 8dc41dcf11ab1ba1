//! The parts of XML and HTML: text, attributes' values and comments. A text's key is its element's name.

use std::ops::Range;

use quick_xml::events::{BytesStart, Event};

use super::reader::{Key, Reader};
use super::{Coding, Malformed, Role};
use crate::syntax::markup::{BLOCK_TAGS, INLINE_TAGS};
use crate::text::{as_str, range_in};
use crate::util::pattern::pattern;

/// HTML's elements that have no end tag.
const VOID: [&str; 13] =
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"];
/// How far back an end tag of HTML looks for its start.
const MAX_UNCLOSED: usize = 32;

struct Element {
    name: String,
    /// That of its text.
    key: Key,
}

struct Walk<'r, 'a> {
    reader: &'r mut Reader<'a>,
    is_html: bool,
    open: Vec<Element>,
    /// Whether only inline tags have come since the last text.
    continues: bool,
    /// The text of the last `th` in each column of an HTML table, and the column at hand.
    headings: Vec<String>,
    column: usize,
    /// The text of a `th` or a `dt`, if that was the last element.
    heading: Option<String>,
}

fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name)
}

pub(super) fn read(reader: &mut Reader) -> Result<(), Malformed> {
    let head = &reader.text[..reader.text.len().min(1024)];
    let declared = pattern!(r#"(?i) (?: encoding | charset ) \s* = \s* ["']? ([\w.:-]+)"#).captures(head);
    reader.decoded(declared.and_then(|groups| groups.get(1)).map_or(&[], |label| label.as_bytes()), |reader| {
        let head = as_str(&reader.text[..reader.text.len().min(1024)]).to_ascii_lowercase();
        let first =
            pattern!(r"< ([a-z] [\w:.-]*)").find(head.as_bytes()).map_or("", |tag| &head[tag.start() + 1..tag.end()]);
        let is_known = [&BLOCK_TAGS[..], &INLINE_TAGS, &VOID, &["html", "head", "body", "form", "section", "style"]]
            .concat()
            .contains(&first);
        let is_html = head.contains("<!doctype html") || is_known && !head.contains("<?xml");
        Walk { reader, is_html, open: Vec::new(), continues: false, headings: Vec::new(), column: 0, heading: None }
            .all()
    })
}

impl Walk<'_, '_> {
    fn all(mut self) -> Result<(), Malformed> {
        let (text, mut done) = (self.reader.text, 0);
        for start in memchr::memchr_iter(b'<', text) {
            let is_markup = text
                .get(start + 1)
                .is_some_and(|next| next.is_ascii_alphabetic() || b"/!?_".contains(next) || *next > 127);
            if start < done || self.is_html && !is_markup {
                continue;
            }
            let mut events = quick_xml::Reader::from_reader(&text[start..]);
            events.config_mut().allow_unmatched_ends = true;
            let event = match events.read_event().ok().filter(|_| is_markup) {
                Some(event) => event,
                None if self.is_html => break,
                None => return Err(Malformed { at: start, cause: "a tag is broken" }),
            };
            self.text(done..start, Coding::XmlText);
            done = start + events.buffer_position() as usize;
            let inside = |bytes: &[u8]| range_in(text, bytes);
            match event {
                Event::Start(tag) => done = self.start(&tag, false, done)?,
                Event::Empty(tag) => done = self.start(&tag, true, done)?,
                Event::End(tag) => self.end(&as_str(tag.name().as_ref()), start)?,
                Event::CData(data) => self.text(inside(&data), Coding::Plain),
                Event::Comment(comment) => _ = self.reader.add(inside(&comment), Coding::Plain, Role::Text, 0..0),
                Event::PI(instruction) => {
                    _ = self.reader.add(inside(instruction.content()), Coding::Plain, Role::Text, 0..0)
                }
                // Entities may be declared with any text.
                Event::DocType(declared) => {
                    let entities = pattern!(r#"<!ENTITY \s+ [\w.-]+ \s+ (?: " ([^"]*) " | ' ([^']*) ' )"#)
                        .captures_iter(&declared);
                    for value in entities.filter_map(|groups| groups.get(1).or(groups.get(2))) {
                        self.reader.add(inside(value.as_bytes()), Coding::XmlAttribute, Role::Value, 0..0);
                    }
                }
                _ => {}
            }
        }
        self.text(done..text.len(), Coding::XmlText);
        if self.is_html || self.open.is_empty() {
            Ok(())
        } else {
            Err(Malformed { at: text.len(), cause: "an element is not closed" })
        }
    }

    fn text(&mut self, bytes: Range<usize>, coding: Coding) {
        let (name, key) = self.open.last().map_or(("", 0..0), |element| (&*element.name, element.key.clone()));
        let is_heading = matches!(name, "th" | "dt");
        let role = if self.continues {
            Role::Continuation
        } else if is_heading {
            Role::Header
        } else {
            Role::Value
        };
        let Some(part) = self.reader.value(bytes, coding, role, key) else { return };
        self.continues = true;
        if is_heading {
            self.heading = Some(as_str(self.reader.text_of(part)).trim().to_owned());
        }
    }

    /// Adds the attributes of a tag that ends at byte `end`, and returns where markup may go on.
    fn start(&mut self, tag: &BytesStart, is_empty: bool, end: usize) -> Result<usize, Malformed> {
        let (text, name) = (self.reader.text, self.name(&as_str(tag.name().as_ref())));
        let (mut attributes, mut own_name) =
            (if self.is_html { tag.html_attributes() } else { tag.attributes() }, None);
        for attribute in attributes.with_checks(false) {
            let attribute = attribute.map_err(|_| Malformed { at: end - 1, cause: "an attribute is broken" })?;
            let called = as_str(attribute.key.as_ref()).to_ascii_lowercase();
            let is_plumbing =
                called.starts_with("xmlns") || matches!(local(&called), "schemalocation" | "class" | "style" | "lang");
            if attribute.value.is_empty() || is_plumbing {
                continue;
            }
            if matches!(&*called, "name" | "key" | "itemprop") {
                own_name = Some(as_str(&attribute.value).into_owned());
            }
            let key = self.reader.key(&[local(&name), local(&as_str(attribute.key.as_ref()))]);
            self.reader.value(range_in(text, &*attribute.value), Coding::XmlAttribute, Role::Value, key);
            self.continues = false;
        }
        let is_inline = INLINE_TAGS.contains(&&*name);
        self.continues &= is_inline;
        let heading = self.heading_for(&name);
        let outer = self.open.last().map_or(("", 0..0), |outer| (local(&outer.name), outer.key.clone()));
        let key = match own_name.or(heading) {
            _ if is_inline && self.is_html => outer.1,
            Some(own) => self.reader.key(&[&own]),
            None if self.is_html => 0..0,
            None => self.reader.key(&[outer.0, local(&name)]),
        };
        if self.is_html && matches!(&*name, "script" | "style") && !is_empty {
            let len = pattern!(r"(?i) </ (?: script | style )")
                .find(&text[end..])
                .map_or(text.len() - end, |close| close.start());
            self.reader.value(end..end + len, Coding::Plain, Role::Text, 0..0);
            return Ok(end + len);
        }
        if !(is_empty || self.is_html && VOID.contains(&&*name)) {
            self.open.push(Element { name, key });
        }
        Ok(end)
    }

    /// The heading that a cell which starts now stands beside or under.
    fn heading_for(&mut self, name: &str) -> Option<String> {
        match name {
            "table" => self.headings.clear(),
            "tr" | "th" => {
                if let Some(heading) = self.heading.take() {
                    self.headings.resize(self.headings.len().max(self.column), String::new());
                    self.headings
                        .get_mut(self.column.wrapping_sub(1))
                        .into_iter()
                        .for_each(|known| known.clone_from(&heading));
                }
                self.column = if name == "tr" { 0 } else { self.column + 1 };
            }
            "td" | "dd" => {
                self.column += 1;
                return self
                    .heading
                    .take()
                    .or_else(|| self.headings.get(self.column - 1).filter(|_| name == "td").cloned());
            }
            _ => {}
        }
        None
    }

    fn end(&mut self, name: &str, at: usize) -> Result<(), Malformed> {
        let name = self.name(name);
        self.continues &= INLINE_TAGS.contains(&&*name);
        let reach = if self.is_html { MAX_UNCLOSED } else { 1 };
        match self.open.iter().rev().take(reach).position(|element| element.name == name) {
            Some(back) => self.open.truncate(self.open.len() - 1 - back),
            None if self.is_html => {}
            None => return Err(Malformed { at, cause: "an end tag has no start" }),
        }
        Ok(())
    }

    fn name(&self, written: &str) -> String {
        if self.is_html { written.to_ascii_lowercase() } else { written.to_owned() }
    }
}
