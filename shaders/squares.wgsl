// A sum of squares in two stages. An item is a segment of `x`: first of the tensor, then of all the partial sums.

struct Params {
    items: u32,
    quads: u32,
    segment_quads: u32,
    is_last_stage: u32,
}

@group(0) @binding(1) var<storage> x: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> out: array<vec4f>;

fn sum(item: u32, lane: u32) {
    let first = item * params.segment_quads;
    let is_last_stage = params.is_last_stage == 1u;
    var sums = vec4f();
    for (var quad = first + lane; quad < min(first + params.segment_quads, params.quads); quad += TEAM) {
        sums += select(x[quad] * x[quad], x[quad], is_last_stage);
    }
    let total = vec4f(sum_of(team_sum(lane, sums)), 0.0, 0.0, 0.0);
    if lane == 0u {
        out[item] = select(total, out[item] + total, is_last_stage);
    }
}
