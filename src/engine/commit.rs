//! The commit path.
//!
//! One lock orders everything: under it a commit gets its number, is copied into the log and
//! enters the deltas. So the log and the index agree on the order of racing writes, no commit is
//! complete before an earlier one, and a checkpoint can never pass one that is half done.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use parking_lot::MutexGuard;

use super::{Duty, Engine, Head, Writer, expiry, replica};
use crate::clock::NEVER;
use crate::id::{Sequence, SpaceId};
use crate::log::{Commit, Draft, Frame, Op};
use crate::metrics::{Counters, Wait, Written};
use crate::read::Reader;
use crate::replication::Role;
use crate::space::SpaceInfo;
use crate::version::Version;
use crate::{Durability, Error, ErrorKind, Result};

pub(super) type WriterGuard<'a> = MutexGuard<'a, Option<Writer>>;

impl Engine {
    /// Shows `look` the current version, unless the database is closed.
    #[inline]
    pub fn peek(&self, look: impl FnOnce(&Version)) {
        if let Some(version) = &*self.version.load() {
            look(version);
        }
    }

    /// Logs and applies `commit`, which writes to `targets`, and returns once it is visible.
    #[inline]
    pub fn commit<'a>(
        &self,
        commit: &Commit<'_>,
        targets: impl IntoIterator<Item = &'a SpaceInfo> + Clone,
        durability: Durability,
    ) -> Result<Sequence> {
        self.check_writable()?;
        self.await_unreported()?;
        self.keep_pace_with_filters(targets.clone(), commit.op_count());
        let mut guard = self.metrics.wait_for_lock(|| self.writer.lock());
        loop {
            self.usable(&mut guard, targets.clone())?;
            if self.clear_the_way(&mut guard, commit, targets.clone())? {
                return self.append(guard, commit, targets, durability);
            }
        }
    }

    /// Commits what `compute` drafts from the state just before, with nothing in between. It runs
    /// under the commit lock, and again if that had to be released. If it drafts nothing, the
    /// result is the number of the last commit.
    pub fn commit_computed<'a>(
        &self,
        targets: impl IntoIterator<Item = &'a SpaceInfo> + Clone,
        durability: Durability,
        mut compute: impl FnMut(&Head, &mut Draft) -> Result<()>,
    ) -> Result<Sequence> {
        self.check_writable()?;
        self.await_unreported()?;
        self.keep_pace_with_filters(targets.clone(), 1);
        let mut draft = Draft::default();
        let mut guard = self.metrics.wait_for_lock(|| self.writer.lock());
        loop {
            let writer = self.usable(&mut guard, targets.clone())?;
            draft.clear();
            let outcome = compute(&writer.head, &mut draft);
            if outcome.is_err() || draft.op_count() == 0 {
                // The answer rests on commits that the caller must be able to see and rely on.
                let last = writer.head.sequence;
                let is_synced = durability == Durability::Synced && outcome.is_ok();
                let awaited = if is_synced { last } else { writer.last_synced_commit };
                let duty = writer.duty;
                drop(guard);
                let seen = match duty {
                    Duty::Free => self.make_visible(last, awaited),
                    _ => self.await_backups(last, duty, targets, durability),
                };
                return seen.and(outcome).map(|()| last);
            }
            let commit = draft.to_commit();
            if self.clear_the_way(&mut guard, &commit, targets.clone())? {
                return self.append(guard, &commit, targets, durability);
            }
        }
    }

    /// Does what must be done before `commit` is appended. Returns false if that meant releasing
    /// the lock, so that everything must be looked at again.
    #[inline]
    pub(super) fn clear_the_way<'a>(
        &self,
        guard: &mut WriterGuard<'_>,
        commit: &Commit<'_>,
        targets: impl IntoIterator<Item = &'a SpaceInfo>,
    ) -> Result<bool> {
        let writer = guard.as_mut().expect("the caller has checked");
        // The engine's own commits have no targets, and those are the ones that log expiries.
        if writer.expiry_due != NEVER && targets.into_iter().next().is_some() {
            let now = self.clock.now();
            if expiry::owes_a_step(writer, now) {
                // The job reports what goes wrong with this.
                let _ = MutexGuard::unlocked(guard, || {
                    self.stall(Wait::Expiry, || self.expiry_step(now))
                });
                return Ok(false);
            }
            if expiry::would_be_hidden(writer, commit, now) {
                let expire = || self.stall(Wait::Expiry, || self.expire_keys_of(commit));
                return MutexGuard::unlocked(guard, expire).map(|()| false);
            }
        }
        while !guard.as_ref().is_some_and(|writer| writer.has_room(commit)) {
            if self.make_room(guard, commit)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Brings keys into memory that a [computed](Self::commit_computed) commit is about to read.
    pub fn warm<'a>(&self, keys: impl Iterator<Item = (SpaceId, &'a [u8])>) -> Result<()> {
        self.with_version(|version| {
            for (space, key) in keys {
                Reader::new(version, space, None).inspect(|reader| reader.warm(key));
            }
            Ok(())
        })
    }

    /// The writer, unless something has happened while this thread waited for the lock.
    #[inline]
    fn usable<'g, 'a>(
        &self,
        guard: &'g mut WriterGuard<'_>,
        targets: impl IntoIterator<Item = &'a SpaceInfo>,
    ) -> Result<&'g mut Writer> {
        self.check_open().and_then(|()| self.folder.check_sound())?;
        let writer = guard.as_mut().ok_or_else(Error::closed)?;
        if writer.duty == Duty::Follows {
            return Err(replica::refuse_write());
        }
        let dropped = targets.into_iter().find(|space| !writer.head.has_space(space.id));
        dropped.map_or(Ok(writer), |space| Err(space.dropped()))
    }

    /// Commits under a lock that was held since the writer was found to have room.
    #[inline]
    pub(super) fn append<'a>(
        &self,
        mut guard: WriterGuard<'_>,
        commit: &Commit<'_>,
        targets: impl IntoIterator<Item = &'a SpaceInfo> + Clone,
        durability: Durability,
    ) -> Result<Sequence> {
        let writer = guard.as_mut().expect("the caller has checked");
        let (sequence, strides) = (writer.head.sequence + 1, writer.tail.strides());
        let (is_synced, duty) = (durability == Durability::Synced, writer.duty);
        let half_done = self.fail_on_panic();
        let frame = match writer.tail.append(commit, sequence, is_synced) {
            Ok(frame) => frame,
            Err(error) => return Err(self.append_failed(guard, error)),
        };
        let fits = writer.head.apply(&frame);
        debug_assert!(fits, "spaces are checked before a commit is logged");
        drop(half_done);

        if is_synced {
            writer.last_synced_commit = sequence;
        }
        let awaited = writer.last_synced_commit;
        let is_visible = duty == Duty::Free && awaited <= self.durable.load(Acquire);
        if is_visible {
            self.visible.store(sequence, Release);
        }
        if !writer.head.frozen.is_empty() {
            self.pace(writer);
        }
        let wakes = Wakes {
            pages_job: writer.tail.strides() != strides,
            log_job: writer.log_job_sleeps,
            expiry_job: writer.head.earliest_deadline < writer.expiry_due,
            feeds: writer.has_waiting_feed,
        };
        if wakes.pages_job | wakes.log_job | wakes.expiry_job | wakes.feeds {
            self.wake(guard, wakes);
        } else {
            drop(guard);
        }

        let mut spaces = targets.clone().into_iter();
        match (spaces.next(), spaces.next()) {
            (Some(only), None) => count_bytes(&frame, |_| &only.counters),
            _ => self.peek(|version| count_bytes(&frame, |id| self.counters(version, id))),
        }
        match duty {
            _ if is_visible => {}
            Duty::Free => self.make_visible(sequence, awaited)?,
            _ => self.await_backups(sequence, duty, targets, durability)?,
        }
        Ok(sequence)
    }

    /// Whoever ships a commit syncs it first. Nobody waits for those of the engine's background
    /// jobs, which are buffered and have no targets.
    #[inline(never)]
    fn await_backups<'a>(
        &self,
        sequence: Sequence,
        duty: Duty,
        targets: impl IntoIterator<Item = &'a SpaceInfo>,
        durability: Durability,
    ) -> Result<()> {
        let is_awaited = durability == Durability::Synced || targets.into_iter().next().is_some();
        match duty {
            Duty::Waits(term) if is_awaited => self.await_confirmed(sequence, term),
            _ => Ok(()),
        }
    }

    /// Those of a space, or of the database if the space is gone.
    pub(super) fn counters<'a>(&'a self, version: &'a Version, space: SpaceId) -> &'a Counters {
        version.spaces.get(&space).map_or(&self.metrics.counters, |space| &space.info.counters)
    }

    /// Shows readers the commits up to `sequence`, once those up to `awaited` are durable.
    fn make_visible(&self, sequence: Sequence, awaited: Sequence) -> Result<()> {
        self.sync_through(awaited)?;
        self.visible.fetch_max(sequence, Release);
        Ok(())
    }

    #[cold]
    fn wake(&self, mut guard: WriterGuard<'_>, wakes: Wakes) {
        let writer = guard.as_mut().expect("the caller has checked");
        (writer.log_job_sleeps, writer.has_waiting_feed) = (false, false);
        writer.expiry_due = writer.expiry_due.min(writer.head.earliest_deadline);
        self.is_idle.store(false, Relaxed);
        drop(guard);
        if wakes.pages_job {
            self.jobs.pages.wake();
        }
        if wakes.log_job {
            self.jobs.log.wake();
        }
        if wakes.expiry_job {
            self.jobs.expiry.wake();
        }
        if wakes.feeds {
            self.commit_made.notify_all();
        }
    }

    /// Running out of space loses nothing, and the next commit may succeed. After any other
    /// failure the state of the file is unknown.
    #[cold]
    fn append_failed(&self, mut guard: WriterGuard<'_>, error: Error) -> Error {
        let writer = guard.as_mut().expect("the caller has checked");
        if writer.tail.cut_back().is_err() || error.kind() != ErrorKind::NoSpace {
            return self.folder.fail(error);
        }
        // What was written may look whole, so it must be gone for good before the caller is told.
        drop(guard);
        self.sync_log().err().unwrap_or(error)
    }

    /// The last commit that readers see, for a caller who means to write. Every commit whose call
    /// has ended, however it did, is then visible.
    pub fn last_visible(&self) -> Result<Sequence> {
        self.check_writable()?;
        if self.role() == Role::Backup {
            return Err(replica::refuse_write());
        }
        self.await_unreported()?;
        Ok(self.visible.load(Acquire))
    }
}

#[inline]
fn count_bytes<'a>(frame: &Frame<'_>, counters: impl Fn(SpaceId) -> &'a Counters) {
    for (space, op, bytes) in frame.op_sizes() {
        let is_record = matches!(op, Op::Put(..) | Op::DefineSpace(..));
        let kind = if is_record { Written::Record } else { Written::Tombstone };
        counters(space).tally().wrote(kind, bytes);
    }
}

/// Who is waiting to hear of a commit.
#[derive(Clone, Copy)]
struct Wakes {
    pages_job: bool,
    log_job: bool,
    expiry_job: bool,
    feeds: bool,
}
