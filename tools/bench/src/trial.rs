//! One engine on one load: fills a database, then takes the measures asked for.
//! A trial has a process to itself, so the kernel's counters describe it alone.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::crew::Limit;
use crate::engines::{Engine, MULTI_GET_KEYS};
use crate::entries::{Entries, Plain};
use crate::figures::{Figure, Unit};
use crate::files;
use crate::load::{Load, Measure};
use crate::process::{self, HeapWatch};
use crate::workloads::{SCAN_VALUES, Workloads};

const PHASE_TIME: Duration = Duration::from_millis(1500);
const MIN_PHASE_TIME: Duration = Duration::from_millis(50);
pub const WARM_ATTEMPTS: u32 = 3;
/// A warm phase may read this much from the disk: too little to move its figure.
pub const WARM_READ_BYTES: u64 = 1 << 20;
pub const VERIFIED_VALUES: u64 = 10_000;
const SHORT_SCAN_VALUES: usize = 10;

pub struct Trial<'a, S = Plain> {
    pub dir: &'a Path,
    /// Already scaled.
    pub load: Load,
    pub scale: f64,
    pub workloads: Workloads<S>,
    pub phase_time: Duration,
}

impl<'a, S: Entries> Trial<'a, S> {
    pub fn new(dir: &'a Path, load: Load, scale: f64, entries: S) -> Self {
        let workloads = Workloads::new(entries, load.threads);
        let phase_time = PHASE_TIME.mul_f64(scale).clamp(MIN_PHASE_TIME, PHASE_TIME);
        Self { dir, load, scale, workloads, phase_time }
    }

    /// The first half of a killed load: fills, and dies without a sync or a close.
    pub fn fill_and_die<E: Engine>(&self) -> Result<()> {
        let db: E = self.open()?;
        self.workloads.fill(&db)?;
        // SAFETY: the call takes no pointer, and the signal goes to this process alone.
        unsafe { libc::raise(libc::SIGKILL) };
        bail!("survived SIGKILL")
    }

    /// Returns a figure for each measure. They must be sorted.
    pub fn run<E: Engine>(&self, measures: &[Measure]) -> Result<Vec<Figure>> {
        if self.load.killed {
            return Ok(vec![phase(|| self.time_open::<E>())?]);
        }
        let (workloads, keys) = (&self.workloads, self.load.dataset.keys);
        let live_bytes = workloads.entries.live_bytes() as f64;
        let user_bytes = live_bytes * (1 + self.load.overwrites_per_key) as f64;
        let wants_heap = measures.iter().any(|it| it.unit() == Unit::Bytes);
        let heap = wants_heap.then(HeapWatch::start);
        let peak_heap = || Ok(heap.as_ref().context("no heap watch")?.peak_bytes()? as f64);

        let db: E = self.open()?;
        let fill = phase(|| self.fill(&db))?;
        let [put_median, put_p99, put_tail] = self.overwrite(&db)?;
        if measures.iter().any(|it| *it > Measure::PutTail) {
            db.settle()?;
        }
        workloads.verify(&db, VERIFIED_VALUES)?;

        let mut figures = Vec::new();
        let (while_open, after_close) =
            measures.split_at(measures.partition_point(|it| *it < Measure::ReadBackHeap));
        for measure in while_open {
            figures.push(match measure {
                Measure::Fill => fill,
                Measure::PutMedian => put_median,
                Measure::PutP99 => put_p99,
                Measure::PutTail => put_tail,
                Measure::Written => phase(|| Ok(process::write_bytes()? as f64 / user_bytes))?,
                Measure::Disk => phase(|| Ok(files::disk_bytes(self.dir)? as f64 / live_bytes))?,
                Measure::Heap => phase(|| {
                    workloads.get(&db, Limit::Time(self.phase_time))?;
                    peak_heap()
                })?,
                Measure::Get => self.warm(|limit| workloads.get(&db, limit))?,
                Measure::GetAbsent => self.warm(|limit| workloads.get_absent(&db, limit))?,
                Measure::Exists => self.warm(|limit| workloads.exists(&db, limit))?,
                Measure::Scan => self.warm(|limit| workloads.scan(&db, limit))?,
                Measure::ShortScan => {
                    self.warm(|limit| workloads.scan_of::<SHORT_SCAN_VALUES, false>(&db, limit))?
                }
                Measure::ScanBack => {
                    self.warm(|limit| workloads.scan_of::<SCAN_VALUES, true>(&db, limit))?
                }
                Measure::SeekBack => self.warm(|limit| workloads.seek_back(&db, limit))?,
                Measure::MultiGet => self.warm(|limit| workloads.multi_get(&db, limit))?,
                Measure::SnapshotGet => self.warm(|limit| workloads.get_in_snapshot(&db, limit))?,
                Measure::Mixed => self.warm(|limit| workloads.mixed(&db, limit))?,
                _ => unreachable!("taken after the close"),
            });
        }
        db.close()?;

        // Cold phases are bounded by count: in a fixed time, a faster engine would warm more of
        // its files.
        let (cold_gets, cold_scans) = (keys / 20, keys / 1000);
        let cold_multi_gets = Limit::Ops(cold_gets.div_ceil(MULTI_GET_KEYS as u64));
        for measure in after_close {
            figures.push(match measure {
                Measure::ReadBackHeap => self.reopened(|db: &E| {
                    workloads.verify(db, keys)?;
                    peak_heap()
                })?,
                Measure::Open => phase(|| self.time_open::<E>())?,
                Measure::ColdGet => self.cold(|db: &E| workloads.get(db, Limit::Ops(cold_gets)))?,
                Measure::ColdMultiGet => {
                    self.cold(|db: &E| workloads.multi_get(db, cold_multi_gets))?
                }
                Measure::ColdScan => {
                    self.cold(|db: &E| workloads.scan(db, Limit::Ops(cold_scans)))?
                }
                _ => unreachable!("taken before the close"),
            });
        }
        Ok(figures)
    }

    pub fn open<E: Engine>(&self) -> Result<E> {
        E::open_with(self.dir, self.load.durability, self.load.feature)
    }

    pub fn fill(&self, db: &impl Engine) -> Result<f64> {
        rate_with_sync(db, self.load.dataset.keys, || match self.load.batched {
            true => self.workloads.fill_in_batches(db),
            false => self.workloads.fill(db),
        })
    }

    /// Does the load's overwrites, and returns their 50th, 99th and 99.9th percentiles in seconds.
    fn overwrite(&self, db: &impl Engine) -> Result<[Figure; 3]> {
        let puts = self.load.dataset.keys * self.load.overwrites_per_key;
        let mut times = Vec::new();
        let unmeasured = phase(|| {
            if puts > 0 {
                times = self.workloads.overwrite(db, puts)?;
                db.sync()?;
            }
            Ok(f64::NAN)
        })?;
        times.sort_unstable();
        Ok([500, 990, 999].map(|per_mille| match times.get(times.len() * per_mille / 1000) {
            Some(time) => Figure { value: time.as_secs_f64(), ..unmeasured },
            None => unmeasured,
        }))
    }

    /// The seconds until the last key written has been read, so that deferring work gains nothing.
    fn time_open<E: Engine>(&self) -> Result<f64> {
        let start = Instant::now();
        let db: E = self.open()?;
        self.workloads.verify(&db, 1)?;
        let seconds = start.elapsed().as_secs_f64();
        self.workloads.verify(&db, VERIFIED_VALUES)?;
        db.close()?;
        Ok(seconds)
    }

    pub fn warm(&self, workload: impl Fn(Limit) -> Result<f64>) -> Result<Figure> {
        let mut attempts = 0;
        loop {
            files::warm(self.dir)?;
            // Untimed, to fill the engine's own caches and page tables.
            workload(Limit::Time(self.phase_time / 3))?;
            let mut figure = phase(|| workload(Limit::Time(self.phase_time)))?;
            figure.spoiled = figure.read_bytes > WARM_READ_BYTES;
            attempts += 1;
            if !figure.spoiled || attempts == WARM_ATTEMPTS {
                return Ok(figure);
            }
            eprintln!(
                "  a warm phase read {} bytes from the disk; repeating it",
                figure.read_bytes
            );
        }
    }

    fn cold<E: Engine>(&self, workload: impl FnOnce(&E) -> Result<f64>) -> Result<Figure> {
        files::evict(self.dir)?;
        self.reopened(workload)
    }

    fn reopened<E: Engine>(&self, workload: impl FnOnce(&E) -> Result<f64>) -> Result<Figure> {
        let db = self.open()?;
        let figure = phase(|| workload(&db))?;
        db.close()?;
        Ok(figure)
    }
}

/// The rate of `ops` writes, with one final sync in their time.
pub fn rate_with_sync(
    db: &impl Engine,
    ops: u64,
    write: impl FnOnce() -> Result<f64>,
) -> Result<f64> {
    let start = Instant::now();
    write()?;
    db.sync()?;
    Ok(ops as f64 / start.elapsed().as_secs_f64())
}

pub fn phase(measure: impl FnOnce() -> Result<f64>) -> Result<Figure> {
    let read_before = process::read_bytes()?;
    let value = measure()?;
    let read_bytes = process::read_bytes()? - read_before;
    Ok(Figure { value, read_bytes, spoiled: false })
}
