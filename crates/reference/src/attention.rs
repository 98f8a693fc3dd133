//! Causal grouped-query attention with rotary positions, over a batch of padded rows and a KV cache.

use burn::tensor::activation::softmax;
use burn::tensor::{Device, Tensor};
use thumbwheel_model::ModelConfig;

use crate::device::{indices, matrix};

/// Added to the score of a key that a query may not see. Finite, since shaders need not honour infinity.
const HIDDEN: f32 = -1e30;
/// Queries are taken this many at a time, to keep their scores within a GPU's limit on one tensor.
const QUERIES_AT_ONCE: usize = 1024;

/// The keys and values so far. Every row has the same slots, and a slot holds a token or padding.
#[derive(Clone, Default)]
pub(crate) struct Cache {
    /// For each block, `[rows, kv_heads, slots, head_dim]` twice.
    blocks: Vec<[Tensor<4>; 2]>,
    holds_token: Vec<Vec<bool>>,
}

impl Cache {
    /// Keeps only `rows`, in that order. A row that is named twice is copied.
    pub fn keep(&mut self, rows: &[usize], device: &Device) {
        let kept = indices(rows.iter().copied(), device);
        for tensor in self.blocks.iter_mut().flatten() {
            *tensor = tensor.clone().select(0, kept.clone());
        }
        self.holds_token = rows.iter().map(|&row| self.holds_token[row].clone()).collect();
    }

    /// The first `slots` of every row.
    pub fn head(&self, slots: usize) -> Self {
        if slots == 0 {
            return Self::default();
        }
        Self {
            blocks: self.blocks.iter().map(|pair| pair.clone().map(|tensor| tensor.narrow(2, 0, slots))).collect(),
            holds_token: self.holds_token.iter().map(|row| row[..slots].to_vec()).collect(),
        }
    }

    fn append(&mut self, block: usize, new: [Tensor<4>; 2]) -> [Tensor<4>; 2] {
        match self.blocks.get_mut(block) {
            None => self.blocks.push(new),
            Some(old) => old.iter_mut().zip(new).for_each(|(old, new)| *old = Tensor::cat(vec![old.clone(), new], 2)),
        }
        self.blocks[block].clone()
    }
}

/// What all blocks share in one pass: where each new token stands, and what it may see.
pub(crate) struct Frame<'a> {
    config: &'a ModelConfig,
    rows: usize,
    /// The length of the longest row. The others are padded at the end.
    pub width: usize,
    /// `[rows, width, 1, head_dim]`.
    cos: Tensor<4>,
    sin: Tensor<4>,
    /// Turns the halves `a | b` of a head into `−b | a`.
    quarter_turn: Tensor<2>,
    /// `[rows, 1, group · width, slots]`, for the `group` query heads that share each key head.
    mask: Tensor<4>,
}

impl<'a> Frame<'a> {
    /// Also gives the new tokens their slots in `cache`.
    pub fn new(config: &'a ModelConfig, tokens: &[&[u32]], cache: &mut Cache, device: &Device) -> Self {
        let (rows, head_dim, half) = (tokens.len(), config.head_dim, config.head_dim / 2);
        let width = tokens.iter().map(|row| row.len()).max().unwrap_or(0);
        cache.holds_token.resize(rows, Vec::new());
        let slots = cache.holds_token[0].len() + width;

        let (mut angles, mut mask) = (Vec::new(), Vec::new());
        for (row, holds_token) in tokens.iter().zip(&mut cache.holds_token) {
            let start = holds_token.iter().filter(|&&held| held).count();
            for at in 0..width {
                holds_token.push(at < row.len());
                mask.extend((0..slots).map(|slot| if holds_token.get(slot) == Some(&true) { 0.0 } else { HIDDEN }));
                angles.extend((0..head_dim).map(|i| (start + at) as f32 * config.rotary_frequencies[i % half]));
            }
        }
        // On the host, because a GPU's sine may be poor at large angles.
        let [cos, sin] = [f32::cos, f32::sin].map(|wave| {
            let values = angles.iter().copied().map(wave).collect();
            matrix(values, [rows * width, head_dim], device).reshape([rows, width, 1, head_dim])
        });
        let mut turn = vec![0.0; head_dim * head_dim];
        for i in 0..half {
            turn[(half + i) * head_dim + i] = -1.0;
            turn[i * head_dim + half + i] = 1.0;
        }
        let quarter_turn = matrix(turn, [head_dim, head_dim], device);
        let mask = matrix(mask, [rows * width, slots], device).reshape([rows, 1, width, slots]);
        Self { config, rows, width, cos, sin, quarter_turn, mask: mask.repeat_dim(2, config.heads / config.kv_heads) }
    }

    /// `query` and `key` have a row for each head of each token; `value` and the result, one for each token.
    pub fn attend(
        &self,
        query: Tensor<2>,
        key: Tensor<2>,
        value: Tensor<2>,
        cache: &mut Cache,
        block: usize,
    ) -> Tensor<2> {
        let (&ModelConfig { heads, kv_heads, head_dim, .. }, rows, width) = (self.config, self.rows, self.width);
        let key = self.rotate(key, kv_heads).swap_dims(1, 2);
        let value = value.reshape([rows, width, kv_heads, head_dim]).swap_dims(1, 2);
        let [keys, values] = cache.append(block, [key, value]);

        // The heads of a group are stacked as further queries, so that their keys need no copy.
        let query = self.rotate(query.div_scalar((head_dim as f32).sqrt()), heads).swap_dims(1, 2);
        let queries = query.reshape([rows, kv_heads, heads / kv_heads * width, head_dim]);
        let parts = queries.split(QUERIES_AT_ONCE, 2).into_iter().zip(self.mask.clone().split(QUERIES_AT_ONCE, 2));
        let attend = |(queries, mask): (Tensor<4>, Tensor<4>)| {
            softmax(queries.matmul(keys.clone().t()) + mask, 3).matmul(values.clone())
        };
        let attended = Tensor::cat(parts.map(attend).collect(), 2).reshape([rows, heads, width, head_dim]);
        attended.swap_dims(1, 2).reshape([rows * width, heads * head_dim])
    }

    fn rotate(&self, x: Tensor<2>, heads: usize) -> Tensor<4> {
        let shape = [self.rows, self.width, heads, self.config.head_dim];
        let turned = x.clone().matmul(self.quarter_turn.clone());
        x.reshape(shape) * self.cos.clone() + turned.reshape(shape) * self.sin.clone()
    }
}

/// Cuts `items` into runs whose padded batch stays small. An item that is longer than that goes alone.
pub(crate) fn batches<T>(mut items: &[T], length: impl Fn(&T) -> usize) -> Vec<&[T]> {
    const MOST_TOKENS: usize = 1024;
    let mut batches = Vec::new();
    while !items.is_empty() {
        let mut longest = 0;
        let fits = |(item, count): &(&T, usize)| {
            longest = length(item).max(longest);
            longest * count <= MOST_TOKENS
        };
        let (batch, rest) = items.split_at(items.iter().zip(1..).take_while(fits).count().max(1));
        batches.push(batch);
        items = rest;
    }
    batches
}
