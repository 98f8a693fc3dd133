//! Frozen weights on the device, as `shaders/lib/weights.wgsl` reads them.

use std::ops::Range;

use super::memory::{Block, Tensor, TooLarge, Usage};
use super::shaders::Shader;
use super::stream::{Work, params};
use super::{Gpu, pad_rows};
use crate::int8::quantize;
use crate::{DeviceError, Format, Precision};

/// The widest load.
const PACK_BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    Published(Format),
    Int8,
}

impl Storage {
    pub const F32: Storage = Storage::Published(Format::F32);

    fn value_bytes(self) -> usize {
        match self {
            Storage::Published(format) => format.bytes(),
            Storage::Int8 => 1,
        }
    }

    pub fn pack_quads(self) -> usize {
        PACK_BYTES / (4 * self.value_bytes())
    }

    /// Packs in a row.
    fn stride(self, cols: usize) -> usize {
        cols.div_ceil(4 * self.pack_quads())
    }

    /// With its padding and its scale.
    fn row_bytes(self, cols: usize) -> u64 {
        self.stride(cols) as u64 * PACK_BYTES as u64 + if self == Storage::Int8 { size_of::<f32>() as u64 } else { 0 }
    }

    pub fn name(self) -> &'static str {
        match self {
            Storage::Published(Format::Bf16) => "bf16",
            Storage::Published(Format::F16) => "f16",
            Storage::Published(Format::F32) => "f32",
            Storage::Int8 => "int8",
        }
    }
}

/// Split by rows into as many buffers as the binding limit asks. Each holds its rows, and then their scales.
pub struct Matrix {
    blocks: Vec<Block>,
    /// A multiple of four, so that each block's share of a product starts on a quad.
    rows_per_block: usize,
    /// In which the weights arrive.
    format: Format,
    storage: Storage,
    pub(super) rows: usize,
    pub(super) cols: usize,
}

/// Some rows of a matrix that lie in one buffer.
pub struct Slab<'a> {
    pub block: &'a Block,
    pub storage: Storage,
    pub cols: usize,
    /// Which rows of the buffer.
    pub rows: Range<usize>,
    buffer_rows: usize,
    /// How many of the rows that were asked for come before these.
    pub offset: usize,
}

impl Slab<'_> {
    /// Packs in a row.
    pub fn stride(&self) -> usize {
        self.storage.stride(self.cols)
    }

    /// The pack that holds the scale of the first row.
    pub fn scales_start(&self) -> usize {
        self.buffer_rows * self.stride() + self.rows.start / 4
    }

    pub fn bytes(&self) -> u64 {
        self.rows.len() as u64 * self.storage.row_bytes(self.cols)
    }
}

impl Matrix {
    pub(super) fn slabs(&self, wanted: Range<usize>) -> impl Iterator<Item = Slab<'_>> {
        assert!(wanted.end <= self.rows, "rows {wanted:?} of a matrix that has {}", self.rows);
        self.blocks.iter().zip((0..).step_by(self.rows_per_block)).filter_map(move |(block, first)| {
            let (start, end) = (wanted.start.max(first), wanted.end.min(first + self.rows_per_block));
            (start < end).then(|| Slab {
                block,
                storage: self.storage,
                cols: self.cols,
                rows: start - first..end - first,
                buffer_rows: self.rows_per_block.min(self.rows - first),
                offset: start - wanted.start,
            })
        })
    }
}

impl Tensor {
    pub(super) fn as_slab(&self) -> Slab<'_> {
        let (rows, cols) = (self.rows, self.cols);
        Slab { block: &self.block, storage: Storage::F32, cols, rows: 0..rows, buffer_rows: rows, offset: 0 }
    }
}

impl Gpu {
    pub(super) fn new_matrix(
        &self,
        format: Format,
        precision: Precision,
        rows: usize,
        cols: usize,
    ) -> Result<Matrix, DeviceError> {
        let storage = match precision {
            Precision::Published => Storage::Published(format),
            Precision::Int8 => Storage::Int8,
        };
        let row_bytes = storage.row_bytes(cols.max(1));
        let rows_per_block = (self.slab_bytes as u64 / row_bytes) as usize / 4 * 4;
        if rows_per_block == 0 {
            return Err(TooLarge(4 * row_bytes).into());
        }
        let block = |first| {
            let bytes = rows_per_block.min(rows - first) as u64 * row_bytes;
            self.stream.allocate(Usage::Weights, bytes.next_multiple_of(PACK_BYTES as u64))
        };
        let blocks = (0..rows).step_by(rows_per_block).map(block).collect();
        Ok(Matrix { blocks, rows_per_block, format, storage, rows, cols })
    }

    pub(super) fn fill_matrix(&self, matrix: &Matrix, first_row: usize, bytes: &[u8]) {
        let row_bytes = matrix.cols * matrix.format.bytes();
        assert!(bytes.len().is_multiple_of(row_bytes), "{} bytes are not whole rows of {row_bytes}", bytes.len());
        self.stream.submit_dispatches();
        for slab in matrix.slabs(first_row..first_row + bytes.len() / row_bytes) {
            let stride = slab.stride() * PACK_BYTES;
            let write = |values: &[u8]| {
                let padded = pad_rows(values, slab.cols * slab.storage.value_bytes(), stride);
                self.stream.write(slab.block, slab.rows.start * stride, &padded);
            };
            let own = &bytes[slab.offset * row_bytes..][..slab.rows.len() * row_bytes];
            if slab.storage == Storage::Int8 {
                let quantized = quantize(matrix.format, own, slab.cols);
                write(bytemuck::cast_slice(&quantized.values));
                let first_scale = slab.buffer_rows * stride + slab.rows.start * size_of::<f32>();
                self.stream.write(slab.block, first_scale, bytemuck::cast_slice(&quantized.scales));
            } else {
                write(own);
            }
        }
    }

    pub(super) fn look_up(&self, table: &Matrix, tokens: &Tensor) -> Tensor {
        let out = self.unwritten(tokens.rows, table.cols);
        let kernel = Shader::Embed { storage: table.storage }.barrier_free("forward");
        let work = Work::moving(out.block.bytes() + out.rows as u64 * table.storage.row_bytes(table.cols));
        for slab in table.slabs(0..table.rows) {
            let params = params![
                out.stride(),
                tokens.stride(),
                slab.offset,
                slab.rows.len(),
                slab.stride(),
                slab.scales_start()
            ];
            let reads = [Some(&tokens.block), Some(slab.block)];
            self.stream.dispatch_work(work, kernel, out.quads(), &params, &reads, &[&out.block]);
        }
        out
    }
}
