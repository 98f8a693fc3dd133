// The product for many rows, forward or BACKWARD, without barriers. An item is 8 rows by 2 quads, held in registers.

fn multiply(item: u32, lane: u32) {
    let across = (params.outputs + 7u) / 8u;
    let first_row = (item / across) * 8u;
    let quad = (item % across) * 2u;

    var left: array<vec4f, 8>;
    var right: array<vec4f, 8>;
    for (var k = 0u; k < params.depth; k++) {
        let left_block = block_for(k, quad);
        let right_block = block_for(k, quad + 1u);
        for (var r = 0u; r < 8u; r++) {
            let h = input(first_row + r, k);
            left[r] += left_block * h;
            right[r] += right_block * h;
        }
    }

    // A copy takes the run-time index, so the sums stay in registers and the epilogue is compiled only once.
    var sums = array(left, right);
    for (var i = 0u; i != 16u; i++) {
        finish(first_row + i / 2u, quad + i % 2u, sums[i % 2u][i / 2u]);
    }
}
