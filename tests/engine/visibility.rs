//! Ordering and visibility: races and layerings that have lost or revived data in other engines.

use std::sync::Barrier;

use neap::internals::Sizes;
use neap::{Batch, Db, Durability, ErrorKind, KeyRange, Options, Space};

use crate::fixture::{
    Call, Expected, Kind, NEVER_MS, Reading, Sandbox, assert_fails, busy, calm, counter, during,
    in_threads, key, noise, tiny_sizes, wait_until,
};

const DURABILITIES: [Durability; 2] = [Durability::Buffered, Durability::Synced];

fn open(options: Options) -> (Sandbox, Db, Space) {
    let sandbox = Sandbox::new(options);
    let db = sandbox.open();
    let space = db.space("s").unwrap();
    (sandbox, db, space)
}

/// Puts the keys below `count`, and merges them into the oldest runs.
fn fill_and_settle(space: &Space, count: usize) -> Expected {
    let mut expected = Expected::default();
    (0..count).for_each(|n| expected.put(space, key(n), noise(n, [20, 200][n % 2])));
    space.db().settle().unwrap();
    expected
}

/// Has four threads write to each key at the same time. The index must order them as the log does.
fn race_on_each_key(write: impl Fn(&Space, usize, usize) + Sync) {
    const KEYS: usize = 1500;
    for durability in DURABILITIES {
        // Nothing is checkpointed, so that the crash image takes its order from the log alone.
        let (sandbox, db, space) = open(calm().durability(durability));
        let together = Barrier::new(4);
        in_threads(4, |thread| {
            for n in 0..KEYS {
                if n % 8 == 0 {
                    together.wait();
                }
                write(&space, thread, n);
            }
        });
        sandbox.check_across_reopening(db, "s", &Expected::observe(&space, (0..KEYS).map(key)));
    }
}

#[test]
fn racing_puts_and_deletes_end_the_same_after_reopening() {
    race_on_each_key(|space, thread, n| match (thread + n) % 4 {
        0 => space.delete(key(n)).unwrap(),
        _ => space.put(key(n), noise(thread, 20)).unwrap(),
    });
}

#[test]
fn puts_racing_range_deletes_end_the_same_after_reopening() {
    race_on_each_key(|space, thread, n| match (thread + n) % 4 {
        0 => space.delete_range(key(n - n % 2)..=key(n)).unwrap(),
        _ => space.put(key(n), noise(thread, 20)).unwrap(),
    });
}

#[test]
fn constant_checkpoints_pass_no_write() {
    for durability in DURABILITIES {
        let (sandbox, db, space) = open(busy().durability(durability));
        let write = |thread| {
            let entries = (0..600).map(|n| 8 * n + thread).map(|n| (key(n), noise(n, n % 200)));
            let entries = entries.inspect(|(key, value)| space.put(key, value).unwrap());
            entries.map(|(key, value)| (key, Some(value))).collect::<Vec<_>>()
        };
        let written = during(|| db.checkpoint().unwrap(), || in_threads(8, write));
        sandbox.check_across_reopening(db, "s", &written.into_iter().flatten().collect());
    }
}

#[test]
fn writes_are_read_back_at_once_during_constant_checkpoints() {
    let (sandbox, db, space) = open(busy());
    let write_and_read = |thread: usize| {
        for n in 0..4000 {
            let key = key(100 * thread + n % 37);
            let value = (n % 3 != 0).then(|| noise(n, n % 200));
            match &value {
                Some(value) => space.put(&key, value).unwrap(),
                None if n % 2 == 0 => space.delete(&key).unwrap(),
                None => space.delete_range(&key..=&key).unwrap(),
            }
            assert_eq!(space.get(&key).unwrap(), value);
            let range = space.iter(&key..=&key).unwrap();
            Expected::check_walk(range, value.iter().map(|value| (&key, value)));
        }
    };
    during(|| db.checkpoint().unwrap(), || in_threads(3, write_and_read));
    sandbox.check_across_reopening(db, "s", &Expected::observe(&space, (0..300).map(key)));
}

#[test]
fn a_finishing_checkpoint_keeps_what_arrived_meanwhile() {
    let (sandbox, db, space) = open(calm());
    let mut expected = Expected::default();
    (0..3).for_each(|n| expected.put(&space, key(n), "before"));
    std::thread::scope(|scope| {
        let hold = sandbox.disk.hold(Call::Sync, Kind::Index);
        scope.spawn(|| db.checkpoint().unwrap());
        hold.await_catch();
        expected.put(&space, key(0), "meanwhile");
        expected.delete(&space, key(1));
        expected.put(&space, key(3), "meanwhile");
        expected.check(&space);
    });
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn a_tombstone_outlives_merges_above_the_value_that_it_hides() {
    let (sandbox, db, space) = open(calm().durability(Durability::Buffered));
    let mut expected = fill_and_settle(&space, 5000);
    for round in 0..12 {
        expected.delete(&space, key(round));
        expected.put(&space, key(1000 + round), "newer");
        db.checkpoint().unwrap();
    }
    assert_eq!(Reading::of(&db).get("runs"), 2, "the small runs merge, and the oldest stays");
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn a_range_delete_over_a_tombstone_uncovers_nothing() {
    let (sandbox, db, space) = open(calm().durability(Durability::Buffered));
    let mut expected = fill_and_settle(&space, 5000);
    expected.delete(&space, key(7));
    db.checkpoint().unwrap();
    space.delete_range(key(7)..key(8)).unwrap();
    expected.put(&space, key(9), "newer");
    db.checkpoint().unwrap();
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn a_batch_across_spaces_is_never_half_visible() {
    for durability in DURABILITIES {
        let (sandbox, db, a) = open(busy().durability(durability));
        let b = db.space("b").unwrap();
        let read = || {
            for (first, second) in [(&a, &b), (&b, &a)] {
                let earlier = counter(first.get("n").unwrap());
                assert!(counter(second.get("n").unwrap()) >= earlier);
            }
            let snapshot = db.snapshot().unwrap();
            let get = |space| snapshot.view(space).unwrap().get("n").unwrap();
            assert_eq!(get(&a), get(&b));

            let many = a.get_many(&["m", "n"]).unwrap();
            assert_eq!(many[0], many[1]);
            let scanned: Vec<_> = a.iter(..).unwrap().into_iter().map(Result::unwrap).collect();
            assert!(scanned.is_empty() || (scanned.len() == 2 && scanned[0].1 == scanned[1].1));
        };
        let write = || {
            for n in 1..=20_000usize {
                let mut batch = Batch::new();
                for (space, key) in [(&a, "n"), (&b, "n"), (&a, "m")] {
                    batch.put(space, key, n.to_be_bytes()).unwrap();
                }
                db.commit(&batch).unwrap();
            }
        };
        during(read, || during(read, write));
        let expected = [(b"n".to_vec(), Some(20_000usize.to_be_bytes().to_vec()))];
        sandbox.check_across_reopening(db, "b", &expected.into_iter().collect());
    }
}

#[test]
fn a_put_that_its_own_batch_erases_is_never_seen() {
    let (_sandbox, db, space) = open(busy());
    let read = || assert_eq!(space.value_len("k").unwrap().filter(|&len| len != 4), None);
    let write = || {
        for _ in 0..300 {
            // A new generation, so that each range delete is the first in its delta.
            db.checkpoint().unwrap();
            space.put("k", "seen").unwrap();
            let mut batch = Batch::new();
            batch.put(&space, "k", "never seen").unwrap();
            batch.delete_range(&space, ..).unwrap();
            db.commit(&batch).unwrap();
        }
    };
    during(read, write);
}

#[test]
fn snapshots_iterators_and_pins_keep_their_values_through_merges() {
    let (sandbox, db, space) = open(busy());
    let mut first = fill_and_settle(&space, 500);
    (0..50).for_each(|n| first.put(&space, key(n), noise(n, 300)));
    let view = db.snapshot().unwrap().view(&space).unwrap();
    let iter = space.iter(..key(50)).unwrap();
    let pinned = space.get_pinned(key(1)).unwrap().unwrap();

    let mut second = Expected::default();
    space.clear().unwrap();
    (0..600).for_each(|n| second.put(&space, key(n), noise(n + 1, 150)));
    db.settle().unwrap();
    first.check(&view);
    Expected::check_walk(iter, (0..50).map(|n| (key(n), noise(n, 300))));
    sandbox.check_across_reopening(db, "s", &second);
    assert_eq!(*pinned, noise(1, 300));
}

#[test]
fn counters_never_fall_while_their_files_are_replaced() {
    let (sandbox, db, space) = open(busy());
    let value = |round: usize| [&round.to_be_bytes()[..], &noise(round, round % 3 * 100)].concat();
    (0..200).for_each(|n| space.put(key(n), value(0)).unwrap());
    let mut seen = [0; 200];
    let read = || {
        for (n, seen) in seen.iter_mut().enumerate() {
            let found = space.get(key(n)).unwrap().expect("a live key reads as absent");
            let round = counter(Some(found[..8].to_vec()));
            assert!(round >= std::mem::replace(seen, round));
            assert_eq!(found, value(round));
        }
        assert_eq!(space.iter(..).unwrap().into_iter().map(Result::unwrap).count(), 200);
    };
    let write = || (200..20_000).for_each(|n| space.put(key(n % 200), value(n / 200)).unwrap());
    during(|| db.settle().unwrap(), || during(read, write));
    wait_until("segments have gone", || sandbox.disk.count(Call::Remove, Kind::Log) > 0);
    sandbox.check_across_reopening(db, "s", &(0..200).map(|n| (key(n), Some(value(99)))).collect());
}

#[test]
fn a_scan_crosses_a_hundred_thousand_tombstones() {
    let (sandbox, db, space) = open(calm().durability(Durability::Buffered));
    let mut expected = Expected::default();
    (0..=100_001).for_each(|n| expected.put(&space, key(n), ""));
    db.settle().unwrap();
    (1..=100_000).for_each(|n| expected.delete(&space, key(n)));
    let mut iter = space.iter(..).unwrap();
    assert_eq!(iter.seek(key(1)).unwrap().unwrap().0, key(100_001));
    assert_eq!(iter.seek_back(key(100_000)).unwrap().unwrap().0, key(0));
    expected.check(&space);
    db.checkpoint().unwrap();
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn every_mix_of_bounds_holds_at_shard_edges() {
    let sizes = Sizes { shard_bytes: 64, block_bytes: 1, tick_ms: NEVER_MS, ..tiny_sizes() };
    let (sandbox, db, space) = open(busy().sizes(sizes));
    let mut bounds = vec![Vec::new()];
    for len in 0..3 {
        let shorter: Vec<_> = bounds.iter().filter(|key| key.len() == len).cloned().collect();
        bounds
            .extend(shorter.iter().flat_map(|key| [0, 1, 0xFF].map(|b| [key, &[b][..]].concat())));
    }
    bounds.sort();
    let mut expected = Expected::default();
    bounds.iter().for_each(|key| expected.put(&space, key, noise(0, 40)));
    db.settle().unwrap();
    assert!(Reading::of(&db).get("shards") >= 10);
    bounds[2..].iter().step_by(3).for_each(|key| expected.delete(&space, key));

    let live: Vec<_> = bounds.iter().filter(|key| space.contains(key).unwrap()).collect();
    let check = |range: KeyRange, holds: &dyn Fn(&Vec<u8>) -> bool| {
        let entries = || live.iter().filter(|key| holds(key)).map(|key| (key, noise(0, 40)));
        Expected::check_walk(space.iter(range.clone()).unwrap(), entries());
        Expected::check_walk(space.iter(range).unwrap().reverse(), entries().rev());
    };
    for a in &bounds {
        check((a..).into(), &|key| a <= key);
        check((..a).into(), &|key| key < a);
        check((..=a).into(), &|key| key <= a);
        check(KeyRange::prefix(a), &|key| key.starts_with(a));
        for b in &bounds {
            check((a..b).into(), &|key| a <= key && key < b);
            check((a..=b).into(), &|key| a <= key && key <= b);
        }
    }
    sandbox.check_across_reopening(db, "s", &expected);
}

#[test]
fn no_answer_is_stale_after_a_change_or_a_restart() {
    let sandbox = Sandbox::new(busy());
    let mut expected = Expected::observe(&sandbox.open().space("s").unwrap(), (0..400).map(key));
    for round in 0..6 {
        let db = sandbox.open();
        let space = db.space("s").unwrap();
        expected.check(&space);
        if round % 3 == 2 {
            space.delete_range(key(0)..key(400)).unwrap();
            expected = expected.emptied();
        } else {
            (round..400).step_by(3).for_each(|n| expected.put(&space, key(n), noise(round, 30)));
        }
        sandbox.check_across_reopening(db, "s", &expected);
    }
}

#[test]
fn a_new_space_holds_nothing_of_a_dropped_one_with_its_name() {
    let (sandbox, db, old) = open(busy());
    let mut before = fill_and_settle(&old, 500);
    before.put(&old, "not checkpointed", "");
    let snapshot = db.snapshot().unwrap();
    db.drop_space("s").unwrap();
    let new = db.space("s").unwrap();

    assert_fails(old.get(key(0)), ErrorKind::SpaceDropped);
    assert_fails(snapshot.view(&new), ErrorKind::NotFound);
    before.check(&snapshot.view(&old).unwrap());
    sandbox.check_across_reopening(db, "s", &before.emptied());
}

#[test]
fn writes_racing_a_drop_never_reach_the_next_space() {
    let (sandbox, db, _) = open(busy());
    for round in 0..100 {
        let space = db.space("s").unwrap();
        Expected::default().check(&space);
        let write = || match space.put(key(round), noise(round, 200)) {
            Ok(()) => {}
            refused => drop(assert_fails(refused, ErrorKind::SpaceDropped)),
        };
        during(write, || {
            db.checkpoint().unwrap();
            db.drop_space("s").unwrap();
            db.space("s").unwrap();
        });
    }
    sandbox.check_across_reopening(db, "s", &Expected::default());
}

#[test]
fn racing_creators_get_one_space() {
    let (sandbox, db, _) = open(busy());
    in_threads(8, |n| db.space("new").unwrap().put(key(n), "").unwrap());
    assert_eq!(db.space_names().unwrap(), ["new", "s"]);
    sandbox.check_across_reopening(db, "new", &(0..8).map(|n| (key(n), Some(vec![]))).collect());
}
