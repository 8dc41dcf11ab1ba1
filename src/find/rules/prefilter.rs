//! One pass over a text that tells which of many rules may match it.
//!
//! It runs a lazy DFA of relaxed patterns. Each matches all that its rule does and some more, and is far smaller: a
//! Unicode class such as `\w` takes hundreds of states, and its relaxed form two.

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Input, MatchKind, PatternID, PatternSet};
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, HirKind, Repetition};

/// The most memory for the relaxed patterns, and for the states that one thread has met.
const MAX_NFA_BYTES: usize = 16 << 20;
const MAX_CACHE_BYTES: usize = 16 << 20;

pub(super) struct Prefilter(DFA);

impl Prefilter {
    /// `None` if there are no patterns, or they are too large.
    pub fn new(relaxed: &[Hir]) -> Option<Self> {
        let config = thompson::Config::new().utf8(false).which_captures(WhichCaptures::None);
        let nfa = thompson::Compiler::new()
            .configure(config.nfa_size_limit(Some(MAX_NFA_BYTES)))
            .build_many_from_hir(relaxed);
        let config = DFA::config().match_kind(MatchKind::All).cache_capacity(MAX_CACHE_BYTES);
        let config = config.minimum_cache_clear_count(Some(1)).minimum_bytes_per_state(Some(10));
        let nfa = nfa.ok().filter(|_| !relaxed.is_empty())?;
        DFA::builder().configure(config).build_from_nfa(nfa).ok().map(Self)
    }
}

/// One thread's buffers, for one prefilter.
#[derive(Default)]
pub(super) struct Candidates(Option<(Cache, PatternSet)>);

impl Candidates {
    /// The numbers of the rules, out of `count`, that may match `text`.
    pub fn find(&mut self, prefilter: Option<&Prefilter>, count: usize, text: &[u8]) -> impl Iterator<Item = usize> {
        let passed = prefilter.and_then(|Prefilter(dfa)| {
            let (cache, passed) = self.0.get_or_insert_with(|| (dfa.create_cache(), PatternSet::new(count)));
            passed.clear();
            // It gives up on a text that makes new states all the time, and then every rule is tried.
            let outcome = dfa.try_which_overlapping_matches(cache, &Input::new(text), passed);
            outcome.inspect_err(|_| cache.reset(dfa)).ok().map(|()| &*passed)
        });
        let count = if passed.is_some_and(PatternSet::is_empty) { 0 } else { count };
        (0..count).filter(move |&rule| passed.is_none_or(|passed| passed.contains(PatternID::must(rule))))
    }
}

/// A pattern that matches wherever `pattern` does.
pub(super) fn relax(pattern: &Hir) -> Hir {
    let bytes = |ranges: Vec<ClassBytesRange>| Hir::class(Class::Bytes(ClassBytes::new(ranges)));
    let repeated = |min, max, sub| Hir::repetition(Repetition { min, max, greedy: true, sub: Box::new(sub) });
    match pattern.kind() {
        HirKind::Look(_) => Hir::empty(),
        HirKind::Capture(group) => relax(&group.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(relax).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(relax).collect()),
        HirKind::Repetition(Repetition { min, max, sub, .. }) => {
            repeated(*min, max.filter(|max| max - min <= 1), relax(sub))
        }
        HirKind::Class(Class::Unicode(class)) if !class.is_ascii() => {
            let ascii = class.iter().filter(|range| range.start().is_ascii());
            let ascii = ascii.map(|range| ClassBytesRange::new(range.start() as u8, range.end().min('\x7F') as u8));
            let continuation = repeated(1, None, bytes(vec![ClassBytesRange::new(0x80, 0xBF)]));
            let wide = Hir::concat(vec![bytes(vec![ClassBytesRange::new(0xC0, 0xFF)]), continuation]);
            Hir::alternation(vec![bytes(ascii.collect()), wide])
        }
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(_) => pattern.clone(),
    }
}
