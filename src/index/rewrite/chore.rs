//! The pieces of one step of index work. No two touch the same shard, so threads can share them.

use std::ops::Range;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use super::{Rewriter, Written};
use crate::Result;
use crate::delta::Delta;
use crate::id::{Sequence, SpaceId};
use crate::index::policy::{self, Pace, Task};
use crate::index::{Run, Shard, Shards};
use crate::key::KeySet;
use crate::sizes::Sizes;

/// A change to one shard, or to a few neighbours.
pub struct Chore {
    pub(super) space: SpaceId,
    pub(super) shards: Arc<Shards>,
    pub(super) positions: Range<usize>,
    /// The size at which the space's shards are cut.
    pub(super) shard_bytes: usize,
    pub(super) kind: Kind,
    /// Roughly how much it writes.
    bytes: usize,
}

pub(super) enum Kind {
    Checkpoint(Arrivals),
    Merge(Task),
}

/// What a delta has for one shard.
pub(super) struct Arrivals {
    pub delta: Arc<Delta>,
    pub key_count: usize,
    /// All of the delta's range deletes.
    pub erased: Arc<KeySet>,
    pub pace: Pace,
}

impl Chore {
    /// The chores that add a finished `delta` to a space.
    pub fn for_checkpoint(
        (space, shards): (SpaceId, &Arc<Shards>),
        delta: &Arc<Delta>,
        pace: Pace,
        sizes: &Sizes,
    ) -> Vec<Self> {
        const BYTES_PER_KEY: usize = 64;
        let (mut lists, erased) = (Vec::new(), Arc::new(delta.erased_ranges()));
        delta.visit_cursors(Sequence::MAX, |list| lists.push(list));
        let shard_bytes = policy::shard_bytes(shards, sizes);
        let chore = |(position, shard): (usize, &Shard)| {
            let span = shards.span(position);
            let key_count = lists.iter().map(|list| list.positions(span).len()).sum();
            if key_count == 0 && (shard.runs.is_empty() || erased.overlaps(span).is_empty()) {
                return None;
            }
            let merged =
                &shard.runs[..policy::checkpoint_depth(&shard.runs, key_count, pace, sizes)];
            let (delta, erased) = (delta.clone(), erased.clone());
            Some(Self {
                space,
                shards: shards.clone(),
                positions: position..position + 1,
                shard_bytes,
                kind: Kind::Checkpoint(Arrivals { delta, key_count, erased, pace }),
                bytes: key_count * BYTES_PER_KEY
                    + merged.iter().map(Run::stored_bytes).sum::<usize>(),
            })
        };
        shards.as_slice().iter().enumerate().filter_map(chore).collect()
    }

    /// The chores for `tasks`, which are in order and do not overlap.
    pub fn for_merges(
        (space, shards): (SpaceId, &Arc<Shards>),
        tasks: Vec<Task>,
        sizes: &Sizes,
    ) -> Vec<Self> {
        let shard_bytes = policy::shard_bytes(shards, sizes);
        let chore = |task: Task| Self {
            space,
            shards: shards.clone(),
            positions: task.shards.clone(),
            shard_bytes,
            bytes: task.input_bytes,
            kind: Kind::Merge(task),
        };
        tasks.into_iter().map(chore).collect()
    }
}

/// What a step has made. Its files are durable and readable.
pub struct Rewritten {
    pub spaces: Vec<(SpaceId, Shards)>,
    /// From each thread.
    pub written: Vec<Written>,
}

/// Does `chores`, of which each space's are together and in order. If they have several times
/// `share_bytes` to write, up to `max_threads` take a stretch each, with files of their own.
pub fn rewrite<'a>(
    chores: &[Chore],
    (share_bytes, max_threads): (usize, impl FnOnce() -> usize),
    new_rewriter: impl Fn() -> Rewriter<'a> + Sync,
) -> Result<Rewritten> {
    let work = |share: &[Chore]| {
        let mut rewriter = new_rewriter();
        let shards: Result<Vec<_>> = share.iter().map(|chore| rewriter.perform(chore)).collect();
        Ok((shards?, rewriter.finish()?))
    };
    let bytes: usize = chores.iter().map(|chore| chore.bytes).sum();
    let threads = match bytes / share_bytes.max(1) {
        0 | 1 => 1,
        shares => shares.min(max_threads()).max(1),
    };
    let outcomes: Vec<Result<_>> = thread::scope(|scope| {
        let mut shares = divide(chores, bytes.div_ceil(threads));
        let own = shares.next();
        let start = |share| {
            let builder = thread::Builder::new().name("neap-heavy".into());
            builder.spawn_scoped(scope, move || work(share)).map_err(|_| share)
        };
        let helpers: Vec<_> = shares.map(start).collect();
        let others = helpers.into_iter().map(|helper| match helper {
            Ok(helper) => helper.join().unwrap_or_else(|panic| resume_unwind(panic)),
            Err(share) => work(share),
        });
        own.map(work).into_iter().chain(others).collect()
    });
    let (shards, written): (Vec<_>, _) = outcomes.into_iter().collect::<Result<_>>()?;
    Ok(Rewritten { spaces: splice(chores, shards.into_iter().flatten()), written })
}

/// Cuts `chores` into stretches, of which all but the last have at least `bytes` to write.
fn divide(mut chores: &[Chore], bytes: usize) -> impl Iterator<Item = &[Chore]> {
    std::iter::from_fn(move || {
        let mut sum = 0;
        let fits = |chore: &&Chore| {
            let fits = sum < bytes || chore.bytes == 0;
            sum += chore.bytes;
            fits
        };
        let len = chores.iter().take_while(fits).count();
        chores.split_off(..len).filter(|share| !share.is_empty())
    })
}

/// The spaces that `chores` change, with what each chore has `made` in place of its shards.
fn splice(chores: &[Chore], mut made: impl Iterator<Item = Vec<Shard>>) -> Vec<(SpaceId, Shards)> {
    let space = |chores: &[Chore]| {
        let (old, mut new, mut done) = (chores[0].shards.as_slice(), Vec::new(), 0);
        for (chore, shards) in chores.iter().zip(&mut made) {
            new.extend_from_slice(&old[done..chore.positions.start]);
            new.extend(shards);
            done = chore.positions.end;
        }
        new.extend_from_slice(&old[done..]);
        (chores[0].space, Shards::new(new))
    };
    chores.chunk_by(|a, b| a.space == b.space).map(space).collect()
}
