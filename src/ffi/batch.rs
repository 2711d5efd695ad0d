//! Batches.

use std::ffi::c_void;

use super::db::neap_db;
use super::error::neap_status::{self, *};
use super::error::{check_flags, invalid, neap_error};
use super::guard::{free, guard, quietly};
use super::packer::neap_entry_lens;
use super::pointer::{self, Handle, Out, give, handle, handle_mut, neap_bytes};
use super::read::NEAP_ABSENT;
use super::space::neap_space;
use super::write::deletable;
use crate::limits::{MAX_BATCH_BYTES, MAX_BATCH_CHANGES};
use crate::{Batch, Change, Durability, Space};

/// Has a commit, and all before it, on disk when it returns.
pub const NEAP_COMMIT_SYNCED: u32 = 1;
/// Has a commit return before it is on disk, as with durability=buffered.
pub const NEAP_COMMIT_BUFFERED: u32 = 2;

/// Changes to any spaces of one database, which neap_commit applies in order and atomically.
pub struct neap_batch(Batch);

impl Handle for neap_batch {
    const NAME: &str = "batch";
}

/// What a change in a batch does. Later versions add kinds.
#[repr(i32)]
pub enum neap_change_kind {
    /// Sets `key` to `value`.
    NEAP_CHANGE_PUT = 1,
    /// Removes `key`. `value` is empty.
    NEAP_CHANGE_DELETE = 2,
    /// Removes the range whose lower bound is `key` and whose upper bound is `value`.
    NEAP_CHANGE_DELETE_RANGE = 3,
}

/// One change in a batch.
#[repr(C)]
pub struct neap_change {
    pub kind: neap_change_kind,
    /// The name of the space, without a NUL.
    pub space: neap_bytes,
    pub key: neap_bytes,
    pub value: neap_bytes,
}

impl From<(&Space, Change<'_>)> for neap_change {
    fn from((space, change): (&Space, Change<'_>)) -> Self {
        use neap_change_kind::*;
        let (kind, key, value) = match change {
            Change::PutExpiring { .. } | Change::Merge { .. } => unreachable!("C adds none"),
            Change::Put { key, value } => (NEAP_CHANGE_PUT, key, Some(value)),
            Change::Delete { key } => (NEAP_CHANGE_DELETE, key, None),
            Change::DeleteRange { lower, upper } => (NEAP_CHANGE_DELETE_RANGE, lower, upper),
        };
        let (space, value) = (space.name().as_bytes(), value.unwrap_or_default());
        Self { kind, space: space.into(), key: key.into(), value: value.into() }
    }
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
    guard(space, err, || {
        let (key, value) = (pointer::key(key, key_len)?, pointer::value(value, value_len)?);
        handle_mut(batch)?.0.put(handle(space)?.live()?, key, value)?;
        Ok(NEAP_OK)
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
    guard(space, err, || {
        handle_mut(batch)?.0.delete(handle(space)?.live()?, pointer::key(key, key_len)?)?;
        Ok(NEAP_OK)
    })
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
    guard(space, err, || {
        let range = deletable(pointer::range(lower, lower_len, upper, upper_len)?, flags)?;
        handle_mut(batch)?.0.delete_range(handle(space)?.live()?, range)?;
        Ok(NEAP_OK)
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
    guard(space, err, || {
        let done = Out::zeroed("done", done)?;
        let (batch, space) = (&mut handle_mut(batch)?.0, handle(space)?.live()?);
        let mut rest =
            pointer::array::<u8>("entries", entries.cast(), entries_len, MAX_BATCH_BYTES)?;
        for (i, lens) in pointer::array("lens", lens, count, MAX_BATCH_CHANGES)?.iter().enumerate()
        {
            let past_the_end = || invalid(format_args!("entry {i} reaches past entries_len"));
            let mut take = |len| rest.split_off(..len).ok_or_else(past_the_end);
            match lens.value_len {
                NEAP_ABSENT => batch.delete(space, take(lens.key_len)?)?,
                value_len => batch.put(space, take(lens.key_len)?, take(value_len)?)?,
            }
            done.set(i + 1);
        }
        Ok(NEAP_OK)
    })
}

/// The number of changes, or 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_batch_count(batch: *const neap_batch) -> usize {
    handle(batch).map_or(0, |batch| batch.0.len())
}

/// The length of all keys, bounds and values together, or 0 for NULL.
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

/// Applies all of the batch or none of it, and leaves the batch as it is.
///
/// `flags` is NEAP_COMMIT_SYNCED, NEAP_COMMIT_BUFFERED, or 0 for the database's durability.
/// *sequence gets the commit's number, unless `sequence` is NULL. An empty batch commits nothing,
/// and gives the number of the last commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_commit(
    db: *mut neap_db,
    batch: *const neap_batch,
    flags: u32,
    sequence: *mut u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (db, batch) = (&handle(db)?.0, &handle(batch)?.0);
        check_flags(flags, NEAP_COMMIT_SYNCED | NEAP_COMMIT_BUFFERED)?;
        let number = match flags {
            0 => db.commit(batch)?,
            NEAP_COMMIT_SYNCED => db.commit_with(batch, Durability::Synced)?,
            NEAP_COMMIT_BUFFERED => db.commit_with(batch, Durability::Buffered)?,
            _ => return Err(invalid(format_args!("the flags ask for both synced and buffered"))),
        };
        Out::optional(sequence).inspect(|sequence| sequence.set(number));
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
