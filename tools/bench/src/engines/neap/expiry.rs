//! Keys with deadlines, and their expiries as the change feed gives them.

use std::marker::PhantomData;
use std::mem;
use std::ptr::null_mut;

use anyhow::Result;

use super::sys::*;
use super::{DONE, NOT_FOUND, Neap, OK, failure};

/// A feed that is silent for so long has lost an event, and the read fails.
const PATIENCE_MS: u64 = 10_000;

impl Neap {
    /// The deadline counts from the Unix epoch.
    pub fn put_until(&self, key: &[u8], value: &[u8], deadline_ms: u64) -> Result<()> {
        let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
        let expiry = neap_expiry { kind: NEAP_EXPIRY_AT, ms: deadline_ms };
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe { call!(neap_put_expiring(self.space, k, key.len(), v, value.len(), expiry)) }
            .map(drop)
    }

    /// Follows the database from its first commit.
    pub fn expiries(&self) -> Result<Expiries<'_>> {
        let mut feed = null_mut();
        // SAFETY: the handle is live.
        unsafe { call!(neap_feed_open(self.db, 0, &mut feed)) }?;
        Ok(Expiries { feed, db: PhantomData })
    }
}

pub struct Expiries<'db> {
    feed: *mut neap_feed,
    db: PhantomData<&'db Neap>,
}

impl Expiries<'_> {
    /// Waits for the next expiry, and returns its key and value.
    pub fn wait<'b>(&mut self, buffer: &'b mut [u8]) -> Result<(&'b [u8], &'b [u8])> {
        loop {
            let (out, len, mut count) = (buffer.as_mut_ptr().cast(), buffer.len(), 0);
            // SAFETY: an entry is only integers, the handle is live, and each pointer goes with
            // its length.
            let neap_feed_entry { space_len, change, .. } = unsafe {
                let mut entry = mem::zeroed();
                call!(neap_feed_read(self.feed, PATIENCE_MS, out, len, &mut entry, 1, &mut count))?;
                entry
            };
            if change.kind == NEAP_CHANGE_EXPIRED {
                let (key, rest) = buffer[space_len..].split_at(change.key_len);
                return Ok((key, &rest[..change.value_len]));
            }
        }
    }
}

impl Drop for Expiries<'_> {
    fn drop(&mut self) {
        // SAFETY: the feed is ours.
        unsafe { neap_feed_free(self.feed) }
    }
}
