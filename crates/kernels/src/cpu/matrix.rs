//! Frozen weights in host memory.

use std::ops::Range;

use super::tensor::Line;
use super::view::{Number, View};
use crate::{DeviceError, Format, Precision, Shaped, int8};

pub struct Matrix {
    lines: Vec<Line>,
    /// What [`Self::write_rows`] is given.
    source: Format,
    /// One a row, for int8.
    scales: Option<Vec<f32>>,
    rows: usize,
    cols: usize,
}

/// Some rows of a [`Matrix`].
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub values: View<'a>,
    pub scales: Option<&'a [f32]>,
}

impl Weights<'_> {
    pub fn rows(self, rows: Range<usize>) -> Self {
        Self { values: self.values.rows(rows.clone()), scales: self.scales.map(|scales| &scales[rows]) }
    }
}

impl Matrix {
    pub fn zeros(source: Format, precision: Precision, rows: usize, cols: usize) -> Result<Self, DeviceError> {
        let int8 = precision == Precision::Int8;
        let bytes = rows.checked_mul(cols).and_then(|values| values.checked_mul(if int8 { 1 } else { source.bytes() }));
        let lines = bytes.and_then(|bytes| bytemuck::try_zeroed_vec(bytes.div_ceil(size_of::<Line>())).ok());
        let lines = lines.ok_or_else(|| DeviceError::OutOfMemory(format!("no room for {rows} × {cols} weights")))?;
        Ok(Self { lines, source, scales: int8.then(|| vec![0.0; rows]), rows, cols })
    }

    fn number(&self) -> Number {
        if self.scales.is_some() { Number::I8 } else { self.source.into() }
    }

    fn row_bytes(&self) -> usize {
        self.cols * self.number().bytes()
    }

    fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.lines)[..self.rows * self.row_bytes()]
    }

    pub fn write_rows(&mut self, first_row: usize, bytes: &[u8]) {
        let start = first_row * self.row_bytes();
        let target = &mut bytemuck::cast_slice_mut::<_, u8>(&mut self.lines)[start..];
        let Some(scales) = &mut self.scales else { return target[..bytes.len()].copy_from_slice(bytes) };
        let rounded = int8::quantize(self.source, bytes, self.cols);
        target[..rounded.values.len()].copy_from_slice(bytemuck::cast_slice(&rounded.values));
        scales[first_row..][..rounded.scales.len()].copy_from_slice(&rounded.scales);
    }

    pub fn row(&self, row: usize) -> Vec<f32> {
        let bytes = &self.bytes()[row * self.row_bytes()..][..self.row_bytes()];
        match &self.scales {
            Some(scales) => bytes.iter().map(|&byte| f32::from(byte as i8) * scales[row]).collect(),
            None => self.source.decode(bytes),
        }
    }

    pub fn weights(&self) -> Weights<'_> {
        Weights { values: View::packed(self.bytes(), self.number(), self.cols), scales: self.scales.as_deref() }
    }

    pub fn size(&self) -> usize {
        self.bytes().len()
    }
}

impl Shaped for Matrix {
    fn rows(&self) -> usize {
        self.rows
    }
    fn cols(&self) -> usize {
        self.cols
    }
}
