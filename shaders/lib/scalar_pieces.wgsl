// Heads of any other even size.

alias Piece = f32;

fn inner(a: Piece, b: Piece) -> f32 {
    return a * b;
}

fn team_sum_piece(lane: u32, value: Piece) -> Piece {
    return team_sum(lane, vec4f(value)).x;
}
