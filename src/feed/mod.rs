//! The change feed: committed changes, in order, read back from the log.
//!
//! Moves are not in the log, so they never show. Only durable commits are read.

mod entry;
mod json;
mod walk;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use entry::{FeedChange, FeedEntry};
pub use walk::Walk;

use crate::folder::StoredFile;
use crate::id::Sequence;
use crate::log::{Frame, OpCursor};
use crate::space::FIRST_USER_SPACE;
use crate::version::Version;
use crate::{Db, Error, Result};

self_cell::self_cell!(
    /// A frame that is being given out, with the segment that it borrows.
    struct OwnedFrame {
        owner: Arc<StoredFile>,
        #[covariant]
        dependent: Frame,
    }
);

/// Reads the changes that follow a position, in commit order. It never shows one that a power cut
/// or a failover could take back.
///
/// The log that it still needs is kept, up to [`feed_retention`](crate::Options::feed_retention).
/// Past that it gives [`FellBehind`](crate::ErrorKind::FellBehind).
pub struct Feed {
    db: Db,
    role: Role,
    /// It is past the commits that have been given out whole.
    walk: Walk,
    /// The next commit, if some of it has been given out.
    unfinished: Option<(OwnedFrame, OpCursor)>,
}

enum Role {
    Consumer(String),
    /// What keeps the log after its position.
    Unnamed(Arc<AtomicU64>),
}

impl Feed {
    pub(crate) fn after(db: &Db, position: Sequence) -> Result<Self> {
        db.engine().check_reached(position)?;
        Ok(Self::new(db, Role::Unnamed(db.engine().hold_log(position)), position))
    }

    pub(crate) fn consumer(db: &Db, name: &str) -> Result<Self> {
        Ok(Self::new(db, Role::Consumer(name.into()), db.engine().open_consumer(name)?))
    }

    fn new(db: &Db, role: Role, position: Sequence) -> Self {
        Self { db: db.clone(), role, walk: Walk::after(position), unfinished: None }
    }

    /// The sequence number of the last commit that has been read to its end.
    pub fn position(&self) -> u64 {
        self.walk.position
    }

    /// Records durably that a [consumer](Db::consumer) is done with every commit up to `sequence`.
    /// It starts after that when it is next opened, and the log before may go. A number that is
    /// not past the recorded one changes nothing. One past its position makes it skip ahead,
    /// which is also the way on after falling behind, and past a damaged commit.
    pub fn acknowledge(&mut self, sequence: u64) -> Result<()> {
        let Role::Consumer(name) = &self.role else {
            return Err(Error::invalid("only a named consumer has a position to record"));
        };
        self.db.engine().move_consumer(name, Some(sequence))?;
        if sequence > self.walk.position {
            (self.walk, self.unfinished) = (Walk::after(sequence), None);
        }
        Ok(())
    }

    /// Lends each change that is ready to `accept`, until it declines one, which is then left for
    /// the next call. Returns how many it took. An error that is not first is left too.
    ///
    /// If none is ready it waits up to `timeout` for one, and returns zero if none comes. While it
    /// waits, buffered commits are synced at once.
    pub fn read(
        &mut self,
        timeout: Duration,
        mut accept: impl FnMut(FeedEntry<'_>) -> bool,
    ) -> Result<usize> {
        let (until, mut count, mut has_retried) = (Instant::now().checked_add(timeout), 0, false);
        loop {
            let durable = self.db.engine().await_durable(self.walk.position, until)?;
            if durable <= self.walk.position {
                return Ok(0);
            }
            // Taken after `durable`, so that it knows every segment up to there.
            let version = self.db.engine().with_version(|version| Ok(version.clone()))?;
            let segment = self.walk.segment();
            let mut declined = false;
            let result = self.give_through(&version, durable, |entry| {
                declined = !accept(entry);
                count += usize::from(!declined);
                !declined
            });
            if let Role::Unnamed(hold) = &self.role {
                hold.store(self.walk.position, Relaxed);
                if self.walk.position == durable || self.walk.segment() != segment {
                    self.db.engine().feed_moved();
                }
            }
            if count > 0 || declined {
                return Ok(count);
            }
            result?;
            // Those were the engine's own commits. Buffered ones may lie behind them.
            if until.is_some_and(|until| Instant::now() >= until) && has_retried {
                return Ok(0);
            }
            has_retried = true;
        }
    }

    /// Gives out the commits up to `last`, until `accept` declines an entry.
    fn give_through(
        &mut self,
        version: &Version,
        last: Sequence,
        mut accept: impl FnMut(FeedEntry<'_>) -> bool,
    ) -> Result<()> {
        self.walk.check_kept(version)?;
        if let Some((owned, mut cursor)) = self.unfinished.take() {
            let (segment, frame) = (owned.borrow_owner(), owned.borrow_dependent());
            let finished = give_out(version, (segment, frame), &mut cursor, &mut accept);
            if !matches!(finished, Ok(true)) {
                self.unfinished = Some((owned, cursor));
                return finished.map(drop);
            }
            self.walk.pass(frame);
        }
        self.walk.advance(version, last, |segment, frame| {
            let mut cursor = OpCursor::default();
            let finished = give_out(version, (segment, frame), &mut cursor, &mut accept);
            if !matches!(finished, Ok(true)) {
                let owned = OwnedFrame::try_new(segment.clone(), |file| {
                    Frame::expect(file, frame.offset, frame.sequence)
                })?;
                self.unfinished = Some((owned, cursor));
            }
            finished
        })
    }
}

/// Gives out the frame's changes from `cursor` on. Returns whether `accept` took them all.
pub fn give_out(
    version: &Version,
    (segment, frame): (&StoredFile, &Frame<'_>),
    cursor: &mut OpCursor,
    accept: &mut impl FnMut(FeedEntry<'_>) -> bool,
) -> Result<bool> {
    let next_change = |cursor: &mut OpCursor| {
        std::iter::from_fn(|| frame.next_op(cursor)).find(|(space, ..)| *space >= FIRST_USER_SPACE)
    };
    let mut ahead = *cursor;
    let mut next = next_change(&mut ahead);
    while let Some((space, op, place)) = next {
        let after = ahead;
        next = next_change(&mut ahead);
        let value = crate::log::value::read(segment, place)?;
        let entry = FeedEntry {
            sequence: frame.sequence,
            space: version.space_name(space),
            change: FeedChange::new(op, &value),
            ends_commit: next.is_none(),
        };
        if !accept(entry) {
            return Ok(false);
        }
        *cursor = after;
    }
    Ok(true)
}

impl Drop for Feed {
    fn drop(&mut self) {
        if let Role::Unnamed(hold) = &self.role {
            hold.store(Sequence::MAX, Relaxed);
            self.db.engine().feed_moved();
        }
    }
}

impl fmt::Debug for Feed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Feed").field("db", &self.db).field("position", &self.walk.position).finish()
    }
}
