//! Keeps backups of a database in step with its primary, over any transport.
//!
//! A primary ships its durable commits. A backup applies them, in order and at most once each, and
//! says how far it has come. Whoever runs the transport decides when enough backups have a commit,
//! and confirms it. Only then does its write return, and only then can anyone read it.
//!
//! ```
//! use std::thread;
//! use std::time::Duration;
//! use neap::{Db, Options, Replication};
//!
//! # fn main() -> neap::Result<()> {
//! # let (here, there) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
//! let options = Options::new().replication(Replication::Synchronous);
//! let (primary, backup) = (Db::open(&here, options.clone())?, Db::open(&there, options)?);
//! let epoch = primary.promote(None)?;
//!
//! let mut shipper = primary.ship(&backup.position()?)?;
//! let (leader, follower) = (primary.clone(), backup.clone());
//! thread::spawn(move || -> neap::Result<()> {
//!     let mut shipment = Vec::new();
//!     while shipper.read(&mut shipment, Duration::MAX)? {
//!         leader.confirm(epoch, follower.apply(&shipment)?)?;
//!     }
//!     Ok(())
//! });
//!
//! primary.space("users")?.put("ada", "Lovelace")?;
//! assert_eq!(backup.replica()?.sequence, 2);
//! # primary.close().and(backup.close())
//! # }
//! ```

mod position;
mod shipment;
mod shipper;

pub(crate) use shipment::{Entry, Shipment};
pub use shipper::Shipper;

use crate::engine::Footing;
use crate::{Db, Result};
use position::Position;

/// The name of a folder in a database's directory that the engine leaves to a transport.
pub const WORK_FOLDER: &str = "replication";

/// What a database is to the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It was opened without [replication](crate::Options::replication), or read-only.
    Alone,
    /// It takes writes, and ships them.
    Primary,
    /// It takes only what a primary ships.
    Backup,
}

/// Where a database stands in replication.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Replica {
    /// What it is now.
    pub role: Role,
    /// What all replicas of one database have in common. An empty one takes its primary's.
    pub database: u64,
    /// What tells it from the other replicas. A backup copy gets a new one when it first opens as one.
    pub node: u64,
    /// The latest epoch that it has led or followed, or zero.
    pub epoch: u64,
    /// Whether it was the primary of that epoch.
    pub has_led: bool,
    /// The last commit in its log.
    pub sequence: u64,
    /// The last commit that its readers see. A power cut may set that back.
    pub confirmed: u64,
}

impl Db {
    /// What it is now. This waits for nothing.
    pub fn role(&self) -> Role {
        self.engine().role()
    }

    /// Where it stands. A callback may not ask.
    pub fn replica(&self) -> Result<Replica> {
        let Footing { role, standing, last, visible, .. } = self.engine().footing()?;
        Ok(Replica {
            role,
            database: standing.database,
            node: standing.node,
            epoch: standing.epoch,
            has_led: standing.has_led,
            sequence: last,
            confirmed: visible,
        })
    }

    /// Makes it the primary of an epoch, which it returns. With `None` that is the one that it has
    /// led already, or else the next. No two databases may be given the same epoch. One that a
    /// backup has told of a later epoch must be given one past that.
    ///
    /// Its log may end in commits that the last primary acknowledged, but that it has not heard were
    /// confirmed. Writes wait until they are; so does [`sync`](Self::sync), for those who read.
    pub fn promote(&self, epoch: Option<u64>) -> Result<u64> {
        self.engine().promote(epoch).inspect(|_| self.tell_layers())
    }

    /// Makes it a backup. Writes that wait to be confirmed fail with
    /// [`OutcomeUnknown`](crate::ErrorKind::OutcomeUnknown).
    pub fn demote(&self) -> Result<()> {
        self.engine().demote()
    }

    /// What a backup tells a primary, so that it can [`ship`](Self::ship). It is under 1 KiB.
    pub fn position(&self) -> Result<Vec<u8>> {
        Ok(Position::of(self.engine().footing()?).encode())
    }

    /// What a primary has to send to the backup at `position`.
    ///
    /// | Error | The backup |
    /// |---|---|
    /// | [`FellBehind`](crate::ErrorKind::FellBehind) | Must start again from a [copy](Self::backup) |
    /// | [`InvalidArgument`](crate::ErrorKind::InvalidArgument) | Is of another database |
    /// | [`Diverged`](crate::ErrorKind::Diverged) | Has other commits in this same epoch |
    /// | [`Superseded`](crate::ErrorKind::Superseded) | Has seen a later epoch, so this is now a backup too |
    pub fn ship(&self, position: &[u8]) -> Result<Shipper> {
        Shipper::new(self, Position::decode(position)?)
    }

    /// Has a backup take one or more whole shipments, and returns its last commit, which is durable.
    /// What it has already is skipped, so a shipment may come twice. One that leaves a gap is refused,
    /// as is one of an epoch that is [over](crate::ErrorKind::Superseded); those before it stay.
    ///
    /// Commits that a new primary lacks are first set aside, in a file in the database's directory.
    /// If readers have seen any of them, the error is [`Diverged`](crate::ErrorKind::Diverged).
    pub fn apply(&self, shipments: &[u8]) -> Result<u64> {
        self.telling_layers(|| self.engine().apply(shipments))
    }

    /// Tells the primary of `epoch` that enough backups have every commit up to `sequence`. Only what
    /// [`apply`](Self::apply) has returned for a shipment of that epoch counts.
    pub fn confirm(&self, epoch: u64, sequence: u64) -> Result<()> {
        self.telling_layers(|| self.engine().confirm(epoch, sequence))
    }

    /// The last visible commit that no call on this database has reported a success for: it came
    /// from a primary, or its outcome was unknown. What a [layer](crate::Layer) remembers of the
    /// stored data may be out of date once this changes.
    #[inline]
    pub fn last_unreported(&self) -> u64 {
        self.engine().last_unreported()
    }

    fn telling_layers<T>(&self, work: impl FnOnce() -> T) -> T {
        let (before, outcome) = (self.last_unreported(), work());
        if self.last_unreported() != before {
            self.tell_layers();
        }
        outcome
    }
}

/// The size of each commit in a series of shipments, up to the first that is damaged.
pub fn commit_sizes(shipments: &[u8]) -> impl Iterator<Item = usize> {
    let entries = Shipment::all_in(shipments).map_while(Result::ok).flat_map(|it| it.entries());
    entries.map(|entry| entry.table.len() + entry.values.len())
}
