//! Increments random counters, then checks each one's exact sum.

use anyhow::{Result, ensure};

use super::Taken;
use crate::crew::Limit;
use crate::engines::{Client, Engine, Extended, Versatile};
use crate::load::Measure;
use crate::trial::{Trial, phase, rate_with_sync};

const MERGES: f64 = 5e6;
const SWAPS: f64 = 1e6;

pub fn by_merges<E: Extended>(trial: &Trial) -> Result<Taken> {
    run(trial, MERGES, |db: &E, _, key| db.add(key, 1))
}

/// Reads the counter, and commits the next number on condition that it has not changed.
pub fn by_swaps<E: Versatile>(trial: &Trial) -> Result<Taken> {
    run(trial, SWAPS, |_: &E, client, key| {
        loop {
            let mut old = [0; 8];
            let expected = client.get(key, &mut old)?.map(|len| &old[..len]);
            let new = u64::from_le_bytes(old) + 1;
            if E::swap(client, key, expected, &new.to_le_bytes())? {
                return Ok(());
            }
        }
    })
}

fn run<E: Engine>(
    trial: &Trial,
    unscaled_increments: f64,
    increment: impl Fn(&E, &mut E::Client<'_>, &[u8]) -> Result<()> + Sync,
) -> Result<Taken> {
    let (dataset, crew) = (trial.load.dataset, &trial.workloads.crew);
    let increments = (unscaled_increments * trial.scale).ceil() as u64;
    let db: E = trial.open()?;
    let rate = phase(|| {
        rate_with_sync(&db, increments, || {
            crew.each(&db, Limit::Ops(increments), |client, _, op| {
                increment(&db, client, &dataset.pick(op))
            })
        })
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
