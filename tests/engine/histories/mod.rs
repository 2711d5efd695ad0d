//! Threads race every kind of call, and closing, and record what each gave and when. Then some one
//! order of the calls must explain it all: the database is strictly serializable.
//!
//! The seed chooses the configuration and each thread's calls. It does not choose how threads take
//! turns, so a failure may take many tries to repeat.
//!
//! - `NEAP_HISTORY_SEED=7` repeats that seed alone.
//! - `NEAP_HISTORY_SECONDS=600` goes on for that long, with fresh seeds unless one is given.

mod checker;
mod client;
mod examples;
mod history;
mod reads;
mod store;
mod writes;

use std::env;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::fixture::{Reading, Sandbox, in_threads};
use client::Client;
use history::{Call, Event, Timeline};
use store::Store;

const DEFAULT_SEEDS: u64 = 12;
const THREADS: usize = 4;
const OPENINGS: usize = 8;
/// The most calls that are made before some thread closes the database.
const CALLS_PER_OPENING: usize = 3000;

/// How often each thing that should race with the calls has happened.
#[derive(Debug, Default)]
struct Coverage {
    calls: usize,
    conflicts: usize,
    commits_beside_close: usize,
    checkpoints: u64,
    merges: u64,
    moved_bytes: u64,
}

#[test]
fn racing_calls_are_strictly_serializable() {
    let setting = |name| env::var(name).ok().map(|text| text.parse::<u64>().expect(name));
    let duration = setting("NEAP_HISTORY_SECONDS").map(Duration::from_secs);
    let (start, first) = (Instant::now(), duration.map_or(0, |_| fastrand::u32(..).into()));
    let is_wanted = |&count: &u64| duration.map_or(count < DEFAULT_SEEDS, |d| start.elapsed() < d);
    let mut coverage = Coverage::default();
    for count in (0..).take_while(is_wanted) {
        let seed = setting("NEAP_HISTORY_SEED").unwrap_or(first + count);
        let run = move || {
            let threads = record(seed, &mut coverage);
            checker::check(&threads).unwrap_or_else(|impasse| panic!("{impasse}"));
            coverage
        };
        coverage = catch_unwind(run).unwrap_or_else(|_| panic!("NEAP_HISTORY_SEED={seed} fails"));
    }

    println!("{coverage:?}");
    assert!(coverage.conflicts > 0 && coverage.commits_beside_close > 0, "{coverage:?}");
    assert!(coverage.checkpoints > 0 && coverage.merges > 0 && coverage.moved_bytes > 0);
}

/// The history of each thread. The last one opens the database, and reads all of it each time.
fn record(seed: u64, coverage: &mut Coverage) -> Vec<Vec<Event>> {
    let (mut rng, timeline) = (Rng::with_seed(seed), Timeline::default());
    let mut sandbox = Sandbox::new(store::options(&mut rng));
    let mut threads = vec![Vec::new(); THREADS + 1];
    for opening in 0..=OPENINGS {
        let store = Store::open(&sandbox);
        assert_eq!(Reading::of(&store.db).get("replayed_commits"), 0, "a commit outran closing");
        let mut opener = Client::new(&store, &timeline, rng.u64(..));
        opener.note_opening(opening == 0);
        threads[THREADS].extend(opener.finish());
        if opening == OPENINGS {
            break;
        }

        let (seeds, calls) = ([(); THREADS].map(|()| rng.u64(..)), AtomicUsize::new(0));
        let last_call = rng.usize(..CALLS_PER_OPENING) >> rng.u8(..3);
        let outcomes = in_threads(THREADS, |thread| {
            let (mut client, mut reading) = (Client::new(&store, &timeline, seeds[thread]), None);
            while !client.has_had_enough() {
                let call = calls.fetch_add(1, Relaxed);
                if call == last_call {
                    reading = Some(Reading::of(&store.db));
                    // The other threads get to be in the midst of their calls.
                    thread::sleep(Duration::from_micros(50));
                    client.close();
                } else if call > last_call && client.rng.u8(..64) == 0 && !store.is_open() {
                    // Closing again, or while the first call is still at it.
                    client.close();
                } else {
                    client.step();
                }
            }
            (client.finish(), reading)
        });
        for (thread, (events, reading)) in threads.iter_mut().zip(outcomes) {
            thread.extend(events);
            reading.iter().for_each(|reading| coverage.add_work(reading));
        }
        sandbox.options = sandbox.options.durability(store::durability(&mut rng));
    }
    coverage.add_calls(&threads);
    threads
}

impl Coverage {
    fn add_work(&mut self, reading: &Reading) {
        assert_eq!(reading.get("background_errors_total"), 0);
        self.checkpoints += reading.tasks("checkpoint");
        self.merges += reading.tasks("merge");
        self.moved_bytes += reading.written("moved");
    }

    fn add_calls(&mut self, threads: &[Vec<Event>]) {
        let events = || threads.iter().flatten();
        let closes: Vec<_> = events().filter(|event| matches!(event.call, Call::Close)).collect();
        for event in events() {
            let overlaps = |close: &&Event| close.start < event.end && event.start < close.end;
            self.calls += 1;
            match event.call {
                Call::Conflict(_) => self.conflicts += 1,
                Call::Commit { .. } if closes.iter().any(overlaps) => {
                    self.commits_beside_close += 1
                }
                _ => {}
            }
        }
    }
}
