// The product for many rows, forward or BACKWARD, through workgroup memory.
//
// An item is HEIGHT rows by TILE_QUADS quads of the result, over one share of the depth. Each lane sums ROWS rows by one
// quad. The tiles hold TILE_DEPTH quads of the input, and the next ones are fetched while these are multiplied.
// `Held` is the type of a quad of weights in its tile.

const ROW_LANES = TEAM / TILE_QUADS;
const HEIGHT = ROWS * ROW_LANES;
const TILE_PACKS = 4u * TILE_DEPTH * TILE_QUADS / PACK_QUADS;
// In the inner loop, neighbouring lanes read neighbouring weights and the same input, so no banks conflict. The 2 keeps
// apart the lanes that fill the tile from one row of W.
const K_STRIDE = 4u * TILE_QUADS + 2u;

var<workgroup> input_tile: array<vec4f, HEIGHT * TILE_DEPTH>;
var<workgroup> weight_tile: array<Held, TILE_DEPTH * K_STRIDE>;

// A pack of the weight tile. Neighbouring ones lie along a row of W, whichever way round that is used.
struct Spot {
    // From the tile's corner in W.
    row: u32,
    pack: u32,
    // Where its first quad goes in the tile.
    at: u32,
}

fn spot_of(n: u32) -> Spot {
    const ACROSS = select(TILE_DEPTH, TILE_QUADS, BACKWARD == 1u) / PACK_QUADS;
    let line = n / ACROSS;
    let pack = n % ACROSS;
    if BACKWARD == 1u {
        return Spot(line, pack, (line / 4u) * K_STRIDE + (line % 4u) * TILE_QUADS + pack * PACK_QUADS);
    }
    return Spot(4u * (line % TILE_QUADS) + line / TILE_QUADS, pack, pack * PACK_QUADS * K_STRIDE + line);
}

// One lane's part of the next tiles.
struct Fetched {
    inputs: array<vec4f, INPUT_LOADS>,
    packs: array<vec4u, PACK_LOADS>,
}

// Past `end` it gives zeros.
fn fetch(first_row: u32, first_quad: u32, first_k: u32, end: u32, lane: u32) -> Fetched {
    var fetched = Fetched();
    for (var i = 0u; i < INPUT_LOADS; i++) {
        let n = lane + i * TEAM;
        let k = first_k + n % TILE_DEPTH;
        if n < HEIGHT * TILE_DEPTH && k < end {
            fetched.inputs[i] = input(first_row + n / TILE_DEPTH, k) * input_scales(k);
        }
    }
    let corner = select(vec2u(first_quad, first_k), vec2u(first_k, first_quad), BACKWARD == 1u);
    for (var i = 0u; i < PACK_LOADS; i++) {
        let n = lane + i * TEAM;
        let spot = spot_of(n);
        let pack = corner.y / PACK_QUADS + spot.pack;
        if n < TILE_PACKS && first_k < end && pack < params.weight_stride {
            fetched.packs[i] = weights[row_starts(vec4u(4u * corner.x + spot.row)).x + pack];
        }
    }
    return fetched;
}

fn fill_tiles(fetched: Fetched, lane: u32) {
    for (var i = 0u; i < INPUT_LOADS; i++) {
        if lane + i * TEAM < HEIGHT * TILE_DEPTH {
            input_tile[lane + i * TEAM] = fetched.inputs[i];
        }
    }
    for (var i = 0u; i < PACK_LOADS; i++) {
        if lane + i * TEAM < TILE_PACKS {
            let at = spot_of(lane + i * TEAM).at;
            var pack = fetched.packs[i];
            for (var q = 0u; q < PACK_QUADS; q++) {
                weight_tile[at + q * select(K_STRIDE, 1u, BACKWARD == 1u)] = Held(front_quad(pack));
                pack = advanced(pack);
            }
        }
    }
}

fn multiply(item: u32, lane: u32) {
    // Neighbouring workgroups use the same weights, and so find them in the cache.
    let down = (params.rows + HEIGHT - 1u) / HEIGHT;
    let across = (output_quads() + TILE_QUADS - 1u) / TILE_QUADS;
    let first_row = (item % down) * HEIGHT;
    let first_quad = (item / down % across) * TILE_QUADS;
    let share = item / down / across;
    let steps = (params.depth + TILE_DEPTH - 1u) / TILE_DEPTH;
    let start = share * steps / params.shares * TILE_DEPTH;
    let end = min((share + 1u) * steps / params.shares * TILE_DEPTH, params.depth);
    let own_row = lane / TILE_QUADS;
    let own_quad = lane % TILE_QUADS;

    var sums: array<vec4f, ROWS>;
    var fetched = fetch(first_row, first_quad, start, end, lane);
    for (var first_k = start; first_k < end; first_k += TILE_DEPTH) {
        fill_tiles(fetched, lane);
        workgroupBarrier();
        fetched = fetch(first_row, first_quad, first_k + TILE_DEPTH, end, lane);
        for (var k = 0u; k != TILE_DEPTH; k++) {
            var block: mat4x4f;
            for (var j = 0u; j < 4u; j++) {
                block[j] = vec4f(weight_tile[k * K_STRIDE + j * TILE_QUADS + own_quad]);
            }
            for (var r = 0u; r < ROWS; r++) {
                sums[r] = add_product(sums[r], block, input_tile[(own_row + r * ROW_LANES) * TILE_DEPTH + k]);
            }
        }
        workgroupBarrier();
    }

    // A copy takes the run-time index, so the sums stay in registers and the epilogue is compiled only once.
    var copy = sums;
    let quad = first_quad + own_quad;
    for (var r = 0u; r != ROWS; r++) {
        let row = first_row + own_row + r * ROW_LANES;
        if exists(row, quad) {
            let sum = copy[r] * output_scales(quad);
            if params.shares == 1u {
                finish(row, quad, sum);
            } else {
                out[(share * params.rows + row) * output_quads() + quad] = sum;
            }
        }
    }
}
