alias PackedQuad = vec2u;

fn unpack(bits: PackedQuad) -> vec4f {
    return vec4f(unpack2x16float(bits.x), unpack2x16float(bits.y));
}
