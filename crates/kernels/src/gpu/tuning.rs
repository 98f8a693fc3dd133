//! Every size that is a guess about hardware. None changes a result beyond rounding. See docs/kernels.md.

/// Threads in a barrier-free workgroup.
pub const WORKGROUP: usize = 64;
/// The lanes that share a row, a head or a subgroup's unit. One subgroup on most GPUs. A multiple of 8.
pub const TEAM: usize = 32;

/// Up to here the time goes in reading weights, and one fused dispatch beats a tiled product.
pub const FEW_ROWS: usize = 8;
/// The rows for which the matvec reads each weight once. Each is a pipeline of its own. Rising, and at most 8.
pub const MATVEC_ROWS: [usize; 3] = [1, 4, 8];
/// A power of two, from 8.
pub const MATVEC_WORKGROUP: usize = 64;
/// The threads that a matvec should start. More put a large GPU's loads in flight together; fewer have less to add up.
pub const MATVEC_THREADS: usize = 8192;

pub const TILE_TEAM: usize = 128;
/// A tile's width. A multiple of 4 that divides [`TILE_TEAM`].
pub const TILE_QUADS: usize = 16;
/// The quads of input between two barriers. A multiple of 4.
pub const TILE_DEPTH: usize = 4;
/// The rows that a lane sums, for tiles 40 and 64 rows high. Each is a pipeline of its own.
pub const TILE_LANE_ROWS: [usize; 2] = [5, 8];
/// Loading a tile's weights costs about as much as this many more rows.
pub const TILE_OVERHEAD_ROWS: usize = 16;
/// A product with fewer tiles than this has its depth cut into shares, at the price of a second dispatch.
pub const TILE_WORKGROUPS: usize = 128;
/// The quads of input that are worth a share.
pub const LEAST_SHARE: usize = 48;

/// In LoRA's gradients, a team takes so many neighbouring quads and deals the rows among its lanes.
pub const LORA_TEAM: usize = 128;
pub const LORA_QUADS: usize = 8;

/// The lanes for a head in attention's forward pass, with few rows and with many. From 64 to 256.
pub const DECODE_ATTENTION_TEAM: usize = 256;
pub const PREFILL_ATTENTION_TEAM: usize = 64;

/// The quads that one team takes in the first stage of a long reduction.
pub const SEGMENT_QUADS: usize = 256;
