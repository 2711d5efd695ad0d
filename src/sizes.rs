//! The sizes that shape the engine. Users never set them; tests shrink them.

/// Sizes of the engine's parts.
#[derive(Clone, Debug)]
pub struct Sizes {
    /// The size of the first log segment after opening or idling.
    pub first_segment_bytes: usize,
    /// The size that segments grow to, until the database is 64 times larger than this.
    pub segment_bytes: usize,
    /// The most memory that one generation of deltas takes. With `generation_log_bytes`, it
    /// bounds the time that recovery takes.
    pub generation_bytes: usize,
    /// The most log that one generation covers.
    pub generation_log_bytes: usize,
    /// The size at which a merge cuts shards, until a space has a thousand of them.
    pub shard_bytes: usize,
    /// The size past which an index block is closed. Inline values count only in part.
    pub block_bytes: usize,
    /// The longest value that moves into the index.
    pub inline_value_bytes: usize,
    /// How much index one step of background merging rewrites.
    pub merge_step_bytes: usize,
    /// The most threads that share such a step, if that is not to follow the cores and the budget.
    pub index_threads: Option<usize>,
    /// How much log may follow a sync, beyond twice what preceded it, before it goes through a mapping.
    pub bulk_after_bytes: u64,
    /// How often buffered writes are synced, and how long without writes counts as idle.
    pub tick_ms: u64,
}

impl Sizes {
    /// These sizes, shrunk for a small disk or a low limit on files. On a full disk the reserve
    /// must hold what survives of any one file.
    pub(crate) fn fitted_to(self, (disk_bytes, file_bytes): (usize, usize)) -> Self {
        let unit = (disk_bytes / 32).min(file_bytes / 4).max(self.first_segment_bytes);
        Self {
            segment_bytes: self.segment_bytes.min(unit),
            merge_step_bytes: self.merge_step_bytes.min(unit),
            shard_bytes: self.shard_bytes.min(unit / 4),
            generation_bytes: self.generation_bytes.min(unit.saturating_mul(4)),
            generation_log_bytes: self.generation_log_bytes.min(unit.saturating_mul(8)),
            ..self
        }
    }
}

impl Default for Sizes {
    fn default() -> Self {
        Self {
            first_segment_bytes: 256 << 10,
            segment_bytes: 64 << 20,
            generation_bytes: 112 << 20,
            generation_log_bytes: 512 << 20,
            shard_bytes: 4 << 20,
            block_bytes: 176,
            inline_value_bytes: 256,
            merge_step_bytes: 64 << 20,
            index_threads: None,
            bulk_after_bytes: 64 << 10,
            tick_ms: 500,
        }
    }
}
