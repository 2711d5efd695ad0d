//! A run with racing writers and the real background threads. Its seed decides the calls and the
//! sizes, but not how the threads interleave.

use std::collections::BTreeMap;

use fastrand::Rng;
use neap::{Db, Durability};

use super::contents::{Contents, batch_of};
use super::disk::{Image, SimulatedDisk};
use super::judge::{DATABASE, Judge};
use crate::fixture::{during, in_threads};

const WRITERS: usize = 4;
const COMMITS_EACH: usize = 100;

/// Returns the number of cuts.
pub fn play(seed: u64) -> u64 {
    let (mut judge, disk) = (Judge::new(seed), SimulatedDisk::new(Image::default(), seed));
    judge.sizes.tick_ms = 1;
    let db = Db::open(DATABASE, judge.options(&disk)).unwrap();
    ["a", "b"].into_iter().for_each(|name| drop(db.space(name).unwrap()));
    let (empty, now) = (Contents::of(&db).unwrap(), judge.clock.now());
    disk.world().cut_rate = 0.08;

    // The disk's mark is the last commit that anyone has been told is durable.
    let promise = |sequence: u64| {
        let mut world = disk.world();
        world.mark = world.mark.max(sequence);
    };
    let write = |writer: usize| {
        let mut rng = Rng::with_seed(seed ^ (writer as u64 + 1) << 32);
        let mut commit = || {
            let (changes, is_synced) = (empty.draw_changes(now, &mut rng), rng.u8(..4) == 0);
            let durability = if is_synced { Durability::Synced } else { Durability::Buffered };
            let sequence = db.commit_with(&batch_of(&db, &changes).unwrap(), durability).unwrap();
            promise(if is_synced { sequence } else { 0 });
            (sequence, changes)
        };
        (0..COMMITS_EACH).map(|_| commit()).collect::<Vec<_>>()
    };
    let reclaim = || {
        let sequence = db.snapshot().unwrap().sequence();
        db.reclaim().unwrap();
        promise(sequence);
        std::thread::sleep(std::time::Duration::from_millis(3));
    };
    let commits: BTreeMap<_, _> =
        during(reclaim, || in_threads(WRITERS, write)).into_iter().flatten().collect();
    db.close().unwrap();

    let mut history = vec![empty];
    commits.values().for_each(|changes| history.push(history.last().unwrap().after(changes)));
    let cuts = std::mem::take(&mut disk.world().cuts);
    for (image, durable) in cuts {
        judge.judge(image, &history[commits.range(..=durable).count()..]);
    }
    judge.cuts
}
