// A team's reduction through workgroup memory: eight lanes gather from all, and then all gather from those.

var<workgroup> gathered: array<vec4f, 8>;

fn team_reduce(lane: u32, value: vec4f, maximum: bool) -> vec4f {
    shares[lane] = value;
    workgroupBarrier();
    if lane < 8u {
        var own = value;
        for (var other = lane + 8u; other < TEAM; other += 8u) {
            own = reduced(own, shares[other], maximum);
        }
        gathered[lane] = own;
    }
    workgroupBarrier();
    var result = gathered[0];
    for (var i = 0u; i < 7u; i++) {
        result = reduced(result, gathered[i + 1u], maximum);
    }
    return result;
}
