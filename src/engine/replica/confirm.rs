//! Moving the visible mark, and waiting for it.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::thread;
use std::time::{Duration, Instant};

use super::apply::Intake;
use super::{Duty, Engine, Term, refuse_write};
use crate::id::Sequence;
use crate::replication::Role;
use crate::{Error, ErrorKind, Result};

/// When there is only a confirmation to ship, it waits this long for a commit to go with.
const LINGER: Duration = Duration::from_millis(1);

impl Engine {
    /// Notes that enough backups have the commits up to `sequence`.
    pub fn confirm(&self, epoch: u64, sequence: Sequence) -> Result<()> {
        let intake = self.lock_replica()?;
        if self.role() != Role::Primary || intake.epoch != epoch {
            let message = format!("the database is not the primary of epoch {epoch}");
            return Err(Error::new(ErrorKind::Superseded, message));
        } else if sequence > self.durable.load(Acquire) {
            return Err(Error::invalid(format!("commit {sequence} has not been shipped")));
        }
        self.show(&intake, sequence, || self.replica.unreported.load(Acquire))
    }

    /// Moves the visible mark to `sequence`. `last_surprise` is the last commit that may have changed
    /// consumers without the engine's knowing.
    pub(super) fn show(
        &self,
        intake: &Intake,
        sequence: Sequence,
        last_surprise: impl Fn() -> Sequence,
    ) -> Result<()> {
        let mut waiting = self.replica.waiting.lock();
        let before = self.replica.confirmed.load(Acquire);
        if sequence <= before {
            return Ok(());
        }
        intake.mark.write(sequence);
        self.visible.fetch_max(sequence, Release);
        let (dropped, version) = self.with_writer(|writer| {
            let frozen = writer.head.frozen.front().map(|frozen| frozen.end.sequence);
            if frozen.is_some_and(|last| before < last && last <= sequence) {
                self.jobs.index.wake();
            }
            Ok((writer.head.retract_dropped(), writer.head.version.clone()))
        })?;
        if before < last_surprise() {
            self.positions.lock().load(&version)?;
            self.feed_moved();
        }
        self.replica.confirmed.store(sequence, Release);
        let done: Vec<_> = waiting.extract_if(.., |(own, _)| *own <= sequence).collect();
        drop(waiting);
        done.iter().for_each(|(_, writer)| writer.unpark());
        self.commit_made.notify_all();
        dropped.iter().for_each(|space| space.forget_callbacks());
        Ok(())
    }

    #[inline]
    pub(super) fn is_in_doubt(&self) -> bool {
        self.replica.unreported.load(Acquire) > self.replica.confirmed.load(Acquire)
    }

    /// A writer may have decided what to write from what it has read. So it waits for the commits
    /// whose outcome nobody knows, which also keeps them from piling up.
    #[inline]
    pub(in crate::engine) fn await_unreported(&self) -> Result<()> {
        if self.is_in_doubt() { self.await_outcome() } else { Ok(()) }
    }

    #[cold]
    fn await_outcome(&self) -> Result<()> {
        let term = self.replica.term.load(Acquire);
        if self.role() == Role::Backup {
            return Err(refuse_write());
        }
        self.await_confirmed(self.replica.unreported.load(Acquire), term)
    }

    /// Returns once commit `sequence`, as it was made in `term`, is confirmed.
    pub(in crate::engine) fn await_confirmed(&self, sequence: Sequence, term: Term) -> Result<()> {
        let (replica, start) = (&self.replica, Instant::now());
        // In this order, since in a later term the number may be another commit's.
        let is_confirmed = || replica.confirmed.load(Acquire) >= sequence && self.is_in_term(term);
        let cause = loop {
            let (mut waiting, own) = (replica.waiting.lock(), thread::current());
            waiting.retain(|(_, writer)| writer.id() != own.id());
            if is_confirmed() {
                return Ok(());
            } else if !self.is_in_term(term) {
                break "the database is no longer the primary".into();
            } else if let Err(error) = self.check_open().and_then(|()| self.folder.check_sound()) {
                break error.to_string();
            }
            let Some(rest) = replica.confirm_timeout.checked_sub(start.elapsed()) else {
                replica.unreported.fetch_max(sequence, Release);
                break format!("too few backups answered in {:?}", replica.confirm_timeout);
            };
            waiting.push((sequence, own));
            drop(waiting);
            thread::park_timeout(rest);
            if is_confirmed() {
                return Ok(());
            }
        };
        let message = format!("the outcome of the write is unknown: {cause}");
        Err(Error::new(ErrorKind::OutcomeUnknown, message))
    }

    /// The last durable commit and the last visible one, once either is past those that have been
    /// `shipped` in `term`, or the time is past `until`. Commits are synced for that.
    pub fn await_shippable(
        &self,
        term: Term,
        shipped: (Sequence, Sequence),
        until: Option<Instant>,
    ) -> Result<(Sequence, Sequence)> {
        self.check_writable()?;
        let is_over = || self.replica.term.load(Acquire) != term;
        let has_confirmed = || self.visible.load(Acquire).min(shipped.0) > shipped.1;
        let has_commits = || self.durable.load(Acquire) > shipped.0;
        if !has_commits() {
            self.await_commit(shipped.0, until, |writer| {
                let goes_on = writer.duty != Duty::Follows && !is_over() && !has_confirmed();
                goes_on.then_some(writer.head.sequence)
            })?;
        }
        if !has_commits() && has_confirmed() {
            let soon = Instant::now() + LINGER;
            let until = until.map_or(soon, |until| until.min(soon));
            self.await_commit(shipped.0, Some(until), |writer| Some(writer.head.sequence))?;
        }
        Ok((self.durable.load(Acquire), self.visible.load(Acquire)))
    }
}
