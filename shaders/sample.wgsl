// Gumbel-max sampling in two stages: the best of each segment of a row, then the best of those.
// The noise is that of crates/kernels/src/noise.rs.

struct Params {
    items: u32,
    stride: u32,
    vocabulary: u32,
    segments: u32,
    segment_quads: u32,
    inverse_temperature: f32,
    greedy: u32,
}

struct Summary {
    // The best noisy score, and whose it is.
    score: f32,
    token: f32,
    // The top z, and Σ exp(z − top).
    top: f32,
    total: f32,
}

@group(0) @binding(1) var<storage> logits: array<vec4f>;
@group(0) @binding(2) var<storage> keys: array<u32>;
@group(0) @binding(2) var<storage> summaries: array<Summary>;
@group(0) @binding(8) var<storage, read_write> new_summaries: array<Summary>;
@group(0) @binding(8) var<storage, read_write> chosen: array<vec4f>;

fn hash(seed: vec4u) -> vec4u {
    var x = (seed ^ (seed >> vec4u(16u))) * 0x7feb352du;
    x = (x ^ (x >> vec4u(15u))) * 0x846ca68bu;
    return x ^ (x >> vec4u(16u));
}

fn gumbel(key: u32, tokens: vec4u) -> vec4f {
    let u = (vec4f(hash(vec4u(key) ^ hash(tokens)) >> vec4u(9u)) + 0.5) / 8388608.0;
    // Near 1, where the winners are, WGSL bounds only the absolute error of log, and that can exceed the result.
    let gap = 1.0 - u;
    let series = gap * (1.0 + gap * (1.0 / 2.0 + gap * (1.0 / 3.0 + gap * (1.0 / 4.0 + gap / 5.0))));
    return -log(select(-log(u), series, gap < vec4f(0.0625)));
}

// Ties go to `earlier`, and so does a comparison with NaN.
fn joined(earlier: Summary, later: Summary) -> Summary {
    let wins = later.score > earlier.score;
    let top = max(earlier.top, later.top);
    let total = dot(vec2f(earlier.total, later.total), exp(vec2f(earlier.top, later.top) - top));
    return Summary(select(earlier.score, later.score, wins), select(earlier.token, later.token, wins), top, total);
}

// The lowest of the tokens that have the best score.
fn first_best(scores: vec4f, best: f32, tokens: vec4f) -> f32 {
    return -max_of(select(vec4f(LOWEST), -tokens, scores == vec4f(best)));
}

fn merged(lane: u32, own: Summary) -> Summary {
    let best = team_max(lane, vec4f(own.score, own.top, 0.0, 0.0));
    let token = -team_max(lane, vec4f(select(LOWEST, -own.token, own.score == best.x))).x;
    return Summary(best.x, token, best.y, team_sum(lane, vec4f(own.total * exp(own.top - best.y))).x);
}

fn summarise(item: u32, lane: u32) {
    let row = item / params.segments;
    let first = (item % params.segments) * params.segment_quads;
    var own = Summary(LOWEST, 0.0, LOWEST, 0.0);
    for (var quad = first + lane; quad < min(first + params.segment_quads, params.stride); quad += TEAM) {
        let scaled = logits[row * params.stride + quad] * params.inverse_temperature;
        let z = select(vec4f(LOWEST), scaled, inside(quad, params.vocabulary));
        var scores = z;
        if params.greedy == 0u {
            scores += gumbel(keys[row], columns_of(quad));
        }
        let score = max_of(scores);
        let top = max(max_of(z), LOWEST);
        let token = first_best(scores, score, vec4f(columns_of(quad)));
        own = joined(own, Summary(score, token, top, sum_of(exp(z - top))));
    }
    let whole = merged(lane, own);
    if lane == 0u {
        new_summaries[item] = whole;
    }
}

fn choose(row: u32, lane: u32) {
    var own = Summary(LOWEST, 0.0, LOWEST, 0.0);
    for (var segment = lane; segment < params.segments; segment += TEAM) {
        own = joined(own, summaries[row * params.segments + segment]);
    }
    let whole = merged(lane, own);
    if lane == 0u {
        // Whatever NaN did to the comparisons, the token is one that exists.
        let token = min(u32(whole.token), params.vocabulary - 1u);
        let z = logits[row * params.stride + token / 4u][token % 4u] * params.inverse_temperature;
        chosen[row] = vec4f(f32(token), min(z - whole.top, 0.0) - log(whole.total), 0.0, 0.0);
    }
}
