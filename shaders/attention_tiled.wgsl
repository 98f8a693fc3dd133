// Attention's forward pass for a team, on heads of whole quads. Follows attention.wgsl.
//
// A tile is TEAM slots, and every lane loads in both halves of the work. Four lanes share four keys; then a group of
// lanes, one for each quad of the head, takes four values at a time. A wide team keeps a long context parallel without
// a second dispatch to merge its parts.

var<workgroup> query: array<vec4f, MAX_HEAD_QUADS>;
var<workgroup> lane_sums: array<vec4f, TEAM>;
var<workgroup> tile_weights: array<f32, TEAM>;

// An item is a head of q. As in `forward`, the row's own key and value come from `qkv`.
fn forward_tiled(item: u32, lane: u32) {
    let row = item / params.heads;
    let head = item % params.heads;
    let kv_head = head / group_size();
    let piece = lane % params.pieces;
    let group = lane / params.pieces;
    let groups = TEAM / params.pieces;

    var own_score = 0.0;
    var blend = vec4f();
    if group == 0u {
        let own_key = source(row, params.heads + kv_head);
        if params.stores == 1u && head % group_size() == 0u {
            store_in_cache(row, kv_head, own_key, piece, params.pieces);
        }
        query[piece] = scaled_query(source(row, head), piece);
        own_score = dot(query[piece], rotated(own_key, piece));
        blend = qkv[own_key.at + to_value() + piece];
    }
    var top = team_sum(lane, vec4f(own_score)).x;
    var total = f32(lane == 0u);

    let place = places[row];
    let others = slot_count(place) - 1u;
    for (var first = 0u; first < others; first += TEAM) {
        let count = min(others - first, TEAM);
        let leader = lane - lane % 4u;
        var parts = vec4f();
        if leader < count {
            let keys = other_keys_at(place, first + columns_of(lane / 4u), kv_head);
            for (var i = lane % 4u; i < params.pieces; i += 4u) {
                parts += query[i] * mat4x4f(cache[keys.x + i], cache[keys.y + i], cache[keys.z + i], cache[keys.w + i]);
            }
        }
        lane_sums[lane] = parts;
        workgroupBarrier();

        let scores = lane_sums[leader] + lane_sums[leader + 1u] + lane_sums[leader + 2u] + lane_sums[leader + 3u];
        let score = select(LOWEST, scores[lane % 4u], lane < count);
        let new_top = max(top, team_max(lane, vec4f(score)).x);
        let decay = exp(top - new_top);
        let weight = exp(score - new_top);
        top = new_top;
        total = total * decay + weight;
        blend *= decay;
        tile_weights[lane] = weight;
        workgroupBarrier();

        for (var quad = select(TEAM, group, group < groups); 4u * quad < count; quad += groups) {
            let values = other_keys_at(place, first + columns_of(quad), kv_head) + to_value() + piece;
            for (var j = 0u; j < 4u; j++) {
                blend += tile_weights[4u * quad + j] * cache[values[j]];
            }
        }
    }

    lane_sums[lane] = blend;
    let whole = team_sum(lane, vec4f(total)).x;
    if group == 0u {
        for (var other = 1u; other < groups; other++) {
            blend += lane_sums[other * params.pieces + piece];
        }
        result[out_index(row, head) + piece] = blend / whole;
    }
}
