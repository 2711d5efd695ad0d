//! Decides which runs are worth merging.
//!
//! A merge takes some of a shard's newest runs; how many is its *depth*. One that takes them all
//! drops tombstones, and cuts the result into new shards.

use std::ops::Range;

use super::run::RunStats;
use super::{Run, Shard, Shards};
use crate::id::{FileId, IdMap};
use crate::sizes::Sizes;

/// A shard with more runs than this makes writers wait for merging.
pub const COMFORTABLE_RUNS: usize = 10;

/// An idle database merges a run with the newer ones once they hold this share of its entries.
const IDLE_GROWTH: f64 = 0.125;

/// How much merging may cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// Writes are coming in, so each byte should be rewritten few times.
    Busy,
    /// They have stopped, so reads and space matter more.
    Idle,
    /// The user has asked for every dead byte back.
    Thorough,
}

/// What merging is to achieve.
pub struct Goals<'a> {
    pub pace: Pace,
    /// How much of each index file is in use.
    pub live_bytes: &'a IdMap<FileId, u64>,
    /// How many bytes a run points to in the segments that are being emptied.
    pub bytes_to_move: &'a dyn Fn(&Run) -> usize,
    /// Whether runs are copied out of files that are partly dead.
    pub empties_files: bool,
    /// Whether the disk is full, so that only merges that give space back are wanted.
    pub is_frugal: bool,
    /// Whether scans have been slowed by tombstones.
    pub purges_tombstones: bool,
    /// Runs in files before this are rewritten even if they seem to hold nothing dead.
    pub rewrites_before: FileId,
    /// A shard whose runs are all in this file or later ones is left as it is, but for moving
    /// values. That lets work come to an end while writes go on.
    pub ignores_from: FileId,
}

/// A merge of the newest `depth` runs of one shard, or of all the runs of several neighbours.
#[derive(Clone, Debug)]
pub struct Task {
    pub shards: Range<usize>,
    pub depth: usize,
    /// How many of the newest of those are left as they are. The shard is then not cut.
    pub spared: usize,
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

/// The depth for a checkpoint that brings `incoming` keys: only what is small beside those,
/// or what an idle database would merge with them next anyway.
pub fn checkpoint_depth(runs: &[Run], incoming: usize, pace: Pace, sizes: &Sizes) -> usize {
    let (share, shards) = if pace == Pace::Busy { (0.25, 4) } else { (1.0 / IDLE_GROWTH, 12) };
    let (mut entries, mut bytes) = (0, 0);
    let is_cheap = |run: &&Run| {
        (entries, bytes) = (entries + run.stats.entries, bytes + run.stored_bytes());
        let is_outnumbered =
            entries as f64 <= share * incoming as f64 && bytes <= shards * sizes.shard_bytes;
        is_outnumbered || bytes <= sizes.shard_bytes / 128
    };
    mergeable(runs).iter().take_while(is_cheap).count()
}

/// The merges that a space could use.
pub fn tasks(shards: &Shards, goals: &Goals<'_>, sizes: &Sizes) -> Vec<Task> {
    let (shard_bytes, shards) = (shard_bytes(shards, sizes), shards.as_slice());
    let (mut tasks, mut start) = (Vec::new(), 0);
    while let Some(shard) = shards.get(start) {
        let is_ignored = shard.runs.iter().all(|run| run.file().id() >= goals.ignores_from);
        let moving = mergeable(&shard.runs).iter().rposition(|run| (goals.bytes_to_move)(run) > 0);
        let moving = moving.map_or(0, |position| position + 1);
        let (count, depth) = match join(&shards[start..], shard_bytes / 2) {
            _ if is_ignored => (1, moving),
            count @ 2.. => (count, usize::MAX),
            _ => (1, depth(shard, shard_bytes, goals).max(moving)),
        };
        if depth > 0 {
            let runs =
                shards[start..][..count].iter().flat_map(|shard| shard.runs.iter().take(depth));
            let inlined = |run: &Run| if goals.is_frugal { 0 } else { loose_bytes(run, sizes) };
            let values = |run| (goals.bytes_to_move)(run).max(inlined(run));
            let input_bytes = runs.map(|run| run.stored_bytes() + values(run)).sum();
            let urgency = shard.runs.len();
            tasks.push(Task {
                shards: start..start + count,
                depth,
                spared: 0,
                input_bytes,
                urgency,
            });
        }
        start += count;
    }
    tasks
}

/// Roughly how many bytes of values a merge of `run` takes into the index.
fn loose_bytes(run: &Run, sizes: &Sizes) -> usize {
    let RunStats { loose_values, data_bytes, .. } = run.stats;
    (loose_values as usize).saturating_mul(sizes.inline_value_bytes).min(data_bytes as usize)
}

/// The tasks that copy a space's runs out of `file`, and change no others.
pub fn evacuation(shards: &Shards, file: FileId) -> Vec<Task> {
    let task = |(position, shard): (usize, &Shard)| {
        let spared = shard.runs.iter().position(|run| run.file().id() == file)?;
        let input_bytes = shard.runs[spared].stored_bytes();
        Some(Task {
            shards: position..position + 1,
            depth: spared + 1,
            spared,
            input_bytes,
            urgency: 0,
        })
    };
    shards.as_slice().iter().enumerate().filter_map(task).collect()
}

/// How many of the first `shards` fit in `limit` bytes together.
fn join(shards: &[Shard], limit: usize) -> usize {
    // A run that still leaves its small values in the log will grow when it is merged.
    let is_settled = |run: &Run| !run.is_damaged && run.stats.loose_values == 0;
    let mut bytes = 0;
    let fits = |shard: &&Shard| {
        bytes += shard.stored_bytes();
        bytes <= limit && shard.runs.iter().all(is_settled)
    };
    shards.iter().take_while(fits).count()
}

fn depth(shard: &Shard, shard_bytes: usize, goals: &Goals<'_>) -> usize {
    let runs = mergeable(&shard.runs);
    // A run is merged with the newer ones once they hold `growth` times its entries, so an entry
    // is rewritten a number of times that grows with the logarithm of the shard's age.
    let (growth, garbage_share, live_share) = match goals.pace {
        Pace::Busy if runs.len() > COMFORTABLE_RUNS + 2 => (1.0, 0.3, 0.33),
        Pace::Busy => (4.5, 0.3, 0.33),
        Pace::Idle => (IDLE_GROWTH, 0.04, 0.8),
        Pace::Thorough => (0.0, 0.0, 1.0),
    };

    let total =
        |field: fn(&RunStats) -> u64| runs.iter().map(|run| field(&run.stats)).sum::<u64>() as f64;
    let is_wasteful = total(|run| run.garbage_bytes) > garbage_share * total(|run| run.data_bytes);
    let is_cluttered =
        goals.purges_tombstones && total(|run| run.tombstones) > total(|run| run.entries) / 64.0;
    let is_oversized = runs.len() > 1 && shard.stored_bytes() > 12 * shard_bytes;
    let is_wanted = is_wasteful
        || runs.iter().any(Run::is_masked)
        || !goals.is_frugal && (is_cluttered || is_oversized);
    if runs.len() == shard.runs.len() && is_wanted {
        return runs.len();
    }

    let (mut depth, mut newer_entries) = (0, 0.0);
    for (position, run) in runs.iter().enumerate() {
        let (entries, file) = (run.stats.entries as f64, run.file());
        let is_outgrown = position > 0 && newer_entries >= growth * entries;
        let pins_log = goals.pace != Pace::Busy && run.stats.loose_values > 0;
        let pins_file = goals.empties_files
            && (goals.live_bytes[&file.id()] as f64) < live_share * file.size() as f64;
        if pins_file
            || file.id() < goals.rewrites_before
            || !goals.is_frugal && (is_outgrown || pins_log)
        {
            depth = position + 1;
        }
        newer_entries += entries;
    }
    depth
}
