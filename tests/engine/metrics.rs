//! Metrics count from the start, and fit in a Prometheus registry.

use neap::Batch;
use prometheus::Registry;

use crate::fixture::{Reading, Sandbox, calm, files, in_threads, key, noise};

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

#[test]
fn lookups_are_counted_by_what_answered_them() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    space.put("inline", "v").unwrap();
    space.put("index", noise(0, 300)).unwrap();
    db.settle().unwrap();
    space.put("memory", "v").unwrap();
    for (times, answer) in (1..).zip(["filter", "memory", "inline", "index"]) {
        (0..times).for_each(|_| drop(space.get(answer).unwrap()));
        let label = format!("answered_by={answer:?}");
        assert_eq!(Reading::of(&db).labelled("lookups_total", &label), times);
    }
}

#[test]
fn sizes_match_the_files() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    (0..100).for_each(|n| space.put(key(n), noise(n, 1000)).unwrap());
    db.settle().unwrap();
    let metrics = Reading::of(&db);
    for kind in ["log", "index"] {
        let sizes =
            files(sandbox.path(), kind).into_iter().map(|path| path.metadata().unwrap().len());
        let stored: u64 = sizes.sum();
        let written = metrics.labelled("written_bytes_total", &format!("kind={kind:?}"));
        assert_eq!(metrics.get(&format!("{kind}_bytes")), stored);
        assert!(stored / 10 * 9 < written && written <= stored, "{written} of {stored}");
    }
    assert_eq!(metrics.get("log_segments"), files(sandbox.path(), "log").len() as u64);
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
