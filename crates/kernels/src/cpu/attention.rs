//! Rotary grouped-query attention over a KV cache, forward beside backward.
//!
//! The query heads that share a key head are the rows of one small product, so each key is read once for all of them.

use std::ops::Range;

use super::activation::scale;
use super::threads::{Split, share};
use super::view::{View, ViewMut};
use super::{Cpu, Tensor};
use crate::{Attention, AttentionPass, Row, Shaped};

const QUERY: usize = 0;
const KEY: usize = 1;

/// Each span's slots, and its columns in the row's scores.
fn spans(row: &Row) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    row.spans.iter().filter(|span| !span.is_empty()).scan(0, |end, span| {
        *end += span.len();
        Some((span.start as usize..span.end as usize, *end - span.len()..*end))
    })
}

fn attended(row: &Row) -> usize {
    row.spans.iter().map(Range::len).sum()
}

/// Turns one head by its position's angles, or back if `direction` is −1.
fn rotate(head: &mut [f32], angles: &[f32], direction: f32) {
    let ((first, second), (cos, sin)) = (head.split_at_mut(angles.len() / 2), angles.split_at(angles.len() / 2));
    for (((first, second), cos), sin) in first.iter_mut().zip(second).zip(cos).zip(sin) {
        let sin = sin * direction;
        (*first, *second) = (*first * cos - *second * sin, *second * cos + *first * sin);
    }
}

/// Where one key head's group sits in the rows of each tensor.
struct Group {
    queries: Range<usize>,
    keys: Range<usize>,
    values: Range<usize>,
}

impl Attention<'_, Cpu> {
    fn query_width(&self) -> usize {
        self.heads * self.head_dim
    }

    fn key_width(&self) -> usize {
        self.kv_heads * self.head_dim
    }

    fn groups(&self) -> impl Iterator<Item = Group> {
        let (size, width, values) = (self.head_dim, self.query_width() / self.kv_heads, self.key_width());
        (0..self.kv_heads).map(move |head| Group {
            queries: head * width..(head + 1) * width,
            keys: head * size..(head + 1) * size,
            values: values + head * size..values + (head + 1) * size,
        })
    }

    fn score_scale(&self) -> f32 {
        (self.head_dim as f32).sqrt().recip()
    }

    fn work(&self, rows: &[Row]) -> usize {
        rows.iter().map(attended).sum::<usize>().saturating_mul(4 * self.query_width())
    }
}

impl Cpu {
    /// Normalises and rotates `heads`, which are queries or keys as `kind` says.
    fn place(&self, heads: &mut [f32], kind: usize, spec: &Attention<Self>, row: &Row) {
        for head in heads.chunks_exact_mut(spec.head_dim) {
            if let Some(norms) = spec.qk_norm {
                self.normalize(head, norms[kind]);
            }
            rotate(head, spec.rotary.row(row.position as usize), 1.0);
        }
    }

    fn place_backward(&self, raw: &[f32], gradient: &mut [f32], kind: usize, spec: &Attention<Self>, row: &Row) {
        for (raw, gradient) in raw.chunks_exact(spec.head_dim).zip(gradient.chunks_exact_mut(spec.head_dim)) {
            rotate(gradient, spec.rotary.row(row.position as usize), -1.0);
            if let Some(norms) = spec.qk_norm {
                self.normalize_backward(raw, norms[kind], gradient);
            }
        }
    }

    fn placed_queries(&self, qkv: &Tensor, spec: &Attention<Self>, rows: &[Row]) -> Tensor {
        let mut queries = Tensor::zeros(rows.len(), spec.query_width());
        for ((query, raw), row) in queries.each_row_mut().zip(qkv.each_row()).zip(rows) {
            query.copy_from_slice(&raw[..spec.query_width()]);
            self.place(query, QUERY, spec, row);
        }
        queries
    }

    /// Each of `heads` against each slot of `cached` that the row attends to.
    fn against_slots(&self, heads: View, cached: View, row: &Row, scores: &mut Vec<f32>) {
        scores.clear();
        scores.resize(heads.rows * attended(row), 0.0);
        for (slots, cols) in spans(row) {
            self.routines.project(ViewMut::of(scores, attended(row)).cols(cols), heads, cached.rows(slots));
        }
    }

    /// Adds to each head of `out` the slots of `cached`, weighted by its row of `weights`.
    fn mix_slots(&self, out: &mut [f32], weights: &[f32], cached: View, row: &Row) {
        for (slots, cols) in spans(row) {
            let weights = View::of(weights, attended(row)).cols(cols);
            self.routines.combine(ViewMut::of(out, cached.cols), weights, cached.rows(slots));
        }
    }

    fn probabilities(&self, queries: View, keys: View, spec: &Attention<Self>, row: &Row, scores: &mut Vec<f32>) {
        self.against_slots(queries, keys, row, scores);
        for head in scores.chunks_exact_mut(attended(row)) {
            let terms = self.routines.softmax_terms(head, spec.score_scale(), f32::MIN);
            scale(head, terms.sum.recip());
        }
    }

    pub(super) fn attend(&self, qkv: &Tensor, spec: &Attention<Self>, rows: &[Row], cache: &mut Tensor) -> Tensor {
        assert_eq!(qkv.rows(), rows.len());
        for (raw, row) in qkv.each_row().zip(rows) {
            let slot = cache.row_mut(row.slot as usize);
            slot.copy_from_slice(&raw[spec.query_width()..]);
            self.place(&mut slot[..spec.key_width()], KEY, spec, row);
        }
        let (queries, cache) = (self.placed_queries(qkv, spec, rows), cache.view());
        let mut out = Tensor::zeros(rows.len(), spec.query_width());
        let width = spec.query_width() / spec.kv_heads;
        // Later rows attend to more, so halves of the rows would be unequal; but a few rows cannot be halved at all.
        let by_heads = rows.len() == 1 || spec.kv_heads.is_multiple_of(2);
        let split = if by_heads { Split::Cols(width) } else { Split::Rows(1) };
        share(out.view_mut(), split, spec.work(rows), &|mut out, part| {
            let (own_rows, own_cols) = if by_heads { (0..rows.len(), part) } else { (part, 0..spec.query_width()) };
            let mut scores = Vec::new();
            for group in spec.groups().filter(|group| own_cols.contains(&group.queries.start)) {
                for (local, index) in own_rows.clone().enumerate() {
                    let heads = View::of(&queries.row(index)[group.queries.clone()], spec.head_dim);
                    self.probabilities(heads, cache.cols(group.keys.clone()), spec, &rows[index], &mut scores);
                    let out = &mut out.row(local)[group.queries.start - own_cols.start..][..width];
                    self.mix_slots(out, &scores, cache.cols(group.values.clone()), &rows[index]);
                }
            }
        });
        out
    }

    pub(super) fn attend_backward(&self, pass: &AttentionPass<Self>, d_out: &Tensor, d_cache: &mut Tensor) -> Tensor {
        let (spec, rows, cache) = (pass.spec, pass.layout, pass.cache.view());
        let queries = self.placed_queries(pass.qkv, spec, rows);
        let mut d_qkv = Tensor::zeros(pass.qkv.rows(), pass.qkv.cols());
        let (mut weights, mut d_scores) = (Vec::new(), Vec::new());
        for group in spec.groups() {
            let (keys, values) = (cache.cols(group.keys.clone()), cache.cols(group.values.clone()));
            for (index, row) in rows.iter().enumerate() {
                let heads = View::of(&queries.row(index)[group.queries.clone()], spec.head_dim);
                let d_heads = View::of(&d_out.row(index)[group.queries.clone()], spec.head_dim);
                self.probabilities(heads, keys, spec, row, &mut weights);
                self.against_slots(d_heads, values, row, &mut d_scores);
                let count = attended(row);
                for (d_scores, weights) in d_scores.chunks_exact_mut(count).zip(weights.chunks_exact(count)) {
                    let (mean, score_scale) = (self.routines.dot(d_scores, weights), spec.score_scale());
                    for (d_score, weight) in d_scores.iter_mut().zip(weights) {
                        *d_score = weight * (*d_score - mean) * score_scale;
                    }
                }
                self.mix_slots(&mut d_qkv.row_mut(index)[group.queries.clone()], &d_scores, keys, row);
                for (slots, cols) in spans(row) {
                    for (part, factors, source) in [(&group.keys, &d_scores, heads), (&group.values, &weights, d_heads)]
                    {
                        let target = d_cache.view_mut().rows(slots.clone()).cols(part.clone());
                        self.routines.combine(target, View::of(factors, count).cols(cols.clone()).transposed(), source);
                    }
                }
            }
        }
        for ((gradient, raw), row) in d_qkv.each_row_mut().zip(pass.qkv.each_row()).zip(rows) {
            let (d_query, d_slot) = gradient.split_at_mut(spec.query_width());
            d_slot.copy_from_slice(d_cache.row(row.slot as usize));
            self.place_backward(raw, d_query, QUERY, spec, row);
            self.place_backward(&raw[spec.query_width()..], &mut d_slot[..spec.key_width()], KEY, spec, row);
        }
        d_qkv
    }
}
