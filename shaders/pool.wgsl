// The mean of some normalised rows, then the last of them. An item is a column.

struct Params {
    items: u32,
    rows: u32,
    stride: u32,
}

@group(0) @binding(1) var<storage> states: array<f32>;
@group(0) @binding(8) var<storage, read_write> out: array<f32>;

fn forward(column: u32, lane: u32) {
    var sum = 0.0;
    var last = 0.0;
    for (var row = 0u; row < params.rows; row++) {
        last = states[4u * row * params.stride + column];
        sum += last;
    }
    out[column] = sum / f32(params.rows);
    out[params.items + column] = last;
}
