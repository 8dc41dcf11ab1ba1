//! Tests of the graphs' results, and of the errors for broken folders and absent devices.

use fsner::internal::train::Embedder;
use fsner::{Device, Engine, ErrorKind, Learner, Method, Precision, Spans, Speed};

use crate::{NAMES, SSH, engine, options, tiny};

fn vectors(folder: &tiny::Tiny, precision: Precision, texts: &[String]) -> Vec<Vec<f32>> {
    let embedder = Embedder::open(Some(folder.path()), Speed::Accurate, &options().precision(precision));
    embedder.unwrap().vectors(texts).unwrap()
}

/// The root of the mean squared difference. States have a spread of about 1.
fn error(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>() / a.len() as f32).sqrt()
}

fn letters(count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| random.lowercase().to_string()).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_architecture_at_each_precision_gives_the_textbook_states() {
    let texts = [1, 5, 14, 15, 40].map(letters);
    for kind in ["bert", "distilbert", "roberta", "xlm-roberta"] {
        let folder = tiny::folder(kind, 3);
        let expected = texts.each_ref().map(|text| folder.expected(text));
        for (precision, tolerance) in [(Precision::Fp32, 1e-5), (Precision::Fp16, 2e-3), (Precision::Int8, 0.1)] {
            for (found, expected) in vectors(&folder, precision, &texts).iter().zip(&expected) {
                assert!(error(found, expected) < tolerance, "{kind} {precision}: {}", error(found, expected));
            }
        }
    }
}

#[test]
fn our_kernels_and_the_runtime_give_the_built_in_encoders_the_same_states() {
    let texts = Vec::from_iter(include_str!("../../examples/news.txt").lines());
    for folder in ["models/accurate", "models/fast", "models/multilingual"] {
        let [ours, theirs] = [Precision::Int8, Precision::Fp32].map(|precision| {
            let embedder = Embedder::open(Some(folder.as_ref()), Speed::Accurate, &options().precision(precision));
            embedder.unwrap().vectors(&texts).unwrap().concat()
        });
        assert!(ours != theirs && fsner_kernels::simd::agreement(&theirs, &ours, 384) > 0.995, "{folder}");
    }
}

#[test]
fn large_buckets_give_what_small_ones_do() {
    let (folder, texts) = (tiny::folder("bert", 4), Vec::from_iter((0..400).map(|n| letters(1 + n % 70))));
    let (crowded, exact) = (vectors(&folder, Precision::Fp16, &texts), vectors(&folder, Precision::Fp32, &texts));
    assert!(crowded.iter().zip(&exact).all(|(a, b)| error(a, b) < 2e-3));
}

#[test]
fn an_encoder_whose_int8_vectors_stray_stays_in_fp32_unless_told() {
    let (mut folder, texts) = (tiny::folder("bert", 5), [letters(30)]);
    // Attention this sharp turns on the last bit of a score.
    let sharpened = folder.tensors.iter_mut().filter(|(name, _)| name.contains("self.") && name.ends_with("weight"));
    sharpened.flat_map(|(_, (_, values))| values).for_each(|value| *value *= 30.0);
    folder.save();
    let exact = vectors(&folder, Precision::Fp32, &texts);
    assert!(vectors(&folder, Precision::Auto, &texts) == exact && vectors(&folder, Precision::Int8, &texts) != exact);
}

#[test]
fn a_devices_graph_gives_each_methods_spans_through_reloads_and_in_any_company() {
    let examples = fsner::read_examples("examples/names.txt").unwrap();
    let news = std::fs::read_to_string("examples/news.txt").unwrap();
    let texts = Vec::from_iter(news.lines().take(8).chain([&*news.replace(['\n', '.'], " ")]).map(str::to_owned));
    let [half, full] = [Precision::Fp16, Precision::Fp32]
        .map(|precision| Engine::new(NAMES.clone(), &options().precision(precision).cache(false)).unwrap());
    for method in [Method::Prototype, Method::Fitted, Method::Margin] {
        let (table, _) = Learner::new().method(method).options(options()).learn(&examples).unwrap();
        [&half, &full].iter().for_each(|engine| engine.replace(table.clone()).unwrap());
        for (text, together) in texts.iter().zip(half.tag_batch(&texts)) {
            let (alone, exact) = (half.tag(text).unwrap(), full.tag(text).unwrap());
            let places =
                |spans: &Spans| Vec::from_iter(spans.iter().map(|span| (span.start, span.end, span.label.to_owned())));
            assert_eq!(
                (places(&alone), places(&together.unwrap())),
                (places(&exact), places(&exact)),
                "{method}: {text}"
            );
            assert!(alone.iter().zip(exact.iter()).all(|(a, b)| (a.score - b.score).abs() < 0.02), "{method}: {text}");
        }
        assert!(half.tag(&texts[8]).unwrap().iter().len() > 10);
    }
}

#[test]
fn a_broken_folder_is_refused_with_the_file_and_the_cause() {
    let cases = [
        ("config.json", r#"{"model_type": "gpt2"}"#, "model_type is \"gpt2\""),
        ("tokenizer.json", "{", "EOF"),
        ("model.safetensors", "\0\x01\0\0\0\0\0\0{", "cut short"),
        ("encoder.toml", "format = 4\nnovelty = 1", "update fsner"),
        ("encoder.toml", "format = 1\nlayers = [3]", "1 to 2"),
    ];
    for (file, content, cause) in cases {
        let folder = tiny::folder("bert", 6);
        std::fs::write(folder.path().join(file), content).unwrap();
        let error = Embedder::open(Some(folder.path()), Speed::Accurate, &options()).err().unwrap().to_string();
        assert!(error.contains(file) && error.contains(cause), "{error}");
    }
}

#[test]
fn a_device_that_cannot_be_had_is_an_error_even_for_a_table_that_would_not_use_it() {
    for (device, table) in [(Device::Cuda, &NAMES), (Device::TensorRt, &SSH)] {
        let error = Engine::new((*table).clone(), &options().device(device).device_number(1000)).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Device && error.to_string().contains(&format!("device {device}")),
            "{error}"
        );
    }
}

#[test]
fn weights_that_are_read_in_place_give_the_same_spans() {
    // SAFETY: nothing writes to the checkout's files.
    let in_place = unsafe { options().map_in_place(true) };
    let text = include_str!("../../examples/news.txt");
    let expected = crate::exactly(engine(&NAMES).tag(text));
    assert_eq!(crate::exactly(fsner::Engine::new(NAMES.clone(), &in_place).unwrap().tag(text)), expected);
}
