//! RocksDB, and BlobDB: the same library with large values in blob files.

use std::ffi::{CStr, c_char};
use std::path::Path;
use std::ptr::null_mut;
use std::time::Duration;
use std::{slice, thread};

use anyhow::{Result, anyhow, ensure};

use super::{Durability, Engine, Feature, TTL_SECONDS, c_path, space_names};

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

// After the macro, which they use.
mod client;
mod extended;
mod options;
mod versatile;

use client::RocksdbClient;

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

pub struct Rocksdb<const BLOBS: bool> {
    db: *mut rocksdb_t,
    /// What `db` is the base of, or null.
    optimistic: *mut rocksdb_optimistictransactiondb_t,
    families: Vec<*mut rocksdb_column_family_handle_t>,
    read: *mut rocksdb_readoptions_t,
    write: *mut rocksdb_writeoptions_t,
}

// SAFETY: threads may share a database, and the options are only read.
unsafe impl<const BLOBS: bool> Sync for Rocksdb<BLOBS> {}

impl<const BLOBS: bool> Rocksdb<BLOBS> {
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
}

impl<const BLOBS: bool> Engine for Rocksdb<BLOBS> {
    type Client<'db> = RocksdbClient<'db, BLOBS>;

    fn open_with(dir: &Path, durability: Durability, feature: Option<Feature>) -> Result<Self> {
        let (dir, names) = (c_path(dir)?, space_names("default", feature)?);
        let options = options::tuned(BLOBS, feature)?;
        let (mut families, mut optimistic) = (vec![null_mut(); names.len()], null_mut());
        let pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        let each_options = vec![options.cast_const(); names.len()];
        let ttls = vec![TTL_SECONDS; names.len()];
        let (path, count) = (dir.as_ptr(), names.len() as _);
        let (named, each, out) = (pointers.as_ptr(), each_options.as_ptr(), families.as_mut_ptr());
        // SAFETY: the strings end in NUL, each array has an element for each family, and the
        // database copies the options.
        unsafe {
            let db = match feature {
                Some(Feature::Ttl) => call!(rocksdb_open_column_families_with_ttl(
                    options,
                    path,
                    count,
                    named,
                    each,
                    out,
                    ttls.as_ptr()
                )),
                Some(Feature::Conditions) => {
                    call!(rocksdb_optimistictransactiondb_open_column_families(
                        options, path, count, named, each, out
                    ))
                    .map(|opened| {
                        optimistic = opened;
                        rocksdb_optimistictransactiondb_get_base_db(opened)
                    })
                }
                _ => call!(rocksdb_open_column_families(options, path, count, named, each, out)),
            };
            rocksdb_options_destroy(options);
            let db = db?;
            let (read, write) = (rocksdb_readoptions_create(), rocksdb_writeoptions_create());
            rocksdb_writeoptions_set_sync(write, (durability == Durability::Synced).into());
            Ok(Self { db, optimistic, families, read, write })
        }
    }

    fn client(&self) -> Result<Self::Client<'_>> {
        Ok(RocksdbClient::new(self))
    }

    fn sync(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(rocksdb_flush_wal(self.db, 1)) }
    }

    fn settle(&self) -> Result<()> {
        // SAFETY: the handle is live, and the options outlive the flush, which waits.
        unsafe {
            let options = rocksdb_flushoptions_create();
            let flush = |&family| call!(rocksdb_flush_cf(self.db, options, family));
            let flushed = self.families.iter().try_for_each(flush);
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
            self.families.iter().for_each(|&family| rocksdb_column_family_handle_destroy(family));
            if self.optimistic.is_null() {
                rocksdb_close(self.db);
            } else {
                rocksdb_optimistictransactiondb_close_base_db(self.db);
                rocksdb_optimistictransactiondb_close(self.optimistic);
            }
            rocksdb_readoptions_destroy(self.read);
            rocksdb_writeoptions_destroy(self.write);
        }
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
