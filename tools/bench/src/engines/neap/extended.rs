//! The further calls that the scenarios make on Neap.

use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::Result;

use super::feed::Page;
use super::sys::*;
use super::{ABSENT, Neap, NeapClient};
use crate::engines::{Engine, Extended, Versatile, c_path};

impl Versatile for Neap {
    fn enter(client: &mut NeapClient, space: usize) {
        client.space = client.neap.spaces[space];
    }

    fn swap(
        client: &mut NeapClient,
        key: &[u8],
        expected: Option<&[u8]>,
        value: &[u8],
    ) -> Result<bool> {
        let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
        let (old, old_len) = expected.map_or((null(), ABSENT), |it| (it.as_ptr().cast(), it.len()));
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe {
            call!(neap_compare_and_swap(client.space, k, key.len(), old, old_len, v, value.len()) or NEAP_CONFLICT)
        }
    }

    fn delete_range(&self, lower: &[u8], upper: &[u8]) -> Result<()> {
        let (l, u) = (lower.as_ptr().cast(), upper.as_ptr().cast());
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe { call!(neap_delete_range(self.space, l, lower.len(), u, upper.len(), 0)) }.map(drop)
    }
}

impl Extended for Neap {
    fn add(&self, key: &[u8], amount: u64) -> Result<()> {
        let operand = amount.to_le_bytes();
        let (k, v) = (key.as_ptr().cast(), operand.as_ptr().cast());
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe { call!(neap_merge(self.space, k, key.len(), NEAP_MERGE_ADD, v, operand.len())) }
            .map(drop)
    }

    fn delete(&self, key: &[u8]) -> Result<()> {
        // SAFETY: the handle is live, and the pointer goes with its length.
        unsafe { call!(neap_delete(self.space, key.as_ptr().cast(), key.len())) }.map(drop)
    }

    fn reclaim(&self, _lower: &[u8], _upper: &[u8]) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(neap_reclaim(self.db)) }.map(drop)
    }

    fn idle(&self) -> Result<()> {
        self.settle()
    }

    fn replay(&self, mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        let (mut feed, mut page) = (self.consumer()?, Page::new());
        while feed.read(0, &mut page)? {
            let mut puts = page.changes().filter(|change| change.kind == NEAP_CHANGE_PUT);
            puts.try_for_each(|put| visit(put.key, put.value))?;
        }
        Ok(())
    }

    fn verify(&self) -> Result<()> {
        // SAFETY: the handle is live, and there is no callback.
        unsafe { call!(neap_verify(self.db, None, null_mut())) }.map(drop)
    }

    fn back_up(&self, backup: &Path) -> Result<()> {
        let (path, flags) = (c_path(backup)?, NEAP_BACKUP_NO_LINKS);
        // SAFETY: the handle is live, the path ends in NUL, and there is no callback.
        unsafe { call!(neap_backup(self.db, path.as_ptr(), flags, None, null_mut(), null_mut())) }
            .map(drop)
    }
}
