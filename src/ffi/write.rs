//! The writes that need no batch.

use std::ffi::c_void;

use super::error::neap_status::{self, *};
use super::error::{Result, check_flags, invalid, neap_error};
use super::guard::guard;
use super::pointer::{self, handle};
use super::space::neap_space;
use crate::KeyRange;

/// Lets a range delete take an empty upper bound, and so reach to the end of the space.
pub const NEAP_DELETE_TO_END: u32 = 1;

/// `range`, if `flags` allow it to be deleted.
pub(super) fn deletable(range: KeyRange, flags: u32) -> Result<KeyRange> {
    check_flags(flags, NEAP_DELETE_TO_END)?;
    if range.upper.is_none() && flags & NEAP_DELETE_TO_END == 0 {
        return Err(invalid(format_args!("an empty upper bound needs NEAP_DELETE_TO_END")));
    }
    Ok(range)
}

/// Sets `key` to `value`. It expires if its space has a ttl.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_put(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (key, value) = (pointer::key(key, key_len)?, pointer::value(value, value_len)?);
        handle(space)?.live()?.put(key, value)?;
        Ok(NEAP_OK)
    })
}

/// Removes `key`. Returns NEAP_OK whether or not it was there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_delete(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        handle(space)?.live()?.delete(pointer::key(key, key_len)?)?;
        Ok(NEAP_OK)
    })
}

/// Removes every key in a range, in a time that does not depend on their number.
/// `flags` is 0 or NEAP_DELETE_TO_END.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_delete_range(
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
        handle(space)?.live()?.delete_range(range)?;
        Ok(NEAP_OK)
    })
}

/// If `key` holds `expected`, sets it to `value`, atomically; otherwise returns NEAP_CONFLICT.
/// An expected_len of NEAP_ABSENT expects no key, and a value_len of NEAP_ABSENT removes it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_compare_and_swap(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    expected: *const c_void,
    expected_len: usize,
    value: *const c_void,
    value_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let key = pointer::key(key, key_len)?;
        let expected = pointer::value_if_any("expected", expected, expected_len)?;
        let value = pointer::value_if_any("value", value, value_len)?;
        let has_swapped = handle(space)?.live()?.compare_and_swap(key, expected, value)?;
        Ok(if has_swapped { NEAP_OK } else { NEAP_CONFLICT })
    })
}
