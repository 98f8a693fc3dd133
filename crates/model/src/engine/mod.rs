//! The tuned transformer, written once over the kernel trait.

mod batch;
mod block;
mod kv_cache;
mod lora;
mod memo;
mod packing;
mod sampling;
#[cfg(test)]
mod tests;
mod training;
mod trunk;
pub mod weights;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use async_trait::async_trait;
use thumbwheel_kernels::{Activation, Counters, Format, Grain, KernelTime, Kernels, Linear, Precision};

use self::kv_cache::KvCache;
use self::lora::{Adam, DeviceAdapter};
use self::memo::Memo;
use self::weights::ModelWeights;
use crate::{
    Adapter, Error, ModelConfig, OnToken, Optimizer, Pace, Policy, Result, SampleRequest, Sampled, Sampling, Sequence,
    Slopes, TokenScores, Weights,
};

/// Bounds on memory and on slices of work. None of them changes a result.
#[derive(Clone, Copy)]
pub struct Budgets {
    pub grain: Grain,
    /// A larger batch is cut into micro-batches.
    pub rows_per_pass: usize,
    /// Activations past this are computed again on the way back.
    pub activation_bytes: usize,
    pub trunk_bytes: usize,
}

impl Budgets {
    pub fn new(grain: Grain) -> Self {
        // A tab should stay well under a gigabyte; a process has more to spare.
        let roomier = if cfg!(target_arch = "wasm32") { 1 } else { 8 };
        let bytes = roomier * (64 << 20);
        Self { grain, rows_per_pass: roomier * 2048, activation_bytes: bytes, trunk_bytes: bytes }
    }
}

/// The weights that one call runs on. It keeps them alive, whatever is committed meanwhile.
struct Version<K: Kernels> {
    /// 0 for the base model.
    id: u64,
    adapter: Option<Rc<DeviceAdapter<K>>>,
    trunk_depth: usize,
}

impl<K: Kernels> Clone for Version<K> {
    fn clone(&self) -> Self {
        Self { adapter: self.adapter.clone(), ..*self }
    }
}

impl<K: Kernels> Version<K> {
    fn trainable(&self) -> Result<&DeviceAdapter<K>> {
        self.adapter.as_deref().ok_or_else(|| Error::InvalidInput("the model has no adapter yet".into()))
    }
}

pub struct Engine<K: Kernels> {
    backend: &'static str,
    kernels: K,
    config: ModelConfig,
    weights: ModelWeights<K>,
    budgets: Budgets,

    committed: RefCell<Version<K>>,
    working: RefCell<Version<K>>,
    gradient: RefCell<Option<Rc<DeviceAdapter<K>>>>,
    adam: RefCell<Option<Adam<K>>>,

    /// One for the conversation, and one for all other sampling.
    caches: [Cell<Option<KvCache<K>>>; 2],
    trunk_memo: Memo,
    reference_memo: Memo,
    feature_memo: Memo,
}

impl<K: Kernels> Engine<K> {
    pub fn new(
        backend: &'static str,
        kernels: K,
        config: ModelConfig,
        weights: ModelWeights<K>,
        budgets: Budgets,
    ) -> Self {
        let base = Version { id: 0, adapter: None, trunk_depth: config.blocks };
        Self {
            backend,
            kernels,
            config,
            weights,
            budgets,
            committed: RefCell::new(base.clone()),
            working: RefCell::new(base),
            gradient: RefCell::new(None),
            adam: RefCell::new(None),
            caches: Default::default(),
            trunk_memo: Memo::new(budgets.trunk_bytes),
            reference_memo: Memo::new(budgets.trunk_bytes / 8),
            feature_memo: Memo::new(budgets.trunk_bytes / 4),
        }
    }

    fn version(&self, weights: Weights) -> Version<K> {
        match weights {
            Weights::Base => Version { id: 0, adapter: None, ..*self.committed.borrow() },
            Weights::Committed => self.committed.borrow().clone(),
            Weights::Working => self.working.borrow().clone(),
        }
    }

    fn set_working(&self, adapter: DeviceAdapter<K>) {
        let mut working = self.working.borrow_mut();
        *working =
            Version { id: working.id + 1, trunk_depth: adapter.spec.first_block, adapter: Some(Rc::new(adapter)) };
    }

    fn kept_gradient(&self) -> Result<Rc<DeviceAdapter<K>>> {
        self.gradient.borrow().clone().ok_or_else(|| Error::InvalidInput("there is no gradient yet".into()))
    }

    fn check(&self, sequences: &[Sequence], temperature: f32) -> Result<()> {
        if !(temperature > 0.0 && temperature.is_finite()) {
            return Err(Error::InvalidInput(format!("log-probs need a temperature above 0, not {temperature}")));
        }
        sequences.iter().try_for_each(|sequence| self.config.check_sequence(sequence))
    }

    async fn breathe(&self, pace: &dyn Pace) -> Result<()> {
        self.kernels.settle().await?;
        pace.breathe().await
    }

    async fn read_all(&self, tensors: &[K::Tensor]) -> Result<Vec<Vec<f32>>> {
        Ok(self.kernels.read(&tensors.iter().collect::<Vec<_>>()).await?)
    }
}

fn require_finite(values: &[f32]) -> Result<()> {
    match values.iter().all(|value| value.is_finite()) {
        true => Ok(()),
        false => Err(Error::Corrupt(
            "the model gave numbers that are not finite: its weights or its adapter are damaged".into(),
        )),
    }
}

#[async_trait(?Send)]
impl<K: Kernels> Policy for Engine<K> {
    fn backend(&self) -> &'static str {
        self.backend
    }

    fn config(&self) -> &ModelConfig {
        &self.config
    }

    fn counters(&self) -> Option<Counters> {
        self.kernels.counters()
    }

    fn start_profile(&self) {
        self.kernels.start_profile();
    }

    async fn finish_profile(&self) -> Result<Vec<KernelTime>> {
        Ok(self.kernels.finish_profile().await?)
    }

    fn set_adapter(&self, adapter: &Adapter) -> Result<()> {
        adapter.check(&self.config)?;
        self.set_working(DeviceAdapter::upload(&self.kernels, adapter));
        self.commit();
        self.gradient.take();
        self.adam.take();
        Ok(())
    }

    async fn adapter(&self) -> Result<Adapter> {
        self.version(Weights::Working).trainable()?.download(&self.kernels, &self.config).await
    }

    fn commit(&self) {
        self.committed.replace(self.version(Weights::Working));
    }

    async fn sample(
        &self,
        requests: &[SampleRequest],
        sampling: &Sampling,
        on_token: OnToken<'_>,
        pace: &dyn Pace,
    ) -> Result<Vec<Sampled>> {
        self.sample_all(requests, sampling, on_token, pace).await
    }

    async fn score(
        &self,
        sequences: &[Sequence],
        weights: Weights,
        temperature: f32,
        pace: &dyn Pace,
    ) -> Result<Vec<TokenScores>> {
        self.check(sequences, temperature)?;
        let version = self.version(weights);
        match version.adapter {
            None => self.base_scores(sequences, &version, temperature, pace).await,
            Some(_) => self.scores(sequences, &version, temperature, pace).await,
        }
    }

    async fn backpropagate(
        &self,
        sequences: &[Sequence],
        temperature: f32,
        slopes: Slopes<'_>,
        pace: &dyn Pace,
    ) -> Result<()> {
        self.check(sequences, temperature)?;
        self.gradient.take();
        let gradient = self.gradient_of(sequences, &self.version(Weights::Working), temperature, slopes, pace).await?;
        self.gradient.replace(Some(Rc::new(gradient)));
        Ok(())
    }

    async fn gradient(&self) -> Result<Adapter> {
        self.kept_gradient()?.download(&self.kernels, &self.config).await
    }

    async fn step(&self, optimizer: &Optimizer) -> Result<f32> {
        let gradient = self.kept_gradient()?;
        self.gradient.take();
        let norm = gradient.norm(&self.kernels).await?;
        if norm.is_finite() {
            let (working, mut adam) = (self.version(Weights::Working), self.adam.borrow_mut());
            let adam = adam.get_or_insert_with(|| Adam::new(&self.kernels, &gradient));
            let step = optimizer.step(adam.steps + 1, norm);
            self.set_working(adam.step(&self.kernels, working.trainable()?, &gradient, &step));
        }
        Ok(norm)
    }

    async fn features(&self, sequences: &[Sequence], pace: &dyn Pace) -> Result<Vec<Vec<f32>>> {
        self.check(sequences, 1.0)?;
        Ok(self.pooled(sequences, pace).await?.iter().map(|features| features.to_vec()).collect())
    }

    async fn project(&self, features: &[Vec<f32>], weights: &[f32]) -> Result<Vec<f32>> {
        if weights.is_empty() || features.iter().any(|features| features.len() != weights.len()) {
            return Err(Error::InvalidInput("the reward head was fitted on a model of another shape".into()));
        }
        if features.is_empty() {
            return Ok(Vec::new());
        }
        let mut matrix = self.kernels.matrix(Format::F32, Precision::Published, 1, weights.len())?;
        self.kernels.write_rows(&mut matrix, 0, bytemuck::cast_slice(weights));
        let layer = Linear { activation: Activation::Identity, weights: &matrix, bias: None, lora: None };
        let features = self.kernels.upload(&features.concat(), features.len(), weights.len());
        Ok(self.read_all(&[self.kernels.linear(&features, &layer, None)]).await?.concat())
    }
}
