//! An expired key is absent for good, and nothing shows through it.

use std::sync::{Arc, Barrier, Once};
use std::thread;
use std::time::{Duration, SystemTime};

use neap::{Batch, Expiry, FeedChange, FeedEntry, MergeOp, SpaceOptions};

use crate::fixture::{
    Clock, Expected, Reading, Sandbox, after, at, await_exact_usage, calm, key, noise, on_demand,
};

/// Long enough that the timer for it does not run out during a test.
const HOUR_MS: u64 = 3_600_000;

#[test]
fn a_deadline_survives_replay_and_moves_and_uncovers_nothing() {
    let clock = Clock::new();
    let (killed, db, space) = Sandbox::with_space(clock.drive(on_demand()));
    let value = |n: usize| noise(n, [0, 20, 1000][n % 3]);
    (0..200).for_each(|n| space.put(key(n), noise(n, 500)).unwrap());
    db.settle().unwrap();
    for n in 0..200 {
        space.put_expiring(key(n), value(n), after(HOUR_MS)).unwrap();
        space.put("filler", noise(n, 300)).unwrap();
    }
    space.delete("filler").unwrap();

    let sandbox = killed.crash_image();
    db.close().unwrap();
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    db.reclaim().unwrap();
    assert!(Reading::of(&db).written("moved") > 0);
    clock.advance(HOUR_MS - 1);
    let expected: Expected = (0..200).map(|n| (key(n), Some(value(n)))).collect();
    expected.check(&space);
    assert_eq!(space.expiry(key(2)).unwrap(), Some(at(Clock::START_MS + HOUR_MS)));

    let snapshot = db.snapshot().unwrap();
    clock.advance(1);
    expected.emptied().check(&space);
    db.reclaim().unwrap();
    expected.check(&snapshot.view(&space).unwrap());
    drop(snapshot);
    await_exact_usage(&db, sandbox.path());
    assert_eq!(space.usage().unwrap().live_bytes, 0);
    sandbox.check_across_reopening(db, "s", &expected.emptied());
}

#[test]
fn a_key_that_was_seen_to_expire_stays_expired_when_the_clock_steps_back() {
    let clock = Clock::new();
    let (sandbox, db, space) = Sandbox::with_space(clock.drive(calm()));
    space.put_expiring("k", "v", after(HOUR_MS)).unwrap();
    db.reclaim().unwrap();
    db.close().unwrap();

    let db = sandbox.open();
    let space = db.space("s").unwrap();
    // The timer is set by now, as a rule, so that nothing but the read notes the deadline.
    std::thread::sleep(Duration::from_millis(50));
    clock.advance(HOUR_MS);
    assert!(!space.contains("k").unwrap());
    clock.step_back(HOUR_MS);
    assert!(!space.contains("k").unwrap());
    db.close().unwrap();
    assert!(!sandbox.open().space("s").unwrap().contains("k").unwrap());
}

#[test]
fn a_merge_keeps_a_deadline_but_takes_nothing_from_an_expired_key() {
    let clock = Clock::new();
    let (_sandbox, db, _) = Sandbox::with_space(clock.drive(calm()));
    let ttl = SpaceOptions::new().ttl(Duration::from_millis(HOUR_MS));
    let (space, mut batch) = (db.space_with("s", ttl).unwrap(), Batch::new());
    for (key, expiry) in [("lasting", Expiry::Never), ("brief", after(5)), ("expired", after(0))] {
        batch.put_expiring(&space, key, "old", expiry).unwrap();
        batch.merge(&space, key, MergeOp::Append, "new").unwrap();
    }
    db.commit(&batch).unwrap();
    let entry = |key| space.get(key).unwrap().zip(space.expiry(key).unwrap());
    assert_eq!(entry("lasting"), Some(("oldnew".into(), Expiry::Never)));
    assert_eq!(entry("brief"), Some(("oldnew".into(), at(clock.now() + 5))));
    assert_eq!(entry("expired"), Some(("new".into(), at(clock.now() + HOUR_MS))));
}

#[test]
fn expiries_at_the_ends_of_time_mean_what_they_say() {
    let (sandbox, db, space) = Sandbox::with_space(calm());
    let before_1970 = std::time::UNIX_EPOCH - Duration::from_secs(1);
    space.put_expiring("past", "v", Expiry::At(before_1970)).unwrap();
    space.put_expiring("epoch", "v", at(0)).unwrap();
    space.put_expiring("far", "v", at(u64::MAX - 1)).unwrap();
    space.put_expiring("endless", "v", Expiry::After(Duration::MAX)).unwrap();
    db.reclaim().unwrap();
    let entries = [("past", None), ("epoch", None), ("far", Some("v")), ("endless", Some("v"))];
    let entries = entries.into_iter().map(|(key, value)| (key.into(), value.map(Vec::from)));
    sandbox.check_across_reopening(db, "s", &entries.collect());
}

#[test]
fn a_clock_that_was_wrongly_far_ahead_does_not_expire_later_keys() {
    let clock = Clock::new();
    let (sandbox, db, space) = Sandbox::with_space(clock.drive(calm()));
    space.put_expiring("early", "v", after(1000 * HOUR_MS)).unwrap();
    clock.advance(1000 * HOUR_MS);
    assert!(!space.contains("early").unwrap());
    db.reclaim().unwrap();
    clock.step_back(1000 * HOUR_MS);
    space.put_expiring("later", "v", at(clock.now() + HOUR_MS)).unwrap();
    assert!(space.contains("later").unwrap());
    db.close().unwrap();
    let space = sandbox.open().space("s").unwrap();
    assert_eq!((space.contains("early").unwrap(), space.contains("later").unwrap()), (false, true));
}

#[test]
fn writers_expire_keys_while_the_job_is_late() {
    let clock = Clock::new();
    let (_sandbox, db, space) = Sandbox::with_space(clock.drive(on_demand().stepped()));
    (0..2000).for_each(|n| space.put_expiring(key(n), "old", after(HOUR_MS)).unwrap());
    let mut feed = db.changes_after(db.snapshot().unwrap().sequence()).unwrap();
    db.checkpoint().unwrap();
    clock.advance(2 * HOUR_MS);
    (2000..3500).for_each(|n| space.put_expiring(key(n), "new", after(HOUR_MS)).unwrap());

    let mut expired = 0;
    let count = |entry: FeedEntry<'_>| {
        expired += usize::from(matches!(entry.change, FeedChange::Expired { .. }));
        true
    };
    db.sync().unwrap();
    feed.read(Duration::ZERO, count).unwrap();
    assert_eq!(expired, 2000);
}

#[test]
fn a_read_beside_the_removal_of_an_expired_key_does_not_revive_it() {
    let (clock, pause, has_paused) = (Clock::new(), Arc::new(Barrier::new(2)), Once::new());
    let (time, paused) = (clock.clone(), pause.clone());
    let (_sandbox, db, space) = Sandbox::with_space(calm().stepped().clock(move || {
        if thread::current().name() == Some("slow") {
            has_paused.call_once(|| (0..2).for_each(|_| _ = paused.wait()));
        }
        SystemTime::UNIX_EPOCH + Duration::from_millis(time.now())
    }));
    space.put_expiring("k", "v", after(HOUR_MS)).unwrap();
    clock.advance(2 * HOUR_MS);
    assert_eq!(space.get("k").unwrap(), None);
    clock.step_back(2 * HOUR_MS);

    // It has found the entry, and is about to judge its deadline.
    let slow = thread::Builder::new().name("slow".into()).spawn(move || space.get("k").unwrap());
    pause.wait();
    db.reclaim().unwrap();
    pause.wait();
    assert_eq!(slow.unwrap().join().unwrap(), None);
}
