//! The formats of examples, and their names.

/// A format of examples.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`NAMES` says it all")]
pub enum Format {
    Markup,
    Jsonl,
    Conll,
    Csv,
    Tsv,
    Brat,
    Doccano,
    Gliner,
    HuggingFace,
    LabelStudio,
    LabelStudioPredictions,
    Prodigy,
    Spacy,
    WebAnno,
}

impl Format {
    /// What users call each.
    pub const NAMES: &[(&str, Self)] = &[
        ("markup", Self::Markup),
        ("jsonl", Self::Jsonl),
        ("conll", Self::Conll),
        ("csv", Self::Csv),
        ("tsv", Self::Tsv),
        ("brat", Self::Brat),
        ("doccano", Self::Doccano),
        ("gliner", Self::Gliner),
        ("huggingface", Self::HuggingFace),
        ("label-studio", Self::LabelStudio),
        ("label-studio-predictions", Self::LabelStudioPredictions),
        ("prodigy", Self::Prodigy),
        ("spacy", Self::Spacy),
        ("webanno", Self::WebAnno),
    ];
}

impl std::str::FromStr for Format {
    type Err = crate::Error;

    fn from_str(name: &str) -> crate::Result<Self> {
        match Self::NAMES.iter().find(|(known, _)| *known == name) {
            Some(&(_, format)) => Ok(format),
            None => {
                let names = Vec::from_iter(Self::NAMES.iter().map(|(name, _)| *name)).join(", ");
                crate::error::fail!(Options, "there is no format {name:?}; the formats are {names}")
            }
        }
    }
}
