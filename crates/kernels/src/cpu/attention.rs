//! Rotary grouped-query attention over a KV cache, forward beside backward.
//!
//! The query heads that share a key head, over a run of neighbouring tokens, are the rows of one product. So each key is
//! read once for all of them.

use std::ops::Range;

use super::activation::scale;
use super::profile::{Work, timer};
use super::threads::{Split, each, share};
use super::view::{View, ViewMut};
use super::{Cpu, Tensor};
use crate::{Attention, AttentionPass, Row, Shaped};

const QUERY: usize = 0;
const KEY: usize = 1;
/// A run wastes half its length in masked scores for each row.
const LONGEST_RUN: usize = 16;
/// A lone row is bound by reading the cache. It takes all its heads through this many slots at a time, so that it reads
/// memory in order.
const SLOTS_AT_ONCE: usize = 48;

/// Each span's slots, and its columns in the row's scores.
fn spans(row: &Row) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    row.spans.iter().filter(|span| !span.is_empty()).scan(0, |end, span| {
        *end += span.len();
        Some((span.start as usize..span.end as usize, *end - span.len()..*end))
    })
}

/// [`spans`], in short pieces if several groups share them.
fn pieces(row: &Row, groups: usize) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    spans(row).flat_map(move |(slots, cols)| {
        let size = if groups > 1 { SLOTS_AT_ONCE } else { slots.len() };
        (0..slots.len()).step_by(size).map(move |skipped| {
            let end = slots.len().min(skipped + size);
            (slots.start + skipped..slots.start + end, cols.start + skipped..cols.start + end)
        })
    })
}

fn attended(row: &Row) -> usize {
    row.spans.iter().map(Range::len).sum()
}

/// Whether `next` attends to the slots that `row` does, in the same order, before any others.
fn extends(row: &Row, next: &Row) -> bool {
    let last = row.spans.iter().rposition(|span| !span.is_empty()).unwrap_or(0);
    let (span, grown) = (&row.spans[last], &next.spans[last]);
    row.spans[..last] == next.spans[..last] && span.start == grown.start && span.end <= grown.end
}

/// Cuts `within` into runs of rows that each extend the one before.
fn runs(rows: &[Row], within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let lengths = rows[within.clone()].chunk_by(extends).flat_map(|run| run.chunks(LONGEST_RUN)).map(<[Row]>::len);
    lengths.scan(within.start, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

/// Turns one head by its position's angles, or back if `direction` is −1.
fn rotate(head: &mut [f32], angles: &[f32], direction: f32) {
    let ((first, second), (cos, sin)) = (head.split_at_mut(angles.len() / 2), angles.split_at(angles.len() / 2));
    for (((first, second), cos), sin) in first.iter_mut().zip(second).zip(cos).zip(sin) {
        let sin = sin * direction;
        (*first, *second) = (*first * cos - *second * sin, *second * cos + *first * sin);
    }
}

impl Attention<'_, Cpu> {
    fn query_width(&self) -> usize {
        self.heads * self.head_dim
    }

    fn key_width(&self) -> usize {
        self.kv_heads * self.head_dim
    }

    /// The query heads that share a key head are a group.
    fn group_width(&self) -> usize {
        self.query_width() / self.kv_heads
    }

    /// The keys and the values of `groups`.
    fn cached<'a>(&self, cache: &'a Tensor, groups: Range<usize>) -> [View<'a>; 2] {
        let (start, end) = (groups.start * self.head_dim, groups.end * self.head_dim);
        [0, self.key_width()].map(|first| cache.view().cols(first + start..first + end))
    }

    fn score_scale(&self) -> f32 {
        (self.head_dim as f32).sqrt().recip()
    }

    /// The multiply-adds of one product with the keys or the values.
    fn work(&self, rows: &[Row]) -> usize {
        rows.iter().map(attended).sum::<usize>().saturating_mul(self.query_width())
    }

    fn profiled(&self, name: &str, rows: &[Row], products: u64) -> Work {
        let cached = 2 * self.key_width() * rows.iter().map(attended).max().unwrap_or(0);
        let moved = Work::moving(name, cached + 2 * rows.len() * self.query_width());
        Work { multiply_adds: products * self.work(rows) as u64, ..moved }
    }

    /// A row for each head of `groups` in `rows` of `source`. There is one group, or one row.
    fn heads_of(&self, source: &Tensor, rows: Range<usize>, groups: Range<usize>) -> Tensor {
        let cols = groups.start * self.group_width()..groups.end * self.group_width();
        let mut heads = Tensor::zeros(rows.len() * cols.len() / self.head_dim, self.head_dim);
        for (row, heads) in rows.zip(heads.chunks_exact_mut(cols.len())) {
            heads.copy_from_slice(&source.row(row)[cols.clone()]);
        }
        heads
    }
}

/// Undoes [`Attention::heads_of`].
fn put_heads(heads: &Tensor, mut target: ViewMut) {
    for (row, heads) in heads.chunks_exact(target.cols).enumerate() {
        target.row(row).copy_from_slice(heads);
    }
}

/// Part `index` of things of equal `size`.
fn part(index: usize, size: usize) -> Range<usize> {
    index * size..(index + 1) * size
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

    /// Each of `heads` against its group's part of each slot of `cached` that `last` attends to.
    fn against_slots(&self, heads: &Tensor, cached: View, last: &Row) -> Tensor {
        let (mut scores, groups) = (Tensor::zeros(heads.rows(), attended(last)), cached.cols / heads.cols());
        for (slots, cols) in pieces(last, groups) {
            for group in 0..groups {
                let (own, cached) = (part(group, heads.rows() / groups), cached.cols(part(group, heads.cols())));
                let scores = scores.view_mut().rows(own.clone()).cols(cols.clone());
                self.routines.project(scores, heads.view().rows(own), cached.rows(slots.clone()));
            }
        }
        scores
    }

    /// For each row of `weights`, its group's part of the slots of `cached`, weighted by it.
    fn mix_slots(&self, weights: &Tensor, cached: View, head_dim: usize, last: &Row) -> Tensor {
        let (mut mixed, groups) = (Tensor::zeros(weights.rows(), head_dim), cached.cols / head_dim);
        for (slots, cols) in pieces(last, groups) {
            for group in 0..groups {
                let (own, cached) = (part(group, weights.rows() / groups), cached.cols(part(group, head_dim)));
                let weights = weights.view().rows(own.clone()).cols(cols.clone());
                self.routines.combine(mixed.view_mut().rows(own), weights, cached.rows(slots.clone()));
            }
        }
        mixed
    }

    /// Over the slots of the run's last row, with zeros where an earlier row does not attend.
    fn probabilities(&self, queries: &Tensor, keys: View, spec: &Attention<Self>, run: &[Row]) -> Tensor {
        let mut scores = self.against_slots(queries, keys, &run[run.len() - 1]);
        for (index, head) in scores.each_row_mut().enumerate() {
            let (seen, masked) = head.split_at_mut(attended(&run[index * run.len() / queries.rows()]));
            let terms = self.routines.softmax_terms(seen, spec.score_scale(), f32::MIN);
            scale(seen, terms.sum.recip());
            masked.fill(0.0);
        }
        scores
    }

    pub(super) fn attend(&self, qkv: &Tensor, spec: &Attention<Self>, rows: &[Row], cache: &mut Tensor) -> Tensor {
        assert_eq!(qkv.rows(), rows.len());
        let _timing = timer(|| spec.profiled("attention", rows, 2));
        for (raw, row) in qkv.each_row().zip(rows) {
            let slot = cache.row_mut(row.slot as usize);
            slot.copy_from_slice(&raw[spec.query_width()..]);
            self.place(&mut slot[..spec.key_width()], KEY, spec, row);
        }
        let (queries, cache, width) = (self.placed_queries(qkv, spec, rows), &*cache, spec.group_width());
        let mut out = Tensor::zeros(rows.len(), spec.query_width());
        // Later rows attend to more, so halves of the rows would be unequal; but one row cannot be halved at all.
        let by_heads = rows.len() == 1 || spec.kv_heads.is_multiple_of(2);
        let split = if by_heads { Split::Cols(width) } else { Split::Rows(1) };
        share(out.view_mut(), split, spec.work(rows).saturating_mul(4), &|mut out, part| {
            let (own_rows, own_cols) = if by_heads { (0..rows.len(), part) } else { (part, 0..spec.query_width()) };
            let own_groups = own_cols.start / width..own_cols.end / width;
            for run in runs(rows, own_rows.clone()) {
                let together = if run.len() == 1 { own_groups.len() } else { 1 };
                for groups in own_groups.clone().step_by(together).map(|first| first..first + together) {
                    let [keys, values] = spec.cached(cache, groups.clone());
                    let heads = spec.heads_of(&queries, run.clone(), groups.clone());
                    let weights = self.probabilities(&heads, keys, spec, &rows[run.clone()]);
                    let target = out.reborrow().rows(run.start - own_rows.start..run.end - own_rows.start);
                    let target =
                        target.cols(groups.start * width - own_cols.start..groups.end * width - own_cols.start);
                    put_heads(&self.mix_slots(&weights, values, spec.head_dim, &rows[run.end - 1]), target);
                }
            }
        });
        out
    }

    pub(super) fn attend_backward(&self, pass: &AttentionPass<Self>, d_out: &Tensor, d_cache: &mut Tensor) -> Tensor {
        let (spec, rows) = (pass.spec, pass.layout);
        let _timing = timer(|| spec.profiled("attention backward", rows, 5));
        let queries = self.placed_queries(pass.qkv, spec, rows);
        let mut d_qkv = Tensor::zeros(pass.qkv.rows(), pass.qkv.cols());
        let (mut d_queries, (mut d_keys, mut d_values)) =
            (d_qkv.view_mut(), d_cache.view_mut().split_cols(spec.key_width()));
        let mut tasks = Vec::new();
        for group in 0..spec.kv_heads {
            let (own_queries, own_keys, own_values);
            (own_queries, d_queries) = d_queries.split_cols(spec.group_width());
            (own_keys, d_keys) = d_keys.split_cols(spec.head_dim);
            (own_values, d_values) = d_values.split_cols(spec.head_dim);
            tasks.push((group, [own_queries, own_keys, own_values]));
        }
        each(&mut tasks, &|(group, gradients)| self.group_backward(pass, *group, &queries, d_out, gradients));

        for ((gradient, raw), row) in d_qkv.each_row_mut().zip(pass.qkv.each_row()).zip(rows) {
            let (d_query, d_slot) = gradient.split_at_mut(spec.query_width());
            d_slot.copy_from_slice(d_cache.row(row.slot as usize));
            self.place_backward(raw, d_query, QUERY, spec, row);
            self.place_backward(&raw[spec.query_width()..], &mut d_slot[..spec.key_width()], KEY, spec, row);
        }
        d_qkv
    }

    fn group_backward(
        &self,
        pass: &AttentionPass<Self>,
        group: usize,
        queries: &Tensor,
        d_out: &Tensor,
        [d_queries, d_keys, d_values]: &mut [ViewMut; 3],
    ) {
        let (spec, rows) = (pass.spec, pass.layout);
        let [keys, values] = spec.cached(pass.cache, group..group + 1);
        for run in runs(rows, 0..rows.len()) {
            let [heads, d_heads] = [queries, d_out].map(|source| spec.heads_of(source, run.clone(), group..group + 1));
            let (weights, last) = (self.probabilities(&heads, keys, spec, &rows[run.clone()]), &rows[run.end - 1]);
            let mut d_scores = self.against_slots(&d_heads, values, last);
            for (d_scores, weights) in d_scores.each_row_mut().zip(weights.each_row()) {
                let (mean, score_scale) = (self.routines.dot(d_scores, weights), spec.score_scale());
                for (d_score, weight) in d_scores.iter_mut().zip(weights) {
                    *d_score = weight * (*d_score - mean) * score_scale;
                }
            }
            put_heads(&self.mix_slots(&d_scores, keys, spec.head_dim, last), d_queries.reborrow().rows(run));
            for (target, factors, source) in [(&mut *d_keys, d_scores, heads), (&mut *d_values, weights, d_heads)] {
                let factors = Tensor::transposed(factors.view());
                for (slots, cols) in spans(last) {
                    self.routines.combine(target.reborrow().rows(slots), factors.view().rows(cols), source.view());
                }
            }
        }
    }
}
