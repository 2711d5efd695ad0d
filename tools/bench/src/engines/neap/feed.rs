//! The change feed, read a page at a time.

use std::marker::PhantomData;
use std::mem;
use std::ptr::null_mut;

use anyhow::Result;

use super::Neap;
use super::sys::*;

const PAGE_BYTES: usize = 64 << 10;
const PAGE_CHANGES: usize = 256;

impl Neap {
    /// Follows the database from its first commit.
    pub(super) fn feed(&self) -> Result<Feed<'_>> {
        let mut feed = null_mut();
        // SAFETY: the handle is live.
        unsafe { call!(neap_feed_open(self.db, 0, &mut feed)) }?;
        Ok(Feed { feed, db: PhantomData })
    }

    /// Follows it from the commit at which this was first called.
    pub(super) fn consumer(&self) -> Result<Feed<'_>> {
        let mut feed = null_mut();
        // SAFETY: the handle is live, and the name ends in NUL.
        unsafe { call!(neap_consumer_open(self.db, c"bench".as_ptr(), &mut feed)) }?;
        Ok(Feed { feed, db: PhantomData })
    }
}

pub struct Feed<'db> {
    feed: *mut neap_feed,
    db: PhantomData<&'db Neap>,
}

impl Feed<'_> {
    /// False if no change came in time.
    pub fn read(&mut self, timeout_ms: u64, page: &mut Page) -> Result<bool> {
        let Page { bytes, entries, count } = page;
        let (out, len) = (bytes.as_mut_ptr().cast(), bytes.len());
        let (slots, room) = (entries.as_mut_ptr(), entries.len());
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe {
            call!(neap_feed_read(self.feed, timeout_ms, out, len, slots, room, count) or NEAP_TIMEOUT)
        }
    }
}

impl Drop for Feed<'_> {
    fn drop(&mut self) {
        // SAFETY: the feed is ours.
        unsafe { neap_feed_free(self.feed) }
    }
}

/// What one read gave.
pub struct Page {
    bytes: Vec<u8>,
    entries: Vec<neap_feed_entry>,
    count: usize,
}

pub struct Change<'page> {
    pub kind: u32,
    pub key: &'page [u8],
    pub value: &'page [u8],
}

impl Page {
    pub fn new() -> Self {
        // SAFETY: an entry is only integers.
        let entries = vec![unsafe { mem::zeroed() }; PAGE_CHANGES];
        Self { bytes: vec![0; PAGE_BYTES], entries, count: 0 }
    }

    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        let mut rest = &self.bytes[..];
        self.entries[..self.count].iter().map(
            move |neap_feed_entry { space_len, change, .. }| {
                let (key, after_key) = rest[*space_len..].split_at(change.key_len);
                let value;
                (value, rest) = after_key.split_at(change.value_len);
                Change { kind: change.kind, key, value }
            },
        )
    }
}
