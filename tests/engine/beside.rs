//! A read-only opener sees one moment, whatever a writer does meanwhile.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use neap::internals::JobKind;
use neap::{Batch, Db, ErrorKind, Options, ReadMode};
use tempfile::TempDir;

use crate::fixture::{
    Expected, Sandbox, assert_fails, busy, calm, counter, damage, files, in_threads, key, noise,
    on_demand,
};

const KEYS: usize = 40;

#[test]
fn a_reader_keeps_no_writer_out() {
    let sandbox = Sandbox::new(calm());
    sandbox.open().space("s").unwrap().put("k", "old").unwrap();
    let reader = sandbox.open_read_only();
    sandbox.open().space("s").unwrap().put("k", "new").unwrap();
    assert_eq!(reader.space("s").unwrap().get("k").unwrap().unwrap(), b"old");
}

#[test]
fn a_reader_outlives_the_files_that_the_writer_removes() {
    for read_mode in [ReadMode::Mapped, ReadMode::Pread] {
        let (sandbox, db, space) = Sandbox::with_space(on_demand().read_mode(read_mode));
        let mut expected = Expected::default();
        for n in 0..6000 {
            expected.put(&space, key(n), noise(n, [20, 2000][n % 2]));
            if n == 5000 {
                db.checkpoint().unwrap();
            }
        }
        let (reader, before) = (sandbox.open_read_only(), files(sandbox.path(), "log"));
        assert!(before.len() > 10);
        space.clear().unwrap();
        db.reclaim().unwrap();
        assert!(before.iter().all(|file| !file.exists()));

        expected.check(&reader.space("s").unwrap());
        reader.verify().unwrap();
        let backup = TempDir::new().unwrap();
        reader.backup(&backup).unwrap();
        expected.check(&Db::open(&backup, Options::new()).unwrap().space("s").unwrap());
    }
}

#[test]
fn a_backup_that_readers_keep_up_to_date_vouches_for_its_last_commit() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand().stepped());
    let backup = Sandbox::new(calm());
    space.put("filler", noise(0, 3000)).unwrap();
    db.step(JobKind::Log);
    assert_eq!(files(sandbox.path(), "log").len(), 2, "one is in use, and one is spare");
    for version in [1, 2] {
        space.put("k", noise(version, 300)).unwrap();
        sandbox.open_read_only().backup(backup.path()).unwrap();
    }
    damage(&backup, "log", &noise(2, 300));
    assert_fails(backup.open_read_only().space("s").unwrap().get("k"), ErrorKind::Corrupt);
}

/// Commit `round` sets its number, and a key in each of two spaces.
fn commit(db: &Db, round: usize) {
    let (spaces, mut batch) = (["a", "b"].map(|name| db.space(name).unwrap()), Batch::new());
    batch.put(&spaces[0], "round", round.to_be_bytes()).unwrap();
    for space in &spaces {
        batch.put(space, key(round % KEYS), value(round)).unwrap();
    }
    db.commit(&batch).unwrap();
}

fn value(round: usize) -> Vec<u8> {
    noise(round, round * 37 % 3000)
}

#[test]
fn readers_open_while_the_writer_checkpoints_reclaims_and_restarts() {
    let folder = TempDir::new().unwrap();
    (0..KEYS).for_each(|round| commit(&Db::open(&folder, busy()).unwrap(), round));
    let (committed, is_done) = (AtomicUsize::new(KEYS - 1), AtomicBool::new(false));
    let write = || {
        for _ in 0..20 {
            let db = Db::open(&folder, busy()).unwrap();
            for _ in 0..500 {
                commit(&db, committed.load(SeqCst) + 1);
                committed.fetch_add(1, SeqCst);
            }
        }
    };
    let read = |read_mode| {
        let at_least = committed.load(SeqCst);
        let db = Db::open(&folder, Options::new().read_only(true).read_mode(read_mode)).unwrap();
        let last = counter(db.space("a").unwrap().get("round").unwrap());
        assert!((at_least..=committed.load(SeqCst) + 1).contains(&last));
        for space in ["a", "b"].map(|name| db.space(name).unwrap()) {
            for round in last + 1 - KEYS..=last {
                assert!(space.get(key(round % KEYS)).unwrap() == Some(value(round)), "{round}");
            }
        }
        db.verify().unwrap();
    };
    in_threads(3, |thread| {
        if thread == 0 {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(write));
            is_done.store(true, SeqCst);
            outcome.unwrap();
        }
        while !is_done.load(SeqCst) {
            read([ReadMode::Mapped, ReadMode::Pread][thread % 2]);
        }
    });
}
