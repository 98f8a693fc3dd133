//! Which published tensor goes where, and the check that all of them came.

use std::collections::{BTreeMap, HashMap};

use safetensors::Dtype;
use safetensors::tensor::TensorInfo;
use thumbwheel_kernels::{Format, Kernels, Precision};

use super::stream::Sink;
use crate::engine::weights::{BlockWeights, LAYERS, LayerWeights, ModelWeights};
use crate::{Error, ModelConfig, Projection, Result};

const EMBEDDING: &str = "model.embed_tokens.weight";
const HEAD: &str = "lm_head.weight";
const FINAL_NORM: &str = "model.norm.weight";
const NORMS: [&str; 2] = ["input_layernorm", "post_attention_layernorm"];
const QK_NORMS: [&str; 2] = ["self_attn.q_norm", "self_attn.k_norm"];

fn name(block: usize, path: &str, kind: &str) -> String {
    format!("model.layers.{block}.{path}.{kind}")
}

/// Where a matrix goes among those that it is stacked with.
pub struct Stack {
    /// The name of the first of them.
    name: String,
    first_row: usize,
    rows: usize,
}

pub struct Wanted {
    pub shape: Vec<usize>,
    /// None for a vector.
    stack: Option<Stack>,
    /// Known once a file has listed it.
    format: Option<Format>,
}

/// Every tensor that a model of this config has, by name.
pub fn wanted_tensors(config: &ModelConfig) -> BTreeMap<String, Wanted> {
    let mut wanted = BTreeMap::new();
    let mut want = |name: String, shape: &[usize], stack| {
        wanted.insert(name, Wanted { shape: shape.to_vec(), stack, format: None });
    };
    for table in [EMBEDDING].into_iter().chain((!config.tied_embeddings).then_some(HEAD)) {
        let stack = Stack { name: table.into(), first_row: 0, rows: config.vocabulary };
        want(table.into(), &[config.vocabulary, config.hidden], Some(stack));
    }
    want(FINAL_NORM.into(), &[config.hidden], None);
    for block in 0..config.blocks {
        NORMS.iter().for_each(|norm| want(name(block, norm, "weight"), &[config.hidden], None));
        for norm in QK_NORMS.iter().filter(|_| config.qk_norm) {
            want(name(block, norm, "weight"), &[config.head_dim], None);
        }
        for layer in LAYERS {
            let (rows, mut first_row) = (widths(layer, config).iter().sum(), 0);
            for projection in layer {
                let (outputs, inputs) = projection.shape(config);
                let stack = Stack { name: name(block, layer[0].path(), "weight"), first_row, rows };
                want(name(block, projection.path(), "weight"), &[outputs, inputs], Some(stack));
                if projection.has_bias(config) {
                    want(name(block, projection.path(), "bias"), &[outputs], None);
                }
                first_row += outputs;
            }
        }
    }
    wanted
}

fn widths(layer: &[Projection], config: &ModelConfig) -> Vec<usize> {
    layer.iter().map(|projection| projection.shape(config).0).collect()
}

/// Weights on their way to a device.
pub struct Checkpoint<K: Kernels> {
    pub kernels: K,
    precision: Precision,
    wanted: BTreeMap<String, Wanted>,
    matrices: HashMap<String, (Format, K::Matrix)>,
    vectors: HashMap<String, Vec<f32>>,
}

impl<K: Kernels> Sink for Checkpoint<K> {
    fn expect(&mut self, name: &str, info: &TensorInfo) -> Result<Option<usize>> {
        // As in transformers, tensors that the config has no use for are passed over.
        let Some(wanted) = self.wanted.get_mut(name) else { return Ok(None) };
        let format = match info.dtype {
            Dtype::BF16 => Format::Bf16,
            Dtype::F16 => Format::F16,
            Dtype::F32 => Format::F32,
            other => return Err(Error::Unsupported(format!("{name} is {other}; weights must be bf16, f16 or f32"))),
        };
        if info.shape != wanted.shape {
            let (found, expected) = (&info.shape, &wanted.shape);
            return Err(Error::Corrupt(format!("{name} has shape {found:?}, but config.json calls for {expected:?}")));
        }
        if wanted.format.replace(format).is_some() {
            return Err(Error::Corrupt(format!("{name} is in more than one weights file")));
        }
        let cols = wanted.shape[wanted.shape.len() - 1];
        if let Some(stack) = &wanted.stack {
            match self.matrices.get(&stack.name) {
                Some((others, _)) if *others == format => {}
                Some(_) => return Err(Error::Unsupported(format!("{name} is of another type than its neighbours"))),
                None => {
                    let matrix = self.kernels.matrix(format, self.precision, stack.rows, cols)?;
                    self.matrices.insert(stack.name.clone(), (format, matrix));
                }
            }
        }
        Ok(Some(cols * format.bytes()))
    }

    fn rows(&mut self, name: &str, first_row: usize, bytes: &[u8]) {
        let wanted = &self.wanted[name];
        match &wanted.stack {
            Some(stack) => {
                let (_, matrix) = self.matrices.get_mut(&stack.name).expect("made when it was listed");
                self.kernels.write_rows(matrix, stack.first_row + first_row, bytes);
            }
            None => self.vectors.extend(wanted.format.map(|format| (name.to_owned(), format.decode(bytes)))),
        }
    }
}

impl<K: Kernels> Checkpoint<K> {
    pub fn new(kernels: K, config: &ModelConfig, precision: Precision) -> Self {
        Self { kernels, precision, wanted: wanted_tensors(config), matrices: HashMap::new(), vectors: HashMap::new() }
    }

    /// Every file must have ended whole.
    pub fn finish(self, config: &ModelConfig) -> Result<(K, ModelWeights<K>)> {
        let Self { kernels, wanted, mut matrices, vectors, .. } = self;
        let mut missing = wanted.iter().filter(|(_, wanted)| wanted.format.is_none());
        if let Some((name, _)) = missing.next() {
            return Err(Error::Corrupt(format!("the weights lack {name}, and {} more tensors", missing.count())));
        }
        let mut matrix = |name: &str| matrices.remove(name).expect("none is missing").1;
        let upload = |values: &[f32]| kernels.upload(values, 1, values.len());
        let mut blocks = Vec::new();
        for block in 0..config.blocks {
            let norm = |path| upload(&vectors[&name(block, path, "weight")]);
            let bias = |projection: &Projection| vectors[&name(block, projection.path(), "bias")].clone();
            let layers = LAYERS.map(|layer| LayerWeights {
                matrix: matrix(&name(block, layer[0].path(), "weight")),
                bias: layer[0].has_bias(config).then(|| upload(&layer.iter().flat_map(bias).collect::<Vec<_>>())),
                widths: widths(layer, config),
            });
            let [attention_norm, mlp_norm] = NORMS.map(norm);
            let qk_norms = config.qk_norm.then(|| QK_NORMS.map(norm));
            blocks.push(BlockWeights { attention_norm, mlp_norm, qk_norms, layers: layers.into() });
        }
        let weights = ModelWeights {
            embedding: matrix(EMBEDDING),
            blocks,
            final_norm: upload(&vectors[FINAL_NORM]),
            head: (!config.tied_embeddings).then(|| matrix(HEAD)),
            rotary: kernels.upload(&config.rotary_table(), config.context, config.head_dim),
        };
        Ok((kernels, weights))
    }
}
