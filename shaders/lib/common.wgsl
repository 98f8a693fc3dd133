// The start of every shader. See docs/kernels.md for how one is put together.
//
// A quad is four neighbouring values of a row. Rows are padded with zeros to whole quads, and strides count quads.

@group(0) @binding(0) var<uniform> params: Params;

// Stands in for minus infinity, which WGSL may assume never occurs.
const LOWEST = -1e38f;

// Workgroups come in rows of GRID_WIDTH, since one dimension holds only 65,535.
fn flat_index(group: vec3u) -> u32 {
    return group.y * GRID_WIDTH + group.x;
}

fn columns_of(quad: u32) -> vec4u {
    return 4u * quad + vec4u(0u, 1u, 2u, 3u);
}

// Which values of a quad are not padding.
fn inside(quad: u32, cols: u32) -> vec4<bool> {
    return columns_of(quad) < vec4u(cols);
}

fn sum_of(v: vec4f) -> f32 {
    return (v.x + v.y) + (v.z + v.w);
}

fn max_of(v: vec4f) -> f32 {
    return max(max(v.x, v.y), max(v.z, v.w));
}

// The argument of exp stays non-positive, so nothing overflows.
fn sigmoid(v: vec4f) -> vec4f {
    let small = exp(-abs(v));
    return select(small, vec4f(1.0), v >= vec4f()) / (1.0 + small);
}

// The LoRA part that each column of a quad is in, given the columns where the second and third begin.
fn parts_of(quad: u32, second: u32, third: u32) -> vec4u {
    let columns = columns_of(quad);
    return vec4u(columns >= vec4u(second)) + vec4u(columns >= vec4u(third));
}

// Four terms of a weighted sum, which one lane works out for its whole team.
struct Terms {
    weights: vec4f,
    at: vec4u,
}
