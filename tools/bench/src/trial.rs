//! One engine on one load: fills a database, then takes the measures asked for.
//! A trial has a process to itself, so the kernel's counters describe it alone.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use crate::crew::Limit;
use crate::dataset::Dataset;
use crate::engines::{Durability, Engine, MULTI_GET_KEYS};
use crate::figures::{Figure, Unit};
use crate::files;
use crate::process::{self, HeapWatch};
use crate::scenarios::Scenario;
use crate::workloads::Workloads;

const PHASE_TIME: Duration = Duration::from_millis(1500);
const MIN_PHASE_TIME: Duration = Duration::from_millis(50);
const WARM_ATTEMPTS: u32 = 3;
/// A warm phase may read this much from the disk: too little to move its figure.
pub const WARM_READ_BYTES: u64 = 1 << 20;
pub const VERIFIED_VALUES: u64 = 10_000;

/// How a database is filled.
#[derive(Clone, Copy, PartialEq)]
pub struct Load {
    pub dataset: Dataset,
    pub threads: usize,
    pub durability: Durability,
    pub batched: bool,
    /// Random overwrites that follow the fill.
    pub overwrites_per_key: u64,
    /// The writer ends with `kill -9`, and a second process takes the measures.
    pub killed: bool,
    /// Takes the place of the fill and all that follows it.
    pub scenario: Option<Scenario>,
}

impl Load {
    pub fn of(dataset: Dataset) -> Self {
        Self {
            dataset,
            threads: 2,
            durability: Durability::Buffered,
            batched: false,
            overwrites_per_key: 0,
            killed: false,
            scenario: None,
        }
    }
}

/// In the order taken, so that a measure does not disturb a later one on the same load.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Measure {
    Fill,
    PutTail,
    Written,
    Disk,
    Heap,
    Get,
    GetAbsent,
    Exists,
    Scan,
    Mixed,
    ReadBackHeap,
    Open,
    ColdGet,
    ColdMultiGet,
    ColdScan,
    // Only scenarios take these.
    Increment,
    PruneTime,
    Freed,
    MedianDelay,
    MaxDelay,
    Verify,
    Backup,
}

impl Measure {
    pub fn unit(self) -> Unit {
        match self {
            Self::PutTail | Self::Open | Self::PruneTime => Unit::Seconds,
            Self::MedianDelay | Self::MaxDelay => Unit::Seconds,
            Self::Written | Self::Disk | Self::Freed => Unit::Ratio,
            Self::Heap | Self::ReadBackHeap => Unit::Bytes,
            Self::Verify | Self::Backup => Unit::BytesPerSecond,
            _ => Unit::PerSecond,
        }
    }
}

pub struct Trial<'a> {
    pub dir: &'a Path,
    /// Already scaled.
    pub load: Load,
    pub scale: f64,
    pub workloads: Workloads,
    pub phase_time: Duration,
}

impl<'a> Trial<'a> {
    pub fn new(dir: &'a Path, mut load: Load, scale: f64) -> Self {
        load.dataset = load.dataset.scaled(scale);
        let workloads = Workloads::new(load.dataset, load.threads);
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
        let live_bytes = (keys * self.load.dataset.entry_bytes()) as f64;
        let user_bytes = live_bytes * (1 + self.load.overwrites_per_key) as f64;
        let wants_heap = measures.iter().any(|it| it.unit() == Unit::Bytes);
        let heap = wants_heap.then(HeapWatch::start);
        let peak_heap = || Ok(heap.as_ref().context("no heap watch")?.peak_bytes()? as f64);

        let db: E = self.open()?;
        let fill = phase(|| self.fill(&db))?;
        let put_tail = phase(|| self.overwrite(&db))?;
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
                Measure::Mixed => self.warm(|limit| workloads.mixed(&db, limit))?,
                _ => unreachable!("taken after the close"),
            });
        }
        db.close()?;

        // Cold phases are bounded by count: in a fixed time, a faster engine would warm more of
        // its files.
        let (cold_gets, cold_scans) = (keys / 20, keys / 1000);
        let cold_multi_gets = cold_gets.div_ceil(MULTI_GET_KEYS as u64);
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
        E::open(self.dir, self.load.durability)
    }

    fn fill(&self, db: &impl Engine) -> Result<f64> {
        let start = Instant::now();
        if self.load.batched {
            self.workloads.fill_in_batches(db)?;
        } else {
            self.workloads.fill(db)?;
        }
        db.sync()?;
        Ok(self.load.dataset.keys as f64 / start.elapsed().as_secs_f64())
    }

    /// Does the load's overwrites, and returns their 99.9th percentile in seconds.
    fn overwrite(&self, db: &impl Engine) -> Result<f64> {
        let puts = self.load.dataset.keys * self.load.overwrites_per_key;
        if puts == 0 {
            return Ok(f64::NAN);
        }
        let mut times = self.workloads.overwrite(db, puts)?;
        db.sync()?;
        let (_, tail, _) = times.select_nth_unstable((puts * 999 / 1000) as usize);
        Ok(tail.as_secs_f64())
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

    fn warm(&self, workload: impl Fn(Limit) -> Result<f64>) -> Result<Figure> {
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

pub fn phase(measure: impl FnOnce() -> Result<f64>) -> Result<Figure> {
    let read_before = process::read_bytes()?;
    let value = measure()?;
    let read_bytes = process::read_bytes()? - read_before;
    Ok(Figure { value, read_bytes, spoiled: false })
}
