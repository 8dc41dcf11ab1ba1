//! The learner, which makes a table from examples: its settings.

mod augment;
pub mod discover;
mod document_examples;
mod episodes;
mod folds;
mod foreign;
mod heads;
mod kinds;
mod language;
mod log_examples;
mod methods;
mod names;
mod patterns;
mod rare_features;
mod recognisers;
mod report;
mod review;
mod samples;
mod steps;
mod thinning;
mod vectors;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use self::episodes::{Embedded, EmbeddedNames, fit_and_tag};
pub(crate) use self::language::languages_of;
pub use self::report::{LabelCount, Report};
use crate::error::fail;
use crate::find::rules::RuleTexts;
use crate::table::ChosenType;
use crate::table::ExampleSet;
use crate::{LabelKind, Method, Options, Profile, Recogniser, Result, Speed, Table};

/// Which encoder a table is learnt with.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EncoderChoice {
    /// The built-in encoder for the learner's [`Speed`]: the multilingual one for prose that is not all English.
    Builtin,
    /// The built-in English one, whatever the examples.
    English,
    /// The built-in multilingual one, likewise.
    Multilingual,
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

impl EncoderChoice {
    /// What a user means by `name`: `builtin`, `english`, `multilingual`, `none`, or else a folder.
    pub fn named(name: impl Into<PathBuf>) -> Self {
        let path = name.into();
        match path.to_str() {
            Some("builtin") => Self::Builtin,
            Some("english") => Self::English,
            Some("multilingual") => Self::Multilingual,
            Some("none") => Self::None,
            _ => Self::Folder { path, name: None },
        }
    }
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
    /// The labels that the user named, each with its description or an empty one.
    descriptions: BTreeMap<String, String>,
    /// The labels that the user gave a recogniser, or none.
    recognisers: BTreeMap<String, Option<Recogniser>>,
    /// The kinds that the user has set.
    kinds: BTreeMap<String, LabelKind>,
    /// Those of the table that this one is like. Its labels need not be this one's.
    earlier_kinds: BTreeMap<String, LabelKind>,
    /// The same two for the types of fields.
    types: BTreeMap<String, ChosenType>,
    earlier_types: BTreeMap<String, ChosenType>,
    max_features: Option<usize>,
    options: Options,
    /// Of the table that is being extended.
    earlier: Vec<ExampleSet>,
    /// See [`Self::supporting_set`].
    supporting: Vec<ExampleSet>,
    /// See [`Self::label_slots`].
    label_slots: BTreeMap<String, usize>,
    /// That table's patterns, if they were discovered.
    discovered: Option<discover::Discovered>,
    /// The name of that table's encoder, if it is not the built-in one.
    earlier_encoder: Option<String>,
    /// The table whose rules and settings these are.
    base: Option<Table>,
    /// See [`Self::spare_labels`].
    spare_labels: Vec<String>,
    /// The sorted entries of ordinary words.
    lexicon: Vec<u32>,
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
            descriptions: BTreeMap::new(),
            recognisers: BTreeMap::new(),
            kinds: BTreeMap::new(),
            earlier_kinds: BTreeMap::new(),
            types: BTreeMap::new(),
            earlier_types: BTreeMap::new(),
            max_features: None,
            options: Options::default(),
            earlier: Vec::new(),
            supporting: Vec::new(),
            label_slots: BTreeMap::new(),
            discovered: None,
            earlier_encoder: None,
            base: None,
            spare_labels: Vec::new(),
            lexicon: Vec::new(),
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
    /// to be marked only for the labels that occur in them; others, for all. A table from
    /// [`discover`] keeps its patterns instead: a marked line names the values of its whole group, and removes none.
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
        let earlier = table.example_sets()?;
        if earlier.is_empty() && table.example_count() > 0 {
            fail!(Examples, "the table was saved without its examples; learn it again from their files");
        }
        Ok(Self { earlier, discovered: discover::Discovered::in_table(table), ..Self::like(table) })
    }

    /// Starts from the rules and settings of `table`, with the next revision, but without its examples.
    pub fn like(table: &Table) -> Self {
        let metadata = table.metadata();
        // Otherwise an update could stop hiding a surname that stands alone, and nobody would know.
        let people = table.labels().iter().cloned().zip(table.kinds()).filter(|(_, kind)| *kind == LabelKind::Person);
        Self {
            method: metadata.method,
            profile: Some(metadata.profile),
            speed: metadata.speed,
            encoder: match &metadata.encoder {
                None => Some(EncoderChoice::None),
                Some(_) => EncoderChoice::builtin_of(table),
            },
            name: metadata.name.clone(),
            revision: metadata.revision.saturating_add(1),
            rules: metadata.rules.clone(),
            descriptions: metadata.descriptions.clone(),
            recognisers: metadata.chosen_recognisers.clone(),
            earlier_kinds: people.chain(metadata.chosen_kinds.clone()).collect(),
            earlier_types: table.chosen_types(),
            label_slots: metadata.label_slots.clone(),
            max_features: metadata.max_features,
            earlier_encoder: metadata.encoder.as_ref().filter(|id| !id.builtin).map(|id| id.name.clone()),
            base: Some(table.clone()),
            lexicon: table.lexicon().0.to_vec(),
            ..Self::default()
        }
    }

    /// Chooses the method.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Chooses the profile, rather than detecting it.
    pub fn profile(self, profile: Profile) -> Self {
        Self { profile: Some(profile), ..self }
    }

    /// Chooses among the built-in encoders, or how much of another one runs.
    pub fn speed(self, speed: Speed) -> Self {
        Self { speed, ..self }
    }

    /// Chooses the encoder. Otherwise it is the one in the options; or else none for logs, and the built-in one for
    /// prose.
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

    /// Whether the table holds its examples' text, as it does by default. Without them it cannot be extended or
    /// refitted.
    pub fn keep_examples(self, keep_examples: bool) -> Self {
        Self { keep_examples, ..self }
    }

    /// Adds a label that is found by its name, and by its `description` unless that is empty. It needs no examples, but
    /// then it needs prose, the `fitted` method, and an encoder that was trained on names. Examples that mark other
    /// labels only say nothing about it.
    pub fn label(mut self, name: impl Into<String>, description: impl Into<String>) -> Self {
        let (known, description) = (self.descriptions.entry(name.into()).or_default(), description.into());
        if !description.is_empty() {
            *known = description;
        }
        self
    }

    /// Gives `label` a recogniser, or none. The label needs no examples. Otherwise a label of prose gets the recogniser
    /// that finds all its marks, if there is one.
    pub fn recognise(mut self, label: impl Into<String>, recogniser: Option<Recogniser>) -> Self {
        self.recognisers.insert(label.into(), recogniser);
        self
    }

    /// Says what a label of prose stands for. Otherwise that is guessed where its name or its marks leave no doubt.
    ///
    /// ```
    /// # use fsner::{EncoderChoice, Example, LabelKind, Learner};
    /// # let examples = [Example::from_markup("A parcel for [Ida Berg](customer) has left.")?];
    /// # let learner = Learner::new().encoder(EncoderChoice::None);
    /// let (table, _report) = learner.kind("customer", LabelKind::Person).learn(&examples)?;
    /// assert_eq!(table.kinds(), [LabelKind::Person]);
    /// # Ok::<(), fsner::Error>(())
    /// ```
    pub fn kind(mut self, label: impl Into<String>, kind: LabelKind) -> Self {
        self.kinds.insert(label.into(), kind);
        self
    }

    /// Says what type the values of `label` have as [fields](crate::fields). Otherwise its marks decide.
    ///
    /// ```
    /// # use fsner::{EncoderChoice, Example, Learner};
    /// # let examples = [Example::from_markup("12:00:01 parcel 7 goes to [94110](zip)")?];
    /// # let learner = Learner::new().encoder(EncoderChoice::None);
    /// let (table, _report) = learner.field_type("zip", "string".parse()?).learn(&examples)?;
    /// assert_eq!(table.field_types()[0].to_string(), "string");
    /// # Ok::<(), fsner::Error>(())
    /// ```
    pub fn field_type(mut self, label: impl Into<String>, chosen: ChosenType) -> Self {
        self.types.insert(label.into(), chosen);
        self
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

    /// Keeps only so many surface features beside an encoder's vectors, in this table and those that extend it.
    #[doc(hidden)]
    pub fn max_features(self, max: usize) -> Self {
        Self { max_features: Some(max), ..self }
    }

    /// Gives a prose table ordinary words, each with whether it is usual in English and in other languages. With them it reads
    /// logs and code as well. With [`EncoderChoice::English`], it leaves other languages to the multilingual encoder.
    #[doc(hidden)]
    pub fn lexicon<'a>(self, words: impl IntoIterator<Item = (&'a str, [bool; 2])>) -> Self {
        use crate::find::lexicon::{ENGLISH, FOREIGN, entry};
        let mut usages = BTreeMap::<u32, u32>::new();
        for (word, [english, foreign]) in words {
            *usages.entry(entry(word, 0)).or_default() |=
                (ENGLISH * u32::from(english)) | (FOREIGN * u32::from(foreign));
        }
        Self { lexicon: usages.into_iter().map(|(hash, usage)| hash | usage).collect(), ..self }
    }

    /// Adds examples that are marked for `labels` only.
    #[doc(hidden)]
    pub fn example_set(mut self, labels: Vec<String>, examples: Vec<crate::Example>) -> Self {
        self.earlier.push(ExampleSet { labels, examples });
        self
    }

    /// The same for examples that nobody has marked or checked, which the table therefore does not hold.
    #[doc(hidden)]
    pub fn supporting_set(mut self, labels: Vec<String>, examples: Vec<crate::Example>) -> Self {
        self.supporting.push(ExampleSet { labels, examples });
        self
    }

    /// Each label's place on the labelling page, which the table remembers.
    #[doc(hidden)]
    pub fn label_slots(self, label_slots: BTreeMap<String, usize>) -> Self {
        Self { label_slots, ..self }
    }

    /// Labels that the table keeps, though it finds none of them, if it would have no label or lose a setting otherwise.
    #[doc(hidden)]
    pub fn spare_labels(self, spare_labels: Vec<String>) -> Self {
        Self { spare_labels, ..self }
    }

    /// Forgets the labels that were added by name, and all descriptions.
    #[doc(hidden)]
    pub fn without_named_labels(self) -> Self {
        Self { descriptions: BTreeMap::new(), ..self }
    }

    /// Gives each rule, recogniser, kind and type the label that `renamed` gives, or drops it if that is none.
    #[doc(hidden)]
    pub fn with_rules_relabelled(mut self, renamed: impl Fn(&str) -> Option<String>) -> Self {
        self.rules.always =
            self.rules.always.into_iter().filter_map(|(label, rule)| Some((renamed(&label)?, rule))).collect();
        self.recognisers =
            self.recognisers.into_iter().filter_map(|(label, one)| Some((renamed(&label)?, one))).collect();
        self.earlier_kinds =
            self.earlier_kinds.into_iter().filter_map(|(label, kind)| Some((renamed(&label)?, kind))).collect();
        self.earlier_types =
            self.earlier_types.into_iter().filter_map(|(label, one)| Some((renamed(&label)?, one))).collect();
        self
    }

    /// Says how the encoder runs while learning.
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }
}
