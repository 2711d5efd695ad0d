//! Deletes nearly every key, one by one, and at once scans what is left.

use anyhow::Result;

use super::{Taken, check_count};
use crate::crew::Limit;
use crate::dataset::Dataset;
use crate::engines::Extended;
use crate::entries::Plain;
use crate::files;
use crate::load::Measure;
use crate::trial::{Trial, phase};
use crate::workloads::Workloads;

const KEYS_PER_SURVIVOR: u64 = 100;

pub fn run<E: Extended>(trial: &Trial) -> Result<Taken> {
    let dataset = trial.load.dataset;
    let survivors = dataset.keys / KEYS_PER_SURVIVOR;
    let keys = survivors * KEYS_PER_SURVIVOR;
    // The lowest numbers survive. They are written far apart, so that they do not share pages.
    let number = |op| op % KEYS_PER_SURVIVOR * survivors + op / KEYS_PER_SURVIVOR;
    let workloads =
        Workloads::new(Plain::new(Dataset { keys: survivors, ..dataset }), trial.load.threads);
    let crew = &workloads.crew;

    let db: E = trial.open()?;
    crew.each(&db, Limit::Ops(keys), |client, _, op| {
        workloads.put(client, &dataset.key(number(op)))
    })?;
    db.settle()?;
    files::warm(trial.dir)?;
    crew.each(&db, Limit::Ops(keys - survivors), |_, _, op| {
        db.delete(&dataset.key(survivors + op))
    })?;
    let rate = phase(|| workloads.scan(&db, Limit::Time(trial.phase_time)))?;

    workloads.verify(&db, survivors)?;
    check_count(&db, survivors)?;
    db.close()?;
    Ok(vec![(Measure::Scan, rate)])
}
