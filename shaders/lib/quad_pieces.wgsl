// Heads whose halves are whole quads, as those of every published model are.

alias Piece = vec4f;

fn inner(a: Piece, b: Piece) -> f32 {
    return dot(a, b);
}

fn team_sum_piece(lane: u32, value: Piece) -> Piece {
    return team_sum(lane, value);
}
