// Takes heads of q and k through their optional norm and the rotation, and back. attention.wgsl builds on this.
//
// A head is `pieces` pieces, an even number, and strides here count pieces.
// Heads are numbered along a row of `q | k | v`.

struct Params {
    items: u32,
    rows: u32,
    heads: u32,
    kv_heads: u32,
    pieces: u32,
    head_dim: f32,
    qkv_stride: u32,
    out_stride: u32,
    cache_stride: u32,
    rotary_stride: u32,
    normalises: u32,
    q_epsilon: f32,
    k_epsilon: f32,
    // Whether attention's forward pass is the one to fill the cache.
    stores: u32,
}

struct Place {
    starts: vec3u,
    position: u32,
    lengths: vec3u,
    slot: u32,
}

// A head of a row of `qkv`, and the factor of its norm.
struct Source {
    at: u32,
    rotary_at: u32,
    is_query: bool,
    factor: f32,
}

@group(0) @binding(1) var<storage> places: array<Place>;
@group(0) @binding(2) var<storage> qkv: array<Piece>;
@group(0) @binding(3) var<storage> rotary: array<Piece>;
@group(0) @binding(4) var<storage> q_norm: array<Piece>;
@group(0) @binding(5) var<storage> k_norm: array<Piece>;
@group(0) @binding(6) var<storage> d_queries: array<Piece>;
@group(0) @binding(7) var<storage> d_stored: array<Piece>;
@group(0) @binding(8) var<storage, read_write> result: array<Piece>;
@group(0) @binding(9) var<storage, read_write> cache: array<Piece>;

fn qkv_index(row: u32, head: u32) -> u32 {
    return row * params.qkv_stride + head * params.pieces;
}

fn out_index(row: u32, head: u32) -> u32 {
    return row * params.out_stride + head * params.pieces;
}

fn cache_index(slot: u32, kv_head: u32) -> u32 {
    return slot * params.cache_stride + kv_head * params.pieces;
}

// How far a value is from its key, in `qkv` and in the cache.
fn to_value() -> u32 {
    return params.kv_heads * params.pieces;
}

fn source(row: u32, head: u32) -> Source {
    let at = qkv_index(row, head);
    let is_query = head < params.heads;
    var factor = 1.0;
    if params.normalises == 1u {
        var squares = 0.0;
        for (var i = 0u; i < params.pieces; i++) {
            squares += inner(qkv[at + i], qkv[at + i]);
        }
        factor = inverseSqrt(squares / params.head_dim + select(params.k_epsilon, params.q_epsilon, is_query));
    }
    return Source(at, places[row].position * params.rotary_stride, is_query, factor);
}

fn gain(head: Source, i: u32) -> Piece {
    if params.normalises == 0u {
        return Piece(1.0);
    }
    return head.factor * select(k_norm[i], q_norm[i], head.is_query);
}

// The piece that piece `i` turns with.
fn partner(i: u32) -> u32 {
    return (i + params.pieces / 2u) % params.pieces;
}

fn turn(head: Source, i: u32, own: Piece, partners: Piece) -> Piece {
    let pairs = params.pieces / 2u;
    let at = head.rotary_at + i % pairs;
    return own * rotary[at] + select(partners, -partners, i < pairs) * rotary[at + pairs];
}

fn rotated(head: Source, i: u32) -> Piece {
    return turn(head, i, qkv[head.at + i] * gain(head, i), qkv[head.at + partner(i)] * gain(head, partner(i)));
}

fn score_scale() -> f32 {
    return inverseSqrt(params.head_dim);
}

fn scaled_query(head: Source, i: u32) -> Piece {
    return rotated(head, i) * score_scale();
}

// Stores every `every`th piece of a row's key and value for one head.
fn store_in_cache(row: u32, kv_head: u32, key: Source, first: u32, every: u32) {
    let key_at = cache_index(places[row].slot, kv_head);
    for (var i = first; i < params.pieces; i += every) {
        cache[key_at + i] = rotated(key, i);
        cache[key_at + to_value() + i] = qkv[key.at + to_value() + i];
    }
}

// An item is a piece of a key and of its value.
fn fill_cache(item: u32, lane: u32) {
    let row = item / params.pieces / params.kv_heads;
    let kv_head = item / params.pieces % params.kv_heads;
    store_in_cache(row, kv_head, source(row, params.heads + kv_head), item % params.pieces, params.pieces);
}

// An item is a piece of a head of q.
fn rotate_queries(item: u32, lane: u32) {
    let row = item / params.pieces / params.heads;
    let head = item / params.pieces % params.heads;
    result[out_index(row, head) + item % params.pieces] = scaled_query(source(row, head), item % params.pieces);
}

// The gradients for k and v come from the row's own slot.
fn d_rotated(row: u32, head: u32, i: u32) -> Piece {
    if head < params.heads {
        return d_queries[out_index(row, head) + i];
    }
    return d_stored[cache_index(places[row].slot, head - params.heads) + i];
}

// An item is a head of q, k or v.
fn rotate_backward(item: u32, lane: u32) {
    let all_heads = params.heads + 2u * params.kv_heads;
    let row = item / all_heads;
    let head = item % all_heads;
    let own = source(row, head);
    let was_rotated = head < params.heads + params.kv_heads;

    var along_x = 0.0;
    for (var i = 0u; i < params.pieces; i++) {
        var d = d_rotated(row, head, i);
        if was_rotated {
            d = turn(own, i, d, -d_rotated(row, head, partner(i))) * gain(own, i);
        }
        along_x += inner(d, qkv[own.at + i]);
        result[own.at + i] = d;
    }
    if was_rotated && params.normalises == 1u {
        for (var i = 0u; i < params.pieces; i++) {
            result[own.at + i] -= along_x * own.factor * own.factor / params.head_dim * qkv[own.at + i];
        }
    }
}
