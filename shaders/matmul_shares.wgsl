// Finishes a tiled product whose depth was cut into shares, which are now in `x`. They are added in order, so results
// repeat. An item is a quad of the result.

fn add_up(item: u32, lane: u32) {
    var sum = vec4f();
    for (var share = 0u; share < params.shares; share++) {
        sum += x[share * params.items + item];
    }
    finish(item / output_quads(), item % output_quads(), sum);
}
