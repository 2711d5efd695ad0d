//! Merge operators.

use std::ffi::c_void;

use super::callback::{Context, neap_release_callback};
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::guard::guard;
use super::pointer::{self, Handle, handle, handle_mut, neap_bytes};
use super::read::NEAP_ABSENT;
use super::space::neap_space;
use crate::limits::{MAX_VALUE_BYTES, check_value_len};

/// The value that a merge operator is making. It starts empty, and is not yours to free.
pub struct neap_merge_result(Vec<u8>);

impl Handle for neap_merge_result {
    const NAME: &str = "result";
}

/// Works out a NEAP_MERGE_CUSTOM: writes the key's new value to `result`, and returns NEAP_OK.
/// Anything else refuses the whole commit with NEAP_INVALID_ARGUMENT. For an absent key, value_len
/// is NEAP_ABSENT. The bytes and `result` are valid until it returns.
///
/// It runs on the thread that commits, and holds up all other writers. It may run more than once
/// for one merge, so it should be quick and have no effects. See also convention 7.
pub type neap_merge_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        key: *const c_void,
        key_len: usize,
        value: *const c_void,
        value_len: usize,
        operand: *const c_void,
        operand_len: usize,
        result: *mut neap_merge_result,
    ) -> i32,
>;

/// Sets or replaces the space's merge operator, for all handles, until the database closes. Reading
/// what was merged never needs it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_set_merge_operator(
    space: *mut neap_space,
    callback: neap_merge_callback,
    context: *mut c_void,
    release: neap_release_callback,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let context = Context::new(context, release);
        let callback = callback.ok_or_else(|| pointer::null("callback"))?;
        handle(space)?.live()?.set_merge_operator(move |key, value, operand| {
            let absent = neap_bytes { len: NEAP_ABSENT, ..neap_bytes::from(&[][..]) };
            let (key, value, operand): (neap_bytes, _, neap_bytes) =
                (key.into(), value.map_or(absent, Into::into), operand.into());
            let mut result = neap_merge_result(Vec::new());
            let status = callback(
                context.pointer(),
                key.data,
                key.len,
                value.data,
                value.len,
                operand.data,
                operand.len,
                &mut result,
            );
            (status == NEAP_OK as i32).then_some(result.0)
        })?;
        Ok(NEAP_OK)
    })
}

/// Adds bytes to the end of the new value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_merge_result_append(
    result: *mut neap_merge_result,
    bytes: *const c_void,
    bytes_len: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(result, err, || {
        let bytes = pointer::array("bytes", bytes.cast(), bytes_len, MAX_VALUE_BYTES)?;
        let value = &mut handle_mut(result)?.0;
        check_value_len(value.len() + bytes.len())?;
        value.extend_from_slice(bytes);
        Ok(NEAP_OK)
    })
}
