//! Reads of three times more data than the page cache can hold.

use std::fs;
use std::hint::black_box;

use anyhow::Result;

use super::Taken;
use crate::crew::Limit;
use crate::engines::Engine;
use crate::entries::Entries;
use crate::load::Measure;
use crate::trial::{Trial, VERIFIED_VALUES, phase};
use crate::{files, process};

/// However small the data is scaled, the rest of the machine keeps this much.
const LEAST_LEFT_BYTES: u64 = 768 << 20;

pub fn run<E: Engine>(trial: &Trial) -> Result<Taken> {
    let (workloads, keys) = (&trial.workloads, trial.load.dataset.keys);
    let db: E = trial.open()?;
    trial.fill(&db)?;
    db.settle()?;
    db.close()?;
    files::evict(trial.dir)?;

    // If memory runs out, this process should be the one to go.
    fs::write("/proc/self/oom_score_adj", "1000")?;
    let left_bytes = (workloads.entries.live_bytes() / 3).max(LEAST_LEFT_BYTES);
    let ballast_bytes = process::available_bytes()?.saturating_sub(left_bytes);
    let _ballast = black_box(vec![1_u8; ballast_bytes as usize]);

    let db: E = trial.open()?;
    // Enough to fill that memory.
    workloads.get(&db, Limit::Ops(keys / 10))?;
    let get = phase(|| workloads.get(&db, Limit::Ops(keys / 30)))?;
    let scan = phase(|| workloads.scan(&db, Limit::Ops(keys / 2000)))?;
    workloads.verify(&db, VERIFIED_VALUES)?;
    db.close()?;
    Ok(vec![(Measure::Get, get), (Measure::Scan, scan)])
}
