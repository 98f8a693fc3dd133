// Moves or scales whole rows. An item is a quad.

struct Params {
    items: u32,
    stride: u32,
}

@group(0) @binding(1) var<storage> source: array<vec4f>;
@group(0) @binding(2) var<storage> rows: array<u32>;
@group(0) @binding(2) var<storage> factors: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> out: array<vec4f>;

fn listed(item: u32) -> u32 {
    return rows[item / params.stride] * params.stride + item % params.stride;
}

fn gather(item: u32, lane: u32) {
    out[item] = source[listed(item)];
}

fn scatter(item: u32, lane: u32) {
    out[listed(item)] = source[item];
}

fn scale(item: u32, lane: u32) {
    out[item] = source[item] * factors[item / params.stride].x;
}
