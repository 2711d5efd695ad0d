//! A backup takes a primary's commits.

use std::sync::atomic::Ordering::Release;

use super::role::Footing;
use super::{Engine, MarkFile};
use crate::engine::Head;
use crate::id::Sequence;
use crate::log::{Commit, Op, Ops, value};
use crate::manifest::Standing;
use crate::replication::{Entry, Role, Shipment};
use crate::space::CONSUMERS;
use crate::{Durability, Error, ErrorKind, Result};

/// What the holder of a replica's `changing` has.
#[derive(Default)]
pub struct Intake {
    /// As in the manifest.
    pub epoch: u64,
    /// The last commit that may have changed a consumer.
    pub consumers_changed_at: Sequence,
    pub mark: MarkFile,
    /// Kept from commit to commit, so that none allocates.
    value_lens: Vec<u32>,
    value_sums: Vec<u32>,
}

impl Engine {
    /// Applies a series of shipments. Returns the last commit, which is durable.
    pub fn apply(&self, shipments: &[u8]) -> Result<Sequence> {
        let mut intake = self.lock_replica()?;
        if self.role() != Role::Backup {
            return Err(Error::invalid("the database is a primary; demote it first"));
        }
        let mut confirmed = 0;
        let applied = Shipment::all_in(shipments).try_for_each(|shipment| {
            let shipment = shipment?;
            self.apply_one(&mut intake, &shipment)?;
            confirmed = confirmed.max(shipment.head.confirmed.min(shipment.last()));
            Ok(())
        });
        let last = self.last_logged()?;
        self.replica.unreported.store(last, Release);
        self.sync_through(last)?;
        self.show(&intake, confirmed, || intake.consumers_changed_at)?;
        applied.map(|()| last)
    }

    fn apply_one(&self, intake: &mut Intake, shipment: &Shipment<'_>) -> Result<()> {
        let (mut own, head) = (self.current_footing()?, &shipment.head);
        let is_blank = own.last == 0 && own.standing.epoch == 0;
        if head.database != own.standing.database && !is_blank {
            return Err(Error::invalid("the shipment is from another database"));
        } else if head.epoch < own.standing.epoch {
            let (theirs, ours) = (head.epoch, own.standing.epoch);
            let message = format!("the shipment is from epoch {theirs}, but {ours} has begun");
            return Err(Error::new(ErrorKind::Superseded, message));
        }
        let is_new_epoch = head.epoch > own.standing.epoch;
        if is_new_epoch && own.last > head.base && own.last == head.surplus_through {
            self.rewind(head.base, own.standing.epoch)?;
            own.last = head.base;
        }
        check_fit(&own, shipment)?;

        let standing = Standing {
            database: head.database,
            epoch: head.epoch,
            has_led: false,
            superseded_by: 0,
            ..own.standing
        };
        self.store_standing(standing, (shipment.last() > own.last).then_some(head.maker))?;
        intake.epoch = head.epoch;
        let mut entries = shipment.entries().skip((own.last - head.base) as usize);
        entries.try_for_each(|entry| self.append_entry(intake, entry))
    }

    fn append_entry(&self, intake: &mut Intake, Entry { table, values }: Entry<'_>) -> Result<()> {
        let Intake { value_lens, value_sums, .. } = intake;
        value_lens.clear();
        value_sums.clear();
        let (mut rest, mut op_count, mut changes_consumers) = (values, 0, false);
        for (space, op) in Ops::new(table) {
            if let Some(len @ 1..) = op.value().map(|value| value.len) {
                let bytes = rest.split_off(..len as usize).ok_or_else(misfit)?;
                value_lens.push(len);
                value_sums.extend(value::sums(bytes));
            }
            op_count += 1;
            changes_consumers |= space == CONSUMERS;
        }
        let commit = Commit::new((table, op_count), values, value_lens, value_sums);
        let mut guard = self.writer.lock();
        loop {
            self.check_writable()?;
            let writer = guard.as_ref().ok_or_else(Error::closed)?;
            if !rest.is_empty() || !suits(&writer.head, &commit) {
                return Err(misfit());
            } else if self.clear_the_way(&mut guard, &commit, [])? {
                break;
            }
        }
        let sequence = self.append(guard, &commit, [], Durability::Buffered)?;
        if changes_consumers {
            intake.consumers_changed_at = sequence;
        }
        Ok(())
    }
}

/// Refuses a shipment that leaves a gap, or that means other commits by the numbers that are taken.
fn check_fit(own: &Footing, shipment: &Shipment<'_>) -> Result<()> {
    let (head, shared) = (&shipment.head, own.last.min(shipment.last()));
    let maker = if shared > head.base { head.maker } else { head.base_maker };
    // A backup that has joined an epoch holds nothing but what its primary does.
    let has_unknown_tail = head.epoch > own.standing.epoch && own.last > shared;
    let is_same = own.lineage.maker(shared).is_none_or(|own| own == maker);
    if head.base > own.last || has_unknown_tail || !is_same {
        let (base, last) = (head.base, own.last);
        return Err(Error::invalid(format!(
            "the shipment follows the primary's commit {base}, and does not fit a backup at \
             commit {last}; start again from the backup's position"
        )));
    }
    Ok(())
}

/// Whether recovery would take `commit` after `head`. One that it would not must never be logged.
fn suits(head: &Head, commit: &Commit<'_>) -> bool {
    let (mut ops, is_alone) = (Ops::new(commit.table()), commit.op_count() == 1);
    let all_suit = ops.all(|(id, op)| {
        op.suits(id)
            && match op {
                Op::DefineSpace(name, _) => {
                    is_alone && (head.has_space(id) || head.may_create(id, name))
                }
                Op::DropSpace => is_alone && head.has_space(id),
                _ => head.has_space(id),
            }
    });
    all_suit && ops.rest_len() == 0 && commit.op_count() > 0
}

#[cold]
fn misfit() -> Error {
    Error::invalid("the shipment has a commit that no primary of this database made")
}
