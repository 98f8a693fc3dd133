// A whole linear layer for a few rows, where the time goes in reading the weights once.
//
// A unit is one quad of outputs for ROWS rows. Lanes that share a unit take neighbouring packs of its four rows of W.

const NORM = 1u;
const SWIGLU = 2u;

struct Share {
    sums: array<vec4f, ROWS>,
    squares: array<f32, ROWS>,
}

// The unit's first row, and its quad.
fn place_of(unit: u32) -> vec2u {
    let row_tiles = (params.rows + ROWS - 1u) / ROWS;
    return vec2u((unit % row_tiles) * ROWS, unit / row_tiles);
}

// The terms from every `every`th pack.
fn share_of(place: vec2u, first: u32, every: u32) -> Share {
    let starts = row_starts(columns_of(place.y));
    var share = Share();
    for (var pack = first; pack < params.weight_stride; pack += every) {
        let at = starts + pack;
        var packs = array(weights[at.x], weights[at.y], weights[at.z], weights[at.w]);
        // QUADS_AT_ONCE is a whole pack for one row, and one quad for more, which keeps the code short.
        for (var quads = 0u; quads != PACK_QUADS; quads += QUADS_AT_ONCE) {
            for (var q = 0u; q < QUADS_AT_ONCE; q++) {
                var block: mat4x4f;
                for (var j = 0u; j < 4u; j++) {
                    block[j] = front_quad(packs[j]);
                    packs[j] = advanced(packs[j]);
                }
                let k = PACK_QUADS * pack + quads + q;
                if k < params.depth {
                    var gain = vec4f(1.0);
                    if params.activation == NORM {
                        gain = norm[k];
                    }
                    for (var r = 0u; r < ROWS; r++) {
                        let h = input(place.x + r, k);
                        if params.activation == SWIGLU {
                            gain = sigmoid(h) * input(place.x + r, params.depth + k);
                        }
                        share.squares[r] += dot(h, h);
                        share.sums[r] = add_product(share.sums[r], block, h * gain);
                    }
                }
            }
        }
    }
    return share;
}

fn conclude(row: u32, quad: u32, sum: vec4f, squares: f32) {
    if exists(row, quad) {
        // The norm's factor is the same along a row, so it can wait until the row has been read.
        let factor = select(1.0, inverseSqrt(squares / params.inputs + params.epsilon), params.activation == NORM);
        finish(row, quad, sum * factor * output_scales(quad));
    }
}

// A copy takes the run-time index, so the sums stay in registers and the epilogue is compiled only once.
fn conclude_rows(place: vec2u, whole: Share, first: u32, every: u32) {
    var copy = whole;
    for (var r = first; r < ROWS; r += every) {
        conclude(place.x + r, place.y, copy.sums[r], copy.squares[r]);
    }
}

// An item is a unit.
fn alone(item: u32, lane: u32) {
    let place = place_of(item);
    conclude_rows(place, share_of(place, 0u, 1u), 0u, 1u);
}

// The odd stride puts the rows that neighbouring lanes add up on different memory banks.
const SHARE_STRIDE = TEAM + 1u;
var<workgroup> shared_sums: array<vec4f, ROWS * SHARE_STRIDE>;
var<workgroup> shared_squares: array<f32, ROWS * SHARE_STRIDE>;

// An item is TEAM / shares units. `shares` is a multiple of 8, so there is a lane to finish each row.
fn together(item: u32, lane: u32) {
    let place = place_of((item * TEAM + lane) / params.shares);
    let rank = lane % params.shares;
    let own = share_of(place, rank, params.shares);
    for (var r = 0u; r < ROWS; r++) {
        shared_sums[r * SHARE_STRIDE + lane] = own.sums[r];
        shared_squares[r * SHARE_STRIDE + lane] = own.squares[r];
    }
    workgroupBarrier();
    if rank < ROWS {
        let start = rank * SHARE_STRIDE + lane - rank;
        var sum = vec4f();
        var squares = 0.0;
        for (var at = start; at < start + params.shares; at += 8u) {
            for (var i = 0u; i < 8u; i++) {
                sum += shared_sums[at + i];
                squares += shared_squares[at + i];
            }
        }
        conclude(place.x + rank, place.y, sum, squares);
    }
}
