//! The thread that expires the rows of a database's open tables.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI64};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use event_listener::{Event, Listener};

use super::catalog::Catalog;
use super::layout::NEVER;
use super::store::{self, Store};
use crate::{Error, ErrorKind, Result};

/// Deadlines that are close together share a commit.
const MIN_PAUSE_MS: i64 = 5;
/// The system's clock may step forward, which no timer notices.
const MAX_PAUSE_MS: i64 = 30_000;
const RETRY_MS: i64 = 500;

/// When the sweeper must next look.
#[derive(Default)]
pub struct Alarm {
    at: AtomicI64,
    moved: Event,
}

impl Alarm {
    pub fn ring_by(&self, time: i64) {
        if self.at.fetch_min(time, SeqCst) > time {
            self.wake();
        }
    }

    pub fn wake(&self) {
        self.moved.notify(usize::MAX);
    }
}

/// The thread runs until the last handle on a table drops this, or the database closes.
pub struct Sweeper {
    catalog: Arc<Catalog>,
    is_stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
    process: u32,
}

impl Sweeper {
    pub fn start(catalog: Arc<Catalog>) -> Result<Self> {
        let is_stopped = Arc::<AtomicBool>::default();
        let (shared, flag) = (catalog.clone(), is_stopped.clone());
        // It fails only once the database is closed.
        let work = move || _ = run(&shared, &flag);
        let spawn = || thread::Builder::new().name("neap-tables".into()).spawn(work);
        let thread = (!catalog.db.is_read_only()).then(spawn).transpose();
        let thread = thread.map_err(|cause| {
            Error::new(ErrorKind::Io, format!("cannot start a thread for tables: {cause}"))
        })?;
        Ok(Self { catalog, is_stopped, thread, process: std::process::id() })
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            // A forked child has no such thread, and the parent's may have held any lock.
            return std::mem::forget(self.thread.take());
        }
        self.is_stopped.store(true, SeqCst);
        self.catalog.alarm.wake();
        // The thread holds the database, which should close as the user's last handle goes.
        if let Some(thread) = self.thread.take().filter(|_| !crate::in_callback()) {
            let _ = thread.join();
        }
    }
}

fn run(catalog: &Catalog, is_stopped: &AtomicBool) -> Result<()> {
    let (alarm, mut is_behind) = (&catalog.alarm, false);
    loop {
        let moved = alarm.moved.listen();
        let (at, now) = (alarm.at.load(SeqCst), store::now(&catalog.db)?);
        if is_stopped.load(SeqCst) {
            return Ok(());
        } else if at == NEVER {
            moved.wait();
        } else if at > now {
            moved.wait_timeout(pause(at - now));
        } else {
            if !is_behind {
                thread::sleep(pause(MIN_PAUSE_MS));
            }
            alarm.at.store(NEVER, SeqCst);
            let next = catalog.open_stores().iter().map(|store| store.tend(now)).min();
            is_behind = next.is_some_and(|next| next <= now);
            alarm.ring_by(next.unwrap_or(NEVER));
        }
    }
}

fn pause(ms: i64) -> Duration {
    Duration::from_millis(ms.min(MAX_PAUSE_MS).unsigned_abs())
}

impl Store {
    /// Does one step of what is due, and returns when there will be more. `now` is a recent time.
    fn tend(&self, now: i64) -> i64 {
        // A table that is being redefined must not hold up the others.
        let Some(_shared) = self.writing.try_read() else { return now + MIN_PAUSE_MS };
        let Ok(layout) = self.layout() else { return NEVER };
        let step = || {
            let now = self.now()?;
            // First, since on a full disk it may be what lets the sweep succeed.
            let trimmed = (self.trim_at.load(SeqCst) <= now).then(|| self.trim(&layout, now));
            let next = self.sweep(&layout, now)?;
            trimmed.transpose().map(|_| next.min(self.trim_at.load(SeqCst)))
        };
        let outcome: Result<i64> = match step() {
            // Only a primary expires rows, and the catalog hears when the database becomes one.
            Err(error) if error.kind() == ErrorKind::ReadOnly => Ok(NEVER),
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => Ok(now + RETRY_MS),
            outcome => outcome,
        };
        let failure = outcome.clone().err().filter(|error| error.kind() != ErrorKind::Closed);
        let before = std::mem::replace(&mut *self.failure.lock(), failure.clone());
        if let Some(error) = failure.filter(|_| before.is_none()) {
            log::warn!(target: "neap", "the rows of {:?} cannot expire: {error}", self.name);
            self.news.notify(usize::MAX);
        }
        outcome.unwrap_or(now + RETRY_MS)
    }
}
