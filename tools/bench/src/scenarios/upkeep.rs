//! Verifies a database at rest, and backs it up.

use std::time::Instant;

use anyhow::Result;

use super::Taken;
use crate::engines::{Durability, Extended};
use crate::entries::Entries;
use crate::figures::Figure;
use crate::files;
use crate::load::Measure;
use crate::trial::{Trial, VERIFIED_VALUES, WARM_READ_BYTES, phase};

pub fn run<E: Extended>(trial: &Trial) -> Result<Taken> {
    let workloads = &trial.workloads;
    let live_bytes = workloads.entries.live_bytes() as f64;
    let [source, backup, spare] = ["source", "backup", "spare"].map(|name| trial.dir.join(name));
    let db = E::open(&source, Durability::Buffered)?;
    workloads.fill(&db)?;
    db.sync()?;
    db.settle()?;

    let bytes_per_second = |job: &dyn Fn() -> Result<()>| -> Result<Figure> {
        files::warm(&source)?;
        let figure = phase(|| {
            let start = Instant::now();
            job()?;
            Ok(live_bytes / start.elapsed().as_secs_f64())
        })?;
        Ok(Figure { spoiled: figure.read_bytes > WARM_READ_BYTES, ..figure })
    };
    let verified = bytes_per_second(&|| db.verify())?;
    let backed_up = bytes_per_second(&|| db.back_up(&backup))?;
    db.close()?;

    let copy = E::open_backup(&backup, &spare)?;
    workloads.verify(&copy, VERIFIED_VALUES)?;
    copy.close()?;
    Ok(vec![(Measure::Verify, verified), (Measure::Backup, backed_up)])
}
