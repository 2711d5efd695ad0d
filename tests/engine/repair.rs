//! Repair saves what can be saved, says exactly what could not, and changes nothing at its source.

use std::fs;
use std::ops::ControlFlow::Break;

use neap::ErrorKind::{Cancelled, InvalidArgument, Locked, NotFound};
use neap::{Compression, Db, Loss, Options, Space, SpaceOptions};
use tempfile::TempDir;

use crate::fixture::{
    Expected, Sandbox, after, assert_fails, assert_fails_saying, busy, contents, damage, edit,
    files, find, key, noise, on_demand,
};

fn repaired(source: &Sandbox) -> (TempDir, Db, Vec<Loss>) {
    let (folder, before) = (TempDir::new().unwrap(), contents(source.path()));
    let findings = neap::repair(source.path(), &folder).unwrap().findings;
    assert_eq!(contents(source.path()), before);
    let db = Db::open(&folder, Options::new()).unwrap();
    db.verify().unwrap();
    (folder, db, findings.into_iter().map(|finding| finding.loss).collect())
}

#[track_caller]
fn check(source: &Sandbox, expected: &Expected, losses: &[Loss]) {
    let (_folder, db, found) = repaired(source);
    assert_eq!(found, losses);
    expected.check(&db.space("s").unwrap());
}

/// What a kill leaves of 600 synced keys, of which the first 400 are indexed.
fn killed() -> (Sandbox, Expected) {
    let ((sandbox, db, space), mut expected) =
        (Sandbox::with_space(on_demand()), Expected::default());
    let mut put = |space: &Space, n: usize| expected.put(space, key(n % 1000), noise(n, 300));
    (1000..1100).chain(0..400).for_each(|n| put(&space, n));
    space.delete_range(key(20)..key(30)).unwrap();
    db.checkpoint().unwrap();
    (400..600).chain([1399]).for_each(|n| put(&space, n));
    (20..30).for_each(|n| expected.forget(key(n)));
    expected.delete(&space, key(7));
    db.sync().unwrap();
    (sandbox.crash_image(), expected)
}

#[test]
fn an_intact_database_is_copied_whole_but_for_its_consumers() {
    let (sandbox, expected) = killed();
    let (db, options) =
        (sandbox.open(), SpaceOptions::new().compression(Compression::Lz4).keep_newest(2, 4));
    let other = db.space_with("other", options).unwrap();
    other.put_expiring("k", [7; 1000], after(3_600_000)).unwrap();
    let (options, expiry) = (other.options().unwrap(), other.expiry("k").unwrap());
    db.space("gone").unwrap().put("k", "v").unwrap();
    db.drop_space("gone").unwrap();
    db.consumer("reader").unwrap();
    let killed = sandbox.crash_image();
    db.close().unwrap();

    for source in [killed, sandbox] {
        let (_folder, db, losses) = repaired(&source);
        assert_eq!(losses, [Loss::Consumer { name: "reader".into() }]);
        assert_eq!(db.space_names().unwrap(), ["other", "s"]);
        expected.check(&db.space("s").unwrap());
        let other = db.space("other").unwrap();
        assert_eq!(
            (other.options().unwrap(), other.expiry("k").unwrap()),
            (options.clone(), expiry)
        );
        assert_eq!(other.get("k").unwrap().unwrap(), [7; 1000]);
    }
}

#[test]
fn a_damaged_value_loses_its_key_and_uncovers_no_older_value() {
    let (sandbox, mut expected) = killed();
    // The first two have been overwritten or deleted since.
    [399, 7, 50, 500].into_iter().for_each(|n| drop(damage(&sandbox, "log", &noise(n, 300))));
    let lost = [50, 500].map(|n| Loss::Key { space: "s".into(), key: key(n) });
    [50, 500].into_iter().for_each(|n| expected.forget(key(n)));
    check(&sandbox, &expected, &lost);
}

#[test]
fn commits_past_a_damaged_one_are_saved() {
    let (sandbox, mut expected) = killed();
    let (path, offset) = find(&sandbox, "log", &key(450));
    edit(&path, |file| file[offset..offset + 400].fill(0xFF));
    [450, 451].into_iter().for_each(|n| expected.forget(key(n)));
    check(&sandbox, &expected, &[Loss::Commits]);
}

#[test]
fn a_missing_last_segment_is_not_taken_for_the_end() {
    let (sandbox, _) = killed();
    fs::remove_file(find(&sandbox, "log", &noise(599, 300)).0).unwrap();
    assert_eq!(repaired(&sandbox).2, [Loss::Commits]);
}

#[test]
fn a_whole_log_stands_in_for_a_missing_index() {
    let ((sandbox, db, space), mut expected) =
        (Sandbox::with_space(on_demand()), Expected::default());
    // This keeps every segment.
    let feed = db.changes_after(0).unwrap();
    for round in 0..3 {
        (0..200).for_each(|n| expected.put(&space, key(n + 50 * round), noise(n + round, n)));
        space.delete_range(key(10 * round)..key(10 * round + 5)).unwrap();
        (10 * round..10 * round + 5).for_each(|n| expected.forget(key(n)));
        expected.delete(&space, key(40 + round));
        db.checkpoint().unwrap();
    }
    db.close().unwrap();
    drop(feed);
    for path in files(sandbox.path(), "index") {
        fs::remove_file(path).unwrap();
        check(&sandbox, &expected, &[]);
    }
}

#[test]
fn a_damaged_block_whose_log_is_gone_puts_only_its_own_keys_in_doubt() {
    let ((sandbox, db, space), mut expected) =
        (Sandbox::with_space(on_demand()), Expected::default());
    (0..500).for_each(|n| expected.put(&space, key(n), noise(n, 20)));
    db.reclaim().unwrap();
    db.close().unwrap();
    damage(&sandbox, "index", &noise(250, 20));

    let (_folder, db, losses) = repaired(&sandbox);
    let [Loss::Range { space, range }] = &losses[..] else { panic!("{losses:?}") };
    let is_in_doubt = |key: &Vec<u8>| range.lower <= *key && Some(key) < range.upper.as_ref();
    let doubted: Vec<_> = (0..500).map(key).filter(is_in_doubt).collect();
    assert!(doubted.contains(&key(250)) && doubted.len() < 10);
    doubted.into_iter().for_each(|key| expected.forget(key));
    expected.check(&db.space(space).unwrap());
}

#[test]
fn the_copy_stands_in_for_the_manifest_and_the_log_for_both() {
    let (sandbox, expected) = killed();
    edit(&sandbox.path().join("MANIFEST"), |file| file.truncate(50));
    check(&sandbox, &expected, &[]);

    let ((sandbox, db, space), mut expected) =
        (Sandbox::with_space(on_demand()), Expected::default());
    (0..300).for_each(|n| expected.put(&space, key(n), noise(n, 300)));
    db.close().unwrap();
    for name in ["MANIFEST", "MANIFEST.copy"] {
        fs::remove_file(sandbox.path().join(name)).unwrap();
    }
    check(&sandbox, &expected, &[Loss::Commits]);
}

#[test]
fn a_repair_needs_a_closed_source_and_an_empty_destination() {
    let ((sandbox, expected), (other, _)) = (killed(), killed());
    let folder = TempDir::new().unwrap();
    assert_fails(neap::repair(&folder, other.path()), NotFound);
    let before = contents(other.path());
    assert_fails(neap::repair(sandbox.path(), other.path()), InvalidArgument);
    assert_eq!(contents(other.path()), before);
    let db = sandbox.open();
    assert_fails(neap::repair(sandbox.path(), &folder), Locked);
    db.close().unwrap();

    assert_fails(neap::repair_with(sandbox.path(), &folder, busy(), |_| Break(())), Cancelled);
    assert_fails_saying(Db::open(&folder, busy()), InvalidArgument, "not finished");
    assert_eq!(neap::repair(sandbox.path(), &folder).unwrap().findings, []);
    expected.check(&Db::open(&folder, busy()).unwrap().space("s").unwrap());
}
