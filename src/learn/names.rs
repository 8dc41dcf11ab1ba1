//! Label names as a prior. The encoder reads each name, and its name head turns that vector into the label's rows. They
//! are all that a label with no example has, and they fade as examples come.

use std::borrow::Cow;
use std::collections::BTreeMap;

use fsner_kernels::rows::standardise;

use super::report::LabelCount;
use crate::encoder::{Encoder, NAME_SCALE, NameHead};
use crate::table::Columns;
use crate::text::{Tokens, plain_words};
use crate::util::simd::{add_scaled, dot};
use crate::{Profile, Result};

/// Words that may stand in a name only to say that it is one.
const EMPTY_WORDS: [&str; 9] = ["class", "ent", "entity", "field", "label", "lbl", "slot", "tag", "type"];

/// A name is general if the word "other" before it turns its direction by more than this: one less the cosine.
const GENERAL_TURN: f32 = 0.2;
/// Another falls under it if it turns by less than this share of that,
const SPECIFIC_TURN: f32 = 0.75;
/// if the cosine between the two is above this,
const KINDRED_ABOVE: f32 = 0.3;
/// and if the general name's cosine with an invented instance of it is above this, and above half of its own.
const CLAIMED_ABOVE: f32 = 0.2;
/// The words before a name and after it that introduce such an instance, and where its two tokens are: counted from the
/// text's end, or else first.
const INSTANCES: [(&str, &str, Option<usize>); 2] =
    [("The ", " Kelmar Dovic was in the news.", Some(7)), ("Varen Osterly is a well-known ", ".", None)];
/// What is added to the logits of a name that falls under another.
const SPECIFIC_BONUS: f32 = 1.0;
/// The cosines between a name with its description and without, over which the name comes to be trusted. A description
/// hardly turns a name that the encoder knows, and quite turns an abbreviation.
const KNOWN_BETWEEN: [f32; 2] = [0.45, 0.65];
/// A known name's share beside its description, whose last noun would otherwise take over: "a reaction to a drug".
const KNOWN_SHARE: f32 = 0.75;

/// What the encoder reads for a label.
#[derive(Debug, PartialEq)]
pub(super) struct Wording {
    /// The name in plain words, or the description if the name means nothing.
    name: String,
    /// Both, if there are both.
    described: Option<String>,
}

impl Wording {
    /// `None` if the name means nothing and there is no description.
    pub fn of(label: &str, description: &str, marks: usize) -> Option<Self> {
        let (name, description) = (plain_words(label), description.trim());
        // Who gives nothing but `class` or `label` means a ticket's or a record's, unless it is numbered.
        let is_meant =
            marks == 0 && name.split(' ').all(|word| word.len() > 1 && word.chars().all(char::is_alphabetic));
        let is_meaningful = is_meant
            || name.split(|c: char| !c.is_alphabetic()).any(|word| word.len() > 1 && !EMPTY_WORDS.contains(&word));
        let described = (!description.is_empty()).then(|| format!("{name}: {description}"));
        match is_meaningful {
            true => Some(Self { name, described }),
            false => described.map(|_| Self { name: description.to_owned(), described: None }),
        }
    }
}

/// The directions that a label's name gives among the tokens' vectors.
#[derive(Clone)]
pub(super) struct Directions {
    plain: Vec<f32>,
    /// Of "other NAME", which leaves out the kinds that have names of their own.
    residual: Vec<f32>,
    /// The mean of the tokens of invented instances.
    instance: Vec<f32>,
    described: Option<Vec<f32>>,
    is_one_word: bool,
}

impl Directions {
    /// `encode` gives a text's tokens' vectors.
    pub fn new<E>(head: &NameHead, wording: &Wording, encode: impl Fn(&str) -> Result<Vec<f32>, E>) -> Result<Self, E> {
        let (Wording { name, described }, hidden_size) = (wording, head.centre.len());
        let direction = |text: &str| encode(text).map(|vectors| direction_of(head, &vectors));
        let mut instance = vec![0.0; hidden_size];
        for (before, after, from_end) in INSTANCES {
            let mut vectors = encode(&[before, name, after].concat())?;
            let first = from_end.map_or(0, |tokens| (vectors.len() / hidden_size).saturating_sub(tokens));
            for vector in vectors.chunks_exact_mut(hidden_size).skip(first).take(2) {
                standardise(vector, &head.centre);
                add_scaled(&mut instance, 0.5 / INSTANCES.len() as f32, vector);
            }
        }
        Ok(Self {
            plain: direction(name)?,
            residual: direction(&format!("other {name}"))?,
            instance,
            described: described.as_deref().map(direction).transpose()?,
            is_one_word: !name.contains(' '),
        })
    }

    /// How strongly this claims what is `specific`, if it is to that as "person" is to "politician".
    fn claim_on(&self, specific: &Self) -> Option<f32> {
        let [own, theirs] = [self, specific].map(|name| 1.0 - dot(&name.plain, &name.residual));
        let is_more_general = self.is_one_word && own > GENERAL_TURN && theirs < SPECIFIC_TURN * own;
        let is_above = is_more_general && dot(&self.plain, &specific.plain) > KINDRED_ABOVE;
        let least = CLAIMED_ABOVE.max(dot(&specific.plain, &specific.instance) / 2.0);
        is_above.then(|| dot(&self.plain, &specific.instance)).filter(|&claim| claim > least)
    }

    /// The name's direction with its description's.
    fn whole(&self) -> Vec<f32> {
        let Some(described) = &self.described else { return self.plain.clone() };
        let [unknown, known] = KNOWN_BETWEEN;
        let share = KNOWN_SHARE * ((dot(&self.plain, described) - unknown) / (known - unknown)).clamp(0.0, 1.0);
        let mut mixed = Vec::from_iter(self.plain.iter().zip(described).map(|(a, b)| share * a + (1.0 - share) * b));
        standardise(&mut mixed, &vec![0.0; described.len()]);
        mixed
    }

    /// The direction to use beside the names of `all` labels, and what is added to the logits.
    ///
    /// The name head gives "person" the tokens of "politician" too, and "other person" only the rest. So the difference
    /// between those two is shared out: the general name loses half of it, and the specific one gains half.
    fn beside(&self, all: &[&Self]) -> (Vec<f32>, f32) {
        let mut direction = self.whole();
        let mut shift = |general: &Self, share: f32| {
            add_scaled(&mut direction, share, &general.plain);
            add_scaled(&mut direction, -share, &general.residual);
        };
        if all.iter().any(|other| self.claim_on(other).is_some()) {
            shift(self, -0.5);
        }
        let claims = all.iter().filter_map(|other| Some((other.claim_on(self)?, other)));
        let general = claims.max_by(|a, b| a.0.total_cmp(&b.0)).inspect(|(_, general)| shift(general, 0.5));
        (direction, if general.is_some() { SPECIFIC_BONUS } else { 0.0 })
    }
}

/// What the head makes of a name whose tokens have these `vectors`.
fn direction_of(head: &NameHead, vectors: &[f32]) -> Vec<f32> {
    let hidden_size = head.centre.len();
    let mut name = Vec::from_iter(head.name_centre.iter().map(|value| -value));
    for vector in vectors.chunks_exact(hidden_size) {
        add_scaled(&mut name, ((vectors.len() / hidden_size) as f32).recip(), vector);
    }
    let mut direction = vec![0.0; hidden_size];
    for (&value, row) in name.iter().zip(head.projection.chunks_exact(hidden_size)) {
        add_scaled(&mut direction, value, row);
    }
    standardise(&mut direction, &vec![0.0; hidden_size]);
    direction
}

/// How much a name counts beside `marks`. With more than a half beside one, a name that means nothing would do harm.
fn weight_beside(marks: usize) -> f32 {
    if marks == 0 { 1.0 } else { (0.25 + 0.25 / marks as f32).max(0.3) }
}

/// The labels' names as the name head sees them.
pub(super) struct Names<'a> {
    head: Cow<'a, NameHead>,
    /// For each label whose name means something, its direction and what is added to its logits.
    directions: Vec<Option<(Vec<f32>, f32)>>,
}

impl<'a> Names<'a> {
    /// `None` if the encoder was not trained on names.
    pub fn read(
        encoder: &'a (dyn Encoder + 'static),
        labels: &[LabelCount],
        descriptions: &BTreeMap<String, String>,
    ) -> Result<Option<Self>> {
        let Some(head) = encoder.priors().names.as_ref().map(|read| read()).transpose()? else { return Ok(None) };
        let encode = |text: &str| encoder.vectors([Tokens::of(Profile::Prose, text.as_bytes()).all()]);
        let directions = |LabelCount { name, marks, .. }: &LabelCount| {
            let wording = Wording::of(name, descriptions.get(name).map_or("", |text| text), *marks);
            wording.map(|wording| Directions::new(&head, &wording, encode)).transpose()
        };
        let directions = labels.iter().map(directions).collect::<Result<Vec<_>>>()?;
        Ok(Some(Self::new(Cow::Owned(head), &directions)))
    }

    /// `names` has an entry for each label.
    pub fn new(head: Cow<'a, NameHead>, names: &[Option<Directions>]) -> Self {
        let all = Vec::from_iter(names.iter().flatten());
        Self { head, directions: names.iter().map(|name| name.as_ref().map(|name| name.beside(&all))).collect() }
    }

    pub fn is_meaningful(&self, label: usize) -> bool {
        self.directions[label].is_some()
    }

    /// What tokens' vectors are centred on.
    pub fn centre(&self) -> &[f32] {
        &self.head.centre
    }

    /// How much each label's name counts beside its number of `marks`, from 0 to 1.
    pub fn weights(&self, marks: &[usize]) -> Vec<f32> {
        let weight = |(label, &marks)| if self.is_meaningful(label) { weight_beside(marks) } else { 0.0 };
        marks.iter().enumerate().map(weight).collect()
    }

    /// The bias and the rows, laid out as a `fitted` head's, that give each tag its weight times the name head's log-odds
    /// against "other".
    pub fn rows(&self, weights: &[f32], columns: Columns) -> Vec<f32> {
        let (hidden_size, len) = (self.centre().len(), columns.len);
        let mut dense = vec![0.0; (1 + 3 * hidden_size) * len];
        for (label, (direction, weight)) in self.directions.iter().zip(weights).enumerate() {
            let Some((direction, bonus)) = direction else { continue };
            for (position, column) in [(1, 1 + label), (2, 1 + columns.labels + label)] {
                let scale = NAME_SCALE * weight;
                let boundary =
                    |row: usize| scale * (self.head.boundary[3 * row + position] - self.head.boundary[3 * row]);
                dense[column] = boundary(3 * hidden_size) + weight * bonus;
                // A head's second part is what a token adds to the one after it, which sees it as the one before.
                for (at, rows) in dense[len..].chunks_exact_mut(3 * len).enumerate() {
                    (0..3).for_each(|part| rows[part * len + column] = boundary(part * hidden_size + at));
                    rows[column] += scale * direction[at];
                }
            }
        }
        dense
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generic_name_is_read_only_where_it_is_all_that_a_label_has() {
        let text_of = |label, description, marks| Wording::of(label, description, marks).map(|wording| wording.name);
        assert_eq!(text_of("L1", "a colour", 0).as_deref(), Some("a colour"));
        assert_eq!(text_of("class_type", "", 0).as_deref(), Some("class type"));
        assert_eq!(text_of("label", "", 0).as_deref(), Some("label"));
        assert_eq!(text_of("label", "", 5), None);
        for name in ["label_1", "class_a", "L1", "x"] {
            assert_eq!(text_of(name, "", 0), None, "{name}");
        }
    }

    #[test]
    fn a_description_leads_only_where_the_encoder_does_not_know_the_name() {
        let whole = |described: [f32; 2]| {
            let (plain, described) = (vec![1.0, 0.0], Some(described.to_vec()));
            Directions { residual: plain.clone(), instance: plain.clone(), plain, described, is_one_word: true }.whole()
        };
        assert!(whole([0.8, 0.6])[0] > 0.98);
        assert!((whole([0.28, 0.96])[1] - 0.96).abs() < 0.01);
    }
}
