// The product for many rows, forward or BACKWARD, without barriers. An item is 8 rows by 2 quads, held in registers.

// The weights that take quad `k` of the input to its share of quad `quad` of the result.
fn block_for(k: u32, quad: u32) -> mat4x4f {
    let starts = row_starts(columns_of(select(quad, k, BACKWARD == 1u)));
    let along = select(k, min(quad, output_quads() - 1u), BACKWARD == 1u);
    var block: mat4x4f;
    for (var j = 0u; j < 4u; j++) {
        block[j] = weight_quad(starts[j], along);
    }
    return block;
}

fn multiply(item: u32, lane: u32) {
    let across = (params.outputs + 7u) / 8u;
    let first_row = (item / across) * 8u;
    let first_quad = (item % across) * 2u;

    var left: array<vec4f, 8>;
    var right: array<vec4f, 8>;
    for (var k = 0u; k < params.depth; k++) {
        let left_block = block_for(k, first_quad);
        let right_block = block_for(k, first_quad + 1u);
        let factors = input_scales(k);
        for (var r = 0u; r < 8u; r++) {
            let h = input(first_row + r, k) * factors;
            left[r] = add_product(left[r], left_block, h);
            right[r] = add_product(right[r], right_block, h);
        }
    }

    // A copy takes the run-time index, so the sums stay in registers and the epilogue is compiled only once.
    var sums = array(left, right);
    for (var i = 0u; i != 16u; i++) {
        let row = first_row + i / 2u;
        let quad = first_quad + i % 2u;
        if exists(row, quad) {
            finish(row, quad, sums[i % 2u][i / 2u] * output_scales(quad));
        }
    }
}
