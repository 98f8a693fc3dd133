//! Buffers, and the pool that they go back to.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::weights::Matrix;
use crate::{DeviceError, Shaped};

/// WebGPU's default limit on a storage binding.
pub const MAX_BINDING: usize = 128 << 20;
/// Tensors in use and idle buffers together. It holds a training step on 512 tokens of the default model, so that the
/// next allocates nothing. Past it, idle buffers are destroyed, the longest idle first.
const POOL_BYTES: usize = 208 << 20;
/// So much may lie idle however much is in use, or large jobs would allocate at every dispatch.
const ALWAYS_IDLE: usize = 48 << 20;

/// Who fills a buffer, which decides when it may be used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Usage {
    /// Shaders. They run in order, so the next one may have the buffer at once.
    Computed,
    /// The host. Its writes overtake commands that are not yet submitted, so the buffer waits for a submission.
    Uploaded,
    /// The host, once. These are of exact size, and are not used again.
    Weights,
}

#[derive(Clone)]
pub struct Allocation {
    pub id: u64,
    pub buffer: wgpu::Buffer,
    usage: Usage,
    size: usize,
    released_at: u64,
}

#[derive(Default)]
pub struct Pool {
    /// The lowest id goes out first, so that repeated work meets the same buffers and their cached bind groups.
    idle: HashMap<(Usage, usize), BTreeMap<u64, Allocation>>,
    idle_bytes: usize,
    weight_bytes: usize,
    awaiting_submission: Vec<Allocation>,
    submissions: u64,
    pub allocations: u64,
    pub held_bytes: usize,
}

/// Powers of two, with finer steps where the waste would matter.
fn size_class(bytes: usize) -> usize {
    let power = bytes.max(256).next_power_of_two();
    if power <= 1 << 18 { power } else { bytes.next_multiple_of(power / 8) }
}

impl Pool {
    fn take(&mut self, device: &wgpu::Device, usage: Usage, bytes: usize) -> Allocation {
        let size = if usage == Usage::Weights { bytes } else { size_class(bytes) };
        if let Some((_, allocation)) = self.idle.get_mut(&(usage, size)).and_then(BTreeMap::pop_first) {
            self.idle_bytes -= size;
            return allocation;
        }
        self.allocations += 1;
        self.held_bytes += size;
        self.weight_bytes += if usage == Usage::Weights { size } else { 0 };
        let usages = wgpu::BufferUsages::STORAGE | wgpu::BufferUsages::COPY_SRC | wgpu::BufferUsages::COPY_DST;
        Allocation { id: self.allocations, buffer: create_buffer(device, size, usages), usage, size, released_at: 0 }
    }

    fn make_idle(&mut self, mut allocation: Allocation) {
        allocation.released_at = self.submissions;
        self.idle_bytes += allocation.size;
        self.idle.entry((allocation.usage, allocation.size)).or_default().insert(allocation.id, allocation);
    }

    /// To be called when no recorded command is left unsubmitted. Returns the ids of the buffers that it destroyed.
    pub fn after_submission(&mut self) -> Vec<u64> {
        self.submissions += 1;
        let mut unwanted = Vec::new();
        for allocation in std::mem::take(&mut self.awaiting_submission) {
            match allocation.usage {
                Usage::Weights => {
                    self.weight_bytes -= allocation.size;
                    self.held_bytes -= allocation.size;
                    unwanted.push(allocation);
                }
                _ => self.make_idle(allocation),
            }
        }
        while self.idle_bytes > ALWAYS_IDLE && self.held_bytes - self.weight_bytes > POOL_BYTES {
            let idle = self.idle.values().flat_map(BTreeMap::values);
            let oldest = idle.min_by_key(|a| (a.released_at, a.id)).expect("idle bytes are in buffers").clone();
            self.idle.entry((oldest.usage, oldest.size)).or_default().remove(&oldest.id);
            self.idle_bytes -= oldest.size;
            self.held_bytes -= oldest.size;
            unwanted.push(oldest);
        }
        for allocation in &unwanted {
            // A browser would otherwise keep the memory until its garbage collector ran.
            allocation.buffer.destroy();
        }
        unwanted.iter().map(|allocation| allocation.id).collect()
    }
}

pub fn create_buffer(device: &wgpu::Device, size: usize, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    device.create_buffer(&wgpu::BufferDescriptor { label: None, size: size as u64, usage, mapped_at_creation: false })
}

/// A size in bytes that was refused.
#[derive(Clone, Copy)]
pub struct TooLarge(pub u64);

impl From<TooLarge> for DeviceError {
    fn from(TooLarge(bytes): TooLarge) -> Self {
        let (wanted, limit) = (bytes.div_ceil(1 << 20), MAX_BINDING >> 20);
        DeviceError::OutOfMemory(format!("{wanted} MiB is needed in one piece, and WebGPU's limit is {limit} MiB"))
    }
}

/// A buffer on loan from the pool.
///
/// A refusal spreads to all that is computed from the refused block, and is reported when any of that is read. So
/// the task that asked too much fails, and others on the device go on.
pub struct Block {
    allocation: Option<Allocation>,
    bytes: u64,
    refusal: Cell<Option<TooLarge>>,
    pool: Rc<RefCell<Pool>>,
}

impl Block {
    pub fn new(pool: &Rc<RefCell<Pool>>, device: &wgpu::Device, usage: Usage, bytes: u64) -> Block {
        let fits = bytes <= MAX_BINDING as u64;
        let allocation = fits.then(|| pool.borrow_mut().take(device, usage, bytes as usize));
        Block {
            allocation,
            bytes: if fits { bytes } else { 0 },
            refusal: Cell::new((!fits).then_some(TooLarge(bytes))),
            pool: pool.clone(),
        }
    }

    pub fn allocation(&self) -> Result<&Allocation, TooLarge> {
        match self.refusal.get() {
            Some(refusal) => Err(refusal),
            None => Ok(self.allocation.as_ref().expect("only a refused block has no buffer")),
        }
    }

    /// What was asked for, which the buffer may exceed.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn refuse(&self, refusal: TooLarge) {
        self.refusal.set(Some(refusal));
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let mut pool = self.pool.borrow_mut();
        match self.allocation.take() {
            Some(allocation) if allocation.usage == Usage::Computed => pool.make_idle(allocation),
            Some(allocation) => pool.awaiting_submission.push(allocation),
            None => {}
        }
    }
}

/// Rows are padded with zeros to whole quads, so that every shape can be loaded four values at a time.
pub struct Tensor {
    pub(super) block: Block,
    pub(super) rows: usize,
    pub(super) cols: usize,
}

impl Tensor {
    /// Quads in a row.
    pub(super) fn stride(&self) -> usize {
        self.cols.div_ceil(4)
    }

    pub(super) fn quads(&self) -> usize {
        self.rows.saturating_mul(self.stride())
    }

    #[track_caller]
    pub(super) fn expect_shape(&self, rows: usize, cols: usize) {
        assert_eq!((self.rows, self.cols), (rows, cols), "a tensor has the wrong shape");
    }
}

macro_rules! shaped {
    ($($name:ty),*) => {$(
        impl Shaped for $name {
            fn rows(&self) -> usize {
                self.rows
            }

            fn cols(&self) -> usize {
                self.cols
            }
        }
    )*};
}
shaped!(Tensor, Matrix);
