//! Tensors and weights in host memory, aligned so that no vector load straddles two cache lines.

use std::ops::{Deref, DerefMut};
use std::slice::{ChunksExact, ChunksExactMut};

use bytemuck::{Pod, Zeroable};

use super::view::{View, ViewMut};
use crate::{DeviceError, Format, Shaped};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

#[derive(Clone)]
pub struct Tensor {
    lines: Vec<Line>,
    rows: usize,
    cols: usize,
}

impl Tensor {
    pub fn zeros(rows: usize, cols: usize) -> Self {
        Self { lines: bytemuck::zeroed_vec((rows * cols).div_ceil(size_of::<Line>() / 4)), rows, cols }
    }

    pub fn row(&self, row: usize) -> &[f32] {
        &self[row * self.cols..][..self.cols]
    }

    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        let cols = self.cols;
        &mut self[row * cols..][..cols]
    }

    pub fn each_row(&self) -> ChunksExact<'_, f32> {
        self.chunks_exact(self.cols)
    }

    pub fn each_row_mut(&mut self) -> ChunksExactMut<'_, f32> {
        let cols = self.cols;
        self.chunks_exact_mut(cols)
    }

    pub fn view(&self) -> View<'_> {
        View::of(self, self.cols)
    }

    pub fn view_mut(&mut self) -> ViewMut<'_> {
        let cols = self.cols;
        ViewMut::of(self, cols)
    }
}

impl Deref for Tensor {
    type Target = [f32];
    fn deref(&self) -> &[f32] {
        &bytemuck::cast_slice(&self.lines)[..self.rows * self.cols]
    }
}

impl DerefMut for Tensor {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.rows * self.cols]
    }
}

impl Shaped for Tensor {
    fn rows(&self) -> usize {
        self.rows
    }
    fn cols(&self) -> usize {
        self.cols
    }
}

pub struct Matrix {
    lines: Vec<Line>,
    format: Format,
    rows: usize,
    cols: usize,
}

impl Matrix {
    pub fn zeros(format: Format, rows: usize, cols: usize) -> Result<Self, DeviceError> {
        let bytes = rows.checked_mul(cols).and_then(|values| values.checked_mul(format.bytes()));
        let lines = bytes.and_then(|bytes| bytemuck::try_zeroed_vec(bytes.div_ceil(size_of::<Line>())).ok());
        let lines = lines.ok_or_else(|| DeviceError::OutOfMemory(format!("no room for {rows} × {cols} weights")))?;
        Ok(Self { lines, format, rows, cols })
    }

    fn row_bytes(&self) -> usize {
        self.cols * self.format.bytes()
    }

    fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.lines)[..self.rows * self.row_bytes()]
    }

    pub fn write_rows(&mut self, first_row: usize, bytes: &[u8]) {
        let start = first_row * self.row_bytes();
        bytemuck::cast_slice_mut(&mut self.lines)[start..][..bytes.len()].copy_from_slice(bytes);
    }

    pub fn row(&self, row: usize) -> Vec<f32> {
        self.format.decode(&self.bytes()[row * self.row_bytes()..][..self.row_bytes()])
    }

    pub fn view(&self) -> View<'_> {
        View::packed(self.bytes(), self.format, self.cols)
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
