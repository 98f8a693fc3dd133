// The sum of two tensors, either of which may be absent: so also a copy, and zeros. An item is a quad.

struct Params {
    items: u32,
    has_left: u32,
    has_right: u32,
}

@group(0) @binding(1) var<storage> left: array<vec4f>;
@group(0) @binding(2) var<storage> right: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> out: array<vec4f>;

fn add(item: u32, lane: u32) {
    var sum = vec4f();
    if params.has_left == 1u {
        sum = left[item];
    }
    if params.has_right == 1u {
        sum += right[item];
    }
    out[item] = sum;
}
