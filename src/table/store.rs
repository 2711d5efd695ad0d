//! What all handles on one table share.
//!
//! Rows take no locks: a commit requires each row to be as it was read, and is tried again if not.
//! Locks are taken in this order: the catalog's, `racing`, `writing`, `progress`, `outbox`.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI64, AtomicU64};
use std::time::SystemTime;

use arc_swap::ArcSwapOption;
use parking_lot::{Mutex, RwLock};

use super::expiry::Progress;
use super::layout::{self, Layout};
use super::sweeper::Alarm;
use crate::{Db, Error, ErrorKind, Result};

pub struct Store {
    pub db: Db,
    pub name: String,
    /// `None` once the table has been dropped.
    pub layout: ArcSwapOption<Layout>,
    /// The database's last unreported commit when the layout was last compared with what is stored.
    checked_at: AtomicU64,
    /// Upserts and deletes share it, until one has lost too many races.
    pub racing: RwLock<()>,
    /// Writers and the sweeper share it. Whoever changes the layout holds it alone.
    pub writing: RwLock<()>,
    /// Held while events are numbered, trimmed or acknowledged.
    pub outbox: Mutex<()>,
    /// Notified when there are new events, or a reason why none will come.
    pub news: event_listener::Event,
    pub progress: Mutex<Progress>,
    /// Why the last sweep failed, if it did.
    pub failure: Mutex<Option<Error>>,
    /// The earliest deadline that has been written since the last sweep.
    pub new_deadline: AtomicI64,
    /// When old events should next be looked for.
    pub trim_at: AtomicI64,
    /// The latest deadline that has been seen to pass and may not have been swept. The table's time
    /// never goes back past it, so a step of the clock revives no row.
    pub passed: AtomicI64,
    pub alarm: Arc<Alarm>,
}

impl Store {
    pub fn new(db: Db, name: &str, layout: Layout, alarm: Arc<Alarm>) -> Self {
        Self {
            db,
            name: name.into(),
            layout: ArcSwapOption::from_pointee(layout),
            checked_at: 0.into(),
            racing: RwLock::default(),
            writing: RwLock::default(),
            outbox: Mutex::default(),
            news: event_listener::Event::new(),
            progress: Mutex::default(),
            failure: Mutex::default(),
            new_deadline: i64::MIN.into(),
            trim_at: i64::MIN.into(),
            passed: i64::MIN.into(),
            alarm,
        }
    }

    pub fn layout(&self) -> Result<Arc<Layout>> {
        let unreported = self.db.last_unreported();
        if unreported != self.checked_at.load(SeqCst) {
            self.reload()?;
            self.checked_at.store(unreported, SeqCst);
        }
        self.layout.load_full().ok_or_else(|| {
            let message = format!("the table {:?} has been dropped", self.name);
            Error::new(ErrorKind::SpaceDropped, message)
        })
    }

    /// Follows a change to the table that a primary made, or whose outcome was unknown.
    #[cold]
    fn reload(&self) -> Result<()> {
        let known = self.layout.load();
        let Some(old) = &*known else { return Ok(()) };
        let new = match layout::definition_in(&old.own)? {
            Some(stored) if stored == old.definition && old.has_its_indices() => return Ok(()),
            Some(stored) => Some(Arc::new(Layout::open(&self.db, &self.name, stored)?)),
            None => None,
        };
        // Whoever has changed it meanwhile knows better.
        self.layout.compare_and_swap(&*known, new);
        Ok(())
    }

    /// Runs `write` on a layout that cannot change meanwhile.
    pub fn write<T>(&self, write: impl FnOnce(&Layout) -> Result<T>) -> Result<T> {
        let _shared = self.writing.read();
        check_writable(&self.db)?;
        write(&*self.layout()?)
    }

    pub fn now(&self) -> Result<i64> {
        Ok(now(&self.db)?.max(self.passed.load(SeqCst)))
    }

    pub fn has_passed(&self, deadline: i64, now: i64) -> bool {
        if deadline <= now && deadline > self.passed.load(SeqCst) {
            self.passed.fetch_max(deadline, SeqCst);
        }
        deadline <= now
    }

    /// Lowers one of its times, and has the sweeper come by then.
    pub fn bring_forward(&self, own: &AtomicI64, time: i64) {
        if own.fetch_min(time, SeqCst) > time {
            self.alarm.ring_by(time);
        }
    }
}

/// In milliseconds since the Unix epoch.
pub fn now(db: &Db) -> Result<i64> {
    let since = db.now()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    Ok(since.as_millis().try_into().unwrap_or(i64::MAX - 1))
}

/// Refuses a call in a callback, in a forked child or on a database that takes no writes, before
/// it can wait for a lock. Under a lock, it makes sure that what the last holder wrote can be read,
/// even if that holder gave up waiting for backups.
pub fn check_writable(db: &Db) -> Result<()> {
    db.commit_with(&crate::Batch::new(), crate::Durability::Buffered).map(drop)
}
