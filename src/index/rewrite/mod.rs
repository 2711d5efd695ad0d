//! Turns a space's shards into new ones: by adding a delta to them, or by merging their runs.

mod chore;
mod mover;
mod sink;

use std::collections::VecDeque;
use std::sync::Arc;

use chore::{Arrivals, Kind};
pub use chore::{Chore, Rewritten, rewrite};
use mover::Moved;
pub use mover::Mover;

use super::policy::{self, Pace, Task};
use super::{Merge, Run, Shard, Window};
use crate::checksum::KeyHasher;
use crate::folder::{FileKind, Output};
use crate::id::Sequence;
use crate::key::{Direction, Gap, Span};
use crate::sizes::Sizes;
use crate::value::Item;
use crate::{Error, ErrorKind, Result};
use sink::Sink;

/// How many entries' values are fetched from the log at a time.
const WINDOW_ENTRIES: usize = 64;
const FILES_PER_STEP: usize = 4;
/// Each holds a descriptor until it is synced.
const MAX_FULL_FILES: usize = 4;

/// Writes the runs of one thread's chores into new index files.
pub struct Rewriter<'a> {
    mover: Mover<'a>,
    hasher: KeyHasher,
    sizes: &'a Sizes,
    /// Says of an entry among the deadlines that it means nothing any more.
    is_stale: &'a dyn Fn(&[u8]) -> bool,
    /// Whether the disk is full, so that as little as can be is written.
    is_frugal: bool,
    output: Option<Output>,
    /// Files that take no more runs. They are synced late, by when most of that is done.
    full: VecDeque<Output>,
    /// Damage to runs that was met and worked around.
    damage: Vec<Error>,
}

/// What a [`Rewriter`] did.
pub struct Written {
    pub moved: Moved,
    pub damage: Vec<Error>,
}

/// The setting of one rewrite, of one shard or a few neighbours.
#[derive(Clone, Copy)]
struct Job<'a> {
    lower: &'a Arc<[u8]>,
    /// The older runs, which stay as they are.
    kept: &'a [Run],
    /// Keys in the kept runs that a range delete covers, in order.
    doomed: &'a [Vec<u8>],
    incoming: usize,
    shard_bytes: usize,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        mover: Mover<'a>,
        hasher: KeyHasher,
        sizes: &'a Sizes,
        is_stale: &'a dyn Fn(&[u8]) -> bool,
        is_frugal: bool,
    ) -> Self {
        Self {
            mover,
            hasher,
            sizes,
            is_stale,
            is_frugal,
            output: None,
            full: VecDeque::new(),
            damage: Vec::new(),
        }
    }

    /// Makes what has been written durable and readable.
    fn finish(self) -> Result<Written> {
        self.full.into_iter().chain(self.output).try_for_each(Output::finish)?;
        Ok(Written { moved: self.mover.finish()?, damage: self.damage })
    }

    /// The shards that take the place of those of `chore`.
    fn perform(&mut self, chore: &Chore) -> Result<Vec<Shard>> {
        self.mover.space = chore.space;
        match &chore.kind {
            Kind::Checkpoint(arrivals) => self.checkpoint(chore, arrivals),
            Kind::Merge(task) => self.merge(chore, task),
        }
    }

    /// Runs hold no range deletes. A shard that one covers is dropped. In a shard that it only
    /// touches, it becomes a few tombstones, or else the shard is rewritten. Only if damage or a
    /// full disk prevents that do the runs get a mask.
    fn checkpoint(&mut self, chore: &Chore, arrivals: &Arrivals) -> Result<Vec<Shard>> {
        let (position, incoming) = (chore.positions.start, arrivals.key_count);
        let (shard, span) = (&chore.shards.as_slice()[position], chore.shards.span(position));
        let erased = arrivals.erased.overlaps(span);
        let runs = if erased == [span] { &[] } else { &*shard.runs };
        if incoming == 0 && runs.is_empty() {
            return Ok(Vec::new());
        }

        let mut merge = Merge::new(std::slice::from_ref(&arrivals.delta), Sequence::MAX);
        let shard_bytes = chore.shard_bytes;
        let job = Job { lower: &shard.lower, kept: &[], doomed: &[], incoming, shard_bytes };
        if self.is_frugal && !erased.is_empty() {
            return self.add_over_masked(&mut merge, (runs, span), &erased, job);
        }
        let pace = if self.is_frugal { Pace::Busy } else { arrivals.pace };
        let rewritten = few_keys_in(runs, &erased).and_then(|doomed| {
            let depth = match &doomed {
                Some(doomed) if doomed.is_empty() && incoming == 0 => 0,
                Some(_) => policy::checkpoint_depth(runs, incoming, pace, self.sizes),
                None => runs.len(),
            };
            let ((merged, kept), doomed) =
                (runs.split_at(depth), doomed.as_deref().unwrap_or_default());
            self.rewrite(&mut merge, &[(merged, span)], Job { kept, doomed, ..job })
        });
        match rewritten {
            // Damage must not stop the checkpoint.
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                self.damage.push(error);
                self.add_over_masked(&mut merge, (runs, span), &erased, job)
            }
            shards => shards,
        }
    }

    /// Adds a delta's keys in `span` to `runs` without reading or rewriting any of those.
    fn add_over_masked<'m>(
        &mut self,
        merge: &mut Merge<'m>,
        (runs, span): (&[Run], Span<'m>),
        erased: &[Span<'_>],
        job: Job<'_>,
    ) -> Result<Vec<Shard>> {
        let kept: Vec<Run> = runs.iter().map(|run| run.masked(erased)).collect();
        self.rewrite(merge, &[(&[], span)], Job { kept: &kept, ..job })
    }

    fn merge(&mut self, chore: &Chore, task: &Task) -> Result<Vec<Shard>> {
        let (old, first) = (chore.shards.as_slice(), task.shards.start);
        let split = |position: usize| {
            let runs = &old[position].runs[task.spared..];
            runs.split_at((task.depth - task.spared).min(runs.len()))
        };
        let inputs =
            task.shards.clone().map(|position| (split(position).0, chore.shards.span(position)));
        let (lower, kept, spared) =
            (&old[first].lower, split(first).1, &old[first].runs[..task.spared]);
        let shard_bytes = if spared.is_empty() { chore.shard_bytes } else { usize::MAX };
        let job = Job { lower, kept, doomed: &[], incoming: 0, shard_bytes };
        match self.rewrite(&mut Merge::new(&[], 0), &inputs.collect::<Vec<_>>(), job) {
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                self.damage.push(error);
                let damaged = old[task.shards.clone()].iter();
                Ok(damaged.map(|shard| mark_damaged(shard, task.depth)).collect())
            }
            merged => {
                let with_spared = |Shard { lower, runs }| Shard {
                    lower,
                    runs: spared.iter().chain(&*runs).cloned().collect(),
                };
                Ok(merged?.into_iter().map(with_spared).collect())
            }
        }
    }

    /// Writes what `merge` yields over each of `inputs` in turn.
    fn rewrite<'m>(
        &mut self,
        merge: &mut Merge<'m>,
        inputs: &[(&'m [Run], Span<'m>)],
        job: Job<'_>,
    ) -> Result<Vec<Shard>> {
        let merged = || inputs.iter().flat_map(|(runs, _)| *runs);
        let entries = job.incoming as u64 + merged().map(|run| run.stats.entries).sum::<u64>();
        // A value that a checkpoint merely adds stays in the log: it would be rewritten soon.
        let is_small = job.kept.is_empty() && job.incoming <= self.sizes.shard_bytes / 1024;
        let inlines = !self.is_frugal && (is_small || merged().next().is_some());

        let mut doomed = job.doomed.iter().filter(|_| !job.kept.is_empty()).peekable();
        let (mut window, mut sink) = (Window::default(), Sink::new(self, job, entries));
        for &(runs, span) in inputs {
            let limit = span.start(Direction::Backward);
            merge.seek(runs, Gap::Before(span.lower), limit, Direction::Forward)?;
            while merge.current().is_some() {
                window.clear();
                while let Some((key, item)) =
                    merge.current().filter(|_| window.has_room(WINDOW_ENTRIES))
                {
                    sink.prefetch(item, inlines);
                    window.push(key, item, ());
                    merge.advance()?;
                }
                for (key, item) in window.iter() {
                    while let Some(doomed) = doomed.next_if(|doomed| ***doomed <= *key) {
                        if doomed != key {
                            sink.add(doomed, Item::DELETED, false)?;
                        }
                    }
                    sink.add_moving(key, item, inlines)?;
                }
            }
        }
        doomed.try_for_each(|key| sink.add(key, Item::DELETED, false))?;
        sink.finish()
    }

    /// Ends the file after a run, if it is large. A file goes only when all its runs have, so each
    /// holds a narrow range of keys, and deleting a wide one leaves few of them partly dead.
    fn end_run(&mut self) -> Result<()> {
        let limit = self.mover.limit_bytes / FILES_PER_STEP;
        let is_full = |output: &mut Output| output.offset() >= limit;
        if let Some(mut output) = self.output.take_if(is_full) {
            output.flush()?;
            self.full.push_back(output);
        }
        if self.full.len() > MAX_FULL_FILES {
            self.full.pop_front().expect("there are some").finish()?;
        }
        Ok(())
    }

    #[inline]
    fn output(&mut self) -> Result<&mut Output> {
        if self.output.is_none() {
            self.output =
                Some(Output::new(self.mover.folder.create_file(FileKind::Index, self.mover.salt)?));
        }
        Ok(self.output.as_mut().expect("it was just made"))
    }
}

/// The keys that `runs` hold in `spans`, or `None` if they are so many that rewriting the runs is
/// the better way to remove them. Tombstones count: a rewrite of the newest runs drops those that
/// a range delete covers, although they may hide values in the kept runs.
fn few_keys_in(runs: &[Run], spans: &[Span<'_>]) -> Result<Option<Vec<Vec<u8>>>> {
    const BYTES_PER_KEY: usize = 48;
    let mut allowance = runs.iter().map(Run::stored_bytes).sum::<usize>() / 16;
    let (mut keys, mut merge) = (Vec::new(), Merge::new(&[], 0));
    for span in spans {
        let limit = span.start(Direction::Backward);
        merge.seek(runs, Gap::Before(span.lower), limit, Direction::Forward)?;
        while let Some((key, _)) = merge.current() {
            let Some(rest) = allowance.checked_sub(key.len() + BYTES_PER_KEY) else {
                return Ok(None);
            };
            allowance = rest;
            keys.push(key.to_vec());
            merge.advance()?;
        }
    }
    Ok(Some(keys))
}

fn mark_damaged(shard: &Shard, depth: usize) -> Shard {
    let mut runs = shard.runs.to_vec();
    runs.iter_mut().take(depth).for_each(|run| run.is_damaged = true);
    Shard { lower: shard.lower.clone(), runs: runs.into() }
}
