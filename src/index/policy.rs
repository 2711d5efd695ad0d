//! Decides which runs are worth merging.
//!
//! A merge takes some of a shard's newest runs; how many is its *depth*. One that takes them all
//! drops tombstones, and cuts the result into new shards.

use std::ops::Range;

use super::{Run, Shard, Shards};
use crate::id::{FileId, IdMap};
use crate::sizes::Sizes;

/// A shard with more runs than this makes writers wait for merging.
pub const COMFORTABLE_RUNS: usize = 10;

/// How much merging may cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Writes are coming in, so each byte should be rewritten few times.
    Busy,
    /// They have stopped, so reads and space matter more.
    Idle,
}

/// A merge of the newest `depth` runs of one shard, or of all the runs of several neighbours.
#[derive(Clone, Debug)]
pub struct Task {
    pub shards: Range<usize>,
    pub depth: usize,
    pub input_bytes: usize,
    /// Tasks on shards with more runs come first.
    pub urgency: usize,
}

/// The size at which a space's shards are cut. It grows with the space, to keep them few.
pub fn shard_bytes(shards: &Shards, sizes: &Sizes) -> usize {
    let total: usize = shards.runs().map(Run::stored_bytes).sum();
    (total / 1024).clamp(sizes.shard_bytes, 8 * sizes.shard_bytes)
}

/// The runs that are newer than any damaged one.
fn mergeable(runs: &[Run]) -> &[Run] {
    &runs[..runs.iter().take_while(|run| !run.is_damaged).count()]
}

/// The depth for a checkpoint that brings `incoming` keys: only what is small beside those.
pub fn checkpoint_depth(runs: &[Run], incoming: usize, sizes: &Sizes) -> usize {
    let (mut entries, mut bytes) = (0, 0);
    let is_cheap = |run: &&Run| {
        (entries, bytes) = (entries + run.stats.entries, bytes + run.stored_bytes());
        let is_outnumbered = entries <= incoming as u64 / 4 && bytes <= 4 * sizes.shard_bytes;
        is_outnumbered || bytes <= sizes.shard_bytes / 128
    };
    mergeable(runs).iter().take_while(is_cheap).count()
}

/// The merges that a space could use. `live_bytes` says how much of each index file is in use.
pub fn tasks(
    shards: &Shards,
    pace: Pace,
    live_bytes: &IdMap<FileId, usize>,
    sizes: &Sizes,
) -> Vec<Task> {
    let (shard_bytes, shards) = (shard_bytes(shards, sizes), shards.as_slice());
    let (mut tasks, mut start) = (Vec::new(), 0);
    while let Some(shard) = shards.get(start) {
        let (count, depth, input_bytes) = match join(&shards[start..], shard_bytes / 2) {
            (count @ 2.., bytes) => (count, usize::MAX, bytes),
            _ => {
                let depth = depth(shard, shard_bytes, pace, live_bytes);
                (1, depth, shard.runs[..depth].iter().map(Run::stored_bytes).sum())
            }
        };
        if depth > 0 {
            let urgency = shard.runs.len();
            tasks.push(Task { shards: start..start + count, depth, input_bytes, urgency });
        }
        start += count;
    }
    tasks
}

/// How many of the first `shards` fit in `limit` bytes together, and their bytes.
fn join(shards: &[Shard], limit: usize) -> (usize, usize) {
    let (mut count, mut bytes) = (0, 0);
    for shard in shards {
        // A run that still leaves its small values in the log will grow when it is merged.
        let is_settled = |run: &Run| !run.is_damaged && run.stats.loose_values == 0;
        if bytes + shard.stored_bytes() > limit || !shard.runs.iter().all(is_settled) {
            break;
        }
        (count, bytes) = (count + 1, bytes + shard.stored_bytes());
    }
    (count, bytes)
}

fn depth(
    shard: &Shard,
    shard_bytes: usize,
    pace: Pace,
    live_bytes: &IdMap<FileId, usize>,
) -> usize {
    let runs = mergeable(&shard.runs);
    // A run is merged with the newer ones once they hold `growth` times its entries, so an entry
    // is rewritten a number of times that grows with the logarithm of the shard's age.
    let (growth, garbage_share, live_share) = match pace {
        Pace::Busy if runs.len() > COMFORTABLE_RUNS + 2 => (1.0, 0.3, 0.33),
        Pace::Busy => (4.5, 0.3, 0.33),
        Pace::Idle => (0.125, 0.04, 0.8),
    };

    let total = |field: fn(&Run) -> u64| runs.iter().map(field).sum::<u64>() as f64;
    let is_wasteful =
        total(|run| run.stats.garbage_bytes) > garbage_share * total(|run| run.stats.data_bytes);
    let is_oversized = runs.len() > 1 && shard.stored_bytes() > 12 * shard_bytes;
    if runs.len() == shard.runs.len() && (is_wasteful || is_oversized) {
        return runs.len();
    }

    let (mut depth, mut newer_entries) = (0, 0.0);
    for (position, run) in runs.iter().enumerate() {
        let (entries, file) = (run.stats.entries as f64, run.file());
        let is_outgrown = newer_entries >= growth * entries;
        let pins_log = pace == Pace::Idle && run.stats.loose_values > 0;
        let pins_file = (live_bytes[&file.id()] as f64) < live_share * file.size() as f64;
        if is_outgrown || pins_log || pins_file {
            depth = position + 1;
        }
        newer_entries += entries;
    }
    depth
}
