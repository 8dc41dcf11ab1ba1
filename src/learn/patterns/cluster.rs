//! Grouping of lines that seem to come from one format string, and the pattern of each group.

use std::collections::{BTreeMap, HashMap};

use xxhash_rust::xxh3::xxh3_64;

use super::align::align;
use super::line::{Class, Key, Line};
use super::rows;
use super::slots::{Labels, Typed, type_columns};
use crate::patterns::{MAX_PARTS, Part, Pattern, Slot};

/// A line is tried against so many of the groups that are most like it, among so many recent ones.
const CANDIDATES: usize = 8;
const RECENT_GROUPS: usize = 512;
/// A trial aligns at most so many forms of a group.
const TRIAL_FORMS: usize = 24;
/// The different wordings that show a stretch to be free text.
const FREE_TEXT_FORMS: usize = 3;

/// What the lines are, which decides how readily they merge.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// The fields are known to correspond, so any of their words may vary.
    Header,
    Message,
    /// The value of a key.
    Value,
}

/// Lines that share a pattern.
#[derive(Clone)]
pub(super) struct Group {
    /// Lines that differ only in their marked values, numbers and the like are one form.
    forms: Vec<Vec<usize>>,
    width: Width,
}

/// How much a group's pattern lets vary.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    /// Even an unmarked number is literal.
    Narrow,
    Usual,
    /// A wildcard may be free text.
    FreeText,
    /// Every unmarked cell of a row is a wildcard.
    OpenCells,
}

/// Some lines, and their groups.
pub(super) struct Clustering<'a> {
    pub lines: Vec<Line<'a>>,
    pub groups: Vec<Group>,
    role: Role,
    labels: &'a Labels,
}

/// The sorted hashes of a line's words and labels.
fn vocabulary(line: &Line) -> Vec<u64> {
    let hash = |(class, word): Key| match class {
        Class::Mark(label) => Some(u64::from(label)),
        _ => word.map(|word| xxh3_64(word.as_bytes())),
    };
    let mut hashes: Vec<u64> = line.whole().keys().filter_map(hash).take(256).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

/// `items` in lists of those with the same key, in the order met.
fn grouped<K: std::hash::Hash + Eq>(items: impl Iterator<Item = usize>, key: impl Fn(usize) -> K) -> Vec<Vec<usize>> {
    let (mut places, mut lists) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for item in items {
        let place = *places.entry(key(item)).or_insert(lists.len());
        lists.resize_with(lists.len().max(place + 1), Vec::new);
        lists[place].push(item);
    }
    lists
}

impl<'a> Clustering<'a> {
    pub fn new(lines: Vec<Line<'a>>, role: Role, labels: &'a Labels) -> Self {
        let mut this = Self { lines, groups: Vec::new(), role, labels };
        let forms = grouped(0..this.lines.len(), |at| this.lines[at].whole().keys().collect::<Vec<_>>());
        let mut vocabularies: Vec<Vec<u64>> = Vec::new();
        for form in forms {
            let words = vocabulary(&this.lines[form[0]]);
            let likeness = |other: &Vec<u64>| {
                let shared = words.iter().filter(|word| other.binary_search(word).is_ok()).count();
                1000 * (shared + 1) / (words.len() + other.len() - shared + 1)
            };
            let mut candidates = Vec::from_iter((0..this.groups.len()).rev().take(RECENT_GROUPS));
            candidates.sort_by_cached_key(|&at| (std::cmp::Reverse(likeness(&vocabularies[at])), at));
            let takes = |&at: &usize| {
                let known = this.groups[at].forms.iter().rev().take(TRIAL_FORMS).map(|form| form[0]);
                this.typed(&Vec::from_iter(known.chain([form[0]])), false)
                    .is_some_and(|typed| this.is_one_format(&typed))
            };
            match candidates.into_iter().take(CANDIDATES).find(takes) {
                Some(at) => this.groups[at].forms.push(form),
                None => {
                    this.groups.push(Group { forms: vec![form], width: Width::Usual });
                    vocabularies.push(words);
                }
            }
        }
        // A large group was tried on some of its forms only.
        let mut at = 0;
        while let Some(group) = this.groups.get(at) {
            let holds = || this.typed(&group.forms.concat(), false).is_some_and(|typed| this.is_one_format(&typed));
            if group.forms.len() <= TRIAL_FORMS || holds() {
                at += 1;
            } else {
                let half = this.groups[at].forms.len() / 2;
                let forms = this.groups[at].forms.split_off(half);
                this.groups.push(Group { forms, width: Width::Usual });
            }
        }
        this
    }

    fn typed(&self, lines: &[usize], literal_values: bool) -> Option<Typed> {
        let columns = align(&Vec::from_iter(lines.iter().map(|&at| self.lines[at].whole())), literal_values)?;
        (columns.len() < MAX_PARTS).then(|| type_columns(&columns, self.labels, self.role == Role::Value))
    }

    fn is_one_format(&self, typed: &Typed) -> bool {
        !typed.has_free_text && (self.role == Role::Header || 2 * typed.lost_words <= typed.evidence)
    }

    /// A group's pattern. It is exact if each of its labels is more than a guess in one of its lines.
    pub fn pattern(&self, group: &Group) -> Option<Pattern> {
        let members = group.forms.concat();
        let mut examples: Vec<u32> = members.iter().map(|&at| self.lines[at].example).collect();
        examples.sort_unstable();
        examples.dedup();
        let parts = self.typed(&members, group.width == Width::Narrow)?.parts;
        let parts = if group.width == Width::OpenCells { rows::opened(&parts)? } else { parts };
        let mut pattern = Pattern { parts, examples, ..Pattern::default() };
        let is_known = |label| members.iter().any(|&at| !self.lines[at].guessed.contains(&label));
        let exact = pattern.slots().filter_map(|slot| slot.label).all(is_known);
        pattern.exact = exact;
        Some(pattern)
    }

    /// Whether the lines differ in their words, and are more than a word each.
    pub fn has_free_wording(&self) -> bool {
        self.groups.iter().map(|group| group.forms.len()).sum::<usize>() > 1
            && self.lines.iter().any(|line| line.text.contains(' '))
    }

    /// Groups with wider patterns, which stand beside the others and must be checked against all lines: rows with open
    /// cells, and all wordings around one sequence of labels, where there are enough to call them free text.
    pub fn wider_groups(&self) -> Vec<Group> {
        let mut by_labels = BTreeMap::<Vec<u32>, Vec<&Group>>::new();
        for group in &self.groups {
            by_labels.entry(self.lines[group.forms[0][0]].whole().labels().collect()).or_default().push(group);
        }
        by_labels.retain(|labels, groups| !labels.is_empty() && groups.len() >= FREE_TEXT_FORMS);
        let merged = by_labels.into_values().map(|groups| Group {
            forms: groups.iter().flat_map(|group| group.forms.clone()).collect(),
            width: Width::FreeText,
        });
        // Free text that only a blank parts from a word leaves no telling which word is the value.
        let is_anchored = |pattern: Pattern| {
            let is_loose =
                |part: &Part| matches!(part, Part::Slot(slot) if slot.label.is_some() && !slot.kind().is_typed());
            let is_blank = |at: usize| {
                pattern.parts.get(at).is_none_or(|part| !matches!(part, Part::Literal(text) if text != " "))
            };
            // Nor is there any telling where a value starts that a wildcard of words touches.
            let is_touched = |two: &[Part]| matches!(two, [Part::Slot(one), Part::Slot(next)] if one.label.is_none() && !one.kind().is_typed() && next.label.is_some());
            (1..pattern.parts.len()).all(|at| !(is_loose(&pattern.parts[at]) && is_blank(at - 1) && is_blank(at + 1)))
                && !pattern.parts.windows(2).any(is_touched)
        };
        let merged =
            merged.filter(|group| !self.labels.has_catch_all() && self.pattern(group).is_some_and(is_anchored));
        let is_sound = |pattern: Pattern| !pattern.slots().any(Slot::is_free_text) || is_anchored(pattern);
        self.open_rows(is_sound).chain(merged).collect()
    }

    /// The groups of rows with open cells, whose patterns pass the `test`.
    pub fn open_rows(&self, test: impl Fn(Pattern) -> bool) -> impl Iterator<Item = Group> {
        let rows = self.groups.iter().map(|group| Group { width: Width::OpenCells, ..group.clone() });
        rows.filter(move |group| !self.labels.has_catch_all() && self.pattern(group).is_some_and(&test))
    }

    /// What takes the place of a group whose pattern gets an example wrong: narrower groups, or in the end none.
    pub fn narrowed(&self, group: Group) -> Vec<Group> {
        let alone = |width| move |form| Group { forms: vec![form], width };
        if group.width != Width::Usual {
            return Vec::new();
        }
        if group.forms.len() > 1 {
            return group.forms.into_iter().map(alone(Width::Usual)).collect();
        }
        let unmarked = |at: usize| {
            let line = &self.lines[at];
            Vec::from_iter(
                line.tokens
                    .iter()
                    .filter(|token| token.class == Class::Value)
                    .map(|token| &line.text[token.bytes.clone()]),
            )
        };
        let by_values = grouped(group.forms[0].iter().copied(), unmarked);
        if by_values.len() <= CANDIDATES { by_values } else { group.forms }
            .into_iter()
            .map(alone(Width::Narrow))
            .collect()
    }
}
