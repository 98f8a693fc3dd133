//! Attention over a KV cache.

use std::ops::Range;

use super::memory::{Block, Tensor};
use super::shaders::Shader;
use super::stream::{Shape, Work, params};
use super::tuning::{DECODE_ATTENTION_TEAM, FEW_ROWS, PREFILL_ATTENTION_TEAM};
use super::{Form, Gpu};
use crate::{Attention, AttentionPass, MAX_HEAD_DIM, Row};

/// The most pieces that one thread of a software adapter walks through alone. Mesa 22's lavapipe silently ends a
/// thread's loops after 65,535 turns in all.
const LONGEST_WALK: usize = 32_768;

pub struct Layout {
    /// A `Place` of rotary.wgsl for each row.
    places: Block,
    rows: usize,
    positions: usize,
    /// Every slot that some row attends to, in order.
    attended: Vec<Range<u32>>,
    /// How many slots the rows attend to: in all, and at most.
    pairs: u64,
    longest: usize,
    /// No row attends to another, so the cache can be filled while it is read.
    is_independent: bool,
}

impl Layout {
    /// For a kernel that takes so many `products` of heads for each pair of a query and a slot.
    fn work(&self, out: &Tensor, cache: &Tensor, products: u64) -> Work {
        let slots: u64 = self.attended.iter().map(|span| span.len() as u64).sum();
        Work {
            shape: Shape::Attention { rows: self.rows, slots: self.longest },
            bytes: 2 * out.block.bytes() + 4 * slots * cache.cols as u64,
            multiply_adds: products * self.pairs * out.cols as u64,
        }
    }
}

fn union(rows: &[Row]) -> Vec<Range<u32>> {
    let mut spans: Vec<_> = rows.iter().flat_map(|row| row.spans.clone()).filter(|span| !span.is_empty()).collect();
    spans.sort_unstable_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}

/// How many values of a head the shaders load at once. The rotation pairs its two halves.
fn piece_width(head_dim: usize) -> usize {
    if head_dim.is_multiple_of(8) { 4 } else { 1 }
}

/// Checks the shapes, and gives the shader and its parameters.
fn prepare(qkv: &Tensor, spec: &Attention<Gpu>, layout: &Layout, cache: &Tensor) -> (Shader, [u32; 13]) {
    let Attention { heads, kv_heads, head_dim, rotary, qk_norm } = *spec;
    assert!(head_dim.is_multiple_of(2) && head_dim <= MAX_HEAD_DIM, "heads of {head_dim} values");
    assert!(heads.is_multiple_of(kv_heads), "{heads} heads do not share {kv_heads} keys evenly");
    qkv.expect_shape(layout.rows, (heads + 2 * kv_heads) * head_dim);
    cache.expect_shape(cache.rows.max(layout.attended.last().map_or(0, |s| s.end as usize)), 2 * kv_heads * head_dim);
    rotary.expect_shape(rotary.rows.max(layout.positions), head_dim);
    qk_norm.iter().flatten().for_each(|norm| norm.weight.expect_shape(1, head_dim));

    let pieces = |cols: usize| cols.next_multiple_of(4) / piece_width(head_dim);
    let [q_epsilon, k_epsilon] = qk_norm.map_or([0.0; 2], |norms| norms.map(|norm| norm.epsilon));
    let params = params![
        layout.rows,
        heads,
        kv_heads,
        head_dim / piece_width(head_dim),
        head_dim as f32,
        pieces(qkv.cols),
        pieces(heads * head_dim),
        pieces(cache.cols),
        pieces(head_dim),
        qk_norm.is_some(),
        q_epsilon,
        k_epsilon,
        layout.is_independent,
    ];
    (Shader::Attention { in_quads: piece_width(head_dim) == 4 }, params)
}

/// What rotary.wgsl reads to rotate a head.
fn rotation_inputs<'a>(qkv: &'a Tensor, spec: &Attention<'a, Gpu>, layout: &'a Layout) -> [Option<&'a Block>; 5] {
    let [q_norm, k_norm] = [0, 1].map(|which| spec.qk_norm.map(|norms| &norms[which].weight.block));
    [Some(&layout.places), Some(&qkv.block), Some(&spec.rotary.block), q_norm, k_norm]
}

impl Gpu {
    pub(super) fn new_layout(&self, rows: &[Row]) -> Layout {
        let place = |row: &Row| {
            let [a, b, c] = &row.spans;
            [a.start, b.start, c.start, row.position, a.len() as u32, b.len() as u32, c.len() as u32, row.slot]
        };
        let places: Vec<[u32; 8]> = rows.iter().map(place).collect();
        let lengths = || rows.iter().map(|row| row.spans.iter().map(|span| span.len()).sum::<usize>());
        let own_slots_in = |span: &Range<u32>| rows.iter().filter(|row| span.contains(&row.slot)).count();
        Layout {
            places: self.stream.upload(bytemuck::cast_slice(&places)),
            rows: rows.len(),
            positions: rows.iter().map(|row| row.position as usize + 1).max().unwrap_or(0),
            attended: union(rows),
            pairs: lengths().map(|length| length as u64).sum(),
            longest: lengths().max().unwrap_or(0),
            is_independent: rows.iter().all(|row| row.spans.iter().map(own_slots_in).sum::<usize>() == 1),
        }
    }

    fn attention_form(&self, spec: &Attention<Gpu>, layout: &Layout) -> Form {
        let terms = layout.longest.max(layout.rows * spec.heads / spec.kv_heads);
        let walk = terms * spec.head_dim / piece_width(spec.head_dim);
        let plainest = if self.is_software() && walk > LONGEST_WALK { Form::Cooperative } else { Form::BarrierFree };
        self.forms().reductions.max(plainest)
    }

    pub(super) fn attend(&self, qkv: &Tensor, spec: &Attention<Gpu>, layout: &Layout, cache: &Tensor) -> Tensor {
        let (shader, params) = prepare(qkv, spec, layout, cache);
        let form = self.attention_form(spec, layout);
        let out = self.padded(qkv.rows, spec.heads * spec.head_dim);
        let queries = self.unwritten(out.rows, out.cols);
        let (reads, writes) = (rotation_inputs(qkv, spec, layout), [&out.block, &cache.block, &queries.block]);
        if !layout.is_independent {
            let pieces = qkv.rows * spec.kv_heads * spec.head_dim / piece_width(spec.head_dim);
            let work = Work::moving(2 * 4 * qkv.rows as u64 * cache.cols as u64);
            self.stream.dispatch_work(work, shader.barrier_free("fill_cache"), pieces, &params, &reads, &writes);
        }
        let kernel = if form != Form::BarrierFree && piece_width(spec.head_dim) == 4 {
            let team = if qkv.rows <= FEW_ROWS { DECODE_ATTENTION_TEAM } else { PREFILL_ATTENTION_TEAM };
            form.kernel_of(team, Shader::AttentionTiled, "forward_tiled")
        } else {
            form.kernel(shader, "forward")
        };
        let work = layout.work(&out, cache, 2);
        self.stream.dispatch_work(work, kernel, qkv.rows * spec.heads, &params, &reads, &writes);
        self.charge_attention(layout, &out);
        out
    }

    pub(super) fn attention_gradient(&self, forward: &AttentionPass<Gpu>, d_out: &Tensor, d_cache: &Tensor) -> Tensor {
        let AttentionPass { qkv, spec, layout, cache, out } = *forward;
        let (shader, params) = prepare(qkv, spec, layout, cache);
        let form = self.attention_form(spec, layout);
        out.expect_shape(qkv.rows, spec.heads * spec.head_dim);
        d_out.expect_shape(out.rows, out.cols);
        // For its checks: the gradient's cache may have fewer slots than the forward pass's.
        prepare(qkv, spec, layout, d_cache);
        let dispatch = |work, kernel, items, reads: &[_], writes: &[_]| {
            self.stream.dispatch_work(work, kernel, items, &params, reads, writes);
        };
        let copying = |tensor: &Tensor| Work::moving(2 * tensor.block.bytes());

        let query_heads = qkv.rows * spec.heads;
        let [queries, d_queries] = [(); 2].map(|()| self.unwritten(out.rows, out.cols));
        let summaries = self.unwritten(query_heads, 4);
        let slots: Vec<u32> = layout.attended.iter().cloned().flatten().collect();
        let listed = self.stream.upload(bytemuck::cast_slice(&slots));
        let d_qkv = self.padded(qkv.rows, qkv.cols);
        let rotation = rotation_inputs(qkv, spec, layout);

        let pieces = out.rows * out.cols / piece_width(spec.head_dim);
        dispatch(copying(out), shader.barrier_free("rotate_queries"), pieces, &rotation, &[&queries.block]);

        // The cache and the queries are only read, but through the bindings that the forward pass writes.
        let reads = [&layout.places, &d_out.block, &out.block].map(Some);
        let writes = [&d_queries.block, &cache.block, &queries.block, &summaries.block];
        dispatch(layout.work(out, cache, 3), form.kernel(shader, "backward_queries"), query_heads, &reads, &writes);
        self.charge_attention(layout, out);

        let reads = [&layout.places, &d_out.block, &summaries.block, &listed].map(Some);
        let writes = [&d_cache.block, &cache.block, &queries.block];
        let cache_heads = slots.len() * 2 * spec.kv_heads;
        dispatch(layout.work(out, cache, 4), form.kernel(shader, "backward_cache"), cache_heads, &reads, &writes);
        self.charge_attention(layout, out);

        let reads = [&rotation[..], &[Some(&d_queries.block), Some(&d_cache.block)]].concat();
        let all_heads = qkv.rows * qkv.cols / spec.head_dim;
        dispatch(copying(qkv), shader.barrier_free("rotate_backward"), all_heads, &reads, &[&d_qkv.block]);
        d_qkv
    }

    /// Each multiply-add here has a load of its own, so it counts as several.
    fn charge_attention(&self, layout: &Layout, out: &Tensor) {
        self.stream.charge(8 * layout.pairs * out.cols as u64);
    }
}
