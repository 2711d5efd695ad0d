//! Group commit: one thread at a time syncs everything that has been logged, for all who wait.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::MutexGuard;

use super::Engine;
use crate::Result;
use crate::id::Sequence;
use crate::log::Segment;
use crate::metrics::Task;

#[derive(Default)]
pub struct State {
    has_leader: bool,
    /// The segment that holds a synced mark which is not itself on disk yet.
    marked: Option<Arc<Segment>>,
}

impl Engine {
    /// Makes every commit so far durable.
    pub fn sync(&self) -> Result<()> {
        if self.read_only {
            return self.check_open();
        }
        self.check_writable()?;
        self.sync_through(self.with_writer(|writer| Ok(writer.head.sequence))?)
    }

    /// Returns once commit `sequence` is durable, and so visible.
    pub(super) fn sync_through(&self, sequence: Sequence) -> Result<()> {
        let mut state = self.syncing.lock();
        while self.durable.load(Acquire) < sequence {
            if state.has_leader {
                self.sync_ended.wait(&mut state);
            } else {
                self.lead_sync(&mut state)?;
            }
        }
        Ok(())
    }

    /// Runs a sync of its own, which also covers sealed segments and the last mark.
    pub(super) fn sync_log(&self) -> Result<()> {
        self.lead_sync(&mut self.await_leader())
    }

    /// Syncs the log, and then the mark that says so.
    pub(super) fn sync_log_and_mark(&self) -> Result<()> {
        let mut state = self.await_leader();
        self.lead_sync(&mut state)?;
        if state.marked.is_some() { self.lead_sync(&mut state) } else { Ok(()) }
    }

    /// Waits for a running sync and lets go of the log.
    pub(super) fn end_syncing(&self) {
        self.await_leader().marked = None;
    }

    pub(super) fn await_leader(&self) -> MutexGuard<'_, State> {
        let mut state = self.syncing.lock();
        self.sync_ended.wait_while(&mut state, |state| state.has_leader);
        state
    }

    fn lead_sync(&self, state: &mut MutexGuard<'_, State>) -> Result<()> {
        let marked = state.marked.take();
        state.has_leader = true;
        let result =
            MutexGuard::unlocked(state, || self.catching_panics(|| self.sync_once(marked)));
        state.has_leader = false;
        self.sync_ended.notify_all();
        result.map(|marked| state.marked = marked)
    }

    fn sync_once(&self, marked: Option<Arc<Segment>>) -> Result<Option<Arc<Segment>>> {
        // A sync that is retried after a failure can succeed although the data is gone.
        self.folder.check_sound()?;
        let (sequence, unsynced) =
            self.with_writer(|writer| Ok((writer.head.sequence, writer.tail.take_unsynced())))?;
        let timer = self.metrics.time(Task::Sync);
        unsynced.sync(marked).map_err(|error| self.folder.fail(error))?;
        timer.observe_duration();

        let commits = sequence - self.durable.load(Acquire);
        if commits == 0 {
            return Ok(None);
        }
        self.metrics.synced(commits);
        let marked = unsynced.mark(sequence);
        self.visible.fetch_max(sequence, Release);
        self.durable.store(sequence, Release);
        // The commits are safe whatever became of the mark, and their writers are told so.
        Ok(marked.unwrap_or_else(|error| {
            if error.kind() != crate::ErrorKind::NoSpace {
                self.folder.fail(error);
            }
            None
        }))
    }
}
