//! Overwrites and deletes on Neap for a long time, and fails unless its costs stay level.

mod ledger;
mod readings;

use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};

use self::ledger::Ledger;
use self::readings::Reading;
use crate::crew::{Crew, Limit, SHARE_OPS};
use crate::dataset::{Dataset, KeyShape, mix};
use crate::engines::{Client, Durability, Engine, Neap};
use crate::{child, files, process};

const DATASET: Dataset =
    Dataset { keys: 1_000_000, value_bytes: ledger::MAX_VALUE_BYTES, shape: KeyShape::Hash };
const CREW: Crew = Crew { threads: 2, share_ops: SHARE_OPS, buffer_bytes: ledger::MAX_VALUE_BYTES };
/// A soak of fewer minutes has shorter periods, so that each quarter still has several.
const MIN_PERIODS: u32 = 20;
const SAMPLES_PER_PERIOD: u32 = 60;

pub fn run(parent: &Path, minutes: u32, scale: f64) -> Result<()> {
    let scratch = files::scratch(parent)?;
    let (dir, dataset) = (scratch.path(), DATASET.scaled(scale));
    let periods = minutes.max(MIN_PERIODS);
    let period = Duration::from_secs(60).mul_f64(scale) * minutes / periods;
    let (ledger, every_key) = (Ledger::new(dataset), Limit::Ops(dataset.keys));

    let db = Neap::open(dir, Durability::Buffered)?;
    CREW.each(&db, every_key, |client, buffer, number| ledger.change(&db, client, buffer, number))?;
    readings::print_header();
    let mut readings = Vec::new();
    for ordinal in 1..=periods {
        let seed = mix(ordinal.into());
        let reading = watch(dir, period / SAMPLES_PER_PERIOD, || {
            CREW.each(&db, Limit::Time(period), |client, buffer, op| {
                ensure!(!child::interrupted(), "interrupted");
                let number = dataset.pick_number(seed.wrapping_add(op));
                match op % 2 {
                    0 => ledger.check(client, buffer, number),
                    _ => ledger.change(&db, client, buffer, number),
                }
            })
        })?;
        reading.print(period * ordinal);
        readings.push(reading);
    }
    db.close()?;

    let db = Neap::open(dir, Durability::Buffered)?;
    CREW.each(&db, every_key, |client, buffer, number| ledger.check(client, buffer, number))?;
    let (found, live) = (db.client()?.count()?, ledger.live_keys());
    ensure!(found == live, "a scan gave {found} keys, and {live} are live");
    db.close()?;
    println!("\nAfter a reopen all {} keys are right, {live} of them live.\n", dataset.keys);
    readings::judge(&readings)
}

/// Samples disk use and memory while `work` runs, since both rise and fall within a period.
fn watch(
    dir: &Path,
    interval: Duration,
    work: impl FnOnce() -> Result<f64> + Send,
) -> Result<Reading> {
    thread::scope(|scope| {
        // The channel closes when the work ends, which cuts the last wait short.
        let (working, ended) = mpsc::channel::<()>();
        let worker = scope.spawn(move || {
            let _working = working;
            work()
        });
        let (mut samples, mut disk_bytes, mut heap_bytes) = (0.0, 0.0, 0.0);
        while samples == 0.0 || ended.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
            samples += 1.0;
            disk_bytes += files::disk_bytes(dir)? as f64;
            heap_bytes += process::heap_bytes()? as f64;
        }
        let rate = worker.join().expect("a thread panicked")?;
        Ok(Reading([rate, disk_bytes / samples, heap_bytes / samples]))
    })
}
