//! Tensors in host memory, aligned so that no vector load straddles two cache lines.

use std::ops::{Deref, DerefMut};
use std::slice::{ChunksExact, ChunksExactMut};

use bytemuck::{Pod, Zeroable};

use super::view::{View, ViewMut};
use crate::Shaped;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Line([u8; 64]);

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

    pub fn transposed(view: View) -> Self {
        let mut tensor = Self::zeros(view.cols, view.rows);
        for row in 0..view.rows {
            tensor.each_row_mut().zip(view.row(row)).for_each(|(column, value)| column[row] = *value);
        }
        tensor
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
