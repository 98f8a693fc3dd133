// What the matrix products share: their arguments, and the epilogue of LoRA, bias and residual.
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
    // Into how many shares each sum is cut: lanes in matvec.wgsl, workgroups in matmul_tiled.wgsl.
    shares: u32,
    // In packs.
    weight_stride: u32,
    weight_first: u32,
    weight_rows: u32,
    scales_start: u32,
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
@group(0) @binding(3) var<storage> norm: array<vec4f>;
@group(0) @binding(4) var<storage> bias: array<vec4f>;
@group(0) @binding(5) var<storage> residual: array<vec4f>;
// The activated input times LoRA's Aᵀ.
@group(0) @binding(6) var<storage> low: array<f32>;
@group(0) @binding(7) var<storage> lora_b: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> out: array<vec4f>;

fn output_quads() -> u32 {
    return (params.outputs + 3u) / 4u;
}

// Tiles that overhang an edge read the edge again. What comes of that is multiplied by padding, or never stored.
fn input(row: u32, quad: u32) -> vec4f {
    return x[min(row, params.rows - 1u) * params.x_stride + params.x_first + quad];
}

fn row_starts(rows: vec4u) -> vec4u {
    return (params.weight_first + min(rows, vec4u(params.weight_rows - 1u))) * params.weight_stride;
}

// A row of W has one scale, so it is applied outside the sum: to the input going back, and to the result going forward.
fn input_scales(quad: u32) -> vec4f {
    if BACKWARD == 1u {
        return scales(quad);
    }
    return vec4f(1.0);
}

fn output_scales(quad: u32) -> vec4f {
    if BACKWARD == 1u {
        return vec4f(1.0);
    }
    return scales(quad);
}

// The columns of `block` are one quad from each of four rows of W. In this order it is 16 fused multiply-adds, where
// `sum + block * h` takes 20 operations.
fn add_product(sum: vec4f, block: mat4x4f, h: vec4f) -> vec4f {
    var by_input = block;
    if BACKWARD == 0u {
        by_input = transpose(block);
    }
    return sum + by_input[0] * h.x + by_input[1] * h.y + by_input[2] * h.z + by_input[3] * h.w;
}

fn lora(row: u32, column: u32) -> vec4f {
    let at = 4u * row * params.low_stride + params.rank * parts_of(column, params.second_part, params.third_part);
    var sum = vec4f();
    for (var r = 0u; r < params.rank; r++) {
        let factors = vec4f(low[at.x + r], low[at.y + r], low[at.z + r], low[at.w + r]);
        sum += factors * lora_b[r * params.out_stride + column];
    }
    return params.lora_scale * sum;
}

fn exists(row: u32, quad: u32) -> bool {
    return row < params.rows && quad < output_quads();
}

fn finish(row: u32, quad: u32, product: vec4f) {
    let column = params.out_first + quad;
    let at = row * params.out_stride + column;
    var sum = product + lora(row, column);
    if params.has_bias == 1u {
        sum += bias[column];
    }
    if params.has_residual == 1u {
        sum += residual[at];
    }
    if params.accumulates == 1u {
        sum += out[at];
    }
    out[at] = select(vec4f(), sum, inside(quad, params.outputs));
}
