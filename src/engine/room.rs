//! What a commit may have to wait for: a generation, a segment, or background work that lags.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::commit::WriterGuard;
use super::shortage::{is_no_space, stores_nothing};
use super::{Engine, Writer};
use crate::delta::Need;
use crate::log::Commit;
use crate::metrics::Wait;
use crate::{Result, event};

/// With this many full segments unsynced, writers sync them before starting another.
const MAX_UNSYNCED_SEGMENTS: usize = 16;
/// While a checkpoint is pending, writers pause at each of these steps of the next generation's
/// fullness, from half on.
const PACING_STEP: f64 = 1.0 / 256.0;
const MAX_PAUSE: Duration = Duration::from_millis(20);

impl Engine {
    /// Removes one obstacle to `commit`. Returns whether it released the lock to do so.
    #[cold]
    pub(super) fn make_room(
        &self,
        guard: &mut WriterGuard<'_>,
        commit: &Commit<'_>,
    ) -> Result<bool> {
        let writer = guard.as_mut().expect("the caller has checked");
        let is_full = !writer.generation_accepts(commit);
        if let Some(until) = writer.paused_until {
            let Some(pause) = until.checked_duration_since(Instant::now()) else {
                writer.paused_until = None;
                return Ok(false);
            };
            MutexGuard::unlocked(guard, || self.stall(Wait::Pacing, || thread::sleep(pause)));
            Ok(true)
        } else if is_full && (writer.head.has_one_generation() || self.holds_checkpoint(writer)) {
            // On a backup, only a later shipment can release a checkpoint, so it must not be awaited.
            self.freeze(writer, need(commit)).map(|()| false)
        } else if is_full {
            MutexGuard::unlocked(guard, || self.stall(Wait::Checkpoint, || self.help_checkpoint()))
                .map(|()| true)
        } else if writer.tail.sealed_count() >= MAX_UNSYNCED_SEGMENTS {
            MutexGuard::unlocked(guard, || self.stall(Wait::Writeback, || self.sync_log()))
                .map(|()| true)
        } else {
            self.find_segment(guard, commit)
        }
    }

    /// Starts a segment for `commit`, or makes space for one. Returns whether it released the lock.
    fn find_segment(&self, guard: &mut WriterGuard<'_>, commit: &Commit<'_>) -> Result<bool> {
        let writer = guard.as_mut().expect("the caller has checked");
        let started =
            self.metrics.wait(Wait::Segment, || self.start_segment(writer, commit.frame_len()));
        if !is_no_space(&started) {
            return started.map(|()| false);
        }
        let failed_at = writer.head.sequence;
        MutexGuard::unlocked(guard, || {
            self.stall(Wait::DiskSpace, || self.find_room_for(commit, failed_at))
        })
        .map(|()| true)
    }

    /// Has a writer wait for background work, or do some of it.
    pub(super) fn stall<T>(&self, reason: Wait, wait: impl FnOnce() -> T) -> T {
        self.metrics.wait(reason, || event::deferring(wait))
    }

    /// Ends the generation and has it checkpointed.
    pub(super) fn freeze(&self, writer: &mut Writer, need: Need) -> Result<()> {
        writer.froze_oversized = writer.head.generation.is_oversized();
        writer.head.freeze(writer.tail.point_after(writer.head.sequence), need)?;
        writer.next_pacing = 0.5;
        self.jobs.index.wake();
        Ok(())
    }

    /// Slows writers, ever more, as they near the point where they would have to stop for the
    /// pending checkpoint. The pauses add up to about the time that the last one took.
    #[inline]
    pub(super) fn pace(&self, writer: &mut Writer) {
        let fullness = writer.head.generation.fullness();
        if fullness >= writer.next_pacing {
            writer.next_pacing = fullness + PACING_STEP;
            let lateness = (2.0 * fullness - 1.0).clamp(0.0, 1.0);
            let checkpoint = Duration::from_micros(self.checkpoint_micros.load(Relaxed));
            let pause = checkpoint.mul_f64(6.0 * PACING_STEP * lateness * lateness);
            writer.paused_until = Some(Instant::now() + pause.min(MAX_PAUSE));
        }
    }
}

#[inline]
fn need(commit: &Commit<'_>) -> Need {
    Need { ops: commit.op_count(), table_bytes: commit.table().len() }
}

impl Writer {
    #[inline]
    fn generation_accepts(&self, commit: &Commit<'_>) -> bool {
        let is_over_budget = self.froze_oversized && !self.head.frozen.is_empty();
        !is_over_budget && self.head.generation.accepts(need(commit))
    }

    #[inline]
    pub(super) fn has_room(&self, commit: &Commit<'_>) -> bool {
        self.paused_until.is_none() && self.generation_accepts(commit) && self.log_has_room(commit)
    }

    #[inline]
    pub(super) fn log_has_room(&self, commit: &Commit<'_>) -> bool {
        self.tail.has_room(commit.frame_len()) && (!self.is_on_reserve || stores_nothing(commit))
    }
}
