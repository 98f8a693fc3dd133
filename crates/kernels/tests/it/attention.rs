//! Attention over trees of sequences that share prefixes, fed through in chunks.

use std::ops::Range;

use rand::Rng;
use thumbwheel_kernels::{Attention, AttentionPass, Kernels, MAX_HEAD_DIM, Norm, Row};

use crate::support::{Device, Pcg64, for_cases, seeded, size};
use crate::table::{Table, assert_gradient, dot, log_softmax, rms_norm, rms_norm_backward};

/// For q and for k.
const EPSILONS: [f32; 2] = [0.01, 0.03];

#[derive(Clone)]
struct Case {
    heads: usize,
    kv_heads: usize,
    head_dim: usize,
    rotary: Table,
    /// The weights for q and for k, as two rows.
    qk_norm: Option<Table>,
    rows: Vec<Row>,
    chunks: Vec<Range<usize>>,
    qkv: Table,
    d_out: Table,
    /// What the cache holds at first: rubbish that must be neither used nor disturbed.
    stale: Table,
}

/// A shared prefix, prompts that follow it, and replies to those, with gaps between their slots. The replies come
/// last, a token of each in turn. Also returns how many there are.
fn tree(rng: &mut Pcg64, shared: u32, longest: u32) -> (Vec<Row>, usize) {
    let mut free = 0;
    let mut sequence = |rng: &mut Pcg64, before: [Range<u32>; 2], length: u32| {
        let start = free + rng.random_range(0..3);
        free = start + length;
        let [first, second] = before;
        let position = |slot| (first.len() + second.len()) as u32 + slot - start;
        let row =
            |slot| Row { position: position(slot), slot, spans: [first.clone(), second.clone(), start..slot + 1] };
        (start..free, (start..free).map(row).collect::<Vec<_>>())
    };
    let (prefix, mut rows) = sequence(rng, [0..0, 0..0], shared);
    rows.iter_mut().for_each(|row| row.spans.rotate_left(2));
    let (mut replies, reply_length) = (Vec::new(), rng.random_range(1..=longest));
    for _ in 0..rng.random_range(1..=2) {
        let length = rng.random_range(1..=longest);
        let (prompt, own) = sequence(rng, [prefix.clone(), 0..0], length);
        rows.extend(own);
        for _ in 0..rng.random_range(1..=3) {
            replies.push(sequence(rng, [prefix.clone(), prompt.clone()], reply_length).1);
        }
    }
    rows.extend((0..reply_length as usize).flat_map(|step| replies.iter().map(move |reply| reply[step].clone())));
    (rows, replies.len())
}

impl Case {
    fn new(
        rng: &mut Pcg64,
        [heads, kv_heads, head_dim]: [usize; 3],
        normalises: bool,
        shared: u32,
        longest: u32,
    ) -> Case {
        let (rows, replies) = tree(rng, shared, longest);
        // The last chunk is a step of decoding.
        let last = rows.len() - replies;
        let (mut chunks, mut start) = (Vec::new(), 0);
        while start < last {
            let end = last.min(start + size(rng, [1..=8, 9..=40, 70..=100]));
            chunks.push(start..end);
            start = end;
        }
        chunks.push(last..rows.len());
        println!("{heads}/{kv_heads} heads of {head_dim}, norm {normalises}, chunks {chunks:?}");

        let pairs = head_dim / 2;
        let rotary = Table::from_fn(rows.len(), head_dim, |position, col| {
            let angle = position as f32 / 1000f32.powf((col % pairs) as f32 / pairs as f32);
            if col < pairs { angle.cos() } else { angle.sin() }.into()
        });
        let slots = rows.iter().map(|row| row.slot as usize + 3).max().unwrap();
        Case {
            heads,
            kv_heads,
            head_dim,
            rotary,
            qk_norm: normalises.then(|| Table::random(rng, 2, head_dim, 2.0)),
            qkv: Table::random(rng, rows.len(), (heads + 2 * kv_heads) * head_dim, 2.0),
            d_out: Table::random(rng, rows.len(), heads * head_dim, 1.0),
            stale: Table::random(rng, slots, 2 * kv_heads * head_dim, 9.0),
            rows,
            chunks,
        }
    }

    fn any(seed: usize, rng: &mut Pcg64) -> Case {
        let (kv_heads, group) = (rng.random_range(1..=3), rng.random_range(1..=3));
        let shared = size(rng, [0..=0, 1..=9, 40..=80]) as u32;
        Case::new(rng, [group * kv_heads, kv_heads, [6, 16, 64][seed % 3]], seed % 2 == 1, shared, 20)
    }

    fn head<'a>(&self, table: &'a Table, row: usize, head: usize) -> &'a [f64] {
        &table.row(row)[head * self.head_dim..][..self.head_dim]
    }

    fn add_to_head(&self, table: &mut Table, row: usize, head: usize, factor: f64, values: &[f64]) {
        for (i, value) in values.iter().enumerate() {
            table[(row, head * self.head_dim + i)] += factor * value;
        }
    }

    fn turned(&self, values: &[f64], row: usize, direction: f64) -> Vec<f64> {
        let pairs = self.head_dim / 2;
        let (cos, sin) = self.rotary.row(self.rows[row].position as usize).split_at(pairs);
        let partner = |i: usize| if i < pairs { -values[i + pairs] } else { values[i - pairs] };
        (0..self.head_dim).map(|i| values[i] * cos[i % pairs] + direction * partner(i) * sin[i % pairs]).collect()
    }

    fn norm_of(&self, head: usize) -> Option<(&[f64], f64)> {
        let which = usize::from(head >= self.heads);
        self.qk_norm.as_ref().map(|weights| (weights.row(which), EPSILONS[which].into()))
    }

    /// Calls `change` with each row and each head of q and of k. Heads of v are copied from `source`.
    fn map_queries_and_keys(&self, source: &Table, change: impl Fn(usize, usize) -> Vec<f64>) -> Table {
        let head = |row, head| match head < self.heads + self.kv_heads {
            true => change(row, head),
            false => self.head(source, row, head).to_vec(),
        };
        let all_heads = self.heads + 2 * self.kv_heads;
        Table::from_rows((0..source.rows).map(|row| (0..all_heads).flat_map(|index| head(row, index)).collect()))
    }

    fn rotated(&self) -> Table {
        self.map_queries_and_keys(&self.qkv, |row, head| {
            let x = self.head(&self.qkv, row, head);
            self.turned(&self.norm_of(head).map_or(x.to_vec(), |(weight, eps)| rms_norm(x, weight, eps)), row, 1.0)
        })
    }

    /// All rows at once, with no cache. Returns the output, the gradient for `qkv`, and the cache that should result.
    fn oracle(&self) -> [Table; 3] {
        let (rotated, scale) = (self.rotated(), (self.head_dim as f64).sqrt().recip());
        let (mut out, mut d_rotated) = (self.d_out.map(|_| 0.0), rotated.map(|_| 0.0));
        let mut cache = self.stale.clone();
        for (index, row) in self.rows.iter().enumerate() {
            for col in 0..cache.cols {
                cache[(row.slot as usize, col)] = rotated[(index, self.heads * self.head_dim + col)];
            }
            let is_seen = |other: &usize| row.spans.iter().any(|span| span.contains(&self.rows[*other].slot));
            let seen: Vec<usize> = (0..self.rows.len()).filter(is_seen).collect();
            for head in 0..self.heads {
                let key = self.heads + head / (self.heads / self.kv_heads);
                let value = key + self.kv_heads;
                let (query, d_out) = (self.head(&rotated, index, head), self.head(&self.d_out, index, head));
                let scores: Vec<_> =
                    seen.iter().map(|&other| scale * dot(query, self.head(&rotated, other, key))).collect();
                let shares: Vec<_> = log_softmax(&scores).into_iter().map(f64::exp).collect();
                let slopes: Vec<_> = seen.iter().map(|&other| dot(d_out, self.head(&rotated, other, value))).collect();
                let mean_slope = dot(&shares, &slopes);
                for (n, &other) in seen.iter().enumerate() {
                    let d_score = scale * shares[n] * (slopes[n] - mean_slope);
                    self.add_to_head(&mut out, index, head, shares[n], self.head(&rotated, other, value));
                    self.add_to_head(&mut d_rotated, index, head, d_score, self.head(&rotated, other, key));
                    self.add_to_head(&mut d_rotated, other, key, d_score, query);
                    self.add_to_head(&mut d_rotated, other, value, shares[n], d_out);
                }
            }
        }
        let d_qkv = self.map_queries_and_keys(&d_rotated, |row, head| {
            let (x, d) = (self.head(&self.qkv, row, head), self.turned(self.head(&d_rotated, row, head), row, -1.0));
            self.norm_of(head).map_or(d.clone(), |(weight, epsilon)| rms_norm_backward(x, weight, epsilon, &d))
        });
        [out, d_qkv, cache]
    }

    fn check<K: Kernels>(&self, device: &K, tolerance: f64) {
        let [expected_out, expected_d_qkv, expected_cache] = self.oracle();
        let rotary = device.put(&self.rotary);
        let norms = self.qk_norm.as_ref().map(|weights| [0, 1].map(|which| device.put(&weights.pick([which]))));
        let qk_norm = norms.as_ref().map(|norms| [0, 1].map(|i| Norm { weight: &norms[i], epsilon: EPSILONS[i] }));
        let spec =
            Attention { heads: self.heads, kv_heads: self.kv_heads, head_dim: self.head_dim, rotary: &rotary, qk_norm };

        let mut cache = device.put(&self.stale);
        let mut passes = Vec::new();
        for chunk in self.chunks.iter().cloned() {
            let (qkv, layout) = (device.put(&self.qkv.pick(chunk.clone())), device.layout(&self.rows[chunk.clone()]));
            let out = device.attention(&qkv, &spec, &layout, &mut cache);
            device.assert_within(tolerance, &out, &expected_out.pick(chunk.clone()));
            passes.push((chunk, qkv, layout, out));
        }
        device.assert_holds(&cache, &expected_cache);

        let mut d_cache = device.zeros(self.stale.rows, self.stale.cols);
        for (chunk, qkv, layout, out) in passes.iter().rev() {
            let pass = AttentionPass { qkv, spec: &spec, layout, cache: &cache, out };
            let d_qkv = device.attention_backward(&pass, &device.put(&self.d_out.pick(chunk.clone())), &mut d_cache);
            device.assert_within(tolerance, &d_qkv, &expected_d_qkv.pick(chunk.clone()));
        }
    }
}

#[test]
fn the_oracle_matches_finite_differences() {
    for_cases(6, |seed, rng| {
        let case = Case::any(seed, rng);
        let loss = |qkv: &Table| dot(&Case { qkv: qkv.clone(), ..case.clone() }.oracle()[0].values, &case.d_out.values);
        assert_gradient(rng, &case.qkv, &case.oracle()[1], loss);
    });
}

fn shared_prefixes_in_chunks(device: &impl Kernels) {
    for_cases(18, |seed, rng| Case::any(seed, rng).check(device, 1e-4));
}

fn the_largest_heads(device: &impl Kernels) {
    Case::new(&mut seeded(0), [2, 1, MAX_HEAD_DIM], true, 5, 4).check(device, 1e-4);
}

fn a_full_context(device: &impl Kernels) {
    for head_dim in [64, 128] {
        let mut case = Case::new(&mut seeded(0), [1, 1, head_dim], false, 2040, 4);
        // Only the last rows look far back, or this would be slow.
        case.rows[..2030].iter_mut().for_each(|row| row.spans[0].start = row.slot);
        case.check(device, 1e-4);
    }
}

/// Heads whose quads do not divide a team, and more slots than it has lanes.
fn heads_of_six_quads(device: &impl Kernels) {
    let mut case = Case::new(&mut seeded(0), [2, 1, 24], true, 300, 4);
    case.rows[..290].iter_mut().for_each(|row| row.spans[0].start = row.slot);
    case.check(device, 1e-4);
}

/// Scores of several hundred, whose `exp` f32 cannot hold.
fn huge_scores(device: &impl Kernels) {
    let case = Case::new(&mut seeded(0), [2, 1, 16], false, 40, 8);
    Case { qkv: case.qkv.map(|value| value * 8.0), ..case }.check(device, 2e-3);
}

on_every_backend!(shared_prefixes_in_chunks, the_largest_heads, a_full_context, heads_of_six_quads, huge_scores);
