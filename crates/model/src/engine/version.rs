//! The weights that a call runs on, with all that has been kept of their results.

use std::cell::RefCell;
use std::rc::Rc;

use thumbwheel_kernels::Kernels;

use super::Budgets;
use super::block::cache_width;
use super::lora::DeviceAdapter;
use super::memo::Memo;
use super::row_memo::RowMemo;
use crate::{Error, ModelConfig, Result};

/// About what a [`RowMemo`] spends on finding a row.
const INDEX_BYTES: usize = 64;

/// The blocks below the adapter, which all versions share.
pub struct Trunk<K: Kernels> {
    pub depth: usize,
    /// Each block's keys and values, for rows that later ones may follow.
    pub caches: RowMemo<K>,
    /// The last block's output.
    pub states: RowMemo<K>,
    /// The latest conversation, whose rows other work must not push out.
    pub conversation: RefCell<Vec<u32>>,
}

/// A call keeps its version alive, whatever is committed meanwhile. What was kept for a version goes with it.
pub struct Version<K: Kernels> {
    /// None for the base model.
    pub adapter: Option<DeviceAdapter<K>>,
    pub trunk: Rc<Trunk<K>>,
    /// The keys and values of each block above the trunk.
    pub caches: RowMemo<K>,
    /// The inputs of those blocks but the first, from which the way back can start.
    pub inputs: RowMemo<K>,
    pub scores: Memo,
}

impl<K: Kernels> Version<K> {
    /// The base model, on a new trunk.
    pub fn base(depth: usize, config: &ModelConfig, budgets: &Budgets) -> Rc<Self> {
        let trunk = Trunk {
            depth,
            caches: RowMemo::new(depth, cache_width(config), budgets.context_rows),
            states: RowMemo::new(1, config.hidden, budgets.trunk_bytes / (4 * config.hidden + INDEX_BYTES)),
            conversation: RefCell::default(),
        };
        Self::new(None, Rc::new(trunk), config, budgets)
    }

    pub fn new(
        adapter: Option<DeviceAdapter<K>>,
        trunk: Rc<Trunk<K>>,
        config: &ModelConfig,
        budgets: &Budgets,
    ) -> Rc<Self> {
        let blocks = config.blocks - trunk.depth;
        Rc::new(Self {
            adapter,
            trunk,
            caches: RowMemo::new(blocks, cache_width(config), budgets.context_rows),
            inputs: RowMemo::new(blocks - 1, config.hidden, budgets.context_rows),
            scores: Memo::new(budgets.trunk_bytes / 8),
        })
    }

    pub fn trainable(&self) -> Result<&DeviceAdapter<K>> {
        self.adapter.as_ref().ok_or_else(|| Error::InvalidInput("the model has no adapter yet".into()))
    }

    /// Its own and its trunk's.
    pub fn row_memos(&self) -> [&RowMemo<K>; 4] {
        [&self.trunk.caches, &self.trunk.states, &self.caches, &self.inputs]
    }
}
