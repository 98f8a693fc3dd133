// Frozen weights. A pack is 16 bytes, the widest load there is, and holds PACK_QUADS quads. Rows are padded with zeros
// to whole packs. One of packs_*.wgsl says how to take a pack apart:
//
// front_quad(pack)               its first quad
// advanced(pack)                 the pack with its next quad in front, which needs no run-time index
// weight_quad(row_start, quad)   loads one quad alone

@group(0) @binding(2) var<storage> weights: array<vec4u>;

// Of four rows. Scales follow the rows in the same buffer, since a product has no binding to spare.
fn scales(row_quad: u32) -> vec4f {
    if SCALED == 0u {
        return vec4f(1.0);
    }
    return bitcast<vec4f>(weights[params.scales_start + row_quad]);
}
