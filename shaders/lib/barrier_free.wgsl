// The barrier-free form: each thread has an item to itself, as a team of one.

@compute @workgroup_size(WORKGROUP)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) index: u32) {
    let item = flat_index(group) * WORKGROUP + index;
    if item < params.items {
        run(item, 0u);
    }
}

fn team_sum(lane: u32, value: vec4f) -> vec4f {
    return value;
}

fn team_max(lane: u32, value: vec4f) -> vec4f {
    return value;
}

fn team_sync_storage() {}

var<private> own_terms: Terms;

fn team_publish(lane: u32, terms: Terms) {
    own_terms = terms;
}

fn published_by(lane: u32) -> Terms {
    return own_terms;
}
