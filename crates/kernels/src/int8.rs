//! Weights rounded to 8 bits, with one scale a row. Every device stores these same numbers.

use crate::Format;

/// Weight `[row, col]` is `values[row · cols + col] · scales[row]`.
pub struct Quantized {
    /// From −127 to 127.
    pub values: Vec<i8>,
    /// Not finite if a weight of the row is not, so that a damaged file still shows.
    pub scales: Vec<f32>,
}

/// Rounds whole rows of little-endian values in `format`.
pub fn quantize(format: Format, bytes: &[u8], cols: usize) -> Quantized {
    let mut quantized = Quantized { values: Vec::with_capacity(bytes.len() / format.bytes()), scales: Vec::new() };
    for row in bytes.chunks_exact(cols * format.bytes()).map(|row| format.decode(row)) {
        let (scale, inverse) = step_for(&row, 127.0);
        quantized.values.extend(row.iter().map(|&value| rounded(value * inverse) as i8));
        quantized.scales.push(scale);
    }
    quantized
}

/// The step that takes the largest of `values` to `limit`, and its inverse.
#[inline(always)]
pub(crate) fn step_for(values: &[f32], limit: f32) -> (f32, f32) {
    // As integers, magnitudes keep their order, NaN comes out on top, and the loop is vectorised.
    let largest = f32::from_bits(values.iter().map(|value| value.to_bits() as i32 & i32::MAX).fold(0, i32::max) as u32);
    if largest < 1e-30 { (0.0, 0.0) } else { (largest / limit, limit / largest) }
}

/// The low 16 bits are those of the nearest integer, for values that fit them.
#[inline(always)]
pub(crate) fn rounded(value: f32) -> u32 {
    // Adding 1.5 · 2²³ rounds, and leaves the integer in the low bits.
    (value + 12_582_912.0).to_bits()
}
