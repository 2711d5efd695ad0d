//! Closing: stop the work, leave nothing to replay, and let go of the directory.

use super::{Engine, state};
use crate::index::policy::Pace;
use crate::manifest::Manifest;
use crate::{ErrorKind, Level, Result, event};

impl Engine {
    /// Closes the database. Later calls wait for the first and then do nothing.
    pub fn close(&self) -> Result<()> {
        if self.is_forked() {
            return Ok(());
        }
        event::refuse_in_callback()?;
        let _closing = self.closing.lock();
        if self.check_open().is_err() {
            return Ok(());
        }
        // A commit checks this under the commit lock, so none can follow the final sync.
        // So does a waiting feed.
        self.state.set(state::CLOSED);
        self.wake_feeds();
        self.jobs.cancel();

        let result = if self.read_only { Ok(()) } else { self.catching_panics(|| self.wind_up()) };
        self.release();
        self.events.emit_deferred();
        self.events.emit(Level::Info, "closed");
        result
    }

    fn wind_up(&self) -> Result<()> {
        self.seal_log_now()?;
        self.sync_log_and_mark()?;
        // Held through the sweep, which would take an index file in the making for a stray.
        let mut work = self.index_work.lock();
        if self.is_backup_copy()? {
            return Ok(());
        }
        let checkpoint = |work: &mut _| {
            self.checkpoint_all(work, Pace::Busy).and_then(|()| self.store_time_floor())
        };
        match self.with_reserve(&mut work, checkpoint) {
            // Every commit is safe in the log, and the next open will replay it.
            Err(error) if error.kind() == ErrorKind::NoSpace => self.report(Level::Warn, &error),
            result => result?,
        }
        // Readers that still hold a removed file keep their mappings of it.
        self.with_manifest(|manifest| manifest.sweep(&self.folder))?;
        self.fit_reserve()
    }

    /// A read may have seen a deadline pass since the last checkpoint, with nothing logged.
    fn store_time_floor(&self) -> Result<()> {
        self.with_manifest(|manifest| match self.clock.floor() {
            time_floor if time_floor != manifest.time_floor => {
                manifest.replace(Manifest { time_floor, ..manifest.clone() }, &self.folder)
            }
            _ => Ok(()),
        })
    }

    /// Lets go of threads, memory, files and the lock, once no running call can touch the disk.
    pub(super) fn release(&self) {
        self.jobs.cancel();
        self.replica.release();
        let pass = self.filtering.lock().take();
        let work = self.index_work.lock();
        let writer = self.writer.lock().take();
        self.end_syncing();
        let version = self.version.swap(None);
        drop((writer, std::mem::take(&mut *self.supply.lock()), self.manifest.lock().take()));
        self.folder.release();
        drop((work, pass));
        version
            .iter()
            .flat_map(|version| version.user_spaces())
            .for_each(|space| space.info.forget_callbacks());
    }
}
