// Looks tokens up in the part of a table that one buffer holds. An item is a quad of the result.

struct Params {
    items: u32,
    stride: u32,
    token_stride: u32,
    first_token: u32,
    tokens_here: u32,
    weight_stride: u32,
    scales_start: u32,
}

@group(0) @binding(1) var<storage> tokens: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> out: array<vec4f>;

fn forward(item: u32, lane: u32) {
    // A token of an earlier part wraps round to a large number.
    let row = u32(tokens[(item / params.stride) * params.token_stride].x) - params.first_token;
    if row < params.tokens_here {
        out[item] = weight_quad(row * params.weight_stride, item % params.stride) * scales(row / 4u)[row % 4u];
    } else if params.first_token == 0u {
        out[item] = vec4f();
    }
}
