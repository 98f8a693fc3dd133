// RMSNorm. An item is a row.

struct Params {
    items: u32,
    stride: u32,
    cols: f32,
    epsilon: f32,
    first_row: u32,
    has_weight: u32,
    has_carry: u32,
}

@group(0) @binding(1) var<storage> x: array<vec4f>;
@group(0) @binding(2) var<storage> weight: array<vec4f>;
@group(0) @binding(3) var<storage> d_out: array<vec4f>;
@group(0) @binding(4) var<storage> carry: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> result: array<vec4f>;

fn row_mean(lane: u32, sums: vec4f) -> f32 {
    return sum_of(team_sum(lane, sums)) / params.cols;
}

fn inverse_rms(start: u32, lane: u32) -> f32 {
    var squares = vec4f();
    for (var quad = lane; quad < params.stride; quad += TEAM) {
        squares += x[start + quad] * x[start + quad];
    }
    return inverseSqrt(row_mean(lane, squares) + params.epsilon);
}

fn forward(row: u32, lane: u32) {
    let start = (params.first_row + row) * params.stride;
    let factor = inverse_rms(start, lane);
    for (var quad = lane; quad < params.stride; quad += TEAM) {
        var value = x[start + quad] * factor;
        if params.has_weight == 1u {
            value *= weight[quad];
        }
        result[row * params.stride + quad] = value;
    }
}

fn backward(row: u32, lane: u32) {
    let start = row * params.stride;
    let factor = inverse_rms(start, lane);
    var products = vec4f();
    for (var quad = lane; quad < params.stride; quad += TEAM) {
        products += d_out[start + quad] * weight[quad] * x[start + quad];
    }
    let along_x = row_mean(lane, products) * factor * factor;
    for (var quad = lane; quad < params.stride; quad += TEAM) {
        var value = factor * (d_out[start + quad] * weight[quad] - along_x * x[start + quad]);
        if params.has_carry == 1u {
            value += carry[start + quad];
        }
        result[start + quad] = value;
    }
}
