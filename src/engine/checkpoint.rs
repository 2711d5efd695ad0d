//! Changes to the index: checkpoints, which add a generation to it, and merges.
//!
//! One thread at a time does this work, so nothing in it races. Each step writes new runs, then a
//! manifest that names them, and only then shows them to readers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::Engine;
use super::head::Frozen;
use crate::id::{FileId, IdMap, SpaceId};
use crate::index::Rewriter;
use crate::index::policy::{self, Pace};
use crate::manifest::{Manifest, SpaceRecord};
use crate::metrics::{Task, Written};
use crate::{Level, Result};

type Spaces = BTreeMap<SpaceId, SpaceRecord>;

/// What the holder of `index_work` has. Borrowing it proves that the lock is held.
#[derive(Default)]
pub struct State {
    has_reported_usage_damage: bool,
}

impl Engine {
    /// Adds every commit so far to the index on disk, so that the next open need not replay it.
    pub fn checkpoint(&self) -> Result<()> {
        self.checkpoint_all(&mut *self.lock_index_work()?)
    }

    /// Does now, and waits for, the work that an idle database would do.
    pub fn settle(&self) -> Result<()> {
        let mut work = self.lock_index_work()?;
        self.with_writer(|writer| {
            self.seal_log(writer);
            Ok(())
        })?;
        self.checkpoint_all(&mut work)?;
        self.sync_log_and_mark()?;
        // Holding the lock throughout keeps new checkpoints out, so the merging comes to an end.
        while self.merge_step(&mut work, Pace::Idle)? {
            self.check_open()?;
        }
        self.folder.empty_trash()
    }

    /// Takes `index_work` for a caller, unless closing began while it waited.
    fn lock_index_work(&self) -> Result<MutexGuard<'_, State>> {
        self.check_writable()?;
        let work = self.index_work.lock();
        self.check_open().map(|()| work)
    }

    pub(super) fn checkpoint_all(&self, work: &mut State) -> Result<()> {
        let pending = self.with_writer(|writer| {
            self.freeze_if_changed(writer)?;
            Ok(writer.head.frozen.len())
        })?;
        (0..pending).try_for_each(|_| self.checkpoint_oldest(work).map(drop))
    }

    /// For a writer that cannot go on before a checkpoint: does it, or waits a moment for the
    /// thread that is at work.
    pub(super) fn help_checkpoint(&self) -> Result<()> {
        match self.index_work.try_lock_for(Duration::from_millis(1)) {
            Some(mut work) => self.checkpoint_oldest(&mut work).map(drop),
            None => Ok(()),
        }
    }

    /// Checkpoints the oldest frozen generation. Returns whether there was one.
    pub(super) fn checkpoint_oldest(&self, work: &mut State) -> Result<bool> {
        let start = Instant::now();
        let Some(frozen) = self.with_writer(|writer| Ok(writer.head.frozen.front().cloned()))?
        else {
            return Ok(false);
        };
        let timer = self.metrics.time(Task::Checkpoint);
        let runs = self.rewrite_index(work, Some(&frozen), |rewriter, old| {
            let record = |(id, space): (&SpaceId, &super::head::LiveSpace)| {
                let mut shards = old.get(id).map(|old| old.shards.clone()).unwrap_or_default();
                if !space.delta.is_empty() {
                    shards = Arc::new(rewriter.checkpoint(&shards, &space.delta)?);
                }
                Ok((*id, SpaceRecord { name: space.name.clone(), shards }))
            };
            frozen.spaces.iter().map(record).collect()
        })?;
        timer.observe_duration();
        self.events
            .emit(Level::Debug, &format!("checkpointed through commit {}", frozen.end.sequence));
        drop(frozen);

        // Checkpoints that follow each other without a break would leave no time for merging.
        // So the more runs pile up, the more merging each checkpoint owes, and writers slow down.
        for _ in policy::COMFORTABLE_RUNS..runs {
            self.merge_step(work, Pace::Busy)?;
        }
        self.checkpoint_micros.store(start.elapsed().as_micros() as u64, Relaxed);
        Ok(true)
    }

    /// Does a bounded amount of the most urgent merging. Returns whether there was any.
    pub(super) fn merge_step(&self, work: &mut State, pace: Pace) -> Result<bool> {
        let mut tasks = self.with_manifest(|manifest| Ok(self.merge_tasks(manifest, pace)))?;
        if tasks.is_empty() {
            return Ok(false);
        }
        tasks.sort_by_key(|(_, task)| std::cmp::Reverse(task.urgency));
        let (mut chosen, mut bytes) = (BTreeMap::<SpaceId, Vec<policy::Task>>::new(), 0);
        for (space, task) in tasks {
            bytes += task.input_bytes;
            chosen.entry(space).or_default().push(task);
            if bytes >= self.sizes.merge_step_bytes {
                break;
            }
        }

        let _timer = self.metrics.time(Task::Merge);
        self.rewrite_index(work, None, |rewriter, mut spaces| {
            for (id, mut tasks) in chosen {
                tasks.sort_unstable_by_key(|task| task.shards.start);
                let space = spaces.get_mut(&id).expect("only this thread changes the spaces");
                space.shards = Arc::new(rewriter.merge(&space.shards, &tasks)?);
            }
            Ok(spaces)
        })?;
        Ok(true)
    }

    fn merge_tasks(&self, manifest: &Manifest, pace: Pace) -> Vec<(SpaceId, policy::Task)> {
        let mut live_bytes = IdMap::<FileId, usize>::default();
        for run in manifest.runs() {
            *live_bytes.entry(run.file().id()).or_default() += run.stored_bytes();
        }
        let tasks = manifest.spaces.iter().flat_map(|(&id, space)| {
            let tasks = policy::tasks(&space.shards, pace, &live_bytes, &self.sizes);
            tasks.into_iter().map(move |task| (id, task))
        });
        tasks.collect()
    }

    /// Replaces the index with what `rewrite` makes of it, which includes the `absorbed`
    /// generation if there is one. Returns the most runs that a shard now has.
    fn rewrite_index(
        &self,
        work: &mut State,
        absorbed: Option<&Frozen>,
        rewrite: impl FnOnce(&mut Rewriter<'_>, Spaces) -> Result<Spaces>,
    ) -> Result<usize> {
        self.folder.check_sound()?;
        let _guard = self.fail_on_panic();
        let (spaces, seeds) = self.with_manifest(|manifest| {
            Ok((manifest.spaces.clone(), (manifest.salt(), manifest.hasher())))
        })?;
        let segments = self.with_writer(|writer| Ok(writer.head.version.segments.clone()))?;
        let mut rewriter = Rewriter::new(&self.folder, seeds, &self.sizes, &segments);
        let spaces = rewrite(&mut rewriter, spaces)?;
        let (written, damage) = rewriter.finish()?;
        self.metrics.tally().wrote(Written::Index, written);
        damage.iter().for_each(|error| self.report(Level::Error, error));

        // The index must never be ahead of the log that it points into.
        absorbed.iter().try_for_each(|frozen| self.sync_through(frozen.end.sequence))?;
        let usage = self.segment_usage(work, &spaces);
        let (new, unused) = self.with_manifest(|manifest| {
            let mut new = Manifest { spaces, ..manifest.clone() };
            if let Some(frozen) = absorbed {
                (new.replay_from, new.next_space) = (frozen.end, frozen.next_space);
            }
            let is_unused =
                |id: &FileId| usage.as_ref().is_some_and(|usage| !usage.contains_key(id));
            let replayed = new.segments.range(..new.replay_from.segment);
            let unused: Vec<FileId> = replayed.map(|(&id, _)| id).filter(is_unused).collect();
            new.segments.retain(|id, _| unused.binary_search(id).is_err());
            manifest.replace(new.clone(), &self.folder)?;
            Ok((new, unused))
        })?;
        self.with_writer(|writer| Ok(writer.head.adopt(&new, absorbed, &unused)))?;

        let shards = new.spaces.values().flat_map(|space| space.shards.as_slice());
        Ok(shards.map(|shard| shard.runs.len()).max().unwrap_or(0))
    }

    /// How many bytes of each segment the runs of `spaces` point to. If that cannot be read it is
    /// `None`, and every segment is kept.
    fn segment_usage(&self, work: &mut State, spaces: &Spaces) -> Option<IdMap<FileId, u64>> {
        let mut usage = IdMap::<FileId, u64>::default();
        for run in spaces.values().flat_map(|space| space.shards.runs()) {
            match run.usage() {
                Ok(rows) => {
                    rows.into_iter().for_each(|(id, bytes)| *usage.entry(id).or_default() += bytes)
                }
                Err(error) => {
                    if !std::mem::replace(&mut work.has_reported_usage_damage, true) {
                        self.report(Level::Error, &error);
                    }
                    return None;
                }
            }
        }
        Some(usage)
    }
}
