//! What a database counts about itself, from the moment it opens.

mod collector;
mod counters;
mod family;
mod histogram;
mod labels;
mod report;

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use collector::Collector;
pub use counters::{Counters, Tally, Token};
pub use family::Sample;
pub use labels::{Answer, Call, Holder, Task, Wait, Written};

use histogram::Histogram;

/// Of a thread's commits, one in this many has its wait for the commit lock timed.
const LOCKS_PER_SAMPLE: u32 = 61;

/// What belongs to no one space.
pub struct Metrics {
    pub counters: Counters,
    task_times: [Histogram; Task::LABELS.len()],
    commits_per_sync: Histogram,
    wait_nanos: [AtomicU64; Wait::LABELS.len()],
    background_errors: AtomicU64,
    /// How long opening took, and how many commits it replayed.
    opening: OnceLock<(Duration, u64)>,
}

/// Times a task until it is dropped.
pub struct Timer<'a>(&'a Histogram, Instant);

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.0.observe(self.1.elapsed().as_nanos() as u64, 1);
    }
}

impl Metrics {
    pub fn new() -> Self {
        Self {
            counters: Counters::new(),
            task_times: std::array::from_fn(|_| Histogram::of_times(Duration::from_micros(10))),
            commits_per_sync: Histogram::of_counts(),
            wait_nanos: Default::default(),
            background_errors: AtomicU64::new(0),
            opening: OnceLock::new(),
        }
    }

    pub fn time(&self, task: Task) -> Timer<'_> {
        Timer(&self.task_times[task as usize], Instant::now())
    }

    pub fn synced(&self, commits: u64) {
        self.commits_per_sync.observe(commits, 1);
    }

    pub fn wait<T>(&self, reason: Wait, wait: impl FnOnce() -> T) -> T {
        let (start, result) = (Instant::now(), wait());
        self.waited(reason, start.elapsed());
        result
    }

    /// As `wait`, for the commit lock. Only a sample is timed.
    #[inline]
    pub fn wait_for_lock<T>(&self, lock: impl FnOnce() -> T) -> T {
        thread_local!(static TURN: Cell<u32> = const { Cell::new(LOCKS_PER_SAMPLE - 1) });
        let turn = TURN.get().checked_sub(1);
        TURN.set(turn.unwrap_or(LOCKS_PER_SAMPLE - 1));
        let (start, guard) = (turn.is_none().then(Instant::now), lock());
        if let Some(start) = start {
            self.waited(Wait::CommitLock, start.elapsed() * LOCKS_PER_SAMPLE);
        }
        guard
    }

    fn waited(&self, reason: Wait, time: Duration) {
        self.wait_nanos[reason as usize].fetch_add(time.as_nanos() as u64, Relaxed);
    }

    pub fn background_error(&self) {
        self.background_errors.fetch_add(1, Relaxed);
    }

    pub fn opened(&self, time: Duration, replayed_commits: u64) {
        let _ = self.opening.set((time, replayed_commits));
    }
}
