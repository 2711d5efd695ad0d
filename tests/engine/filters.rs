//! `keep_newest` and filter callbacks drop what they should, for good, and nothing else.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use neap::ErrorKind::Corrupt;
use neap::{Candidate, Db, Space, SpaceOptions, Verdict};

use crate::fixture::{
    Expected, Reading, Sandbox, assert_fails, busy, calm, damage, during, key, never_idle, noise,
    on_demand, wait_until,
};

fn version(object: usize, number: usize) -> Vec<u8> {
    [noise(object, 4), number.to_be_bytes().into()].concat()
}

fn keeping_newest(db: &Db, count: usize) -> Space {
    db.space_with("s", SpaceOptions::new().keep_newest(count, 4)).unwrap()
}

fn count_keys(space: &Space) -> usize {
    space.iter(..).unwrap().keys_only().next_while(|_, _| true).unwrap()
}

fn drop_odd(candidate: &mut Candidate<'_>) -> Verdict {
    if candidate.key().last().unwrap() % 2 == 1 { Verdict::Drop } else { Verdict::Keep }
}

/// Returns what `drop_odd` leaves.
fn fill(space: &Space, count: usize) -> Expected {
    let mut expected = Expected::default();
    (0..count).for_each(|n| expected.put(space, key(n), noise(n, n % 300)));
    (1..count).step_by(2).for_each(|n| expected.forget(key(n)));
    expected
}

#[test]
fn keep_newest_holds_across_shard_edges() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    let (mut expected, versions) = (Expected::default(), [1, 2, 3, 60, 67, 68, 1500]);
    for object in 0..21 {
        let count = versions[object % versions.len()];
        (0..count).for_each(|n| expected.put(&space, version(object, n), noise(n, 100)));
        (0..count.saturating_sub(2)).for_each(|n| expected.forget(version(object, n)));
        // It sorts just before the object's versions, and is too short to be one.
        expected.put(&space, noise(object, 3), "short");
    }
    db.settle().unwrap();
    assert!(Reading::of(&db).get("shards") > 100);
    keeping_newest(&db, 2);
    db.reclaim().unwrap();
    expected.check(&space);
    db.space_with("s", SpaceOptions::new().keep_all()).unwrap();
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn keep_newest_runs_by_itself_and_never_takes_the_newest() {
    for options in [busy(), never_idle()] {
        let sandbox = Sandbox::new(options);
        keeping_newest(&sandbox.open(), 1);
        let space = sandbox.open().space("s").unwrap();
        let mut number = 0;
        wait_until("most versions have been dropped", || {
            for object in 0..100 {
                space.put(version(object, number + 1), "").unwrap();
            }
            number += 1;
            assert!((0..100).all(|object| space.contains(version(object, number)).unwrap()));
            number > 50 && count_keys(&space) < 1000
        });
    }
}

#[test]
fn an_idle_database_filters_by_itself_and_the_drops_need_no_callback() {
    let (sandbox, db, space) = Sandbox::with_space(busy());
    space.set_filter(drop_odd).unwrap();
    let expected = fill(&space, 3000);
    wait_until("the odd keys are gone", || count_keys(&space) == 1500);
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn a_filter_sees_each_key_in_order_with_its_value() {
    let (_sandbox, db, space) = Sandbox::with_space(on_demand());
    fill(&space, 2500);
    db.settle().unwrap();
    let (seen, caller) = (Arc::new(Mutex::new(Vec::new())), thread::current().id());
    let shared = seen.clone();
    let filter = move |candidate: &mut Candidate<'_>| {
        // The background may make a pass of its own.
        if thread::current().id() == caller {
            let entry = (candidate.key().to_vec(), candidate.value().unwrap().to_vec());
            shared.lock().unwrap().push(entry);
        }
        Verdict::Keep
    };
    space.set_filter(filter).unwrap();
    db.reclaim().unwrap();
    assert_eq!(seen.lock().unwrap().len(), 2500);
    Expected::check_walk(space.iter(..).unwrap(), seen.lock().unwrap().drain(..));

    space.remove_filter().unwrap();
    db.reclaim().unwrap();
    assert_eq!((Arc::strong_count(&seen), seen.lock().unwrap().len()), (1, 0));
}

#[test]
fn a_key_that_is_rewritten_while_the_filter_runs_is_kept() {
    for checkpoints in [false, true] {
        let (sandbox, db, space) = Sandbox::with_space(calm());
        let mut expected = Expected::default();
        (0..10).for_each(|n| expected.put(&space, key(n), "unwanted"));
        let ((reached, has_reached), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel::<()>());
        let may_go_on = Mutex::new(may_go_on);
        let filter = move |candidate: &mut Candidate<'_>| {
            if candidate.key() == key(5) && reached.send(()).is_ok() {
                let _ = may_go_on.lock().unwrap().recv();
            }
            if candidate.value().unwrap() == b"unwanted" { Verdict::Drop } else { Verdict::Keep }
        };
        space.set_filter(filter).unwrap();
        has_reached.recv().unwrap();

        expected = expected.emptied();
        [2, 5, 8].into_iter().for_each(|n| expected.put(&space, key(n), "wanted"));
        if checkpoints {
            db.checkpoint().unwrap();
        }
        drop(go_on);
        wait_until("the pass has ended", || !space.contains(key(9)).unwrap());
        sandbox.check_across_reopening(db, "s", &expected);
    }
}

#[test]
fn a_filter_that_is_slower_than_checkpoints_still_gets_through() {
    let (_sandbox, db, space) = Sandbox::with_space(on_demand());
    let (expected, other) = (fill(&space, 600), db.space("other").unwrap());
    let (checkpoints, calls) = (Arc::new(AtomicUsize::new(0)), AtomicUsize::new(0));
    let seen = checkpoints.clone();
    // It is overtaken by a whole checkpoint in every hundred keys, until the last has gone.
    let filter = move |candidate: &mut Candidate<'_>| {
        let before = seen.load(Relaxed);
        if calls.fetch_add(1, Relaxed) % 100 == 99 {
            let has_passed = || seen.load(Relaxed) > before + 1 || Arc::strong_count(&seen) == 1;
            wait_until("a checkpoint has passed", has_passed);
        }
        drop_odd(candidate)
    };
    let write_and_checkpoint = move || {
        other.put("k", "v").unwrap();
        db.checkpoint().unwrap();
        checkpoints.fetch_add(1, Relaxed);
    };
    during(write_and_checkpoint, || {
        space.set_filter(filter).unwrap();
        wait_until("the odd keys are gone", || count_keys(&space) == 300);
    });
    expected.check(&space);
}

#[test]
fn a_key_whose_value_cannot_be_read_is_kept() {
    let (sandbox, db, space) = Sandbox::with_space(calm());
    (0..100).for_each(|n| space.put(key(n), noise(n, 1000)).unwrap());
    db.close().unwrap();
    damage(&sandbox, "log", &noise(7, 1000));
    let space = sandbox.open().space("s").unwrap();
    let filter = |candidate: &mut Candidate<'_>| {
        let _ = candidate.value();
        Verdict::Drop
    };
    space.set_filter(filter).unwrap();
    space.db().reclaim().unwrap();
    assert_eq!(count_keys(&space), 1);
    assert_fails(space.get(key(7)), Corrupt);
}

#[test]
fn writers_keep_pace_with_a_slow_filter() {
    const WRITES: usize = 30_000;
    let (_sandbox, _db, space) = Sandbox::with_space(never_idle());
    let dropped = Arc::new(AtomicUsize::new(0));
    let counted = dropped.clone();
    let slow = move |_: &mut Candidate<'_>| {
        if counted.fetch_add(1, Relaxed).is_multiple_of(16) {
            thread::sleep(Duration::from_millis(1));
        }
        Verdict::Drop
    };
    space.set_filter(slow).unwrap();
    for n in 0..WRITES {
        space.put(noise(n, 8), "").unwrap();
        let behind = n.saturating_sub(dropped.load(Relaxed));
        assert!(behind < WRITES / 2, "the filter is {behind} keys behind");
    }
}
