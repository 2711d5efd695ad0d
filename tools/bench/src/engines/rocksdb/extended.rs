//! The further calls that the scenarios make on RocksDB.

use std::ffi::{c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::slice;

use anyhow::Result;

use super::sys::*;
use super::{Rocksdb, check};
use crate::engines::{Durability, Engine, Extended, Versatile, c_path};

impl Extended for Rocksdb<false> {
    fn add(&self, key: &[u8], amount: u64) -> Result<()> {
        let operand = amount.to_le_bytes();
        let (k, v) = (key.as_ptr().cast(), operand.as_ptr().cast());
        // SAFETY: the handles are live, and each pointer goes with its length.
        unsafe { call!(rocksdb_merge(self.db, self.write, k, key.len(), v, operand.len())) }
    }

    fn delete(&self, key: &[u8]) -> Result<()> {
        // SAFETY: the handles are live, and the pointer goes with its length.
        unsafe { call!(rocksdb_delete(self.db, self.write, key.as_ptr().cast(), key.len())) }
    }

    /// Drops the files that lie wholly in the range, so that only its edges are left to compact.
    fn prune(&self, lower: &[u8], upper: &[u8]) -> Result<()> {
        self.delete_range(lower, upper)?;
        let (l, u) = (lower.as_ptr().cast(), upper.as_ptr().cast());
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe { call!(rocksdb_delete_file_in_range(self.db, l, lower.len(), u, upper.len())) }
    }

    fn reclaim(&self, lower: &[u8], upper: &[u8]) -> Result<()> {
        let (l, u) = (lower.as_ptr().cast(), upper.as_ptr().cast());
        // SAFETY: the handle is live, and each pointer goes with its length.
        unsafe { rocksdb_compact_range(self.db, l, lower.len(), u, upper.len()) };
        Ok(())
    }

    fn idle(&self) -> Result<()> {
        self.wait_for_background()
    }

    fn replay(&self, mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()> {
        // SAFETY: the handle is live, only a valid iterator is read or moved, and each batch is
        // ours to destroy.
        unsafe {
            let iter = call!(rocksdb_get_updates_since(self.db, 0, null()))?;
            let mut result = Ok(());
            while result.is_ok() && rocksdb_wal_iter_valid(iter) != 0 {
                let batch = rocksdb_wal_iter_get_batch(iter, null_mut());
                for_each_put(batch, &mut |key, value| {
                    if result.is_ok() {
                        result = visit(key, value);
                    }
                });
                rocksdb_writebatch_destroy(batch);
                rocksdb_wal_iter_next(iter);
            }
            let status = call!(rocksdb_wal_iter_status(iter));
            rocksdb_wal_iter_destroy(iter);
            result.and(status)
        }
    }

    fn verify(&self) -> Result<()> {
        // SAFETY: the handle is live, only a valid iterator is moved, and the options outlive it.
        unsafe {
            let options = rocksdb_readoptions_create();
            rocksdb_readoptions_set_verify_checksums(options, 1);
            rocksdb_readoptions_set_fill_cache(options, 0);
            let iter = rocksdb_create_iterator(self.db, options);
            rocksdb_iter_seek_to_first(iter);
            while rocksdb_iter_valid(iter) != 0 {
                rocksdb_iter_next(iter);
            }
            let result = call!(rocksdb_iter_get_error(iter));
            rocksdb_iter_destroy(iter);
            rocksdb_readoptions_destroy(options);
            result
        }
    }

    fn back_up(&self, backup: &Path) -> Result<()> {
        // SAFETY: the handles are live.
        with_backup_engine(backup, |engine| unsafe {
            call!(rocksdb_backup_engine_create_new_backup(engine, self.db))
        })
    }

    fn open_backup(backup: &Path, spare: &Path) -> Result<Self> {
        let path = c_path(spare)?;
        // SAFETY: the handles are live, and the path ends in NUL.
        with_backup_engine(backup, |engine| unsafe {
            let (to, options) = (path.as_ptr(), rocksdb_restore_options_create());
            let result =
                call!(rocksdb_backup_engine_restore_db_from_latest_backup(engine, to, to, options));
            rocksdb_restore_options_destroy(options);
            result
        })?;
        Self::open(spare, Durability::Buffered)
    }
}

/// # Safety
/// `batch` is live.
unsafe fn for_each_put<F: FnMut(&[u8], &[u8])>(batch: *mut rocksdb_writebatch_t, visit: &mut F) {
    unsafe extern "C" fn put<F: FnMut(&[u8], &[u8])>(
        visit: *mut c_void,
        key: *const c_char,
        key_len: usize,
        value: *const c_char,
        value_len: usize,
    ) {
        // SAFETY: `visit` is the closure given below, and each pointer goes with its length.
        unsafe {
            let key = slice::from_raw_parts(key.cast(), key_len);
            (*visit.cast::<F>())(key, slice::from_raw_parts(value.cast(), value_len));
        }
    }
    extern "C" fn delete(_: *mut c_void, _: *const c_char, _: usize) {}
    // SAFETY: the caller vouches for the batch, and the closure outlives the call.
    unsafe {
        rocksdb_writebatch_iterate(batch, (&raw mut *visit).cast(), Some(put::<F>), Some(delete))
    }
}

fn with_backup_engine(
    backup: &Path,
    work: impl FnOnce(*mut rocksdb_backup_engine_t) -> Result<()>,
) -> Result<()> {
    let path = c_path(backup)?;
    // SAFETY: the path ends in NUL, and the options outlive the engine.
    unsafe {
        let options = rocksdb_options_create();
        let result = call!(rocksdb_backup_engine_open(options, path.as_ptr())).and_then(|engine| {
            let result = work(engine);
            rocksdb_backup_engine_close(engine);
            result
        });
        rocksdb_options_destroy(options);
        result
    }
}
