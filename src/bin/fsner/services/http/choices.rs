//! The keys of a request to `/v1/tag` other than its texts.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::reply::ApiError;
use crate::output::Narrowing;
use crate::services::shared::tagger::Tagger;

/// The most unknown keys that are named, and the most characters of each.
const MAX_NAMED: usize = 20;
const MAX_KEY_CHARS: usize = 100;

#[derive(Default)]
pub struct Choices {
    pub narrowing: Option<Narrowing>,
    pub warnings: Vec<String>,
}

impl Choices {
    pub fn of(mut keys: BTreeMap<String, &RawValue>) -> Result<Self, ApiError> {
        let mut take = |key: &str| keys.remove(key).map_or("null", RawValue::get);
        let min_score = serde_json::from_str::<Option<f32>>(take("min_score")).ok();
        let min_score = min_score.filter(|score| score.is_none_or(|score| (0.0..=1.0).contains(&score)));
        let min_score = min_score.ok_or_else(|| ApiError::malformed("`min_score` must be a number from 0 to 1"))?;
        let labels: Option<Vec<String>> = serde_json::from_str(take("labels"))
            .map_err(|_| ApiError::malformed("`labels` must be an array of strings"))?;
        let unknown = keys.keys().take(MAX_NAMED).map(|key| String::from_iter(key.chars().take(MAX_KEY_CHARS)));
        Ok(Self {
            warnings: unknown.map(|key| format!("the key `{key}` is not known, and is passed over")).collect(),
            narrowing: (min_score.is_some() || labels.is_some())
                .then(|| Narrowing { min_score: min_score.unwrap_or(0.0), labels: labels.unwrap_or_default().into() }),
        })
    }

    /// Refuses a label that the table lacks. A client cannot uncover what the operator has chosen to redact.
    pub fn check(&mut self, tagger: &Tagger) -> Result<(), ApiError> {
        if self.narrowing.take_if(|_| tagger.renderer.redacts()).is_some() {
            self.warnings.push("`min_score` and `labels` are passed over, as this server redacts".into());
        }
        let table = tagger.engine.table();
        match self.narrowing.iter().flat_map(|chosen| &*chosen.labels).find(|label| !table.labels().contains(label)) {
            Some(label) => Err(ApiError::malformed(format!(
                "the table has no label {label:?}; it has {}",
                table.labels().join(", ")
            ))),
            None => Ok(()),
        }
    }
}
