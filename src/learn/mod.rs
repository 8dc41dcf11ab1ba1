//! How do examples become a table?

mod augment;
mod episodes;
mod heads;
mod log_examples;
mod methods;
mod patterns;
mod report;
mod review;
mod samples;
mod thinning;

use std::collections::BTreeSet;
use std::path::PathBuf;

pub use self::episodes::{Vectored, fit_and_tag};
use self::heads::Task;
use self::log_examples::LogExamples;
pub(crate) use self::methods::margin::MarginStart;
pub use self::report::{LabelCount, Report};
use self::samples::Sample;
use crate::engine::Encoding;
use crate::error::fail;
use crate::example::check_label;
use crate::score::{Rules, familiar};
use crate::table::{About, Contents, FieldType, Lesson, MAX_LABELS, RuleTexts};
use crate::{Example, Method, Options, Profile, Result, Speed, Table, text};

/// The most text that a table is learnt from, in bytes and in units.
const MAX_EXAMPLE_BYTES: usize = 32 << 20;
const MAX_UNITS: usize = 5_000_000;
/// The most numbers in the examples' vectors. Learning holds up to three copies, which then take 4 GiB.
const MAX_VECTOR_VALUES: usize = u32::MAX as usize / (3 * size_of::<f32>());

/// Which encoder a table is learnt with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EncoderChoice {
    /// The English encoder that is compiled in.
    Builtin,
    /// None: surface features alone.
    None,
    /// An encoder's folder, or an ONNX file.
    Folder {
        /// Where it is.
        path: PathBuf,
        /// What the table calls it, if not what its manifest or folder does.
        name: Option<String>,
    },
}

/// Learns a [`Table`] from examples. The same examples and settings give the same bytes on one machine.
#[derive(Clone, Debug)]
pub struct Learner {
    method: Method,
    profile: Option<Profile>,
    speed: Speed,
    encoder: Option<EncoderChoice>,
    name: String,
    revision: u64,
    keep_examples: bool,
    rules: RuleTexts,
    options: Options,
    /// Of the table that is being extended.
    earlier: Vec<Lesson>,
    /// The name of that table's encoder, if it is not the built-in one.
    earlier_encoder: Option<String>,
}

impl Default for Learner {
    fn default() -> Self {
        Self {
            method: Method::Fitted,
            profile: None,
            speed: Speed::Accurate,
            encoder: None,
            name: String::new(),
            revision: 1,
            keep_examples: true,
            rules: RuleTexts::default(),
            options: Options::default(),
            earlier: Vec::new(),
            earlier_encoder: None,
        }
    }
}

impl Learner {
    /// The defaults: the `fitted` method, the profile that suits the examples, and for prose the built-in encoder.
    pub fn new() -> Self {
        Self::default()
    }

    /// Starts from the examples, rules and settings of `table`, with the next revision. If the table's encoder is not
    /// the built-in one, give its folder again.
    ///
    /// The table's examples say nothing about a label that new ones bring. New examples that bring a label are taken
    /// to be marked only for the labels that occur in them; others, for all.
    ///
    /// ```
    /// # use fsner::{EncoderChoice, Engine, Example, Learner, Options, Table};
    /// # let examples = [Example::from_markup("login from [10.2.3.4](ip) failed")?];
    /// # let learner = Learner::new().encoder(EncoderChoice::None);
    /// # let (table, _) = learner.learn(&examples)?;
    /// let more = [Example::from_markup("login from 10.2.3.4 as [root](user) failed")?];
    /// let (table, _report) = Learner::extending(&table)?.learn(&more)?;
    /// assert_eq!(table.labels(), ["ip", "user"]);
    /// assert_eq!(table.revision(), 2);
    /// # Ok::<(), fsner::Error>(())
    /// ```
    pub fn extending(table: &Table) -> Result<Self> {
        let (about, earlier) = (table.about(), table.lessons()?);
        if earlier.is_empty() {
            fail!(Examples, "the table was saved without its examples; learn it again from their files");
        }
        Ok(Self {
            method: about.method,
            profile: Some(about.profile),
            speed: about.speed,
            encoder: match &about.encoder {
                None => Some(EncoderChoice::None),
                Some(id) => id.builtin.then_some(EncoderChoice::Builtin),
            },
            name: about.name.clone(),
            revision: about.revision.saturating_add(1),
            rules: about.rules.clone(),
            earlier,
            earlier_encoder: about.encoder.as_ref().filter(|id| !id.builtin).map(|id| id.name.clone()),
            ..Self::default()
        })
    }

    /// Chooses the method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Chooses the profile, rather than detecting it.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Chooses how much of the encoder runs.
    pub fn speed(self, speed: Speed) -> Self {
        Self { speed, ..self }
    }

    /// Chooses the encoder. Otherwise it is the one in the options; or else none for logs, and the built-in one for prose.
    pub fn encoder(self, encoder: EncoderChoice) -> Self {
        Self { encoder: Some(encoder), ..self }
    }

    /// Names the table.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Numbers the table. The default is 1.
    pub fn revision(self, revision: u64) -> Self {
        Self { revision, ..self }
    }

    /// Whether the table holds its examples' text, as it does by default. Without them it cannot be extended or refitted.
    pub fn keep_examples(self, keep_examples: bool) -> Self {
        Self { keep_examples, ..self }
    }

    /// Makes every match of `pattern`, or of its first group, a span with `label`. Earlier rules win over later ones.
    ///
    /// ```
    /// # use fsner::{EncoderChoice, Engine, Example, Learner, Options, Table};
    /// # let examples = [Example::from_markup("login from [10.2.3.4](ip) failed")?];
    /// # let learner = Learner::new().encoder(EncoderChoice::None);
    /// let (table, _report) = learner.always("ticket", r"OPS-\d+").learn(&examples)?;
    /// let spans = Engine::new(table, &Options::new())?.tag("see OPS-1234")?;
    /// assert!(spans.iter().any(|span| (span.label, span.start, span.end) == ("ticket", 4, 12)));
    /// # Ok::<(), fsner::Error>(())
    /// ```
    pub fn always(mut self, label: impl Into<String>, pattern: impl Into<String>) -> Self {
        let rule = (label.into(), pattern.into());
        if !self.rules.always.contains(&rule) {
            self.rules.always.push(rule);
        }
        self
    }

    /// Drops every learnt span that lies wholly within a match of `pattern`, or of its first group.
    pub fn never(mut self, pattern: impl Into<String>) -> Self {
        let pattern = pattern.into();
        if !self.rules.never.contains(&pattern) {
            self.rules.never.push(pattern);
        }
        self
    }

    /// Says how the encoder runs while learning.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Learns the table.
    pub fn learn(&self, examples: &[Example]) -> Result<(Table, Report)> {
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

        let encoding = self.open_encoder(profile)?;
        let width = encoding.as_ref().map_or(Ok(0), |encoding| add_vectors(encoding, &mut samples))?;
        let margin = encoding.as_ref().and_then(Encoding::margin);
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
                encoder: encoding.as_ref().map(|encoding| encoding.id.clone()),
                width,
                example_count,
                rules: self.rules.clone(),
                fields: FieldType::of(&labels, examples.iter().copied()),
            },
            heads,
            familiar: if profile == Profile::Logs { familiar::learn(marked) } else { Vec::new() },
            probe: encoding.as_ref().map_or(Ok(Vec::new()), Encoding::probe)?,
            patterns,
            lessons: self.keep_examples.then_some(&lessons),
        })?;
        review::list_unreproduced(&table, &rules, &samples, &examples, &mut report);
        if encoding.is_none() && self.encoder.is_none() && !review::patterns_suffice(&table) {
            review::weigh_encoder(task, &mut samples, &self.options, &mut report)?;
        }
        Ok((table, report))
    }

    /// The earlier lessons and the new one.
    fn lessons(&self, examples: &[Example], report: &mut Report) -> Result<Vec<Lesson>> {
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

    fn open_encoder(&self, profile: Profile) -> Result<Option<Encoding>> {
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
            EncoderChoice::Folder { path, name } => (Some(path.as_path()), name.clone()),
        };
        let mut encoding = Encoding::open(path, self.speed, &self.options)?;
        encoding.id.name = name.unwrap_or(encoding.id.name);
        Ok(Some(encoding))
    }
}

/// A learner that starts from `lessons`, as if it extended a table of them.
pub fn with_lessons(learner: Learner, lessons: Vec<Lesson>) -> Learner {
    Learner { earlier: lessons, ..learner }
}

/// Gives each sample its vectors, and returns their width.
fn add_vectors(encoding: &Encoding, samples: &mut [Sample]) -> Result<usize> {
    let width = encoding.vectors([text::Units::of(Profile::Prose, b"a").all()])?.len();
    let (units, most) = (samples.iter().map(|sample| sample.units.len()).sum::<usize>(), MAX_VECTOR_VALUES / width);
    if units > most {
        fail!(Examples, "the examples hold {units} units, and the most with this encoder is {most}; use fewer");
    }
    let all = encoding.vectors(samples.iter().map(Sample::text))?;
    let mut rest = &all[..];
    for sample in samples {
        sample.vectors = rest.split_off(..sample.units.len() * width).unwrap_or_default().to_vec();
    }
    Ok(width)
}
