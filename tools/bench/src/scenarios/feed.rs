//! Reads a whole fill back from the change feed, on one thread.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::Taken;
use crate::dataset::ends;
use crate::engines::Extended;
use crate::entries::Entries;
use crate::load::Measure;
use crate::trial::Trial;

pub fn run<E: Extended>(trial: &Trial) -> Result<Taken> {
    let (dataset, entries) = (trial.load.dataset, &trial.workloads.entries);
    // The writers' order is not known, so the keys are checked by their number and their sum.
    let tally = |(count, sum): (u64, u64), key: &[u8]| (count + 1, sum.wrapping_add(ends(key).0));
    let written =
        (0..dataset.keys).fold((0, 0), |so_far, number| tally(so_far, &dataset.key(number)));

    let db: E = trial.open()?;
    trial.fill(&db)?;
    let rate = trial.warm(|_| {
        let (start, mut read) = (Instant::now(), (0, 0));
        db.replay(|key, value| {
            read = tally(read, key);
            entries.check(key, black_box(value))
        })?;
        ensure!(read == written, "the feed's {} puts are not the {} written", read.0, written.0);
        Ok(dataset.keys as f64 / start.elapsed().as_secs_f64())
    })?;
    db.close()?;
    Ok(vec![(Measure::Replay, rate)])
}
