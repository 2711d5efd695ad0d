//! A generation: the deltas of all spaces from one checkpoint to the next, as their writer sees it.

use std::io;
use std::sync::Arc;

use super::arena::{Arena, Bump};
use super::{node, table};
use crate::id::Sequence;
use crate::resources::{Budget, Charge};
use crate::sizes::Sizes;

/// What a key takes in a sorted list, and half again for when lists are merged.
const SORT_BYTES_PER_KEY: usize = 12;
/// How often the budget is told of growth.
const CHARGE_STEP_BYTES: usize = 16 << 10;

/// The size of a commit, as far as deltas are concerned.
#[derive(Clone, Copy, Default)]
pub struct Need {
    pub ops: usize,
    pub table_bytes: usize,
}

impl Need {
    /// The most that it can add to an arena. A put that expires enters the deadlines too.
    #[inline]
    fn arena_bytes(self) -> usize {
        2 * (self.table_bytes + self.ops * (16 + node::OVERHEAD_BYTES + table::BYTES_PER_NEW_KEY))
    }
}

pub struct Generation {
    pub(super) bump: Bump,
    pub(super) keys: usize,
    /// Writes to keys that it already had.
    pub(super) rewrites: usize,
    /// Arena space that is promised to tables of the size that their spaces last needed.
    pub(super) promised_bytes: usize,
    heap_bytes: usize,
    log_bytes: usize,
    charged_bytes: usize,
    memory_limit: usize,
    log_limit: usize,
    is_full: bool,
}

impl Generation {
    /// A generation for the commits after `base`. The first needs `first`, and the generation
    /// before had `previous_keys`.
    pub fn new(
        (budget, sizes): (&Arc<Budget>, &Sizes),
        base: Sequence,
        first: Need,
        previous_keys: usize,
    ) -> io::Result<Self> {
        // One generation fills while another is written out, and merging needs a little too.
        let memory_limit = sizes.generation_bytes.min(budget.limit() / 5 * 2);
        let promises = previous_keys * table::GROWTH_BYTES_PER_KEY;
        let capacity = 2 * memory_limit + promises + first.arena_bytes() + (64 << 10);
        Ok(Self {
            bump: Bump::new(capacity, base, Charge::new(budget.clone()))?,
            keys: 0,
            rewrites: 0,
            promised_bytes: 0,
            heap_bytes: 0,
            log_bytes: 0,
            charged_bytes: 0,
            memory_limit,
            log_limit: sizes.generation_log_bytes,
            is_full: false,
        })
    }

    #[inline]
    pub(super) fn arena(&self) -> &Arc<Arena> {
        self.bump.arena()
    }

    pub(super) fn age(&self) -> u32 {
        self.bump.age()
    }

    pub(super) fn count_heap(&mut self, bytes: usize) {
        self.heap_bytes += bytes;
    }

    /// The commit before its first.
    pub fn base(&self) -> Sequence {
        self.arena().base
    }

    pub fn key_count(&self) -> usize {
        self.keys
    }

    /// Whether a commit that needs `need` belongs in this generation.
    #[inline]
    pub fn accepts(&self, need: Need) -> bool {
        let growth = self.keys * table::GROWTH_BYTES_PER_KEY + self.promised_bytes;
        !self.is_full && need.arena_bytes() + growth <= self.bump.room()
    }

    pub fn is_oversized(&self) -> bool {
        self.memory_bytes() > self.arena().charge.budget().limit() / 4 * 3
    }

    /// How far it is from empty (0) to full (1).
    pub fn fullness(&self) -> f64 {
        let memory = self.memory_bytes() as f64 / self.memory_limit as f64;
        memory.max(self.log_bytes as f64 / self.log_limit as f64)
    }

    #[inline]
    fn memory_bytes(&self) -> usize {
        self.bump.used() + self.keys * SORT_BYTES_PER_KEY + self.heap_bytes
    }

    /// Accounts for a commit that has been applied.
    #[inline]
    pub fn count_commit(&mut self, frame_len: usize) {
        self.log_bytes += frame_len;
        let memory = self.memory_bytes();
        // If most of its log is dead already, a checkpoint is cheap and gives the space back.
        let log_limit = if self.rewrites > self.keys { self.log_limit / 8 } else { self.log_limit };
        self.is_full = memory >= self.memory_limit || self.log_bytes >= log_limit;
        if memory >= self.charged_bytes + CHARGE_STEP_BYTES {
            self.charged_bytes = memory;
            let charge = &self.bump.arena().charge;
            charge.set(memory);
            // Snapshots or other databases hold the rest, so this generation makes do with less.
            let crowded = charge.budget().used() >= charge.budget().limit() / 8 * 7;
            self.is_full |= crowded && memory >= self.memory_limit / 64;
        }
    }
}
