//! Every kind of damage to every kind of file. A read is right or says `Corrupt`, verify agrees
//! with the reads, and repair owns up to all that it could not save.
//!
//! `NEAP_DAMAGE_SEEDS=N` has each seeded test build N databases, and `NEAP_DAMAGE_SEED=S` starts
//! from that seed.

mod cases;
mod harm;
mod reads;
mod repairs;
mod source;
mod specimen;
mod truth;

use std::collections::BTreeMap;

use fastrand::Rng;
use neap::ErrorKind::Corrupt;
use neap::{Db, ReadMode};

use crate::fixture::{assert_fails, setting};
use specimen::{PATH, Specimen};

/// How often each outcome has come about.
type Tally = BTreeMap<&'static str, u64>;

/// Gives `trial` each specimen many times. Every one of the `expected` outcomes must come about, so
/// that an engine which always fails, or damage which never strikes, does not pass.
fn try_specimens(
    (quick_seeds, trials): (u64, u64),
    expected: &[&str],
    trial: fn(Specimen, &mut Rng) -> &'static str,
) {
    let first = setting("NEAP_DAMAGE_SEED").unwrap_or(0);
    let count = setting("NEAP_DAMAGE_SEEDS").unwrap_or(quick_seeds);
    let mut tally = Tally::new();
    for seed in first..first + count {
        let played = std::panic::catch_unwind(|| {
            let mut rng = Rng::with_seed(seed);
            let specimen = Specimen::build(&mut rng);
            (0..trials).map(|_| trial(specimen.clone(), &mut rng)).collect::<Vec<_>>()
        });
        let Ok(outcomes) = played else {
            panic!("to repeat this: NEAP_DAMAGE_SEED={seed} NEAP_DAMAGE_SEEDS=1")
        };
        outcomes.into_iter().for_each(|outcome| *tally.entry(outcome).or_default() += 1);
    }
    println!("{} trials: {tally:?}", count * trials);
    assert!(count < quick_seeds || expected.iter().all(|outcome| tally.contains_key(outcome)));
}

#[test]
fn a_read_is_right_or_corrupt_and_writes_go_on() {
    try_specimens((12, 16), &["refused", "failing", "unnoticed", "sound"], |mut specimen, rng| {
        harm::strike(&mut specimen.files, rng);
        let (disk, mut truth) = (specimen.disk(rng), specimen.truth);
        let mode = [ReadMode::Mapped, ReadMode::Pread][rng.usize(..2)];
        let options = truth.options(&disk).create(false).read_mode(mode);
        let db = match Db::open(PATH, options.clone().read_only(rng.bool())) {
            Ok(db) => db,
            refusal => {
                assert_fails(refusal, Corrupt);
                assert!(specimen::files_on(&disk, PATH) == specimen.files, "the files changed");
                return "refused";
            }
        };
        let outcome = reads::check(&db, &truth, rng);
        db.close().unwrap();

        let db = Db::open(PATH, options.clone()).unwrap();
        truth.vouch_for_later_puts();
        for _ in 0..2 {
            (0..rng.usize(..60)).for_each(|_| truth.step(&db, rng));
            reads::check(&db, &truth, rng);
            db.reclaim().unwrap();
        }
        db.close().unwrap();
        reads::check(&Db::open(PATH, options).unwrap(), &truth, rng);
        outcome
    });
}

#[test]
fn repair_owns_up_to_every_difference() {
    try_specimens((16, 24), &["exact", "keys", "ranges", "commits"], |mut specimen, rng| {
        let with_bad_sectors = rng.u8(..3) == 0;
        if !with_bad_sectors || rng.bool() {
            harm::strike(&mut specimen.files, rng);
        }
        let bad_sectors =
            if with_bad_sectors { harm::bad_sectors(&specimen.files, rng) } else { Vec::new() };
        repairs::check_whole(&specimen, bad_sectors, rng)
    });
}

#[test]
fn a_repair_that_is_cut_short_leaves_nothing_partial_to_open() {
    try_specimens((6, 12), &["failed", "finished"], |mut specimen, rng| {
        harm::strike(&mut specimen.files, rng);
        repairs::check_cut_short(&specimen, rng)
    });
}
