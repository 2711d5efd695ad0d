//! Batches.

use std::ffi::c_void;

use super::change::{neap_change, neap_packed_change};
use super::error::neap_status::{self, *};
use super::error::{Result, neap_error};
use super::expiry::neap_expiry;
use super::guard::{free, guard, quietly};
use super::merge::merge_op;
use super::packer::neap_entry_lens;
use super::pointer::{self, Handle, Out, give, handle, handle_mut};
use super::request::{Request, unpack};
use super::space::neap_space;
use super::write::deletable;
use crate::Batch;

/// Changes to any spaces of one database, which neap_commit applies in order and atomically.
pub struct neap_batch(pub(super) Batch);

impl Handle for neap_batch {
    const NAME: &str = "batch";
}

/// Makes a call that adds one change or condition.
#[inline(always)]
unsafe fn add<'a>(
    batch: *mut neap_batch,
    space: *mut neap_space,
    err: *mut *mut neap_error,
    request: impl FnOnce() -> Result<Request<'a>>,
) -> neap_status {
    guard(space, err, || {
        request()?.add_to_batch(&mut handle_mut(batch)?.0, handle(space)?.live()?)?;
        Ok(NEAP_OK)
    })
}

/// Makes a call that adds packed changes.
unsafe fn add_packed<T: Copy + Into<neap_packed_change>>(
    batch: *mut neap_batch,
    space: *mut neap_space,
    entries: (*const c_void, usize),
    heads: (&str, *const T, usize),
    done: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let done = Out::zeroed("done", done)?;
        let (batch, space) = (&mut handle_mut(batch)?.0, handle(space)?.live()?);
        unpack(entries, heads, done, |request| request.add_to_batch(batch, space))?;
        Ok(NEAP_OK)
    })
}

/// An empty batch. Never NULL.
#[unsafe(no_mangle)]
pub extern "C" fn neap_batch_new() -> *mut neap_batch {
    give(neap_batch(Batch::new()))
}

/// Adds a change that sets `key` to `value`. A change that is refused leaves the batch as it was.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_put(
    batch: *mut neap_batch,
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    add(batch, space, err, || {
        Ok(Request::Put(pointer::key(key, key_len)?, pointer::value(value, value_len)?, None))
    })
}

/// Adds a change that sets `key` to `value` until `expiry`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_put_expiring(
    batch: *mut neap_batch,
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    expiry: neap_expiry,
    err: *mut *mut neap_error,
) -> neap_status {
    add(batch, space, err, || {
        let (key, value) = (pointer::key(key, key_len)?, pointer::value(value, value_len)?);
        Ok(Request::Put(key, value, expiry.decode()?))
    })
}

/// Adds a merge, as neap_merge makes it, with what `key` holds after this batch's earlier changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_merge(
    batch: *mut neap_batch,
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    op: u32,
    operand: *const c_void,
    operand_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    add(batch, space, err, || {
        let (key, operand) = (pointer::key(key, key_len)?, pointer::operand(operand, operand_len)?);
        Ok(Request::Merge(key, merge_op(op)?, operand))
    })
}

/// Adds a change that removes `key`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_delete(
    batch: *mut neap_batch,
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    add(batch, space, err, || Ok(Request::Delete(pointer::key(key, key_len)?)))
}

/// Adds a change that removes every key in a range, including those put earlier in this batch. An
/// empty range adds none. `flags` is 0 or NEAP_DELETE_TO_END.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_delete_range(
    batch: *mut neap_batch,
    space: *mut neap_space,
    lower: *const c_void,
    lower_len: usize,
    upper: *const c_void,
    upper_len: usize,
    flags: u32,
    err: *mut *mut neap_error,
) -> neap_status {
    add(batch, space, err, || {
        let range = pointer::range(lower, lower_len, upper, upper_len)?;
        Ok(Request::DeleteRange(deletable(range, flags)?))
    })
}

/// Adds the condition that, just before the commit, `key` holds `value`, or is absent if value_len
/// is NEAP_ABSENT. It counts towards the batch's limits, but is not among its changes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_require(
    batch: *mut neap_batch,
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    add(batch, space, err, || {
        let value = pointer::value_if_any("value", value, value_len)?;
        Ok(Request::Require(pointer::key(key, key_len)?, value))
    })
}

/// Adds `count` puts and deletes, packed in `entries` as neap_iter_next_many packs them. A
/// value_len of NEAP_ABSENT makes an entry a delete, which has no bytes of value.
///
/// The first *done entries are added. If one is refused, the call stops there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_add_many(
    batch: *mut neap_batch,
    space: *mut neap_space,
    entries: *const c_void,
    entries_len: usize,
    lens: *const neap_entry_lens,
    count: usize,
    done: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    add_packed(batch, space, (entries, entries_len), ("lens", lens, count), done, err)
}

/// As neap_batch_add_many, for every kind of change and for conditions. What an entry's kind does
/// not use must be zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_add_changes(
    batch: *mut neap_batch,
    space: *mut neap_space,
    entries: *const c_void,
    entries_len: usize,
    changes: *const neap_packed_change,
    count: usize,
    done: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    add_packed(batch, space, (entries, entries_len), ("changes", changes, count), done, err)
}

/// The number of changes, or 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_count(batch: *const neap_batch) -> usize {
    handle(batch).map_or(0, |batch| batch.0.len())
}

/// The length of all keys, bounds and values together, those of conditions too, or 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_size_bytes(batch: *const neap_batch) -> usize {
    handle(batch).map_or(0, |batch| batch.0.size_bytes())
}

/// Describes the changes in order, in an array with room for `capacity`. Sets *count on NEAP_OK,
/// and on NEAP_BUFFER_TOO_SMALL, which describes none.
///
/// The bytes are the batch's own. They end with the start of any call that changes or frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_changes(
    batch: *const neap_batch,
    changes: *mut neap_change,
    capacity: usize,
    count: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(batch, err, || {
        let (batch, slots) = (&handle(batch)?.0, pointer::array_mut("changes", changes, capacity)?);
        Out::new("count", count)?.set(batch.len());
        if batch.len() > capacity {
            return Ok(NEAP_BUFFER_TOO_SMALL);
        }
        slots.iter_mut().zip(batch.changes()).for_each(|(slot, change)| *slot = change.into());
        Ok(NEAP_OK)
    })
}

/// Empties the batch and lets go of its spaces, but keeps its memory for reuse. NULL does nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_clear(batch: *mut neap_batch) {
    quietly(|| drop(handle_mut(batch).map(|batch| batch.0.clear())));
}

/// Frees a batch.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_free(batch: *mut neap_batch) {
    free(batch);
}
