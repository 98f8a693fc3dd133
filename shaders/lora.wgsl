// LoRA's gradients. Its forward pass is the epilogue in lib/product.wgsl.

struct Params {
    items: u32,
    rows: u32,
    wide_stride: u32,
    low_stride: u32,
    rank: u32,
    parts: u32,
    second_part: u32,
    third_part: u32,
    scale: f32,
    matrix_quads: u32,
}

// The layer's input, or the gradient for its output.
@group(0) @binding(1) var<storage> wide: array<vec4f>;
@group(0) @binding(2) var<storage> lora_b: array<vec4f>;
@group(0) @binding(2) var<storage> low: array<f32>;
@group(0) @binding(8) var<storage, read_write> d_low: array<f32>;
@group(0) @binding(8) var<storage, read_write> d_matrix: array<vec4f>;

// An item is one value of d_low = scale · wide · Bᵀ, over the columns of its own part.
fn backward_low(item: u32, lane: u32) {
    let width = params.parts * params.rank;
    let row = item / width;
    let column = item % width;
    let part = column / params.rank;
    let bounds = vec4u(0u, params.second_part, params.third_part, 4u * params.wide_stride);
    let end = min((bounds[part + 1u] + 3u) / 4u, params.wide_stride);

    var sums = vec4f();
    for (var quad = bounds[part] / 4u + lane; quad < end; quad += TEAM) {
        let b = lora_b[(column % params.rank) * params.wide_stride + quad];
        let own = parts_of(quad, params.second_part, params.third_part) == vec4u(part);
        sums += select(vec4f(), wide[row * params.wide_stride + quad] * b, own);
    }
    let sum = sum_of(team_sum(lane, sums));
    if lane == 0u {
        d_low[4u * row * params.low_stride + column] = params.scale * sum;
    }
}

// Every `every`th row's terms for one quad of scale · lowᵀ · wide. That is B's gradient, and A's when `low` holds d_low.
fn matrix_terms(at: u32, first: u32, every: u32) -> vec4f {
    let quad = at % params.wide_stride;
    let columns = at / params.wide_stride + params.rank * parts_of(quad, params.second_part, params.third_part);
    var sum = vec4f();
    for (var row = first; row < params.rows; row += every) {
        let lows = 4u * row * params.low_stride + columns;
        sum += vec4f(low[lows.x], low[lows.y], low[lows.z], low[lows.w]) * wide[row * params.wide_stride + quad];
    }
    return params.scale * sum;
}

// An item is a quad of d_matrix.
fn backward_matrix(item: u32, lane: u32) {
    d_matrix[item] += matrix_terms(item, 0u, 1u);
}

var<workgroup> lane_terms: array<vec4f, TEAM>;

// The matrix is small and the rows are many, so a team shares the rows. An item is LORA_QUADS neighbouring quads.
fn backward_matrix_shared(item: u32, lane: u32) {
    let at = item * LORA_QUADS + lane % LORA_QUADS;
    var sum = matrix_terms(min(at, params.matrix_quads - 1u), lane / LORA_QUADS, TEAM / LORA_QUADS);
    lane_terms[lane] = sum;
    workgroupBarrier();
    if lane < LORA_QUADS && at < params.matrix_quads {
        for (var other = lane + LORA_QUADS; other < TEAM; other += LORA_QUADS) {
            sum += lane_terms[other];
        }
        d_matrix[at] += sum;
    }
}
