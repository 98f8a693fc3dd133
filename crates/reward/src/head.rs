//! A fitted head: scoring on the device, and its file.

use std::collections::HashMap;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use thumbwheel_model::{Error, ModelConfig, Pace, Policy, Result, Sequence};

const VERSION_KEY: &str = "thumbwheel_reward_head";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct RewardHead {
    pub(crate) weights: Vec<f32>,
    pub(crate) bias: f32,
}

pub(crate) fn logistic(x: f32) -> f32 {
    0.5 + 0.5 * (0.5 * x).tanh()
}

impl RewardHead {
    /// Beside an adapter's files, where PEFT ignores it.
    pub const FILE_NAME: &str = "reward_head.safetensors";

    /// The log-odds that each reply is liked. Unlike the probability it does not flatten out, so it is what GRPO climbs.
    pub async fn log_odds(&self, policy: &dyn Policy, sequences: &[Sequence], pace: &dyn Pace) -> Result<Vec<f32>> {
        let features = policy.features(sequences, pace).await?;
        Ok(policy.project(&features, &self.weights).await?.into_iter().map(|score| score + self.bias).collect())
    }

    /// The probability that each reply is liked, were likes and dislikes equally common.
    pub async fn probabilities(
        &self,
        policy: &dyn Policy,
        sequences: &[Sequence],
        pace: &dyn Pace,
    ) -> Result<Vec<f32>> {
        Ok(self.log_odds(policy, sequences, pace).await?.into_iter().map(logistic).collect())
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let tensors = [("weight", self.weights.as_slice()), ("bias", std::slice::from_ref(&self.bias))];
        let views = tensors.map(|(name, values)| {
            (name, TensorView::new(Dtype::F32, vec![values.len()], bytemuck::cast_slice(values)).expect("sizes agree"))
        });
        let version = HashMap::from([(VERSION_KEY.to_owned(), FORMAT_VERSION.to_string())]);
        safetensors::serialize(views, Some(version)).expect("two plain tensors")
    }

    pub fn from_bytes(bytes: &[u8], config: &ModelConfig) -> Result<Self> {
        let corrupt =
            |cause: &dyn std::fmt::Display| Error::Corrupt(format!("{} is damaged: {cause}", Self::FILE_NAME));
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|error| corrupt(&error))?;
        match header.metadata().as_ref().and_then(|notes| notes.get(VERSION_KEY)?.parse::<u32>().ok()) {
            Some(FORMAT_VERSION) => {}
            Some(other) => {
                return Err(Error::Unsupported(format!("the reward head has format version {other}. Upgrade")));
            }
            None => return Err(corrupt(&"it has no format version")),
        }
        let file = SafeTensors::deserialize(bytes).map_err(|error| corrupt(&error))?;
        let read = |name: &str| {
            let tensor = file.tensor(name).map_err(|error| corrupt(&error))?;
            let values: Vec<f32> = bytemuck::pod_collect_to_vec(tensor.data());
            let sound =
                tensor.dtype() == Dtype::F32 && !values.is_empty() && values.iter().all(|value| value.is_finite());
            if sound { Ok(values) } else { Err(corrupt(&format!("its {name} is not finite f32"))) }
        };
        let head = Self { weights: read("weight")?, bias: read("bias")?[0] };
        if head.weights.len() != config.feature_width() {
            return Err(Error::Unsupported("the reward head was fitted on a model of another shape".into()));
        }
        Ok(head)
    }
}
