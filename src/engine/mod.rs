//! The running database: what ties the log, the deltas and the index together.
//!
//! Locks are taken in this order: `catalog`; a replica's `changing`; `expiring`; `filtering`;
//! `index_work`; a replica's `term`; the lead of a sync; `writer`; `supply`; `manifest`; `positions`. Readers take none of them.

mod capture;
mod catalog;
mod checkpoint;
mod close;
mod commit;
mod consumers;
mod expiry;
mod filter;
mod filter_pace;
mod gathering;
mod head;
mod install;
mod jobs;
mod keeper;
mod mending;
mod open;
mod replica;
mod room;
mod shortage;
mod supply;
mod sync;
mod tidy;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::Instant;

use arc_swap::{ArcSwapOption, Guard};
use crossbeam_utils::CachePadded;
use parking_lot::{Condvar, Mutex};

pub use capture::Capture;
pub use filter::{Candidate, Verdict};
pub use head::Head;
pub use jobs::JobKind;
use replica::Duty;
pub use replica::{Footing, Term};

use crate::clock::{Clock, Deadline};
use crate::disk::{Disk, ProcessByte};
use crate::event::{self, Events};
use crate::folder::Folder;
use crate::id::Sequence;
use crate::log::Tail;
use crate::manifest::Manifest;
use crate::metrics::Metrics;
use crate::reclaim::Retired;
use crate::resources::Budget;
use crate::sizes::Sizes;
use crate::striped::Striped;
use crate::version::{SharedVersion, Version, VisibleMark};
use crate::{Durability, Error, ErrorKind, Result};

pub struct Engine {
    state: ProcessByte,
    /// The version that new reads use. `None` once closed.
    version: Arc<ArcSwapOption<Striped<Arc<Version>>>>,
    pub metrics: Metrics,
    pub folder: Arc<Folder>,
    pub durability: Durability,
    pub clock: Arc<Clock>,
    pub read_only: bool,
    /// The seam that backups are written through.
    pub disk: Arc<dyn Disk>,
    feed_retention: usize,
    sizes: Sizes,
    pub budget: Arc<Budget>,
    events: Events,

    /// The commit lock. `None` once closed.
    writer: CachePadded<Mutex<Option<Writer>>>,
    commit_made: Condvar,
    /// The number of this opening's first commit, or zero in a replica, which notes its own makers.
    first_sequence: AtomicU64,
    visible: VisibleMark,
    /// The last commit that is on disk.
    durable: CachePadded<AtomicU64>,
    syncing: sync::Syncing,
    replica: replica::Replica,
    supply: Mutex<supply::Supply>,
    /// As it is on disk. `None` once closed.
    manifest: Mutex<Option<Manifest>>,
    /// Held by whoever is changing the index: a background thread, or a caller who waits for that.
    index_work: Mutex<install::IndexWork>,
    retired: Mutex<Retired>,
    expiring: Mutex<expiry::State>,
    filtering: Mutex<Option<filter::Pass>>,
    /// The space of the last pass.
    last_filtered: AtomicU32,
    filter_pace: filter_pace::FilterPace,
    positions: Mutex<consumers::Positions>,
    /// Held while a space or a consumer is changed, until that is durable.
    catalog: Mutex<()>,
    closing: Mutex<()>,

    /// Whether writes have paused for long enough to tidy up.
    is_idle: AtomicBool,
    /// How long the last checkpoint took, with the merging that it owed.
    checkpoint_micros: AtomicU64,
    /// Whether some segment is kept only for a feed.
    holds_log: AtomicBool,
    /// Whether scans have been slowed by dead entries.
    wants_purge: AtomicBool,
    jobs: jobs::Jobs,
}

/// What the commit lock guards.
struct Writer {
    tail: Tail,
    head: Head,
    duty: Duty,
    /// The last commit that asked to be synced. Nothing after it is visible before it is.
    last_synced_commit: Sequence,
    /// Whether the log job has seen every commit, and must be woken by the next.
    log_job_sleeps: bool,
    has_waiting_feed: bool,
    /// When the expiry job will next look. No key that it has yet to log expires before then.
    expiry_due: Deadline,
    /// The fullness of the generation at which writers next pause, and the end of the pause in force.
    next_pacing: f64,
    paused_until: Option<Instant>,
    /// Whether a huge commit took the last generation far past its share of the budget.
    froze_oversized: bool,
    /// Whether the open segment was made from the reserve.
    is_on_reserve: bool,
}

/// The values of `Engine::state`.
mod state {
    /// What a forked child sees. Its writes would land in the parent's files.
    pub const FORKED: u8 = 0;
    pub const OPEN: u8 = 1;
    pub const CLOSED: u8 = 2;
}

impl Engine {
    #[inline]
    pub fn check_open(&self) -> Result<()> {
        if self.state.get() == state::OPEN { Ok(()) } else { Err(self.not_open()) }
    }

    #[cold]
    fn not_open(&self) -> Error {
        if self.is_forked() {
            return Error::new(ErrorKind::Closed, "the database was opened by the parent process");
        }
        Error::closed()
    }

    pub fn is_forked(&self) -> bool {
        self.state.get() == state::FORKED
    }

    #[inline]
    fn check_writable(&self) -> Result<()> {
        self.check_open()?;
        if self.read_only {
            return Err(Error::new(ErrorKind::ReadOnly, "the database is open read-only"));
        }
        event::refuse_in_callback()?;
        self.folder.check_sound()
    }

    /// Gives `read` the current version, without touching its reference count.
    #[inline]
    pub fn with_version<T>(&self, read: impl FnOnce(&SharedVersion) -> Result<T>) -> Result<T> {
        self.check_open()?;
        let guard: Guard<_> = self.version.load();
        read(guard.as_ref().ok_or_else(Error::closed)?)
    }

    fn with_writer<T>(&self, work: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        work(self.writer.lock().as_mut().ok_or_else(Error::closed)?)
    }

    fn with_manifest<T>(&self, work: impl FnOnce(&mut Manifest) -> Result<T>) -> Result<T> {
        work(self.manifest.lock().as_mut().ok_or_else(Error::closed)?)
    }

    /// A backup that is merely opened and read must stay as it is, so it gets no background work.
    fn is_backup_copy(&self) -> Result<bool> {
        self.with_manifest(|manifest| Ok(manifest.backup.is_some()))
    }

    /// Stops writes if the thread panics before the guard is dropped, since the work that it
    /// guards may be half done.
    #[inline]
    fn fail_on_panic(&self) -> impl Drop {
        struct Guard<'a>(&'a Folder, bool);
        impl Drop for Guard<'_> {
            #[inline]
            fn drop(&mut self) {
                if std::thread::panicking() && !self.1 {
                    self.0.fail(Error::new(ErrorKind::Internal, "internal error: a panic"));
                }
            }
        }
        Guard(&self.folder, std::thread::panicking())
    }
}
