//! Opens a database, writes a few keys, syncs and closes it, over and over.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Taken;
use crate::engines::Engine;
use crate::load::Measure;
use crate::trial::{Trial, phase};

/// First each cycle makes a new database. Then each opens one of those again.
pub fn run<E: Engine>(trial: &Trial) -> Result<Taken> {
    let (dataset, workloads) = (trial.load.dataset, &trial.workloads);
    let dir = |number: u32| trial.dir.join(number.to_string());
    let cycle = |dir: &Path| -> Result<Duration> {
        let start = Instant::now();
        let db = E::open(dir, trial.load.durability)?;
        let mut client = db.client()?;
        (0..dataset.keys)
            .try_for_each(|number| workloads.put(&mut client, &dataset.key(number)))?;
        drop(client);
        db.sync()?;
        db.close()?;
        Ok(start.elapsed())
    };

    let (mut made, mut spent) = (0, Duration::ZERO);
    let create = phase(|| {
        while spent < trial.phase_time {
            fs::create_dir(dir(made))?;
            spent += cycle(&dir(made))?;
            made += 1;
        }
        Ok(f64::from(made) / spent.as_secs_f64())
    })?;
    let reopen = phase(|| {
        let spent: Duration = (0..made).map(|number| cycle(&dir(number))).sum::<Result<_>>()?;
        Ok(f64::from(made) / spent.as_secs_f64())
    })?;

    for number in [0, made - 1] {
        let db = E::open(&dir(number), trial.load.durability)?;
        workloads.verify(&db, dataset.keys)?;
        db.close()?;
    }
    Ok(vec![(Measure::Create, create), (Measure::Reopen, reopen)])
}
