//! Metrics count from the start, and fit in a Prometheus registry.

use std::fs;
use std::time::Duration;

use neap::{Batch, Db, Durability, Sample};
use prometheus::Registry;

use crate::fixture::{Reading, Sandbox, calm, files, in_threads, key, noise, wait_until};

#[test]
fn calls_are_counted_across_threads_that_have_ended() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    let mut batch = Batch::new();
    batch.put(&space, "k", "v").unwrap();
    let calls: [(&str, &(dyn Fn() + Sync)); 8] = [
        ("put", &|| space.put("k", "v").unwrap()),
        ("delete", &|| space.delete("k").unwrap()),
        ("delete_range", &|| space.clear().unwrap()),
        ("commit", &|| _ = db.commit(&batch).unwrap()),
        ("get", &|| _ = space.get("k").unwrap()),
        ("get_many", &|| _ = space.get_many(&["k", "l"]).unwrap()),
        ("exists", &|| _ = space.contains("k").unwrap()),
        ("iter", &|| _ = space.iter(..).unwrap()),
    ];
    for (times, (_, call)) in (1..).zip(calls) {
        in_threads(3, |_| (0..times).for_each(|_| call()));
    }
    let metrics = Reading::of(&db);
    for (times, (name, _)) in (1..).zip(calls) {
        let label = format!("call={name:?}");
        assert_eq!(metrics.labelled("calls_total", &label), 3 * times, "{name}");
        assert!(metrics.labelled("call_duration_seconds_count", &label) > 0, "{name}");
    }
}

/// The sum of the samples of `neap_<name>` that have all of `labels`.
fn sum(db: &Db, name: &str, labels: &[(&str, &str)]) -> f64 {
    let samples = db.metrics().unwrap().samples().into_iter();
    let has_labels = |sample: &Sample| {
        labels.iter().all(|&(name, value)| sample.labels.get(name).is_some_and(|own| own == value))
    };
    let named = samples.filter(|sample| sample.name.strip_prefix("neap_") == Some(name));
    named.filter(has_labels).map(|sample| sample.value).sum()
}

#[test]
fn lookups_are_counted_by_their_result_and_by_what_answered_them() {
    let (_sandbox, db, space) = Sandbox::with_space(calm().durability(Durability::Buffered));
    (0..10_000).for_each(|n| space.put(key(n), "v").unwrap());
    space.put("found inline", "v").unwrap();
    space.put("found index", noise(0, 300)).unwrap();
    space.put("found log", noise(0, 300)).unwrap();
    db.settle().unwrap();
    space.delete("absent index").unwrap();
    db.checkpoint().unwrap();
    space.put("found memory", "v").unwrap();
    space.delete("absent memory").unwrap();
    let found = ["memory", "inline", "index", "log"].map(|by| ("found", by));
    let absent = ["filter", "memory", "index"].map(|by| ("absent", by));
    for (times, (result, by)) in (1..).zip(found.into_iter().chain(absent)) {
        let key = format!("{result} {by}");
        for _ in 0..times {
            if by == "index" {
                _ = space.contains(&key).unwrap()
            } else {
                _ = space.get(&key).unwrap()
            }
        }
        let labels = [("space", "s"), ("result", result), ("answered_by", by)];
        assert_eq!(sum(&db, "lookups_total", &labels), f64::from(times), "{key}");
    }
}

#[test]
fn a_sample_of_fast_calls_stands_for_all_and_slow_ones_are_all_timed() {
    let (_sandbox, db, space) = Sandbox::with_space(calm());
    space.put("k", "v").unwrap();
    let timed = |call| sum(&db, "call_duration_seconds_count", &[("call", call)]);
    (0..100_000).for_each(|_| _ = space.contains("k").unwrap());
    assert!((99_700.0..=100_000.0).contains(&timed("exists")));

    for _ in 0..20 {
        space.get_with("k", |_| std::thread::sleep(Duration::from_millis(1))).unwrap();
    }
    assert_eq!(timed("get"), 20.0);
    assert_eq!(sum(&db, "call_duration_seconds_bucket", &[("call", "get"), ("le", "0.001")]), 0.0);
    assert!(sum(&db, "call_duration_seconds_sum", &[("call", "get")]) >= 0.02);
}

#[test]
fn sizes_match_the_files() {
    let (sandbox, db, space) = Sandbox::with_space(calm());
    (0..100).for_each(|n| space.put(key(n), noise(n, 1000)).unwrap());
    db.settle().unwrap();
    for (kind, written) in [("log", "record"), ("index", "index")] {
        let files = files(sandbox.path(), kind);
        let stored = files.iter().map(|path| fs::read(path).unwrap().len() as f64).sum::<f64>();
        let written = sum(&db, "written_bytes_total", &[("space", "s"), ("kind", written)]);
        assert_eq!(sum(&db, "files", &[("kind", kind)]), files.len() as f64);
        assert_eq!(sum(&db, "file_bytes", &[("kind", kind)]), stored);
        assert_eq!(sum(&db, "cached_bytes", &[("kind", kind)]), stored);
        assert!(stored * 0.9 < written && written <= stored, "{written} of {stored}");
    }
    let live = sum(&db, "disk_bytes", &[("space", "s"), ("state", "live")]);
    assert_eq!(live, space.usage().unwrap().live_bytes as f64);
}

#[test]
fn a_batch_is_counted_for_each_of_its_spaces() {
    let (_sandbox, db, space) = Sandbox::with_space(calm());
    let (other, mut batch) = (db.space("other").unwrap(), Batch::new());
    batch.put(&space, "k", noise(0, 5000)).unwrap();
    batch.delete(&other, noise(0, 700)).unwrap();
    db.commit(&batch).unwrap();
    let written =
        |space, kind| sum(&db, "written_bytes_total", &[("space", space), ("kind", kind)]);
    assert!((5000.0..5100.0).contains(&written("s", "record")));
    assert!((700.0..710.0).contains(&written("other", "tombstone")));
    assert_eq!(written("s", "tombstone"), 0.0);

    assert!(!space.compare_and_swap("k", None, None).unwrap());
    assert_eq!(sum(&db, "conflicts_total", &[]), 1.0);
}

#[test]
fn readers_are_counted_with_the_memory_that_they_hold() {
    let (_sandbox, db, space) = Sandbox::with_space(calm().durability(Durability::Buffered));
    let open = || ["snapshot", "iterator"].map(|kind| sum(&db, "open_readers", &[("kind", kind)]));
    let memory = || ["writes", "readers"].map(|kind| sum(&db, "memory_bytes", &[("use", kind)]));
    (0..10_000).for_each(|n| space.put(key(n), "v").unwrap());
    let [written, held] = memory();
    assert!(written > 500_000.0 && held == 0.0);

    let view = db.snapshot().unwrap().view(&space).unwrap();
    let iters = [space.iter(..).unwrap(), view.iter(..).unwrap()];
    db.checkpoint().unwrap();
    assert_eq!((open(), memory()), ([1.0, 2.0], [0.0, written]));
    std::thread::spawn(|| drop((view, iters))).join().unwrap();
    assert_eq!(open(), [0.0, 0.0]);
    wait_until("the memory is free", || memory() == [0.0, 0.0]);
}

#[test]
fn a_consumer_lags_until_it_acknowledges() {
    let (_sandbox, db, space) = Sandbox::with_space(calm());
    let mut feed = db.consumer("c").unwrap();
    (0..50).for_each(|n| space.put(key(n), "v").unwrap());
    let lag = || sum(&db, "feed_lag_commits", &[("consumer", "c")]);
    assert!(lag() >= 50.0);
    feed.read(Duration::ZERO, |_| true).unwrap();
    feed.acknowledge(feed.position()).unwrap();
    assert!(lag() <= 1.0);
}

#[test]
fn one_path_can_be_registered_twice_under_names_of_its_own() {
    let (sandbox, registry) = (Sandbox::new(calm()), Registry::new());
    let (writer, reader) = (sandbox.open(), sandbox.open_read_only());
    registry.register(Box::new(writer.metrics().unwrap())).unwrap();
    assert!(registry.register(Box::new(reader.metrics().unwrap())).is_err());
    registry.register(Box::new(reader.metrics().unwrap().named("reader"))).unwrap();
}

#[test]
fn two_databases_fit_in_one_registry_and_leave_it_when_closed() {
    let (sandboxes, registry) = ([Sandbox::new(calm()), Sandbox::new(calm())], Registry::new());
    let [first, second] = sandboxes.each_ref().map(Sandbox::open);
    for db in [&first, &second] {
        registry.register(Box::new(db.metrics().unwrap())).unwrap();
    }
    second.space("s").unwrap();
    let spaces = || {
        let text = prometheus::TextEncoder::new().encode_to_string(&registry.gather()).unwrap();
        text.lines().filter(|line| line.starts_with("neap_spaces")).map(String::from).collect()
    };
    let line = |n: usize| format!("neap_spaces{{db={:?}}} {n}", sandboxes[n].path());
    let listed: std::collections::BTreeSet<String> = spaces();
    assert_eq!(listed, [line(0), line(1)].into());
    drop(first);
    assert_eq!(spaces(), [line(1)].into());
}
