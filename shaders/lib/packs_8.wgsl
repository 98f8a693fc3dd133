// Packs of sixteen int8 weights. These are whole numbers, still to be multiplied by their row's scale.

fn unpack(bits: u32) -> vec4f {
    return vec4f(bitcast<vec4i>(vec4u(bits) << vec4u(24u, 16u, 8u, 0u)) >> vec4u(24u));
}

fn front_quad(pack: vec4u) -> vec4f {
    return unpack(pack.x);
}

fn advanced(pack: vec4u) -> vec4u {
    return pack.yzwx;
}

fn weight_quad(row_start: u32, quad: u32) -> vec4f {
    return unpack(weights[row_start + quad / 4u][quad % 4u]);
}
