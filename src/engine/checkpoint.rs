//! Checkpoints, which move a frozen generation into the index on disk.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::Engine;
use super::head::{Frozen, LiveSpace};
use super::install::IndexWork;
use super::tidy::Round;
use crate::id::SpaceId;
use crate::index::Chore;
use crate::index::policy::{self, Pace};
use crate::manifest::SpaceRecord;
use crate::metrics::Task;
use crate::{Level, Result};

/// The most steps of reclaiming that one checkpoint can owe.
const MAX_OWED_STEPS: usize = 24;

impl Engine {
    /// Adds every commit so far to the index on disk, so that the next open need not replay it.
    pub fn checkpoint(&self) -> Result<()> {
        let mut work = self.lock_index_work()?;
        self.with_reserve(&mut work, |work| self.checkpoint_all(work, Pace::Busy))
    }

    /// Takes `index_work` for a caller, unless closing began while it waited.
    pub(super) fn lock_index_work(&self) -> Result<MutexGuard<'_, IndexWork>> {
        self.check_writable()?;
        let work = self.index_work.lock();
        self.check_open().map(|()| work)
    }

    pub(super) fn checkpoint_all(&self, work: &mut IndexWork, pace: Pace) -> Result<()> {
        let pending = self.with_writer(|writer| {
            self.freeze_if_changed(writer)?;
            Ok(writer.head.frozen.len())
        })?;
        (0..pending).try_for_each(|_| self.checkpoint_oldest(work, pace).map(drop))
    }

    /// For a writer that cannot go on before a checkpoint: does it, or waits a moment for the
    /// thread that is at work.
    pub(super) fn help_checkpoint(&self) -> Result<()> {
        let Some(mut work) = self.index_work.try_lock_for(Duration::from_millis(1)) else {
            return Ok(());
        };
        self.check_open()?;
        self.with_reserve(&mut work, |work| self.checkpoint_oldest(work, Pace::Busy)).map(drop)
    }

    /// Checkpoints the oldest frozen generation. Returns whether there was one.
    pub(super) fn checkpoint_oldest(&self, work: &mut IndexWork, pace: Pace) -> Result<bool> {
        let start = Instant::now();
        let oldest = self.with_writer(|writer| {
            Ok(writer.head.frozen.front().filter(|_| !self.holds_checkpoint(writer)).cloned())
        })?;
        let Some(frozen) = oldest else { return Ok(false) };
        self.absorb(work, frozen, pace)?;
        self.note_filter_lag()?;
        self.jobs.filter.wake();
        if work.allowance.is_none() {
            self.pay_debts(work)?;
        }
        self.checkpoint_micros.store(start.elapsed().as_micros() as u64, Relaxed);
        Ok(true)
    }

    fn absorb(&self, work: &mut IndexWork, frozen: Arc<Frozen>, pace: Pace) -> Result<()> {
        let _timer = self.metrics.time(Task::Checkpoint);
        self.install(work, Some(&frozen), |old| {
            let mut chores = Vec::new();
            let record = |(&id, space): (&SpaceId, &LiveSpace)| {
                let shards = old.get(&id).map(|old| old.shards.clone()).unwrap_or_default();
                if !space.delta.is_empty() {
                    chores.extend(Chore::for_checkpoint(
                        (id, &shards),
                        &space.delta,
                        pace,
                        &self.sizes,
                    ));
                }
                (
                    id,
                    SpaceRecord { name: space.info.name.clone(), settings: space.settings, shards },
                )
            };
            (frozen.spaces.iter().map(record).collect(), chores)
        })?;
        let message = format!("checkpointed through commit {}", frozen.end.sequence);
        // Writers may be waiting for its memory, and a listener may take its time.
        drop(frozen);
        self.events.emit(Level::Debug, &message);
        Ok(())
    }

    /// Checkpoints that follow each other without a break would leave no time for anything else.
    /// So the more runs and dead bytes pile up, the more work each one owes, and writers slow down.
    fn pay_debts(&self, work: &mut IndexWork) -> Result<()> {
        let most_runs = self.with_manifest(|manifest| Ok(manifest.most_runs()))?;
        let for_runs = most_runs.saturating_sub(policy::COMFORTABLE_RUNS);
        for step in 0..for_runs.max(MAX_OWED_STEPS) {
            let is_overdue = |(manifest, ledger): (_, Arc<_>)| {
                self.survey(&manifest, &ledger).is_overdue(&self.sizes)
            };
            let is_owed = step < for_runs || self.books(work).map(is_overdue)?;
            if !is_owed || !self.tidy_step(work, Round::at(Pace::Busy))? {
                break;
            }
            self.empty_trash_gently()?;
        }
        Ok(())
    }
}
