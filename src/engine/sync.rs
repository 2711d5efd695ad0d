//! Group commit: one thread at a time syncs everything that has been logged, for all who wait.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Condvar, LockResult, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::gathering::Gathering;
use super::{Duty, Engine};
use crate::Result;
use crate::id::Sequence;
use crate::log::Segment;
use crate::metrics::Task;

/// The standard library's condition variable wakes a whole group with one system call, where
/// parking_lot's has each thread wake the next.
#[derive(Default)]
pub struct Syncing {
    state: Mutex<State>,
    ended: Condvar,
}

#[derive(Default)]
pub struct State {
    has_leader: bool,
    /// How many threads wait to lead. They go first, or a busy writer could keep them out for ever.
    next_leaders: usize,
    gathering: Gathering,
    /// When a caller last began to wait for a sync.
    last_awaited: Option<Instant>,
    /// The segment that holds a synced mark which is not itself on disk yet.
    marked: Option<Arc<Segment>>,
}

type Guard<'a> = MutexGuard<'a, State>;

/// The state is whole whenever a panic can release its lock.
fn unpoisoned<T>(result: LockResult<T>) -> T {
    result.unwrap_or_else(PoisonError::into_inner)
}

impl Engine {
    /// Makes every commit so far durable, and on a primary waits until they are confirmed.
    pub fn sync(&self) -> Result<()> {
        if self.read_only {
            return self.check_open();
        }
        self.check_writable()?;
        let (last, duty) = self.with_writer(|writer| Ok((writer.head.sequence, writer.duty)))?;
        self.sync_through(last)?;
        if let Duty::Waits(term) = duty { self.await_confirmed(last, term) } else { Ok(()) }
    }

    /// Returns once commit `sequence` is durable.
    pub(super) fn sync_through(&self, sequence: Sequence) -> Result<()> {
        let is_pending = || self.durable.load(Acquire) < sequence;
        let Syncing { state, ended } = &self.syncing;
        let mut state = unpoisoned(state.lock());
        if is_pending() {
            state.gathering.arrive(sequence);
            state.last_awaited = Some(Instant::now());
        }
        while is_pending() {
            state = if state.has_leader || state.next_leaders > 0 {
                unpoisoned(ended.wait(state))
            } else if let Some(patience) = state.gathering.patience(Instant::now()) {
                unpoisoned(ended.wait_timeout(state, patience)).0
            } else {
                return self.lead_sync(state);
            };
        }
        Ok(())
    }

    /// Removes unused files. A disk that discards their blocks may serve nothing else meanwhile,
    /// and a sync needs it several times. So while callers wait for syncs, it rests after each file.
    pub(super) fn empty_trash_gently(&self) -> Result<()> {
        const RECENT: Duration = Duration::from_millis(100);
        self.folder.empty_trash_with(|took| {
            let last_awaited = unpoisoned(self.syncing.state.lock()).last_awaited;
            if last_awaited.is_some_and(|at| at.elapsed() < took + RECENT) {
                std::thread::sleep(took.min(RECENT));
            }
        })
    }

    /// Runs a sync of its own, which also covers sealed segments and the last mark.
    pub(super) fn sync_log(&self) -> Result<()> {
        self.lead_sync(self.await_leader())
    }

    /// Syncs the log, and then the mark that says so.
    pub(super) fn sync_log_and_mark(&self) -> Result<()> {
        self.sync_log()?;
        let state = self.await_leader();
        if state.marked.is_some() { self.lead_sync(state) } else { self.folder.check_sound() }
    }

    /// Waits for a running sync and lets go of the log.
    pub(super) fn end_syncing(&self) {
        self.await_leader().marked = None;
    }

    pub(super) fn await_leader(&self) -> Guard<'_> {
        let Syncing { state, ended } = &self.syncing;
        let mut state = unpoisoned(state.lock());
        if state.has_leader {
            state.next_leaders += 1;
            state = unpoisoned(ended.wait_while(state, |state| state.has_leader));
            state.next_leaders -= 1;
            // Writers have stood back for this thread, which may not sync after all.
            ended.notify_all();
        }
        state
    }

    /// Makes every commit so far durable.
    fn lead_sync(&self, mut state: Guard<'_>) -> Result<()> {
        let (marked, start) = (state.marked.take(), Instant::now());
        state.gathering.start_sync();
        state.has_leader = true;
        drop(state);
        let result = self.catching_panics(|| self.sync_once(marked));

        let mut state = unpoisoned(self.syncing.state.lock());
        state.has_leader = false;
        state.gathering.end_sync(self.durable.load(Acquire), start..Instant::now());
        let result = result.map(|marked| state.marked = marked);
        drop(state);
        self.syncing.ended.notify_all();
        result
    }

    fn sync_once(&self, marked: Option<Arc<Segment>>) -> Result<Option<Arc<Segment>>> {
        // A sync that is retried after a failure can succeed although the data is gone.
        self.folder.check_sound()?;
        let (sequence, duty, unsynced) = self.with_writer(|writer| {
            Ok((writer.head.sequence, writer.duty, writer.tail.take_unsynced()))
        })?;
        let timer = self.metrics.time(Task::Sync);
        unsynced.sync(marked).map_err(|error| self.folder.fail(error))?;
        drop(timer);

        let commits = sequence - self.durable.load(Acquire);
        if commits == 0 {
            return Ok(None);
        }
        self.metrics.synced(commits);
        let marked = unsynced.mark(sequence);
        if duty == Duty::Free {
            self.visible.fetch_max(sequence, Release);
        }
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
