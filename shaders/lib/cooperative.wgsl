// The cooperative form: the TEAM lanes of a workgroup share an item, and read neighbouring memory.
// One of reduce_*.wgsl gives `team_reduce`.

var<workgroup> shares: array<vec4f, TEAM>;

@compute @workgroup_size(TEAM)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let item = flat_index(group);
    if item < params.items {
        run(item, lane);
    }
}

fn reduced(a: vec4f, b: vec4f, maximum: bool) -> vec4f {
    return select(a + b, max(a, b), maximum);
}

// Every lane must call, and every lane gets the result. It is also a barrier for workgroup memory.
fn team_sum(lane: u32, value: vec4f) -> vec4f {
    return team_reduce(lane, value, false);
}

fn team_max(lane: u32, value: vec4f) -> vec4f {
    return team_reduce(lane, value, true);
}

// Lets each lane read what the others have written to storage.
fn team_sync_storage() {
    storageBarrier();
}

var<workgroup> published: array<Terms, TEAM>;

fn team_publish(lane: u32, terms: Terms) {
    workgroupBarrier();
    published[lane] = terms;
    workgroupBarrier();
}

fn published_by(lane: u32) -> Terms {
    return published[lane];
}
