//! Tests of what turns a trained encoder into one that ships: compacting, merging, calibrating, and ready-made tables.

use std::fs;
use std::path::Path;

use fsner::{EncoderChoice, Engine, Learner, Options, Table};

use crate::bench::{Bench, CORPUS};
use crate::common;

const NAMED: &str = "rate = 0.01\n[method.tagging]\ngroups = 1\ngroup_subwords = 50\nfew_shot = 1.0\nnames = 1.0";
const LABELS: [&str; 4] = ["animal", "colour", "person", "place"];

/// With a base that is wide enough for int8.
fn bench() -> Bench {
    let bench = Bench::new();
    common::write_roberta(&bench.path("base"), 64);
    bench
}

fn learner(folder: &Path) -> Learner {
    Learner::new().encoder(EncoderChoice::Folder { path: folder.into(), name: None })
}

/// A table from the labels' names alone, and its F1 on the corpus.
fn from_names(bench: &Bench, folder: &str) -> (Table, f64) {
    let folder = bench.path(folder);
    let (table, _) =
        LABELS.iter().fold(learner(&folder), |learner, label| learner.label(*label, "")).learn(&[]).unwrap();
    let engine = Engine::new(table.clone(), &Options::new().encoder(folder)).unwrap();
    let predictions = fsner::eval::predict(&engine, &fsner::read_examples(bench.path("corpus.jsonl")).unwrap());
    (table, fsner::eval::Scores::of(&predictions.unwrap()).total().f1())
}

#[test]
fn names_alone_find_labels_through_compacting_merging_and_splitting() {
    let bench = bench();
    bench.recipe(&["words = 40_000\nadapter_rank = 4", NAMED, CORPUS]);
    bench.train("out");
    let (_, trained) = from_names(&bench, "out");
    assert!(trained > 0.8, "{trained}");
    let refused = learner(&bench.path("base")).label("animal", "").learn(&[]).unwrap_err();
    assert!(refused.to_string().contains("not trained on names"), "{refused}");
    let refused = learner(&bench.path("out")).label("L1", "").learn(&[]).unwrap_err();
    assert!(refused.to_string().contains("needs a description"), "{refused}");
    let episodes =
        |method: &str| bench.f1(&format!("corpus.jsonl --encoder out --size 3x1 --count 40 --method {method}"));
    assert!(episodes("named") > episodes("fitted"), "{} {}", episodes("named"), episodes("fitted"));
    let refused = bench.expect(1, "episodes corpus.jsonl --encoder base --size 3x1 --count 1 --method named");
    assert!(refused.contains("not trained on labels' names"), "{refused}");

    bench.expect(0, "compact out --split");
    bench.expect(0, "merge out --base base -o merged");
    bench.expect(0, "merge out --base base -o again");
    assert!(bench.path("out/embeddings.safetensors").exists());
    let [(_, split), (first, merged), (second, _)] =
        ["out", "merged", "again"].map(|folder| from_names(&bench, folder));
    assert!((split - trained).abs() < 0.03 && (merged - trained).abs() < 0.03, "{trained} {split} {merged}");
    assert_eq!(first.encoder_fingerprint(), second.encoder_fingerprint());

    // A later stage that leaves the encoder as it is keeps its head for names.
    bench.recipe(&[
        "words = 2000\nrate = 0.0\n[method.metnet]\nways = 2\nunits = true\nwidth = 32\nradius = 3.0",
        CORPUS,
    ]);
    bench.expect(0, "run recipe.toml --base merged -o margin");
    assert!((from_names(&bench, "margin").1 - merged).abs() < 0.03);
}

#[test]
fn calibration_brings_the_mean_score_to_the_share_that_is_right() {
    let bench = bench();
    bench.recipe(&["words = 0", NAMED, CORPUS, "hold_out_every = 1\n[[corpus]]\npath = 'other.jsonl'"]);
    bench.write("other.jsonl", r#"{"text": "fox saw", "spans": [{"start": 0, "end": 3, "label": "animal"}]}"#);
    bench.expect(0, "held-out recipe.toml -o tasks");
    // Some marks are lost, as in a real corpus, so that the table is often wrong.
    let lines = bench.lines("tasks/corpus/test.jsonl").into_iter().zip(0..).map(|(mut line, number)| {
        line["spans"].as_array_mut().unwrap().retain(|_| number % 2 == 0);
        format!("{line}\n")
    });
    bench.write("tasks/corpus/test.jsonl", &String::from_iter(lines));
    let gap = || {
        let [support, test] = ["support-0", "test"]
            .map(|name| fsner::read_examples(bench.path(&format!("tasks/corpus/{name}.jsonl"))).unwrap());
        let (table, _) = learner(&bench.path("base")).learn(&support).unwrap();
        let engine = Engine::new(table, &Options::new().encoder(bench.path("base"))).unwrap();
        let gaps = Vec::from_iter(test.iter().flat_map(|example| {
            let is_right = |span: fsner::Span| {
                example.marks().iter().any(|m| (m.start, m.end, &*m.label) == (span.start, span.end, span.label))
            };
            Vec::from_iter(
                engine.tag(example.text()).unwrap().iter().map(|span| span.score - f32::from(is_right(span))),
            )
        }));
        (gaps.iter().sum::<f32>() / gaps.len() as f32).abs()
    };
    let before = gap();
    bench.expect(0, "calibrate base tasks");
    assert!(before > 0.05 && gap() < 0.01, "{before} {}", gap());
    assert!(bench.expect(1, "calibrate base base").contains("holds no task"));
}

#[test]
fn a_table_is_made_from_samples_under_its_own_labels() {
    let bench = bench();
    let recipe = "name = 'who'\nmax_features = 50\nrecognisers = ['ip']\n[labels]\nwho = ['pers*', 'animal']\n\
                  [unmarked]\nwho = '^owl$'\n[[corpus]]\npath = 'corpus.jsonl'\ntexts = 60\nskip = 'Oslo'\nskip_labels = ['colour']";
    bench.write("who.toml", recipe);
    bench.expect(0, "table who.toml --encoder base -o who.fsner");
    let table = Table::open(bench.path("who.fsner")).unwrap();
    let examples = table.examples().unwrap();
    assert_eq!(
        (table.labels(), examples.len(), table.recognisers().count()),
        (&["ip", "who"].map(String::from)[..], 60, 1)
    );
    let markup = String::from_iter(examples.iter().map(|example| example.to_markup().unwrap()));
    assert!(markup.contains("[fox](who)") && markup.contains(" owl"), "{markup}");
    assert!(!["[owl]", "Oslo", "teal"].iter().any(|word| markup.contains(word)), "{markup}");

    bench.write("more.txt", "the [yak](animal) saw\n");
    bench.write("who.toml", &(recipe.replace("50", "5000") + "\n[[corpus]]\nexamples = 'more.txt'\ntexts = 9"));
    bench.expect(0, "table who.toml --encoder base -o large.fsner");
    let last = Table::open(bench.path("large.fsner")).unwrap().examples().unwrap().pop().unwrap();
    assert_eq!(last.to_markup().unwrap().to_lowercase(), "the [yak](who) saw");
    assert!(fs::read(bench.path("large.fsner")).unwrap().len() > table.as_bytes().len() + 10_000);
}

#[test]
fn a_shrunk_model_is_trained_compacted_and_trained_further_with_the_same_embeddings() {
    let bench = Bench::new();
    common::write_with_unigram(&bench.path("whole"), 64);
    bench.recipe(&["words = 30_000", NAMED, CORPUS]);
    assert!(bench.expect(1, "shrink recipe.toml --base base --pieces 9 -o small").contains("only a Unigram"));
    bench.expect(0, "shrink recipe.toml --base whole --pieces 30 -o small");
    bench.expect(0, "run recipe.toml --base small -o first");
    let (_, trained) = from_names(&bench, "first");
    assert!(trained > 0.8, "{trained}");

    bench.expect(0, "compact first --split");
    bench.recipe(&["words = 2000", &NAMED.replace("0.01", "0.001"), CORPUS]);
    bench.expect(0, "run recipe.toml --base first -o second");
    bench.expect(0, "compact second --split");
    let read = |path: &str| fs::read(bench.path(path)).unwrap();
    for name in ["unigram.bin", "embeddings.safetensors"] {
        assert!(read(&format!("first/{name}")) == read(&format!("second/{name}")), "{name}");
    }
    assert!(String::from_utf8(read("second/encoder.toml")).unwrap().contains("format = 3"));
    assert!((from_names(&bench, "second").1 - trained).abs() < 0.05);
}
