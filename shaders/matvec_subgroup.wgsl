// matvec.wgsl with no barrier and no workgroup memory.

// An item is a unit. It falls to the subgroup that holds lane 0, whichever lanes those are. On most GPUs that is the
// whole team; any other subgroup finds its loops empty.
fn in_subgroup(item: u32, lane: u32) {
    let place = place_of(item);
    let members = subgroupAdd(1u);
    let rank = subgroupExclusiveAdd(1u);
    let first = select(params.weight_stride + ROWS, rank, subgroupMin(lane) == 0u);
    var share = share_of(place, first, members);
    for (var r = 0u; r < ROWS; r++) {
        share.sums[r] = subgroupAdd(share.sums[r]);
        share.squares[r] = subgroupAdd(share.squares[r]);
    }
    conclude_rows(place, share, first, members);
}
