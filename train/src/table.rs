//! The making of a ready-made table from a recipe: a sample of each corpus, under the table's own labels.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fastrand::Rng;
use fsner::{EncoderChoice, LabelKind, Learner, Options, Profile, Recogniser};
use regex::Regex;
use serde::Deserialize;

use crate::data::corpus::{Corpus, Example, read_text};
use crate::data::vary::{Style, detokenised, varied};
use crate::data::{grammar, lexicon, matches, name_list};

/// The chances that a text is rewritten in lower case, and in capitals.
const LOWER: f64 = 0.05;
const UPPER: f64 = 0.03;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    name: String,
    #[serde(default)]
    seed: u64,
    max_features: usize,
    /// Each is attached to a label of its own name, or to the label that covers that name.
    #[serde(default)]
    recognisers: Vec<Recogniser>,
    #[serde(default)]
    kinds: BTreeMap<String, LabelKind>,
    /// Files of examples, from the data folder, whose common words in lower case are the table's ordinary words.
    #[serde(default)]
    lexicon: Vec<PathBuf>,
    /// The same in other languages. With any, what is not English goes to the multilingual encoder.
    #[serde(default)]
    foreign_lexicon: Vec<PathBuf>,
    /// A list of people's names, from the data folder, for grammars to borrow from.
    name_list: Option<PathBuf>,
    /// The table's labels, each with the corpora's labels that it covers. A final `*` stands for any ending.
    labels: BTreeMap<String, Vec<String>>,
    /// For some of them, a regular expression for the values that lose their mark.
    #[serde(default)]
    unmarked: BTreeMap<String, String>,
    /// More files of examples, from the data folder, for grammars to borrow from.
    #[serde(default)]
    lenders: Vec<PathBuf>,
    corpus: Vec<Source>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Source {
    /// JSON Lines, from the data folder; or a file that `fsner learn` reads, or one of grammars, from the recipe's folder.
    path: Option<PathBuf>,
    examples: Option<PathBuf>,
    grammars: Option<PathBuf>,
    /// How many to draw; from grammars, for each domain.
    texts: usize,
    /// A regular expression for the texts that are not drawn.
    skip: Option<String>,
    /// Nor is a text drawn that holds one of these labels.
    #[serde(default)]
    skip_labels: Vec<String>,
    /// If there are any, the texts that are drawn lose their marks, and show what these labels are not.
    #[serde(default)]
    negatives_for: Vec<String>,
}

/// A recipe's keys, over those of the file that it names as `shared`. That file's corpora follow its own.
fn keys_of(path: &Path) -> Result<toml::Table> {
    let read = |path: &Path| -> Result<toml::Table> {
        read_text(path)?.parse().with_context(|| format!("the recipe {}", path.display()))
    };
    let mut keys = read(path)?;
    let Some(shared) = keys.remove("shared") else { return Ok(keys) };
    for (key, value) in read(&path.with_file_name(shared.as_str().context("`shared` must name a file")?))? {
        match (keys.get_mut(&key), value) {
            (Some(toml::Value::Array(own)), toml::Value::Array(more)) if key == "corpus" => own.extend(more),
            (None, value) => _ = keys.insert(key, value),
            _ => {}
        }
    }
    Ok(keys)
}

/// Learns the table of the recipe at `path`, with the built-in encoder or the one in a folder.
pub fn make(path: &Path, data: &Path, encoder: Option<&Path>, output: &Path) -> Result<()> {
    let recipe: Recipe = keys_of(path)?.try_into().with_context(|| format!("the recipe {}", path.display()))?;
    let options = Options::new().threads(crate::parallel::threads());
    let builtin = if recipe.foreign_lexicon.is_empty() { EncoderChoice::Builtin } else { EncoderChoice::English };
    let encoder = encoder.map_or(builtin, |path| EncoderChoice::Folder { path: path.into(), name: None });
    let learner = Learner::new().name(&recipe.name).profile(Profile::Prose).max_features(recipe.max_features);
    let learner = recipe.recognisers.iter().fold(learner, |learner, &one| {
        let covering = recipe.labels.iter().find(|(_, covered)| covered.contains(&one.to_string()));
        learner.recognise(covering.map_or(one.to_string(), |(label, _)| label.clone()), Some(one))
    });
    let learner = recipe.kinds.iter().fold(learner, |learner, (label, &kind)| learner.kind(label, kind));
    let words = lexicon::ordinary_words([&recipe.lexicon, &recipe.foreign_lexicon], data)?;
    let mut learner = learner.lexicon(words.iter().map(|(word, usage)| (&word[..], *usage)));
    // A corpus says nothing about the labels that it lacks.
    for (labels, examples) in recipe.examples(path.parent().unwrap_or(path), data)? {
        learner = learner.example_set(labels, examples);
    }
    let (table, report) = learner.encoder(encoder).options(options).learn(&[])?;
    report.labels.iter().for_each(|label| eprintln!("{:14} {:6} marks", label.name, label.marks));
    eprintln!("{} examples, {} bytes", table.example_count(), table.as_bytes().len());
    Ok(table.save(output)?)
}

impl Recipe {
    /// The examples of each source, and the labels that it marks.
    fn examples(&self, folder: &Path, data: &Path) -> Result<Vec<(Vec<String>, Vec<fsner::Example>)>> {
        let files = self.corpus.iter().filter_map(|source| source.path.as_ref()).chain(&self.lenders);
        let files = files
            .map(|path| Corpus::read(&data.join(path)))
            .chain(self.name_list.iter().map(|path| name_list::read(&data.join(path))))
            .collect::<Result<Vec<_>>>()?;
        let (mut unread, mut rng, mut sets) = (files.iter(), Rng::with_seed(self.seed), Vec::new());
        for source in &self.corpus {
            let corpora = match (&source.path, &source.examples, &source.grammars) {
                (Some(_), None, None) => Vec::from_iter(unread.next().cloned()),
                (None, Some(path), None) => vec![Corpus::of(&fsner::read_examples(folder.join(path))?)],
                (None, None, Some(path)) => grammar::generate(&folder.join(path), &Vec::from_iter(&files), self.seed)?,
                _ => bail!("give each corpus one of `path`, `examples` and `grammars`"),
            };
            let mut examples = Vec::new();
            for corpus in &corpora {
                examples.extend(self.draw(source, corpus, &mut rng)?);
            }
            let labels = BTreeSet::from_iter(examples.iter().flat_map(|e| e.marks()).map(|mark| mark.label.clone()));
            sets.push((labels.into_iter().chain(source.negatives_for.clone()).collect(), examples));
        }
        Ok(sets)
    }

    fn draw(&self, source: &Source, corpus: &Corpus, rng: &mut Rng) -> Result<Vec<fsner::Example>> {
        let skip = source.skip.as_deref().map(Regex::new).transpose()?;
        let unmarked = self.unmarked.iter().map(|(label, pattern)| Ok((label, Regex::new(pattern)?)));
        let unmarked = unmarked.collect::<Result<BTreeMap<_, _>>>()?;
        let own_label = |theirs: &str| self.labels.iter().find(|(_, all)| all.iter().any(|one| matches(one, theirs)));
        let is_drawn = |example: &&Example| {
            !skip.as_ref().is_some_and(|skip| skip.is_match(&example.text))
                && !example
                    .marks
                    .iter()
                    .any(|mark| source.skip_labels.iter().any(|one| matches(one, &corpus.labels[mark.label])))
        };
        let drawn = rng.choose_multiple(corpus.examples.iter().filter(is_drawn), source.texts);
        let convert = |example: &Example| {
            let kept = example.marks.iter().filter(|mark| {
                let pattern = own_label(&corpus.labels[mark.label]).and_then(|(label, _)| unmarked.get(label));
                source.negatives_for.is_empty()
                    && !pattern.is_some_and(|pattern| pattern.is_match(&example.text[mark.bytes.clone()]))
            });
            let example = Example { text: example.text.clone(), marks: kept.cloned().collect() };
            let styles = [(LOWER, Style::Lower), (LOWER + UPPER, Style::Upper)];
            let chance = rng.f64();
            let style = styles.iter().find(|(under, _)| chance < *under).map_or(Style::AsWritten, |(_, style)| *style);
            let Example { text, marks } = varied(&detokenised(&example), style, |_| None);
            let marks = marks.iter().filter_map(|mark| {
                let (label, _) = own_label(&corpus.labels[mark.label])?;
                Some(fsner::Mark { start: mark.bytes.start, end: mark.bytes.end, label: label.clone() })
            });
            Ok(fsner::Example::new(text, marks.collect())?)
        };
        drawn.into_iter().map(convert).collect()
    }
}
