//! Recovers from what a power cut left, and judges the result.

use std::sync::Arc;

use fastrand::Rng;
use neap::internals::Sizes;
use neap::{Db, Durability, ErrorKind, Options, ReadMode};
use twox_hash::XxHash3_64;

use super::contents::{Contents, batch_of};
use super::disk::{Image, SimulatedDisk};
use crate::fixture::{Clock, NEVER_MS, tiny_sizes};

pub const DATABASE: &str = "database";
pub const BACKUP: &str = "backup";
/// How many times in a row the power is cut again during recovery.
const MAX_DEPTH: u32 = 2;

pub struct Judge {
    pub rng: Rng,
    pub clock: Clock,
    pub sizes: Sizes,
    read_mode: ReadMode,
    /// How many cuts have been judged.
    pub cuts: u64,
}

impl Judge {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let sizes = Sizes {
            segment_bytes: (8 << 10) << rng.u8(..3),
            generation_bytes: (8 << 10) << rng.u8(..3),
            generation_log_bytes: (16 << 10) << rng.u8(..3),
            shard_bytes: 1 << rng.u8(9..12),
            merge_step_bytes: 1 << rng.u8(12..16),
            bulk_after_bytes: [0, 0, 2 << 10, 64 << 10][rng.usize(..4)],
            // Every step of the log job is a tick, or none is.
            tick_ms: if rng.u8(..4) == 0 { NEVER_MS } else { 0 },
            ..tiny_sizes()
        };
        let read_mode = if rng.u8(..8) == 0 { ReadMode::Pread } else { ReadMode::Mapped };
        Self { rng, clock: Clock::new(), sizes, read_mode, cuts: 0 }
    }

    pub fn options(&self, disk: &SimulatedDisk) -> Options {
        let options = Options::new().sizes(self.sizes.clone()).read_mode(self.read_mode);
        self.clock.drive(options.disk(Arc::new(disk.clone())))
    }

    /// What `db` holds, which must be one of `allowed`.
    #[track_caller]
    pub fn among(&self, found: Contents, allowed: &[Contents]) -> Contents {
        let now = self.clock.now();
        let is_allowed = allowed.iter().rev().any(|contents| contents.at(now) == found);
        assert!(
            is_allowed,
            "none of {} prefixes is {found:?}\nthe last is {:?}",
            allowed.len(),
            allowed.last()
        );
        found
    }

    /// The database in `image` must open, and hold one of `allowed`.
    pub fn judge(&mut self, image: Image, allowed: &[Contents]) {
        self.judge_at(0, image, allowed);
    }

    fn judge_at(&mut self, depth: u32, image: Image, allowed: &[Contents]) {
        self.cuts += 1;
        check_copy_of_manifest(&image);
        let disk = SimulatedDisk::new(image, self.rng.u64(..));
        let goes_on = depth < MAX_DEPTH && self.rng.u8(..8) == 0;
        disk.world().cut_rate = if goes_on { 0.3 } else { 0.0 };
        let db = Db::open(DATABASE, self.options(&disk).stepped()).unwrap();
        let found = self.among(Contents::of(&db).unwrap(), allowed);
        if self.rng.u8(..4) == 0 {
            db.verify().unwrap();
        }
        if goes_on {
            self.judge_cuts_of(depth + 1, &disk, allowed);
        }
        // What recovery has shown must stay, and nothing that it dropped may join later commits.
        if goes_on && !found.0.is_empty() {
            let changes = found.draw_changes(self.clock.now(), &mut self.rng);
            let both = [found.clone(), found.after(&changes)];
            db.commit_with(&batch_of(&db, &changes).unwrap(), Durability::Synced).unwrap();
            self.judge_cuts_of(depth + 1, &disk, &both);
            let image = disk.world().cut();
            self.judge_at(depth + 1, image, &both[1..]);
        }
        disk.world().kill();
    }

    fn judge_cuts_of(&mut self, depth: u32, disk: &SimulatedDisk, allowed: &[Contents]) {
        let cuts = std::mem::take(&mut disk.world().cuts);
        cuts.into_iter().for_each(|(image, _)| self.judge_at(depth, image, allowed));
    }

    /// The backup in `image` must hold one of `allowed`. It may be refused only if it `may_be_unfinished`.
    pub fn judge_backup(
        &mut self,
        mut image: Image,
        allowed: &[Contents],
        may_be_unfinished: bool,
    ) {
        image.0.retain(|path, _| path.as_os_str() == BACKUP);
        let disk = SimulatedDisk::new(image, 0);
        match Db::open(BACKUP, self.options(&disk).read_only(true)) {
            Ok(db) => {
                self.among(Contents::of(&db).unwrap(), allowed);
                db.verify().unwrap();
            }
            Err(error) => {
                let is_refusal =
                    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::InvalidArgument);
                assert!(is_refusal && may_be_unfinished, "{error:?}");
            }
        }
    }
}

/// Repair trusts the copy, so if that is whole it must not be out of date.
fn check_copy_of_manifest(image: &Image) {
    for files in image.0.values() {
        let is_whole = |bytes: &&Vec<u8>| {
            let sum = |body| (XxHash3_64::oneshot(body) as u32).to_le_bytes();
            bytes.split_last_chunk().is_some_and(|(body, check)| sum(body) == *check)
        };
        let copy = files.get("MANIFEST.copy").filter(is_whole);
        assert!(copy.is_none() || copy == files.get("MANIFEST"), "the manifest's copy is stale");
    }
}
