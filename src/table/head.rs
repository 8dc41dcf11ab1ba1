//! A head: the weights that turn a token into logits, borrowed from a table or from the learner.

use bytemuck::{Pod, Zeroable};

use super::container::{Kind, Section};
use super::index::Index;
use crate::error::fail;
use crate::util::simd::LANES;
use crate::{Method, Result};

/// Which of a table's heads. A log table with an encoder has both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// Scores from surface features alone.
    Surface,
    /// Scores from the encoder's vectors too.
    Encoded,
}

/// How tags follow each other, and how their probabilities become a span's score.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Transitions {
    /// Added for each token that starts a span.
    pub begin: f32,
    /// Added for each token that continues one.
    pub stay: f32,
    /// Added where a span starts right after another.
    pub adjoin: f32,
    /// The weight of the boundary logit's verdict on each boundary.
    pub boundary: f32,
    /// A span's score is `sigmoid(slope * log-odds + shift)`.
    pub slope: f32,
    pub shift: f32,
}

/// The order of a row's columns: "other", a B tag for each label, an I tag for each label, and "boundary". The methods
/// with IO tags have "other" and an I tag for each label.
#[derive(Clone, Copy)]
pub(crate) struct Columns {
    pub labels: usize,
    /// Whether the tags are B, I and O, and not I and O alone.
    pub is_bio: bool,
    /// The number of tags, and so the place of the boundary logit.
    pub tags: usize,
    /// With padding.
    pub len: usize,
}

impl Columns {
    pub fn new(method: Method, labels: usize) -> Self {
        let is_bio = method == Method::Fitted;
        let (tags, extra) = if is_bio { (1 + 2 * labels, 1) } else { (1 + labels, 0) };
        Self { labels, is_bio, tags, len: (tags + extra).next_multiple_of(LANES) }
    }
}

/// The parts of a head, each a section. Those that a method does not use are empty.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    Transitions,
    /// `[columns]`.
    Bias,
    /// The [`Index`] of surface features.
    Index,
    /// `[features + 1, columns]`; row 0 is zeros.
    Surface,
    /// `[hidden_size]`. With it, `fitted` centres a vector and scales it to unit length.
    Centre,
    /// What a vector is multiplied by. `fitted`: `[hidden_size, 3 * columns]`, for the token itself, for the token
    /// after it and for the one before it. `prototype`: `[hidden_size, columns]`. `margin`: the projection,
    /// `[hidden_size, projected]`.
    Rows,
    /// `margin`: `[labels, projected]`.
    Prototypes,
    /// `margin`: `[labels]`.
    Radii,
}

pub(super) const PARTS: [Part; 8] = [
    Part::Transitions,
    Part::Bias,
    Part::Index,
    Part::Surface,
    Part::Centre,
    Part::Rows,
    Part::Prototypes,
    Part::Radii,
];

impl Part {
    pub(super) fn kind(self, role: Role) -> Kind {
        let [a, b, c] = *[b"TRN", b"BIA", b"IDX", b"SRF", b"CTR", b"ROW", b"PRO", b"RAD"][self as usize];
        [a, b, c, if role == Role::Surface { b'0' } else { b'1' }]
    }
}

/// A head as the learner makes it. See [`Part`] for the shapes.
#[derive(Clone, Default)]
pub(crate) struct OwnedHead {
    pub transitions: [f32; 6],
    pub bias: Vec<f32>,
    pub index: Vec<u64>,
    pub surface: Vec<f32>,
    pub centre: Vec<f32>,
    pub rows: Vec<f32>,
    pub prototypes: Vec<f32>,
    pub radii: Vec<f32>,
}

impl OwnedHead {
    fn bytes(&self, part: Part) -> &[u8] {
        bytemuck::cast_slice::<f32, u8>(match part {
            Part::Index => return bytemuck::cast_slice(&self.index),
            Part::Transitions => &self.transitions,
            Part::Bias => &self.bias,
            Part::Surface => &self.surface,
            Part::Centre => &self.centre,
            Part::Rows => &self.rows,
            Part::Prototypes => &self.prototypes,
            Part::Radii => &self.radii,
        })
    }

    pub fn view(&self, method: Method, labels: usize) -> Head<'_> {
        Head::new(method, labels, |part| self.bytes(part))
    }

    /// A `fitted` head for `count` labels, of which this one's are those at `places`. The others are never given.
    pub fn spread(self, places: &[u32], count: usize, never: f32) -> Self {
        let (from, to) = (Columns::new(Method::Fitted, places.len()), Columns::new(Method::Fitted, count));
        let spread = |rows: &[f32], other: f32| -> Vec<f32> {
            let mut spread = vec![0.0; rows.len() / from.len * to.len];
            for (row, wide) in rows.chunks_exact(from.len).zip(spread.chunks_exact_mut(to.len)) {
                wide[1..to.tags].fill(other);
                (wide[0], wide[to.tags]) = (row[0], row[from.tags]);
                for (label, &place) in places.iter().enumerate() {
                    wide[1 + place as usize] = row[1 + label];
                    wide[1 + count + place as usize] = row[1 + from.labels + label];
                }
            }
            spread
        };
        Self {
            bias: spread(&self.bias, never),
            surface: spread(&self.surface, 0.0),
            rows: spread(&self.rows, 0.0),
            ..self
        }
    }

    pub fn sections(&self, role: Role) -> impl Iterator<Item = Section> {
        let sections =
            PARTS.map(|part| Section { kind: part.kind(role), required: true, bytes: self.bytes(part).to_vec() });
        sections.into_iter().filter(|section| !section.bytes.is_empty())
    }
}

/// See [`Part`] for the shapes.
#[derive(Clone, Copy)]
pub(crate) struct Head<'a> {
    pub method: Method,
    pub columns: Columns,
    pub transitions: Transitions,
    pub bias: &'a [f32],
    pub index: Index<'a>,
    pub surface: &'a [f32],
    pub centre: &'a [f32],
    pub rows: &'a [f32],
    pub prototypes: &'a [f32],
    pub radii: &'a [f32],
}

/// Whole, aligned numbers, or none.
pub(super) fn numbers<T: Pod>(bytes: &[u8]) -> &[T] {
    bytemuck::try_cast_slice(bytes).unwrap_or_default()
}

impl<'a> Head<'a> {
    pub(super) fn new(method: Method, labels: usize, bytes: impl Fn(Part) -> &'a [u8]) -> Self {
        Self {
            method,
            columns: Columns::new(method, labels),
            transitions: numbers(bytes(Part::Transitions)).first().copied().unwrap_or(Transitions::zeroed()),
            bias: numbers(bytes(Part::Bias)),
            index: Index(numbers(bytes(Part::Index))),
            surface: numbers(bytes(Part::Surface)),
            centre: numbers(bytes(Part::Centre)),
            rows: numbers(bytes(Part::Rows)),
            prototypes: numbers(bytes(Part::Prototypes)),
            radii: numbers(bytes(Part::Radii)),
        }
    }

    /// The columns of `rows`.
    pub fn products(&self) -> usize {
        match self.method {
            Method::Fitted => 3 * self.columns.len,
            Method::Prototype => self.columns.len,
            Method::Margin => self.prototypes.len() / self.columns.labels,
        }
    }

    /// Checks all that the scorer relies on, for vectors of `hidden_size`; that is 0 for a surface head.
    pub(super) fn check(&self, hidden_size: usize) -> Result<()> {
        let Columns { labels, len, is_bio, .. } = self.columns;
        let shaped = self.bias.len() == len
            && Some(self.rows.len()) == hidden_size.checked_mul(self.products())
            && self.centre.len() == if is_bio { hidden_size } else { 0 }
            && match self.method {
                Method::Fitted => {
                    self.surface.len().is_multiple_of(len) && self.index.is_sound(self.surface.len() / len)
                }
                Method::Prototype => hidden_size > 0,
                Method::Margin => {
                    !self.rows.is_empty()
                        && self.prototypes.len().is_multiple_of(labels * LANES)
                        && self.radii.len() == labels
                        && self.radii.iter().all(|&radius| radius > 0.0)
                }
            };
        if !shaped {
            fail!(Table, "the table is malformed: its rows do not fit its {labels} labels and its method");
        }
        let transitions = bytemuck::cast_slice(std::slice::from_ref(&self.transitions));
        let parts = [transitions, self.bias, self.surface, self.centre, self.rows, self.prototypes, self.radii];
        // The bound keeps sums finite as well.
        if !parts.iter().all(|part| part.iter().fold(true, |sound, value| sound & (value.abs() < 1e12))) {
            fail!(Table, "the table is malformed: a row holds a number that is not finite");
        }
        Ok(())
    }
}
