//! When keys expire.

use std::ffi::c_void;
use std::time::{Duration, UNIX_EPOCH};

use super::error::neap_status::{self, *};
use super::error::{Result, invalid, neap_error};
use super::guard::guard;
use super::pointer::{self, Out, handle, neap_bytes};
use super::space::neap_space;
use crate::Expiry;
use crate::clock::millis;

/// An expiry that says nothing, so that a put gets its space's ttl.
pub const NEAP_EXPIRY_UNSET: u32 = 0;
/// The key does not expire, whatever its space's ttl.
pub const NEAP_EXPIRY_NEVER: u32 = 1;
/// The key expires `ms` milliseconds after its commit.
pub const NEAP_EXPIRY_AFTER: u32 = 2;
/// The key expires `ms` milliseconds after the Unix epoch.
pub const NEAP_EXPIRY_AT: u32 = 3;

/// When a key expires. From then on it is absent, and no older value shows through.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct neap_expiry {
    /// A NEAP_EXPIRY_ constant.
    pub kind: u32,
    /// Must be 0, except with NEAP_EXPIRY_AFTER and NEAP_EXPIRY_AT.
    pub ms: u64,
}

impl neap_expiry {
    #[inline]
    pub(super) fn decode(self) -> Result<Option<Expiry>> {
        Ok(match (self.kind, self.ms) {
            (NEAP_EXPIRY_UNSET, 0) => None,
            (NEAP_EXPIRY_NEVER, 0) => Some(Expiry::Never),
            (NEAP_EXPIRY_AFTER, ms) => Some(Expiry::After(Duration::from_millis(ms))),
            (NEAP_EXPIRY_AT, ms) => Some(Expiry::At(UNIX_EPOCH + Duration::from_millis(ms))),
            (kind, ms) => Err(invalid(format_args!("no expiry has kind {kind} and {ms} ms")))?,
        })
    }
}

impl From<Expiry> for neap_expiry {
    #[inline]
    fn from(expiry: Expiry) -> Self {
        let (kind, ms) = match expiry {
            Expiry::Never => (NEAP_EXPIRY_NEVER, 0),
            Expiry::After(life) => (NEAP_EXPIRY_AFTER, millis(life)),
            Expiry::At(time) => (NEAP_EXPIRY_AT, time.duration_since(UNIX_EPOCH).map_or(0, millis)),
        };
        Self { kind, ms }
    }
}

/// Sets `key` to `value` until `expiry`. A time that has passed leaves the key absent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_put_expiring(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    value: *const c_void,
    value_len: usize,
    expiry: neap_expiry,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (key, value) = (pointer::key(key, key_len)?, pointer::value(value, value_len)?);
        let space = handle(space)?.live()?;
        match expiry.decode()? {
            Some(expiry) => space.put_expiring(key, value, expiry)?,
            None => space.put(key, value)?,
        }
        Ok(NEAP_OK)
    })
}

/// Gives the expiry of `key`, as NEAP_EXPIRY_NEVER or NEAP_EXPIRY_AT, or returns NEAP_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_get_expiry(
    space: *mut neap_space,
    key: *const c_void,
    key_len: usize,
    expiry: *mut neap_expiry,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let out = Out::new("expiry", expiry)?;
        Ok(out.found(handle(space)?.view().expiry(pointer::key(key, key_len)?)?.map(Into::into)))
    })
}

/// As neap_get_expiry for each of `count` keys in turn, into `expiries`, which has room for
/// `count`. An absent key gets NEAP_EXPIRY_UNSET.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_get_expiry_many(
    space: *mut neap_space,
    keys: *const neap_bytes,
    count: usize,
    expiries: *mut neap_expiry,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let (view, keys) = (handle(space)?.view(), pointer::keys(keys, count)?);
        for (slot, key) in pointer::array_mut("expiries", expiries, count)?.iter_mut().zip(keys) {
            *slot = view.expiry(key)?.map(Into::into).unwrap_or_default();
        }
        Ok(NEAP_OK)
    })
}
