//! Reads that follow a fill at once, with no wait for background work.

use std::thread;

use anyhow::Result;

use super::Taken;
use crate::crew::{Crew, Limit};
use crate::engines::Engine;
use crate::figures::Figure;
use crate::load::Measure;
use crate::trial::{Trial, VERIFIED_VALUES, phase};

/// With `writing`, one more thread overwrites keys meanwhile. Its rate is taken too, since a slow
/// writer makes reading easy.
pub fn run<E: Engine>(trial: &Trial, scans: bool, writing: bool) -> Result<Taken> {
    let (workloads, limit) = (&trial.workloads, Limit::Time(trial.phase_time));
    let db: E = trial.open()?;
    trial.fill(&db)?;

    let write = || {
        let (writer, pick) = (Crew { threads: 1, ..workloads.crew }, workloads.picker());
        writer.each(&db, limit, |client, _, op| workloads.put(client, &pick(op)))
    };
    let taken = thread::scope(|scope| {
        let writer = writing.then(|| scope.spawn(write));
        let (measure, reads) = match scans {
            true => (Measure::Scan, phase(|| workloads.scan(&db, limit))?),
            false => (Measure::Get, phase(|| workloads.get(&db, limit))?),
        };
        let mut taken = vec![(measure, reads)];
        if let Some(writer) = writer {
            let value = writer.join().expect("a thread panicked")?;
            taken.push((Measure::Overwrite, Figure { value, ..reads }));
        }
        anyhow::Ok(taken)
    })?;
    workloads.verify(&db, VERIFIED_VALUES)?;
    db.close()?;
    Ok(taken)
}
