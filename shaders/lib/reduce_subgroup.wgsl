// A team's reduction by subgroups. Each one reduces all the team's values for itself, so it does not matter how large
// they are or which lanes they hold.

fn team_reduce(lane: u32, value: vec4f, maximum: bool) -> vec4f {
    let members = subgroupAdd(1u);
    let rank = subgroupExclusiveAdd(1u);
    shares[lane] = value;
    workgroupBarrier();
    var own = shares[rank];
    for (var other = rank + members; other < TEAM; other += members) {
        own = reduced(own, shares[other], maximum);
    }
    workgroupBarrier();
    if maximum {
        return subgroupMax(own);
    }
    return subgroupAdd(own);
}
