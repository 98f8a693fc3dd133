// One step of Adam. An item is a quad.

struct Params {
    items: u32,
    learning_rate: f32,
    beta1: f32,
    beta2: f32,
    epsilon: f32,
    first_correction: f32,
    second_correction: f32,
    gradient_scale: f32,
}

@group(0) @binding(1) var<storage> parameter: array<vec4f>;
@group(0) @binding(2) var<storage> gradient: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> stepped: array<vec4f>;
@group(0) @binding(9) var<storage, read_write> first_moment: array<vec4f>;
@group(0) @binding(10) var<storage, read_write> second_moment: array<vec4f>;

fn update(item: u32, lane: u32) {
    let g = gradient[item] * params.gradient_scale;
    let m = params.beta1 * first_moment[item] + (1.0 - params.beta1) * g;
    let v = params.beta2 * second_moment[item] + (1.0 - params.beta2) * g * g;
    first_moment[item] = m;
    second_moment[item] = v;
    let direction = (m / params.first_correction) / (sqrt(v / params.second_correction) + params.epsilon);
    // Padding stays zero even with an epsilon of zero.
    stepped[item] = parameter[item] - params.learning_rate * select(direction, vec4f(), m == vec4f());
}
