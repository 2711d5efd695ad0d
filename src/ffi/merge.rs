//! Merges.

use std::ffi::c_void;

use super::error::neap_status::{self, *};
use super::error::{Result, invalid, neap_error};
use super::guard::guard;
use super::pointer::{self, Out, OutBytes, handle};
use super::read::neap_pinned;
use super::space::neap_space;
use crate::MergeOp;

/// A merge whose operand and value are 64-bit little-endian integers, and whose result is their
/// sum. It wraps, so it serves signed and unsigned alike. An absent value is zero.
pub const NEAP_MERGE_ADD: u32 = 1;
/// As NEAP_MERGE_ADD, but the integers are unsigned and the result is the greater.
pub const NEAP_MERGE_MAX: u32 = 2;
/// A merge that adds the operand to the end of the value. An absent value is empty.
pub const NEAP_MERGE_APPEND: u32 = 3;
/// A merge that the space's merge operator works out.
pub const NEAP_MERGE_CUSTOM: u32 = 4;

#[inline]
pub(super) fn merge_op(number: u32) -> Result<MergeOp> {
    match number {
        NEAP_MERGE_ADD => Ok(MergeOp::Add),
        NEAP_MERGE_MAX => Ok(MergeOp::Max),
        NEAP_MERGE_APPEND => Ok(MergeOp::Append),
        NEAP_MERGE_CUSTOM => Ok(MergeOp::Custom),
        _ => Err(invalid(format_args!("unknown merge op {number}; allowed: NEAP_MERGE_*"))),
    }
}

pub(super) fn merge_op_number(op: MergeOp) -> u32 {
    match op {
        MergeOp::Add => NEAP_MERGE_ADD,
        MergeOp::Max => NEAP_MERGE_MAX,
        MergeOp::Append => NEAP_MERGE_APPEND,
        MergeOp::Custom => NEAP_MERGE_CUSTOM,
    }
}

/// Combines `operand` with the value of `key`, atomically, as the NEAP_MERGE_ constant `op` says.
///
/// The result is stored as a plain value. It keeps the key's expiry, and an absent key gets its
/// space's ttl. An operand or a value that does not suit `op` is NEAP_INVALID_ARGUMENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_merge(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    op: u32,
    operand: *const c_void,
    operand_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (key, operand) = (pointer::key(key, key_len)?, pointer::operand(operand, operand_len)?);
        handle(space)?.live()?.merge(key, merge_op(op)?, operand)?;
        Ok(NEAP_OK)
    })
}

/// As neap_merge, and lends the new value until *pinned is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_merge_and_get(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    op: u32,
    operand: *const c_void,
    operand_len: usize,
    pinned: *mut *mut neap_pinned,
    value: *mut *const c_void,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (out, value) =
            (Out::zeroed("pinned", pinned)?, OutBytes::new("value", value, value_len)?);
        let (key, operand) = (pointer::key(key, key_len)?, pointer::operand(operand, operand_len)?);
        let merged = handle(space)?.live()?.merge(key, merge_op(op)?, operand)?;
        neap_pinned::Merged(merged).lend(out, value)
    })
}
