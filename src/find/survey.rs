//! A first look at a document: which of its values have telling keys, which of its lines are no prose, and so which stretches
//! the tagger is to read.

use std::borrow::Cow;
use std::ops::Range;

use super::keys::{Keyed, PairReader, Subject, SubjectLabels};
use super::lexicon::{Lexicon, is_term, is_title_case, letter_runs};
use super::machine::{self, LineKind};
use super::{Candidate, Finder, Findings, routing};
use crate::document::Document;
use crate::syntax::stamps::stamp;
use crate::syntax::structure::{Role, Structure};
use crate::text::{RawSpan, as_str, range_in, shifted};

/// A place or an organisation in a log line is taken from this score on. Most of what the tagger sees there are products.
const SURE_IN_LOGS: f32 = 0.8;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reading {
    Prose,
    /// Words within a log line or code.
    Run,
    /// A log line or code, whole, for the sake of labels that are not for names.
    Line,
    FileName,
}

/// Buffers that are reused. All ranges are of the document's text.
#[derive(Default)]
pub(crate) struct Survey {
    pub stretches: Vec<(Range<usize>, Reading)>,
    /// Whether each of those is for the multilingual encoder. It is empty if none is.
    foreign: Vec<bool>,
    pub keyed: Vec<Keyed>,
    /// The lines that are no prose, in order.
    pub lines: Vec<(Range<usize>, LineKind)>,
    /// What the tagger does not read as prose, in order.
    skipped: Vec<Range<usize>>,
    /// Keys and the cells of a header, which stay, in order.
    names: Vec<Range<usize>>,
}

/// The one of the sorted `ranges` that holds byte `at`.
pub(crate) fn holding<T>(all: &[T], range: impl Fn(&T) -> &Range<usize>, at: usize) -> Option<&T> {
    all.get(all.partition_point(|one| range(one).end <= at)).filter(|one| range(one).start <= at)
}

/// Whether the first row of `structure` is surely a header: it names a known subject, and holds nothing that looks like data.
pub(crate) fn has_header(structure: &Structure) -> bool {
    let cells = structure.leaves().filter(|&leaf| structure.role(leaf) == Role::Header);
    let cells = Vec::from_iter(cells.map(|leaf| as_str(structure.text_of(leaf, &[]))));
    let is_data = |cell: &Cow<str>| cell.contains('@') || cell.bytes().filter(u8::is_ascii_digit).count() > 4;
    cells.iter().any(|cell| Subject::of(cell).is_some()) && !cells.iter().any(is_data)
}

/// Whether a key, or a cell of a first row, is the name of other values and no value itself.
pub(crate) fn is_name(text: &str, role: Role, has_header: bool, lexicon: Lexicon) -> bool {
    let is_personal = text.trim().contains(' ')
        && text.split(' ').filter(|word| is_title_case(word) && lexicon.has_rare_word(word)).count()
            > usize::from(has_header);
    match role {
        Role::Key => !is_personal,
        Role::Header if has_header => !is_personal || Subject::of(text).is_some(),
        Role::Header => {
            !lexicon.is_empty()
                && !lexicon.has_rare_word(text)
                && !text.contains(char::is_numeric)
                && !text.contains('@')
        }
        _ => false,
    }
}

impl Survey {
    /// `leaves` are the parts of `structure` that make up `document`. With `reads_lines`, the tagger sees all of a log line too.
    pub fn take(
        &mut self,
        document: &Document,
        structure: &Structure,
        leaves: &[(Option<usize>, Range<usize>)],
        lexicon: Lexicon,
        reads_lines: bool,
    ) {
        let text = document.text();
        self.stretches.clear();
        self.foreign.clear();
        self.keyed.clear();
        self.lines.clear();
        self.skipped.clear();
        self.names.clear();
        let (mut pairs, has_header) = (PairReader::new(text, lexicon), has_header(structure));
        for (leaf, bytes) in leaves {
            let (bytes, role, first) = (document.normalised(bytes.clone()), structure.role(*leaf), self.keyed.len());
            let Some(value) = text.get(bytes.clone()) else { continue };
            if is_name(value, role, has_header, lexicon) {
                self.names.push(bytes.clone());
                self.skipped.push(bytes);
                continue;
            }
            if let Some(key) = leaf.map(|leaf| structure.key(leaf)).filter(|key| !key.is_empty()) {
                pairs.part(key, bytes.clone(), &mut self.keyed);
            }
            if lexicon.is_empty() {
                continue;
            }
            let is_known = |one: &Keyed| {
                one.bytes.len() == value.trim().len()
                    && !(one.subject.is_harmless() && is_title_case(value) && lexicon.has_rare_word(value))
            };
            if self.keyed.get(first).is_some_and(is_known)
                || role != Role::Text && role != Role::Continuation && is_bland(value.trim(), lexicon)
            {
                self.skipped.push(bytes);
                continue;
            }
            // What follows a log line's header is a part of that line.
            let in_log = role != Role::Text
                && self.lines.first().is_some_and(|(line, kind)| {
                    *kind == LineKind::Log
                        && line.end <= leaves[0].1.end
                        && structure.role(leaves[0].0) == Role::Text
                        && leaves[0].1.len() < 256
                });
            // So is the trace that a server adds to a mail.
            let in_log = in_log || leaf.is_some_and(|leaf| structure.key(leaf) == "received");
            value.split('\n').for_each(|line| self.add_line(text, line, in_log, lexicon));
            let names = machine::file_names(value, lexicon);
            self.stretches.extend(names.map(|name| (shifted(name, bytes.start), Reading::FileName)));
        }
        pairs.end_record(&mut self.keyed);
        for segment in document.segments() {
            match holding(&self.skipped, |range| range, segment.start) {
                None => self.stretches.push((segment.clone(), Reading::Prose)),
                Some(_) if reads_lines && !self.is_name(segment) => {
                    self.stretches.push((segment.clone(), Reading::Line))
                }
                Some(_) => {}
            }
        }
    }

    /// Notes which stretches of `text` are not English.
    pub fn route(&mut self, text: &str, lexicon: Lexicon) {
        let score = |(bytes, reading): &(Range<usize>, Reading)| {
            routing::foreignness(&text[bytes.clone()], lexicon, *reading == Reading::Prose)
        };
        self.foreign.extend(routing::decide(&Vec::from_iter(self.stretches.iter().map(score))));
    }

    pub fn is_foreign(&self, stretch: usize) -> bool {
        self.foreign.get(stretch) == Some(&true)
    }

    fn add_line(&mut self, text: &str, line: &str, in_log: bool, lexicon: Lexicon) {
        // Log lines that are about as long as each other have been taken for wrapped prose.
        let is_log =
            |part: &str| LineKind::of(part) == LineKind::Log && crate::syntax::stamps::header_of(part).is_some();
        let kind = match LineKind::of(line) {
            _ if in_log => LineKind::Log,
            LineKind::Prose if line.contains('\x0b') && line.split('\x0b').any(is_log) => LineKind::Log,
            LineKind::Prose => return,
            kind => kind,
        };
        self.skipped.push(range_in(text, line));
        for part in line.split('\x0b').filter(|part| !part.is_empty()) {
            let bytes = range_in(text, part);
            machine::runs(part, lexicon, |run| self.stretches.push((shifted(run, bytes.start), Reading::Run)));
            self.lines.push((bytes, kind));
        }
    }

    fn is_name(&self, bytes: &Range<usize>) -> bool {
        holding(&self.names, |range| range, bytes.start).is_some()
    }

    /// Drops the tagger's guesses at numbers whose keys say that they are counts, ports or versions.
    pub fn spare_measures(&self, text: &str, subjects: &SubjectLabels, findings: &mut Findings) {
        let is_measure = |span: &RawSpan| {
            let last = self.keyed[..self.keyed.partition_point(|one| one.bytes.start <= span.start as usize)].last();
            last.is_some_and(|one| {
                matches!(one.subject, Subject::Measure | Subject::Version) && span.end as usize <= one.bytes.end
            }) && text[span.bytes()].chars().all(|c| c.is_ascii_digit() || c == '.')
        };
        findings.retain(|span| subjects.subject_of(span.label).is_none() || !is_measure(span));
    }

    /// Drops what was found in keys and headers, unless it is certain.
    pub fn spare_names(&self, findings: &mut Findings) {
        if !self.names.is_empty() {
            findings.retain_candidates(|one| {
                matches!(one.finder, Finder::Recogniser | Finder::List) && one.span.score == 1.0
                    || !self.is_name(&one.span.bytes())
            });
        }
    }
}

/// Whether a value is a count, a timestamp, or a few ordinary words in lower case.
fn is_bland(value: &str, lexicon: Lexicon) -> bool {
    let is_time = || stamp().find(value.as_bytes()).is_some_and(|found| found.len() == value.len());
    let is_plain = value.chars().all(|c| c.is_lowercase() || " _-".contains(c)) && letter_runs(value).count() <= 2;
    value.parse::<f64>().is_ok() || is_plain && !lexicon.has_rare_word(value) || is_time()
}

impl Reading {
    /// Whether the tagger's guess in `stretch`, which was read in this way, is worth having.
    pub fn admits(self, guess: &Candidate, stretch: &str, subjects: &SubjectLabels, lexicon: Lexicon) -> bool {
        let RawSpan { label, score, .. } = guess.span;
        let (words, subject) = (&stretch[guess.span.bytes()], subjects.subject_of(label));
        let has_own_word = || !letter_runs(words).all(is_term);
        let is_rare_name =
            |word: Option<&str>| word.is_some_and(|word| is_title_case(word) && lexicon.has_rare_word(word));
        let (before, after) = (&stretch[..guess.span.start as usize], &stretch[guess.span.end as usize..]);
        let is_beside_a_name =
            || is_rare_name(before.split_whitespace().next_back()) || is_rare_name(after.split_whitespace().next());
        let is_phrase = || stretch.split(' ').count() > 2;
        match (self, subject) {
            (Self::Prose, _) => true,
            (Self::Line, subject) => subject.is_none() && guess.is_span,
            (_, Some(Subject::Person)) => {
                has_own_word()
                    && (lexicon.has_rare_word(words) || (guess.is_span || is_beside_a_name()) && is_title_case(words))
            }
            (Self::FileName, _) | (_, None) => false,
            (Self::Run, Some(Subject::Place | Subject::Organisation)) => {
                guess.is_span && score >= SURE_IN_LOGS && has_own_word() && is_phrase()
            }
            (Self::Run, _) => {
                guess.is_span && words.contains(char::is_numeric) && words.contains(char::is_alphabetic) && score >= 0.5
            }
        }
    }
}

/// Takes the first word off a name that begins a question, as in "Will Ines be there?". In "Will Smith is coming?" it stays.
pub(crate) fn drop_modal_verbs(text: &str, findings: &mut Findings) {
    let question = crate::util::pattern::pattern!(
        r"(?: ^ | [.!?\n] \s* ) ((?: Will | May ) \p) (?: [A-Z] [^\s,]* \p ){1,3} (?: be | have | come | join | get | need | attend | go | make | do | take | still | also | ever | please | know | call | send ) \b [^.!?\n]{0,200} \?"
    );
    if !text.contains('?') {
        return;
    }
    let verbs =
        Vec::from_iter(question.captures_iter(text.as_bytes()).filter_map(|groups| Some(groups.get(1)?.range())));
    findings.retain_candidates(|one| {
        if let Some(verb) = holding(&verbs, |range| range, one.span.start as usize) {
            one.span.start = verb.end as u32;
        }
        one.span.start < one.span.end
    });
}
