//! The steps of learning a table: gathering the examples, encoding them, fitting the heads, and checking the result.

use super::discover::Discovered;
use super::document_examples::DocumentExamples;
use super::heads::Task;
use super::log_examples::LogExamples;
use super::names::Names;
use super::vectors::add_vectors;
use super::{EncoderChoice, LabelCount, Learner, Report, patterns, rare_features, recognisers, review, samples};
use crate::encoder::{self, Encoder, Priors, Request};
use crate::error::fail;
use crate::example::check_label;
use crate::find::rules::Rules;
use crate::score::familiar;
use crate::table::{Contents, ExampleSet, FieldType, MAX_LABELS, Metadata};
use crate::tagger::Model;
use crate::text::Languages;
use crate::util::memory::check_room_for;
use crate::{Example, LabelKind, Options, Profile, Result, Table, text};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// The most text that a table is learnt from, in bytes and in tokens.
const MAX_EXAMPLE_BYTES: usize = 32 << 20;
const MAX_TOKENS: usize = 5_000_000;
const MAX_DESCRIPTION_BYTES: usize = 500;
/// About the memory that learning takes for an example, for a mark, and for a byte of text.
const BYTES_PER_EXAMPLE: usize = 1000;
const BYTES_PER_MARK: usize = 300;
const BYTES_PER_BYTE: usize = 12;

/// Whether the examples are within the limit, and there is memory for their copies and tokens. Fitting and encoding ask for
/// their own.
fn check_size(examples: &[&Example]) -> Result<()> {
    let bytes: usize = examples.iter().map(|example| example.text().len()).sum();
    if bytes > MAX_EXAMPLE_BYTES {
        fail!(Examples, "the examples hold {bytes} bytes of text, and the most is {MAX_EXAMPLE_BYTES}");
    }
    let (count, marks) = (examples.len(), examples.iter().map(|example| example.marks().len()).sum::<usize>());
    let needed = BYTES_PER_EXAMPLE * count + BYTES_PER_MARK * marks + BYTES_PER_BYTE * bytes;
    check_room_for(needed, format_args!("learning from {count} examples"))
}

impl Learner {
    /// Learns the table.
    pub fn learn(&self, examples: &[Example]) -> Result<(Table, Report)> {
        self.learn_with(examples, |profile, languages| self.open_encoder(profile, languages))
    }

    /// Learns with the encoder that `open_encoder` gives, once the profile and the languages are known.
    pub(crate) fn learn_with(
        &self,
        examples: &[Example],
        open_encoder: impl FnOnce(Profile, Languages) -> Result<Option<Arc<dyn Encoder>>>,
    ) -> Result<(Table, Report)> {
        self.options.check()?;
        let mut report = Report::default();
        let readers = self.base.as_ref().map(Table::readers).unwrap_or_default();
        let readers = examples.iter().fold(readers, |readers, example| readers.and(example.readers));
        let new = examples;
        let (discovered, mut example_sets) = match &self.discovered {
            Some(found) => found.revised(&self.earlier, examples).map(|(found, sets)| (Some(found), sets))?,
            None => (None, self.example_sets(examples, &mut report)?),
        };
        let (held, example_count) = (example_sets.len(), example_sets.iter().map(|set| set.examples.len()).sum());
        example_sets.extend(self.supporting.iter().cloned());
        let examples: Vec<&Example> = example_sets.iter().flat_map(|example_set| &example_set.examples).collect();
        check_size(&examples)?;
        let labels = self.labels(&example_sets, discovered.as_ref())?;
        let rules = Rules::compile(&self.rules, &labels)?;
        let profile = self.profile_of(&examples);
        let languages = self.languages(new, &examples, profile);
        let chosen_kinds = self.chosen_kinds(&labels, profile)?;
        if let Some(label) = self.types.keys().find(|label| !labels.contains(label)) {
            fail!(Options, "there is no label {label:?} to give a type");
        }
        let (given, types) = (examples, self.earlier_types.clone().into_iter().chain(self.types.clone()).collect());
        let logs = (profile == Profile::Logs).then(|| LogExamples::new(&example_sets)).transpose()?;
        let english = self.english_part(&example_sets);
        let prose = logs
            .is_none()
            .then(|| {
                DocumentExamples::new(
                    english.as_ref().unwrap_or(&example_sets),
                    &labels,
                    |label| chosen_kinds.get(label).copied(),
                    languages,
                    &mut report,
                )
            })
            .transpose()?;
        let taught = logs.iter().map(|logs| &logs.example_sets).chain(prose.iter().map(|prose| &prose.example_sets));
        let taught = Vec::from_iter(taught.flatten());
        let examples: Vec<&Example> = taught.iter().flat_map(|example_set| &example_set.examples).collect();
        let (mut fields, notations) =
            FieldType::of(&labels, if logs.is_some() { &examples } else { &given }.iter().copied(), &types)?;
        let is_named = |label: &str| self.descriptions.contains_key(label);
        let recognisers = recognisers::choose(&self.recognisers, &labels, is_named, &examples, profile)?;
        let mut samples = samples::align(&taught, &labels, profile, &mut report);
        match samples.iter().map(|sample| sample.tokens.len()).sum() {
            0 if example_count > 0 => fail!(Examples, "there is no text in the examples"),
            0..=MAX_TOKENS => {}
            // Only a few of those are fitted.
            _ if discovered.is_some() => {}
            tokens => fail!(Examples, "the examples hold {tokens} tokens, and the most is {MAX_TOKENS}; use fewer"),
        }
        let is_recognised = |label: &str| recognisers.iter().any(|one| labels[one.label as usize] == label);
        let is_ruled = |label: &str| self.rules.always.iter().any(|(other, _)| other == label) || is_recognised(label);
        samples::count(&samples, &labels, |label| discovered.is_some() || is_ruled(label), &mut report);
        if discovered.is_none() {
            samples::warn_of_inconsistencies(&samples, &examples, &labels, &mut report);
        } else {
            // A discovered pattern gives a label once, though no example may have a value there.
            let unmarked = fields.iter_mut().zip(&report.labels).filter(|(_, label)| label.marks == 0);
            unmarked.for_each(|(field, label)| field.list &= is_ruled(&label.name));
        }

        let encoder = open_encoder(profile, languages)?;
        if let Ok(choice) = self.encoder_choice(profile) {
            self.tell_of_languages(&choice, languages, &mut report);
        }
        let hidden_size = encoder.as_deref().map_or(Ok(0), |encoder| add_vectors(encoder, &mut samples))?;
        // A label that only a rule or a recogniser finds must change nothing that is learnt of the others.
        let is_learnt = |label: &LabelCount| label.marks > 0 || is_named(&label.name) && !is_recognised(&label.name);
        let learnt = Vec::from_iter((0..).zip(&report.labels).filter(|(_, label)| is_learnt(label)).map(|(n, _)| n));
        samples.iter_mut().for_each(|sample| sample.unannotated_labels.retain(|label| learnt.contains(label)));
        let counts = Vec::from_iter(learnt.iter().map(|&label| report.labels[label as usize].clone()));
        let names = self.names(encoder.as_deref(), profile, &counts)?;
        let no_priors = Priors::default();
        let priors = encoder.as_deref().map_or(&no_priors, Encoder::priors);
        let (method, names) = (self.method, names.as_ref().filter(|_| !learnt.is_empty()));
        let sizes = taught.iter().map(|example_set| example_set.examples.len());
        let left_out =
            &self.max_features.map_or(Vec::new(), |max| rare_features::beyond(max, &samples, sizes, profile));
        let task = Task { method, profile, labels: &labels, hidden_size, priors, names, left_out };
        let heads = match &discovered {
            Some(found) => found.heads(task, &samples)?,
            None => task.heads_for(&learnt, &mut samples)?,
        };
        let patterns = logs.as_ref().map(|logs| {
            let marked = logs.marked(&samples, heads[0].1.view(self.method, labels.len()));
            match &discovered {
                Some(found) => found.patterns_for(&labels, &marked),
                None => patterns::induce(&marked, &labels, logs.keep_tabs)
                    .limited_to(given.iter().map(|example| example.text())),
            }
        });
        let foreign = self.foreign_table(new, &mut report)?;
        let marked = samples.iter().map(|sample| (sample.text(), &sample.spans[..]));
        let table = Table::build(Contents {
            metadata: Metadata {
                name: self.name.clone(),
                revision: self.revision,
                labels: labels.clone(),
                method: self.method,
                profile,
                text_version: if prose.is_some() { text::DOCUMENT_VERSION } else { text::VERSION },
                speed: self.speed,
                encoder: encoder.as_ref().map(|encoder| encoder.id().clone()),
                hidden_size,
                example_count,
                rules: self.rules.clone(),
                fields,
                descriptions: self.descriptions.clone(),
                chosen_recognisers: self.recognisers.clone(),
                // The conventions say who is a person, and that is kept whether it was chosen or guessed.
                chosen_kinds: chosen_kinds.into_iter().filter(|(_, kind)| *kind != LabelKind::Person).collect(),
                label_slots: self.label_slots.clone(),
                max_features: self.max_features,
                conventions: prose.as_ref().map(|prose| prose.conventions.clone()),
            },
            heads,
            familiar: if profile == Profile::Logs { familiar::learn(marked) } else { Vec::new() },
            probe: encoder.as_ref().map_or(Ok(Vec::new()), |encoder| encoder.probe())?,
            patterns,
            notations,
            recognisers,
            lexicon: &self.lexicon,
            foreign,
            example_sets: self.keep_examples.then_some(&example_sets[..held]),
        })?;
        let options = Options::new().cache(false).multiline(table.has_events());
        let model = Model::with_rules(table.clone(), rules, encoder.clone(), &options)?;
        review::list_unreproduced(model, &mut samples, &examples, &mut report)?;
        if encoder.is_none() && self.encoder.is_none() && !review::patterns_suffice(&table) {
            review::weigh_encoder(task, &mut samples, &self.options, &mut report)?;
        }
        report.pass_over_a_stored_corpus(&example_sets);
        report.warnings.extend(self.base.as_ref().and_then(|base| table.type_changes_since(base)));
        Ok((table.only_for(readers), report))
    }

    /// The earlier example sets, and the new examples in sets by the labels that they were checked for.
    pub(super) fn example_sets(&self, examples: &[Example], report: &mut Report) -> Result<Vec<ExampleSet>> {
        let mut example_sets = self.earlier.clone();
        // Giving a stored text again corrects it.
        let texts: BTreeMap<&str, &[String]> = examples.iter().map(|new| (new.text(), new.unchecked())).collect();
        let old: BTreeSet<String> = example_sets.iter().flat_map(|example_set| example_set.labels.clone()).collect();
        let mut labels: BTreeSet<String> =
            examples.iter().flat_map(Example::marks).map(|mark| mark.label.clone()).collect();
        if labels.is_empty() {
            labels = old.iter().chain(self.descriptions.keys()).cloned().collect();
        } else if labels.is_subset(&old) {
            labels.clone_from(&old);
        } else if !old.is_subset(&labels) {
            let silent = Vec::from_iter(old.difference(&labels).map(String::as_str)).join(", ");
            report.warn(format!("the new examples mark no {silent}, so they are taken to say nothing about that"));
        }
        for example_set in &mut example_sets {
            example_set.examples.retain(|example| {
                let Some(unchecked) = texts.get(example.text()) else { return true };
                example.marks().iter().any(|mark| !labels.contains(&mark.label) || unchecked.contains(&mark.label))
            });
        }
        let mut by_unchecked = BTreeMap::<Vec<&String>, Vec<Example>>::new();
        for example in examples {
            let unchecked = example.unchecked().iter().filter(|label| labels.contains(*label));
            by_unchecked.entry(unchecked.collect()).or_default().push(example.clone());
        }
        example_sets.extend(by_unchecked.into_iter().map(|(unchecked, examples)| {
            let checked = labels.iter().filter(|label| unchecked.binary_search(label).is_err());
            ExampleSet { labels: checked.cloned().collect(), examples }
        }));
        example_sets.retain(|example_set| !example_set.examples.is_empty());
        Ok(example_sets)
    }

    pub(super) fn profile_of(&self, examples: &[&Example]) -> Profile {
        self.profile.unwrap_or_else(|| text::profile_of(examples))
    }

    fn chosen_kinds(&self, labels: &[String], profile: Profile) -> Result<BTreeMap<String, LabelKind>> {
        match self
            .kinds
            .iter()
            .find(|&(label, &kind)| !labels.contains(label) || profile == Profile::Logs && kind != LabelKind::Other)
        {
            Some((label, _)) if !labels.contains(label) => fail!(Options, "there is no label {label:?} to give a kind"),
            Some((label, _)) => {
                fail!(Options, "the kind of {label:?} would have no effect, as a log table takes its values as marked")
            }
            None => {}
        }
        let mut kinds = self.earlier_kinds.clone();
        kinds.extend(self.kinds.clone());
        kinds.retain(|label, _| labels.contains(label));
        Ok(kinds)
    }

    /// Whether a table for `profile` does without an encoder unless one is chosen.
    pub(super) fn needs_no_encoder(&self, profile: Profile) -> bool {
        profile == Profile::Logs
            && self.method.reads_features()
            && self.options.encoder.is_none()
            && self.earlier_encoder.is_none()
    }

    fn labels(&self, example_sets: &[ExampleSet], discovered: Option<&Discovered>) -> Result<Vec<String>> {
        let marks = example_sets.iter().flat_map(|example_set| &example_set.examples).flat_map(Example::marks);
        let mut labels: BTreeSet<&String> = marks
            .map(|mark| &mark.label)
            .chain(self.rules.always.iter().map(|rule| &rule.0))
            .chain(discovered.into_iter().flat_map(Discovered::labels))
            .chain(self.descriptions.keys())
            .chain(self.recognisers.iter().filter(|(_, recogniser)| recogniser.is_some()).map(|(label, _)| label))
            .collect();
        let has_none = labels.is_empty();
        labels.extend(self.spare_labels.iter().filter(|label| has_none || self.recognisers.contains_key(*label)));
        if let Some(label) = self.recognisers.keys().find(|label| !labels.contains(label)) {
            fail!(Options, "there is no label {label:?} to take a recogniser from");
        }
        labels.iter().try_for_each(|label| check_label(label))?;
        for (label, description) in &self.descriptions {
            if description.len() > MAX_DESCRIPTION_BYTES {
                let bytes = description.len();
                fail!(
                    Examples,
                    "the description of {label} has {bytes} bytes, and the most is {MAX_DESCRIPTION_BYTES}"
                );
            }
        }
        match labels.len() {
            0 => fail!(Examples, "nothing is marked in the examples; mark a value like this: [10.2.3.4](ip)"),
            1..=MAX_LABELS => Ok(labels.into_iter().cloned().collect()),
            count => fail!(Examples, "the examples have {count} labels, and the most is {MAX_LABELS}"),
        }
    }

    /// The labels' names, where they can be used. It is an error if they cannot, and a label has nothing else.
    fn names<'a>(
        &self,
        encoder: Option<&'a (dyn Encoder + 'static)>,
        profile: Profile,
        labels: &[LabelCount],
    ) -> Result<Option<Names<'a>>> {
        let suited = encoder.filter(|_| profile == Profile::Prose && self.method.reads_features());
        let names = suited.map(|encoder| Names::read(encoder, labels, &self.descriptions)).transpose()?.flatten();
        for (number, LabelCount { name: label, marks, .. }) in labels.iter().enumerate() {
            let has_rule = self.rules.always.iter().any(|(ruled, _)| ruled == label);
            if *marks > 0 || has_rule || !self.descriptions.contains_key(label) {
                continue;
            }
            let why = match (suited, &names) {
                (None, _) if profile == Profile::Logs => "a log table learns from examples only".into(),
                (None, _) => "only the fitted method, with an encoder, learns from a name".into(),
                (Some(encoder), None) => {
                    format!("the encoder {} was not trained on names at speed {}", encoder.id().name, encoder.speed())
                }
                (_, Some(names)) if names.is_meaningful(number) => continue,
                _ => "its name means nothing, so it needs a description".into(),
            };
            fail!(Examples, "no example marks the label {label}, and {why}");
        }
        Ok(names)
    }

    /// The encoder `best` that learning from `examples` would open, so that a program can fetch it first.
    #[cfg(feature = "builtin-best")]
    #[doc(hidden)]
    pub fn needed_best(&self, examples: &[Example]) -> Option<encoder::best::Best> {
        let example_sets =
            (self.speed == crate::Speed::Best).then(|| self.example_sets(examples, &mut Report::default()))?.ok()?;
        let all = Vec::from_iter(example_sets.iter().flat_map(|example_set| &example_set.examples));
        let profile = self.profile_of(&all);
        match self.encoder_choice(profile).ok()? {
            EncoderChoice::None | EncoderChoice::Folder { .. } => None,
            choice => Some(encoder::best::Best::of(self.builtin_for(&choice, self.languages(examples, &all, profile)))),
        }
    }

    pub(super) fn encoder_choice(&self, profile: Profile) -> Result<EncoderChoice> {
        Ok(match (&self.encoder, &self.options.encoder, &self.earlier_encoder) {
            (Some(choice), ..) => choice.clone(),
            (None, Some(path), _) => EncoderChoice::Folder { path: path.clone(), name: None },
            (None, None, Some(name)) => {
                fail!(EncoderMissing, "the table was made with the encoder {name}; give its folder")
            }
            _ if self.needs_no_encoder(profile) => EncoderChoice::None,
            _ => EncoderChoice::Builtin,
        })
    }

    fn open_encoder(&self, profile: Profile, languages: Languages) -> Result<Option<Arc<dyn Encoder>>> {
        let choice = self.encoder_choice(profile)?;
        let (path, name) = match &choice {
            EncoderChoice::None if self.method.reads_features() => return Ok(None),
            EncoderChoice::None => {
                fail!(Options, "the {} method needs an encoder; only fitted does without", self.method)
            }
            EncoderChoice::Builtin | EncoderChoice::English | EncoderChoice::Multilingual => (None, None),
            EncoderChoice::Folder { path, name } => (Some(path.as_path()), name.as_deref()),
        };
        let languages = self.builtin_for(&choice, languages);
        encoder::open(Request { path, name, expected: None, speed: self.speed, languages }, &self.options).map(Some)
    }
}
