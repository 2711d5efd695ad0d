//! Power cuts, kills and failing calls, on a simulated disk.
//!
//! `NEAP_POWER_CUTS=N` goes on to further seeds until each test has judged N cuts.
//! `NEAP_POWER_SEED=S` starts from that seed.

mod contents;
mod disk;
mod judge;
mod marks;
mod stepped;
mod threaded;

use std::hash::Hasher;

use crate::fixture::setting;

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
fn a_seed_gives_the_same_run_again() {
    let play = |seed| stepped::Run::play(seed).fingerprint.finish();
    assert_eq!(play(1), play(1));
    assert_ne!(play(1), play(2));
}
