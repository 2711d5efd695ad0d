//! The change feed: committed changes, in order, read back from the log.
//!
//! Moves are not in the log, so they never show. Only durable commits are read.

mod entry;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub use entry::{FeedChange, FeedEntry};

use crate::folder::StoredFile;
use crate::id::{FileId, Sequence};
use crate::log::{Frame, LogPoint, OpCursor, Salvage};
use crate::space::FIRST_USER_SPACE;
use crate::version::Version;
use crate::{Db, Error, ErrorKind, Result};

self_cell::self_cell!(
    /// A frame that is being given out, with the segment that it borrows.
    struct OwnedFrame {
        owner: Arc<StoredFile>,
        #[covariant]
        dependent: Frame,
    }
);

/// Reads the changes that follow a position, in commit order. It never shows one that a power cut
/// could take back.
///
/// The log that it still needs is kept, up to [`feed_retention`](crate::Options::feed_retention).
/// Past that it gives [`FellBehind`](ErrorKind::FellBehind).
pub struct Feed {
    db: Db,
    role: Role,
    /// The last commit that has been given out whole.
    position: Sequence,
    /// Where the commit after it is, unless it starts a segment.
    next_frame: Option<(FileId, usize)>,
    /// That commit, if some of it has been given out.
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
        Self { db: db.clone(), role, position, next_frame: None, unfinished: None }
    }

    /// The sequence number of the last commit that has been read to its end.
    pub fn position(&self) -> u64 {
        self.position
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
        if sequence > self.position {
            (self.position, self.next_frame, self.unfinished) = (sequence, None, None);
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
            let durable = self.db.engine().await_durable(self.position, until)?;
            if durable <= self.position {
                return Ok(0);
            }
            // Taken after `durable`, so that it knows every segment up to there.
            let version = self.db.engine().with_version(|version| Ok(version.clone()))?;
            let segment = self.next_frame.map(|(segment, _)| segment);
            let mut declined = false;
            let result = self.walk(&version, durable, |entry| {
                declined = !accept(entry);
                count += usize::from(!declined);
                !declined
            });
            if let Role::Unnamed(hold) = &self.role {
                hold.store(self.position, Relaxed);
                if self.position == durable
                    || self.next_frame.map(|(segment, _)| segment) != segment
                {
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
    fn walk(
        &mut self,
        version: &Version,
        last: Sequence,
        mut accept: impl FnMut(FeedEntry<'_>) -> bool,
    ) -> Result<()> {
        if self.position < version.history.forgotten_through {
            let (position, gone) = (self.position, version.history.forgotten_through);
            let message =
                format!("the feed is at commit {position}, but the log is whole only after {gone}");
            return Err(Error::new(ErrorKind::FellBehind, message));
        }
        if let Some((owned, mut cursor)) = self.unfinished.take() {
            let (segment, frame) = (owned.borrow_owner(), owned.borrow_dependent());
            let finished = give_out(version, (segment, frame), &mut cursor, &mut accept);
            if !matches!(finished, Ok(true)) {
                self.unfinished = Some((owned, cursor));
                return finished.map(drop);
            }
            (self.position, self.next_frame) = (frame.sequence, Some((frame.segment, frame.end)));
        }

        while self.position < last {
            let stretch = version
                .history
                .stretch_from(self.position + 1)
                .filter(|stretch| stretch.first <= last);
            let Some(stretch) = stretch else {
                (self.position, self.next_frame) = (last, None);
                break;
            };
            let segment = &version.segments[&stretch.segment];
            let (mut sequence, mut offset) = match self.next_frame {
                Some((id, offset)) if id == stretch.segment => (self.position + 1, offset),
                _ => (stretch.first, LogPoint::FIRST_OFFSET),
            };
            self.position = self.position.max(stretch.first - 1);
            // A feed that keeps up finds the log in memory, so only a long walk reads ahead.
            let mut next_read_ahead = offset + (64 << 10);
            while sequence <= last.min(stretch.last) {
                segment.keep_ahead(offset, &mut next_read_ahead);
                // Damage to commits that the feed is past must not keep it from the next one.
                let frame = Frame::expect(segment, offset, sequence).or_else(|error| {
                    let later = sequence + 1..=self.position + 1;
                    Salvage::new(segment).next_frame(offset, later).ok_or(error)
                })?;
                (sequence, offset) = (frame.sequence, frame.offset);
                if sequence > self.position {
                    let mut cursor = OpCursor::default();
                    let finished = give_out(version, (segment, &frame), &mut cursor, &mut accept);
                    if !matches!(finished, Ok(true)) {
                        let owned = OwnedFrame::try_new(segment.clone(), |file| {
                            Frame::expect(file, offset, sequence)
                        })?;
                        self.unfinished = Some((owned, cursor));
                        return finished.map(drop);
                    }
                    (self.position, self.next_frame) = (sequence, Some((frame.segment, frame.end)));
                }
                (sequence, offset) = (sequence + 1, frame.end);
            }
        }
        Ok(())
    }
}

/// Gives out the frame's changes from `cursor` on. Returns whether `accept` took them all.
fn give_out(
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
        f.debug_struct("Feed").field("db", &self.db).field("position", &self.position).finish()
    }
}
