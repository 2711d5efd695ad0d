//! Closing, alone and against everything else.

use std::thread;
use std::time::Duration;

use neap::{Batch, Db, Durability, ErrorKind, MergeOp, Result, Verdict};

use crate::fixture::{
    Call, Expected, Kind, Reading, Sandbox, assert_fails, busy, calm, counter, in_threads, key,
    noise, wait_until,
};

#[test]
fn every_handle_is_refused_after_closing() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    space.put("k", noise(0, 1000)).unwrap();
    let (snapshot, mut iter) = (db.snapshot().unwrap(), space.iter(..).unwrap());
    let (view, pinned) = (snapshot.view(&space).unwrap(), space.get_pinned("k").unwrap().unwrap());
    let mut batch = Batch::new();
    batch.put(&space, "other", "").unwrap();
    let (mut transaction, mut feed) = (db.transaction().unwrap(), db.consumer("c").unwrap());
    db.close().unwrap();
    db.close().unwrap();

    let results = [
        space.put("k", ""),
        space.delete("k"),
        space.clear(),
        space.delete_range("b".."a"),
        space.get("k").map(drop),
        space.get_many(&["k"]).map(drop),
        space.estimate(..).map(drop),
        space.iter(..).map(drop),
        view.get("k").map(drop),
        snapshot.view(&space).map(drop),
        iter.next().map(drop),
        iter.seek("k").map(drop),
        batch.put(&space, "k", ""),
        db.commit(&batch).map(drop),
        db.commit(&Batch::new()).map(drop),
        db.space("s").map(drop),
        db.space_names().map(drop),
        db.drop_space("s"),
        db.snapshot().map(drop),
        db.metrics().map(drop),
        db.sync(),
        db.checkpoint(),
        db.settle(),
        db.reclaim(),
        db.usage().map(drop),
        db.consumer("c").map(drop),
        db.consumers().map(drop),
        db.changes_after(0).map(drop),
        db.remove_consumer("c"),
        feed.read(Duration::ZERO, |_| true).map(drop),
        feed.acknowledge(0),
        space.merge("k", MergeOp::Append, "").map(drop),
        space.compare_and_swap("k", None, None).map(drop),
        space.set_filter(|_| Verdict::Keep),
        space.set_merge_operator(|_, _, _| None),
        transaction.get(&space, "k").map(drop),
        transaction.commit().map(drop),
    ];
    assert_eq!(results.map(|result| result.map_err(|e| e.kind())), [Err(ErrorKind::Closed); 37]);

    // The old handles stand in no new opener's way, and the pin outlives its file.
    let again = sandbox.open();
    again.drop_space("s").unwrap();
    again.settle().unwrap();
    assert_eq!(*pinned, noise(0, 1000));
}

#[test]
fn the_last_handle_closes_the_database() {
    let sandbox = Sandbox::new(calm());
    let space = sandbox.open().space("s").unwrap();
    space.put("k", "v").unwrap();
    let mut iter = space.iter(..).unwrap();
    drop(space);
    assert_fails(sandbox.try_open(), ErrorKind::Locked);
    assert!(iter.next().unwrap().is_some());
    drop(iter);
    assert_eq!(Reading::of(&sandbox.open()).get("replayed_commits"), 0);
}

/// Repeats `call` until the database is closed, and returns how often it succeeded.
fn until_closed(mut call: impl FnMut(usize) -> Result<()>) -> usize {
    let (count, result) = (0..).map(|n| (n, call(n))).find(|(_, result)| result.is_err()).unwrap();
    assert_fails(result, ErrorKind::Closed);
    count
}

#[test]
fn closing_may_race_every_call() {
    let sandbox = Sandbox::new(busy());
    for round in 0..40 {
        let db = sandbox.open();
        let space = db.space("s").unwrap();
        space.clear().unwrap();
        let start = db.snapshot().unwrap().sequence();
        let write = |name: &str, n: usize, durability| {
            let mut batch = Batch::new();
            batch.put(&space, name, (n + 1).to_be_bytes())?;
            batch.put(&space, key(n % 500), noise(n, n % 200))?;
            db.commit_with(&batch, durability).map(drop)
        };
        let is_due =
            |db: &Db| db.snapshot().map_or(true, |now| now.sequence() > start + 10 * round);
        let counts = in_threads(12, |thread| match thread {
            0 => until_closed(|n| write("buffered", n, Durability::Buffered)),
            1 => until_closed(|n| write("synced", n, Durability::Synced)),
            2 => until_closed(|n| space.get(key(n % 500)).map(drop)),
            3 => until_closed(|_| space.iter(..)?.into_iter().try_for_each(|e| e.map(drop))),
            4 => until_closed(|_| db.sync()),
            5 => until_closed(|_| db.checkpoint()),
            6..9 => until_closed(|_| db.settle()),
            9 => until_closed(|_| db.space("passing").and_then(|_| db.drop_space("passing"))),
            _ => {
                wait_until("there have been writes", || is_due(&db));
                db.close().unwrap();
                0
            }
        });

        let space = sandbox.open().space("s").unwrap();
        let stored = ["buffered", "synced"].map(|name| counter(space.get(name).unwrap()));
        assert_eq!(stored, counts[..2], "a write is stored if and only if it succeeded");
        assert!(space.iter(..).unwrap().into_iter().all(|entry| entry.is_ok()));
    }
}

#[test]
fn closing_waits_for_each_kind_of_disk_work() {
    let work = [
        (Call::Resize, Kind::Log),
        (Call::Sync, Kind::Log),
        (Call::Remove, Kind::Log),
        (Call::Write, Kind::Index),
        (Call::Remove, Kind::Index),
        (Call::Rename, Kind::Manifest),
    ];
    for (call, kind) in work {
        let sandbox = Sandbox::new(busy());
        let db = sandbox.open();
        let space = db.space("s").unwrap();
        let count = thread::scope(|scope| {
            let hold = sandbox.disk.hold(call, kind);
            let writer = scope.spawn(|| until_closed(|n| space.put(key(n % 100), noise(n, 300))));
            hold.await_catch();
            scope.spawn(|| db.close().unwrap());
            wait_until("closing has begun", || space.contains("").is_err());
            assert_fails(sandbox.try_open(), ErrorKind::Locked);
            drop(hold);
            writer.join().unwrap()
        });
        let expected: Expected = (0..count).map(|n| (key(n % 100), Some(noise(n, 300)))).collect();
        expected.check(&sandbox.open().space("s").unwrap());
    }
}

#[test]
fn a_thread_can_use_a_database_in_its_last_destructor() {
    struct Farewell(neap::Space, Option<neap::Iter>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.1 = None;
            self.0.put("last", "words").unwrap();
            let view = self.0.db().snapshot().unwrap().view(&self.0).unwrap();
            assert_eq!(view.iter(..).unwrap().into_iter().count(), 1);
            self.0.db().checkpoint().unwrap();
        }
    }
    thread_local!(static FAREWELL: std::cell::Cell<Option<Farewell>> = const { std::cell::Cell::new(None) });

    let (_sandbox, _db, space) = Sandbox::with_space(crate::fixture::calm());
    let own = space.clone();
    let thread = std::thread::spawn(move || {
        // Touched before the first call, and so dropped after all that the call makes.
        FAREWELL.set(None);
        FAREWELL.set(Some(Farewell(own.clone(), Some(own.iter(..).unwrap()))));
        own.delete("last").unwrap();
    });
    thread.join().unwrap();
    assert_eq!(space.get("last").unwrap().unwrap(), b"words");
}
