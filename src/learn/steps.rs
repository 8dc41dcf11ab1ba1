//! The steps of learning a table: gathering the examples, encoding them, fitting the heads, and checking the result.

use super::heads::Task;
use super::log_examples::LogExamples;
use super::vectors::add_vectors;
use super::{EncoderChoice, Learner, Report, patterns, review, samples};
use crate::encoder::{self, Encoder, Request};
use crate::error::fail;
use crate::example::check_label;
use crate::score::{Rules, familiar};
use crate::table::{About, Contents, FieldType, Lesson, MAX_LABELS};
use crate::{Example, Method, Profile, Result, Table, text};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The most text that a table is learnt from, in bytes and in units.
const MAX_EXAMPLE_BYTES: usize = 32 << 20;
const MAX_UNITS: usize = 5_000_000;
impl Learner {
    /// Learns the table.
    pub fn learn(&self, examples: &[Example]) -> Result<(Table, Report)> {
        self.learn_with(examples, |profile| self.open_encoder(profile))
    }

    /// Learns with the encoder that `open_encoder` gives, once the profile is known.
    pub(crate) fn learn_with(
        &self,
        examples: &[Example],
        open_encoder: impl FnOnce(Profile) -> Result<Option<Arc<dyn Encoder>>>,
    ) -> Result<(Table, Report)> {
        self.options.check()?;
        let mut report = Report::default();
        let lessons = self.lessons(examples, &mut report)?;
        let examples: Vec<&Example> = lessons.iter().flat_map(|lesson| &lesson.examples).collect();
        let labels = self.labels(&lessons)?;
        let rules = Rules::compile(&self.rules, &labels)?;
        let profile = self.profile.unwrap_or_else(|| text::profile_of(&examples));
        let example_count = examples.len();
        let logs = (profile == Profile::Logs).then(|| LogExamples::new(&lessons)).transpose()?;
        let taught = logs.as_ref().map_or(&lessons, |logs| &logs.lessons);
        let examples: Vec<&Example> = taught.iter().flat_map(|lesson| &lesson.examples).collect();
        let mut samples = samples::align(taught, &labels, profile, &mut report);
        match samples.iter().map(|sample| sample.units.len()).sum() {
            0 => fail!(Examples, "there is no text in the examples"),
            1..=MAX_UNITS => {}
            units => fail!(Examples, "the examples hold {units} units, and the most is {MAX_UNITS}; use fewer"),
        }
        samples::count(
            &samples,
            &labels,
            |label| self.rules.always.iter().any(|(other, _)| other == label),
            &mut report,
        );
        samples::warn_of_slips(&samples, &examples, &labels, &mut report);

        let encoder = open_encoder(profile)?;
        let width = encoder.as_deref().map_or(Ok(0), |encoder| add_vectors(encoder, &mut samples))?;
        let margin = encoder.as_deref().and_then(Encoder::margin);
        let task = Task { method: self.method, profile, labels: &labels, width, margin };
        let heads = task.heads(&samples.iter().collect::<Vec<_>>())?;
        let patterns = logs.as_ref().map(|logs| {
            let marked = logs.marked(&samples, heads[0].1.view(self.method, labels.len()));
            patterns::induce(&marked, labels.len(), logs.keep_tabs)
        });
        let marked = samples.iter().map(|sample| (sample.text(), &sample.spans[..]));
        let table = Table::build(Contents {
            about: About {
                name: self.name.clone(),
                revision: self.revision,
                labels: labels.clone(),
                method: self.method,
                profile,
                text_version: text::VERSION,
                speed: self.speed,
                encoder: encoder.as_ref().map(|encoder| encoder.id().clone()),
                width,
                example_count,
                rules: self.rules.clone(),
                fields: FieldType::of(&labels, examples.iter().copied()),
            },
            heads,
            familiar: if profile == Profile::Logs { familiar::learn(marked) } else { Vec::new() },
            probe: encoder.as_ref().map_or(Ok(Vec::new()), |encoder| encoder.probe())?,
            patterns,
            lessons: self.keep_examples.then_some(&lessons),
        })?;
        review::list_unreproduced(&table, &rules, &samples, &examples, &mut report);
        if encoder.is_none() && self.encoder.is_none() && !review::patterns_suffice(&table) {
            review::weigh_encoder(task, &mut samples, &self.options, &mut report)?;
        }
        Ok((table, report))
    }

    /// The earlier lessons and the new one.
    pub(super) fn lessons(&self, examples: &[Example], report: &mut Report) -> Result<Vec<Lesson>> {
        let mut lessons = self.earlier.clone();
        // Giving a stored text again corrects it.
        let texts: BTreeSet<&str> = examples.iter().map(Example::text).collect();
        let old: BTreeSet<String> = lessons.iter().flat_map(|lesson| lesson.labels.clone()).collect();
        let mut labels: BTreeSet<String> =
            examples.iter().flat_map(Example::marks).map(|mark| mark.label.clone()).collect();
        if labels.is_subset(&old) {
            labels.clone_from(&old);
        } else if !old.is_subset(&labels) {
            let silent = Vec::from_iter(old.difference(&labels).map(String::as_str)).join(", ");
            report.warn(format!("the new examples mark no {silent}, so they are taken to say nothing about that"));
        }
        for lesson in &mut lessons {
            lesson.examples.retain(|example| {
                !(texts.contains(example.text()) && example.marks().iter().all(|mark| labels.contains(&mark.label)))
            });
        }
        lessons.push(Lesson { labels: labels.into_iter().collect(), examples: examples.to_vec() });
        lessons.retain(|lesson| !lesson.examples.is_empty());
        let bytes: usize = lessons.iter().flat_map(|lesson| &lesson.examples).map(|example| example.text().len()).sum();
        if bytes > MAX_EXAMPLE_BYTES {
            fail!(Examples, "the examples hold {bytes} bytes of text, and the most is {MAX_EXAMPLE_BYTES}");
        }
        Ok(lessons)
    }

    fn labels(&self, lessons: &[Lesson]) -> Result<Vec<String>> {
        let marks = lessons.iter().flat_map(|lesson| &lesson.examples).flat_map(Example::marks);
        let labels: BTreeSet<&String> =
            marks.map(|mark| &mark.label).chain(self.rules.always.iter().map(|rule| &rule.0)).collect();
        labels.iter().try_for_each(|label| check_label(label))?;
        match labels.len() {
            0 => fail!(Examples, "nothing is marked in the examples; mark a value like this: [10.2.3.4](ip)"),
            1..=MAX_LABELS => Ok(labels.into_iter().cloned().collect()),
            count => fail!(Examples, "the examples have {count} labels, and the most is {MAX_LABELS}"),
        }
    }

    fn open_encoder(&self, profile: Profile) -> Result<Option<Arc<dyn Encoder>>> {
        let choice = match (&self.encoder, &self.options.encoder, &self.earlier_encoder) {
            (Some(choice), ..) => choice.clone(),
            (None, Some(path), _) => EncoderChoice::Folder { path: path.clone(), name: None },
            (None, None, Some(name)) => {
                fail!(EncoderMissing, "the table was made with the encoder {name}; give its folder")
            }
            _ if (profile, self.method) == (Profile::Logs, Method::Fitted) => EncoderChoice::None,
            _ => EncoderChoice::Builtin,
        };
        let (path, name) = match &choice {
            EncoderChoice::None if self.method == Method::Fitted => return Ok(None),
            EncoderChoice::None => {
                fail!(Options, "the {} method needs an encoder; only fitted does without", self.method)
            }
            EncoderChoice::Builtin => (None, None),
            EncoderChoice::Folder { path, name } => (Some(path.as_path()), name.as_deref()),
        };
        encoder::open(Request { path, name, expected: None, speed: self.speed }, &self.options).map(Some)
    }
}
