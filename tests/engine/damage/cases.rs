//! Damage that must not only be reported, but got past.

use std::fs;
use std::ops::ControlFlow::Continue;
use std::sync::Arc;
use std::time::Duration;

use neap::ErrorKind::Corrupt;
use neap::internals::JobKind;
use neap::{Db, FeedChange, Level, Loss};
use tempfile::TempDir;

use super::source::Source;
use super::specimen::{Files, PATH};
use crate::fixture::{
    Clock, Expected, Heard, Sandbox, assert_fails, at, busy, contents, damage, edit, files, key,
    name_of, noise, on_demand, wait_until,
};
use crate::power::disk::{Image, SimulatedDisk};

const KEYS: usize = 1500;

fn due_ms(number: usize) -> u64 {
    Clock::START_MS + 1000 * (number as u64 + 1)
}

/// A closed database in which one block of the index of deadlines is damaged.
fn with_damaged_deadlines(clock: &Clock, heard: &Heard) -> Sandbox {
    let (sandbox, db, space) =
        Sandbox::with_space(heard.listening(clock.drive(on_demand().stepped())));
    (0..KEYS).for_each(|n| space.put_expiring(key(n), noise(n, 200), at(due_ms(n))).unwrap());
    db.consumer("reader").unwrap();
    db.close().unwrap();
    // Every entry holds the end of its deadline, and then the id of its space.
    let entry = [&due_ms(KEYS / 2).to_be_bytes()[7..], &[0, 0, 0, 2], &key(KEYS / 2)].concat();
    damage(&sandbox, "index", &entry);
    sandbox
}

fn expired_keys(db: &Db) -> Vec<Vec<u8>> {
    let mut keys = Vec::new();
    db.sync().unwrap();
    let read = db.consumer("reader").unwrap().read(Duration::ZERO, |entry| {
        if let FeedChange::Expired { key, .. } = entry.change {
            keys.push(key.to_vec());
        }
        true
    });
    read.map(|_| keys).unwrap()
}

#[test]
fn damage_among_the_deadlines_is_reported_and_every_key_still_expires() {
    let (clock, heard) = (Clock::new(), Heard::default());
    let sandbox = with_damaged_deadlines(&clock, &heard);
    let db = sandbox.open();
    assert_fails(db.verify(), Corrupt);
    clock.advance(due_ms(KEYS - 11) - clock.now());
    db.reclaim().unwrap();
    assert!(heard.has(Level::Error, "bad index block"));
    assert!(expired_keys(&db).into_iter().eq((0..KEYS - 10).map(key)));
    db.verify().unwrap();
}

#[test]
fn the_deadlines_are_mended_in_the_background_while_writes_go_on() {
    let clock = Clock::new();
    let sandbox = with_damaged_deadlines(&clock, &Heard::default());
    clock.advance(due_ms(KEYS) - clock.now());
    let db = Db::open(sandbox.path(), clock.drive(busy()).disk(Arc::new(sandbox.disk.clone())));
    let (db, later) = (db.unwrap(), at(clock.now() + 1));
    let space = db.space("s").unwrap();
    (KEYS..2 * KEYS).for_each(|n| space.put_expiring(key(n), "", later).unwrap());
    clock.advance(1);
    wait_until("every key has expired", || expired_keys(&db).len() == 2 * KEYS);
}

#[test]
fn a_kill_while_the_deadlines_are_mended_loses_none() {
    let (clock, heard) = (Clock::new(), Heard::default());
    let sandbox = with_damaged_deadlines(&clock, &heard);
    let db = sandbox.open();
    clock.advance(due_ms(KEYS) - clock.now());
    for step in 0.. {
        db.step(JobKind::Expiry);
        let is_done = expired_keys(&db).len() == KEYS;
        if step % 4 == 0 || db.verify().is_ok() {
            let image = sandbox.crash_image();
            let recovered = image.open();
            recovered.reclaim().unwrap();
            assert!(expired_keys(&recovered).into_iter().eq((0..KEYS).map(key)));
        }
        if is_done {
            break;
        }
        assert!(step < KEYS, "the job is stuck");
    }
}

#[test]
fn a_consumer_can_skip_a_damaged_commit() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    db.consumer("reader").unwrap();
    (0..5).for_each(|n| space.put(noise(n, 16), [n as u8]).unwrap());
    db.close().unwrap();
    damage(&sandbox, "log", &noise(2, 16));

    let (mut feed, mut values) = (sandbox.open().consumer("reader").unwrap(), Vec::new());
    let mut read = |feed: &mut neap::Feed| {
        feed.read(Duration::ZERO, |entry| {
            if let FeedChange::Put { value, .. } = entry.change {
                values.extend_from_slice(value);
            }
            true
        })
    };
    assert_eq!(read(&mut feed).unwrap(), 2);
    assert_fails(read(&mut feed), Corrupt);
    feed.acknowledge(feed.position() + 1).unwrap();
    assert_eq!(read(&mut feed).unwrap(), 2);
    assert_eq!(values, [0, 1, 3, 4]);
}

fn losses(sandbox: &Sandbox) -> Vec<Loss> {
    let repaired = neap::repair(sandbox.path(), TempDir::new().unwrap()).unwrap();
    repaired.findings.into_iter().map(|finding| finding.loss).collect()
}

#[test]
fn a_consumer_whose_name_is_lost_is_a_finding() {
    let (sandbox, db, _) = Sandbox::with_space(on_demand());
    db.consumer("reader").unwrap();
    db.close().unwrap();
    damage(&sandbox, "index", b"reader");
    assert_eq!(losses(&sandbox), [Loss::Consumer { name: String::new() }]);
}

/// A walk gives up the rest of the page, though a lookup could read it.
#[test]
fn a_whole_log_makes_up_for_any_unreadable_sector_of_the_index() {
    let ((sandbox, db, space), mut expected) =
        (Sandbox::with_space(on_demand()), Expected::default());
    (0..400).for_each(|n| expected.put(&space, key(n), noise(n, 130)));
    db.close().unwrap();
    let all = contents(sandbox.path()).into_iter().map(|(path, bytes)| (name_of(&path), bytes.0));
    let all: Arc<Files> = Arc::new(all.collect());
    let index = name_of(&files(sandbox.path(), "index")[0]);

    for start in (0..all[&index].len()).step_by(512) {
        let (bad_sectors, others) =
            (vec![(index.clone(), start..start + 512)], SimulatedDisk::new(Image::default(), 0));
        let options =
            on_demand().disk(Arc::new(Source { files: all.clone(), bad_sectors, others }));
        let repaired = neap::repair_with(PATH, "new", options.clone(), |_| Continue(()));
        assert_eq!(repaired.unwrap().findings, []);
        expected.check(&Db::open("new", options).unwrap().space("s").unwrap());
    }
}

#[test]
fn a_repair_that_can_save_nothing_says_so() {
    let (sandbox, db, space) = Sandbox::with_space(on_demand());
    space.put("k", "v").unwrap();
    db.close().unwrap();
    for name in ["MANIFEST", "MANIFEST.copy"] {
        fs::remove_file(sandbox.path().join(name)).unwrap();
    }
    files(sandbox.path(), "log").iter().for_each(|path| edit(path, |file| file.fill(0)));
    assert!(losses(&sandbox).contains(&Loss::Commits));
}

#[test]
fn a_power_cut_while_the_deadlines_are_mended_loses_none() {
    let clock = Clock::new();
    let sandbox = with_damaged_deadlines(&clock, &Heard::default());
    let files = contents(sandbox.path()).into_iter().map(|(path, bytes)| (name_of(&path), bytes.0));
    let open = |disk: &SimulatedDisk| {
        Db::open("db", clock.drive(on_demand().stepped()).disk(Arc::new(disk.clone()))).unwrap()
    };
    let disk = SimulatedDisk::new(Image([("db".into(), files.collect())].into()), 0);
    let db = open(&disk);
    clock.advance(due_ms(KEYS) - clock.now());
    while db.verify().is_err() {
        db.step(JobKind::Expiry);
    }

    let db = open(&SimulatedDisk::new(disk.world().cut_with(0.0, 0.0), 0));
    db.reclaim().unwrap();
    assert_eq!(expired_keys(&db).len(), KEYS);
}
