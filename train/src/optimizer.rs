//! The optimiser.
//!
//! AdamW (Loshchilov and Hutter 2019) with the gradient's length clipped. On the CPU it works in place: written as
//! candle operations, an update would allocate a dozen copies of the model.

use anyhow::{Result, ensure};
use candle_core::{CpuStorage, DType, InplaceOp2, Layout, Tensor, Var, bail};

use crate::kernels::{floats, rows::sum_of, vectorised, with_floats};

const DECAYS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
const WEIGHT_DECAY: f32 = 0.01;
const LONGEST_GRADIENT: f32 = 1.0;
/// Averages take in the weights of every eighth step.
const AVERAGE_EVERY: u64 = 8;
/// Step t counts in an average as t to this power, so that the last third of a run makes up nine tenths of it.
const AVERAGE_POWER: f64 = 5.0;

struct Parameter {
    name: String,
    weights: Var,
    /// [2, weights]: running means of the gradient and of its square.
    moments: Var,
    /// A running mean of the weights, if the run keeps one.
    average: Option<Var>,
    peak_rate: f32,
}

/// The gradient of each of an optimizer's parameters that has one.
#[derive(Default)]
pub struct Gradients(Vec<Option<Tensor>>);

impl Gradients {
    pub fn plus(mut self, other: Self) -> Result<Self> {
        self.0.resize(other.0.len(), None);
        for (sum, term) in self.0.iter_mut().zip(other.0) {
            *sum = match (sum.take(), term) {
                (Some(sum), Some(term)) => Some((sum + term)?),
                (sum, term) => sum.or(term),
            };
        }
        Ok(self)
    }
}

pub struct Optimizer {
    parameters: Vec<Parameter>,
    averaged: bool,
}

impl Optimizer {
    pub fn new(averaged: bool) -> Self {
        Self { parameters: Vec::new(), averaged }
    }

    pub fn add(&mut self, variables: Vec<(String, Var)>, peak_rate: f32) -> Result<()> {
        for (name, weights) in variables {
            let moments = Var::zeros((2, weights.elem_count()), DType::F32, weights.device())?;
            let average = self.averaged.then(|| Var::from_tensor(&weights.as_detached_tensor().copy()?)).transpose()?;
            self.parameters.push(Parameter { name, weights, moments, average, peak_rate });
        }
        Ok(())
    }

    /// All that a checkpoint must hold, by name.
    pub fn state(&self) -> impl Iterator<Item = (String, &Var)> {
        self.parameters.iter().flat_map(|p| {
            let parts = [("", Some(&p.weights)), (".moments", Some(&p.moments)), (".average", p.average.as_ref())];
            parts.into_iter().filter_map(|(ending, part)| Some((format!("{}{ending}", p.name), part?)))
        })
    }

    pub fn gradients(&self, loss: &Tensor) -> Result<Gradients> {
        let mut all = loss.backward()?;
        Ok(Gradients(self.parameters.iter().map(|p| all.remove(&p.weights)).collect()))
    }

    /// Runs `work` with the averaged weights in place of the latest, if the run keeps averages.
    pub fn with_averages(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        let swap = || {
            for Parameter { weights, average, .. } in &self.parameters {
                if let Some(average) = average {
                    let latest = weights.as_detached_tensor().copy()?;
                    weights.set(average)?;
                    average.set(&latest)?;
                }
            }
            anyhow::Ok(())
        };
        swap()?;
        work().and(swap())
    }

    /// Takes the `step`th step, counted from 1, at `share` of each peak rate. A gradient that isn't finite is an error,
    /// and changes nothing.
    pub fn step(&self, gradients: &Gradients, step: u64, share: f32) -> Result<()> {
        let moved = self.parameters.iter().zip(&gradients.0).filter_map(|(p, gradient)| Some((p, gradient.as_ref()?)));
        let moved: Vec<_> = moved.collect();
        let length = moved.iter().map(|(_, gradient)| squared_length(gradient)).sum::<Result<f32>>()?.sqrt();
        ensure!(length.is_finite(), "the gradient is not finite");
        let accumulate = Accumulate { scale: (LONGEST_GRADIENT / length).min(1.0) };
        let [first, second] = DECAYS.map(|decay| 1.0 - decay.powf(step as f32));
        for (parameter, gradient) in moved {
            let rate = parameter.peak_rate * share;
            let descend = Descend { keep: 1.0 - rate * WEIGHT_DECAY, stride: rate * second.sqrt() / first };
            if gradient.device().is_cpu() {
                parameter.moments.inplace_op2(&gradient.contiguous()?, &accumulate)?;
                parameter.weights.inplace_op2(&parameter.moments, &descend)?;
            } else {
                update_anywhere(parameter, gradient, &accumulate, &descend)?;
            }
        }
        if step.is_multiple_of(AVERAGE_EVERY) {
            let newest = (AVERAGE_POWER + 1.0) / ((step / AVERAGE_EVERY) as f64 + AVERAGE_POWER);
            for Parameter { weights, average, .. } in &self.parameters {
                if let Some(average) = average {
                    let (latest, old) = (weights.as_detached_tensor(), average.as_detached_tensor());
                    average.set(&(&old + ((latest - &old)? * newest)?)?)?;
                }
            }
        }
        Ok(())
    }
}

fn squared_length(tensor: &Tensor) -> Result<f32> {
    if !tensor.device().is_cpu() {
        return Ok(tensor.sqr()?.sum_all()?.to_scalar()?);
    }
    Ok(with_floats(tensor, |values| {
        vectorised(
            #[inline(always)]
            || sum_of(values, values, |a, b| a * b),
        )
    })?)
}

/// `Accumulate`, then `Descend`, in operations that every device has.
fn update_anywhere(parameter: &Parameter, gradient: &Tensor, accumulate: &Accumulate, descend: &Descend) -> Result<()> {
    let gradient = (gradient.flatten_all()? * f64::from(accumulate.scale))?;
    let blend = |at: usize, new: &Tensor| {
        let decay = f64::from(DECAYS[at]);
        (parameter.moments.as_detached_tensor().get(at)? * decay)? + (new * (1.0 - decay))?
    };
    let (mean, square) = (blend(0, &gradient)?, blend(1, &gradient.sqr()?)?);
    let direction = (&mean / (square.sqrt()? + f64::from(EPSILON))?)?.reshape(parameter.weights.shape())?;
    parameter.moments.set(&Tensor::stack(&[mean, square], 0)?)?;
    let kept = (parameter.weights.as_detached_tensor() * f64::from(descend.keep))?;
    Ok(parameter.weights.set(&(kept - (direction * f64::from(descend.stride))?)?)?)
}

/// A variable owns its whole storage, so no layout is needed.
fn floats_mut(storage: &mut CpuStorage) -> candle_core::Result<&mut [f32]> {
    let CpuStorage::F32(values) = storage else { bail!("the optimizer needs f32 weights") };
    Ok(values)
}

/// Folds a gradient into the moments.
struct Accumulate {
    scale: f32,
}

impl InplaceOp2 for Accumulate {
    fn name(&self) -> &'static str {
        "adam-accumulate"
    }

    fn cpu_fwd(
        &self,
        moments: &mut CpuStorage,
        _: &Layout,
        gradient: &CpuStorage,
        at: &Layout,
    ) -> candle_core::Result<()> {
        let (gradient, scale) = (floats(gradient, at)?, self.scale);
        let (means, squares) = floats_mut(moments)?.split_at_mut(gradient.len());
        vectorised(
            #[inline(always)]
            || {
                for ((mean, square), gradient) in means.iter_mut().zip(squares).zip(gradient) {
                    let gradient = gradient * scale;
                    *mean = DECAYS[0] * *mean + (1.0 - DECAYS[0]) * gradient;
                    *square = DECAYS[1] * *square + (1.0 - DECAYS[1]) * gradient * gradient;
                }
            },
        );
        Ok(())
    }
}

/// Moves the weights along their moments.
struct Descend {
    keep: f32,
    stride: f32,
}

impl InplaceOp2 for Descend {
    fn name(&self) -> &'static str {
        "adam-descend"
    }

    fn cpu_fwd(
        &self,
        weights: &mut CpuStorage,
        _: &Layout,
        moments: &CpuStorage,
        at: &Layout,
    ) -> candle_core::Result<()> {
        let (weights, &Self { keep, stride }) = (floats_mut(weights)?, self);
        let (means, squares) = floats(moments, at)?.split_at(weights.len());
        vectorised(
            #[inline(always)]
            || {
                for ((weight, mean), square) in weights.iter_mut().zip(means).zip(squares) {
                    *weight = *weight * keep - stride * mean / (square.sqrt() + EPSILON);
                }
            },
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    fn optimizer_of(start: &[f32]) -> (Optimizer, Var) {
        let weights = Var::new(start, &Device::Cpu).unwrap();
        let mut optimizer = Optimizer::new(true);
        optimizer.add(vec![("w".to_owned(), weights.clone())], 0.1).unwrap();
        (optimizer, weights)
    }

    #[test]
    fn it_finds_the_bottom_of_a_bowl() {
        let (optimizer, weights) = optimizer_of(&[3.0, -2.0]);
        for step in 1..=300 {
            let loss = (weights.as_tensor() - 1.0).unwrap().sqr().unwrap().sum_all().unwrap();
            optimizer.step(&optimizer.gradients(&loss).unwrap(), step, 1.0).unwrap();
        }
        assert!(weights.to_vec1::<f32>().unwrap().iter().all(|weight| (weight - 1.0).abs() < 0.02));
        let latest = weights.to_vec1::<f32>().unwrap();
        let averages_are_near = || {
            let averages = weights.to_vec1::<f32>()?;
            assert!(averages != latest && averages.iter().all(|weight| (weight - 1.0).abs() < 0.02));
            Ok(())
        };
        optimizer.with_averages(averages_are_near).unwrap();
        assert_eq!(weights.to_vec1::<f32>().unwrap(), latest);
    }

    #[test]
    fn the_update_in_place_equals_the_one_for_any_device() {
        let [(fused, a), (plain, b)] = [(); 2].map(|()| optimizer_of(&[3.0, -2.0, 0.5]));
        let (accumulate, descend) = (Accumulate { scale: 0.5 }, Descend { keep: 0.9, stride: 0.1 });
        for gradient in [[1f32, -4.0, 0.0], [0.3, 2.0, 1.0]] {
            let gradient = Tensor::new(&gradient, &Device::Cpu).unwrap();
            fused.parameters[0].moments.inplace_op2(&gradient, &accumulate).unwrap();
            a.inplace_op2(&fused.parameters[0].moments, &descend).unwrap();
            update_anywhere(&plain.parameters[0], &gradient, &accumulate, &descend).unwrap();
        }
        assert!(squared_length(&(a.as_tensor() - b.as_tensor()).unwrap()).unwrap() < 1e-9);
    }

    #[test]
    fn a_gradient_that_is_not_finite_changes_nothing() {
        let (optimizer, weights) = optimizer_of(&[0.0, 1.0]);
        let gradients = optimizer.gradients(&weights.log().unwrap().sum_all().unwrap()).unwrap();
        assert!(optimizer.step(&gradients, 1, 1.0).is_err());
        assert_eq!(weights.to_vec1::<f32>().unwrap(), [0.0, 1.0]);
    }
}
