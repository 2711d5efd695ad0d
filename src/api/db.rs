//! The database.

use std::fmt;
use std::ops::{ControlFlow, Deref};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::layer::Layers;
use super::{Batch, Layer, Snapshot, Space, Transaction};
use crate::engine::{Engine, JobKind};
use crate::metrics::{Call, Holder, Task, Token};
use crate::striped::Striped;
use crate::{
    Collector, Durability, Error, ErrorKind, Feed, Linking, Options, Progress, Result,
    SpaceOptions, Usage, event, maintenance,
};

/// An open database. Clones are handles on the same one, and any thread may use them.
///
/// It closes at [`close`](Self::close), or when the last handle on it or on any of its spaces,
/// snapshots, iterators and batches is dropped.
#[derive(Clone)]
pub struct Db(Arc<Striped<Handle>>);

#[derive(Clone)]
struct Handle {
    engine: Arc<Engine>,
    layers: Arc<Layers>,
    _owner: Arc<Owner>,
}

impl Deref for Handle {
    type Target = Arc<Engine>;

    #[inline]
    fn deref(&self) -> &Arc<Engine> {
        &self.engine
    }
}

/// Background threads hold the engine too, so this is what knows when the users have gone.
struct Owner(Arc<Engine>);

impl Drop for Owner {
    fn drop(&mut self) {
        let engine = self.0.clone();
        if engine.is_forked() {
            // The parent's threads may have held any lock at the fork.
            std::mem::forget(engine);
        } else if event::in_callback() {
            // Closing waits for the thread that runs the callback.
            let _ = std::thread::Builder::new().spawn(move || engine.close());
        } else {
            let _ = engine.close();
        }
    }
}

impl Db {
    /// Opens the database in the directory `path`, and recovers it if it was not closed.
    ///
    /// Only one opener at a time may write. Any number may [read](Options::read_only) beside it.
    pub fn open(path: impl AsRef<Path>, options: Options) -> Result<Self> {
        let engine = Engine::open(path.as_ref(), options)?;
        let _owner = Owner(engine.clone()).into();
        Ok(Self(Striped::new(Handle { engine, layers: Arc::default(), _owner })))
    }

    #[inline]
    pub(crate) fn engine(&self) -> &Engine {
        &self.0
    }

    /// A clone that is cheap to make and drop while other threads do the same.
    #[inline]
    pub(super) fn hold(&self) -> Self {
        Self(self.0.hold())
    }

    /// Counts an open snapshot or iterator.
    #[inline]
    pub(super) fn count_reader(&self, holder: Holder) -> Token {
        self.engine().metrics.counters.tally().open(holder)
    }

    #[inline]
    pub(super) fn check_owns(&self, other: &Db, what: &str) -> Result<()> {
        if std::ptr::eq(self.engine(), other.engine()) {
            return Ok(());
        }
        Err(Error::invalid(format!("{what} belongs to another database")))
    }

    /// The space called `name`, which is created if it is missing.
    pub fn space(&self, name: &str) -> Result<Space> {
        self.space_with(name, SpaceOptions::new())
    }

    /// The space called `name`. Creating it or changing its options is a synced commit, whatever
    /// the durability.
    pub fn space_with(&self, name: &str, options: SpaceOptions) -> Result<Space> {
        Ok(Space::new(self.clone(), self.engine().open_space(name, &options)?))
    }

    /// The names of all spaces, in order.
    pub fn space_names(&self) -> Result<Vec<String>> {
        self.engine().space_names()
    }

    /// Removes a space and its data, in a synced commit. Its handles then give
    /// [`SpaceDropped`](crate::ErrorKind::SpaceDropped), even if the name is used again.
    /// Snapshots and iterators from before go on reading it.
    pub fn drop_space(&self, name: &str) -> Result<()> {
        self.engine().drop_space(name)
    }

    /// Applies all of `batch` or none of it, and returns the commit's sequence number.
    /// An empty batch commits nothing, and returns the number of the last commit.
    pub fn commit(&self, batch: &Batch) -> Result<u64> {
        self.commit_with(batch, self.engine().durability)
    }

    /// As [`commit`](Self::commit), with a durability of its own. A synced commit also makes all
    /// earlier ones durable.
    pub fn commit_with(&self, batch: &Batch, durability: Durability) -> Result<u64> {
        let engine = self.engine();
        let Some(owner) = batch.db() else {
            let last = engine.last_visible()?;
            return if durability == Durability::Synced {
                engine.sync().map(|()| last)
            } else {
                Ok(last)
            };
        };
        engine.check_open()?;
        self.check_owns(owner, "the batch")?;
        engine.metrics.counters.call(Call::Commit, |tally| {
            let result = batch.commit(engine, durability);
            if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Conflict) {
                tally.conflicted();
            }
            result
        })
    }

    /// The database as it is now, for any number of reads across its spaces.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.engine().metrics.counters.call(Call::Snapshot, |_| Snapshot::new(self))
    }

    /// Begins an optimistic transaction.
    pub fn transaction(&self) -> Result<Transaction> {
        Transaction::new(self)
    }

    /// The changes of the commits after `sequence`, such as a snapshot's. Those from before the
    /// feed was opened are there only as far as the log still holds them.
    pub fn changes_after(&self, sequence: u64) -> Result<Feed> {
        Feed::after(self, sequence)
    }

    /// The changes that the consumer `name` has not [acknowledged](Feed::acknowledge). The log is
    /// kept for it across restarts, until it is removed. A new one starts at the last commit.
    pub fn consumer(&self, name: &str) -> Result<Feed> {
        Feed::consumer(self, name)
    }

    /// The name of each consumer, in order, with the last commit that it has acknowledged.
    pub fn consumers(&self) -> Result<Vec<(String, u64)>> {
        self.engine().consumers()
    }

    /// Forgets a consumer, and keeps no more log for it.
    pub fn remove_consumer(&self, name: &str) -> Result<()> {
        self.engine().move_consumer(name, None)
    }

    /// Makes every write that has returned durable. On a primary it waits until all are confirmed.
    pub fn sync(&self) -> Result<()> {
        self.engine().metrics.counters.call(Call::Sync, |_| self.engine().sync())
    }

    /// Syncs, and adds every write so far to the index on disk, so that the next open need not
    /// replay it. This also happens by itself.
    pub fn checkpoint(&self) -> Result<()> {
        self.engine().checkpoint()
    }

    /// Does now, and waits for, the background work that an idle database would do: after a bulk
    /// load, this gives the fastest reads at once.
    pub fn settle(&self) -> Result<()> {
        self.engine().settle()
    }

    /// Expires what is due, runs the filters, and gives back every dead byte that no reader holds.
    /// This happens by itself too, but only where it is worth the copying.
    pub fn reclaim(&self) -> Result<()> {
        self.engine().reclaim()
    }

    /// The bytes of all its files but the manifest and its copy.
    pub fn usage(&self) -> Result<Usage> {
        let usage = self.engine().usage()?.into_values().sum();
        Ok(Usage { reserved_bytes: self.engine().folder.reserved_bytes()? as u64, ..usage })
    }

    /// Checks every checksum, and the index against the log, while writes go on. If anything is
    /// wrong, the error is [`Corrupt`](crate::ErrorKind::Corrupt) and lists a problem on each line.
    pub fn verify(&self) -> Result<()> {
        self.verify_with(|_| ControlFlow::Continue(()))
    }

    /// As [`verify`](Self::verify). `progress` can stop it with
    /// [`Cancelled`](crate::ErrorKind::Cancelled).
    pub fn verify_with(&self, mut progress: impl FnMut(Progress) -> ControlFlow<()>) -> Result<()> {
        let _timer = self.engine().metrics.time(Task::Verify);
        maintenance::verify(self.engine(), &mut progress)
    }

    /// Makes the directory `path` a durable copy of the database as it is now, while writes go on.
    /// Returns the number of the last commit in it.
    ///
    /// The directory must be missing, empty, or an earlier backup of this database that has not
    /// been written to. That is brought up to date, and stays whole if the call fails. A first
    /// backup that fails cannot be opened, and may be made again.
    pub fn backup(&self, path: impl AsRef<Path>) -> Result<u64> {
        self.backup_with(path, Linking::default(), |_| ControlFlow::Continue(()))
    }

    /// As [`backup`](Self::backup). `progress` can stop it with
    /// [`Cancelled`](crate::ErrorKind::Cancelled).
    pub fn backup_with(
        &self,
        path: impl AsRef<Path>,
        linking: Linking,
        mut progress: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<u64> {
        let _timer = self.engine().metrics.time(Task::Backup);
        maintenance::backup(self.engine(), path.as_ref(), linking, &mut progress)
    }

    /// The database's metrics, to register with Prometheus or to print.
    pub fn metrics(&self) -> Result<Collector> {
        Collector::new(&self.0)
    }

    /// Whether it was opened [read-only](Options::read_only).
    pub fn is_read_only(&self) -> bool {
        self.engine().read_only
    }

    /// The time by which it judges deadlines, to the millisecond.
    pub fn now(&self) -> Result<SystemTime> {
        self.engine().check_open()?;
        Ok(SystemTime::UNIX_EPOCH + Duration::from_millis(self.engine().clock.now()))
    }

    /// The database's one `L`, which comes from `make` unless somebody still holds it. `make` must
    /// not call the database.
    pub fn layer<L: Layer>(&self, make: impl FnOnce() -> L) -> Result<Arc<L>> {
        self.engine().check_open()?;
        Ok(self.0.handle().layers.get_or(make))
    }

    pub(crate) fn tell_layers(&self) {
        self.0.handle().layers.tell_of_change();
    }

    /// Runs one step of a job of a [stepped](Options::stepped) database.
    #[doc(hidden)]
    pub fn step(&self, job: JobKind) {
        self.engine().step(job);
    }

    /// Syncs, checkpoints and releases the directory. From then on every handle gives
    /// [`Closed`](crate::ErrorKind::Closed), and [pinned](crate::Pinned) values stay valid.
    /// Closing again does nothing.
    pub fn close(&self) -> Result<()> {
        let result = self.engine().close();
        if self.engine().check_open().is_err() && !self.engine().is_forked() {
            self.0.handle().layers.close();
        }
        result
    }
}

impl fmt::Debug for Db {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Db").field(&self.engine().folder.path()).finish()
    }
}
