//! The reader of Few-NERD's official episode files.
//!
//! Each line is an episode: `{"support": {"word": [[...]], "label": [[...]]}, "query": {...}, "types": [...]}`, with a
//! list of words and a list of IO labels for each sentence.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::Episode;
use crate::data::corpus::{Corpus, Example, read_text};

#[derive(Deserialize)]
struct Line {
    support: Sentences,
    query: Sentences,
    types: Vec<String>,
}

#[derive(Deserialize)]
struct Sentences {
    word: Vec<Vec<String>>,
    label: Vec<Vec<String>>,
}

/// The sentences of the file's episodes, each once, and the episodes. `None` if the file is of another kind.
pub fn read(path: &Path) -> Result<Option<(Corpus, Vec<Episode>)>> {
    let text = read_text(path)?;
    let lines = || text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    let first = lines().next().and_then(|(line, _)| serde_json::from_str::<serde_json::Value>(line).ok());
    if first.is_none_or(|first| first.get("support").is_none()) {
        return Ok(None);
    }
    let mut reader = Reader::default();
    let episodes =
        lines().map(|(line, number)| reader.episode(line).with_context(|| format!("{}:{number}", path.display())));
    let episodes = episodes.collect::<Result<_>>()?;
    Ok(Some((reader.corpus, episodes)))
}

#[derive(Default)]
struct Reader {
    corpus: Corpus,
    seen: HashMap<(Vec<String>, Vec<String>), usize>,
}

impl Reader {
    fn episode(&mut self, line: &str) -> Result<Episode> {
        let Line { support, query, types } = serde_json::from_str(line)?;
        let labels: Vec<usize> = types.iter().map(|name| self.corpus.label(name)).collect();
        let support = self.sentences(support).context("the support")?;
        let marks = support.iter().flat_map(|&at| &self.corpus.examples[at].marks);
        ensure!(marks.into_iter().any(|mark| labels.contains(&mark.label)), "the support shows none of `types`");
        Ok(Episode { labels, support, query: self.sentences(query).context("the query")? })
    }

    fn sentences(&mut self, Sentences { word, label }: Sentences) -> Result<Vec<usize>> {
        ensure!(
            !word.is_empty() && word.len() == label.len(),
            "{} sentences have {} lists of labels",
            word.len(),
            label.len()
        );
        word.into_iter().zip(label).map(|sentence| self.sentence(sentence)).collect()
    }

    fn sentence(&mut self, sentence: (Vec<String>, Vec<String>)) -> Result<usize> {
        if let Some(&index) = self.seen.get(&sentence) {
            return Ok(index);
        }
        let (words, labels) = &sentence;
        ensure!(words.len() == labels.len(), "a sentence of {} words has {} labels", words.len(), labels.len());
        let (mut example, mut done) = (Example::default(), 0);
        for run in labels.chunk_by(|a, b| a == b) {
            example.push(if done == 0 { "" } else { " " }, None);
            example.push(&words[done..done + run.len()].join(" "), (run[0] != "O").then(|| self.corpus.label(&run[0])));
            done += run.len();
        }
        ensure!(!example.text.trim().is_empty(), "a sentence is empty");
        self.corpus.examples.push(example);
        self.seen.insert(sentence, self.corpus.examples.len() - 1);
        Ok(self.corpus.examples.len() - 1)
    }
}
