//! The choice of a table's heads, and of the samples that each is fitted on.

use super::methods::fitted::Encoded;
use super::methods::{blend, fitted, margin, metnet, prototype};
use super::names::Names;
use super::samples::Sample;
use super::{augment, thinning};
use crate::encoder::Priors;
use crate::score::{Counts, MASKED, Scorer, TokenSpan};
use crate::table::{OwnedHead, Role};
use crate::{Method, Profile, Result};

/// What is fitted, and how.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub method: Method,
    pub profile: Profile,
    pub labels: &'a [String],
    /// Of the samples' vectors; 0 with no encoder.
    pub hidden_size: usize,
    pub priors: &'a Priors,
    pub names: Option<&'a Names<'a>>,
    /// The surface features that a `fitted` head with vectors does without.
    pub left_out: &'a [u64],
}

impl Task<'_> {
    /// The heads that would be fitted if there were only the `learnt` labels. The others are never given.
    pub fn heads_for(&self, learnt: &[u32], samples: &mut [Sample]) -> Result<Vec<(Role, OwnedHead)>> {
        if !self.method.reads_features() || learnt.is_empty() {
            return self.heads(&Vec::from_iter(&*samples));
        }
        let relabel = |samples: &mut [Sample], new: &dyn Fn(u32) -> u32| {
            for Sample { spans, marks, unannotated_labels, .. } in samples {
                let marked = spans.iter_mut().map(|span| &mut span.label).chain(marks.iter_mut().map(|m| &mut m.label));
                marked.chain(unannotated_labels).for_each(|label| *label = new(*label));
            }
        };
        relabel(samples, &|label| learnt.partition_point(|&other| other < label) as u32);
        let labels = Vec::from_iter(learnt.iter().map(|&label| self.labels[label as usize].clone()));
        let heads = Task { labels: &labels, ..*self }.heads(&Vec::from_iter(&*samples));
        relabel(samples, &|label| learnt[label as usize]);
        Ok(heads?.into_iter().map(|(role, head)| (role, head.spread(learnt, self.labels.len(), MASKED))).collect())
    }

    /// A log table has a surface head even with an encoder, so that the encoder runs only where that is unsure.
    pub fn heads(&self, samples: &[&Sample]) -> Result<Vec<(Role, OwnedHead)>> {
        let mut heads = Vec::new();
        if self.hidden_size == 0 || self.profile == Profile::Logs && self.method.reads_features() {
            heads.push((Role::Surface, self.head(Role::Surface, samples)?));
        }
        if self.hidden_size > 0 {
            heads.push((Role::Encoded, self.head(Role::Encoded, samples)?));
        }
        Ok(heads)
    }

    pub fn head(&self, role: Role, samples: &[&Sample]) -> Result<OwnedHead> {
        match (role, self.method) {
            (Role::Surface, _) if self.profile == Profile::Logs => {
                let samples = thinning::thin(samples);
                let samples: Vec<&Sample> = samples.iter().collect();
                let (copies, oov_features) = augment::augment(&samples, self.labels.len());
                let all: Vec<&Sample> = samples.iter().copied().chain(&copies).collect();
                fitted::fit(&all, self.labels, self.profile, None, &oov_features)
            }
            (Role::Surface, _) => fitted::fit(samples, self.labels, self.profile, None, &[]),
            (Role::Encoded, Method::Fitted) => {
                let Self { hidden_size, names, priors: &Priors { calibration, .. }, .. } = *self;
                let encoded = Some(Encoded { hidden_size, names, calibration });
                let fit = |samples| fitted::fit(samples, self.labels, self.profile, encoded, self.left_out);
                let are_named =
                    names.is_some_and(|names| (0..self.labels.len()).all(|label| names.is_meaningful(label)));
                let Some(most) = blend::most_share(samples).filter(|_| are_named) else { return fit(samples) };
                let f1 = |head: &OwnedHead| self.counts(head, samples.iter().copied()).f1() as f32;
                Ok(blend::blended(fit(samples)?, &fit(&[])?, most, f1))
            }
            (Role::Encoded, Method::Prototype) => {
                Ok(prototype::fit(samples, self.labels.len(), self.profile, self.hidden_size))
            }
            (Role::Encoded, Method::Margin) => Ok(match &self.priors.margin {
                Some(start) => metnet::fit(samples, self.labels.len(), self.hidden_size, start),
                None => margin::fit(samples, self.labels.len(), self.profile, self.hidden_size),
            }),
        }
    }

    /// The F1 of the given head on samples that it was not fitted on, over three folds.
    pub fn cross_validate(&self, role: Role, samples: &[&Sample]) -> Result<f32> {
        const FOLDS: usize = 3;
        let mut counts = Counts::default();
        for fold in 0..FOLDS {
            let part = |held: bool| {
                samples.iter().enumerate().filter(move |(n, _)| (n % FOLDS == fold) == held).map(|(_, s)| *s)
            };
            let head = self.head(role, &part(false).collect::<Vec<_>>())?;
            counts += self.counts(&head, part(true));
        }
        Ok(counts.f1() as f32)
    }

    /// How the spans that `head` finds in `samples` compare with their marks.
    fn counts<'s>(&self, head: &OwnedHead, samples: impl Iterator<Item = &'s Sample>) -> Counts {
        let (head, mut counts, mut scorer) =
            (head.view(self.method, self.labels.len()), Counts::default(), Scorer::default());
        for sample in samples {
            let found = scorer.whole(&head, self.profile, sample.text(), &sample.vectors, false);
            let found = found.iter().filter(|span| !sample.unannotated_labels.contains(&span.label));
            counts += Counts::of(sample.spans.iter().map(TokenSpan::place), found.map(TokenSpan::place));
        }
        counts
    }
}
