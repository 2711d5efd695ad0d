//! What a database counts about itself, from the moment it opens.
//!
//! Each thread counts in memory of its own, and only a sample of calls is timed, so counting
//! costs a few nanoseconds and shares no cache line.

mod collector;

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;
use prometheus::{
    Counter, Gauge, Histogram, HistogramOpts, HistogramTimer, HistogramVec, IntCounter, IntGauge,
    Opts,
};
use thread_local::ThreadLocal;

pub use collector::Collector;

/// One call in this many is timed.
const CALLS_PER_SAMPLE: u64 = 256;

/// Declares an enum whose variants are the values of a label.
macro_rules! label_values {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub enum $name { $($variant),* }

        impl $name {
            const LABELS: &[&str] = &[$($text),*];
        }
    };
}

label_values! {
    /// A call by the user.
    Call {
        Put = "put", Delete = "delete", DeleteRange = "delete_range", Merge = "merge", Commit = "commit",
        Get = "get", GetMany = "get_many", Exists = "exists", Iter = "iter",
    }
}

label_values! {
    /// What answered the lookup of a key.
    Answer { Filter = "filter", Memory = "memory", Inline = "inline", Index = "index" }
}

label_values! {
    /// What bytes were written for.
    Written { Log = "log", Index = "index", Moved = "moved" }
}

label_values! {
    /// Work on the disk, which is always timed.
    Task { Sync = "sync", Checkpoint = "checkpoint", Merge = "merge" }
}

/// One thread's counts. Only that thread changes them, so they need no atomic addition.
#[derive(Default)]
pub struct Tally {
    calls: [AtomicU64; Call::LABELS.len()],
    answers: [AtomicU64; Answer::LABELS.len()],
    written: [AtomicU64; Written::LABELS.len()],
}

/// Adds `amount`, and returns the count before.
#[inline]
fn add(count: &AtomicU64, amount: u64) -> u64 {
    let before = count.load(Relaxed);
    count.store(before + amount, Relaxed);
    before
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
}

pub struct Metrics {
    tallies: ThreadLocal<CachePadded<Tally>>,
    database: String,
    call_seconds: HistogramVec,
    task_seconds: HistogramVec,
    sampled: Vec<Histogram>,
    commits_per_sync: Histogram,
    stall_seconds: Counter,
    background_errors: IntCounter,
    open_seconds: Gauge,
    replayed_commits: IntGauge,
}

fn opts(database: &str, name: &str, help: &str) -> Opts {
    Opts::new(name, help).namespace("neap").const_label("db", database)
}

/// Unwraps the making of a metric, which fails only if its name is malformed.
fn valid<T>(metric: prometheus::Result<T>) -> T {
    metric.expect("the metric's name is well formed")
}

impl Metrics {
    pub fn new(path: &Path) -> Self {
        let database = path.to_string_lossy().into_owned();
        let opts = |name, help| opts(&database, name, help);
        let doubling = |name, help, first, count| {
            let buckets = valid(prometheus::exponential_buckets(first, 2.0, count));
            HistogramOpts::from(opts(name, help)).buckets(buckets)
        };
        let call_seconds =
            doubling("call_duration_seconds", "Time taken by a sample of calls.", 125e-9, 26);
        let call_seconds = valid(HistogramVec::new(call_seconds, &["call"]));
        let task_seconds =
            doubling("task_duration_seconds", "Time taken by work on the disk.", 16e-6, 22);
        let commits_per_sync =
            doubling("commits_per_sync", "Commits made durable by one sync.", 1.0, 20);
        Self {
            tallies: ThreadLocal::new(),
            sampled: Call::LABELS
                .iter()
                .map(|call| call_seconds.with_label_values(&[call]))
                .collect(),
            call_seconds,
            task_seconds: valid(HistogramVec::new(task_seconds, &["task"])),
            commits_per_sync: valid(Histogram::with_opts(commits_per_sync)),
            stall_seconds: valid(Counter::with_opts(opts(
                "stall_seconds_total",
                "Time that writers waited for background work.",
            ))),
            background_errors: valid(IntCounter::with_opts(opts(
                "background_errors_total",
                "Failures and damage met by background work.",
            ))),
            open_seconds: valid(Gauge::with_opts(opts(
                "open_duration_seconds",
                "Time that opening took.",
            ))),
            replayed_commits: valid(IntGauge::with_opts(opts(
                "replayed_commits",
                "Commits replayed from the log at opening.",
            ))),
            database,
        }
    }

    #[inline]
    pub fn tally(&self) -> &Tally {
        self.tallies.get_or_default()
    }

    /// Counts a call, and times it if its turn has come.
    #[inline]
    pub fn call<T>(&self, call: Call, work: impl FnOnce(&Tally) -> T) -> T {
        let tally = self.tally();
        let is_sampled = add(&tally.calls[call as usize], 1).is_multiple_of(CALLS_PER_SAMPLE);
        let start = is_sampled.then(Instant::now);
        let result = work(tally);
        if let Some(start) = start {
            self.sampled[call as usize].observe(start.elapsed().as_secs_f64());
        }
        result
    }

    /// Times a task until the result is dropped.
    pub fn time(&self, task: Task) -> HistogramTimer {
        self.task_seconds.with_label_values(&[Task::LABELS[task as usize]]).start_timer()
    }

    pub fn synced(&self, commits: u64) {
        self.commits_per_sync.observe(commits as f64);
    }

    pub fn stalled(&self, time: Duration) {
        self.stall_seconds.inc_by(time.as_secs_f64());
    }

    pub fn background_error(&self) {
        self.background_errors.inc();
    }

    pub fn opened(&self, time: Duration, replayed_commits: u64) {
        self.open_seconds.set(time.as_secs_f64());
        self.replayed_commits.set(replayed_commits as i64);
    }
}
