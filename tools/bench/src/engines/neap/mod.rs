//! Neap through its C ABI, with its default settings.

use std::ffi::CStr;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::slice;

use anyhow::{Result, anyhow, ensure};

use super::{Client, Durability, Engine, Extended, MULTI_GET_KEYS, c_path};
use crate::dataset::Key;

bindings!("neap.rs");
use sys::*;

const OK: neap_status = NEAP_OK as _;
const NOT_FOUND: neap_status = NEAP_NOT_FOUND as _;
const DONE: neap_status = NEAP_DONE as _;
const ABSENT: usize = usize::MAX;

/// Makes a call, adding its error argument. Gives true for `NEAP_OK`, and false for
/// `NEAP_NOT_FOUND` and `NEAP_DONE`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut error = null_mut();
        match $function($($argument,)* &mut error) {
            OK => Ok(true),
            NOT_FOUND | DONE => Ok(false),
            status => Err(failure(stringify!($function), status, error)),
        }
    }};
}

// After the macro, which it uses.
mod expiry;

/// # Safety
/// `error` is null, or an error that the caller owns and gives up.
#[cold]
unsafe fn failure(function: &str, status: neap_status, error: *mut neap_error) -> anyhow::Error {
    if error.is_null() {
        // SAFETY: the name of any status is a static string.
        let name = unsafe { CStr::from_ptr(neap_status_name(status)) };
        return anyhow!("{function}: {}", name.to_string_lossy());
    }
    // SAFETY: the message lives as long as the error, and is copied before that is freed.
    unsafe {
        let message = CStr::from_ptr(neap_error_message(error)).to_string_lossy();
        let failure = anyhow!("{function}: {message}");
        neap_error_free(error);
        failure
    }
}

pub struct Neap {
    db: *mut neap_db,
    space: *mut neap_space,
}

// SAFETY: threads may share a database and a space.
unsafe impl Sync for Neap {}

impl Engine for Neap {
    type Client<'db> = NeapClient<'db>;

    fn open(dir: &Path, durability: Durability) -> Result<Self> {
        let path = c_path(dir)?;
        let options = match durability {
            Durability::Buffered => c"durability=buffered".as_ptr(),
            Durability::Synced => null(),
        };
        let mut neap = Self { db: null_mut(), space: null_mut() };
        // SAFETY: the strings end in NUL, and the space is opened only in an open database.
        unsafe {
            call!(neap_open(path.as_ptr(), options, &mut neap.db))?;
            call!(neap_space_open(neap.db, c"bench".as_ptr(), null(), &mut neap.space))?;
        }
        Ok(neap)
    }

    fn client(&self) -> Result<NeapClient<'_>> {
        // SAFETY: the call has no preconditions.
        let batch = unsafe { neap_batch_new() };
        Ok(NeapClient { neap: self, batch })
    }

    fn sync(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(neap_sync(self.db)) }.map(drop)
    }

    fn settle(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(neap_settle(self.db)) }.map(drop)
    }

    fn close(self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(neap_close(self.db)) }.map(drop)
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

    fn delete_range(&self, lower: &[u8], upper: &[u8]) -> Result<()> {
        let (l, u) = (lower.as_ptr().cast(), upper.as_ptr().cast());
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe { call!(neap_delete_range(self.space, l, lower.len(), u, upper.len(), 0)) }.map(drop)
    }

    fn reclaim(&self, _lower: &[u8], _upper: &[u8]) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(neap_reclaim(self.db)) }.map(drop)
    }

    fn idle(&self) -> Result<()> {
        self.settle()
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

impl Drop for Neap {
    fn drop(&mut self) {
        // SAFETY: each handle is ours or null, and no client outlives them.
        unsafe {
            neap_space_free(self.space);
            neap_db_free(self.db);
        }
    }
}

pub struct NeapClient<'db> {
    neap: &'db Neap,
    batch: *mut neap_batch,
}

impl Client for NeapClient<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe { call!(neap_put(self.neap.space, k, key.len(), v, value.len())) }.map(drop)
    }

    fn put_batch<'v>(&mut self, entries: impl Iterator<Item = (Key, &'v [u8])>) -> Result<()> {
        let Neap { db, space } = *self.neap;
        // SAFETY: the handles are live, and each pointer goes with its length.
        unsafe {
            neap_batch_clear(self.batch);
            for (key, value) in entries {
                let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
                call!(neap_batch_put(self.batch, space, k, key.len(), v, value.len()))?;
            }
            call!(neap_commit(db, self.batch, 0, null_mut())).map(drop)
        }
    }

    fn get(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>> {
        let (k, out, mut len) = (key.as_ptr().cast(), buffer.as_mut_ptr().cast(), 0);
        let space = self.neap.space;
        // SAFETY: the handle is live, and each pointer goes with its length.
        let found = unsafe { call!(neap_get(space, k, key.len(), out, buffer.len(), &mut len)) }?;
        Ok(found.then_some(len))
    }

    fn exists(&mut self, key: &[u8]) -> Result<bool> {
        // SAFETY: the handle is live, and the pointer goes with its length.
        unsafe { call!(neap_exists(self.neap.space, key.as_ptr().cast(), key.len())) }
    }

    fn scan(
        &mut self,
        start: &[u8],
        count: usize,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (lower, mut iter) = (start.as_ptr().cast(), null_mut());
        let (mut key, mut key_len, mut value, mut value_len) = (null(), 0, null(), 0);
        let space = self.neap.space;
        // SAFETY: an entry's bytes are used before the next call, and the iterator is freed last.
        unsafe {
            call!(neap_iter_open(space, lower, start.len(), null(), 0, 0, &mut iter))?;
            let mut walk = || {
                for _ in 0..count {
                    if !call!(neap_iter_next(
                        iter,
                        &mut key,
                        &mut key_len,
                        &mut value,
                        &mut value_len
                    ))? {
                        break;
                    }
                    let key = slice::from_raw_parts(key.cast(), key_len);
                    visit(key, slice::from_raw_parts(value.cast(), value_len))?;
                }
                Ok(())
            };
            let result = walk();
            neap_iter_free(iter);
            result
        }
    }

    fn get_many(&mut self, keys: &[Key; MULTI_GET_KEYS], buffer: &mut [u8]) -> Result<usize> {
        let keys =
            keys.each_ref().map(|key| neap_bytes { data: key.as_ptr().cast(), len: key.len() });
        let (mut lens, mut done) = ([0; MULTI_GET_KEYS], 0);
        // SAFETY: the handle is live, each pointer goes with its length, and each key has a slot
        // in `lens`.
        unsafe {
            call!(neap_get_many(
                self.neap.space,
                keys.as_ptr(),
                keys.len(),
                buffer.as_mut_ptr().cast(),
                buffer.len(),
                lens.as_mut_ptr(),
                &mut done,
            ))?;
        }
        ensure!(done == keys.len(), "neap_get_many answered {done} keys");
        Ok(lens.into_iter().filter(|&len| len != ABSENT).sum())
    }
}

impl Drop for NeapClient<'_> {
    fn drop(&mut self) {
        // SAFETY: the batch is ours.
        unsafe { neap_batch_free(self.batch) }
    }
}
