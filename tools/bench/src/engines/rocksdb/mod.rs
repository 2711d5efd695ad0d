//! RocksDB, and BlobDB: the same library with large values in blob files.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::ptr::null_mut;
use std::time::Duration;
use std::{slice, thread};

use anyhow::{Result, anyhow, ensure};

use super::{
    CACHE_BYTES, Client, Durability, Engine, MEMTABLE_BYTES, MULTI_GET_KEYS, c_path, copy_out,
};
use crate::dataset::Key;

bindings!("rocksdb.rs");
use sys::*;

pub const MIN_BLOB_BYTES: usize = 256;
const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// Properties that are all zero when no background work is running or due.
const BACKGROUND_WORK: [&CStr; 3] = [
    c"rocksdb.num-running-flushes",
    c"rocksdb.compaction-pending",
    c"rocksdb.num-running-compactions",
];

/// Makes a call, adding its error argument.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut error = null_mut();
        let result = $function($($argument,)* &mut error);
        check(error).map(|()| result)
    }};
}

// After the macro, which it uses.
mod extended;

/// # Safety
/// `error` is null, or a message that the caller owns and gives up.
#[inline]
unsafe fn check(error: *mut c_char) -> Result<()> {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: the message is copied before it is freed.
    unsafe {
        let failure = anyhow!("RocksDB: {}", CStr::from_ptr(error).to_string_lossy());
        rocksdb_free(error.cast());
        Err(failure)
    }
}

/// The caller owns the result.
fn tuned_options(blobs: bool) -> Result<*mut rocksdb_options_t> {
    let cores = thread::available_parallelism()?.get();
    // SAFETY: every handle is fresh. The options keep their own references to the cache and the
    // table settings, and those take over the filter.
    unsafe {
        #[cfg(recent_rocksdb)]
        let cache = rocksdb_cache_create_hyper_clock(CACHE_BYTES, 0);
        #[cfg(not(recent_rocksdb))]
        let cache = rocksdb_cache_create_lru(CACHE_BYTES);
        let table = rocksdb_block_based_options_create();
        rocksdb_block_based_options_set_block_cache(table, cache);
        let filter = rocksdb_filterpolicy_create_bloom_full(10.0);
        rocksdb_block_based_options_set_filter_policy(table, filter);

        let options = rocksdb_options_create();
        rocksdb_options_set_create_if_missing(options, 1);
        rocksdb_options_set_block_based_table_factory(options, table);
        rocksdb_options_set_compression(options, rocksdb_no_compression as _);
        rocksdb_options_set_write_buffer_size(options, MEMTABLE_BYTES);
        rocksdb_options_set_max_write_buffer_number(options, 4);
        rocksdb_options_increase_parallelism(options, cores.max(4) as _);
        if blobs {
            rocksdb_options_set_enable_blob_files(options, 1);
            rocksdb_options_set_min_blob_size(options, MIN_BLOB_BYTES as _);
            rocksdb_options_set_enable_blob_gc(options, 1);
            rocksdb_options_set_blob_cache(options, cache);
        }
        rocksdb_block_based_options_destroy(table);
        rocksdb_cache_destroy(cache);
        Ok(options)
    }
}

pub struct Rocksdb<const BLOBS: bool> {
    db: *mut rocksdb_t,
    family: *mut rocksdb_column_family_handle_t,
    read: *mut rocksdb_readoptions_t,
    write: *mut rocksdb_writeoptions_t,
}

// SAFETY: threads may share a database, and the options are only read.
unsafe impl<const BLOBS: bool> Sync for Rocksdb<BLOBS> {}

impl<const BLOBS: bool> Rocksdb<BLOBS> {
    fn open_with(
        dir: &Path,
        durability: Durability,
        adjust: impl FnOnce(*mut rocksdb_options_t),
    ) -> Result<Self> {
        let (path, options) = (c_path(dir)?, tuned_options(BLOBS)?);
        adjust(options);
        let mut family = null_mut();
        // SAFETY: the strings end in NUL, each array has the one element announced, and the
        // database copies the options.
        unsafe {
            let db = call!(rocksdb_open_column_families(
                options,
                path.as_ptr(),
                1,
                [c"default".as_ptr()].as_ptr(),
                [options.cast_const()].as_ptr(),
                &mut family,
            ));
            rocksdb_options_destroy(options);
            let db = db?;
            let (read, write) = (rocksdb_readoptions_create(), rocksdb_writeoptions_create());
            rocksdb_writeoptions_set_sync(write, (durability == Durability::Synced).into());
            Ok(Self { db, family, read, write })
        }
    }

    fn busy(&self) -> Result<bool> {
        BACKGROUND_WORK.into_iter().try_fold(false, |busy, property| {
            let mut count = 0;
            // SAFETY: the handle is live, and the name ends in NUL.
            let status = unsafe { rocksdb_property_int(self.db, property.as_ptr(), &mut count) };
            ensure!(status == 0, "RocksDB has no property {property:?}");
            Ok(busy || count > 0)
        })
    }

    fn wait_for_background(&self) -> Result<()> {
        while self.busy()? {
            thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }

    fn pin(&self, key: &[u8]) -> Result<Pinned> {
        // SAFETY: the handles are live, and the pointer goes with its length.
        unsafe { call!(rocksdb_get_pinned(self.db, self.read, key.as_ptr().cast(), key.len())) }
            .map(Pinned)
    }
}

impl<const BLOBS: bool> Engine for Rocksdb<BLOBS> {
    type Client<'db> = RocksdbClient<'db, BLOBS>;

    fn open(dir: &Path, durability: Durability) -> Result<Self> {
        Self::open_with(dir, durability, |_| ())
    }

    fn client(&self) -> Result<Self::Client<'_>> {
        // SAFETY: the call has no preconditions.
        let batch = unsafe { rocksdb_writebatch_create() };
        Ok(RocksdbClient { rocks: self, batch })
    }

    fn sync(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(rocksdb_flush_wal(self.db, 1)) }
    }

    fn settle(&self) -> Result<()> {
        // SAFETY: the handle is live, and the options outlive the flush, which waits.
        unsafe {
            let options = rocksdb_flushoptions_create();
            let flushed = call!(rocksdb_flush(self.db, options));
            rocksdb_flushoptions_destroy(options);
            flushed?;
        }
        self.wait_for_background()
    }
}

impl<const BLOBS: bool> Drop for Rocksdb<BLOBS> {
    fn drop(&mut self) {
        // SAFETY: the handles are ours, and no client outlives them.
        unsafe {
            rocksdb_column_family_handle_destroy(self.family);
            rocksdb_close(self.db);
            rocksdb_readoptions_destroy(self.read);
            rocksdb_writeoptions_destroy(self.write);
        }
    }
}

pub struct RocksdbClient<'db, const BLOBS: bool> {
    rocks: &'db Rocksdb<BLOBS>,
    batch: *mut rocksdb_writebatch_t,
}

impl<const BLOBS: bool> Client for RocksdbClient<'_, BLOBS> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let Rocksdb { db, write, .. } = *self.rocks;
        let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
        // SAFETY: the handles are live, and each pointer goes with its length.
        unsafe { call!(rocksdb_put(db, write, k, key.len(), v, value.len())) }
    }

    fn put_batch<'v>(&mut self, entries: impl Iterator<Item = (Key, &'v [u8])>) -> Result<()> {
        // SAFETY: the handles are live, and each pointer goes with its length.
        unsafe {
            rocksdb_writebatch_clear(self.batch);
            for (key, value) in entries {
                let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
                rocksdb_writebatch_put(self.batch, k, key.len(), v, value.len());
            }
            call!(rocksdb_write(self.rocks.db, self.rocks.write, self.batch))
        }
    }

    fn get(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>> {
        let pinned = self.rocks.pin(key)?;
        pinned.value().map(|value| copy_out(value, buffer)).transpose()
    }

    fn exists(&mut self, key: &[u8]) -> Result<bool> {
        Ok(self.rocks.pin(key)?.value().is_some())
    }

    fn scan(
        &mut self,
        start: &[u8],
        count: usize,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: an entry is read only from a valid iterator and before it moves, and the
        // iterator is destroyed last.
        unsafe {
            let iter = rocksdb_create_iterator(self.rocks.db, self.rocks.read);
            let mut walk = || {
                for seen in 0..count {
                    match seen {
                        0 => rocksdb_iter_seek(iter, start.as_ptr().cast(), start.len()),
                        _ => rocksdb_iter_next(iter),
                    }
                    if rocksdb_iter_valid(iter) == 0 {
                        break;
                    }
                    let key = bytes(|len| rocksdb_iter_key(iter, len));
                    visit(key, bytes(|len| rocksdb_iter_value(iter, len)))?;
                }
                call!(rocksdb_iter_get_error(iter))
            };
            let result = walk();
            rocksdb_iter_destroy(iter);
            result
        }
    }

    fn get_many(&mut self, keys: &[Key; MULTI_GET_KEYS], buffer: &mut [u8]) -> Result<usize> {
        let pointers = keys.each_ref().map(|key| key.as_ptr().cast());
        let lens = keys.each_ref().map(|key| key.len());
        let mut values = [null_mut(); MULTI_GET_KEYS];
        let mut errors = [null_mut(); MULTI_GET_KEYS];
        // SAFETY: the handles are live, and each array has a slot for each key.
        let outcomes = unsafe {
            rocksdb_batched_multi_get_cf(
                self.rocks.db,
                self.rocks.read,
                self.rocks.family,
                keys.len(),
                pointers.as_ptr(),
                lens.as_ptr(),
                values.as_mut_ptr(),
                errors.as_mut_ptr(),
                false,
            );
            errors.map(|error| check(error))
        };
        let mut filled = 0;
        for (pinned, outcome) in values.map(Pinned).iter().zip(outcomes) {
            outcome?;
            filled += copy_out(pinned.value().unwrap_or_default(), &mut buffer[filled..])?;
        }
        Ok(filled)
    }
}

impl<const BLOBS: bool> Drop for RocksdbClient<'_, BLOBS> {
    fn drop(&mut self) {
        // SAFETY: the batch is ours.
        unsafe { rocksdb_writebatch_destroy(self.batch) }
    }
}

/// A value held in place in RocksDB's cache; null for a missing key.
struct Pinned(*mut rocksdb_pinnableslice_t);

impl Pinned {
    fn value(&self) -> Option<&[u8]> {
        // SAFETY: the bytes stay pinned until `self` is dropped.
        (!self.0.is_null())
            .then(|| unsafe { bytes(|len| rocksdb_pinnableslice_value(self.0, len)) })
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: the slice is ours or null.
        unsafe { rocksdb_pinnableslice_destroy(self.0) }
    }
}

/// # Safety
/// `get` returns a pointer and sets a length, of bytes that live for `'a`.
unsafe fn bytes<'a>(get: impl FnOnce(*mut usize) -> *const c_char) -> &'a [u8] {
    let mut len = 0;
    let data = get(&mut len);
    // SAFETY: the caller vouches for the bytes.
    unsafe { slice::from_raw_parts(data.cast(), len) }
}
