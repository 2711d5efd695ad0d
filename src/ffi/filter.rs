//! Filters.

use std::ffi::c_void;

use super::callback::{Context, neap_release_callback};
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::guard::guard;
use super::pointer::{self, Handle, OutBytes, handle, handle_mut, neap_bytes};
use super::space::neap_space;
use crate::{Candidate, Verdict};

/// A filter's answer that a key stays. It may be asked again.
#[allow(dead_code, reason = "every answer but the other means this")]
pub const NEAP_FILTER_KEEP: u32 = 0;
/// A filter's answer that a key is deleted, unless it has been written again meanwhile.
pub const NEAP_FILTER_DROP: u32 = 1;

/// The entry that a filter is being asked about. It is not yours to free.
pub struct neap_candidate<'a, 'b>(&'a mut Candidate<'b>);

impl Handle for neap_candidate<'_, '_> {
    const NAME: &'static str = "candidate";
}

/// Returns NEAP_FILTER_DROP for a key that should go. Anything else keeps it. The key and
/// `candidate` are valid until it returns.
///
/// It runs on a background thread or in neap_reclaim, on one thread at a time. See also
/// convention 7.
pub type neap_filter_callback = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        key: *const c_void,
        key_len: usize,
        candidate: *mut neap_candidate,
    ) -> u32,
>;

/// Sets or replaces the space's filter, until the database closes. Soon after, again as writes
/// add up, and in neap_reclaim, it is shown all the space's keys in order. Its drops are logged
/// deletes. If it falls behind, the space's writers are slowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_set_filter(
    space: *mut neap_space,
    callback: neap_filter_callback,
    context: *mut c_void,
    release: neap_release_callback,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let context = Context::new(context, release);
        let callback = callback.ok_or_else(|| pointer::null("callback"))?;
        handle(space)?.live()?.set_filter(move |candidate| {
            let key = neap_bytes::from(candidate.key());
            match callback(context.pointer(), key.data, key.len, &mut neap_candidate(candidate)) {
                NEAP_FILTER_DROP => Verdict::Drop,
                _ => Verdict::Keep,
            }
        })?;
        Ok(NEAP_OK)
    })
}

/// Removes the space's filter, if it has one, and waits for it if it is running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_remove_filter(
    space: *mut neap_space,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        handle(space)?.live()?.remove_filter()?;
        Ok(NEAP_OK)
    })
}

/// Lends the candidate's value until the filter returns. It is read only if this is called, and if
/// reading fails, the key is kept whatever the filter says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_candidate_value(
    candidate: *mut neap_candidate,
    value: *mut *const c_void,
    value_len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(candidate, err, || {
        OutBytes::new("value", value, value_len)?.set(handle_mut(candidate)?.0.value()?);
        Ok(NEAP_OK)
    })
}
