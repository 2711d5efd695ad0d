//! Reads a primary's log for one backup.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::Role;
use super::position::Position;
use super::shipment::{Entry, Head, close_envelope};
use crate::engine::{Footing, Term};
use crate::feed::Walk;
use crate::id::Sequence;
use crate::manifest::{Lineage, Standing};
use crate::{Db, Error, ErrorKind, Result};

/// A shipment takes no more commits once it is this long.
const SHIPMENT_BYTES: usize = 1 << 20;

/// Makes the shipments that one backup needs, for as long as its database stays the primary.
///
/// The log that it still needs is kept, up to [`feed_retention`](crate::Options::feed_retention).
pub struct Shipper {
    db: Db,
    term: Term,
    standing: Standing,
    lineage: Lineage,
    walk: Walk,
    hold: Arc<AtomicU64>,
    surplus_through: Sequence,
    /// The last commit that the backup has been told is confirmed, once it has been told anything.
    confirmed: Option<Sequence>,
}

impl Shipper {
    pub(super) fn new(db: &Db, backup: Position) -> Result<Self> {
        let engine = db.engine();
        let Footing { term, role, standing, lineage, last, .. } = engine.footing()?;
        if backup.database != standing.database && !backup.is_blank() {
            return Err(Error::invalid("the backup is of another database"));
        } else if role != Role::Primary {
            return Err(not_primary());
        } else if backup.epoch > standing.epoch {
            engine.give_way_to(backup.epoch)?;
            let (own, later) = (standing.epoch, backup.epoch);
            let message = format!("epoch {own} is over: a backup has seen epoch {later}");
            return Err(Error::new(ErrorKind::Superseded, message));
        }
        let shared = lineage.last_shared(&backup.lineage, backup.last.min(last));
        if lineage.maker(backup.last + 1).is_none()
            || backup.last > 0 && lineage.maker(backup.last).is_none()
        {
            return Err(fell_behind(backup.last));
        } else if shared < backup.last && backup.epoch == standing.epoch {
            let message = format!(
                "the backup has commits after {shared} that the primary lacks, though both are in epoch {}",
                standing.epoch
            );
            return Err(Error::new(ErrorKind::Diverged, message));
        }
        let shipper = Self {
            db: db.clone(),
            term,
            standing,
            lineage,
            walk: Walk::after(shared),
            hold: engine.hold_log(shared),
            surplus_through: if shared < backup.last { backup.last } else { 0 },
            confirmed: None,
        };
        let kept = engine.with_version(|version| shipper.walk.check_kept(version));
        // A backup with commits of its own must first set them aside, whatever it needs next.
        if shared == backup.last && kept.is_err() {
            return engine.check_open().and(Err(fell_behind(shared)));
        }
        Ok(shipper)
    }

    /// The last commit that it has shipped.
    pub fn position(&self) -> u64 {
        self.walk.position
    }

    /// Replaces the contents of `shipment` with the next one: up to about 1 MiB of commits, or one
    /// that is longer, or only the news that more are confirmed. The first is ready at once. For a
    /// later one it waits up to `timeout`, and returns false if there is none.
    ///
    /// It ships only durable commits, and syncs them for that.
    pub fn read(&mut self, shipment: &mut Vec<u8>, timeout: Duration) -> Result<bool> {
        let (engine, base) = (self.db.engine(), self.walk.position);
        let until = Instant::now().checked_add(self.confirmed.map_or(Duration::ZERO, |_| timeout));
        let shipped = (base, self.confirmed.unwrap_or(0));
        let (durable, visible) = engine.await_shippable(self.term, shipped, until)?;
        let version = engine.with_version(|version| Ok(version.clone()))?;
        shipment.clear();
        if !engine.is_in_term(self.term) {
            return Err(not_primary());
        } else if durable <= base && self.confirmed >= Some(visible.min(base)) {
            return Ok(false);
        }

        let maker = |sequence| self.lineage.maker(sequence).unwrap_or_default();
        let Self { standing: Standing { database, epoch, .. }, surplus_through, .. } = *self;
        let (base_maker, maker) = (maker(base), maker(base + 1));
        Head { database, epoch, confirmed: visible, base, surplus_through, base_maker, maker }
            .start(shipment);
        let last =
            if surplus_through > 0 { base } else { durable.min(self.lineage.end_of(base + 1)) };
        let (mut walk, mut next) = (self.walk.clone(), base + 1);
        walk.advance(&version, last, |segment, frame| {
            let is_taken = frame.sequence == next && shipment.len() < SHIPMENT_BYTES;
            next += u64::from(is_taken);
            is_taken.then(|| Entry::encode(segment, frame, shipment)).transpose().map(|_| is_taken)
        })?;
        if walk.position >= next {
            return Err(fell_behind(next - 1));
        }
        close_envelope(shipment);

        self.hold.store(walk.position, Relaxed);
        if walk.segment() != self.walk.segment() || walk.position == durable {
            engine.feed_moved();
        }
        (self.confirmed, self.surplus_through) = (Some(visible.min(walk.position)), 0);
        self.walk = walk;
        Ok(true)
    }
}

fn not_primary() -> Error {
    Error::new(ErrorKind::Superseded, "the database is not the primary")
}

fn fell_behind(last: Sequence) -> Error {
    let message = format!("the log no longer has what follows commit {last}; start from a copy");
    Error::new(ErrorKind::FellBehind, message)
}

impl Drop for Shipper {
    fn drop(&mut self) {
        self.hold.store(Sequence::MAX, Relaxed);
        self.db.engine().feed_moved();
    }
}

impl fmt::Debug for Shipper {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shipper").field("db", &self.db).field("position", &self.position()).finish()
    }
}
