// Heads of any other even size.

alias Piece = f32;

fn inner(a: Piece, b: Piece) -> f32 {
    return a * b;
}
