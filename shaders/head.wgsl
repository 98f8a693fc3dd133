// A running log-softmax over chunks of the vocabulary.
//
// With z = logit / temperature and e = exp(z − top), a row's stats are: the top z, Σ e, Σ e·(z − top), the target's z.

struct Params {
    items: u32,
    inverse_temperature: f32,
    expected_stride: u32,
    logit_stride: u32,
    first_token: u32,
    tokens_here: u32,
}

@group(0) @binding(1) var<storage> targets: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> stats: array<vec4f>;
@group(0) @binding(9) var<storage, read_write> logits: array<vec4f>;
@group(0) @binding(10) var<storage, read_write> expected: array<vec4f>;

@group(0) @binding(1) var<storage> final_stats: array<vec4f>;
@group(0) @binding(2) var<storage> target_weights: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> result: array<vec4f>;

// An item is a row. Folds its logits into its stats and leaves exp(z − top) in their place. Returns the factor that
// brings earlier sums to the new top.
fn fold(row: u32, lane: u32) -> f32 {
    let start = row * params.logit_stride;
    // Only the lane that writes the stats reads them.
    var before = vec4f(LOWEST, 0.0, 0.0, 0.0);
    if lane == 0u && params.first_token > 0u {
        before = stats[row];
    }

    var highest = vec4f(before.x);
    for (var quad = lane; quad < params.logit_stride; quad += TEAM) {
        let z = logits[start + quad] * params.inverse_temperature;
        highest = select(highest, max(highest, z), inside(quad, params.tokens_here));
    }
    let tops = team_max(lane, vec4f(max_of(highest), before.x, 0.0, 0.0));
    let top = tops.x;
    let shift = tops.y - top;
    let decay = exp(shift);

    let wanted = vec4u(u32(targets[row].x) - params.first_token);
    var sums = vec3f(decay * before.y, decay * before.z + decay * shift * before.y, before.w);
    for (var quad = lane; quad < params.logit_stride; quad += TEAM) {
        let real = inside(quad, params.tokens_here);
        let z = select(vec4f(), logits[start + quad] * params.inverse_temperature, real);
        // A fused multiply-add could leave the top a rounding error above itself.
        let below = select(vec4f(), z - top, real & !(z >= vec4f(top)));
        let weights = select(vec4f(), exp(below), real);
        sums += vec3f(sum_of(weights), dot(weights, below), sum_of(select(vec4f(), z, columns_of(quad) == wanted)));
        logits[start + quad] = weights;
    }
    let totals = team_sum(lane, vec4f(0.0, sums));
    if lane == 0u {
        stats[row] = vec4f(top, totals.yzw);
    }
    return decay;
}

fn accumulate(row: u32, lane: u32) {
    fold(row, lane);
}

// Also brings `expected` to the new top, ready for this chunk's weights times W to be added.
fn accumulate_expected(row: u32, lane: u32) {
    let decay = fold(row, lane);
    for (var quad = lane; quad < params.expected_stride; quad += TEAM) {
        expected[row * params.expected_stride + quad] *= decay;
    }
}

// An item is a row: the target's log-prob, and the entropy.
fn forward(row: u32, lane: u32) {
    let s = final_stats[row];
    result[row] = vec4f(s.w - s.x - log(s.y), log(s.y) - s.z / s.y, 0.0, 0.0);
}

// An item is a quad of `expected`, which becomes the gradient of the log-prob.
fn backward(item: u32, lane: u32) {
    let total = final_stats[item / params.expected_stride].y;
    result[item] = (target_weights[item] - result[item] / total) * params.inverse_temperature;
}
