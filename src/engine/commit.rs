//! The commit path.
//!
//! One lock orders everything: under it a commit gets its number, is copied into the log and
//! enters the deltas. So the log and the index agree on the order of racing writes, no commit is
//! complete before an earlier one, and a checkpoint can never pass one that is half done.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::{Engine, Writer};
use crate::delta::Need;
use crate::id::{Sequence, SpaceId};
use crate::log::Commit;
use crate::metrics::{Tally, Written};
use crate::{Durability, Error, ErrorKind, Result};

/// With this many full segments unsynced, writers sync them before starting another.
const MAX_UNSYNCED_SEGMENTS: usize = 16;
/// While a checkpoint is pending, writers pause at each of these steps of the next generation's
/// fullness, from half on.
const PACING_STEP: f64 = 1.0 / 256.0;
const MAX_PAUSE: Duration = Duration::from_millis(20);

/// A space that a commit writes to.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub id: SpaceId,
    pub name: &'a str,
}

impl Target<'_> {
    #[cold]
    pub fn dropped(self) -> Error {
        Error::new(ErrorKind::SpaceDropped, format!("the space {:?} has been dropped", self.name))
    }
}

impl Engine {
    /// Logs and applies `commit`, and returns once it is visible.
    #[inline]
    pub fn commit<'a>(
        &self,
        commit: &Commit<'_>,
        targets: impl Iterator<Item = Target<'a>>,
        durability: Durability,
        tally: &Tally,
    ) -> Result<Sequence> {
        self.check_writable()?;
        let need = Need { ops: commit.op_count(), table_bytes: commit.table().len() };
        let mut guard = self.writer.lock();
        let _guard = self.fail_on_panic();
        let writer = loop {
            // Closing and failing may both have happened while this thread waited.
            self.check_open().and_then(|()| self.folder.check_sound())?;
            let writer = guard.as_mut().ok_or_else(Error::closed)?;
            let frame_len = commit.frame_len(writer.head.sequence + 1);
            if writer.has_room(need, frame_len) {
                break writer;
            }
            self.make_room(&mut guard, need, frame_len)?;
        };
        if let Some(target) = { targets }.find(|target| !writer.head.has_space(target.id)) {
            return Err(target.dropped());
        }

        let (sequence, strides) = (writer.head.sequence + 1, writer.tail.strides());
        let is_synced = durability == Durability::Synced;
        writer.head.prefetch(commit.table());
        let frame = match writer.tail.append(commit, sequence, is_synced) {
            Ok(frame) => frame,
            Err(error) => return Err(self.append_failed(writer, error)),
        };
        writer.head.apply(&frame);

        if is_synced {
            writer.last_synced_commit = sequence;
        }
        let awaited = writer.last_synced_commit;
        let is_visible = awaited <= self.durable.load(Acquire);
        if is_visible {
            self.visible.store(sequence, Release);
        }
        if !writer.head.frozen.is_empty() {
            self.pace(writer);
        }
        let wakes_log_job = writer.log_job_sleeps || writer.tail.strides() != strides;
        if wakes_log_job {
            writer.log_job_sleeps = false;
            self.is_idle.store(false, Relaxed);
        }
        drop((_guard, guard));

        tally.wrote(Written::Log, frame.end - frame.offset);
        if wakes_log_job {
            self.log_job.wake();
        }
        if !is_visible {
            self.sync_through(awaited)?;
            self.visible.fetch_max(sequence, Release);
        }
        Ok(sequence)
    }

    /// Removes one obstacle to a commit, and may release the lock to do so.
    #[cold]
    fn make_room(
        &self,
        guard: &mut MutexGuard<'_, Option<Writer>>,
        need: Need,
        frame_len: usize,
    ) -> Result<()> {
        let writer = guard.as_mut().expect("the caller has checked");
        if let Some(until) = writer.paused_until {
            match until.checked_duration_since(Instant::now()) {
                Some(pause) => MutexGuard::unlocked(guard, || self.stall(|| thread::sleep(pause))),
                None => writer.paused_until = None,
            }
            Ok(())
        } else if !writer.head.generation.accepts(need) {
            if writer.head.frozen.is_empty() {
                return self.freeze(writer, need);
            }
            MutexGuard::unlocked(guard, || self.stall(|| self.help_checkpoint()))
        } else if writer.tail.sealed_count() >= MAX_UNSYNCED_SEGMENTS {
            MutexGuard::unlocked(guard, || self.stall(|| self.sync_log()))
        } else {
            self.start_segment(writer, frame_len)
        }
    }

    fn stall<T>(&self, wait: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = wait();
        self.metrics.stalled(start.elapsed());
        result
    }

    /// Ends the generation and has it checkpointed.
    pub(super) fn freeze(&self, writer: &mut Writer, need: Need) -> Result<()> {
        writer.head.freeze(writer.tail.point_after(writer.head.sequence), need)?;
        writer.next_pacing = 0.5;
        self.index_job.wake();
        Ok(())
    }

    /// Slows writers, ever more, as they near the point where they would have to stop for the
    /// pending checkpoint. The pauses add up to about the time that the last one took.
    #[inline]
    fn pace(&self, writer: &mut Writer) {
        let fullness = writer.head.generation.fullness();
        if fullness >= writer.next_pacing {
            writer.next_pacing = fullness + PACING_STEP;
            let lateness = (2.0 * fullness - 1.0).clamp(0.0, 1.0);
            let checkpoint = Duration::from_micros(self.checkpoint_micros.load(Relaxed));
            let pause = checkpoint.mul_f64(6.0 * PACING_STEP * lateness * lateness);
            writer.paused_until = Some(Instant::now() + pause.min(MAX_PAUSE));
        }
    }

    /// Running out of space loses nothing, and the next commit may succeed. After any other
    /// failure the state of the file is unknown.
    #[cold]
    fn append_failed(&self, writer: &mut Writer, error: Error) -> Error {
        match writer.tail.cut_back() {
            Ok(()) if error.kind() == ErrorKind::NoSpace => error,
            _ => self.folder.fail(error),
        }
    }

    /// The last commit that readers see.
    pub fn last_visible(&self) -> Result<Sequence> {
        self.check_writable()?;
        Ok(self.visible.load(Acquire))
    }
}

impl Writer {
    #[inline]
    fn has_room(&self, need: Need, frame_len: usize) -> bool {
        self.paused_until.is_none()
            && self.head.generation.accepts(need)
            && self.tail.has_room(frame_len)
    }
}
