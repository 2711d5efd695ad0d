//! When writes are synced, and when they become visible.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread;

use neap::internals::{JobKind, Sizes};
use neap::{Batch, Db, Durability, Options, Space};

use crate::fixture::{
    Call, Expected, Kind, Reading, Sandbox, busy, calm, counter, during, in_threads, key, noise,
    tiny_sizes, wait_until,
};

fn put_with(space: &Space, key: impl AsRef<[u8]>, value: usize, durability: Durability) -> u64 {
    let mut batch = Batch::new();
    batch.put(space, key, value.to_be_bytes()).unwrap();
    space.db().commit_with(&batch, durability).unwrap()
}

fn logged_bytes(db: &Db) -> u64 {
    Reading::of(db).logged_bytes()
}

fn durable_commits(db: &Db) -> u64 {
    Reading::of(db).get("commits_per_sync_sum")
}

#[test]
fn a_write_is_synced_by_default() {
    let sandbox = Sandbox::new(calm());
    let space = sandbox.open().space("s").unwrap();
    let before = sandbox.disk.count(Call::Sync, Kind::Log);
    space.put("k", "v").unwrap();
    space.delete("k").unwrap();
    space.clear().unwrap();
    assert_eq!(sandbox.disk.count(Call::Sync, Kind::Log), before + 3);
}

#[test]
fn buffered_writes_wait_for_a_sync_or_a_synced_commit() {
    let sandbox = Sandbox::new(calm().durability(Durability::Buffered));
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    let syncs: [&dyn Fn(); 4] = [
        &|| db.sync().unwrap(),
        &|| db.checkpoint().unwrap(),
        &|| _ = put_with(&space, "k", 0, Durability::Synced),
        &|| _ = db.commit_with(&Batch::new(), Durability::Synced).unwrap(),
    ];
    for sync in syncs {
        let before = sandbox.disk.count(Call::Sync, Kind::Log);
        (0..10).for_each(|n| space.put(key(n), "v").unwrap());
        assert_eq!(sandbox.disk.count(Call::Sync, Kind::Log), before);
        sync();
        assert_eq!(sandbox.disk.count(Call::Sync, Kind::Log), before + 1);
        assert_eq!(durable_commits(&db), db.snapshot().unwrap().sequence());
    }
}

#[test]
fn a_tick_syncs_although_the_next_segment_cannot_be_made() {
    let sizes = Sizes { tick_ms: 0, ..tiny_sizes() };
    let (sandbox, db, space) = Sandbox::with_space(busy().sizes(sizes).stepped());
    space.put("k", "v").unwrap();
    sandbox.disk.fail_next(Call::Create, Kind::Log);
    for n in 0..100 {
        space.put(key(n), noise(n, 500)).unwrap();
        db.step(JobKind::Log);
        assert_eq!(durable_commits(&db), db.snapshot().unwrap().sequence());
    }
    assert_eq!(Reading::of(&db).get("background_errors_total"), 1);
}

#[test]
fn writers_that_wait_together_share_one_sync() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let space = &db.space("s").unwrap();
    let start = logged_bytes(&db);
    space.put(key(0), "v").unwrap();
    let frame_bytes = logged_bytes(&db) - start;

    let before = sandbox.disk.count(Call::Sync, Kind::Log);
    thread::scope(|scope| {
        let hold = sandbox.disk.hold(Call::Sync, Kind::Log);
        scope.spawn(|| space.put(key(1), "v").unwrap());
        hold.await_catch();
        for n in 2..17 {
            scope.spawn(move || space.put(key(n), "v").unwrap());
        }
        wait_until("all are logged", || logged_bytes(&db) == start + 17 * frame_bytes);
    });
    assert_eq!(sandbox.disk.count(Call::Sync, Kind::Log), before + 2);
    sandbox.check_across_reopening(db, "s", &(0..17).map(|n| (key(n), Some("v".into()))).collect());
}

#[test]
fn neither_a_synced_write_nor_what_follows_it_is_visible_before_it_is_durable() {
    let sandbox = Sandbox::new(calm());
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    let mut before = Expected::observe(&space, ["buffered".into()]);
    before.put(&space, "synced", 1usize.to_be_bytes());
    before.put(&space, "erased", "");

    thread::scope(|scope| {
        let hold = sandbox.disk.hold(Call::Sync, Kind::Log);
        let synced = scope.spawn(|| {
            let mut batch = Batch::new();
            batch.delete_range(&space, ..).unwrap();
            batch.put(&space, "synced", 2usize.to_be_bytes()).unwrap();
            db.commit(&batch).unwrap()
        });
        hold.await_catch();
        let logged = logged_bytes(&db);
        let buffered = scope.spawn(|| put_with(&space, "buffered", 3, Durability::Buffered));
        wait_until("the buffered write is logged", || logged_bytes(&db) > logged);

        let view = db.snapshot().unwrap().view(&space).unwrap();
        before.check(&space);
        assert!(!synced.is_finished() && !buffered.is_finished());
        drop(hold);
        assert_eq!(synced.join().unwrap() + 1, buffered.join().unwrap());
        before.check(&view);
    });
    let after = ["synced", "buffered", "erased"].map(|key| counter(space.get(key).unwrap()));
    assert_eq!(after, [2, 3, 0]);
}

#[test]
fn mixed_durabilities_show_a_prefix_and_read_their_own_writes() {
    const WRITERS: usize = 6;
    let sandbox = Sandbox::new(busy());
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    let keys: Vec<_> = (0..WRITERS).map(key).collect();
    let mut last = 0;
    // Each commit but the first raises one counter by one, so their sum counts the commits.
    let read = || {
        let snapshot = db.snapshot().unwrap();
        let values = snapshot.view(&space).unwrap().get_many(&keys).unwrap();
        assert_eq!(values.into_iter().map(counter).sum::<usize>() as u64 + 1, snapshot.sequence());
        assert!(snapshot.sequence() >= std::mem::replace(&mut last, snapshot.sequence()));
    };
    let write = |thread: usize| {
        for n in 1..=3000 {
            let is_synced = (n + thread).is_multiple_of(3);
            let durability = if is_synced { Durability::Synced } else { Durability::Buffered };
            let sequence = put_with(&space, &keys[thread], n, durability);
            assert_eq!(counter(space.get(&keys[thread]).unwrap()), n);
            assert!(db.snapshot().unwrap().sequence() >= sequence);
        }
    };
    during(read, || in_threads(WRITERS, write));
    let expected = keys.iter().map(|key| (key.clone(), Some(3000usize.to_be_bytes().into())));
    sandbox.check_across_reopening(db, "s", &expected.collect());
}

#[test]
fn the_tick_syncs_buffered_writes() {
    assert!(2 * Sizes::default().tick_ms <= 1000, "a write may just miss a tick");
    let sizes = Sizes { tick_ms: 2, ..Sizes::default() };
    let sandbox = Sandbox::new(Options::new().durability(Durability::Buffered).sizes(sizes));
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    for n in 0..5 {
        // A checkpoint would sync too, so none may get that far.
        let hold = sandbox.disk.hold(Call::Create, Kind::Index);
        let sequence = put_with(&space, "k", n, Durability::Buffered);
        wait_until("the write is synced", || durable_commits(&db) >= sequence);
        // A checkpoint this small comes with the last tick, so the next write must end a sleep.
        hold.await_catch();
        drop(hold);
        wait_until("it is checkpointed", || Reading::of(&db).get("pending_checkpoints") == 0);
    }
}

#[test]
fn checkpoints_get_their_turn_among_busy_synced_writers() {
    let (sandbox, db, space) = Sandbox::with_space(calm().read_mode(neap::ReadMode::Pread));
    let (done, puts) = (AtomicBool::new(false), AtomicUsize::new(0));
    in_threads(5, |thread| {
        if thread == 0 {
            wait_until("the writers have started", || puts.load(Relaxed) > 10);
            (0..20).for_each(|_| db.checkpoint().unwrap());
            done.store(true, Relaxed);
        }
        while !done.load(Relaxed) {
            space.put(key(puts.fetch_add(1, Relaxed)), "v").unwrap();
        }
    });
    let expected: Expected = (0..puts.into_inner()).map(|n| (key(n), Some("v".into()))).collect();
    assert_eq!(durable_commits(&db), db.snapshot().unwrap().sequence());
    expected.check(&sandbox.crash_image().open().space("s").unwrap());
}
