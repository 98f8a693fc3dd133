// Takes heads of q and k through their optional norm and the rotation, and back. attention.wgsl builds on this.
//
// A head is PIECES pieces, and strides here count pieces. Heads are numbered along a row of `q | k | v`.

struct Params {
    items: u32,
    rows: u32,
    heads: u32,
    kv_heads: u32,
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

alias Head = array<Piece, PIECES>;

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
    return row * params.qkv_stride + head * PIECES;
}

fn out_index(row: u32, head: u32) -> u32 {
    return row * params.out_stride + head * PIECES;
}

// Values follow keys, as heads from `kv_heads` on.
fn cache_index(slot: u32, kv_head: u32) -> u32 {
    return slot * params.cache_stride + kv_head * PIECES;
}

fn norm_weight(head: u32, piece: u32) -> Piece {
    return select(k_norm[piece], q_norm[piece], head < params.heads);
}

fn inverse_rms(at: u32, head: u32) -> f32 {
    var squares = 0.0;
    for (var i = 0u; i != PIECES; i++) {
        squares += inner(qkv[at + i], qkv[at + i]);
    }
    return inverseSqrt(squares / f32(HEAD_DIM) + select(params.k_epsilon, params.q_epsilon, head < params.heads));
}

// A `direction` of -1 turns back.
fn turn(values: ptr<function, Head>, row: u32, direction: f32) {
    let at = places[row].position * params.rotary_stride;
    for (var i = 0u; i < PAIRS; i++) {
        let cosine = rotary[at + i];
        let sine = direction * rotary[at + PAIRS + i];
        let first = (*values)[i];
        let second = (*values)[PAIRS + i];
        (*values)[i] = first * cosine - second * sine;
        (*values)[PAIRS + i] = second * cosine + first * sine;
    }
}

fn rotated(row: u32, head: u32) -> Head {
    let at = qkv_index(row, head);
    var values: Head;
    for (var i = 0u; i < PIECES; i++) {
        values[i] = qkv[at + i];
    }
    if params.normalises == 1u {
        let factor = inverse_rms(at, head);
        for (var i = 0u; i < PIECES; i++) {
            values[i] *= factor * norm_weight(head, i);
        }
    }
    turn(&values, row, 1.0);
    return values;
}

fn store_in_cache(row: u32, kv_head: u32, key: Head) {
    let slot = places[row].slot;
    let value_at = qkv_index(row, params.heads + params.kv_heads + kv_head);
    for (var i = 0u; i < PIECES; i++) {
        cache[cache_index(slot, kv_head) + i] = key[i];
        cache[cache_index(slot, params.kv_heads + kv_head) + i] = qkv[value_at + i];
    }
}

// An item is a row's key and value for one head.
fn fill_cache(item: u32, lane: u32) {
    let row = item / params.kv_heads;
    let kv_head = item % params.kv_heads;
    store_in_cache(row, kv_head, rotated(row, params.heads + kv_head));
}

// An item is a head of q.
fn rotate_queries(item: u32, lane: u32) {
    let row = item / params.heads;
    let head = item % params.heads;
    let query = rotated(row, head);
    for (var i = 0u; i < PIECES; i++) {
        result[out_index(row, head) + i] = query[i];
    }
}

// An item is a head of q, k or v. The gradients for k and v come from the row's own slot.
fn rotate_backward(item: u32, lane: u32) {
    let all_heads = params.heads + 2u * params.kv_heads;
    let row = item / all_heads;
    let head = item % all_heads;
    let at = qkv_index(row, head);

    var d: Head;
    if head < params.heads {
        for (var i = 0u; i < PIECES; i++) {
            d[i] = d_queries[out_index(row, head) + i];
        }
    } else {
        let stored_at = cache_index(places[row].slot, head - params.heads);
        for (var i = 0u; i < PIECES; i++) {
            d[i] = d_stored[stored_at + i];
        }
    }
    if head < params.heads + params.kv_heads {
        turn(&d, row, -1.0);
        if params.normalises == 1u {
            let factor = inverse_rms(at, head);
            var along_x = 0.0;
            for (var i = 0u; i < PIECES; i++) {
                d[i] *= norm_weight(head, i);
                along_x += inner(d[i], qkv[at + i]);
            }
            along_x *= factor * factor / f32(HEAD_DIM);
            for (var i = 0u; i < PIECES; i++) {
                d[i] = factor * (d[i] - along_x * qkv[at + i]);
            }
        }
    }
    for (var i = 0u; i < PIECES; i++) {
        result[at + i] = d[i];
    }
}
