// Attention with a running softmax, so that no matrix of scores exists. Follows rotary.wgsl.
//
// A team takes a tile of slots at a time. Each lane scores four of them; then each lane takes its own pieces of the
// head, and sums over the whole tile. No head is held in registers, so one shader serves heads of every size.

const TILE = 4u * TEAM;

@group(0) @binding(2) var<storage> d_out: array<Piece>;
@group(0) @binding(3) var<storage> out: array<Piece>;
// For each head of q: the top score, 1 / Σ exp(score − top), and d_out · out.
@group(0) @binding(3) var<storage> summaries: array<vec4f>;
@group(0) @binding(4) var<storage> attended_slots: array<u32>;
// As `scaled_query` gives them.
@group(0) @binding(10) var<storage, read_write> queries: array<Piece>;
@group(0) @binding(11) var<storage, read_write> new_summaries: array<vec4f>;

struct Softmax {
    top: f32,
    // This lane's part of Σ exp(score − top).
    total: f32,
    // The factor that brings sums from before the latest tile to its top.
    decay: f32,
}

fn group_size() -> u32 {
    return params.heads / params.kv_heads;
}

fn slot_count(place: Place) -> u32 {
    return place.lengths.x + place.lengths.y + place.lengths.z;
}

// How many of a row's slots come before each of its spans.
fn span_offsets(place: Place) -> vec3u {
    return vec3u(0u, place.lengths.x, place.lengths.x + place.lengths.y);
}

// A slot before a span wraps round to a large number.
fn spans_holding(place: Place, slot: u32) -> vec3<bool> {
    return (slot - place.starts) < place.lengths;
}

// Where the keys of a row's `n`th slots are.
fn keys_at(place: Place, n: vec4u, kv_head: u32) -> vec4u {
    let offsets = span_offsets(place);
    let shifts = place.starts - offsets;
    let later = select(vec4u(shifts.y), vec4u(shifts.z), n >= vec4u(offsets.z));
    let slots = n + select(vec4u(shifts.x), later, n >= vec4u(offsets.y));
    return slots * params.cache_stride + kv_head * params.pieces;
}

// The same, counting all slots but the row's own. Past the end it gives the last.
fn other_keys_at(place: Place, n: vec4u, kv_head: u32) -> vec4u {
    let own_n = dot(span_offsets(place) + place.slot - place.starts, vec3u(spans_holding(place, place.slot)));
    let clamped = min(n, vec4u(slot_count(place) - 2u));
    return keys_at(place, clamped + vec4u(clamped >= vec4u(own_n)), kv_head);
}

// Takes in the `real` ones of a tile's scores, and returns exp(score − top).
fn admit(lane: u32, softmax: ptr<function, Softmax>, scores: vec4f, real: vec4<bool>) -> vec4f {
    let masked = select(vec4f(LOWEST), scores, real);
    let top = max((*softmax).top, max_of(team_max(lane, masked)));
    let decay = exp((*softmax).top - top);
    let weights = exp(masked - top);
    *softmax = Softmax(top, (*softmax).total * decay + sum_of(weights), decay);
    return weights;
}

// How many lanes have terms to publish, when `remaining` terms are left.
fn busy_lanes(remaining: u32) -> u32 {
    return min((remaining + 3u) / 4u, TEAM);
}

// Scales the head at `at` of the result by `decay`, and adds the team's terms from the cache.
fn blend_cache(lane: u32, at: u32, decay: f32, own: Terms, remaining: u32) {
    team_publish(lane, own);
    for (var i = lane; i < params.pieces; i += TEAM) {
        var sum = decay * result[at + i];
        for (var other = 0u; other < busy_lanes(remaining); other++) {
            let terms = published_by(other);
            for (var j = 0u; j < 4u; j++) {
                sum += terms.weights[j] * cache[terms.at[j] + i];
            }
        }
        result[at + i] = sum;
    }
}

// Divides the head at `at` of the result by the softmax's total, and returns the inverse of that.
fn normalise(lane: u32, at: u32, softmax: Softmax, factor: f32) -> f32 {
    let inverse_total = 1.0 / team_sum(lane, vec4f(softmax.total)).x;
    for (var i = lane; i < params.pieces; i += TEAM) {
        result[at + i] *= factor * inverse_total;
    }
    return inverse_total;
}

// An item is a head of q. A row's own key and value come from `qkv` rather than the cache: when no row attends to
// another, as in decoding, this one dispatch can then fill the cache too.
fn forward(item: u32, lane: u32) {
    let row = item / params.heads;
    let head = item % params.heads;
    let kv_head = head / group_size();
    let at = out_index(row, head);
    let own_query = source(row, head);
    let own_key = source(row, params.heads + kv_head);
    if params.stores == 1u && head % group_size() == 0u {
        store_in_cache(row, kv_head, own_key, lane, TEAM);
    }

    var own_score = 0.0;
    for (var i = lane; i < params.pieces; i += TEAM) {
        let piece = scaled_query(own_query, i);
        queries[at + i] = piece;
        own_score += inner(piece, rotated(own_key, i));
        result[at + i] = qkv[own_key.at + to_value() + i];
    }
    team_sync_storage();
    var softmax = Softmax(team_sum(lane, vec4f(own_score)).x, f32(lane == 0u), 1.0);

    let place = places[row];
    let others = slot_count(place) - 1u;
    for (var first = 0u; first < others; first += TILE) {
        let n = first + columns_of(lane);
        let keys = other_keys_at(place, n, kv_head);
        var scores = vec4f();
        for (var i = 0u; i < params.pieces; i += 2u) {
            let pair = array(queries[at + i], queries[at + i + 1u]);
            for (var j = 0u; j < 4u; j++) {
                scores[j] += inner(pair[0], cache[keys[j] + i]) + inner(pair[1], cache[keys[j] + i + 1u]);
            }
        }
        let weights = admit(lane, &softmax, scores, n < vec4u(others));
        blend_cache(lane, at, softmax.decay, Terms(weights, keys + to_value()), others - first);
    }
    normalise(lane, at, softmax, 1.0);
}

// For four pairs of a query and a key: the scores, and the gradients for the probabilities that come of them.
fn scores_and_slopes(heads: vec4u, keys: vec4u) -> mat2x4f {
    var scores = vec4f();
    var slopes = vec4f();
    for (var i = 0u; i < params.pieces; i++) {
        for (var j = 0u; j < 4u; j++) {
            scores[j] += inner(queries[heads[j] + i], cache[keys[j] + i]);
            slopes[j] += inner(d_out[heads[j] + i], cache[keys[j] + to_value() + i]);
        }
    }
    return mat2x4f(scores, slopes);
}

// An item is a head of q. Gives the gradient for it as rotated, and its summary.
fn backward_queries(item: u32, lane: u32) {
    let row = item / params.heads;
    let head = item % params.heads;
    let at = out_index(row, head);
    var product = 0.0;
    for (var i = lane; i < params.pieces; i += TEAM) {
        product += inner(d_out[at + i], out[at + i]);
        result[at + i] = Piece();
    }
    let mean_slope = team_sum(lane, vec4f(product)).x;

    let place = places[row];
    let count = slot_count(place);
    var softmax = Softmax(LOWEST, 0.0, 1.0);
    for (var first = 0u; first < count; first += TILE) {
        let n = first + columns_of(lane);
        let keys = keys_at(place, min(n, vec4u(count - 1u)), head / group_size());
        let pairs = scores_and_slopes(vec4u(at), keys);
        let weights = admit(lane, &softmax, pairs[0], n < vec4u(count));
        blend_cache(lane, at, softmax.decay, Terms(weights * (pairs[1] - mean_slope), keys), count - first);
    }
    let inverse_total = normalise(lane, at, softmax, score_scale());
    if lane == 0u {
        new_summaries[item] = vec4f(softmax.top, inverse_total, mean_slope, 0.0);
    }
}

// What the `n`th heads of q in a group give to a key, as weights of their queries, and to its value, of their d_out.
fn shares_of_slot(slot: u32, kv_head: u32, n: vec4u, is_key: bool) -> Terms {
    let rows = min(n / group_size(), vec4u(params.rows - 1u));
    let heads = kv_head * group_size() + n % group_size();
    var terms = Terms(vec4f(), rows * params.out_stride + heads * params.pieces);
    var attends = n < vec4u(params.rows * group_size());
    for (var j = 0u; j < 4u; j++) {
        attends[j] = attends[j] & any(spans_holding(places[rows[j]], slot));
    }
    if any(attends) {
        let pairs = scores_and_slopes(terms.at, vec4u(cache_index(slot, kv_head)));
        for (var j = 0u; j < 4u; j++) {
            let summary = summaries[rows[j] * params.heads + heads[j]];
            let probability = exp(min(pairs[0][j] - summary.x, 0.0)) * summary.y;
            terms.weights[j] = select(0.0, probability * select(1.0, pairs[1][j] - summary.z, is_key), attends[j]);
        }
    }
    return terms;
}

// An item is a key or a value in the cache. It collects from the rows that attend to it, as f32 has no atomics.
fn backward_cache(item: u32, lane: u32) {
    let slot = attended_slots[item / (2u * params.kv_heads)];
    let cache_head = item % (2u * params.kv_heads);
    let is_key = cache_head < params.kv_heads;
    let count = params.rows * group_size();
    for (var first = 0u; first < count; first += TILE) {
        team_publish(lane, shares_of_slot(slot, cache_head % params.kv_heads, first + columns_of(lane), is_key));
        for (var i = lane; i < params.pieces; i += TEAM) {
            var sum = Piece();
            for (var other = 0u; other < busy_lanes(count - first); other++) {
                let terms = published_by(other);
                if all(terms.weights == vec4f()) {
                    continue;
                }
                for (var j = 0u; j < 4u; j++) {
                    sum += terms.weights[j] * select(d_out[terms.at[j] + i], queries[terms.at[j] + i], is_key);
                }
            }
            result[cache_index(slot, cache_head) + i] += sum;
        }
    }
}
