//! Once the synced mark is durable, damage to the last commit is no longer taken for a torn tail.

use std::sync::Arc;

use neap::internals::{JobKind, Sizes};
use neap::{Db, Durability, ErrorKind, Options};

use super::disk::{Image, SimulatedDisk};
use super::judge::{BACKUP, DATABASE};
use crate::fixture::{assert_fails, noise, tiny_sizes};

fn open(path: &str, disk: &SimulatedDisk) -> neap::Result<Db> {
    let options = Options::new().sizes(Sizes { tick_ms: 0, ..tiny_sizes() }).stepped();
    Db::open(path, options.durability(Durability::Buffered).disk(Arc::new(disk.clone())))
}

/// Puts a key, does `then`, loses all that is unsynced, and damages the copy of the key in `path`.
fn damage_is_reported(path: &str, then: fn(Db, &SimulatedDisk) -> Db) {
    let (disk, key) = (SimulatedDisk::new(Image::default(), 0), noise(0, 16));
    let db = open(DATABASE, &disk).unwrap();
    db.space("s").unwrap().put(&key, "value").unwrap();
    let _db = then(db, &disk);

    let mut image = disk.world().cut_with(0.0, 0.0);
    let files = image.0.get_mut(std::path::Path::new(path)).unwrap();
    let mut logs = files.iter_mut().filter(|(name, _)| name.ends_with(".log"));
    let place = logs.find_map(|(_, bytes)| {
        let offset = bytes.windows(key.len()).position(|window| window == key)?;
        bytes.get_mut(offset)
    });
    *place.unwrap() ^= 1;
    assert_fails(open(path, &SimulatedDisk::new(image, 0)), ErrorKind::Corrupt);
}

#[test]
fn the_next_sync_makes_the_mark_durable() {
    damage_is_reported(DATABASE, |db, _| {
        db.sync().unwrap();
        db.space("other").unwrap();
        db
    });
}

#[test]
fn a_quiet_tick_makes_the_mark_durable() {
    damage_is_reported(DATABASE, |db, _| {
        (0..2).for_each(|_| db.step(JobKind::Log));
        db
    });
}

#[test]
fn recovery_makes_the_mark_durable() {
    damage_is_reported(DATABASE, |_killed, disk| {
        disk.world().kill();
        open(DATABASE, disk).unwrap()
    });
}

#[test]
fn a_close_that_cannot_checkpoint_makes_the_mark_durable() {
    damage_is_reported(DATABASE, |db, disk| {
        disk.world().capacity_bytes = 0;
        db.close().unwrap();
        db
    });
}

#[test]
fn a_backup_has_a_durable_mark() {
    damage_is_reported(BACKUP, |db, _| {
        db.backup(BACKUP).unwrap();
        db
    });
}
