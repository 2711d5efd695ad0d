//! The model test: a seeded stream of every operation, compared with `BTreeMap`s.
//!
//! The seed chooses the configuration, the keys and the operations. It does not choose the timing
//! of background work, so a failure may take a few tries to repeat.
//!
//! - `NEAP_MODEL_SEED=7` runs that seed alone.
//! - `NEAP_MODEL_SECONDS=600` runs fresh seeds for that long.
//!
//! To add an operation, write a method of [`Run`] and give it a weight in [`STEPS`].

mod conditions;
mod cursor;
mod draw;
mod follower;
mod lifecycle;
mod reads;
mod removal;
mod run;
mod state;
mod writes;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::fixture::in_threads;
use crate::fixture::setting;
use run::{Coverage, Run};

const DEFAULT_SEEDS: u64 = 48;
const STEPS_PER_SEED: usize = 2500;

type Step = fn(&mut Run);

/// Each operation, with how often it is drawn.
const STEPS: &[(u32, &str, Step)] = &[
    (400, "put", Run::put),
    (80, "put_expiring", Run::put_expiring),
    (60, "merge", Run::merge),
    (30, "compare_and_swap", Run::compare_and_swap),
    (25, "transaction", Run::transaction),
    (120, "delete", Run::delete),
    (25, "delete_range", Run::delete_range),
    (120, "batch", Run::batch),
    (8, "bulk", Run::bulk),
    (1, "clear", Run::clear),
    (12, "create_space", Run::create_space),
    (12, "configure_space", Run::configure_space),
    (1, "drop_space", Run::drop_space),
    (25, "pass_time", Run::pass_time),
    (2, "step_clock_back", Run::step_clock_back),
    (1, "keep_newest", Run::keep_newest),
    (1, "filter", Run::filter),
    (6, "follow", Run::follow),
    (12, "acknowledge", Run::acknowledge),
    (250, "read_key", Run::read_key),
    (30, "read_many", Run::read_many),
    (30, "estimate", Run::estimate),
    (40, "scan", Run::scan),
    (15, "pin", Run::pin),
    (25, "open_cursor", Run::open_cursor),
    (150, "move_cursor", Run::move_cursor),
    (10, "snapshot", Run::snapshot),
    (4, "let_go", Run::let_go),
    (3, "check_everything", Run::check_everything),
    (20, "checkpoint", Run::checkpoint),
    (4, "settle", Run::settle),
    (2, "reclaim", Run::reclaim),
    (2, "reclaim_everything", Run::reclaim_everything),
    (8, "sync", Run::sync),
    (2, "pause", Run::pause),
    (2, "reopen", Run::reopen),
    (3, "crash", Run::crash),
];

#[test]
fn the_engine_agrees_with_a_model() {
    if let Some(seed) = setting("NEAP_MODEL_SEED") {
        run_seed(seed);
        return;
    }
    let duration = setting("NEAP_MODEL_SECONDS").map(Duration::from_secs);
    let next_seed = AtomicU64::new(duration.map_or(0, |_| fastrand::u32(..).into()));
    let (start, has_failed) = (Instant::now(), AtomicBool::new(false));
    let coverages = in_threads(3, |_| {
        let seeds = std::iter::repeat_with(|| next_seed.fetch_add(1, Relaxed));
        let is_wanted = |&seed: &u64| {
            !has_failed.load(Relaxed)
                && duration.map_or(seed < DEFAULT_SEEDS, |duration| start.elapsed() < duration)
        };
        let run = |seed| {
            catch_unwind(|| run_seed(seed)).inspect_err(|_| has_failed.store(true, Relaxed)).ok()
        };
        seeds.take_while(is_wanted).filter_map(run).collect::<Vec<_>>()
    });
    assert!(!has_failed.into_inner(), "a seed has failed, as printed above");

    let coverages = coverages.concat();
    let assert_usual = |what: &str, happened: fn(&Coverage) -> bool| {
        let count = coverages.iter().filter(|coverage| happened(coverage)).count();
        println!("{count} of {} seeds {what}", coverages.len());
        assert!(2 * count > coverages.len(), "too few seeds {what}");
    };
    assert_usual("split shards", |coverage| coverage.split_shards);
    assert_usual("merged runs", |coverage| coverage.merged);
    assert_usual("dropped segments", |coverage| coverage.dropped_segments);
    assert_usual("replayed commits", |coverage| coverage.replayed);
    assert_usual("read inline values", |coverage| coverage.read_inline);
    assert_usual("moved values", |coverage| coverage.moved_values);
}

fn run_seed(seed: u64) -> Coverage {
    let mut history = Vec::new();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let mut run = Run::new(seed);
        // Each seed favours some operations and all but leaves out others.
        let weights = STEPS.iter().map(|step| step.0 * run.draw.one_of(&[1, 4, 4, 4, 8]));
        let weights: Vec<u32> = weights.collect();
        for number in 0..STEPS_PER_SEED {
            let (_, name, step) = STEPS[run.draw.weighted(&weights)];
            history.push(name);
            step(&mut run);
            if number % 100 == 0 {
                run.note_coverage();
            }
        }
        history.push("finish");
        run.finish()
    }));
    outcome.unwrap_or_else(|_| {
        let (step, last) = (history.len(), &history[history.len().saturating_sub(12)..]);
        panic!("NEAP_MODEL_SEED={seed} fails at step {step}, the last of {last:?}")
    })
}
