//! The engine as a primary or a backup.
//!
//! On both, a commit is logged and applied as ever, but the visible mark stays behind until the
//! commit has been confirmed. No checkpoint passes that mark, so what lies past it is only in the
//! log and the deltas, and can be set aside.

mod apply;
mod confirm;
mod mark;
mod rewind;
mod role;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Acquire;
use std::thread::Thread;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

pub use mark::MarkFile;
pub use role::Footing;

use super::{Engine, Writer};
use crate::id::Sequence;
use crate::replication::Role;
use crate::{Error, ErrorKind, Options, Replication, Result};

/// What becomes of a commit once it is logged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Duty {
    /// It is visible as its durability says.
    Free,
    /// It waits to be confirmed, for as long as this term lasts.
    Waits(Term),
    /// Only a primary's are taken.
    Follows,
}

/// Counts the changes of role in one opening. It is odd for a primary.
pub type Term = u64;

pub struct Replica {
    mode: Replication,
    confirm_timeout: Duration,
    /// Held while the role changes, and while commits are applied or confirmed.
    changing: Mutex<apply::Intake>,
    /// It changes under `waiting`, as the next two do.
    term: AtomicU64,
    /// The visible mark, once all that goes with moving it has been done.
    confirmed: AtomicU64,
    /// The last commit that no call here has reported a success for: it came from the log or from a
    /// primary, or its writer gave up.
    unreported: AtomicU64,
    rewinds: AtomicU64,
    /// Each writer with its commit. Several batches are on their way at once, so waking all for each
    /// would mostly be in vain.
    waiting: Mutex<Vec<(Sequence, Thread)>>,
}

impl Replica {
    pub fn new(options: &Options) -> Self {
        let (changing, term, confirmed, unreported, rewinds, waiting) = Default::default();
        Self {
            mode: if options.read_only { Replication::Off } else { options.replication },
            confirm_timeout: options.confirm_timeout,
            changing,
            term,
            confirmed,
            unreported,
            rewinds,
            waiting,
        }
    }

    pub fn is_on(&self) -> bool {
        self.mode != Replication::Off
    }

    /// Lets go of its file, once no call is at work.
    pub fn release(&self) {
        self.changing.lock().mark = MarkFile::default();
    }

    pub fn wake_writers(&self) {
        self.waiting.lock().drain(..).for_each(|(_, writer)| writer.unpark());
    }
}

#[cold]
pub fn refuse_write() -> Error {
    Error::new(ErrorKind::ReadOnly, "the database is a backup; write to its primary")
}

impl Engine {
    pub fn role(&self) -> Role {
        match self.replica.term.load(Acquire) {
            _ if !self.replica.is_on() => Role::Alone,
            term if term % 2 == 1 => Role::Primary,
            _ => Role::Backup,
        }
    }

    /// The last visible commit that no call here has reported a success for.
    #[inline]
    pub fn last_unreported(&self) -> Sequence {
        self.replica.unreported.load(Acquire).min(self.replica.confirmed.load(Acquire))
    }

    /// Whether the oldest frozen generation has commits that are not confirmed.
    pub(super) fn holds_checkpoint(&self, writer: &Writer) -> bool {
        let last = writer.head.frozen.front().map_or(0, |frozen| frozen.end.sequence);
        writer.duty != Duty::Free && last > self.visible.load(Acquire)
    }

    /// Whether commits have waited for so long that background work should add no more.
    pub(super) fn lacks_backups(&self) -> Result<bool> {
        Ok(self.replica.is_on()
            && (self.is_in_doubt() || self.with_writer(|it| Ok(self.holds_checkpoint(it)))?))
    }

    fn lock_replica(&self) -> Result<MutexGuard<'_, apply::Intake>> {
        self.check_writable()?;
        if !self.replica.is_on() {
            return Err(Error::invalid("the database was opened without the option replication"));
        }
        Ok(self.replica.changing.lock())
    }

    fn last_logged(&self) -> Result<Sequence> {
        self.with_writer(|writer| Ok(writer.head.sequence))
    }
}
