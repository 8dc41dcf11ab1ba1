//! How does text that training never saw become five-shot tasks to choose settings on?

use std::path::Path;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use super::Part;
use super::corpus::Corpus;

const SUPPORTS: usize = 3;
const SHOTS: usize = 5;
const MOST_TESTS: usize = 500;
/// A rarer label could not fill a support and still be tested.
const FEWEST_HOLDERS: usize = 2 * SHOTS;

/// Writes a task folder under `out` for each held-out corpus, and one more where it has coarse labels.
pub fn write_tasks(parts: &[Part], seed: u64, out: &Path) -> Result<()> {
    let held: Vec<&Part> = parts.iter().filter(|part| !part.held_out.examples.is_empty()).collect();
    ensure!(!held.is_empty(), "the recipe holds nothing out; see `hold_out_every` and `hold_out_labels`");
    for Part { source, held_out, coarse, .. } in held {
        write_task(held_out.clone(), seed, out)?;
        if !coarse.is_empty() {
            let examples = held_out.examples.iter().map(|example| example.relabelled(|label| Some(coarse[label])));
            let (name, labels) = (format!("{}-coarse", held_out.name), source.coarse.keys().cloned().collect());
            write_task(Corpus { name, labels, examples: examples.collect() }, seed, out)?;
        }
    }
    Ok(())
}

fn write_task(mut corpus: Corpus, seed: u64, out: &Path) -> Result<()> {
    let mut rng = Rng::with_seed(seed);
    // Dropping the texts of one rare label can make another rare.
    while let Some(rare) = corpus.holders().iter().position(|texts| (1..FEWEST_HOLDERS).contains(&texts.len())) {
        corpus.examples.retain(|example| example.marks.iter().all(|mark| mark.label != rare));
    }
    let holders = corpus.holders();
    let enough = holders.iter().any(|texts| !texts.is_empty());
    ensure!(enough, "no label of {} has {FEWEST_HOLDERS} held-out texts; hold more out", corpus.name);

    // Supports draw on half of each label's texts at most, so that the test keeps some.
    let mut pools = holders;
    for pool in &mut pools {
        rng.shuffle(pool);
        pool.truncate((pool.len() / 2).min(SUPPORTS * SHOTS));
    }
    let folder = out.join(&corpus.name);
    std::fs::create_dir_all(&folder).with_context(|| format!("can't create {}", folder.display()))?;
    let mut tests: Vec<usize> = (0..corpus.examples.len()).collect();
    for number in 0..SUPPORTS {
        let turn =
            |pool: &Vec<usize>| pool.iter().cycle().skip(number * SHOTS).take(SHOTS).copied().collect::<Vec<_>>();
        let mut support: Vec<usize> = pools.iter().flat_map(turn).collect();
        support.sort_unstable();
        support.dedup();
        corpus.write(&support, &folder.join(format!("support-{number}.jsonl")))?;
        tests.retain(|&test| support.iter().all(|&shown| corpus.examples[shown].text != corpus.examples[test].text));
    }
    rng.shuffle(&mut tests);
    tests.truncate(MOST_TESTS);
    corpus.write(&tests, &folder.join("test.jsonl"))
}
