//! Dead space comes back, at little cost, and what is reported of it is true.

use std::fs;

use neap::internals::Sizes;
use neap::{Batch, Db, Durability, KeyRange, ReadMode, Space};

use crate::fixture::{
    Expected, NEVER_MS, Reading, Sandbox, after, await_exact_usage, busy, calm, files, key,
    never_idle, noise, on_demand, reads_in, stored_bytes, tiny_sizes, wait_until,
};

const KEYS: usize = 2000;
const VALUE_BYTES: usize = 1000;

fn fill(space: &Space, keys: impl Iterator<Item = usize>) {
    keys.for_each(|n| space.put(key(n), noise(n, VALUE_BYTES)).unwrap());
}

/// Every tenth key.
fn is_kept(n: &usize) -> bool {
    n.is_multiple_of(10)
}

/// `write` must leave in the space only the keys that [`is_kept`] names.
fn check_idle_reclaiming(write: impl FnOnce(&Db, &Space)) {
    let (sandbox, db, space) = Sandbox::with_space(busy());
    write(&db, &space);
    let live = (KEYS / 10 * VALUE_BYTES) as u64;
    wait_until("the space has come back", || {
        let (usage, stored) = (db.usage().unwrap(), stored_bytes(sandbox.path()));
        // Each run's share of the dead bytes in its file is rounded down.
        let is_told = stored.abs_diff(usage.live_bytes + usage.dead_bytes) < 100;
        stored < live / 2 * 3 && is_told && usage.held_bytes == 0
    });
    wait_until("no removed file is still open", || {
        let links = fs::read_dir("/proc/self/fd").unwrap().flatten();
        let links = links.flat_map(|link| fs::read_link(link.path()));
        let mut open: Vec<_> = links.map(|path| path.display().to_string()).collect();
        open.extend(fs::read_to_string("/proc/self/maps").unwrap().lines().map(String::from));
        let folder = sandbox.path().to_str().unwrap();
        !open.iter().any(|line| line.contains(folder) && line.ends_with("(deleted)"))
    });
    let entries = (0..KEYS).map(|n| (key(n), is_kept(&n).then(|| noise(n, VALUE_BYTES))));
    sandbox.check_across_reopening(db, "s", &entries.collect());
}

#[test]
fn an_idle_database_gives_back_what_was_overwritten() {
    check_idle_reclaiming(|_, space| {
        let kept = || (0..KEYS).filter(is_kept);
        fill(space, kept().chain((0..5 * KEYS).map(|_| 10 * fastrand::usize(..KEYS / 10))));
    });
}

#[test]
fn an_idle_database_gives_back_what_was_deleted() {
    check_idle_reclaiming(|_, space| {
        fill(space, 0..KEYS);
        (0..KEYS).filter(|n| !is_kept(n)).for_each(|n| space.delete(key(n)).unwrap());
    });
}

#[test]
fn an_idle_database_gives_back_deleted_ranges() {
    check_idle_reclaiming(|db, space| {
        fill(space, 0..KEYS);
        db.settle().unwrap();
        (0..KEYS)
            .filter(is_kept)
            .for_each(|n| space.delete_range(key(n + 1)..key(n + 10)).unwrap());
    });
}

#[test]
fn an_idle_database_gives_back_a_dropped_space() {
    check_idle_reclaiming(|db, space| {
        let dropped = db.space("dropped").unwrap();
        (0..KEYS).for_each(|n| fill(if is_kept(&n) { space } else { &dropped }, n..n + 1));
        db.settle().unwrap();
        db.drop_space("dropped").unwrap();
    });
}

#[test]
fn an_idle_database_gives_back_what_expired() {
    check_idle_reclaiming(|_, space| {
        for n in 0..KEYS {
            let life_ms = if is_kept(&n) { 1 << 40 } else { 200 };
            space.put_expiring(key(n), noise(n, VALUE_BYTES), after(life_ms)).unwrap();
        }
    });
}

#[test]
fn disk_use_stays_bounded_under_sustained_overwrites() {
    for keys in [100, KEYS] {
        let (sandbox, db, space) = Sandbox::with_space(never_idle());
        fill(&space, 0..keys);
        let mut peak = 0;
        for _ in 0..200 {
            fill(&space, (0..100).map(|_| fastrand::usize(..keys)));
            peak = peak.max(stored_bytes(sandbox.path()));
        }
        // 20 MB have been written. A few generations of 128 KiB are always on their way.
        assert!(peak < (4 * keys * VALUE_BYTES + (1 << 20)) as u64, "{peak} for {keys} keys");
        let entries = (0..keys).map(|n| (key(n), Some(noise(n, VALUE_BYTES))));
        sandbox.check_across_reopening(db, "s", &entries.collect());
    }
}

#[test]
fn five_keys_may_be_overwritten_ten_million_times() {
    let options = calm().durability(Durability::Buffered).memory_budget(32 << 20);
    let (sandbox, db, space) = Sandbox::with_space(options);
    let mut batch = Batch::new();
    for round in 0..200_000_u32 {
        batch.clear();
        (0..50).for_each(|n| batch.put(&space, [n % 5], round.to_be_bytes()).unwrap());
        db.commit(&batch).unwrap();
    }
    db.reclaim().unwrap();
    let metrics = Reading::of(&db);
    assert!(metrics.written("index") + metrics.written("moved") < 64 << 10);
    assert!(await_exact_usage(&db, sandbox.path()).live_bytes < 1 << 20);
    let entries = (0..5).map(|n| (vec![n], Some(199_999_u32.to_be_bytes().into())));
    sandbox.check_across_reopening(db, "s", &entries.collect());
}

#[test]
fn each_space_has_its_share_of_live_and_dead_bytes() {
    let (sandbox, db, whole) = Sandbox::with_space(on_demand());
    let halved = db.space("halved").unwrap();
    for n in 0..400 {
        fill(&whole, n..n + 1);
        fill(&halved, n..n + 1);
    }
    halved.delete_range(key(200)..).unwrap();
    db.checkpoint().unwrap();
    assert_eq!(whole.usage().unwrap().dead_bytes, 0);
    assert!(halved.usage().unwrap().dead_bytes >= 190_000);

    db.reclaim().unwrap();
    await_exact_usage(&db, sandbox.path());
    for (space, live) in [(whole, 400_000), (halved, 200_000)] {
        let usage = space.usage().unwrap();
        assert!((live..live / 4 * 5).contains(&usage.live_bytes), "{usage:?}");
    }
}

#[test]
fn reclaim_gives_back_log_that_held_no_values() {
    let (sandbox, db, space) = Sandbox::with_space(calm().durability(Durability::Buffered));
    fill(&space, 0..1);
    (1..8000).for_each(|n| space.delete(key(n)).unwrap());
    db.reclaim().unwrap();
    let usage = space.usage().unwrap();
    assert!(usage.live_bytes < 20_000, "{usage:?}");
    await_exact_usage(&db, sandbox.path());
}

#[test]
fn what_readers_hold_is_reported_and_goes_when_they_do() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    fill(&space, 0..400);
    db.checkpoint().unwrap();
    let (snapshot, iter) = (db.snapshot().unwrap(), space.iter(..).unwrap());
    let pinned = space.get_pinned(key(200)).unwrap().unwrap();
    space.clear().unwrap();
    db.reclaim().unwrap();
    let held = || space.usage().unwrap().held_bytes;
    assert!(held() >= 400_000);
    assert_eq!(snapshot.view(&space).unwrap().get(key(1)).unwrap(), Some(noise(1, VALUE_BYTES)));

    drop(snapshot);
    assert!(held() >= 400_000);
    Expected::check_walk(iter, (0..400).map(|n| (key(n), noise(n, VALUE_BYTES))));
    wait_until("one segment is held", || {
        held() <= 32 << 10 && stored_bytes(sandbox.path()) < 80 << 10
    });
    assert!(held() >= 1000);
    assert_eq!(*pinned, noise(200, VALUE_BYTES));

    drop(pinned);
    await_exact_usage(&db, sandbox.path());
    assert_eq!(held(), 0);
}

#[test]
fn pruning_an_epoch_copies_little() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    let (lasting, mut expected) = (db.space("lasting").unwrap(), Expected::default());
    for n in 0..4000 {
        let key = [&[(n / 1000) as u8][..], &noise(n, 16)].concat();
        expected.put(&space, &key, noise(n, VALUE_BYTES));
        if n < 2000 {
            expected.forget(key);
        }
        if n.is_multiple_of(100) {
            fill(&lasting, n..n + 1);
        }
    }
    db.settle().unwrap();
    let (before, stored) = (Reading::of(&db), stored_bytes(sandbox.path()));
    space.delete_range(KeyRange::prefix([0])).unwrap();
    space.delete_range(KeyRange::prefix([1])).unwrap();
    db.reclaim().unwrap();
    let freed = stored - await_exact_usage(&db, sandbox.path()).live_bytes;
    let moved = Reading::of(&db).written("moved") - before.written("moved");
    assert!(freed > 2_000_000 && moved < freed / 20, "{moved} moved to free {freed}");
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn an_idle_database_prunes_an_epoch_without_copying() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    let key = |n: usize| [&[(n / 2000) as u8][..], &noise(n, 16)].concat();
    (0..8000).for_each(|n| space.put(key(n), noise(n, VALUE_BYTES)).unwrap());
    db.settle().unwrap();
    let (before, stored) = (Reading::of(&db), stored_bytes(sandbox.path()));
    space.delete_range(KeyRange::prefix([0])).unwrap();
    db.settle().unwrap();
    let (after, freed) = (Reading::of(&db), stored - stored_bytes(sandbox.path()));
    let written = |kind| after.written(kind) - before.written(kind);
    assert!(freed > 1900 * VALUE_BYTES as u64, "{freed} bytes were freed");
    assert_eq!(written("moved"), 0);
    assert!(written("index") < freed / 100, "{} bytes of index", written("index"));
}

/// A queue whose index is read with `pread`, so that the reads show how far a scan has walked.
fn long_queue(count: usize) -> (Sandbox, Db, Space) {
    let sizes = Sizes { tick_ms: NEVER_MS, ..Sizes::default() };
    let (sandbox, db, space) = Sandbox::with_space(busy().sizes(sizes).read_mode(ReadMode::Pread));
    let mut batch = Batch::new();
    (0..count).for_each(|n| batch.put(&space, key(n), [0; 100]).unwrap());
    db.commit(&batch).unwrap();
    db.settle().unwrap();
    (sandbox, db, space)
}

/// Checks which key is the first, and returns how many reads it took to find it.
fn reads_to_front(space: &Space, front: usize) -> usize {
    reads_in(|| assert_eq!(space.iter(..).unwrap().next().unwrap().unwrap().0, key(front)))
}

#[test]
fn scans_stop_stepping_over_deleted_keys() {
    let (_sandbox, db, space) = long_queue(30_000);
    // Too few for their bytes to be worth a merge.
    (0..3000).for_each(|n| space.delete(key(n)).unwrap());
    db.checkpoint().unwrap();
    assert!(reads_to_front(&space, 3000) > 500);
    wait_until("the dead keys are gone", || reads_to_front(&space, 3000) < 50);
}

#[test]
fn a_queue_that_never_idles_does_not_walk_its_whole_past() {
    let (_sandbox, _db, space) = long_queue(3000);
    let (mut front, mut reads) = (0, 0);
    wait_until("a long walk has been followed by a short one", || {
        (0..50).any(|_| {
            let before = std::mem::replace(&mut reads, reads_to_front(&space, front));
            space.delete(key(front)).unwrap();
            space.put(key(front + 3000), [0; 100]).unwrap();
            front += 1;
            reads < before / 4
        })
    });
}

#[test]
fn short_openings_do_not_pile_up_files() {
    let (sandbox, mut expected) = (Sandbox::new(calm()), Expected::default());
    for n in 0..300 {
        expected.put(&sandbox.open().space("s").unwrap(), key(n), noise(n, VALUE_BYTES));
        assert!(fs::read_dir(sandbox.path()).unwrap().count() < 150, "after {n}");
    }
    assert!(!files(sandbox.path(), "values").is_empty());
    sandbox.check_across_reopening(sandbox.open(), "s", &expected);
}

#[test]
fn refreshing_long_lives_does_not_grow_the_database() {
    for keys in [1, 300] {
        let sizes = Sizes { generation_bytes: 256 << 10, ..tiny_sizes() };
        let (sandbox, _db, space) = Sandbox::with_space(busy().sizes(sizes));
        for n in 0..30_000 {
            let expiry = after(1000 * (30 * 86_400 + n as u64));
            space.put_expiring(key(n % keys), "session", expiry).unwrap();
        }
        wait_until("the old deadlines are gone", || stored_bytes(sandbox.path()) < 80 << 10);
        Expected::check_walk(space.iter(..).unwrap(), (0..keys).map(|n| (key(n), "session")));
    }
}
