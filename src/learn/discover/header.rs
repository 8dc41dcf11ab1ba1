//! Finding the header that most lines of a raw log share, and naming its fields by their places.

use std::collections::{BTreeSet, HashSet};

use super::labels::Labels;
use crate::patterns::time::{Timestamp, is_month_or_weekday};
use crate::patterns::{Blanks, Kind, MAX_PIECES, NormalisedLine, Parse, Parser, Part, Pattern, Patterns, Shape, Slot};
use crate::syntax::brackets::{closer_of, find_closer};
use crate::syntax::prefixes::prefix_len;

const LEVELS: &str = "trace debug verbose info information notice note log warn warning err error severe crit critical alert emerg fatal \
                      panic fine finer finest v d i w e f";
/// So many fields that could be any word may stand between two that could not.
const MAX_PLAIN_FIELDS: usize = 3;
const MAX_FIELDS: usize = 40;
/// With so many wordings after a field, what comes before it is no part of one message.
const MANY_WORDINGS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Time,
    Level,
    Number,
    Address,
    /// A program's name and a colon, perhaps with its process in brackets.
    Tag,
    /// `GET /path HTTP/1.1`
    Request,
    /// Punctuation alone.
    Dash,
    Plain,
}

/// A field that most lines have in one place.
struct Field {
    class: Class,
    /// The brackets, quotes or punctuation around its value.
    before: String,
    after: String,
    kinds: Vec<Kind>,
}

pub(super) struct Header {
    /// The forms of the header, of which the first is the usual one.
    pub patterns: Patterns,
    pub labels: Labels,
    /// Has the header alone.
    parser: Parser,
}

/// Whether nine in ten pass the test.
fn most<T>(items: &[T], test: impl Fn(&T) -> bool) -> bool {
    !items.is_empty() && 10 * items.iter().filter(|item| test(item)).count() >= 9 * items.len()
}

fn class_of(values: &[&str]) -> Class {
    let is_time = |value: &&str| {
        Timestamp::parse(value.as_bytes()).is_some() || Timestamp::since_1970(value).is_some() && value.starts_with('1')
    };
    let holds = |kind: Kind| most(values, |value| *value == "-" || kind.holds(value.as_bytes()));
    match () {
        () if values.iter().all(|value| *value == values[0] && !value.contains(char::is_alphanumeric)) => Class::Dash,
        () if most(values, is_time) => Class::Time,
        () if most(values, |value| LEVELS.split(' ').any(|level| level.eq_ignore_ascii_case(value))) => Class::Level,
        () if most(values, |value| *value == "-") => Class::Plain,
        () if holds(Kind::Number) => Class::Number,
        () if holds(Kind::Address) => Class::Address,
        () if most(values, |value| value.split(' ').nth(2).is_some_and(|protocol| protocol.starts_with("HTTP/"))) => {
            Class::Request
        }
        () => Class::Plain,
    }
}

/// The first blank-separated field of `rest`, with all that its brackets or quotes hold, and what follows it.
fn split_field(rest: &str) -> (&str, &str) {
    let closer = rest.bytes().next().and_then(|first| closer_of(first).or((first == b'"').then_some(first)));
    let inside = closer.map_or(0, |closer| find_closer(rest.as_bytes(), 1, closer));
    rest[inside..].find(' ').map_or((rest, ""), |at| (&rest[..inside + at], &rest[inside + at + 1..]))
}

/// The first `count` fields of `rest`, and what follows them.
fn split_fields(rest: &str, count: usize) -> (&str, &str) {
    let after = (0..count).fold(rest, |rest, _| split_field(rest).1);
    (rest[..rest.len() - after.len()].trim_end(), after)
}

impl Field {
    /// What most `texts` are, each of which has so many `pieces`.
    fn of(texts: &[&str], pieces: usize) -> Self {
        let forms = [("[", "]"), ("[", "]:"), ("(", ")"), ("\"", "\""), ("", ":"), ("", ","), ("", "]"), ("", "")];
        let inside = |text: &'_ str, (before, after): (&str, &str)| {
            Some(text.strip_prefix(before)?.strip_suffix(after)?.to_owned())
        };
        let fits = |&form: &(&str, &str)| {
            most(texts, |text| inside(text, form).is_some_and(|value| form != ("", "]") || !value.contains('[')))
        };
        let (before, after) = forms.into_iter().find(fits).unwrap_or_default();
        let values = Vec::from_iter(texts.iter().filter_map(|text| inside(text, (before, after))));
        let values = Vec::from_iter(values.iter().map(String::as_str));
        let class = match class_of(&values) {
            Class::Plain | Class::Number if before.is_empty() && after == ":" => Class::Tag,
            class => class,
        };
        let kind_of = |piece: usize| {
            let pieces =
                Vec::from_iter(values.iter().map(|value| value.split(' ').nth(piece).unwrap_or_default().as_bytes()));
            let typed = [Kind::Number, Kind::Address, Kind::Time]
                .into_iter()
                .find(|kind| pieces.iter().all(|piece| *piece == b"-" || kind.holds(piece)));
            let is_name = most(&pieces, |piece| is_month_or_weekday(piece));
            let usual = [Kind::Number, Kind::Time]
                .into_iter()
                .find(|kind| class == Class::Time && most(&pieces, |piece| kind.holds(piece)));
            usual.or(typed.filter(|_| class != Class::Plain)).unwrap_or(if is_name || class == Class::Level {
                Kind::Letters
            } else {
                Kind::Word
            })
        };
        let kinds = if before.is_empty() { (0..pieces).map(kind_of).collect() } else { vec![Kind::Text] };
        let before = if class == Class::Dash { format!("{before}{}", values[0]) } else { before.into() };
        Self { class, before, after: after.into(), kinds }
    }

    fn slot(&self, label: u32) -> Slot {
        let closer = self.after.chars().next().filter(|_| !self.before.is_empty());
        let nones = Vec::from_iter(
            (self.class != Class::Time).then(|| "-".into()).into_iter().chain(closer.map(|_| String::new())),
        );
        Slot {
            label: Some(label),
            kinds: self.kinds.clone(),
            stops: closer.into_iter().collect(),
            nones,
            quotable: false,
        }
    }
}

/// The blank-separated fields that most `lines` begin with. They end at the last that no message would begin with.
fn shared_fields(lines: &[&str]) -> Vec<Field> {
    let (mut rests, mut fields, mut kept) = (lines.to_vec(), Vec::<Field>::new(), 0);
    while fields.len() < MAX_FIELDS.min(kept + MAX_PLAIN_FIELDS + 1) && most(&rests, |rest| !rest.is_empty()) {
        let heads = |count: usize| Vec::from_iter(rests.iter().map(|rest| split_fields(rest, count).0));
        if !most(&heads(1), |head| !head.starts_with('{') && (head.starts_with(['[', '"']) || !head.contains('='))) {
            break;
        }
        let is_time = |count: &usize| {
            most(&heads(*count), |head| {
                head.matches(' ').count() + 1 == *count
                    && Timestamp::parse(head.trim_end_matches([',', ':']).as_bytes()).is_some()
            })
        };
        let count = (2..MAX_PIECES).rev().find(is_time).unwrap_or(1);
        let (texts, mut field) = (heads(count), Field::of(&heads(count), count));
        let has = |class| fields.iter().any(|field| field.class == class);
        // A program's name may hold a blank, and some lines have none.
        if field.class == Class::Plain
            && has(Class::Time)
            && 10 * texts.iter().filter(|text| text.ends_with(':')).count() >= 7 * texts.len()
        {
            field.class = Class::Tag;
        }
        rests = rests.iter().map(|rest| split_fields(rest, count).1).collect();
        let wordings = HashSet::<&str>::from_iter(
            rests.iter().filter_map(|rest| rest.split(|c: char| !c.is_alphabetic()).find(|word| word.len() > 2)),
        );
        let follows_host = field.class == Class::Tag && fields.len() == kept + 1 && !has(Class::Level);
        let is_anchor = match field.class {
            Class::Time | Class::Level | Class::Request => true,
            Class::Plain if field.before.is_empty() && field.after != "]" => false,
            _ => fields.len() == kept || has(Class::Time) && (follows_host || wordings.len() >= MANY_WORDINGS),
        };
        let is_last = field.class == Class::Tag || field.after.ends_with(':') && field.class != Class::Time;
        fields.push(field);
        kept = if is_anchor { fields.len() } else { kept };
        if is_last {
            break;
        }
    }
    fields.truncate(kept);
    fields
}

/// The delimiter that cuts most `lines` into cells, and how many cells come before the last that all have.
fn shared_cells(lines: &[&str]) -> Option<(char, usize)> {
    ['\t', '|', ',', ';'].into_iter().find_map(|delimiter| {
        let count =
            |line: &&str| line.split('"').step_by(2).map(|unquoted| unquoted.matches(delimiter).count()).sum::<usize>();
        let mut counts = Vec::from_iter(lines.iter().map(count));
        counts.sort_unstable();
        let usual = *counts.get(counts.len() / 10)?;
        let is_plain = |line: &&str| {
            line.split(delimiter)
                .next()
                .is_some_and(|first| first.len() < 64 && !first.contains(['{', '=']) && !first.contains("CEF:"))
        };
        let is_row = "\t|".contains(delimiter)
            || usual >= 3
                && most(&counts, |&count| count == usual)
                && most(lines, |line| !line.contains(&format!("{delimiter} ")));
        (usual >= 2 && is_row && most(lines, is_plain)).then_some((delimiter, usual.min(10 * MAX_FIELDS)))
    })
}

/// What each of `classes` is called.
fn names_of(classes: &[(Class, bool)]) -> Vec<&'static str> {
    let find = |wanted: Class| classes.iter().position(|&(class, _)| class == wanted);
    let (time, request, is_program_log) =
        (find(Class::Time), find(Class::Request), find(Class::Level).or(find(Class::Tag)).is_some());
    let name = |(at, &(class, is_enclosed)): (usize, &(Class, bool))| match (
        class,
        request.and_then(|request| at.checked_sub(request)),
    ) {
        (Class::Time, _) => "time",
        (Class::Level, _) => "level",
        (Class::Address, _) => "ip",
        (Class::Tag, _) => "program",
        (_, Some(after @ 1..=4)) => ["status", "bytes", "referrer", "agent"][after - 1],
        (Class::Number, _)
            if is_program_log && time.is_some_and(|time| time < at) && find(Class::Number) == Some(at) =>
        {
            "pid"
        }
        (Class::Number, _) => "number",
        _ if request.is_some() && time == Some(at + 1) => "user",
        _ if is_enclosed && is_program_log => "thread",
        _ if at > 0 && time == Some(at - 1) && classes.get(at + 1).is_some_and(|next| next.0 == Class::Tag) => "host",
        _ if is_program_log && classes.get(at + 1).is_some_and(|next| next.0 == Class::Dash) => "program",
        _ => "field",
    };
    classes.iter().enumerate().map(name).collect()
}

fn literal(text: &str) -> Option<Part> {
    (!text.is_empty()).then(|| Part::Literal(text.into()))
}

/// The forms of a header of `fields`.
fn forms_of_fields(fields: &[Field], labels: &mut Labels) -> Vec<Vec<Part>> {
    let names = names_of(&Vec::from_iter(fields.iter().map(|field| (field.class, !field.before.is_empty()))));
    let (mut parts, mut taken) = (Vec::new(), HashSet::new());
    let mut slot = |name: &str, kind: Kind, stops: &str| Slot {
        label: Some(labels.take(name, &mut taken)),
        stops: stops.into(),
        ..Slot::wildcard(kind)
    };
    for (field, name) in fields.iter().zip(names) {
        let (lead, gap) = (parts.clone(), literal(if parts.is_empty() { "" } else { " " }));
        parts.extend(gap.into_iter().chain(literal(&field.before)));
        match field.class {
            Class::Dash => {}
            Class::Request => {
                let [method, url, protocol] =
                    ["method", "url", "protocol"].map(|name| Some(Part::Slot(slot(name, Kind::Word, "\""))));
                parts.extend([method, literal(" "), url, literal(" "), protocol].into_iter().flatten());
            }
            Class::Tag => {
                let (program, pid) = (slot(name, Kind::Text, "[:"), Some(Part::Slot(slot("pid", Kind::Number, ""))));
                let named = |kind, stops: &str| {
                    Some(Part::Slot(Slot { kinds: vec![kind], stops: stops.into(), ..program.clone() }))
                };
                let tags = [
                    vec![named(Kind::Text, "[:"), literal("["), pid, literal("]:")],
                    vec![named(Kind::Text, ":"), literal(":")],
                    vec![named(Kind::Word, ""), literal(":")],
                ];
                let forms = tags.map(|tag| parts.iter().cloned().chain(tag.into_iter().flatten()).collect());
                return forms.into_iter().chain(Some(lead).filter(|lead| !lead.is_empty())).collect();
            }
            _ => parts.push(Part::Slot(field.slot(slot(name, Kind::Word, "").label.unwrap_or_default()))),
        }
        parts.extend(literal(&field.after));
    }
    Vec::from_iter(Some(parts).filter(|parts| !parts.is_empty()))
}

/// The form of a header of so many cells.
fn form_of_cells(lines: &[&str], (delimiter, count): (char, usize), labels: &mut Labels) -> Vec<Part> {
    let class = |at: usize| {
        let cells = Vec::from_iter(lines.iter().filter_map(|line| line.split(delimiter).nth(at)).map(str::trim));
        (
            Some(class_of(&cells))
                .filter(|class| ![Class::Dash, Class::Request].contains(class))
                .unwrap_or(Class::Plain),
            false,
        )
    };
    let (stops, mut taken) = (delimiter.to_string(), HashSet::new());
    let cell = |name: &str| {
        let label = Some(labels.take(name, &mut taken));
        let slot = Slot {
            label,
            stops: stops.clone(),
            nones: vec![String::new()],
            quotable: true,
            ..Slot::wildcard(Kind::Text)
        };
        [Part::Slot(slot), Part::Literal(stops.clone())]
    };
    names_of(&Vec::from_iter((0..count).map(class))).into_iter().flat_map(cell).collect()
}

/// One line of each form among the `sample`, so that a common message weighs no more than a rare one. Those that continue
/// another are left out.
fn forms_in(sample: &[Vec<u8>], keep_tabs: bool) -> Vec<String> {
    let (mut normalised, mut seen) = (NormalisedLine::default(), foldhash::HashSet::default());
    let lines = sample.iter().filter(|line| !line.starts_with(b"\t") && !line.starts_with(b"  "));
    let mut forms = Vec::from_iter(lines.filter_map(|line| {
        normalised.set_from(line, prefix_len(line), Blanks { tabs: !keep_tabs, no_break_spaces: true });
        let mut form = normalised.bytes().to_vec();
        form.retain(|byte| !byte.is_ascii_digit());
        seen.insert(form).then(|| String::from_utf8_lossy(normalised.bytes()).into_owned())
    }));
    // Nor do the lines of a stack trace count, if a fair share of all begin with a time.
    let has_time = |line: &String| {
        line.as_bytes().windows(4).take(48).any(|four| matches!(four, [b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9']))
    };
    if 3 * forms.iter().filter(|line| has_time(line)).count() >= forms.len() {
        forms.retain(has_time);
    }
    forms
}

impl Header {
    pub fn of(sample: &[Vec<u8>]) -> Self {
        let (forms, mut labels) = (forms_in(sample, true), Labels::default());
        let lines = Vec::from_iter(forms.iter().map(String::as_str));
        let cells = shared_cells(&lines);
        let forms = match cells {
            Some(cells) => vec![form_of_cells(&lines, cells, &mut labels)],
            None => forms_of_fields(
                &shared_fields(&Vec::from_iter(forms_in(sample, false).iter().map(String::as_str))),
                &mut labels,
            ),
        };
        let pattern = |parts| Pattern { parts, exact: true, is_tight: cells.is_some(), ..Pattern::default() };
        let mut patterns = Patterns {
            keep_tabs: matches!(cells, Some(('\t', _))),
            headers: forms.into_iter().map(pattern).collect(),
            ..Patterns::default()
        };
        (patterns.unseen.prefixes, patterns.knows_wording) = (true, true);
        patterns.discovered = Some(BTreeSet::new());
        Self::new(patterns, labels)
    }

    /// The header of these `patterns`, which may have messages already.
    pub fn new(mut patterns: Patterns, labels: Labels) -> Self {
        patterns.labels = vec![Shape::default(); labels.names.len()];
        let alone = Patterns { messages: Vec::new(), lines: Vec::new(), ..patterns.clone() };
        Self { parser: Parser::new(alone), patterns, labels }
    }

    /// Whether `line` has the header, and all that follows that, normalised.
    #[inline]
    pub fn message_of<'a>(&self, line: &[u8], parse: &'a mut Parse) -> (bool, &'a [u8]) {
        let start = self.parser.find_header(line, parse);
        (start.is_some(), &parse.text()[start.unwrap_or(0)..])
    }
}
