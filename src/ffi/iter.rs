//! Iterators.

use std::ffi::c_void;

use super::error::neap_status::{self, *};
use super::error::{Result, check_flags, neap_error};
use super::guard::{free, guard};
use super::packer::{Rows, neap_entry_lens};
use super::pointer::{self, Handle, Out, OutBytes, give, handle, handle_mut};
use super::space::neap_space;
use crate::{Db, Iter, KeyRange};

/// Swaps the directions of next and prev, so that next goes from the greatest key down.
pub const NEAP_ITER_REVERSE: u32 = 1;
/// Has an iterator give every value as empty, and read none.
pub const NEAP_ITER_KEYS_ONLY: u32 = 2;

/// Walks a range of one space in either direction, as it was when the iterator was opened.
///
/// Each step or seek gives the entry that it lands on, or returns NEAP_DONE. The bytes are valid
/// until the next call on the iterator. A new iterator stands outside the range: next goes to the
/// first entry, and prev to the last. One that has run off an end comes back in at that end.
pub struct neap_iter {
    iter: Iter,
}

impl Handle for neap_iter {
    const NAME: &str = "iter";

    fn db(&self) -> Option<&Db> {
        Some(self.iter.db())
    }
}

fn open(space: &neap_space, range: KeyRange, flags: u32) -> Result<neap_iter> {
    check_flags(flags, NEAP_ITER_REVERSE | NEAP_ITER_KEYS_ONLY)?;
    let iter = space.view().iter(range)?;
    let iter = if flags & NEAP_ITER_REVERSE != 0 { iter.reverse() } else { iter };
    let iter = if flags & NEAP_ITER_KEYS_ONLY != 0 { iter.keys_only() } else { iter };
    Ok(neap_iter { iter })
}

/// Makes the move `go`, and gives the entry that it lands on.
#[inline(always)]
unsafe fn land(
    iter: *mut neap_iter,
    (key, key_len): (*mut *const c_void, *mut usize),
    (value, value_len): (*mut *const c_void, *mut usize),
    err: *mut *mut neap_error,
    go: impl FnOnce(&mut Iter) -> Result<Option<(&[u8], &[u8])>>,
) -> neap_status {
    guard(iter, err, || {
        let key = OutBytes::new("key", key, key_len)?;
        let value = OutBytes::new("value", value, value_len)?;
        let Some(entry) = go(&mut handle_mut(iter)?.iter)? else { return Ok(NEAP_DONE) };
        key.set(entry.0);
        value.set(entry.1);
        Ok(NEAP_OK)
    })
}

/// Opens an iterator over a range. `flags` is any of NEAP_ITER_REVERSE and NEAP_ITER_KEYS_ONLY.
/// While it lives, the memory and files of its moment are not given back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_iter_open(
    space: *mut neap_space,
    lower: *const c_void,
    lower_len: usize,
    upper: *const c_void,
    upper_len: usize,
    flags: u32,
    iter: *mut *mut neap_iter,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let out = Out::zeroed("iter", iter)?;
        let range = pointer::range(lower, lower_len, upper, upper_len)?;
        out.set(give(open(handle(space)?, range, flags)?));
        Ok(NEAP_OK)
    })
}

/// As neap_iter_open, over the keys that start with `prefix`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_iter_open_prefix(
    space: *mut neap_space,
    prefix: *const c_void,
    prefix_len: usize,
    flags: u32,
    iter: *mut *mut neap_iter,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let out = Out::zeroed("iter", iter)?;
        let range = KeyRange::prefix(pointer::bound("prefix", prefix, prefix_len)?);
        out.set(give(open(handle(space)?, range, flags)?));
        Ok(NEAP_OK)
    })
}

/// Steps to the next entry. If its value is damaged, that is an error, and the step is taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_iter_next(
    iter: *mut neap_iter,
    key: *mut *const c_void,
    key_len: *mut usize,
    value: *mut *const c_void,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    land(iter, (key, key_len), (value, value_len), err, |iter| Ok(iter.next()?))
}

/// Steps to the entry before.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_iter_prev(
    iter: *mut neap_iter,
    key: *mut *const c_void,
    key_len: *mut usize,
    value: *mut *const c_void,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    land(iter, (key, key_len), (value, value_len), err, |iter| Ok(iter.prev()?))
}

/// Goes to the least key in the range that is at or after `target`, even in a reversed iterator.
/// `target` may be bytes that the iterator has just given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_iter_seek(
    iter: *mut neap_iter,
    target: *const c_void,
    target_len: usize,
    key: *mut *const c_void,
    key_len: *mut usize,
    value: *mut *const c_void,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    let target = pointer::bound("target", target, target_len);
    land(iter, (key, key_len), (value, value_len), err, |iter| Ok(iter.seek(target?)?))
}

/// As neap_iter_seek, to the greatest key in the range that is at or before `target`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_iter_seek_back(
    iter: *mut neap_iter,
    target: *const c_void,
    target_len: usize,
    key: *mut *const c_void,
    key_len: *mut usize,
    value: *mut *const c_void,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    let target = pointer::bound("target", target, target_len);
    land(iter, (key, key_len), (value, value_len), err, |iter| Ok(iter.seek_back(target?)?))
}

/// Takes up to `max_count` steps with next, packs the entries in `buffer` and their lengths in
/// `lens`, and sets *count to their number. `max_count` must be at least 1.
///
/// NEAP_OK means one entry or more; only NEAP_DONE means the end. If the first does not fit, the
/// result is NEAP_BUFFER_TOO_SMALL, lens[0] has its lengths, and the iterator stays where it is. An
/// error that follows some entries is left for the next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_iter_next_many(
    iter: *mut neap_iter,
    buffer: *mut c_void,
    capacity: usize,
    lens: *mut neap_entry_lens,
    max_count: usize,
    count: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(iter, err, || {
        let mut rows = Rows::new((buffer, capacity), ("lens", lens, max_count), count)?;
        let taken = handle_mut(iter)?.iter.next_within(max_count, capacity, |key, value| {
            rows.push(neap_entry_lens { key_len: key.len(), value_len: value.len() }, [key, value])
        })?;
        Ok(rows.finish(taken, NEAP_DONE))
    })
}

/// Frees an iterator, and with it the bytes that it gave last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_iter_free(iter: *mut neap_iter) {
    free(iter);
}
