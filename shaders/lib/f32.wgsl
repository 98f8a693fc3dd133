alias PackedQuad = vec4f;

fn unpack(quad: PackedQuad) -> vec4f {
    return quad;
}
