//! Changes of role.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::apply::Intake;
use super::{Duty, Engine, MarkFile, Term};
use crate::id::Sequence;
use crate::limits::MAX_EPOCH;
use crate::manifest::{Lineage, Maker, Manifest, Standing};
use crate::replication::Role;
use crate::{Error, ErrorKind, Level, Replication, Result};

/// Where a database stands at one moment.
pub struct Footing {
    pub term: Term,
    pub role: Role,
    pub standing: Standing,
    pub lineage: Lineage,
    pub last: Sequence,
    pub visible: Sequence,
}

impl Engine {
    /// Makes a database that has just been recovered a backup.
    pub(in crate::engine) fn join_replicas(&self) -> Result<()> {
        let (mut intake, last) = (self.replica.changing.lock(), self.last_logged()?);
        self.first_sequence.store(0, Relaxed);
        self.replica.confirmed.store(self.visible.load(Acquire), Release);
        self.replica.unreported.store(last, Release);
        let standing = self.with_manifest(|manifest| Ok(manifest.standing()))?;
        (intake.epoch, intake.consumers_changed_at) = (standing.epoch, last);
        if standing.node == 0 {
            self.store_standing(Standing { node: self.draw()?.max(1), ..standing }, None)?;
        }
        let visible = self.visible.load(Acquire);
        intake.mark = self.with_manifest(|own| Ok(MarkFile::create(&self.folder, own, visible)))?;
        Ok(())
    }

    fn draw(&self) -> Result<u64> {
        self.disk.random_seed().map_err(|cause| Error::io("seed", self.folder.path(), cause))
    }

    /// Durably notes where it stands, and who makes the next commits.
    pub(super) fn store_standing(&self, standing: Standing, maker: Option<Maker>) -> Result<()> {
        let store = || {
            self.with_manifest(|manifest| {
                let maker = maker.filter(|&maker| !manifest.lineage.ends_with(maker));
                if manifest.standing == Some(standing) && maker.is_none() {
                    return Ok(());
                }
                let mut new = Manifest { standing: Some(standing), ..manifest.clone() };
                maker.into_iter().for_each(|maker| new.lineage.extend(maker));
                manifest.replace(new, &self.folder)
            })
        };
        store().or_else(|error| match error.kind() {
            ErrorKind::NoSpace => self.with_reserve(&mut *self.lock_index_work()?, |_| store()),
            _ => Err(error),
        })
    }

    pub fn footing(&self) -> Result<Footing> {
        self.check_open()?;
        if crate::in_callback() {
            return Err(Error::invalid("a callback may not ask where a replica stands"));
        }
        let _steady = self.replica.changing.lock();
        self.current_footing()
    }

    pub(super) fn current_footing(&self) -> Result<Footing> {
        let (term, visible) = (self.replica.term.load(Acquire), self.visible.load(Acquire));
        let (standing, lineage) =
            self.with_manifest(|it| Ok((it.standing(), it.lineage.clone())))?;
        Ok(Footing {
            term,
            role: self.role(),
            standing,
            lineage,
            last: self.last_logged()?,
            visible,
        })
    }

    pub fn is_in_term(&self, term: Term) -> bool {
        self.replica.term.load(Acquire) == term
    }

    /// Makes it the primary of `epoch`, or with none of the first that it may lead, and returns that.
    pub fn promote(&self, epoch: Option<u64>) -> Result<u64> {
        let mut intake = self.lock_replica()?;
        let Footing { role, standing, .. } = self.current_footing()?;
        let least = standing.epoch + u64::from(!standing.has_led);
        let epoch = epoch.unwrap_or(least);
        if epoch < least || epoch <= standing.superseded_by {
            let seen = standing.epoch.max(standing.superseded_by);
            let message = format!("the database has seen epoch {seen}, and cannot lead {epoch}");
            return Err(Error::new(ErrorKind::Superseded, message));
        } else if epoch > MAX_EPOCH {
            return Err(Error::invalid(format!("an epoch is at most {MAX_EPOCH}")));
        } else if role == Role::Primary && epoch == standing.epoch {
            return Ok(epoch);
        }
        intake.consumers_changed_at = self.stop_leading(&intake)?;

        let last = self.last_logged()?;
        self.sync_through(last)?;
        // Not the opening's own number: its earlier commits from here on may have been set aside.
        let maker = Maker { opening: self.draw()? as u32, first: last + 1 };
        self.store_standing(
            Standing { epoch, has_led: true, superseded_by: 0, ..standing },
            Some(maker),
        )?;
        intake.epoch = epoch;
        if self.replica.mode == Replication::Asynchronous {
            self.show(&intake, last, || last)?;
        }
        *self.expiring.lock() = Default::default();
        self.change_term(|term| match self.replica.mode {
            Replication::Asynchronous => Duty::Free,
            _ => Duty::Waits(term),
        })?;
        drop(intake);
        self.jobs.expiry.wake();
        self.jobs.filter.wake();
        self.events.emit(Level::Info, &format!("leads epoch {epoch}, from commit {}", last + 1));
        Ok(epoch)
    }

    pub fn demote(&self) -> Result<()> {
        let mut intake = self.lock_replica()?;
        intake.consumers_changed_at = self.stop_leading(&intake)?;
        Ok(())
    }

    /// Notes for good that `epoch` has begun elsewhere, unless it has come as far itself.
    pub fn give_way_to(&self, epoch: u64) -> Result<()> {
        let mut intake = self.lock_replica()?;
        if intake.epoch >= epoch {
            return Ok(());
        }
        intake.consumers_changed_at = self.stop_leading(&intake)?;
        let standing = self.current_footing()?.standing;
        self.store_standing(
            Standing { superseded_by: epoch.max(standing.superseded_by), ..standing },
            None,
        )
    }

    /// Returns the last commit.
    fn stop_leading(&self, intake: &Intake) -> Result<Sequence> {
        if self.role() == Role::Primary {
            let last = self.change_term(|_| Duty::Follows)?;
            self.sync_through(last)?;
            if self.replica.mode == Replication::Asynchronous {
                self.show(intake, last, || 0)?;
            }
        }
        self.last_logged()
    }

    /// Returns the last commit of the term that ends.
    fn change_term(&self, duty: impl FnOnce(Term) -> Duty) -> Result<Sequence> {
        let waiting = self.replica.waiting.lock();
        let last = self.with_writer(|writer| {
            let term = self.replica.term.fetch_add(1, Release) + 1;
            (writer.duty, writer.expiry_due, writer.last_synced_commit) = (duty(term), 0, 0);
            self.replica.unreported.store(writer.head.sequence, Release);
            Ok(writer.head.sequence)
        })?;
        drop(waiting);
        self.wake_feeds();
        Ok(last)
    }
}
