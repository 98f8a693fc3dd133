// A whole linear layer for a few rows, where the time goes in reading the weights once.
// An item is one quad of outputs for ROWS rows: 1 or 4.

const NORM = 1u;
const SWIGLU = 2u;

fn forward(item: u32, lane: u32) {
    let row_tiles = (params.rows + ROWS - 1u) / ROWS;
    let first_row = (item % row_tiles) * ROWS;
    let quad = item / row_tiles;

    var sums: array<vec4f, ROWS>;
    var squares = vec4f();
    for (var k = lane; k < params.depth; k += TEAM) {
        let block = weight_block(quad, k);
        for (var r = 0u; r < ROWS; r++) {
            var h = input(first_row + r, k);
            if params.activation == NORM {
                squares[r] += dot(h, h);
                h *= norm[k];
            } else if params.activation == SWIGLU {
                h *= sigmoid(h) * input(first_row + r, params.depth + k);
            }
            sums[r] += h * block;
        }
    }

    // The norm's factor is the same along a row, so it can wait until the row has been read.
    var factors = vec4f(1.0);
    if params.activation == NORM {
        factors = inverseSqrt(team_sum(lane, squares) / params.inputs + params.epsilon);
    }
    for (var r = 0u; r < ROWS; r++) {
        let row = first_row + r;
        if row < params.rows {
            let sum = team_sum(lane, sums[r] * factors[r] + lora(row, quad, lane, TEAM));
            if lane == 0u {
                store(row, quad, sum);
            }
        }
    }
}
