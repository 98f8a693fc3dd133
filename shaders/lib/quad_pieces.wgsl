// Heads whose halves are whole quads.

alias Piece = vec4f;

fn inner(a: Piece, b: Piece) -> f32 {
    return dot(a, b);
}
