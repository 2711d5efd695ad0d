//! What can be chosen when opening a database or a space, by method or as text.

mod space;
mod text;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub use space::{Compression, SpaceOptions};

use crate::clock::TimeSource;
use crate::disk::{Disk, SystemDisk};
use crate::event::{Event, Listener};
use crate::sizes::Sizes;
use crate::{Error, Resources, Result};
use text::settings;

/// What has happened to a write by the time it returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Durability {
    /// It is on disk. Concurrent writers share syncs.
    #[default]
    Synced,
    /// It survives the death of the process, and reaches the disk within a second or at
    /// [`Db::sync`](crate::Db::sync).
    Buffered,
}

/// How stored files are read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReadMode {
    /// Through memory mappings. A media error under one raises `SIGBUS`.
    #[default]
    Mapped,
    /// With `pread` and `pwrite` alone: slower, but a media error is an [`Io`](crate::ErrorKind::Io)
    /// error.
    Pread,
}

/// Whether a database takes part in [replication](crate::replication).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Replication {
    /// It stands alone.
    #[default]
    Off,
    /// On a primary, a write returns and is read only once it has been confirmed.
    Synchronous,
    /// A primary does not wait for its backups, so a failover may lose its last writes.
    Asynchronous,
}

/// How to open a database.
///
/// ```
/// use neap::{Durability, Options};
///
/// let by_method = Options::new().durability(Durability::Buffered).memory_budget(512 << 20);
/// let as_text: Options = "durability=buffered,memory_budget=512MiB".parse()?;
/// # Ok::<(), neap::Error>(())
/// ```
#[derive(Clone)]
pub struct Options {
    pub(crate) create: bool,
    pub(crate) read_only: bool,
    pub(crate) durability: Durability,
    pub(crate) read_mode: ReadMode,
    pub(crate) memory_budget: Option<usize>,
    pub(crate) feed_retention: usize,
    pub(crate) replication: Replication,
    pub(crate) confirm_timeout: Duration,
    pub(crate) resources: Option<Resources>,
    pub(crate) listener: Option<Listener>,
    pub(crate) sizes: Sizes,
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) time: TimeSource,
    pub(crate) is_stepped: bool,
    /// Set by a repair, for the database that it is filling.
    pub(crate) is_unfinished: bool,
}

impl Options {
    /// The defaults: create if missing, synced writes, mapped reads, 256 MiB of memory.
    pub fn new() -> Self {
        Self {
            create: true,
            read_only: false,
            durability: Durability::default(),
            read_mode: ReadMode::default(),
            memory_budget: None,
            feed_retention: 4 << 30,
            replication: Replication::Off,
            confirm_timeout: Duration::from_secs(5),
            resources: None,
            listener: None,
            sizes: Sizes::default(),
            disk: Arc::new(SystemDisk),
            time: Arc::new(SystemTime::now),
            is_stepped: false,
            is_unfinished: false,
        }
    }

    /// Whether a missing or empty directory becomes a new database. Its parent must exist.
    pub fn create(self, create: bool) -> Self {
        Self { create, ..self }
    }

    /// Whether to refuse writes and change nothing on disk. The database is then seen as it was at
    /// one moment of opening, whatever a writer does meanwhile.
    pub fn read_only(self, read_only: bool) -> Self {
        Self { read_only, ..self }
    }

    /// The durability of writes that do not name their own.
    pub fn durability(self, durability: Durability) -> Self {
        Self { durability, ..self }
    }

    /// How stored files are read.
    pub fn read_mode(self, read_mode: ReadMode) -> Self {
        Self { read_mode, ..self }
    }

    /// The most heap that the database should use, whatever its size.
    pub fn memory_budget(self, bytes: usize) -> Self {
        Self { memory_budget: Some(bytes), ..self }
    }

    /// How much log is kept for a [`Feed`](crate::Feed) that lags, before it is told that it fell
    /// behind. The default is 4 GiB.
    pub fn feed_retention(self, bytes: usize) -> Self {
        Self { feed_retention: bytes, ..self }
    }

    /// With anything but `Off` it opens as a backup, until it is [promoted](crate::Db::promote).
    pub fn replication(self, replication: Replication) -> Self {
        Self { replication, ..self }
    }

    /// How long a primary's write waits to be confirmed, before it fails with
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown). The default is five seconds.
    pub fn confirm_timeout(self, timeout: Duration) -> Self {
        Self { confirm_timeout: timeout, ..self }
    }

    /// Shares a memory budget and background threads with other databases, in place of
    /// [`memory_budget`](Self::memory_budget).
    pub fn resources(self, resources: &Resources) -> Self {
        Self { resources: Some(resources.clone()), ..self }
    }

    /// Calls `listener`, on any thread, with each event that also goes to the `log` crate.
    /// It may read the database; writing, syncing and closing are refused.
    pub fn on_event(self, listener: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Arc::new(listener)), ..self }
    }

    #[doc(hidden)]
    pub fn sizes(self, sizes: Sizes) -> Self {
        Self { sizes, ..self }
    }

    #[doc(hidden)]
    pub fn disk(self, disk: Arc<dyn Disk>) -> Self {
        Self { disk, ..self }
    }

    /// Starts no threads, and leaves background work to `Db::step`.
    #[doc(hidden)]
    pub fn stepped(self) -> Self {
        Self { is_stepped: true, ..self }
    }

    #[doc(hidden)]
    pub fn clock(self, now: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        Self { time: Arc::new(now), ..self }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("create", &self.create)
            .field("read_only", &self.read_only)
            .field("durability", &self.durability)
            .field("read_mode", &self.read_mode)
            .field("memory_budget", &self.memory_budget)
            .field("replication", &self.replication)
            .finish_non_exhaustive()
    }
}

impl FromStr for Options {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        use {Durability::*, ReadMode::*, Replication::*};
        settings(text)?.into_iter().try_fold(Self::new(), |options, setting| {
            Ok(match setting.name {
                "create" => options.create(setting.flag()?),
                "read_only" => options.read_only(setting.flag()?),
                "durability" => options
                    .durability(setting.one_of([("synced", Synced), ("buffered", Buffered)])?),
                "read_mode" => {
                    options.read_mode(setting.one_of([("mapped", Mapped), ("pread", Pread)])?)
                }
                "memory_budget" => options.memory_budget(setting.bytes()?),
                "feed_retention" => options.feed_retention(setting.bytes()?),
                "replication" => options.replication(setting.one_of([
                    ("off", Off),
                    ("sync", Synchronous),
                    ("async", Asynchronous),
                ])?),
                "confirm_timeout" => {
                    options.confirm_timeout(setting.duration()?.unwrap_or(Duration::MAX))
                }
                _ => Err(setting.unknown(
                    "confirm_timeout, create, durability, feed_retention, memory_budget, \
                     read_mode, read_only, replication",
                ))?,
            })
        })
    }
}
