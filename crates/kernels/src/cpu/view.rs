//! Windows on matrices. They are bounds-checked when made, so that the hot loops need not be.

use std::marker::PhantomData;
use std::ops::Range;

use crate::Format;

/// The type of the numbers in a view.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Bf16,
    F16,
    F32,
    I8,
    I16,
}

impl Number {
    pub fn bytes(self) -> usize {
        match self {
            Number::I8 => 1,
            Number::Bf16 | Number::F16 | Number::I16 => 2,
            Number::F32 => 4,
        }
    }
}

impl From<Format> for Number {
    fn from(format: Format) -> Self {
        match format {
            Format::Bf16 => Number::Bf16,
            Format::F16 => Number::F16,
            Format::F32 => Number::F32,
        }
    }
}

#[derive(Clone, Copy)]
pub struct View<'a> {
    start: *const u8,
    pub number: Number,
    pub rows: usize,
    pub cols: usize,
    /// In elements.
    pub row_stride: usize,
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: a `View` is a shared borrow of plain numbers.
unsafe impl Send for View<'_> {}
unsafe impl Sync for View<'_> {}

impl<'a> View<'a> {
    pub fn of(values: &'a [f32], cols: usize) -> Self {
        Self::packed(bytemuck::cast_slice(values), Number::F32, cols)
    }

    pub fn packed(bytes: &'a [u8], number: Number, cols: usize) -> Self {
        assert!(bytes.as_ptr().addr().is_multiple_of(number.bytes()));
        let rows = bytes.len() / (number.bytes() * cols);
        Self { start: bytes.as_ptr(), number, rows, cols, row_stride: cols, borrow: PhantomData }
    }

    pub fn rows(self, rows: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= self.rows);
        let start = self.start.wrapping_add(rows.start * self.row_stride * self.number.bytes());
        Self { start, rows: rows.len(), ..self }
    }

    #[inline(always)]
    pub fn cols(self, cols: Range<usize>) -> Self {
        assert!(cols.start <= cols.end && cols.end <= self.cols);
        Self { start: self.start.wrapping_add(cols.start * self.number.bytes()), cols: cols.len(), ..self }
    }

    pub fn row(self, row: usize) -> &'a [f32] {
        assert!(row < self.rows && self.number == Number::F32);
        // SAFETY: the row is inside the window, and holds aligned f32.
        unsafe { std::slice::from_raw_parts(self.pointer(row, 0), self.cols) }
    }

    /// `E` must be the type of `self.number`.
    #[inline(always)]
    pub fn pointer<E>(self, row: usize, col: usize) -> *const E {
        self.start.cast::<E>().wrapping_add(row * self.row_stride + col)
    }
}

pub struct ViewMut<'a> {
    start: *mut f32,
    pub rows: usize,
    pub cols: usize,
    pub row_stride: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: a `ViewMut` is an exclusive borrow of plain numbers, and its splits never overlap.
unsafe impl Send for ViewMut<'_> {}

impl<'a> ViewMut<'a> {
    pub fn of(values: &'a mut [f32], cols: usize) -> Self {
        Self { start: values.as_mut_ptr(), rows: values.len() / cols, cols, row_stride: cols, borrow: PhantomData }
    }

    pub fn reborrow(&mut self) -> ViewMut<'_> {
        ViewMut { ..*self }
    }

    pub fn split_rows(self, at: usize) -> (Self, Self) {
        assert!(at <= self.rows);
        (Self { rows: at, ..self }, Self { start: self.pointer(at, 0), rows: self.rows - at, ..self })
    }

    pub fn split_cols(self, at: usize) -> (Self, Self) {
        assert!(at <= self.cols);
        (Self { cols: at, ..self }, Self { start: self.pointer(0, at), cols: self.cols - at, ..self })
    }

    pub fn rows(self, rows: Range<usize>) -> Self {
        self.split_rows(rows.end).0.split_rows(rows.start).1
    }

    pub fn cols(self, cols: Range<usize>) -> Self {
        self.split_cols(cols.end).0.split_cols(cols.start).1
    }

    pub fn row(&mut self, row: usize) -> &mut [f32] {
        assert!(row < self.rows);
        // SAFETY: the row is inside the window, which `self` borrows exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.pointer(row, 0), self.cols) }
    }

    #[inline(always)]
    pub fn pointer(&self, row: usize, col: usize) -> *mut f32 {
        self.start.wrapping_add(row * self.row_stride + col)
    }
}
