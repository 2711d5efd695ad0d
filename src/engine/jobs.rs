//! The background jobs. Each sleeps without a timer while it has nothing to do.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use JobKind::*;
use parking_lot::Mutex;

use super::Engine;
use super::keeper::Watch;
use crate::replication::Role;
use crate::resources::Job;
use crate::{Error, ErrorKind, Level, Resources, Result};

/// One of a database's background jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobKind {
    /// Keeps ahead of and behind the writers.
    Pages,
    /// Makes segments, syncs, and watches the time.
    Log,
    /// Removes the keys that are due.
    Expiry,
    /// Checkpoints, merges and reclaims.
    Index,
    /// Drops the keys that a space's rules do not want.
    Filter,
}

pub struct Jobs {
    pub pages: Job,
    pub log: Job,
    pub expiry: Job,
    pub index: Job,
    pub filter: Job,
    /// Whether a test takes their steps, in place of threads.
    pub is_stepped: bool,
    watch: Mutex<Watch>,
    has_reported_failure: AtomicBool,
}

impl Jobs {
    pub fn new(resources: &Resources, is_stepped: bool) -> Self {
        let (prompt, heavy) = (&resources.prompt_pool, &resources.heavy_pool);
        Self {
            pages: prompt.job(),
            log: prompt.job(),
            expiry: prompt.job(),
            index: heavy.job(),
            filter: heavy.job(),
            is_stepped,
            watch: Watch::new(Duration::ZERO).into(),
            has_reported_failure: false.into(),
        }
    }

    /// Waits for running steps, and runs no more.
    pub fn cancel(&self) {
        let jobs = [&self.filter, &self.expiry, &self.pages, &self.log, &self.index];
        jobs.into_iter().for_each(Job::cancel);
    }
}

impl Engine {
    pub(super) fn start_jobs(self: &Arc<Self>) -> Result<()> {
        *self.jobs.watch.lock() = Watch::new(self.tick());
        if self.jobs.is_stepped {
            return Ok(());
        }
        let Jobs { pages, log, expiry, index, filter, .. } = &self.jobs;
        let jobs = [(pages, Pages), (log, Log), (expiry, Expiry), (filter, Filter), (index, Index)];
        jobs.into_iter().try_for_each(|(job, kind)| {
            let engine = self.clone();
            job.start(move || engine.step(kind))
                .map_err(|cause| Error::io("start a thread for", self.folder.path(), cause))
        })
    }

    /// Runs one step of a job. Returns how soon it should run again, unless it is woken.
    pub fn step(&self, kind: JobKind) -> Option<Duration> {
        let again = self.run_step(|| match kind {
            Pages => self.pages_step(),
            Log => self.log_step(&mut self.jobs.watch.lock()),
            Expiry | Filter if self.role() == Role::Backup => Ok(None),
            Expiry | Filter if self.lacks_backups()? => Ok(Some(self.tick())),
            Expiry => self.expiry_step(u64::MAX),
            Filter => self.filter_step(),
            Index => self.index_step(),
        });
        if kind == Index {
            self.events.emit_deferred();
            if let Err(failure) = self.folder.check_sound()
                && !self.jobs.has_reported_failure.swap(true, Relaxed)
            {
                self.wake_feeds();
                self.report(Level::Error, &failure);
            }
        }
        again
    }

    pub(super) fn tick(&self) -> Duration {
        Duration::from_millis(self.sizes.tick_ms)
    }

    /// Runs one step. A failure that leaves the disk in a known state is tried again later.
    fn run_step(&self, step: impl FnOnce() -> Result<Option<Duration>>) -> Option<Duration> {
        self.check_open().and_then(|()| self.folder.check_sound()).ok()?;
        let error = match self.catching_panics(step) {
            Ok(again) => return again,
            Err(error) => error,
        };
        self.check_open().and_then(|()| self.folder.check_sound()).ok()?;
        // It has just been demoted.
        (error.kind() != ErrorKind::ReadOnly).then_some(())?;
        let will_pass = error.kind() != ErrorKind::Corrupt;
        self.report(if will_pass { Level::Warn } else { Level::Error }, &error);
        will_pass.then(|| self.tick())
    }

    pub(super) fn catching_panics<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_unwind(AssertUnwindSafe(work))
            .unwrap_or_else(|panic| Err(self.folder.fail(Error::from_panic(&*panic))))
    }

    pub(super) fn report(&self, level: Level, error: &Error) {
        self.metrics.background_error();
        self.events.emit(level, &error.to_string());
    }
}
