// Attention with a running softmax, so that no matrix of scores exists. Follows rotary.wgsl.
// Each lane of a team takes some of the slots, and the lanes' sums are merged at the end.

@group(0) @binding(2) var<storage> stored: array<Piece>;
@group(0) @binding(3) var<storage> queries: array<Piece>;
@group(0) @binding(4) var<storage> d_out: array<Piece>;
@group(0) @binding(5) var<storage> out: array<Piece>;
// For each head of q: the top score, 1 / Σ exp(score − top), and d_out · out.
@group(0) @binding(5) var<storage> summaries: array<vec4f>;
@group(0) @binding(6) var<storage> attended_slots: array<u32>;
@group(0) @binding(9) var<storage, read_write> new_summaries: array<vec4f>;

struct Softmax {
    top: f32,
    total: f32,
}

fn score_scale() -> f32 {
    return inverseSqrt(f32(HEAD_DIM));
}

fn group_size() -> u32 {
    return params.heads / params.kv_heads;
}

fn slot_count(place: Place) -> u32 {
    return place.lengths.x + place.lengths.y + place.lengths.z;
}

fn nth_slot(place: Place, n: u32) -> u32 {
    let offsets = n - vec3u(0u, place.lengths.x, place.lengths.x + place.lengths.y);
    let slots = place.starts + offsets;
    return select(select(slots.z, slots.y, offsets.y < place.lengths.y), slots.x, offsets.x < place.lengths.x);
}

// Takes a score in. Returns the factor for what has been summed so far, and the weight of the new term.
fn admit(softmax: ptr<function, Softmax>, score: f32) -> vec2f {
    let top = max((*softmax).top, score);
    let factors = exp(vec2f((*softmax).top, score) - top);
    *softmax = Softmax(top, (*softmax).total * factors.x + factors.y);
    return factors;
}

fn merged(lane: u32, own: Softmax) -> Softmax {
    let top = team_max(lane, vec4f(own.top)).x;
    return Softmax(top, team_sum(lane, vec4f(own.total * exp(own.top - top))).x);
}

fn write_team_sum(lane: u32, at: u32, sums: Head, factor: f32, accumulates: bool) {
    for (var i = 0u; i < PIECES; i++) {
        let sum = team_sum_piece(lane, sums[i] * factor);
        if lane == 0u {
            result[at + i] = select(sum, sum + result[at + i], accumulates);
        }
    }
}

// An item is a head of q. A row's own key and value come from `qkv` rather than the cache: when no row attends to
// another, as in decoding, this one dispatch can then fill the cache too.
fn forward(item: u32, lane: u32) {
    let row = item / params.heads;
    let head = item % params.heads;
    let kv_head = head / group_size();
    let place = places[row];
    let query = rotated(row, head);

    var softmax = Softmax(LOWEST, 0.0);
    var sums: Head;
    if lane == 0u {
        let key = rotated(row, params.heads + kv_head);
        let value_at = qkv_index(row, params.heads + params.kv_heads + kv_head);
        var score = 0.0;
        for (var i = 0u; i < PIECES; i++) {
            score += inner(query[i], key[i]);
            sums[i] = qkv[value_at + i];
        }
        admit(&softmax, score * score_scale());
        if params.stores == 1u && head % group_size() == 0u {
            store_in_cache(row, kv_head, key);
        }
    }
    for (var n = lane; n < slot_count(place); n += TEAM) {
        let slot = nth_slot(place, n);
        if slot == place.slot {
            continue;
        }
        let key_at = cache_index(slot, kv_head);
        let value_at = cache_index(slot, params.kv_heads + kv_head);
        var score = 0.0;
        for (var i = 0u; i < PIECES; i++) {
            score += inner(query[i], cache[key_at + i]);
        }
        let factors = admit(&softmax, score * score_scale());
        for (var i = 0u; i < PIECES; i++) {
            sums[i] = factors.x * sums[i] + factors.y * cache[value_at + i];
        }
    }
    let whole = merged(lane, softmax);
    write_team_sum(lane, out_index(row, head), sums, exp(softmax.top - whole.top) / whole.total, false);
}

// The score of a query for a key, and the gradient for the probability that comes of it.
fn score_and_slope(query_at: u32, key_at: u32) -> vec2f {
    let value_at = key_at + params.kv_heads * PIECES;
    var sums = vec2f();
    for (var i = 0u; i < PIECES; i++) {
        sums.x += inner(queries[query_at + i], stored[key_at + i]);
        sums.y += inner(d_out[query_at + i], stored[value_at + i]);
    }
    return vec2f(sums.x * score_scale(), sums.y);
}

// An item is a head of q. Gives the gradient for it as rotated, and its summary.
fn backward_queries(item: u32, lane: u32) {
    let row = item / params.heads;
    let head = item % params.heads;
    let place = places[row];
    let at = out_index(row, head);
    var mean_slope = 0.0;
    for (var i = 0u; i != PIECES; i++) {
        mean_slope += inner(d_out[at + i], out[at + i]);
    }

    var softmax = Softmax(LOWEST, 0.0);
    var sums: Head;
    for (var n = lane; n < slot_count(place); n += TEAM) {
        let key_at = cache_index(nth_slot(place, n), head / group_size());
        let pair = score_and_slope(at, key_at);
        let factors = admit(&softmax, pair.x);
        let weight = factors.y * (pair.y - mean_slope);
        for (var i = 0u; i < PIECES; i++) {
            sums[i] = factors.x * sums[i] + weight * stored[key_at + i];
        }
    }
    let whole = merged(lane, softmax);
    write_team_sum(lane, at, sums, score_scale() * exp(softmax.top - whole.top) / whole.total, false);
    if lane == 0u {
        new_summaries[item] = vec4f(whole.top, 1.0 / whole.total, mean_slope, 0.0);
    }
}

// An item is a key or a value in the cache. It collects from the rows that attend to it, as f32 has no atomics.
fn backward_cache(item: u32, lane: u32) {
    let slot = attended_slots[item / (2u * params.kv_heads)];
    let cache_head = item % (2u * params.kv_heads);
    let kv_head = cache_head % params.kv_heads;
    let key_at = cache_index(slot, kv_head);

    var sums: Head;
    for (var n = lane; n < params.rows * group_size(); n += TEAM) {
        let row = n / group_size();
        // A slot before a span wraps round to a large number.
        if !any(slot - places[row].starts < places[row].lengths) {
            continue;
        }
        let head = kv_head * group_size() + n % group_size();
        let at = out_index(row, head);
        let summary = summaries[row * params.heads + head];
        let pair = score_and_slope(at, key_at);
        let probability = exp(min(pair.x - summary.x, 0.0)) * summary.y;
        let d_score = probability * (pair.y - summary.z) * score_scale();
        let weights = select(vec2f(0.0, probability), vec2f(d_score, 0.0), cache_head == kv_head);
        for (var i = 0u; i < PIECES; i++) {
            sums[i] += weights.x * queries[at + i] + weights.y * d_out[at + i];
        }
    }
    write_team_sum(lane, cache_index(slot, cache_head), sums, 1.0, true);
}
