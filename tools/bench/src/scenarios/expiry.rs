//! Times the way from a key's deadline to its event in the change feed, in an idle database.

use std::collections::HashMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::Taken;
use crate::engines::{Engine, Neap};
use crate::entries::Entries;
use crate::figures::Figure;
use crate::load::Measure;
use crate::trial::{Trial, phase};

/// Time for the writes to end and the database to fall idle.
const LEAD_MS: u64 = 2_000;
/// A prime, so that deadlines fall in every phase of a timer.
const GAP_MS: u64 = 23;

pub fn run(trial: &Trial) -> Result<Taken> {
    let (dataset, workloads) = (trial.load.dataset, &trial.workloads);
    let db: Neap = trial.open()?;
    let mut expiries = db.expiries()?;
    let first_ms = now()?.as_millis() as u64 + LEAD_MS;
    let mut deadlines = HashMap::new();
    for number in 0..dataset.keys {
        let (key, deadline_ms) = (dataset.key(number), first_ms + number * GAP_MS);
        db.put_until(&key, workloads.entries.value(&key), deadline_ms)?;
        deadlines.insert(key.to_vec(), Duration::from_millis(deadline_ms));
    }
    db.sync()?;
    ensure!(now()? < Duration::from_millis(first_ms), "the writes outlasted the first deadline");

    let mut delays = Vec::new();
    let max = phase(|| {
        while !deadlines.is_empty() {
            let (expired, seen) = (expiries.wait()?, now()?);
            for (key, value) in expired {
                let deadline = deadlines.remove(key).context("an expiry is repeated or unknown")?;
                delays.push(seen.checked_sub(deadline).context("a key expired early")?);
                workloads.entries.check(key, value)?;
            }
        }
        delays.sort();
        Ok(delays[delays.len() - 1].as_secs_f64())
    })?;
    drop(expiries);
    db.close()?;
    let median = Figure { value: delays[delays.len() / 2].as_secs_f64(), ..max };
    Ok(vec![(Measure::MedianDelay, median), (Measure::MaxDelay, max)])
}

/// By the clock that deadlines use.
fn now() -> Result<Duration> {
    Ok(SystemTime::now().duration_since(UNIX_EPOCH)?)
}
