//! A primary counts who has its commits, and confirms them.

mod quorum;
mod stream;

use std::time::{Duration, Instant};

use neap::Db;
use parking_lot::Mutex;
use tokio::runtime::Handle;

pub use quorum::{Members, Quorum};
pub use stream::ship;

use crate::report::BackupReport;
use quorum::Ledger;

/// How long the log is kept for a backup that is away, or that has yet to come.
const HOLD_TIME: Duration = Duration::from_secs(600);
/// How long a primary that stops waits for its backups to have everything.
const PARTING_TIME: Duration = Duration::from_secs(2);

pub struct Primary {
    pub(crate) db: Db,
    pub epoch: u64,
    /// It is held while commits are confirmed, so that none is against a set that has just changed.
    ledger: Mutex<Ledger>,
}

impl Primary {
    /// `db` has just been promoted.
    pub(crate) fn new(db: Db, min_backups: usize, quorum: Quorum) -> neap::Result<Self> {
        let replica = db.replica()?;
        let ledger = Ledger::new(quorum, min_backups, (replica.confirmed, replica.sequence));
        Ok(Self { db, epoch: replica.epoch, ledger: ledger.into() })
    }

    pub(crate) fn is_readable(&self) -> bool {
        self.ledger.lock().has_confirmed_inheritance()
    }

    /// Whether a write would have to wait for a backup that is not there.
    pub fn lacks_backups(&self) -> bool {
        self.ledger.lock().lacks_backups()
    }

    pub(crate) fn time_alone(&self) -> Duration {
        self.ledger.lock().time_alone()
    }

    /// Changes the ledger, and confirms what follows from that.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> neap::Result<T> {
        let mut ledger = self.ledger.lock();
        let outcome = change(&mut ledger);
        ledger.advance(|sequence| self.db.confirm(self.epoch, sequence)).map(|()| outcome)
    }

    pub(crate) fn backups(&self, last: u64) -> Vec<BackupReport> {
        let report = |(url, held): (&str, u64)| BackupReport {
            url: url.into(),
            lag: last.saturating_sub(held),
        };
        self.ledger.lock().connected().map(report).collect()
    }

    pub(crate) fn await_backups(&self) {
        let (start, last) = (Instant::now(), self.db.replica().map_or(0, |own| own.sequence));
        while start.elapsed() < PARTING_TIME && self.backups(last).iter().any(|it| it.lag > 0) {
            std::thread::sleep(Duration::from_millis(5));
        }
        // The news that the last commits are confirmed is on its way by then.
        std::thread::sleep(Duration::from_millis(20));
    }

    /// Keeps the log after `sequence`, or after the last confirmed commit, for a while.
    pub(crate) fn hold_log(&self, network: &Handle, sequence: u64) {
        let confirmed = self.db.snapshot().map_or(0, |now| now.sequence());
        let hold = self.db.changes_after(sequence.min(confirmed));
        network.spawn(async move {
            tokio::time::sleep(HOLD_TIME).await;
            drop(hold);
        });
    }
}
