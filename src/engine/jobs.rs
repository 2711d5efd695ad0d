//! The background jobs. Each sleeps without a timer while it has nothing to do.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use super::keeper::Watch;
use crate::resources::Job;
use crate::{Error, ErrorKind, Level, Resources, Result};

pub struct Jobs {
    /// Keeps ahead of and behind the writers, and watches the time.
    pub log: Job,
    pub expiry: Job,
    /// Checkpoints, merges and reclaims.
    pub index: Job,
    pub filter: Job,
}

impl Jobs {
    pub fn new(resources: &Resources) -> Self {
        let (prompt, heavy) = (&resources.prompt_pool, &resources.heavy_pool);
        Self { log: prompt.job(), expiry: prompt.job(), index: heavy.job(), filter: heavy.job() }
    }

    /// Waits for running steps, and runs no more.
    pub fn cancel(&self) {
        [&self.filter, &self.expiry, &self.log, &self.index].into_iter().for_each(Job::cancel);
    }
}

impl Engine {
    pub(super) fn start_jobs(self: &Arc<Self>) -> Result<()> {
        let mut watch = Watch::new(self.tick());
        self.start_job(&self.jobs.log, move |engine| {
            engine.run_step(|| engine.log_step(&mut watch))
        })?;
        self.start_job(&self.jobs.expiry, |engine| {
            engine.run_step(|| engine.expiry_step(u64::MAX))
        })?;
        self.start_job(&self.jobs.filter, |engine| engine.run_step(|| engine.filter_step()))?;
        let mut has_reported = false;
        self.start_job(&self.jobs.index, move |engine| {
            engine.events.emit_deferred();
            let again = engine.run_step(|| engine.index_step());
            if let Err(failure) = engine.folder.check_sound()
                && !std::mem::replace(&mut has_reported, true)
            {
                engine.wake_feeds();
                engine.report(Level::Error, &failure);
            }
            again
        })
    }

    fn start_job(
        self: &Arc<Self>,
        job: &Job,
        mut step: impl FnMut(&Self) -> Option<Duration> + Send + 'static,
    ) -> Result<()> {
        let engine = self.clone();
        job.start(move || step(&engine))
            .map_err(|cause| Error::io("start a thread for", self.folder.path(), cause))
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
