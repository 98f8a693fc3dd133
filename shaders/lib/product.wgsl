// What the three matrix products share: their arguments, and the epilogue of LoRA, bias and residual.
//
// Forward is x·Wᵀ and backward is x·W, where W is `weight_rows` rows of `weights`. The result is `outputs` columns
// of `out`, so that a matrix held in several buffers takes one dispatch for each.

struct Params {
    items: u32,
    rows: u32,
    x_stride: u32,
    x_first: u32,
    // The quads of x that are summed over.
    depth: u32,
    weight_stride: u32,
    weight_first: u32,
    weight_rows: u32,
    out_stride: u32,
    out_first: u32,
    outputs: u32,
    accumulates: u32,
    activation: u32,
    inputs: f32,
    epsilon: f32,
    has_bias: u32,
    has_residual: u32,
    // Zero without LoRA.
    rank: u32,
    low_stride: u32,
    second_part: u32,
    third_part: u32,
    lora_scale: f32,
}

@group(0) @binding(1) var<storage> x: array<vec4f>;
@group(0) @binding(2) var<storage> weights: array<PackedQuad>;
@group(0) @binding(3) var<storage> norm: array<vec4f>;
@group(0) @binding(4) var<storage> bias: array<vec4f>;
@group(0) @binding(5) var<storage> residual: array<vec4f>;
// The activated input times LoRA's Aᵀ.
@group(0) @binding(6) var<storage> low: array<f32>;
@group(0) @binding(7) var<storage> lora_b: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> out: array<vec4f>;

// Tiles that overhang an edge read the edge again. What comes of that is multiplied by padding, or never stored.
fn input(row: u32, quad: u32) -> vec4f {
    return x[min(row, params.rows - 1u) * params.x_stride + params.x_first + quad];
}

// One quad from each of four rows of W, as the columns of a matrix.
fn weight_block(row_quad: u32, quad: u32) -> mat4x4f {
    let rows = params.weight_first + min(columns_of(row_quad), vec4u(params.weight_rows - 1u));
    let at = rows * params.weight_stride + min(quad, params.weight_stride - 1u);
    return mat4x4f(unpack(weights[at.x]), unpack(weights[at.y]), unpack(weights[at.z]), unpack(weights[at.w]));
}

// The block that takes quad `k` of the input to its share of quad `quad` of the result.
fn block_for(k: u32, quad: u32) -> mat4x4f {
    if BACKWARD == 1u {
        return weight_block(k, quad);
    }
    return transpose(weight_block(quad, k));
}

// LoRA's addition to a quad, from every `every`th rank.
fn lora(row: u32, quad: u32, first_rank: u32, every: u32) -> vec4f {
    let column = params.out_first + quad;
    let at = 4u * row * params.low_stride + params.rank * parts_of(column, params.second_part, params.third_part);
    var sum = vec4f();
    for (var r = first_rank; r < params.rank; r += every) {
        let factors = vec4f(low[at.x + r], low[at.y + r], low[at.z + r], low[at.w + r]);
        sum += factors * lora_b[r * params.out_stride + column];
    }
    return params.lora_scale * sum;
}

fn store(row: u32, quad: u32, product: vec4f) {
    let at = row * params.out_stride + params.out_first + quad;
    var sum = product;
    if params.has_bias == 1u {
        sum += bias[params.out_first + quad];
    }
    if params.has_residual == 1u {
        sum += residual[at];
    }
    if params.accumulates == 1u {
        sum += out[at];
    }
    out[at] = select(vec4f(), sum, inside(quad, params.outputs));
}

fn finish(row: u32, quad: u32, product: vec4f) {
    if row < params.rows && 4u * quad < params.outputs {
        store(row, quad, product + lora(row, quad, 0u, 1u));
    }
}
