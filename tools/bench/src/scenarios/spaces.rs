//! Fills and reads many key spaces, each key in one that its bytes choose.

use anyhow::{Result, ensure};

use super::Taken;
use crate::crew::Limit;
use crate::dataset::ends;
use crate::engines::{Client, Versatile, space_count};
use crate::load::Measure;
use crate::trial::{Trial, VERIFIED_VALUES, phase, rate_with_sync};

pub fn run<E: Versatile>(trial: &Trial) -> Result<Taken> {
    let (dataset, workloads, crew) = (trial.load.dataset, &trial.workloads, &trial.workloads.crew);
    let spaces = space_count(trial.load.feature);
    let home = |key: &[u8]| ends(key).1 as usize % spaces;

    let db: E = trial.open()?;
    let fill = phase(|| {
        rate_with_sync(&db, dataset.keys, || {
            crew.each(&db, Limit::Ops(dataset.keys), |client, _, number| {
                let key = dataset.key(number);
                E::enter(client, home(&key));
                workloads.put(client, &key)
            })
        })
    })?;
    db.settle()?;
    let get = trial.warm(|limit| {
        let pick = workloads.picker();
        crew.each(&db, limit, |client, buffer, op| {
            let key = pick(op);
            E::enter(client, home(&key));
            workloads.checked_get(client, buffer, &key)
        })
    })?;

    crew.each(&db, Limit::Ops(VERIFIED_VALUES), |client, _, op| {
        let key = dataset.pick(op);
        E::enter(client, (home(&key) + 1) % spaces);
        ensure!(!client.exists(&key)?, "key {} is in the wrong space", key.escape_ascii());
        Ok(())
    })?;
    db.close()?;
    Ok(vec![(Measure::Fill, fill), (Measure::Get, get)])
}
