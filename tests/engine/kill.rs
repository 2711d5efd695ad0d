//! A real `kill -9`, of a child process that writes to the real disk.
//!
//! `NEAP_KILLS=N` has each test that kills repeatedly do so N times.

use std::collections::BTreeMap;
use std::path::Path;
use std::thread;
use std::time::Duration;

use neap::internals::Sizes;
use neap::{Batch, Db, Durability, ErrorKind, KeyRange, Options, Space};
use tempfile::TempDir;

use crate::fixture::child::{self, Child};
use crate::fixture::{
    Expected, Reading, assert_fails, busy, counter, key, noise, setting, tiny_sizes,
};

const WRITERS: usize = 16;
/// Each writer goes round this many keys, which leaves much to reclaim.
const KEYS_EACH: usize = 97;

fn spawn_in(folder: &TempDir) -> Child {
    Child::spawn(folder.path().to_str().unwrap())
}

fn entry(writer: usize, n: usize) -> (Vec<u8>, Vec<u8>) {
    let len = if n.is_multiple_of(50) { 70_000 } else { (n * 37 + writer) % 400 };
    ([&[writer as u8][..], &key(n % KEYS_EACH)].concat(), noise(n * WRITERS + writer, len))
}

/// Each writer adds an entry and counts it in another space, in one batch, and then says so.
fn write_until_killed(path: &str, options: Options, reclaims: bool) -> ! {
    child::say("opening");
    let db = Db::open(path, options).unwrap();
    let (entries, counts) = (&db.space("entries").unwrap(), &db.space("counts").unwrap());
    thread::scope(|scope| {
        for writer in 0..WRITERS {
            scope.spawn(move || {
                for n in counter(counts.get([writer as u8]).unwrap())..usize::MAX {
                    let ((key, value), mut batch) = (entry(writer, n), Batch::new());
                    batch.put(entries, key, value).unwrap();
                    batch.put(counts, [writer as u8], (n + 1).to_be_bytes()).unwrap();
                    let sequence = entries.db().commit(&batch).unwrap();
                    child::say(&format!("{writer} {} {sequence}", n + 1));
                }
            });
        }
        if reclaims {
            scope.spawn(|| while db.checkpoint().and_then(|()| db.reclaim()).is_ok() {});
        }
        child::await_kill()
    })
}

/// Checks that the database holds whole batches, in a prefix of the commit order that includes
/// every one that was acknowledged.
fn check_survivors(path: &Path, options: Options, acknowledgements: &[String]) {
    let db = Db::open(path, options).unwrap();
    let (entries, counts) = (db.space("entries").unwrap(), db.space("counts").unwrap());
    let counts: Vec<_> =
        (0..WRITERS as u8).map(|key| counter(counts.get([key]).unwrap())).collect();
    let sequence = db.snapshot().unwrap().sequence() as usize;
    assert_eq!(counts.iter().sum::<usize>() + 2, sequence, "a commit is missing in the middle");
    for line in acknowledgements {
        let numbers: Vec<usize> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        assert!(counts[numbers[0]] >= numbers[1] && sequence >= numbers[2], "{line} is lost");
    }
    for (writer, &count) in counts.iter().enumerate() {
        let iter = entries.iter(KeyRange::prefix([writer as u8])).unwrap();
        let latest: BTreeMap<_, _> =
            (count.saturating_sub(KEYS_EACH)..count).map(|n| entry(writer, n)).collect();
        Expected::check_walk(iter, latest.into_iter());
    }
    db.verify().unwrap();
}

fn kill_writers_repeatedly(options: Options, reclaims: bool, most_commits: usize) {
    if let Some(path) = child::role() {
        write_until_killed(&path, options, reclaims);
    }
    let folder = TempDir::new().unwrap();
    for round in 0..setting("NEAP_KILLS").unwrap_or(12) {
        let (mut child, mut heard) = (spawn_in(&folder), Vec::new());
        assert_eq!(child.hear(), "opening");
        if round % 4 == 2 {
            // The last round left a log to recover, and this kill may cut that short.
            thread::sleep(Duration::from_micros(fastrand::u64(..5000)));
        } else {
            heard.extend((0..fastrand::usize(1..most_commits)).map(|_| child.hear()));
        }
        heard.extend(child.kill());
        check_survivors(folder.path(), options.clone().read_only(round % 4 != 3), &heard);
    }
}

#[test]
fn synced_writers_lose_nothing_during_constant_reclaiming() {
    kill_writers_repeatedly(busy().durability(Durability::Synced), true, 400);
}

#[test]
fn buffered_writers_lose_nothing_during_constant_reclaiming() {
    kill_writers_repeatedly(busy(), true, 600);
}

/// With syncs far apart, the log is written through a mapping.
#[test]
fn buffered_writers_lose_nothing_in_bulk() {
    let sizes = Sizes { segment_bytes: 4 << 20, ..Sizes::default() };
    kill_writers_repeatedly(busy().sizes(sizes), false, 3000);
}

const COUNTERS: usize = 200;

/// Too long to be inlined, so that reclaiming must move it.
fn padded(count: usize) -> Vec<u8> {
    [&count.to_be_bytes()[..], &noise(count, 400)].concat()
}

fn count_of(space: &Space, n: usize) -> usize {
    let Some(value) = space.get(key(n)).unwrap() else { return 0 };
    let count = counter(Some(value[..8].into()));
    assert_eq!(value, padded(count));
    count
}

/// Raises counters, some far more often than others. It speaks once values have been moved.
fn count_until_killed(path: &str) -> ! {
    let db = Db::open(path, busy()).unwrap();
    let space = &db.space("counters").unwrap();
    thread::scope(|scope| {
        scope.spawn(|| while db.reclaim().is_ok() {});
        scope.spawn(|| {
            let mut has_moved = false;
            loop {
                let n = fastrand::usize(..=fastrand::usize(..COUNTERS));
                let count = count_of(space, n) + 1;
                space.put(key(n), padded(count)).unwrap();
                has_moved = has_moved || Reading::of(&db).written("moved") > 0;
                if has_moved {
                    child::say(&format!("{n} {count}"));
                }
            }
        });
        child::await_kill()
    })
}

#[test]
fn counters_never_fall_when_reclaiming_is_killed() {
    if let Some(path) = child::role() {
        count_until_killed(&path);
    }
    let (folder, mut least) = (TempDir::new().unwrap(), [0; COUNTERS]);
    for round in 0..setting("NEAP_KILLS").unwrap_or(12) {
        let mut child = spawn_in(&folder);
        let mut heard: Vec<_> = (0..fastrand::usize(1..1500)).map(|_| child.hear()).collect();
        heard.extend(child.kill());
        for line in heard {
            let (n, count) = line.split_once(' ').unwrap();
            let (n, count): (usize, usize) = (n.parse().unwrap(), count.parse().unwrap());
            assert!(count > least[n], "counter {n} fell from {} before {count}", least[n]);
            least[n] = count;
        }
        let db = Db::open(&folder, busy().read_only(round % 3 != 2)).unwrap();
        let space = db.space("counters").unwrap();
        for (n, least) in least.iter_mut().enumerate() {
            let count = count_of(&space, n);
            assert!(count >= *least, "counter {n} fell from {least} to {count}");
            *least = count;
        }
    }
}

#[test]
fn the_lock_is_held_against_other_processes_and_dies_with_its_holder() {
    if let Some(path) = child::role() {
        let _db = Db::open(path, Options::new()).unwrap();
        child::say("open");
        child::await_kill();
    }
    let folder = TempDir::new().unwrap();
    let mut child = spawn_in(&folder);
    child.hear();
    assert_fails(Db::open(&folder, Options::new()), ErrorKind::Locked);
    child.kill();
    Db::open(&folder, Options::new()).unwrap();
}

#[test]
fn a_dropped_space_stays_dropped_after_a_kill() {
    let options = busy().sizes(Sizes { generation_bytes: 1 << 20, ..tiny_sizes() });
    if let Some(path) = child::role() {
        let db = Db::open(path, options).unwrap();
        for name in ["gone", "again"] {
            let space = db.space(name).unwrap();
            (0..200).for_each(|n| space.put(key(n), noise(n, 300)).unwrap());
            db.checkpoint().unwrap();
            space.put("not checkpointed", "").unwrap();
        }
        db.drop_space("gone").unwrap();
        db.drop_space("again").unwrap();
        db.space("again").unwrap().put("new", "").unwrap();
        child::say("done");
        child::await_kill();
    }
    let folder = TempDir::new().unwrap();
    let mut child = spawn_in(&folder);
    child.hear();
    child.kill();
    for _ in 0..2 {
        let db = Db::open(&folder, options.clone()).unwrap();
        assert_eq!(db.space_names().unwrap(), ["again"]);
        let expected = (0..200).map(|n| (key(n), None)).chain([("new".into(), Some(vec![]))]);
        expected.collect::<Expected>().check(&db.space("again").unwrap());
    }
}
