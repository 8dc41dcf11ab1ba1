//! The reader of task folders. Each `support-N.jsonl` makes one episode, whose query is the whole of `test.jsonl`.

use std::path::Path;

use anyhow::{Result, ensure};

use super::Episode;
use crate::data::corpus::Corpus;

/// The sentences of the folder's files, and an episode for each of its first `max` supports.
pub fn read(folder: &Path, max: usize) -> Result<(Corpus, Vec<Episode>)> {
    let mut corpus = Corpus::read(&folder.join("test.jsonl"))?;
    let query: Vec<usize> = (0..corpus.examples.len()).collect();
    let paths = (0..max).map(|number| folder.join(format!("support-{number}.jsonl")));
    let mut supports = Vec::new();
    for path in paths.take_while(|path| path.exists()) {
        let (shown, first) = (Corpus::read(&path)?, corpus.examples.len());
        let labels: Vec<usize> = shown.labels.iter().map(|name| corpus.label(name)).collect();
        corpus.examples.extend(shown.examples.iter().map(|example| example.relabelled(|label| Some(labels[label]))));
        supports.push((first..corpus.examples.len()).collect());
    }
    ensure!(!supports.is_empty(), "{} has no support-0.jsonl", folder.display());
    // A label that a support doesn't show still counts against it.
    let episode = |support| Episode { labels: (0..corpus.labels.len()).collect(), support, query: query.clone() };
    let episodes = supports.into_iter().map(episode).collect();
    Ok((corpus, episodes))
}
