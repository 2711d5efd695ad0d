//! Repairs a damaged database, and holds the result against the truth and the findings.

use std::collections::BTreeMap;
use std::ops::ControlFlow::Continue;
use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use neap::ErrorKind::{InvalidArgument, Io, NoSpace, NotFound};
use neap::{Db, Loss, Result};

use super::source::Source;
use super::specimen::{PATH, Specimen};
use super::truth::{KEYS, Stored, Truth};
use crate::fixture::{Short, key};
use crate::power::disk::{Fault, Image, SimulatedDisk};

const REPAIRED: &str = "repaired";

fn repair(
    specimen: &Specimen,
    bad_sectors: Vec<(String, Range<usize>)>,
    disk: &SimulatedDisk,
) -> Result<Vec<Loss>> {
    let source = Source { files: specimen.files.clone().into(), bad_sectors, others: disk.clone() };
    let options = specimen.truth.options(disk).disk(Arc::new(source));
    let repaired = neap::repair_with(PATH, REPAIRED, options, |_| Continue(()))?;
    Ok(repaired.findings.into_iter().map(|finding| finding.loss).collect())
}

fn open(truth: &Truth, disk: &SimulatedDisk) -> Result<Db> {
    Db::open(REPAIRED, truth.options(disk).create(false))
}

fn empty_disk(rng: &mut Rng) -> SimulatedDisk {
    SimulatedDisk::new(Image::default(), rng.u64(..))
}

/// Returns the worst that was lost.
pub fn check_whole(
    specimen: &Specimen,
    bad_sectors: Vec<(String, Range<usize>)>,
    rng: &mut Rng,
) -> &'static str {
    let (disk, truth) = (empty_disk(rng), &specimen.truth);
    let losses = repair(specimen, bad_sectors, &disk).unwrap();
    // All of it must be durable by now.
    let disk = SimulatedDisk::new(disk.world().cut_with(0.0, 0.0), rng.u64(..));
    compare(&open(truth, &disk).unwrap(), truth, &losses);
    let ranks = losses.iter().map(|loss| match loss {
        Loss::Commits => 3,
        Loss::Range { .. } => 2,
        Loss::Key { .. } => 1,
        _ => 0,
    });
    ["exact", "keys", "ranges", "commits"][ranks.max().unwrap_or(0)]
}

/// Whatever a fault or a power cut leaves is refused or whole, and can be repaired into again.
pub fn check_cut_short(specimen: &Specimen, rng: &mut Rng) -> &'static str {
    let (truth, rehearsal) = (&specimen.truth, empty_disk(rng));
    rehearsal.world().fault = Some((Fault::Kill, usize::MAX));
    let losses = repair(specimen, Vec::new(), &rehearsal).unwrap();
    let calls = usize::MAX - rehearsal.world().fault.unwrap().1;

    let disk = empty_disk(rng);
    let faults = [Fault::Fail(libc::EIO), Fault::Fail(libc::ENOSPC), Fault::Kill];
    // The first and last calls are the delicate ones.
    let before = [rng.usize(..16), rng.usize(..calls), calls + 4 - rng.usize(..16)];
    disk.world().fault = rng.choice(faults).zip(rng.choice(before));
    disk.world().cut_rate = 4.0 / calls as f64;
    let outcome = repair(specimen, Vec::new(), &disk);
    match &outcome {
        Ok(own) => assert_eq!(*own, losses),
        Err(error) => assert!([Io, NoSpace].contains(&error.kind()), "{error}"),
    }

    let images = {
        let mut world = disk.world();
        (world.fault, world.cut_rate) = (None, 0.0);
        let last = world.cut();
        std::mem::take(&mut world.cuts).into_iter().map(|(image, _)| image).chain([last])
    };
    assert!(outcome.is_err() || open(truth, &disk).is_ok());
    for disk in images.map(|image| SimulatedDisk::new(image, rng.u64(..))).chain([disk]) {
        let db = open(truth, &disk).unwrap_or_else(|error| {
            assert!([NotFound, InvalidArgument].contains(&error.kind()), "{error}");
            assert_eq!(repair(specimen, Vec::new(), &disk).unwrap(), losses);
            open(truth, &disk).unwrap()
        });
        compare(&db, truth, &losses);
        assert!(contents(&db) == contents(&open(truth, &rehearsal).unwrap()));
    }
    if outcome.is_ok() { "finished" } else { "failed" }
}

fn contents(db: &Db) -> BTreeMap<String, BTreeMap<Vec<u8>, Stored>> {
    let of_space = |name: String| {
        let space = db.space(&name).unwrap();
        let entries =
            space.iter(..).unwrap().into_iter().map(Result::unwrap).map(|(key, value)| {
                let expiry = space.expiry(&key).unwrap().unwrap();
                (key, Stored { value: value.into(), expiry })
            });
        (name, entries.collect())
    };
    db.space_names().unwrap().into_iter().map(of_space).collect()
}

fn compare(db: &Db, truth: &Truth, losses: &[Loss]) {
    db.verify().unwrap();
    let contents = contents(db);
    for (key, stored) in contents.values().flatten() {
        assert!(truth.puts_of(key).any(|put| put == stored), "{:?} was never put", Short(key));
    }
    if losses.contains(&Loss::Commits) {
        return;
    }

    assert_eq!(contents.keys().collect::<Vec<_>>(), truth.space_names());
    for (name, entries) in &contents {
        assert_eq!(db.space(name).unwrap().options().unwrap(), Truth::space_options(name));
        for own in (0..KEYS).map(key).filter(|key| entries.get(key) != truth.get(name, key)) {
            let explains = |loss: &Loss| match loss {
                Loss::Key { space, key } => {
                    (space, key) == (name, &own) && !entries.contains_key(key)
                }
                Loss::Range { space, range } => {
                    let is_below_end = range.upper.as_ref().is_none_or(|upper| own < *upper);
                    space == name && range.lower <= own && is_below_end
                }
                _ => false,
            };
            assert!(losses.iter().any(explains), "{:?} of {name}: {losses:?}", Short(&own));
        }
    }
    let is_named = |name: &str| losses.contains(&Loss::Consumer { name: name.into() });
    assert!(is_named("") || truth.consumers.keys().all(|name| is_named(name)), "{losses:?}");
}
