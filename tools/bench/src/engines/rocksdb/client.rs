//! One thread's calls on RocksDB.

use std::ptr::{null, null_mut};

use anyhow::Result;

use super::sys::*;
use super::{Pinned, Rocksdb, bytes, check};
use crate::dataset::Bytes;
use crate::engines::{Client, MULTI_GET_KEYS, copy_out};

pub struct RocksdbClient<'db, const BLOBS: bool> {
    pub(super) rocks: &'db Rocksdb<BLOBS>,
    pub(super) family: *mut rocksdb_column_family_handle_t,
    /// Null until the first, which later ones reuse.
    pub(super) transaction: *mut rocksdb_transaction_t,
    pub(super) transaction_options: *mut rocksdb_optimistictransaction_options_t,
    snapshot_read: *mut rocksdb_readoptions_t,
    batch: *mut rocksdb_writebatch_t,
}

impl<'db, const BLOBS: bool> RocksdbClient<'db, BLOBS> {
    pub fn new(rocks: &'db Rocksdb<BLOBS>) -> Self {
        // SAFETY: the calls have no preconditions.
        unsafe {
            Self {
                rocks,
                family: rocks.families[0],
                transaction: null_mut(),
                transaction_options: rocksdb_optimistictransaction_options_create(),
                snapshot_read: rocksdb_readoptions_create(),
                batch: rocksdb_writebatch_create(),
            }
        }
    }

    fn pin(&self, read: *mut rocksdb_readoptions_t, key: &[u8]) -> Result<Pinned> {
        let (db, k) = (self.rocks.db, key.as_ptr().cast());
        // SAFETY: the handles are live, and the pointer goes with its length.
        unsafe { call!(rocksdb_get_pinned_cf(db, read, self.family, k, key.len())) }.map(Pinned)
    }
}

impl<const BLOBS: bool> Client for RocksdbClient<'_, BLOBS> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let Rocksdb { db, write, .. } = *self.rocks;
        let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
        // SAFETY: the handles are live, and each pointer goes with its length.
        unsafe { call!(rocksdb_put_cf(db, write, self.family, k, key.len(), v, value.len())) }
    }

    fn put_batch<'v>(
        &mut self,
        entries: impl Iterator<Item = (impl Bytes, &'v [u8])>,
    ) -> Result<()> {
        // SAFETY: the handles are live, and each pointer goes with its length.
        unsafe {
            rocksdb_writebatch_clear(self.batch);
            for (key, value) in entries {
                let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
                rocksdb_writebatch_put_cf(self.batch, self.family, k, key.len(), v, value.len());
            }
            call!(rocksdb_write(self.rocks.db, self.rocks.write, self.batch))
        }
    }

    fn get(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>> {
        let pinned = self.pin(self.rocks.read, key)?;
        pinned.value().map(|value| copy_out(value, buffer)).transpose()
    }

    fn get_in_snapshot(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>> {
        // SAFETY: the handles are live, and the options let go of the snapshot before it ends.
        let pinned = unsafe {
            let snapshot = rocksdb_create_snapshot(self.rocks.db);
            rocksdb_readoptions_set_snapshot(self.snapshot_read, snapshot);
            let pinned = self.pin(self.snapshot_read, key);
            rocksdb_readoptions_set_snapshot(self.snapshot_read, null());
            rocksdb_release_snapshot(self.rocks.db, snapshot);
            pinned
        };
        pinned?.value().map(|value| copy_out(value, buffer)).transpose()
    }

    fn exists(&mut self, key: &[u8]) -> Result<bool> {
        Ok(self.pin(self.rocks.read, key)?.value().is_some())
    }

    fn scan<const BACK: bool>(
        &mut self,
        start: &[u8],
        count: usize,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        // SAFETY: an entry is read only from a valid iterator and before it moves, and the
        // iterator is destroyed last.
        unsafe {
            let iter = rocksdb_create_iterator_cf(self.rocks.db, self.rocks.read, self.family);
            let mut walk = || {
                for seen in 0..count {
                    match seen {
                        0 if BACK => {
                            rocksdb_iter_seek_for_prev(iter, start.as_ptr().cast(), start.len())
                        }
                        _ if BACK => rocksdb_iter_prev(iter),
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

    fn get_many(
        &mut self,
        keys: &[impl Bytes; MULTI_GET_KEYS],
        buffer: &mut [u8],
    ) -> Result<usize> {
        let pointers = keys.each_ref().map(|key| key.as_ptr().cast());
        let lens = keys.each_ref().map(|key| key.len());
        let mut values = [null_mut(); MULTI_GET_KEYS];
        let mut errors = [null_mut(); MULTI_GET_KEYS];
        // SAFETY: the handles are live, and each array has a slot for each key.
        let outcomes = unsafe {
            rocksdb_batched_multi_get_cf(
                self.rocks.db,
                self.rocks.read,
                self.family,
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
        // SAFETY: the handles are ours.
        unsafe {
            if !self.transaction.is_null() {
                rocksdb_transaction_destroy(self.transaction);
            }
            rocksdb_optimistictransaction_options_destroy(self.transaction_options);
            rocksdb_readoptions_destroy(self.snapshot_read);
            rocksdb_writebatch_destroy(self.batch);
        }
    }
}
