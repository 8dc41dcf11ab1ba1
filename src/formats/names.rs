//! The names that tools and people give each part of an example, as keys and column headings, the likeliest first.

/// Case, spaces and punctuation say nothing: `Start Offset` is `start_offset`.
pub(super) fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Where the first of `wanted` stands among `plain` names.
pub(super) fn position(names: &[String], wanted: &[&str]) -> Option<usize> {
    wanted.iter().find_map(|wanted| names.iter().position(|name| name == wanted))
}

pub(super) const TEXT: &[&str] = &["text", "sentence", "utterance", "example", "content", "document", "markup", "data"];

pub(super) const START: &[&str] =
    &["start", "startoffset", "startchar", "charstart", "startindex", "startpos", "spanstart", "begin"];

pub(super) const END: &[&str] = &["end", "endoffset", "endchar", "charend", "endindex", "endpos", "spanend", "stop"];

pub(super) const LABEL: &[&str] =
    &["label", "labels", "entitylabel", "entitytype", "entitygroup", "type", "tag", "category", "class", "entity"];

/// The column that quotes what is marked.
pub(super) const VALUE: &[&str] = &["spantext", "entitytext", "value", "mention", "span", "phrase", "word", "entity"];

/// A list of marks.
pub(super) const MARKS: &[&str] = &["spans", "entities", "ents", "label", "labels", "annotations", "ner"];

/// A list of tokens.
pub(super) const TOKENS: &[&str] = &["tokenizedtext", "tokens", "words"];

/// A tag, or a list of them.
pub(super) const TAGS: &[&str] = &[
    "nertags",
    "nertag",
    "nerlabels",
    "nerlabel",
    "ner",
    "tags",
    "tag",
    "labels",
    "label",
    "wordlabels",
    "biotags",
    "biotag",
    "bio",
    "iob",
    "entitytype",
    "entity",
];

pub(super) const TOKEN: &[&str] = &["token", "word", "form"];

/// Label Studio's flat exports have this on each task that was annotated.
pub(super) const ANNOTATION_ID: &[&str] = &["annotationid"];
