//! The change feed gives every durable change, in order, and nothing else.

use std::thread;
use std::time::Duration;

use neap::ErrorKind::{Closed, FellBehind, InvalidArgument, NotFound};
use neap::{Batch, Durability, Feed, FeedChange, FeedEntry, MergeOp, Options};

use crate::fixture::{
    Call, Clock, Kind, Reading, Sandbox, after, allocations_in, assert_fails, busy, calm, counter,
    during, in_threads, key, noise, on_demand, stored_bytes, tiny_sizes, wait_until,
};

/// Only a fault makes a test wait this long.
const LONG: Duration = Duration::from_secs(120);

/// An entry as text. A full stop ends a commit.
fn describe(entry: &FeedEntry<'_>) -> String {
    let text = |bytes: &[u8]| bytes[..bytes.len().min(12)].escape_ascii().to_string();
    let change = match &entry.change {
        FeedChange::Put { key, value, .. } => format!("put {}={}", text(key), text(value)),
        FeedChange::Delete { key } => format!("delete {}", text(key)),
        FeedChange::DeleteRange { lower, upper } => {
            format!("delete {}..{}", text(lower), text(upper.unwrap_or_default()))
        }
        FeedChange::Expired { key, value, .. } => format!("expired {}={}", text(key), text(value)),
        FeedChange::SpaceDefined { options } => format!("defined {options}"),
        other => format!("{other:?}"),
    };
    format!("{}: {change}{}", entry.space, if entry.ends_commit { "." } else { "" })
}

/// One read, which takes at most `limit` entries.
fn take(feed: &mut Feed, timeout: Duration, limit: usize) -> Vec<String> {
    let mut taken = Vec::new();
    let count = feed.read(timeout, |entry| {
        let has_room = taken.len() < limit;
        taken.extend(has_room.then(|| describe(&entry)));
        has_room
    });
    assert_eq!(count.unwrap(), taken.len());
    taken
}

fn drain(feed: &mut Feed) -> Vec<String> {
    let reads = std::iter::repeat_with(|| take(feed, Duration::ZERO, usize::MAX));
    reads.take_while(|entries| !entries.is_empty()).flatten().collect()
}

#[test]
fn changes_come_in_order_and_a_commit_may_be_left_halfway() {
    let (_sandbox, db, space) = Sandbox::with_space(calm());
    let (mut feed, mut batch) = (db.changes_after(1).unwrap(), Batch::new());
    let other = db.space_with("other", "ttl=1d".parse().unwrap()).unwrap();
    batch.put(&space, "a", "1").unwrap();
    batch.merge(&space, "a", MergeOp::Append, "2").unwrap();
    batch.delete(&other, "b").unwrap();
    batch.delete_range(&space, "c".."d").unwrap();
    let sequence = db.commit(&batch).unwrap();
    other.clear().unwrap();

    let first = ["other: defined ttl=86400000ms,compression=none,keep_newest=all.", "s: put a=1"];
    assert_eq!(take(&mut feed, LONG, 2), first);
    assert!(take(&mut feed, LONG, 0).is_empty());
    assert_eq!(take(&mut feed, LONG, 2), ["s: put a=12", "other: delete b"]);
    assert_eq!(feed.position(), sequence - 1);
    assert_eq!(take(&mut feed, LONG, 1), ["s: delete c..d."]);
    assert_eq!(feed.position(), sequence);
    assert_eq!(drain(&mut feed), ["other: delete ..."]);
    assert_eq!(drain(&mut db.changes_after(sequence).unwrap()), ["other: delete ..."]);
}

#[test]
fn a_consumer_keeps_up_with_racing_writers_and_sees_no_move() {
    let (_sandbox, db, space) = Sandbox::with_space(busy());
    let (mut feed, mut counts, mut last) = (db.consumer("c").unwrap(), [0; 3], 0);
    let write = |writer: usize| {
        for n in 0..1500_usize {
            let key = [writer as u8, fastrand::u8(..)];
            space.put(key, [&n.to_be_bytes()[..], &[0; 300]].concat()).unwrap();
        }
    };
    let mut follow = || {
        while counts != [1500; 3] {
            let count = feed.read(LONG, |entry| {
                let FeedChange::Put { key, value, .. } = entry.change else { panic!("{entry:?}") };
                assert!(std::mem::replace(&mut last, entry.sequence) < entry.sequence);
                let count = &mut counts[usize::from(key[0])];
                assert_eq!(counter(Some(value[..8].into())), *count);
                *count += 1;
                true
            });
            assert!(count.unwrap() > 0);
            feed.acknowledge(feed.position()).unwrap();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| in_threads(3, write));
        during(|| db.reclaim().unwrap(), &mut follow);
    });
    db.reclaim().unwrap();
    assert!(Reading::of(&db).written("moved") > 0);
    assert_eq!(drain(&mut feed), [""; 0]);
}

#[test]
fn a_waiting_feed_has_a_buffered_change_synced_and_shows_it_only_then() {
    let (sandbox, db, space) = Sandbox::with_space(calm().durability(Durability::Buffered));
    let mut feed = db.changes_after(1).unwrap();
    thread::scope(|scope| {
        let hold = sandbox.disk.hold(Call::Sync, Kind::Log);
        let reader = scope.spawn(|| take(&mut feed, LONG, 9));
        space.put("k", "v").unwrap();
        // No tick will come, so this sync is the feed's.
        hold.await_catch();
        assert!(space.contains("k").unwrap());
        thread::sleep(Duration::from_millis(20));
        assert!(!reader.is_finished());
        drop(hold);
        assert_eq!(reader.join().unwrap(), ["s: put k=v."]);
    });
}

#[test]
fn a_feed_that_lags_stops_at_the_last_durable_change() {
    let (sandbox, db, space) = Sandbox::with_space(calm().durability(Durability::Buffered));
    space.put("synced", "").unwrap();
    db.sync().unwrap();
    space.put("unsynced", "").unwrap();
    thread::scope(|scope| {
        let hold = sandbox.disk.hold(Call::Sync, Kind::Log);
        scope.spawn(|| db.sync().unwrap());
        hold.await_catch();
        assert_eq!(take(&mut db.changes_after(1).unwrap(), LONG, 9), ["s: put synced=."]);
    });
}

#[test]
fn closing_wakes_a_waiting_feed() {
    let (_sandbox, db, _) = Sandbox::with_space(calm());
    let mut feed = db.consumer("c").unwrap();
    assert!(take(&mut feed, Duration::from_millis(5), 9).is_empty());
    let reader = thread::spawn(move || feed.read(Duration::MAX, |_| true));
    thread::sleep(Duration::from_millis(20));
    db.close().unwrap();
    wait_until("the feed has returned", || reader.is_finished());
    assert_fails(reader.join().unwrap(), Closed);
}

#[test]
fn the_log_is_kept_for_a_feed_until_it_is_done_with_it() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    let overwrite = || {
        (0..500).for_each(|n| space.put("k", noise(n, 1000)).unwrap());
        db.reclaim().unwrap();
        let usage = db.usage().unwrap();
        assert!(usage.held_bytes > 450_000 && usage.dead_bytes == 0, "{usage:?}");
    };
    let await_release =
        || wait_until("the log has gone", || stored_bytes(sandbox.path()) < 100_000);

    let mut consumer = db.consumer("c").unwrap();
    overwrite();
    assert_eq!(drain(&mut consumer).len(), 500);
    consumer.acknowledge(consumer.position()).unwrap();
    await_release();
    overwrite();
    db.remove_consumer("c").unwrap();
    await_release();

    let mut unnamed = db.changes_after(db.snapshot().unwrap().sequence()).unwrap();
    overwrite();
    assert_eq!(drain(&mut unnamed).len(), 500);
    await_release();
    overwrite();
    drop(unnamed);
    await_release();
    assert_fails(db.changes_after(1).unwrap().read(LONG, |_| true), FellBehind);
}

#[test]
fn a_consumer_past_the_cap_is_told_and_goes_on_from_a_snapshot() {
    let options = "feed_retention=256KiB,durability=buffered".parse::<Options>().unwrap();
    let (sandbox, db, space) = Sandbox::with_space(options.sizes(tiny_sizes()));
    let mut feed = db.consumer("c").unwrap();
    let overwrite = |count| {
        (0..count).for_each(|n| space.put("k", noise(n, 1000)).unwrap());
        db.reclaim().unwrap();
    };
    overwrite(150);
    assert_eq!(take(&mut feed, LONG, 100).len(), 100);
    overwrite(1000);
    wait_until("the log has gone", || stored_bytes(sandbox.path()) < 100_000);
    assert_fails(feed.read(LONG, |_| true), FellBehind);
    db.close().unwrap();

    let db = sandbox.open();
    let mut feed = db.consumer("c").unwrap();
    assert_fails(feed.read(LONG, |_| true), FellBehind);
    feed.acknowledge(db.snapshot().unwrap().sequence()).unwrap();
    let space = db.space("s").unwrap();
    ["1", "2"].into_iter().for_each(|value| space.put("k", value).unwrap());
    db.reclaim().unwrap();
    assert_eq!(drain(&mut feed), ["s: put k=1.", "s: put k=2."]);
}

#[test]
fn a_dropped_space_keeps_its_name_in_the_feed() {
    let (sandbox, db, space) = Sandbox::with_space(calm());
    db.consumer("c").unwrap();
    space.put("k", "old").unwrap();
    db.drop_space("s").unwrap();
    db.space("s").unwrap().put("k", "new").unwrap();
    let defined = "s: defined ttl=none,compression=none,keep_newest=all.";
    let changes = ["s: put k=old.", "s: SpaceDropped.", defined, "s: put k=new."];
    let image = sandbox.crash_image();
    db.reclaim().unwrap();
    assert_eq!(drain(&mut db.consumer("c").unwrap()), changes);
    db.close().unwrap();
    for db in [sandbox.open(), image.open()] {
        assert_eq!(drain(&mut db.consumer("c").unwrap()), changes);
    }
}

#[test]
fn an_idle_database_announces_each_expiry_with_its_value() {
    let (_sandbox, db, space) = Sandbox::with_space(calm());
    let mut batch = Batch::new();
    for (key, life_ms) in [("late", 1 << 40), ("second", 90), ("first", 30), ("renewed", 10)] {
        batch.put_expiring(&space, key, key.to_uppercase(), after(life_ms)).unwrap();
    }
    batch.put(&space, "renewed", "").unwrap();
    let mut feed = db.changes_after(db.commit(&batch).unwrap()).unwrap();
    for event in ["s: expired first=FIRST", "s: expired second=SECOND"] {
        assert_eq!(take(&mut feed, LONG, 1)[0].trim_end_matches('.'), event);
    }
    assert!(drain(&mut feed).is_empty());
}

#[test]
fn an_expiry_is_announced_whenever_the_process_dies() {
    let clock = Clock::new();
    let (sandbox, db, space) = Sandbox::with_space(clock.drive(on_demand()));
    let mut feed = db.consumer("c").unwrap();
    (0..600).for_each(|n| space.put_expiring(key(n), key(n), after(3_600_000)).unwrap());
    feed.acknowledge(db.snapshot().unwrap().sequence()).unwrap();
    let mut images = vec![sandbox.crash_image()];
    db.reclaim().unwrap();
    images.push(sandbox.crash_image());
    clock.advance(3_600_000);
    db.reclaim().unwrap();
    assert_eq!(drain(&mut feed).len(), 600);
    images.push(sandbox.crash_image());

    for image in images {
        let mut feed = image.open().consumer("c").unwrap();
        for n in 0..600 {
            let event = format!("s: expired {0}={0}", key(n).escape_ascii());
            assert_eq!(take(&mut feed, LONG, 1)[0].trim_end_matches('.'), event);
        }
    }
}

#[test]
fn a_consumer_with_nothing_to_read_writes_nothing() {
    let (_sandbox, db, space) = Sandbox::with_space(calm());
    let mut feeds = ["first", "second"].map(|name| db.consumer(name).unwrap());
    space.put("k", "v").unwrap();
    let mut poll = || {
        for feed in &mut feeds {
            drain(feed);
            feed.acknowledge(feed.position()).unwrap();
        }
        db.snapshot().unwrap().sequence()
    };
    let last = poll();
    assert_eq!([poll(), poll()], [last; 2]);
}

#[test]
fn reading_allocates_nothing_for_each_entry() {
    let (_sandbox, db, space) = Sandbox::with_space(calm().durability(Durability::Buffered));
    let mut feed = db.consumer("c").unwrap();
    (0..5000).for_each(|n| space.put(key(n), noise(n, 200)).unwrap());
    db.sync().unwrap();
    assert!(allocations_in(|| assert_eq!(feed.read(LONG, |_| true).unwrap(), 5000)) < 10);
    assert!(allocations_in(|| drop(space.get(key(0)))) > 0);
}

#[test]
fn bad_names_and_positions_are_refused() {
    let (_sandbox, db, _) = Sandbox::with_space(calm());
    let mut feed = db.consumer("c").unwrap();
    assert_fails(db.consumer(""), InvalidArgument);
    assert_fails(db.changes_after(99), InvalidArgument);
    assert_fails(feed.acknowledge(99), InvalidArgument);
    assert_fails(db.changes_after(0).unwrap().acknowledge(1), InvalidArgument);
    feed.acknowledge(0).unwrap();
    assert_eq!(db.consumers().unwrap(), [("c".to_owned(), 1)]);
    db.remove_consumer("c").unwrap();
    assert_fails(db.remove_consumer("c"), NotFound);
    assert_fails(feed.acknowledge(2), NotFound);
}

#[test]
fn an_expiry_is_announced_even_if_a_write_replaces_the_key_first() {
    let clock = Clock::new();
    let (_sandbox, db, _) = Sandbox::with_space(clock.drive(calm()));
    let space = db.space_with("s", "ttl=1h,compression=lz4".parse().unwrap()).unwrap();
    for key in ["put", "deleted", "merged", "twice"] {
        space.put(key, key.repeat(100)).unwrap();
    }
    db.checkpoint().unwrap();
    let mut feed = db.consumer("c").unwrap();
    clock.advance(3_600_000);
    space.put("put", "new").unwrap();
    space.delete("deleted").unwrap();
    space.merge("merged", MergeOp::Append, "new").unwrap();
    let mut batch = Batch::new();
    (0..2).for_each(|_| batch.put(&space, "twice", "new").unwrap());
    db.commit(&batch).unwrap();
    db.reclaim().unwrap();

    let entries = drain(&mut feed);
    for key in ["put", "deleted", "merged", "twice"] {
        let own: Vec<_> = entries
            .iter()
            .filter(|entry| entry.split(' ').nth(2).unwrap().starts_with(key))
            .collect();
        assert!(
            own[0].starts_with(&format!("s: expired {key}={}", &key.repeat(4)[..12])),
            "{own:?}"
        );
        assert!(
            own.len() > 1 && own[1..].iter().all(|entry| !entry.contains("expired")),
            "{own:?}"
        );
    }
}
