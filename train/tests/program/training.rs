//! Runs, recipes, checkpoints and episodes.

use std::collections::HashSet;
use std::fs;
use std::process::Stdio;

use candle_core::Device;
use serde_json::{Value, json};

use crate::bench::{Bench, CORPUS, RUN};
use crate::common;

const TAGGING: &str = "[method.tagging]\ngroups = 2\ngroup_subwords = 50\nfew_shot = 1.0\nanchor = 0.1\nswap = 0.2";

fn learns_and_moves_every_layer(method: &str) {
    let bench = Bench::new();
    bench.recipe(&["words = 0\nrate = 0.01", method, CORPUS]);
    bench.train("start");
    bench.recipe(&["words = 12_000\nrate = 0.01\ncase = true", method, CORPUS]);
    assert!(bench.train("out").contains("loss"));

    let score =
        |encoder| bench.f1(&format!("corpus.jsonl --encoder {encoder} --method recipe.toml --size 3x1 --count 30"));
    let (before, after) = (score("start"), score("out"));
    assert!(after > before + 10.0, "F1 went from {before} to {after}");

    let (base, trained) = (bench.weights("base/model.safetensors"), bench.weights("out/model.safetensors"));
    assert!(trained["embeddings.case_embeddings.weight"].iter().any(|&weight| weight != 0.0));
    // A key's bias adds the same to all of a query's scores, and a shift of all vectors changes no distance.
    let may_rest = |name: &str| name.ends_with("key.bias") || name.ends_with("1.output.LayerNorm.bias");
    for (name, before) in base.iter().filter(|(name, _)| !may_rest(name)) {
        // Weight decay alone would move a weight by 1% at most.
        let moved = before.iter().zip(&trained[name]).any(|(a, b)| (a - b).abs() > 0.005 + 0.01 * a.abs());
        assert_eq!(moved, !name.contains("word_embeddings") && !name.contains("token_type"), "{name}");
    }
}

#[test]
fn tagging_learns() {
    learns_and_moves_every_layer(TAGGING);
}

#[test]
fn an_adapter_learns_and_is_written_on_its_own() {
    let bench = Bench::new();
    common::write_roberta(&bench.path("base"), common::HIDDEN);
    let method = "[method.tagging]\ngroups = 1\ngroup_subwords = 50\nfew_shot = 1.0\nnames = 1.0";
    bench.recipe(&["words = 48_000\nrate = 0.01\nadapter_rank = 4\nbatches = 2", method, CORPUS]);
    bench.train("out");
    let score = |encoder| bench.f1(&format!("corpus.jsonl --encoder {encoder} --size 3x1 --count 30"));
    let (before, after) = (score("base"), score("out"));
    assert!(after > before + 10.0, "F1 went from {before} to {after}");

    let adapter = candle_core::safetensors::load(bench.path("out/adapter.safetensors"), &Device::Cpu).unwrap();
    let factor = |name: &str| adapter[name].to_dtype(candle_core::DType::F32).unwrap();
    let update = factor("encoder.layer.1.output.dense.lora_B").matmul(&factor("encoder.layer.1.output.dense.lora_A"));
    let update = update.unwrap().flatten_all().unwrap().to_vec1::<f32>().unwrap();
    let name = "encoder.layer.1.output.dense.weight";
    let (base, merged) = (bench.weights("base/model.safetensors"), bench.weights("out/model.safetensors"));
    assert!((0..update.len()).all(|at| (base[name][at] + update[at] - merged[name][at]).abs() < 1e-6));
    assert!(update.iter().any(|change| change.abs() > 0.01) && !adapter.contains_key(name));
    assert!(adapter.contains_key("names.projection"));

    bench.recipe(&["words = 0\nrate = 0.01\nadapter_rank = 4", method, CORPUS]);
    bench.train("further --adapter out");
    assert_eq!(bench.weights("further/model.safetensors"), merged);
    bench.recipe(&["words = 0\nrate = 0.01\nadapter_rank = 2", method, CORPUS]);
    assert!(bench.expect(1, &format!("{RUN} other --adapter out")).contains("not one of rank 2"));
}

#[test]
fn a_pruned_student_learns_from_a_teacher_with_another_tokenizer_and_no_labels() {
    let bench = Bench::new();
    common::write_roberta(&bench.path("roberta"), 2 * common::HIDDEN);
    bench.recipe(&["words = 8000\nrate = 0.01", TAGGING, CORPUS]);
    bench.expect(0, "run recipe.toml --base roberta -o teacher");
    let student = "rate = 0.01\nembedding_rate = 0.01\nprune = { layers = [2], intermediate_size = 16 }\n\
                   [method.tagging]\ngroup_subwords = 50\ndistinct_groups = 40\nheads = 0.0\ndistil = 1.0\nsimilarities = 5.0";
    bench.recipe(&["words = 0", student, CORPUS]);
    assert!(bench.expect(1, &format!("{RUN} start")).contains("--teacher"));
    bench.train("start --teacher teacher");
    bench.recipe(&["words = 24_000", student, CORPUS]);
    bench.train("out --teacher teacher");
    let score = |encoder| bench.f1(&format!("corpus.jsonl --encoder {encoder} --size 3x1 --count 30"));
    let (before, after) = (score("start"), score("out"));
    assert!(after > before + 10.0, "F1 went from {before} to {after}");

    bench.train("cached --teacher teacher --teacher-cache cache");
    assert_eq!(bench.weights("cached/model.safetensors"), bench.weights("out/model.safetensors"));
    assert_eq!(fs::read_dir(bench.path("cache")).unwrap().count(), 40);
}

#[test]
fn an_averaged_run_goes_on_from_where_it_ended_on_any_number_of_threads() {
    let bench = Bench::new();
    let recipe = |words: &str| {
        let keys = "rate = 0.01\nschedule = 'averaged'\nbatches = 3\ncheckpoint_words = 4000";
        bench.recipe(&[words, keys, TAGGING, CORPUS, "hold_out_every = 4"]);
    };
    recipe("words = 4000");
    bench.train("continued --threads 1");
    recipe("words = 12_000");
    assert!(bench.train("continued --threads 3").contains("resuming"));
    bench.train("whole --threads 2");
    assert_eq!(bench.weights("continued/model.safetensors"), bench.weights("whole/model.safetensors"));

    let scores = fs::read_to_string(bench.path("whole/scores.tsv")).unwrap();
    let means: Vec<f64> = scores.lines().skip(1).map(|row| row.split('\t').nth(1).unwrap().parse().unwrap()).collect();
    assert!(scores.starts_with("words\tmean\tcorpus\n") && means.len() == 3 && means[2] > 80.0, "{scores}");
}

#[test]
fn normalised_prototypes_learn() {
    learns_and_moves_every_layer("[method.prototypes]\nways = 3");
}

#[test]
fn metnet_learns_as_its_authors_ran_it_and_is_chosen_on_a_dev_split() {
    let (bench, method) =
        (Bench::new(), "[method.metnet]\nways = 3\nwidth = 16\nnames = true\nstandardise = 'episode'");
    let five_labels =
        std::fs::read_to_string(bench.path("corpus.jsonl")).unwrap().replacen("\"place\"", "\"town\"", 50);
    bench.write("dev.jsonl", &five_labels);
    bench.recipe(&[
        "words = 12000\nrate = 0.01\ncheckpoint_words = 6000\ndev = 'dev.jsonl'",
        method,
        "radius = 9.0",
        CORPUS,
    ]);
    bench.train("out");
    assert!(std::fs::read_to_string(bench.path("out/scores.tsv")).unwrap().starts_with("words\tmean\t5x1\t5x5\n"));
    let f1 =
        |encoder| bench.f1(&format!("corpus.jsonl --encoder {encoder} --method recipe.toml --size 3x1 --count 50"));
    assert!(f1("out") > f1("base") + 30.0, "{} against {}", f1("out"), f1("base"));
}

#[test]
fn tuning_on_a_few_examples_gives_an_encoder_and_a_table() {
    let (bench, names) = (Bench::new(), [("Ana", "Oslo"), ("Bo", "Lima"), ("Mary Jo", "San Remo"), ("Bo", "Oslo")]);
    bench.write(
        "few.txt",
        &names.map(|(person, place)| format!("we saw [{person}](person) near [{place}](place) .\n")).concat(),
    );
    bench.expect(0, "tune few.txt --base base -o out --words 2000");
    let engine =
        fsner::Engine::open(bench.path("out/table.fsner"), &fsner::Options::new().encoder(bench.path("out"))).unwrap();
    let spans = engine.tag("we saw Ana near Lima .").unwrap();
    assert_eq!(Vec::from_iter(spans.iter().map(|span| (span.start, span.label))), [(7, "person"), (16, "place")]);
    assert!(bench.weights("out/model.safetensors") != bench.weights("base/model.safetensors"));
    bench.write("few.txt", "we saw [Ana](person)");
    assert!(bench.expect(1, "tune few.txt --base base -o other").contains("no label is marked in two texts"));
}

#[test]
fn metnet_learns() {
    learns_and_moves_every_layer("[method.metnet]\nways = 3\nwidth = 16\nradius = 3.0\ninner_rate = 0.02");
}

#[test]
fn a_frozen_encoder_gains_a_projection_and_nothing_else() {
    let bench = Bench::new();
    bench
        .recipe(&["words = 500\nrate = 0.0\n[method.metnet]\nways = 3\nwidth = 4\nunits = true\nradius = 2.0", CORPUS]);
    bench.train("out");
    let mut trained = bench.weights("out/model.safetensors");
    assert_eq!(trained.remove("margin.weight").unwrap().len(), 4 * common::HIDDEN);
    assert_ne!(trained.remove("margin.radius").unwrap(), [2.0]);
    assert_eq!(trained, bench.weights("base/model.safetensors"));
}

#[test]
fn metnet_starts_from_the_heads_of_a_base_that_it_trained_at_that_width() {
    let bench = Bench::new();
    let method = "words = 500\nrate = 0.0\n[method.metnet]\nways = 3\nnames = true\nstandardise = 'episode'";
    bench.recipe(&[method, "width = 4", CORPUS]);
    bench.train("first");
    let unmoved = |width| {
        bench.recipe(&["head_rate = 0.0", method, width, CORPUS]);
        bench.expect(0, "run recipe.toml --base first -o second");
        bench.weights("second/model.safetensors")
    };
    assert!(unmoved("width = 4") == bench.weights("first/model.safetensors"));
    assert_eq!(unmoved("width = 6")["metnet.projection"].len(), 6 * common::HIDDEN);
}

#[test]
fn a_killed_run_resumes_to_the_same_weights() {
    let bench = Bench::new();
    let recipe = ["words = 6000\nrate = 0.01\ncheckpoint_words = 1000", TAGGING, CORPUS];
    bench.recipe(&recipe);
    bench.train("whole");
    let mut child = bench.command(&format!("{RUN} killed")).stderr(Stdio::null()).spawn().unwrap();
    while !bench.path("killed/checkpoint.safetensors").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();

    bench.recipe(&["words = 6000\nrate = 0.01\nseed = 2", TAGGING, CORPUS]);
    assert!(bench.expect(1, &format!("{RUN} killed")).contains("another recipe"));
    bench.train("other");
    assert_ne!(bench.weights("other/model.safetensors"), bench.weights("whole/model.safetensors"));

    bench.recipe(&recipe);
    assert!(bench.train("killed").contains("resuming after step"));
    assert_eq!(bench.weights("killed/model.safetensors"), bench.weights("whole/model.safetensors"));
    assert!(!bench.path("killed/checkpoint.safetensors").exists());
}

#[test]
fn a_loss_that_is_not_finite_ends_the_run_and_keeps_a_sound_checkpoint() {
    let bench = Bench::new();
    // One sentence in a few dozen holds a word whose embedding is damaged.
    let path = bench.path("base/model.safetensors");
    let mut tensors = candle_core::safetensors::load(&path, &Device::Cpu).unwrap();
    let words = tensors.get_mut("embeddings.word_embeddings.weight").unwrap();
    *words = candle_core::Tensor::cat(
        &[(words.narrow(0, 0, 1).unwrap() * f64::NAN).unwrap(), words.narrow(0, 1, words.dims()[0] - 1).unwrap()],
        0,
    )
    .unwrap();
    candle_core::safetensors::save(&tensors, &path).unwrap();
    bench.write("odd.jsonl", &json!({"text": "unknown", "spans": [{"start": 0, "end": 7, "label": "x"}]}).to_string());
    bench.recipe(&[
        "words = 90_000\nrate = 0.01\ncheckpoint_words = 1",
        TAGGING,
        CORPUS,
        "weight = 30\n[[corpus]]\npath = 'odd.jsonl'",
    ]);

    let printed = bench.expect(1, &format!("{RUN} out"));
    assert!(printed.contains("the loss is NaN") && printed.contains("is kept"), "{printed}");
    assert!(bench.weights("out/checkpoint.safetensors").values().flatten().all(|weight| weight.is_finite()));
    assert!(!bench.path("out/model.safetensors").exists());
}

#[test]
fn bad_input_is_refused_before_training_with_its_cause() {
    let bench = Bench::new();
    bench.write("broken.jsonl", "\n{\"text\": \"é\", \"spans\": [{\"start\": 0, \"end\": 2, \"label\": \"x\"}]}");
    bench.write("prose.jsonl", "Hello [Ana](person)");
    let start = "words = 100\nrate = 0.01";
    let cases: [(&[&str], &str); 12] = [
        (&[start, "speed = 3", TAGGING, CORPUS], "unknown field `speed`"),
        (&["words = 100\nrate = nan", TAGGING, CORPUS], "`rate` is NaN"),
        (&[start, "layers = [3]", TAGGING, CORPUS], "layers [3]"),
        (&[start, "[method.guessing]", CORPUS], "unknown variant `guessing`"),
        (&[start, TAGGING, "hide = 2.0", CORPUS], "`hide` is 2"),
        (&[start, "[method.metnet]\nloss = 'softmax'", CORPUS], "nearest"),
        (&[start, "[method.prototypes]\nways = 5", CORPUS], "need 5 labels"),
        (&[start, TAGGING, "[[corpus]]\npath = 'absent.jsonl'"], "absent.jsonl"),
        (&[start, TAGGING, "[[corpus]]\npath = 'broken.jsonl'"], "broken.jsonl:2: the span 0..2"),
        (&[start, TAGGING, "[[corpus]]\npath = 'prose.jsonl'"], "fsner convert"),
        (&[start, TAGGING, CORPUS, "hold_out_labels = ['planet']"], "planet"),
        (&[start, TAGGING, CORPUS, "hold_out_every = 1"], "every marked text is held out"),
    ];
    for (recipe, cause) in cases {
        bench.recipe(recipe);
        let printed = bench.expect(1, &format!("{RUN} out"));
        assert!(printed.contains(cause) && !bench.path("out").exists(), "{cause}: {printed}");
    }
    bench.recipe(&[start, TAGGING, CORPUS]);
    assert!(bench.expect(1, &format!("{RUN} base")).contains("base encoder's own"));
    fs::write(bench.path("base/model.safetensors"), "short").unwrap();
    assert!(bench.expect(1, &format!("{RUN} out")).contains("model.safetensors"));
}

#[test]
fn held_out_texts_become_tasks_and_teach_nothing() {
    let bench = Bench::new();
    let holds_place = |line: &Value| line["spans"].as_array().unwrap().iter().any(|span| span["label"] == "place");
    bench.recipe(&["words = 600\nrate = 0.01", TAGGING, CORPUS, "hold_out_labels = ['place']"]);
    bench.expect(0, "held-out recipe.toml -o tasks");
    let tests = bench.lines("tasks/corpus/test.jsonl");
    let tested: HashSet<&Value> = tests.iter().map(|line| &line["text"]).collect();
    assert!(tests.len() > 30 && tests.iter().all(holds_place));
    for number in 0..3 {
        let support = bench.lines(&format!("tasks/corpus/support-{number}.jsonl"));
        assert!(support.len() >= 5 && support.iter().all(|line| holds_place(line) && !tested.contains(&line["text"])));
    }

    // Changing the held-out texts changes no weight.
    bench.train("first");
    let changed = |line: &Value| line.to_string().replace("Oslo", "Lima") + "\n";
    bench.write("corpus.jsonl", &bench.lines("corpus.jsonl").iter().map(changed).collect::<String>());
    bench.train("second");
    assert_eq!(bench.weights("first/model.safetensors"), bench.weights("second/model.safetensors"));
}

#[test]
fn a_task_folder_is_scored_by_the_engines_own_learner() {
    let bench = Bench::new();
    let line = |label: &str| json!({"text": "we saw owls", "spans": [{"start": 7, "end": 11, "label": label}]});
    fs::create_dir(bench.path("task")).unwrap();
    bench.write("task/test.jsonl", &line("animal").to_string());
    assert!(bench.expect(1, "episodes task --encoder base").contains("no support-0.jsonl"));
    bench.write("task/support-0.jsonl", &format!("\u{feff}{}\r\n", line("animal")));
    bench.write("task/support-1.jsonl", &line("place").to_string());
    assert_eq!([bench.f1("task --encoder base --count 1"), bench.f1("task --encoder base")], [100.0, 50.0]);
    assert!(bench.expect(1, "episodes task --encoder base --fast").contains("no early exit"));
}

#[test]
fn official_episode_files_are_scored() {
    let bench = Bench::new();
    let sentence = |labels: [&str; 3]| json!({"word": [["saw", "sea", "cows"]], "label": [labels]});
    let episode = |query| json!({"support": sentence(["O", "animal", "animal"]), "query": query, "types": ["animal"]});
    // The same words get the same tags, which are right for the first query and wrong for the second.
    let (same, other) = (episode(sentence(["O", "animal", "animal"])), episode(sentence(["O", "O", "animal"])));
    bench.write("episodes.jsonl", &format!("{same}\n{other}\n"));
    assert_eq!(bench.f1("episodes.jsonl --encoder base --method plain"), 50.0);
    assert!(bench.expect(0, "episodes episodes.jsonl --encoder base --method plain --lengths").contains("correlation"));
    let report = bench.expect(0, "episodes episodes.jsonl --encoder base --method plain --errors");
    let words = Vec::from_iter(report.split_whitespace());
    assert_eq!(
        [&words[6..10], &words[16..]],
        [["label", "boundary", "spurious", "missed"], ["0.0", "50.0", "0.0", "0.0"]]
    );

    bench.write("episodes.jsonl", &format!("{same}\n{}\n", episode(json!({"word": [["a"]], "label": [[]]}))));
    assert!(bench.expect(1, "episodes episodes.jsonl --encoder base").contains("episodes.jsonl:2: the query"));
}
