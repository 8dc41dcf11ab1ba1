//! Tests of the tagging objective.

use candle_core::Device;

use super::*;
use crate::recipe::{Method, Recipe};
use crate::testing::{assert_close, assert_gradient, noise, numbers, tiny};

fn tagging(folder: &std::path::Path, encoder: &Encoder) -> Tagging {
    let recipe = Recipe::parse(
        "name = 't'\nwords = 1\nrate = 0.1\n\
         [method.tagging]\ngroups = 2\ngroup_subwords = 40\nfew_shot = 1.0\nanchor = 1.0\nnames = 0.5\n\
         distil = 1.0\nsimilarities = 5.0\nlower = 0.5\nswap = 0.5\nhide = 0.1\n\
         [[corpus]]\npath = 'corpus.jsonl'\ncoarse = { name = ['p*'], other = ['animal', 'colour'] }",
        folder,
    )
    .unwrap();
    let Method::Tagging(settings) = &recipe.method else { panic!("the recipe is for tagging") };
    let parts = crate::data::load(&recipe, folder).unwrap();
    let teacher = Teacher::open(folder, None, encoder).unwrap();
    let open_start = || {
        let mut start = Encoder::open(folder, &Device::Cpu)?;
        start.precision = encoder.precision;
        Ok(start)
    };
    Tagging::new(settings, parts, encoder, Some(teacher), open_start).unwrap()
}

#[test]
fn the_gradient_of_all_losses_matches_finite_differences() {
    let (folder, mut encoder) = tiny();
    (encoder.manifest.layers, encoder.manifest.fast_layers) = (vec![2], vec![1]);
    let tagging = tagging(folder.path(), &encoder);
    let variables = [encoder.variables(), tagging.variables()].concat();
    // Away from the start, where the heads are 0 and nothing has drifted.
    for (_, variable) in &variables {
        variable.set(&(variable.as_tensor() + (noise(variable.dims(), 5) * 0.1).unwrap()).unwrap()).unwrap();
    }
    for (name, variable) in variables.iter().filter(|(name, _)| name != "positions") {
        println!("{name}");
        assert_gradient(variable, variable.elem_count().div_ceil(6), || {
            tagging.loss(&encoder, &mut Rng::with_seed(1)).unwrap().0
        });
    }
}

#[test]
fn in_a_partial_corpus_an_unmarked_token_may_have_a_label_that_the_corpus_leaves_out() {
    // The head knows two labels, and so five tags, all equally likely. The corpus marks the second label.
    let (vectors, head) = (noise(&[1, 2], 1), Tensor::zeros((3, 5), DType::F32, &Device::Cpu).unwrap());
    let loss = |tag, partial| {
        let view = View { head: String::new(), labels: vec![1], partial };
        numbers(&view.loss(&vectors, &[tag], &head).unwrap())[0]
    };
    let found = [loss(None, false), loss(None, true), loss(Some((0, true)), true)];
    assert_close(&found, &[5f32.ln(), (5f32 / 3.0).ln(), 5f32.ln()], 1e-6);
}
