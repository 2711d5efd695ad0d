//! Deletes every other short range of a counter's keys, and at once reads among them.

use anyhow::{Result, ensure};

use super::{Taken, check_count};
use crate::crew::Limit;
use crate::engines::{Client, Versatile};
use crate::files;
use crate::load::Measure;
use crate::trial::{Trial, phase, rate_with_sync};

const RANGE_KEYS: u64 = 10;
/// A prime above any number of ranges, so that its multiples reach each range once, out of order.
const STRIDE: u64 = 2_654_435_761;

pub fn run<E: Versatile>(trial: &Trial) -> Result<Taken> {
    let (dataset, workloads, crew) = (trial.load.dataset, &trial.workloads, &trial.workloads.crew);
    let ranges = dataset.keys.div_ceil(2 * RANGE_KEYS);
    let deleted = |number: u64| (number / RANGE_KEYS).is_multiple_of(2);

    let db: E = trial.open()?;
    trial.fill(&db)?;
    db.settle()?;
    files::warm(trial.dir)?;
    let deletes = phase(|| {
        rate_with_sync(&db, ranges, || {
            crew.each(&db, Limit::Ops(ranges), |_, _, op| {
                let first = op * STRIDE % ranges * 2 * RANGE_KEYS;
                db.delete_range(&dataset.key(first), &dataset.key(first + RANGE_KEYS))
            })
        })
    })?;
    let gets = phase(|| {
        crew.each(&db, Limit::Time(trial.phase_time), |client, buffer, op| {
            let number = dataset.pick_number(op);
            let key = dataset.key(number);
            if !deleted(number) {
                return workloads.checked_get(client, buffer, &key);
            }
            ensure!(client.get(&key, buffer)?.is_none(), "key {number} outlived its range");
            Ok(())
        })
    })?;

    let survivors = (0..dataset.keys).filter(|&number| !deleted(number)).count() as u64;
    check_count(&db, survivors)?;
    db.close()?;
    Ok(vec![(Measure::DeleteRange, deletes), (Measure::Get, gets)])
}
