// silu(gate) · up, for rows of `gate | up`. An item is one value, since `up` need not start on a quad.

struct Params {
    items: u32,
    width: u32,
    x_stride: u32,
    out_stride: u32,
    has_carry: u32,
}

@group(0) @binding(1) var<storage> x: array<f32>;
@group(0) @binding(2) var<storage> d_out: array<f32>;
@group(0) @binding(3) var<storage> carry: array<f32>;
@group(0) @binding(8) var<storage, read_write> result: array<f32>;

fn index(item: u32, stride: u32) -> u32 {
    return 4u * (item / params.width) * stride + item % params.width;
}

fn forward(item: u32, lane: u32) {
    let at = index(item, params.x_stride);
    let gate = x[at];
    result[index(item, params.out_stride)] = gate * sigmoid(vec4f(gate)).x * x[at + params.width];
}

fn backward(item: u32, lane: u32) {
    let at = index(item, params.x_stride);
    let gate = x[at];
    let open = sigmoid(vec4f(gate)).x;
    let slopes = open * vec2f(x[at + params.width] * (1.0 + gate * (1.0 - open)), gate);
    var d_x = slopes * d_out[index(item, params.out_stride)];
    if params.has_carry == 1u {
        d_x += vec2f(carry[at], carry[at + params.width]);
    }
    result[at] = d_x.x;
    result[at + params.width] = d_x.y;
}
