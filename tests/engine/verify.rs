//! Verifying finds damage wherever it lies, and finds none where there is none.

use std::ops::ControlFlow::{Break, Continue};

use neap::ErrorKind::{Cancelled, Corrupt};

use crate::fixture::{
    Sandbox, assert_fails, assert_fails_saying, busy, calm, damage, during, edit, files, key,
    name_of, noise, on_demand,
};

#[test]
fn a_busy_database_is_sound_at_every_moment() {
    let (_sandbox, db, space) = Sandbox::with_space(busy());
    let mut rng = fastrand::Rng::with_seed(0);
    let write = || match rng.usize(..400) {
        0 => space.delete_range(key(rng.usize(..400))..key(400)).unwrap(),
        1..9 => db.sync().unwrap(),
        n if n.is_multiple_of(5) => space.delete(key(n + 1)).unwrap(),
        n => space.put(key(n), noise(n, rng.usize(..500))).unwrap(),
    };
    let verify_often = || (0..100).for_each(|_| db.verify().unwrap());
    during(|| db.reclaim().unwrap(), || during(write, verify_often));
}

#[test]
fn each_problem_is_listed_with_its_file() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    (0..300).for_each(|n| space.put(key(n), noise(n, if n == 200 { 20 } else { 300 })).unwrap());
    space.delete(key(0)).unwrap();
    db.reclaim().unwrap();
    space.put("odd\n\"key", noise(1000, 300)).unwrap();
    space.put(noise(1001, 16), "").unwrap();
    space.put("after", noise(1002, 300)).unwrap();
    db.close().unwrap();
    sandbox.open().verify().unwrap();

    let names = [
        damage(&sandbox, "values", &noise(1, 300)),
        damage(&sandbox, "index", &noise(200, 20)),
        damage(&sandbox, "log", &noise(1000, 300)),
        damage(&sandbox, "log", &noise(1001, 16)),
        damage(&sandbox, "log", &noise(1002, 300)),
    ];
    let message = assert_fails(sandbox.open().verify(), Corrupt);
    assert!(names.iter().all(|name| message.contains(name)), "{message}");
    assert!(message.contains("5 problems") && message.lines().count() == 6, "{message}");
    assert!(message.contains(r#"the key "odd\n\"key" of "s""#), "{message}");
}

#[test]
fn damage_to_the_manifest_of_an_open_database_is_found() {
    let (sandbox, db, _) = Sandbox::with_space(calm());
    edit(&sandbox.path().join("MANIFEST"), |file| file[20] ^= 1);
    assert_fails_saying(db.verify(), Corrupt, "MANIFEST");
}

/// Copies that go their own ways make segments that pass every checksum in each other's place.
#[test]
fn an_index_that_disagrees_with_an_intact_log_is_found() {
    let (source, db, _) = Sandbox::with_space(calm());
    db.close().unwrap();
    let with_puts = |keys: [&str; 2]| {
        let sandbox = source.crash_image();
        let space = sandbox.open().space("s").unwrap();
        keys.iter().for_each(|key| space.put(key, noise(0, 300)).unwrap());
        sandbox
    };
    for (others, words) in [(["a", "c"], "never held"), (["a", "a"], "lacks commit 3")] {
        let (own, other) = (with_puts(["a", "b"]), with_puts(others));
        let segment = files(other.path(), "log").pop().unwrap();
        std::fs::copy(&segment, own.path().join(name_of(&segment))).unwrap();
        assert_fails_saying(own.open().verify(), Corrupt, words);
    }
}

#[test]
fn progress_rises_to_its_total_and_can_stop_the_call() {
    let (_sandbox, db, space) = Sandbox::with_space(on_demand());
    (0..50).for_each(|n| space.put(key(n), noise(n, 100_000)).unwrap());
    let mut reports = Vec::new();
    db.verify_with(|progress| {
        reports.push((progress.done_bytes, progress.total_bytes));
        Continue(())
    })
    .unwrap();
    let (done, total) = *reports.last().unwrap();
    assert!(reports.len() >= 5 && reports.is_sorted() && done == total && total > 5_000_000);
    let stop_halfway = |progress: neap::Progress| {
        if progress.done_bytes > total / 2 { Break(()) } else { Continue(()) }
    };
    assert_fails(db.verify_with(stop_halfway), Cancelled);
}

#[test]
fn a_file_that_is_removed_or_cut_short_under_an_open_database_is_found() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    (0..300).for_each(|n| space.put(key(n), noise(n, 300)).unwrap());
    db.settle().unwrap();
    let logs = files(sandbox.path(), "log");
    std::fs::remove_file(&logs[0]).unwrap();
    edit(&logs[1], Vec::clear);
    let message = assert_fails(db.verify(), Corrupt);
    assert!(logs[..2].iter().all(|log| message.contains(&name_of(log))), "{message}");
}
