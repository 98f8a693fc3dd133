//! Trains every weight of the pocket model on the replies of fresh conversations.

use anyhow::{Result, ensure};
use burn::tensor::activation::log_softmax;
use burn::tensor::{Device, Tensor};
use half::bf16;
use pollster::block_on;
use rand::Rng;
use rand_pcg::Pcg64;
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use thumbwheel_model::ModelConfig;

use super::muon::Muon;
use super::text::{Text, Transcript};
use crate::attention::Cache;
use crate::device::{matrix, read, read_one};
use crate::optimizer::{Adam, add_gradients, clipping, norm, tracked};
use crate::scoring::of_tokens;
use crate::transformer::{Transformer, as_matrix};

/// A step is two batches of this many tokens. Conversations are cut to a batch's width, so nothing is padding.
const BATCH_TOKENS: usize = 512;
/// Short conversations are cheaper and teach the answers sooner, so they come first.
const SHORT_WIDTH: usize = 64;
const SHARE_SHORT_ONLY: f32 = 0.25;
/// After that, the second batch of each step takes these widths in turn.
const LONG_WIDTHS: [usize; 4] = [128, 256, 128, 512];

const MUON_RATE: f32 = 0.008;
const ADAM_RATE: f32 = 0.004;
/// Keeps the hidden states small enough for a rank-8 adapter to move them in a few steps.
const WEIGHT_DECAY: f32 = 0.1;
const SHARE_WARMING: f32 = 0.02;
const SHARE_COOLING: f32 = 0.7;

enum Rule {
    /// For the embedding and the norms' gains.
    Adam(Box<Adam>),
    Muon(Box<Muon>),
}

pub(super) struct Trainer {
    config: ModelConfig,
    device: Device,
    /// All three are in the order in which [`Transformer::new`] asks for weights.
    names_and_shapes: Vec<(String, Vec<usize>)>,
    weights: Vec<Tensor<2>>,
    rules: Vec<Rule>,
}

impl Trainer {
    pub fn new(config: ModelConfig, rng: &mut Pcg64) -> Result<Self> {
        let device = Device::flex();
        let (mut names_and_shapes, mut weights, mut rules) = (Vec::new(), Vec::new(), Vec::new());
        Transformer::new(config.clone(), &device, &mut |name, shape| {
            let [rows, cols] = as_matrix(shape);
            let bound = (cols as f32).sqrt().recip();
            let draw = |_| if name.contains("norm") { 1.0 } else { rng.random_range(-bound..bound) };
            let initial = matrix((0..rows * cols).map(draw).collect(), [rows, cols], &device);
            rules.push(if name.contains("proj") {
                Rule::Muon(Muon::new(&initial).into())
            } else {
                Rule::Adam(Adam::new(&initial).into())
            });
            names_and_shapes.push((name.to_owned(), shape.to_vec()));
            weights.push(initial.clone());
            Ok(initial)
        })?;
        Ok(Self { config, device, names_and_shapes, weights, rules })
    }

    /// Takes step number `step` of `steps`, and returns the loss for one reply token.
    pub fn step(&mut self, step: usize, steps: usize, text: &Text, rng: &mut Pcg64) -> Result<f32> {
        let progress = (step as f32 + 0.5) / steps as f32;
        let second_width =
            if progress < SHARE_SHORT_ONLY { SHORT_WIDTH } else { LONG_WIDTHS[step % LONG_WIDTHS.len()] };

        let parameters: Vec<_> = self.weights.iter().map(tracked).collect();
        let mut in_order = parameters.iter().cloned();
        let mut next =
            |_: &str, _: &[usize]| Ok(in_order.next().expect("the model asks for the same weights each time"));
        let model = Transformer::new(self.config.clone(), &self.device, &mut next)?;
        let mut gradients: Vec<_> = self.weights.iter().map(Tensor::zeros_like).collect();
        let mut losses = Vec::new();
        for width in [SHORT_WIDTH, second_width] {
            let rows = (0..BATCH_TOKENS / width).map(|_| text.conversation(width + 1, rng));
            let loss = reply_losses(&model, &rows.collect::<Result<Vec<_>>>()?);
            losses.extend(block_on(read_one(loss.clone()))?);
            add_gradients(loss.div_scalar(BATCH_TOKENS as f32), &parameters, &mut gradients);
        }
        let norm = block_on(norm(&gradients))?;
        ensure!(norm.is_finite(), "training diverged at step {step}");

        let schedule = (progress / SHARE_WARMING).min((1.0 - progress) / SHARE_COOLING).min(1.0);
        for ((weights, rule), gradient) in self.weights.iter_mut().zip(&mut self.rules).zip(gradients) {
            let gradient = gradient.mul_scalar(clipping(norm, 1.0));
            let (direction, rate) = match rule {
                Rule::Adam(adam) => (adam.direction(gradient), ADAM_RATE),
                Rule::Muon(muon) => (weights.clone().mul_scalar(WEIGHT_DECAY) + muon.direction(gradient), MUON_RATE),
            };
            *weights = weights.clone() - direction.mul_scalar(rate * schedule);
        }
        Ok(losses.iter().sum::<f32>() / losses.len() as f32)
    }

    /// The weights as bf16.
    pub fn to_safetensors(&self) -> Result<Vec<u8>> {
        let narrow = |values: &Vec<f32>| values.iter().flat_map(|&value| bf16::from_f32(value).to_le_bytes()).collect();
        let bytes: Vec<Vec<u8>> = block_on(read(self.weights.clone()))?.iter().map(narrow).collect();
        let mut views = Vec::new();
        for ((name, shape), bytes) in self.names_and_shapes.iter().zip(&bytes) {
            views.push((name, TensorView::new(Dtype::BF16, shape.clone(), bytes)?));
        }
        Ok(safetensors::serialize(views, Some([("format".into(), "pt".into())].into()))?)
    }
}

/// Minus the log-prob of each token that the assistant says.
fn reply_losses(model: &Transformer, batch: &[Transcript]) -> Tensor<2> {
    let (mut inputs, mut places, mut targets) = (Vec::new(), Vec::new(), Vec::new());
    for (row, Transcript { tokens, is_reply }) in batch.iter().enumerate() {
        inputs.push(&tokens[..tokens.len() - 1]);
        for at in (1..tokens.len()).filter(|&at| is_reply[at]) {
            places.push((row, at - 1));
            targets.push(tokens[at]);
        }
    }
    let states = model.forward(&inputs, None, &mut Cache::default()).at(places);
    of_tokens(log_softmax(model.logits(states), 1), &targets).neg()
}
