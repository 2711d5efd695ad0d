//! What the engine does for change feeds: it keeps the log that they still need, stores the
//! positions of the named ones, and wakes the ones that wait.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::{Arc, Weak};
use std::time::Instant;

use parking_lot::MutexGuard;

use super::{Duty, Engine, Writer};
use crate::id::Sequence;
use crate::key::{Direction, Span};
use crate::log::{Op, ValueHead};
use crate::read::{Reader, Scan};
use crate::space::CONSUMERS;
use crate::version::Version;
use crate::{Error, ErrorKind, Result, clock, event, limits};

/// The last commit that each feed is done with.
#[derive(Default)]
pub struct Positions {
    /// These are durable, so that no power cut can take a consumer back to a log that is gone.
    /// One may be ahead of what is stored, but only by commits of the engine's own.
    named: BTreeMap<String, Sequence>,
    unnamed: Vec<Weak<AtomicU64>>,
}

impl Positions {
    /// Takes the named ones from what is stored.
    pub fn load(&mut self, version: &Version) -> Result<()> {
        let reader = Reader::new(version, CONSUMERS, None)
            .expect("the engine's own spaces are never dropped");
        let (mut scan, mut named) =
            (Scan::new(reader, Span { lower: &[], upper: None }), BTreeMap::new());
        scan.seek(None, Direction::Forward)?;
        while let Some((name, item)) = scan.current() {
            let position = reader.load(item.value.map(Into::into))?.unwrap_or_default();
            let position = position.first_chunk().copied().map_or(0, u64::from_le_bytes);
            named.insert(String::from_utf8_lossy(name).into_owned(), position);
            scan.advance()?;
        }
        self.named = named;
        Ok(())
    }

    pub fn all(&self) -> Vec<Sequence> {
        let unnamed =
            self.unnamed.iter().filter_map(Weak::upgrade).map(|position| position.load(Relaxed));
        self.named.values().copied().chain(unnamed).collect()
    }
}

impl Engine {
    /// Keeps the log after a position for as long as the result lives.
    pub fn hold_log(&self, position: Sequence) -> Arc<AtomicU64> {
        let (hold, mut positions) = (Arc::new(AtomicU64::new(position)), self.positions.lock());
        positions.unnamed.retain(|other| other.strong_count() > 0);
        positions.unnamed.push(Arc::downgrade(&hold));
        hold
    }

    /// Says that a feed has moved on or gone, so that the log which was kept for it can go too.
    pub fn feed_moved(&self) {
        if self.check_open().is_ok() && self.holds_log.load(Relaxed) {
            self.jobs.index.wake();
        }
    }

    pub fn consumers(&self) -> Result<Vec<(String, Sequence)>> {
        self.check_open()?;
        Ok(self.positions.lock().named.clone().into_iter().collect())
    }

    /// The position of the consumer `name`. A new one starts at the last commit.
    pub fn open_consumer(&self, name: &str) -> Result<Sequence> {
        limits::check_name(name)?;
        let _catalog = self.lock_catalog()?;
        if !self.positions.lock().named.contains_key(name) {
            self.last_visible()?;
        }
        let mut positions = self.positions.lock();
        if let Some(&position) = positions.named.get(name) {
            return Ok(position);
        }
        limits::check("the number of consumers", positions.named.len() + 1, limits::MAX_CONSUMERS)?;
        // Read under the lock: whoever has listed the positions without it removes nothing later.
        let position = self.visible.load(Acquire);
        positions.named.insert(name.into(), position);
        drop(positions);
        let stored = self.store_position(name, Some(position));
        // A replica may have loaded the positions again meanwhile.
        let named = &mut self.positions.lock().named;
        match stored {
            Ok(()) => named.insert(name.into(), position),
            Err(_) => named.remove(name),
        };
        stored.map(|()| position)
    }

    /// Moves a consumer forward to `position`, or with none removes it.
    pub fn move_consumer(&self, name: &str, position: Option<Sequence>) -> Result<()> {
        limits::check_name(name)?;
        self.check_reached(position.unwrap_or(0))?;
        self.check_writable()?;
        let _catalog = self.lock_catalog()?;
        self.last_visible()?;
        let Some(&current) = self.positions.lock().named.get(name) else {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("there is no consumer called {name:?}"),
            ));
        };
        if position.is_some_and(|position| position <= current) {
            return Ok(());
        }
        // Storing a position is itself a commit, which the consumer would pass and acknowledge in
        // turn, for ever. With no change to pass, the stored position means the same as the new one.
        if position.is_none() || self.has_changes_after(current)? {
            self.store_position(name, position)?;
        }
        match position {
            Some(position) => self.positions.lock().named.insert(name.into(), position),
            None => self.positions.lock().named.remove(name),
        };
        self.feed_moved();
        Ok(())
    }

    /// Whether any commit after `position` is more than the engine's own.
    fn has_changes_after(&self, position: Sequence) -> Result<bool> {
        // In this order, because a generation enters the manifest before it leaves the head.
        let in_head = self.with_writer(|writer| {
            let frozen = writer.head.frozen.iter().flat_map(|frozen| &frozen.written);
            let mut written = frozen.chain(&writer.head.written);
            Ok(written.any(|(_, contents)| contents.last_change > position))
        })?;
        Ok(in_head
            || self.with_manifest(|manifest| {
                let changes = manifest.log().map(|segment| segment.contents.last_change);
                Ok(changes.fold(manifest.forgotten_through, Sequence::max) > position)
            })?)
    }

    fn store_position(&self, name: &str, position: Option<Sequence>) -> Result<()> {
        let key = name.as_bytes();
        match position.map(u64::to_le_bytes) {
            Some(value) => self.commit_alone(
                CONSUMERS,
                Op::Put(key, ValueHead::plain(&value, clock::NEVER)),
                &value,
            ),
            None => self.commit_alone(CONSUMERS, Op::Delete(key), &[]),
        }
    }

    /// Refuses a position that no commit has reached.
    pub fn check_reached(&self, position: Sequence) -> Result<()> {
        self.check_open()?;
        match self.visible.load(Acquire) {
            last if position > last => {
                Err(Error::invalid(format!("commit {position} is past the last, {last}")))
            }
            _ => Ok(()),
        }
    }

    /// Has waiting feeds and writers look again at the database.
    pub(super) fn wake_feeds(&self) {
        // A feed that has looked holds this lock until it waits.
        drop(self.writer.lock());
        self.commit_made.notify_all();
        self.replica.wake_writers();
    }

    /// The last commit that is durable and visible, once that is past `position` or the time is past
    /// `until`. A commit that is only buffered is synced now.
    pub fn await_durable(&self, position: Sequence, until: Option<Instant>) -> Result<Sequence> {
        event::refuse_in_callback()?;
        self.check_open()?;
        let visible = || self.visible.load(Acquire);
        if self.durable.load(Acquire).min(visible()) <= position {
            self.await_commit(position, until, |writer| {
                Some(if writer.duty == Duty::Free { writer.head.sequence } else { visible() })
            })?;
        }
        Ok(self.durable.load(Acquire).min(visible()))
    }

    /// Waits until the commit that `last` names is past `position`, and makes it durable. It gives
    /// up at `until`, or when that names none.
    pub(super) fn await_commit(
        &self,
        position: Sequence,
        until: Option<Instant>,
        last: impl Fn(&Writer) -> Option<Sequence>,
    ) -> Result<()> {
        let mut guard = self.writer.lock();
        loop {
            self.check_open().and_then(|()| self.folder.check_sound())?;
            let writer = guard.as_mut().ok_or_else(Error::closed)?;
            let Some(last) = last(writer) else { break };
            if last > position && !self.read_only {
                MutexGuard::unlocked(&mut guard, || self.sync_through(last))?;
                break;
            }
            writer.has_waiting_feed = true;
            match until {
                Some(until) if self.commit_made.wait_until(&mut guard, until).timed_out() => break,
                Some(_) => {}
                None => self.commit_made.wait(&mut guard),
            }
        }
        Ok(())
    }
}
