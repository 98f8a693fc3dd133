// Packs of four f32 weights.

fn front_quad(pack: vec4u) -> vec4f {
    return bitcast<vec4f>(pack);
}

fn advanced(pack: vec4u) -> vec4u {
    return pack;
}

fn weight_quad(row_start: u32, quad: u32) -> vec4f {
    return front_quad(weights[row_start + quad]);
}
