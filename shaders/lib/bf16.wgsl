// A bf16 is the upper half of an f32.
fn unpack(bits: vec2u) -> vec4f {
    return bitcast<vec4f>(vec4u(bits.x << 16u, bits.x & 0xffff0000u, bits.y << 16u, bits.y & 0xffff0000u));
}
