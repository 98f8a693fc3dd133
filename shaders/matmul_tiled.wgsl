// The product for many rows, forward or BACKWARD, through workgroup memory.
// An item is 32 rows by 16 quads. Each of 128 lanes sums 4 rows by 1 quad, 8 quads of the input at a time.

// The odd strides keep neighbouring lanes on different memory banks.
const INPUT_STRIDE = 9u;
const BLOCK_STRIDE = 17u;

var<workgroup> input_tile: array<vec4f, 32u * INPUT_STRIDE>;
var<workgroup> block_tile: array<vec4f, 32u * BLOCK_STRIDE>;

fn block_index(k: u32, quad: u32, column: u32) -> u32 {
    return (8u * column + k) * BLOCK_STRIDE + quad;
}

fn load_tiles(first_row: u32, first_quad: u32, first_k: u32, lane: u32) {
    let input_k = first_k + lane % 8u;
    for (var i = 0u; i < 2u; i++) {
        let row = lane / 8u + 16u * i;
        let value = input(first_row + row, min(input_k, params.depth - 1u));
        input_tile[row * INPUT_STRIDE + lane % 8u] = select(vec4f(), value, input_k < params.depth);
    }

    // Neighbouring lanes read along a row of the weights, whichever way round those are used.
    let k = select(lane % 8u, lane / 16u, BACKWARD == 1u);
    let quad = select(lane / 8u, lane % 16u, BACKWARD == 1u);
    let block = block_for(first_k + k, first_quad + quad);
    for (var column = 0u; column < 4u; column++) {
        block_tile[block_index(k, quad, column)] = block[column];
    }
}

fn multiply(item: u32, lane: u32) {
    let across = (params.outputs + 63u) / 64u;
    let first_row = (item / across) * 32u;
    let first_quad = (item % across) * 16u;
    let row = (lane / 16u) * 4u;
    let quad = lane % 16u;

    var sums: array<vec4f, 4>;
    for (var first_k = 0u; first_k < params.depth; first_k += 8u) {
        load_tiles(first_row, first_quad, first_k, lane);
        workgroupBarrier();
        for (var k = 0u; k < 8u; k++) {
            var block: mat4x4f;
            for (var column = 0u; column < 4u; column++) {
                block[column] = block_tile[block_index(k, quad, column)];
            }
            for (var r = 0u; r < 4u; r++) {
                sums[r] += block * input_tile[(row + r) * INPUT_STRIDE + k];
            }
        }
        workgroupBarrier();
    }
    for (var r = 0u; r < 4u; r++) {
        finish(first_row + row + r, first_quad + quad, sums[r]);
    }
}
