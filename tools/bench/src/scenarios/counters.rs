//! Increments random counters through merges, then checks each one's exact sum.

use std::time::Instant;

use anyhow::{Result, ensure};

use super::Taken;
use crate::crew::Limit;
use crate::engines::{Client, Extended};
use crate::trial::{Measure, Trial, phase};

const INCREMENTS: f64 = 5e6;

pub fn run<E: Extended>(trial: &Trial) -> Result<Taken> {
    let (dataset, crew) = (trial.load.dataset, &trial.workloads.crew);
    let increments = (INCREMENTS * trial.scale).ceil() as u64;
    let db = E::open_for_counters(trial.dir)?;
    let rate = phase(|| {
        let start = Instant::now();
        crew.each(&db, Limit::Ops(increments), |_, _, op| db.add(&dataset.pick(op), 1))?;
        db.sync()?;
        Ok(increments as f64 / start.elapsed().as_secs_f64())
    })?;

    let mut sums = vec![0u64; dataset.keys as usize];
    (0..increments).for_each(|op| sums[dataset.pick_number(op) as usize] += 1);
    crew.each(&db, Limit::Ops(dataset.keys), |client, buffer, number| {
        let found = client.get(&dataset.key(number), buffer)?.map(|len| &buffer[..len]);
        let sum = sums[number as usize];
        let right = found == (sum > 0).then_some(&sum.to_le_bytes());
        ensure!(right, "counter {number} should be {sum}, and holds {found:?}");
        Ok(())
    })?;
    db.close()?;
    Ok(vec![(Measure::Increment, rate)])
}
