//! What a table tells of itself: its name, labels, settings, encoder and rules.

use super::fields::Values;
use super::{FieldType, PublicKey, Table};
use super::{Notation, ValueType};
use crate::find::NameStyle;
use crate::{LabelKind, Method, Profile, Recogniser, Speed};

impl Table {
    /// The name that the table's revisions share.
    pub fn name(&self) -> &str {
        &self.0.metadata.name
    }

    /// Counts up as the table is extended.
    pub fn revision(&self) -> u64 {
        self.0.metadata.revision
    }

    /// The key that signed the table, if any did. The signature has been checked; whether to trust the key has not.
    pub fn signer(&self) -> Option<PublicKey> {
        self.0.signer
    }

    /// The labels that the table finds, sorted. In an engine's table, any that only its
    /// [lists](crate::Options::hide_list) have come after them.
    pub fn labels(&self) -> &[String] {
        self.2.as_ref().map_or(&self.0.metadata.labels, |listed| &listed.labels)
    }

    /// Each label that was given [a description](crate::Learner::label), with it.
    pub fn descriptions(&self) -> impl Iterator<Item = (&str, &str)> + Clone {
        let all = self.0.metadata.descriptions.iter().map(|(label, description)| (&**label, &**description));
        all.filter(|(_, description)| !description.is_empty())
    }

    /// The kind of each of [`Self::labels`]. Only a table of text version 2 has any but [`LabelKind::Other`].
    pub fn kinds(&self) -> Vec<LabelKind> {
        let styles = self.0.metadata.conventions.as_ref().map_or(&[][..], |conventions| &conventions.names);
        let kind = |label| match styles.get(label) {
            Some(Some(NameStyle { is_person: true, .. })) => LabelKind::Person,
            Some(Some(_)) => LabelKind::Name,
            _ => LabelKind::Other,
        };
        (0..self.labels().len()).map(kind).collect()
    }

    /// How the table was learnt.
    pub fn method(&self) -> Method {
        self.0.metadata.method
    }

    /// What kind of text the table is for.
    pub fn profile(&self) -> Profile {
        self.0.metadata.profile
    }

    /// Which built-in encoder the table uses, or how much of another.
    pub fn speed(&self) -> Speed {
        self.0.metadata.speed
    }

    /// The name of the encoder that the table needs, if it needs one.
    pub fn encoder_name(&self) -> Option<&str> {
        self.0.metadata.encoder.as_ref().map(|encoder| encoder.name.as_str())
    }

    /// The hash of that encoder's files, in hex.
    pub fn encoder_fingerprint(&self) -> Option<&str> {
        self.0.metadata.encoder.as_ref().map(|encoder| encoder.fingerprint.as_str())
    }

    /// That encoder's commit on the Hugging Face hub, if it came from there and the table records it.
    pub fn encoder_commit(&self) -> Option<&str> {
        self.0.metadata.encoder.as_ref()?.commit.as_deref()
    }

    /// How many examples the table was learnt from, whether or not it holds them.
    pub fn example_count(&self) -> usize {
        self.0.metadata.example_count
    }

    /// Whether the table was made with the built-in encoder of its release.
    pub fn uses_builtin_encoder(&self) -> bool {
        self.0.metadata.encoder.as_ref().is_some_and(|encoder| encoder.builtin)
    }

    /// The label and the regular expression of each [`always`](crate::Learner::always) rule.
    pub fn always_rules(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.metadata.rules.always.iter().map(|(label, regex)| (&**label, &**regex))
    }

    /// The regular expression of each [`never`](crate::Learner::never) rule.
    pub fn never_rules(&self) -> impl Iterator<Item = &str> {
        self.0.metadata.rules.never.iter().map(String::as_str)
    }

    /// Each label that has a recogniser, with it.
    pub fn recognisers(&self) -> impl Iterator<Item = (&str, Recogniser)> + Clone {
        self.0.recognisers.iter().map(|one| (&*self.labels()[one.label as usize], one.recogniser))
    }

    /// How the table reads a text. With version 2, prose is normalised and cut into segments, and a name is carried to
    /// its other mentions.
    pub fn text_version(&self) -> u32 {
        self.0.metadata.text_version
    }

    /// The type of each of [`Self::labels`].
    pub fn field_types(&self) -> Vec<FieldType> {
        self.fields().into_iter().map(|(of_type, _)| of_type).collect()
    }

    /// The same, each with its notation. A table may store no types, or call a label a number whose values would lose by that.
    /// Its examples then tell.
    pub(crate) fn fields(&self) -> Vec<(FieldType, Notation)> {
        let (labels, stored) = (&self.0.metadata.labels, &self.0.metadata.fields);
        let is_sound = stored.len() == labels.len() && stored.iter().all(|one| one.value != ValueType::Number);
        let examples = if is_sound { Vec::new() } else { self.examples().unwrap_or_default() };
        let values = Values::of(labels, &examples);
        let field = |(label, (values, stored)): (&String, (&Values, Option<&FieldType>))| match (
            self.0.notations.get(label),
            stored,
        ) {
            (Some(notation), Some(stored)) => (*stored, notation.clone()),
            (_, Some(stored)) => values.corrected(*stored),
            (_, None) => values.guessed(label),
        };
        labels
            .iter()
            .zip(values.iter().zip(stored.iter().map(Some).chain(std::iter::repeat(None))))
            .map(field)
            .chain(
                self.labels()[labels.len()..]
                    .iter()
                    .map(|label| Values::of(std::slice::from_ref(label), &[])[0].guessed(label)),
            )
            .collect()
    }

    /// A warning, if a label has another type than in `old`. A database refuses a field whose type has changed.
    #[doc(hidden)]
    pub fn type_changes_since(&self, old: &Table) -> Option<String> {
        let before = old.field_types();
        let changes = self.labels().iter().zip(self.field_types()).filter_map(|(label, now)| {
            let was = before[old.labels().iter().position(|other| other == label)?];
            (was != now).then(|| format!("{label} from {was} to {now}"))
        });
        let changes = Vec::from_iter(changes).join(", ");
        (!changes.is_empty())
            .then(|| format!("the new table changes a field's type, which a database may refuse: {changes}"))
    }

    /// Whether the table has patterns, and so can tell an exact line from a guess.
    #[inline]
    pub fn has_patterns(&self) -> bool {
        self.0.parser.is_some()
    }

    /// Whether some of the table's examples are events of several lines, which
    /// [`Options::multiline`](crate::Options::multiline) is for.
    pub fn has_events(&self) -> bool {
        self.parser().is_some_and(|parser| parser.patterns.events)
    }
}
