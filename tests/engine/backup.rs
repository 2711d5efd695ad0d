//! A backup is a prefix of the commit order, and never harms its source or an earlier backup.

use std::fs;
use std::ops::ControlFlow::{Break, Continue};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use neap::ErrorKind::{Cancelled, Closed, InvalidArgument, Locked};
use neap::{Batch, Db, Linking, Space};
use tempfile::TempDir;

use crate::fixture::{
    Expected, Sandbox, assert_fails, assert_fails_saying, busy, contents, counter, during, files,
    in_threads, key, noise, on_demand, stored_bytes,
};

fn add(space: &Space, expected: &mut Expected, numbers: std::ops::Range<usize>) {
    numbers.for_each(|n| expected.put(space, key(n), noise(n, 300)));
}

/// A database of which most is indexed, and the rest only logged.
fn source() -> (Sandbox, Db, Space, Expected) {
    let ((sandbox, db, space), mut expected) =
        (Sandbox::with_space(on_demand()), Expected::default());
    add(&space, &mut expected, 0..1000);
    db.settle().unwrap();
    add(&space, &mut expected, 1000..1200);
    (sandbox, db, space, expected)
}

#[track_caller]
fn check(backup: &Path, expected: &Expected) {
    let db = Db::open(backup, busy()).unwrap();
    expected.check(&db.space("s").unwrap());
    db.verify().unwrap();
}

/// Returns the bytes that it had to deal with.
fn back_up(db: &Db, path: &Path, linking: Linking) -> u64 {
    let mut reports = Vec::new();
    let report = |progress| {
        reports.push(progress);
        Continue(())
    };
    assert_eq!(db.backup_with(path, linking, report).unwrap(), db.snapshot().unwrap().sequence());
    let last = reports.last().unwrap();
    assert_eq!((reports[0].done_bytes, last.done_bytes), (0, last.total_bytes));
    last.total_bytes
}

#[test]
fn each_backup_under_writes_and_reclaiming_is_a_prefix() {
    const KEYS: usize = 50;
    let (_sandbox, db, space) = Sandbox::with_space(busy());
    let (counts, updated, mut count) =
        (db.space("counts").unwrap(), TempDir::new().unwrap(), 0usize);
    let write = || {
        let mut batch = Batch::new();
        batch.put(&space, key(count % KEYS), noise(count, 400)).unwrap();
        count += 1;
        batch.put(&counts, "count", count.to_be_bytes()).unwrap();
        db.commit(&batch).unwrap();
    };
    let back_up_often = || {
        for round in 0..40 {
            let (fresh, before) = (TempDir::new().unwrap(), db.snapshot().unwrap().sequence());
            let path = if round % 4 == 0 { fresh.path() } else { updated.path() };
            let sequence = db.backup(path).unwrap();
            let copy = Db::open(path, busy()).unwrap();
            let count = counter(copy.space("counts").unwrap().get("count").unwrap());
            assert!(sequence >= before && sequence == count as u64 + 2);
            let latest =
                (count.saturating_sub(KEYS)..count).map(|n| (key(n % KEYS), Some(noise(n, 400))));
            latest.collect::<Expected>().check(&copy.space("s").unwrap());
            copy.verify().unwrap();
        }
    };
    during(|| db.reclaim().unwrap(), || during(write, back_up_often));
}

#[test]
fn linked_files_are_never_changed_by_either_side() {
    let ((sandbox, db, space, expected), backup) = (source(), TempDir::new().unwrap());
    let is_linked = |path: &std::path::PathBuf| path.metadata().unwrap().nlink() == 2;
    back_up(&db, backup.path(), Linking::WherePossible);
    assert!(files(backup.path(), "index").iter().all(is_linked));
    assert!(files(backup.path(), "log").iter().filter(|path| is_linked(path)).count() > 5);

    let before = contents(sandbox.path());
    let second = TempDir::new().unwrap();
    back_up(&db, second.path(), Linking::WherePossible);
    let restored = Db::open(&second, busy()).unwrap();
    restored.space("s").unwrap().clear().unwrap();
    restored.reclaim().unwrap();
    assert_eq!(contents(sandbox.path()), before);

    let before = contents(backup.path());
    space.delete_range(key(500)..).unwrap();
    db.reclaim().unwrap();
    db.close().unwrap();
    assert_eq!(contents(backup.path()), before);
    check(backup.path(), &expected);
}

#[test]
fn an_update_copies_only_what_is_new_and_drops_what_is_gone() {
    let ((sandbox, db, space, mut expected), backup) = (source(), TempDir::new().unwrap());
    let all_bytes = back_up(&db, backup.path(), Linking::Never);
    assert!(contents(backup.path()).keys().all(|path| path.metadata().unwrap().nlink() == 1));
    assert_eq!(back_up(&db, backup.path(), Linking::Never), 0);
    check(backup.path(), &expected);

    add(&space, &mut expected, 1200..1210);
    fs::remove_file(&files(backup.path(), "log")[0]).unwrap();
    assert!(back_up(&db, backup.path(), Linking::Never) < all_bytes / 5);
    check(backup.path(), &expected);

    (0..1100).for_each(|n| expected.delete(&space, key(n)));
    db.reclaim().unwrap();
    back_up(&db, backup.path(), Linking::Never);
    assert_eq!(stored_bytes(backup.path()), stored_bytes(sandbox.path()));
    check(backup.path(), &expected);
}

#[test]
fn a_folder_that_is_not_an_earlier_backup_is_left_alone() {
    let (sandbox, db, space, mut expected) = source();
    let refuses = |db: &Db, path: &Path, words| {
        let before = contents(path);
        assert_fails_saying(db.backup(path), InvalidArgument, words);
        assert_eq!(contents(path), before);
    };
    assert_fails(db.backup(sandbox.path()), Locked);
    let [foreign, other, written, later] = [(); 4].map(|()| TempDir::new().unwrap());
    fs::write(foreign.path().join("notes"), "mine").unwrap();
    refuses(&db, foreign.path(), "notes");
    source().1.backup(&other).unwrap();
    refuses(&db, other.path(), "another database");
    db.backup(&written).unwrap();
    Db::open(&written, busy()).unwrap().space("s").unwrap().put("k", "v").unwrap();
    refuses(&db, written.path(), "written to");

    // A copy that goes its own way makes files of the same names and sizes.
    db.close().unwrap();
    let twin = sandbox.crash_image();
    drop(space);
    let [db, twin] = [sandbox.open(), twin.open()];
    twin.space("s").unwrap().put("k", "1").unwrap();
    expected.put(&db.space("s").unwrap(), "k", "2");
    db.backup(&later).unwrap();
    refuses(&twin, later.path(), "a copy");
    check(later.path(), &expected);
}

#[test]
fn a_backup_that_is_cut_short_is_not_taken_for_a_whole_one() {
    let ((_sandbox, db, space, mut expected), backup) = (source(), TempDir::new().unwrap());
    let cancel = || {
        db.backup_with(&backup, Linking::Never, |progress| {
            if progress.done_bytes > 0 { Break(()) } else { Continue(()) }
        })
    };
    expected.put(&space, "large", noise(0, 3 << 20));
    assert_fails(cancel(), Cancelled);
    assert_fails_saying(Db::open(&backup, busy()), InvalidArgument, "not finished");
    db.backup(&backup).unwrap();

    space.put("large", noise(1, 3 << 20)).unwrap();
    assert_fails(cancel(), Cancelled);
    check(backup.path(), &expected);
    let close = |_| {
        db.close().unwrap();
        Continue(())
    };
    assert_fails(db.backup_with(&backup, Linking::Never, close), Closed);
    check(backup.path(), &expected);
}

#[test]
fn a_killed_database_is_backed_up_without_being_changed() {
    let ((sandbox, _db, _, expected), backup) = (source(), TempDir::new().unwrap());
    let killed = sandbox.crash_image();
    let before = contents(killed.path());
    back_up(&killed.open_read_only(), backup.path(), Linking::WherePossible);
    assert_eq!(contents(killed.path()), before);
    check(backup.path(), &expected);
}

#[test]
fn a_copy_from_before_a_backup_never_replaces_it() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    let (mut expected, backup) = (Expected::default(), TempDir::new().unwrap());
    db.close().unwrap();
    drop(space);
    let (older, db) = (sandbox.crash_image(), sandbox.open());
    for n in 0..20 {
        expected.put(&db.space("s").unwrap(), key(n), "newer");
        // Soon no file is left that has the name of one of the copy's.
        db.reclaim().unwrap();
    }
    db.backup(&backup).unwrap();

    let older = older.open();
    assert_fails_saying(older.backup(&backup), InvalidArgument, "later state");
    (0..100).for_each(|n| older.space("s").unwrap().put(key(n), "other").unwrap());
    assert_fails_saying(older.backup(&backup), InvalidArgument, "a copy");
    check(backup.path(), &expected);
}

#[test]
fn an_update_without_links_undoes_the_links_and_what_a_failed_one_left() {
    let ((_sandbox, db, _, expected), backup) = (source(), TempDir::new().unwrap());
    db.backup(&backup).unwrap();
    let stray = backup.path().join("00099999.log");
    fs::write(&stray, "left by a failure").unwrap();
    let no_stray = |_| if stray.exists() { Break(()) } else { Continue(()) };
    db.backup_with(&backup, Linking::Never, no_stray).unwrap();
    assert!(contents(backup.path()).keys().all(|path| path.metadata().unwrap().nlink() == 1));
    check(backup.path(), &expected);
}

#[test]
fn closing_may_race_a_backup_and_a_verification() {
    for round in 0..20 {
        let ((_sandbox, db, _, expected), backup) = (source(), TempDir::new().unwrap());
        let outcomes = in_threads(3, |thread| match thread {
            0 => db.backup_with(&backup, Linking::Never, |_| Continue(())).map(drop),
            1 => db.verify(),
            _ => (0..round % 3).try_for_each(|_| db.verify()).and_then(|()| db.close()),
        });
        outcomes.iter().for_each(|outcome| {
            assert!(
                outcome.as_ref().err().is_none_or(|error| error.kind() == Closed),
                "{outcome:?}"
            )
        });
        if outcomes[0].is_ok() {
            check(backup.path(), &expected);
        }
    }
}
