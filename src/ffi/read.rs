//! Reads by key.

use std::ffi::c_void;

use super::error::neap_status::{self, *};
use super::error::{Result, neap_error};
use super::guard::{free, guard};
use super::packer::{Packer, Values};
use super::pointer::{self, Handle, Out, OutBytes, give, handle, neap_bytes};
use super::space::neap_space;
use crate::Pinned;

/// The length of a value that is not there. cbindgen.toml declares it, as `SIZE_MAX`.
pub(super) const NEAP_ABSENT: usize = usize::MAX;

/// Keeps the bytes of one value valid.
pub enum neap_pinned {
    Read(Pinned),
    Merged(Vec<u8>),
}

impl Handle for neap_pinned {
    const NAME: &str = "pinned";
}

impl neap_pinned {
    /// Gives the handle and its bytes.
    pub(super) unsafe fn lend(self, out: Out<*mut Self>, value: OutBytes) -> Result<neap_status> {
        let pinned = give(self);
        value.set(match handle(pinned)? {
            Self::Read(bytes) => bytes,
            Self::Merged(bytes) => bytes,
        });
        out.set(pinned);
        Ok(NEAP_OK)
    }
}

/// Copies the value of `key` to `buffer`, or returns NEAP_NOT_FOUND.
/// Sets *value_len on NEAP_OK, and on NEAP_BUFFER_TOO_SMALL, which copies nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_get(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    buffer: *mut c_void,
    capacity: usize,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (key, buffer) = (pointer::key(key, key_len)?, pointer::buffer(buffer, capacity)?);
        let out = Out::new("value_len", value_len)?;
        let len = handle(space)?.view().get_into(key, buffer)?;
        let status = out.found(len);
        Ok(if len > Some(capacity) { NEAP_BUFFER_TOO_SMALL } else { status })
    })
}

/// Returns NEAP_OK or NEAP_NOT_FOUND, without reading the value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_exists(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let is_there = handle(space)?.view().contains(pointer::key(key, key_len)?)?;
        Ok(if is_there { NEAP_OK } else { NEAP_NOT_FOUND })
    })
}

/// Gives the length of the value of `key` without reading it, or returns NEAP_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_value_len(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let out = Out::new("value_len", value_len)?;
        Ok(out.found(handle(space)?.view().value_len(pointer::key(key, key_len)?)?))
    })
}

/// Copies the value of `key` from `offset` on to `buffer`, as far as both reach, or returns
/// NEAP_NOT_FOUND. *copied is 0 for an offset past the end. Only the 64 KiB chunks that the part
/// lies in are read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_get_part(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    offset: usize,
    buffer: *mut c_void,
    capacity: usize,
    copied: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (key, buffer) = (pointer::key(key, key_len)?, pointer::buffer(buffer, capacity)?);
        let out = Out::new("copied", copied)?;
        Ok(out.found(handle(space)?.view().get_part(key, offset, buffer)?))
    })
}

/// Reads the values of `count` keys at one moment, faster than a call for each, and packs them one
/// after another in `buffer`.
///
/// The first *done keys are answered: value_lens[i] is the length of the value of keys[i], or
/// NEAP_ABSENT. If a value does not fit, the call stops there with NEAP_BUFFER_TOO_SMALL, and
/// value_lens[*done] is its length. `value_lens` has room for `count` lengths. A call for the
/// rest reads at a later moment, unless `space` is a snapshot's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_get_many(
    space: *mut neap_space,
    keys: *const neap_bytes,
    count: usize,
    buffer: *mut c_void,
    capacity: usize,
    value_lens: *mut usize,
    done: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (done, keys) = (Out::zeroed("done", done)?, pointer::keys(keys, count)?);
        let mut values = Values::new(Packer::new(buffer, capacity)?, value_lens, count, done)?;
        handle(space)?.view().get_many_while(keys, |value| values.push(value))?;
        Ok(values.status())
    })
}

/// Lends the value of `key` where it lies, without a copy unless it is small or compressed, or
/// returns NEAP_NOT_FOUND.
///
/// The bytes are valid until *pinned is freed, whatever becomes of the key or the database. Until
/// then the file that holds them keeps its disk space.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_get_pinned(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    pinned: *mut *mut neap_pinned,
    value: *mut *const c_void,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let out = Out::zeroed("pinned", pinned)?;
        let (key, value) = (pointer::key(key, key_len)?, OutBytes::new("value", value, value_len)?);
        let Some(pinned) = handle(space)?.view().get_pinned(key)? else {
            return Ok(NEAP_NOT_FOUND);
        };
        neap_pinned::Read(pinned).lend(out, value)
    })
}

/// Lets go of a pinned value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_pinned_free(pinned: *mut neap_pinned) {
    free(pinned);
}

/// Gives roughly the number of keys in a range, and the length of those keys and their values
/// together, in a time that hardly depends on the range's size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_estimate(
    space: *mut neap_space,
    lower: *const c_void,
    lower_len: usize,
    upper: *const c_void,
    upper_len: usize,
    keys: *mut u64,
    bytes: *mut u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (keys, bytes) = (Out::new("keys", keys)?, Out::new("bytes", bytes)?);
        let range = pointer::range(lower, lower_len, upper, upper_len)?;
        let estimate = handle(space)?.view().estimate(range)?;
        keys.set(estimate.keys);
        bytes.set(estimate.bytes);
        Ok(NEAP_OK)
    })
}
