//! Unpacking the changes that C gives in bulk, for a batch or a transaction.

use std::ffi::c_void;

use super::change::*;
use super::error::{Result, invalid};
use super::merge::merge_op;
use super::pointer::{self, Out};
use super::read::NEAP_ABSENT;
use super::write::deletable;
use crate::limits::{MAX_BATCH_BYTES, MAX_BATCH_CHANGES};
use crate::{Batch, Expiry, KeyRange, MergeOp, Space, Transaction};

/// A change or a condition that C asks for.
pub(super) enum Request<'a> {
    Put(&'a [u8], &'a [u8], Option<Expiry>),
    Delete(&'a [u8]),
    DeleteRange(KeyRange),
    Merge(&'a [u8], MergeOp, &'a [u8]),
    Require(&'a [u8], Option<&'a [u8]>),
}

impl Request<'_> {
    #[inline]
    pub fn add_to_batch(self, batch: &mut Batch, space: &Space) -> Result<()> {
        Ok(match self {
            Self::Put(key, value, None) => batch.put(space, key, value),
            Self::Put(key, value, Some(expiry)) => batch.put_expiring(space, key, value, expiry),
            Self::Delete(key) => batch.delete(space, key),
            Self::DeleteRange(range) => batch.delete_range(space, range),
            Self::Merge(key, op, operand) => batch.merge(space, key, op, operand),
            Self::Require(key, Some(value)) => batch.require(space, key, value),
            Self::Require(key, None) => batch.require_absent(space, key),
        }?)
    }

    pub fn add_to_transaction(self, target: &mut Transaction, space: &Space) -> Result<()> {
        Ok(match self {
            Self::Put(key, value, None) => target.put(space, key, value),
            Self::Put(key, value, Some(expiry)) => target.put_expiring(space, key, value, expiry),
            Self::Delete(key) => target.delete(space, key),
            _ => return Err(invalid(format_args!("a transaction takes only puts and deletes"))),
        }?)
    }
}

/// Gives `add` each change that `heads` describe, and counts in `done` those that it takes.
#[inline]
pub(super) unsafe fn unpack<T: Copy + Into<neap_packed_change>>(
    (entries, entries_len): (*const c_void, usize),
    (name, heads, count): (&str, *const T, usize),
    done: Out<usize>,
    mut add: impl FnMut(Request<'_>) -> Result<()>,
) -> Result<()> {
    let mut rest = pointer::array::<u8>("entries", entries.cast(), entries_len, MAX_BATCH_BYTES)?;
    for (i, &head) in pointer::array(name, heads, count, MAX_BATCH_CHANGES)?.iter().enumerate() {
        let neap_packed_change { kind, mode, expiry, key_len, value_len } = head.into();
        let bad = |problem| invalid(format_args!("entry {i} {problem}"));
        let mut take = |len| rest.split_off(..len).ok_or_else(|| bad("reaches past entries_len"));
        let key = take(key_len)?;
        let value = if value_len == NEAP_ABSENT { None } else { Some(take(value_len)?) };
        add(match (kind, mode, expiry.decode()?, value) {
            (NEAP_CHANGE_PUT, 0, expiry, Some(value)) => Request::Put(key, value, expiry),
            (NEAP_CHANGE_DELETE, 0, None, None | Some([])) => Request::Delete(key),
            (NEAP_CHANGE_DELETE_RANGE, flags, None, Some(upper)) => {
                let range =
                    pointer::range(key.as_ptr().cast(), key_len, upper.as_ptr().cast(), value_len);
                Request::DeleteRange(deletable(range?, flags)?)
            }
            (NEAP_CHANGE_MERGE, op, None, Some(operand)) => {
                Request::Merge(key, merge_op(op)?, operand)
            }
            (NEAP_CHANGE_REQUIRE, 0, None, value) => Request::Require(key, value),
            _ => {
                return Err(bad(
                    "has a kind that cannot be added, or a field that does not suit it",
                ));
            }
        })?;
        done.set(i + 1);
    }
    Ok(())
}
