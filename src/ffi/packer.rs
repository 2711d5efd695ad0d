//! Filling the caller's buffer.

use std::ffi::c_void;

use super::error::Result;
use super::error::neap_status::{self, *};
use super::pointer::{self, Out};

/// The lengths of one entry among many that are packed: key, value, key, value, without padding.
#[repr(C)]
pub struct neap_entry_lens {
    pub key_len: usize,
    pub value_len: usize,
}

/// The part of the caller's buffer that is still free.
pub(super) struct Packer<'a>(&'a mut [u8]);

impl Packer<'_> {
    pub unsafe fn new(buffer: *mut c_void, capacity: usize) -> Result<Self> {
        pointer::buffer(buffer, capacity).map(Self)
    }

    /// Appends all of `parts`, or none if they do not fit.
    #[inline]
    pub fn push<const N: usize>(&mut self, parts: [&[u8]; N]) -> bool {
        if parts.iter().map(|part| part.len()).sum::<usize>() > self.0.len() {
            return false;
        }
        for part in parts {
            let (place, rest) = std::mem::take(&mut self.0).split_at_mut(part.len());
            place.copy_from_slice(part);
            self.0 = rest;
        }
        true
    }

    /// Gives `bytes` as a call's whole answer.
    pub fn answer(mut self, bytes: &[u8], len: Out<usize>) -> neap_status {
        len.set(bytes.len());
        if self.push([bytes]) { NEAP_OK } else { NEAP_BUFFER_TOO_SMALL }
    }
}
