//! Keys with deadlines, and their expiries as the change feed gives them.

use std::ptr::null_mut;

use anyhow::{Result, ensure};

use super::Neap;
use super::feed::{Feed, Page};
use super::sys::*;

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
        Ok(Expiries { feed: self.feed()?, page: Page::new() })
    }
}

pub struct Expiries<'db> {
    feed: Feed<'db>,
    page: Page,
}

impl Expiries<'_> {
    /// Waits for more changes, and gives the key and value of each expiry among them.
    pub fn wait(&mut self) -> Result<impl Iterator<Item = (&[u8], &[u8])>> {
        ensure!(self.feed.read(PATIENCE_MS, &mut self.page)?, "the feed has fallen silent");
        let expired = self.page.changes().filter(|change| change.kind == NEAP_CHANGE_EXPIRED);
        Ok(expired.map(|change| (change.key, change.value)))
    }
}
