// Packs of eight 16-bit weights. Follows bf16.wgsl or f16.wgsl.

fn front_quad(pack: vec4u) -> vec4f {
    return unpack(pack.xy);
}

fn advanced(pack: vec4u) -> vec4u {
    return pack.zwxy;
}

fn weight_quad(row_start: u32, quad: u32) -> vec4f {
    let at = row_start + quad / 2u;
    let word = 2u * (quad % 2u);
    return unpack(vec2u(weights[at][word], weights[at][word + 1u]));
}
