//! Every metric: its name, its meaning, and where its figures come from.
//!
//! The engine's own spaces have an empty name, so what they and the database as a whole count has
//! no label `space`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::family::Family;
use super::{Answer, Call, Counters, Holder, Metrics, Tally, Task, Wait, Written};
use crate::Result;
use crate::engine::Engine;
use crate::folder::{Files, StoredFile};
use crate::index::Shard;
use crate::version::{Layers, Version};

pub fn families(engine: &Engine) -> Result<Vec<Family>> {
    let version = engine.with_version(|version| Ok(version.hold()))?;
    let mut families = Vec::from(calls(&engine.metrics, &version));
    families.extend(work(&engine.metrics));
    families.extend(index(&version));
    families.extend(disk(engine, &version));
    families.extend(memory(engine, &version));
    families.extend(state(engine, &version)?);
    Ok(families)
}

/// One of the tallies' counts for each of `kinds` in each space, unless it is zero.
fn tallied<'a>(
    spaces: &[(&'a str, &Counters)],
    kinds: &'static [&'static str],
    count: fn(&Tally, usize) -> &AtomicU64,
) -> Vec<([&'a str; 2], f64)> {
    let all = spaces.iter().flat_map(|&(space, counters)| {
        let total = move |kind| counters.total(|tally| count(tally, kind)) as f64;
        kinds.iter().enumerate().map(move |(kind, &label)| ([space, label], total(kind)))
    });
    all.filter(|&(_, total)| total > 0.0).collect()
}

fn calls(metrics: &Metrics, version: &Version) -> [Family; 5] {
    let spaces = version.spaces.values().map(|space| (&*space.info.name, &space.info.counters));
    let spaces: Vec<_> = spaces.chain([("", &metrics.counters)]).collect();
    let times = spaces.iter().flat_map(|&(space, counters)| {
        let times = Call::LABELS.iter().zip(&counters.call_times);
        times.filter_map(move |(&call, times)| Some(([space, call], times.get()?.read())))
    });
    let answers = tallied(&spaces, Answer::LABELS, |tally, kind| &tally.answers[kind]);
    let answers = answers.into_iter().filter_map(|([space, answer], total)| {
        answer.split_once(' ').map(|(result, by)| ([space, result, by], total))
    });
    [
        Family::counter("calls_total", &["space", "call"], "Calls by the user.").with(tallied(
            &spaces,
            Call::LABELS,
            |tally, kind| &tally.calls[kind].count,
        )),
        Family::histogram("call_duration_seconds", &["space", "call"], "Time taken by calls.")
            .with_distributions(times),
        Family::counter("lookups_total", &["space", "result", "answered_by"], "Keys looked up.")
            .with(answers),
        Family::counter("written_bytes_total", &["space", "kind"], "Bytes written.").with(tallied(
            &spaces,
            Written::LABELS,
            |tally, kind| &tally.written[kind],
        )),
        Family::counter("conflicts_total", &[], "Commits whose conditions did not hold.")
            .with_one(metrics.counters.total(|tally| &tally.conflicts) as f64),
    ]
}

fn work(metrics: &Metrics) -> [Family; 4] {
    let tasks = Task::LABELS.iter().zip(&metrics.task_times);
    let tasks = tasks.map(|(&task, times)| ([task], times.read()));
    let waits = Wait::LABELS.iter().zip(&metrics.wait_nanos);
    [
        Family::histogram("task_duration_seconds", &["task"], "Time taken by work on the disk.")
            .with_distributions(tasks.filter(|(_, times)| times.count > 0)),
        Family::histogram("commits_per_sync", &[], "Commits made durable by one sync.")
            .with_distributions([([], metrics.commits_per_sync.read())]),
        Family::counter("wait_seconds_total", &["reason"], "Time that writers waited.")
            .with(waits.map(|(&reason, nanos)| ([reason], nanos.load(Relaxed) as f64 / 1e9))),
        Family::counter(
            "background_errors_total",
            &[],
            "Failures and damage met in the background.",
        )
        .with_one(metrics.background_errors.load(Relaxed) as f64),
    ]
}

fn index(version: &Version) -> [Family; 5] {
    let each = |figure: fn(&[Shard]) -> Option<usize>| {
        version.user_spaces().map(move |Layers { info, shards, .. }| {
            ([&*info.name], figure(shards.as_slice()).unwrap_or(0) as f64)
        })
    };
    [
        Family::gauge("spaces", &[], "Key spaces.").with_one(version.user_spaces().count() as f64),
        Family::gauge("shards", &["space"], "Shards of the index.")
            .with(each(|shards| Some(shards.len()))),
        Family::gauge("largest_shard_bytes", &["space"], "The size of the largest shard.")
            .with(each(|shards| shards.iter().map(Shard::stored_bytes).max())),
        Family::gauge("runs", &["space"], "Runs of the index.")
            .with(each(|shards| Some(shards.iter().map(|shard| shard.runs.len()).sum()))),
        Family::gauge("deepest_shard_runs", &["space"], "The most runs that a lookup may ask.")
            .with(each(|shards| shards.iter().map(|shard| shard.runs.len()).max())),
    ]
}

fn disk(engine: &Engine, version: &Version) -> [Family; 4] {
    /// The other metrics matter most just when the disk hangs, so they do not wait for this one.
    const PATIENCE: Duration = Duration::from_secs(1);
    let usage = engine.usage_within(PATIENCE).unwrap_or_default();
    let reserved = (!usage.is_empty()).then(|| engine.folder.reserved_bytes().ok()).flatten();
    let usage = usage.iter().flat_map(|(id, usage)| {
        let space = version.spaces.get(id).map_or("", |space| &space.info.name);
        [("live", usage.live_bytes), ("dead", usage.dead_bytes), ("held", usage.held_bytes)]
            .map(|(state, bytes)| ([space, state], bytes as f64))
    });
    let reserved = reserved.map(|bytes| (["", "reserved"], bytes as f64));

    let runs = version.spaces.values().flat_map(|space| space.shards.runs());
    let index: Files = runs.map(|run| (run.file().id(), run.file().clone())).collect();
    let kinds = [("log", &*version.segments), ("index", &index)];
    let each = |figure: fn(&StoredFile) -> usize| {
        let total = move |files: &Files| files.values().map(|file| figure(file)).sum::<usize>();
        kinds.into_iter().map(move |(kind, files)| ([kind], total(files) as f64))
    };
    let cached = engine.folder.shows_cache().then(|| each(StoredFile::cached_bytes));
    [
        Family::gauge("disk_bytes", &["space", "state"], "Bytes on disk, by what keeps them.")
            .with(usage.chain(reserved)),
        Family::gauge("files", &["kind"], "Files of the log and of the index.").with(each(|_| 1)),
        Family::gauge("file_bytes", &["kind"], "Their size.").with(each(StoredFile::size)),
        Family::gauge("cached_bytes", &["kind"], "How much of them is in the page cache.")
            .with(cached.into_iter().flatten()),
    ]
}

fn memory(engine: &Engine, version: &Version) -> [Family; 4] {
    let deltas = version.spaces.values().flat_map(|space| &space.deltas);
    let mut generations: BTreeMap<_, _> = deltas.map(|delta| delta.generation_memory()).collect();
    let writes = generations.pop_last().map_or(0, |(_, bytes)| bytes);
    let pending: usize = generations.values().sum();
    let held = engine.budget.used_here().saturating_sub(writes + pending);
    let uses = [("writes", writes), ("checkpoints", pending), ("readers", held)];
    [
        Family::gauge("memory_bytes", &["use"], "This database's memory for recent writes.")
            .with(uses.map(|(name, bytes)| ([name], bytes as f64))),
        Family::gauge("memory_used_bytes", &[], "That of all databases that share the budget.")
            .with_one(engine.budget.used() as f64),
        Family::gauge("memory_budget_bytes", &[], "The memory budget.")
            .with_one(engine.budget.limit() as f64),
        Family::gauge("pending_checkpoints", &[], "Generations that wait to enter the index.")
            .with_one(generations.len() as f64),
    ]
}

fn state(engine: &Engine, version: &Version) -> Result<[Family; 6]> {
    let (metrics, consumers, last) = (&engine.metrics, engine.consumers()?, version.horizon());
    let lags = consumers.iter().map(|(name, at)| ([&**name], last.saturating_sub(*at) as f64));
    let holders = Holder::LABELS.iter().enumerate().map(|(kind, &label)| {
        let tokens = metrics.counters.tallies().filter_map(|tally| tally.holders[kind].get());
        ([label], tokens.map(|token| Arc::strong_count(token) - 1).sum::<usize>() as f64)
    });
    let (open_time, replayed) = metrics.opening.get().copied().unwrap_or_default();
    Ok([
        Family::gauge("open_readers", &["kind"], "Snapshots and iterators that are open.")
            .with(holders),
        Family::gauge("last_commit", &[], "The number of the last commit.").with_one(last as f64),
        Family::gauge("feed_lag_commits", &["consumer"], "Commits that are not acknowledged.")
            .with(lags),
        Family::gauge("open_duration_seconds", &[], "Time that opening took.")
            .with_one(open_time.as_secs_f64()),
        Family::gauge("replayed_commits", &[], "Commits replayed from the log at opening.")
            .with_one(replayed as f64),
        Family::gauge("failed", &[], "1 if a failure has stopped writes.")
            .with_one(engine.folder.check_sound().is_err().into()),
    ])
}
