//! Short scenes that are rare in a random run. A fault befalls each of their calls in turn, and
//! many cuts follow.

use std::ops::ControlFlow;

use neap::{Db, Durability, ErrorKind, Linking, Space};

use super::contents::{Change, Contents, batch_of};
use super::disk::{Fault, Image, SimulatedDisk};
use super::judge::{BACKUP, DATABASE, Judge};
use crate::fixture::{key, noise};

/// A database of some keys, all synced, and the fault that is in store for it.
struct Stage<'a> {
    space: Space,
    disk: &'a SimulatedDisk,
    judge: &'a Judge,
    fault: (Fault, usize),
}

impl Stage<'_> {
    /// Lets the fault befall `work`. Returns its result, and whether it made enough calls for that.
    fn endure<T>(&self, work: impl FnOnce() -> T) -> (T, bool) {
        self.disk.world().fault = Some(self.fault);
        (work(), self.disk.world().fault.take().is_none())
    }

    fn contents(&self) -> Contents {
        Contents::of(self.space.db()).unwrap()
    }
}

/// `scene` returns what the database may hold afterwards, and whether the fault came.
fn sweep(fault: Fault, scene: impl Fn(&Stage<'_>) -> (Vec<Contents>, bool)) {
    for call in 0.. {
        let (mut judge, disk) = (Judge::new(0), SimulatedDisk::new(Image::default(), call));
        let options = judge.options(&disk).durability(Durability::Buffered).stepped();
        let space = Db::open(DATABASE, options).unwrap().space("s").unwrap();
        (0..40).for_each(|n| space.put(key(n), noise(n, 300)).unwrap());
        space.db().checkpoint().unwrap();

        let stage = Stage { space, disk: &disk, judge: &judge, fault: (fault, call as usize) };
        let (allowed, has_struck) = scene(&stage);
        disk.world().kill();
        for _ in 0..20 {
            let image = disk.world().cut_with(0.9, 0.7);
            judge.judge(image, &allowed);
        }
        if !has_struck {
            return assert!(call > 0);
        }
    }
}

fn reclaim_on_the_reserve(stage: &Stage<'_>) -> (Vec<Contents>, bool) {
    stage.space.delete_range(key(5)..key(35)).unwrap();
    stage.space.db().sync().unwrap();
    // Cutting the open segment to size does not give back this much.
    let capacity_bytes = stage.disk.world().used_bytes() - (40 << 10);
    stage.disk.world().capacity_bytes = capacity_bytes;
    (vec![stage.contents()], stage.endure(|| stage.space.db().reclaim()).1)
}

#[test]
fn no_file_is_removed_once_the_manifest_is_in_doubt() {
    sweep(Fault::Fail(libc::EIO), reclaim_on_the_reserve);
}

#[test]
fn recovery_removes_no_file_on_the_word_of_a_manifest_that_is_not_durable() {
    sweep(Fault::Kill, |stage| {
        let outcome = reclaim_on_the_reserve(stage);
        stage.disk.world().kill();
        let _recovered = Db::open(DATABASE, stage.judge.options(stage.disk).stepped()).unwrap();
        stage.disk.world().kill();
        outcome
    });
}

#[test]
fn a_put_that_found_no_space_never_appears() {
    sweep(Fault::Fail(libc::ENOSPC), |stage| {
        // The end of its frame is there before it is written.
        let (before, changes) = (stage.contents(), [Change::zeros("s", 100, 3000)]);
        let (db, after) = (stage.space.db(), before.after(&changes));
        let batch = batch_of(db, &changes).unwrap();
        let (outcome, has_struck) = stage.endure(|| db.commit_with(&batch, Durability::Synced));
        let allowed = match outcome.map_err(|error| error.kind()) {
            Err(ErrorKind::NoSpace) => vec![before],
            Err(_) => vec![before, after],
            Ok(_) => vec![after],
        };
        (allowed, has_struck)
    });
}

#[test]
fn an_update_removes_no_file_on_the_word_of_a_failed_one() {
    sweep(Fault::Fail(libc::EIO), |stage| {
        let (db, before) = (stage.space.db(), stage.contents());
        db.backup(BACKUP).unwrap();
        stage.space.delete_range(key(5)..key(35)).unwrap();
        db.reclaim().unwrap();
        let both = [before, stage.contents()];
        let has_struck = stage.endure(|| db.backup(BACKUP)).1;
        let _ = db.backup_with(BACKUP, Linking::default(), |_| ControlFlow::Break(()));
        for _ in 0..20 {
            let image = stage.disk.world().cut_with(0.9, 0.7);
            Judge::new(0).judge_backup(image, &both, false);
        }
        (both[1..].to_vec(), has_struck)
    });
}
