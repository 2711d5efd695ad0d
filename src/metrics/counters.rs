//! What a space, or a database as a whole, counts as calls go by.
//!
//! Each thread counts in memory of its own, so counting costs a few nanoseconds and shares no cache
//! line. Calls that are far apart are all timed. Of those that are close together a sample is, and
//! each of those stands for the calls since the last.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::histogram::Histogram;
use super::{Answer, Call, Holder, Written};
use crate::per_thread::PerThread;

const CALLS: usize = Call::LABELS.len();
/// How far apart a thread's timed calls of one kind should be.
const SAMPLE_GAP_NANOS: u64 = 500_000;
/// A prime, so that samples do not fall in step with a pattern of calls.
const MAX_CALLS_PER_SAMPLE: u64 = 251;

pub struct Counters {
    tallies: PerThread<Box<CachePadded<Tally>>>,
    /// Shared by threads that are ending, which may so lose a count.
    spare: OnceLock<Box<CachePadded<Tally>>>,
    pub(super) call_times: [OnceLock<Histogram>; CALLS],
    start: Instant,
}

/// One thread's counts. Only that thread changes them, so they need no atomic addition.
#[derive(Default)]
pub struct Tally {
    pub(super) calls: [Calls; CALLS],
    pub(super) answers: [AtomicU64; Answer::LABELS.len()],
    pub(super) written: [AtomicU64; Written::LABELS.len()],
    /// Each open reader has a clone, which any thread may drop.
    pub(super) holders: [OnceLock<Token>; Holder::LABELS.len()],
    pub(super) conflicts: AtomicU64,
}

/// Counts as an open reader while it lives.
pub type Token = Arc<CachePadded<()>>;

#[derive(Default)]
pub(super) struct Calls {
    pub count: AtomicU64,
    /// The count at which the next one is timed, and the count and the time of the last.
    due: AtomicU64,
    timed: AtomicU64,
    timed_at_nanos: AtomicU64,
}

/// Adds `amount`, and returns the sum.
#[inline]
fn add(count: &AtomicU64, amount: u64) -> u64 {
    let sum = count.load(Relaxed) + amount;
    count.store(sum, Relaxed);
    sum
}

impl Tally {
    #[inline]
    pub fn answered(&self, answer: Answer) {
        add(&self.answers[answer as usize], 1);
    }

    #[inline]
    pub fn wrote(&self, kind: Written, bytes: usize) {
        add(&self.written[kind as usize], bytes as u64);
    }

    #[inline]
    pub fn open(&self, holder: Holder) -> Token {
        self.holders[holder as usize].get_or_init(Token::default).clone()
    }

    pub fn conflicted(&self) {
        add(&self.conflicts, 1);
    }
}

impl Counters {
    pub fn new() -> Self {
        let (spare, call_times) = Default::default();
        Self { tallies: PerThread::new(), spare, call_times, start: Instant::now() }
    }

    #[inline]
    pub fn tally(&self) -> &Tally {
        self.tallies.get_or(Box::default).unwrap_or_else(|| self.spare.get_or_init(Box::default))
    }

    /// The sum of one count over all threads.
    pub(super) fn total(&self, count: impl Fn(&Tally) -> &AtomicU64) -> u64 {
        self.tallies().map(|tally| count(tally).load(Relaxed)).sum()
    }

    pub(super) fn tallies(&self) -> impl Iterator<Item = &Tally> {
        self.tallies.iter().chain(self.spare.get()).map(|tally| &***tally)
    }

    /// Counts a call, and times it if its turn has come.
    #[inline]
    pub fn call<T>(&self, call: Call, work: impl FnOnce(&Tally) -> T) -> T {
        let tally = self.tally();
        let calls = &tally.calls[call as usize];
        let start = (add(&calls.count, 1) >= calls.due.load(Relaxed)).then(Instant::now);
        let result = work(tally);
        if let Some(start) = start {
            self.observe(call, calls, start);
        }
        result
    }

    #[cold]
    fn observe(&self, call: Call, calls: &Calls, start: Instant) {
        let (took, count) = (start.elapsed().as_nanos() as u64, calls.count.load(Relaxed));
        let weight = count.saturating_sub(calls.timed.swap(count, Relaxed));
        let times = &self.call_times[call as usize];
        times.get_or_init(|| Histogram::of_times(Duration::from_nanos(100))).observe(took, weight);

        let at = (start - self.start).as_nanos() as u64;
        let gap = at.saturating_sub(calls.timed_at_nanos.swap(at, Relaxed)).max(1);
        let period = (weight * SAMPLE_GAP_NANOS / gap).min(2 * weight).min(MAX_CALLS_PER_SAMPLE);
        calls.due.store(count + period, Relaxed);
    }
}
