//! Neap through its C ABI, with its default settings.

use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::slice;

use anyhow::{Result, anyhow, ensure};

use super::{
    Client, Durability, Engine, Feature, MULTI_GET_KEYS, TTL_SECONDS, c_path, space_names,
};
use crate::dataset::Bytes;

bindings!("neap.rs");
use sys::*;

const ABSENT: usize = usize::MAX;

/// Makes a call, adding its error argument. Gives true for `NEAP_OK`, and false for
/// `NEAP_NOT_FOUND`, `NEAP_DONE` and a status named after `or`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?) $(or $answer:ident)?) => {{
        let mut error = null_mut();
        let status = $function($($argument,)* &mut error);
        match status as _ {
            NEAP_OK => Ok(true),
            NEAP_NOT_FOUND | NEAP_DONE $(| $answer)? => Ok(false),
            _ => Err($crate::engines::neap::failure(stringify!($function), status, error)),
        }
    }};
}

// After the macro, which they use.
mod expiry;
mod extended;
mod feed;
mod table;

pub use table::NeapTable;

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
    /// The first of `spaces`.
    space: *mut neap_space,
    spaces: Vec<*mut neap_space>,
}

// SAFETY: threads may share a database and a space.
unsafe impl Sync for Neap {}

impl Engine for Neap {
    type Client<'db> = NeapClient<'db>;

    fn open_with(dir: &Path, durability: Durability, feature: Option<Feature>) -> Result<Self> {
        let path = c_path(dir)?;
        let options = match durability {
            Durability::Buffered => c"durability=buffered".as_ptr(),
            Durability::Synced => null(),
        };
        let space_options = CString::new(match feature {
            Some(Feature::Ttl) => format!("ttl={TTL_SECONDS}s"),
            Some(Feature::Lz4) => "compression=lz4".to_string(),
            _ => String::new(),
        })?;
        let mut neap = Self { db: null_mut(), space: null_mut(), spaces: Vec::new() };
        // SAFETY: the strings end in NUL, and spaces are opened only in an open database.
        unsafe {
            call!(neap_open(path.as_ptr(), options, &mut neap.db))?;
            for name in space_names("bench", feature)? {
                let mut space = null_mut();
                call!(neap_space_open(neap.db, name.as_ptr(), space_options.as_ptr(), &mut space))?;
                neap.spaces.push(space);
            }
        }
        neap.space = neap.spaces[0];
        if feature == Some(Feature::Feed) {
            // From now on the log is kept for it.
            neap.consumer()?;
        }
        Ok(neap)
    }

    fn client(&self) -> Result<NeapClient<'_>> {
        // SAFETY: the call has no preconditions.
        let batch = unsafe { neap_batch_new() };
        Ok(NeapClient { neap: self, space: self.space, batch })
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

impl Drop for Neap {
    fn drop(&mut self) {
        // SAFETY: each handle is ours or null, and no client outlives them.
        unsafe {
            self.spaces.iter().for_each(|&space| neap_space_free(space));
            neap_db_free(self.db);
        }
    }
}

pub struct NeapClient<'db> {
    neap: &'db Neap,
    space: *mut neap_space,
    batch: *mut neap_batch,
}

impl Client for NeapClient<'_> {
    #[inline(always)]
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe { call!(neap_put(self.space, k, key.len(), v, value.len())) }.map(drop)
    }

    fn put_batch<'v>(
        &mut self,
        entries: impl Iterator<Item = (impl Bytes, &'v [u8])>,
    ) -> Result<()> {
        let (db, space) = (self.neap.db, self.space);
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
        let space = self.space;
        // SAFETY: the handle is live, and each pointer goes with its length.
        let found = unsafe { call!(neap_get(space, k, key.len(), out, buffer.len(), &mut len)) }?;
        Ok(found.then_some(len))
    }

    fn get_in_snapshot(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>> {
        let (mut snapshot, mut view, live) = (null_mut(), null_mut(), self.space);
        // SAFETY: the handles are live. The view keeps its moment, and is freed after the get.
        unsafe {
            call!(neap_snapshot_open(self.neap.db, &mut snapshot))?;
            let viewed = call!(neap_snapshot_space(snapshot, live, &mut view));
            neap_snapshot_free(snapshot);
            viewed?;
            self.space = view;
            let found = self.get(key, buffer);
            self.space = live;
            neap_space_free(view);
            found
        }
    }

    fn exists(&mut self, key: &[u8]) -> Result<bool> {
        // SAFETY: the handle is live, and the pointer goes with its length.
        unsafe { call!(neap_exists(self.space, key.as_ptr().cast(), key.len())) }
    }

    fn scan<const BACK: bool>(
        &mut self,
        start: &[u8],
        count: usize,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (from, mut iter) = (start.as_ptr().cast(), null_mut());
        let (lower_len, flags) = if BACK { (0, NEAP_ITER_REVERSE) } else { (start.len(), 0) };
        let (mut key, mut key_len, mut value, mut value_len) = (null(), 0, null(), 0);
        // SAFETY: an entry's bytes are used before the next call, and the iterator is freed last.
        unsafe {
            call!(neap_iter_open(self.space, from, lower_len, null(), 0, flags, &mut iter))?;
            let mut walk = || {
                for seen in 0..count {
                    let (k, k_len, v, v_len) = (&mut key, &mut key_len, &mut value, &mut value_len);
                    let found = if BACK && seen == 0 {
                        call!(neap_iter_seek_back(iter, from, start.len(), k, k_len, v, v_len))
                    } else {
                        call!(neap_iter_next(iter, k, k_len, v, v_len))
                    };
                    if !found? {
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

    fn get_many(
        &mut self,
        keys: &[impl Bytes; MULTI_GET_KEYS],
        buffer: &mut [u8],
    ) -> Result<usize> {
        let keys =
            keys.each_ref().map(|key| neap_bytes { data: key.as_ptr().cast(), len: key.len() });
        let (mut lens, mut done) = ([0; MULTI_GET_KEYS], 0);
        // SAFETY: the handle is live, each pointer goes with its length, and each key has a slot
        // in `lens`.
        unsafe {
            call!(neap_get_many(
                self.space,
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
