//! Writes epochs one after another, then prunes the oldest by range.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::Taken;
use crate::crew::Limit;
use crate::engines::{Client, Extended};
use crate::figures::Figure;
use crate::load::Measure;
use crate::trial::{Trial, phase};
use crate::{files, process};

const EPOCHS: u64 = 4;
const OLDEST: u64 = 0;
/// In the place of an epoch, for the keys that are never pruned.
const LONG_LIVED: u64 = u64::MAX;
/// Of the keys written after the oldest epoch, one in this many is read back.
const CHECK_STRIDE: u64 = 101;

/// With `idle`, nothing asks for the space back.
pub fn run<E: Extended>(trial: &Trial, long_lived_percent: u64, idle: bool) -> Result<Taken> {
    let (dataset, workloads) = (trial.load.dataset, &trial.workloads);
    let every_key = Limit::Ops(dataset.keys);
    let period = |number| number * EPOCHS / dataset.keys;
    // Long-lived keys are evenly spread, so that they lie in every part of a log.
    let long_lived = |number| number * long_lived_percent % 100 < long_lived_percent;
    let epoch = |number| if long_lived(number) { LONG_LIVED } else { period(number) };
    let key = |number| [&epoch(number).to_be_bytes(), &*dataset.key(number)].concat();
    let pruned_keys = (0..dataset.keys).filter(|&number| epoch(number) == OLDEST).count();
    let pruned_bytes = (pruned_keys * (key(0).len() + dataset.value_bytes)) as f64;

    let db: E = trial.open()?;
    workloads.crew.each(&db, every_key, |client, _, number| workloads.put(client, &key(number)))?;
    db.sync()?;
    db.settle()?;
    if idle {
        // RocksDB preallocates a log at its first write after a flush, and here no flush frees it.
        workloads.put(&mut db.client()?, &key(dataset.keys - 1))?;
        db.sync()?;
    }

    let (written_before, disk_before) = (process::write_bytes()?, files::disk_bytes(trial.dir)?);
    let time = phase(|| {
        let start = Instant::now();
        let (lower, upper) = (OLDEST.to_be_bytes(), (OLDEST + 1).to_be_bytes());
        db.prune(&lower, &upper)?;
        if !idle {
            db.reclaim(&lower, &upper)?;
        }
        db.sync()?;
        Ok(start.elapsed().as_secs_f64())
    })?;
    // Work that the pruning put off counts too.
    if idle { db.idle() } else { db.settle() }?;
    let written = (process::write_bytes()? - written_before) as f64;
    let freed = disk_before as f64 - files::disk_bytes(trial.dir)? as f64;

    workloads.crew.each(&db, every_key, |client, buffer, number| {
        if epoch(number) == OLDEST {
            ensure!(!client.exists(&key(number))?, "key {number} outlived its epoch");
        } else if period(number) == OLDEST || number % CHECK_STRIDE == 0 {
            workloads.checked_get(client, buffer, &key(number))?;
        }
        Ok(())
    })?;
    db.close()?;
    let share = |bytes| Figure { value: bytes / pruned_bytes, ..time };
    Ok(vec![
        (Measure::PruneTime, time),
        (Measure::Written, share(written)),
        (Measure::Freed, share(freed)),
    ])
}
