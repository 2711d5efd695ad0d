//! Power cuts, kills and failing calls, on a simulated disk.
//!
//! `NEAP_POWER_CUTS=N` goes on to further seeds until each test has judged N cuts.
//! `NEAP_POWER_SEED=S` starts from that seed.

mod contents;
pub mod disk;
mod judge;
mod marks;
mod replicas;
mod stepped;
mod sweeps;
mod tables;
mod threaded;

use std::hash::Hasher;
use std::sync::Arc;

use neap::{Db, ErrorKind, ReadMode};

use crate::fixture::{assert_fails_saying, calm, setting};
use disk::{Fault, Image, SimulatedDisk};

fn play_seeds(quick_cuts: u64, play: fn(u64) -> u64) {
    struct NameOnPanic(u64);
    impl Drop for NameOnPanic {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("to repeat this: NEAP_POWER_SEED={} NEAP_POWER_CUTS=1", self.0);
            }
        }
    }

    let wanted = setting("NEAP_POWER_CUTS").unwrap_or(quick_cuts);
    let (first, mut cuts) = (setting("NEAP_POWER_SEED").unwrap_or(0), 0);
    let mut seed = NameOnPanic(first);
    while cuts < wanted {
        cuts += play(seed.0);
        seed.0 += 1;
    }
    println!("{cuts} power cuts lost nothing, with seeds {first} to {}", seed.0 - 1);
}

#[test]
fn a_cut_leaves_a_prefix_with_all_that_was_synced() {
    play_seeds(8000, |seed| stepped::Run::play(seed).judge.cuts);
}

#[test]
fn a_cut_among_racing_threads_does_too() {
    play_seeds(1500, threaded::play);
}

#[test]
fn a_cut_leaves_a_table_whole_with_every_event_that_was_given() {
    play_seeds(200, tables::play);
}

#[test]
fn a_cut_among_replicas_loses_nothing_that_was_confirmed() {
    play_seeds(1500, replicas::play);
}

#[test]
fn each_call_in_turn_may_fail_or_be_the_last() {
    for fault in [Fault::Fail(libc::EIO), Fault::Fail(libc::ENOSPC), Fault::Kill, Fault::Cut] {
        let calls = (0..).take_while(|&call| stepped::Run::play_with(2, (fault, call))).count();
        assert!(calls > 100, "only {calls} calls were made");
    }
}

#[test]
fn a_read_error_is_an_error_where_nothing_is_mapped() {
    let disk = SimulatedDisk::new(Image::default(), 0);
    let options = calm().stepped().read_mode(ReadMode::Pread).disk(Arc::new(disk.clone()));
    let space = Db::open(judge::DATABASE, options).unwrap().space("s").unwrap();
    space.put("k", "v").unwrap();
    assert_eq!(space.get("k").unwrap().unwrap(), b"v");
    disk.world().fault = Some((Fault::Fail(libc::EIO), 0));
    assert_fails_saying(space.get("k"), ErrorKind::Io, ".log");
    assert_eq!(space.get("k").unwrap().unwrap(), b"v");
}

#[test]
fn a_seed_gives_the_same_run_again() {
    let play = |seed| stepped::Run::play(seed).fingerprint.finish();
    assert_eq!(play(1), play(1));
    assert_ne!(play(1), play(2));
}
