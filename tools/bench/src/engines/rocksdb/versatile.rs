//! Column families, optimistic transactions and range deletes on RocksDB.

use std::ptr::null_mut;

use anyhow::{Result, ensure};

use super::sys::*;
use super::{Pinned, Rocksdb, check};
use crate::engines::Versatile;

/// How a commit's error says that it conflicted, or may have. The C API gives no code.
const CONFLICTS: [&str; 2] = ["Resource busy", "Try again"];

impl Versatile for Rocksdb<false> {
    fn enter(client: &mut Self::Client<'_>, space: usize) {
        client.family = client.rocks.families[space];
    }

    fn swap(
        client: &mut Self::Client<'_>,
        key: &[u8],
        expected: Option<&[u8]>,
        value: &[u8],
    ) -> Result<bool> {
        let Self { optimistic, read, write, .. } = *client.rocks;
        ensure!(!optimistic.is_null(), "the database was not opened for conditions");
        let (k, v) = (key.as_ptr().cast(), value.as_ptr().cast());
        let (options, last) = (client.transaction_options, client.transaction);
        // SAFETY: the handles are live, each pointer goes with its length, and beginning a
        // transaction discards what the last one left.
        let committed = unsafe {
            let txn = rocksdb_optimistictransaction_begin(optimistic, write, options, last);
            client.transaction = txn;
            let held =
                call!(rocksdb_transaction_get_pinned_for_update(txn, read, k, key.len(), 1))?;
            if Pinned(held).value() != expected {
                return Ok(false);
            }
            call!(rocksdb_transaction_put(txn, k, key.len(), v, value.len()))?;
            call!(rocksdb_transaction_commit(txn))
        };
        match committed {
            Err(error) if CONFLICTS.iter().any(|it| error.to_string().contains(it)) => Ok(false),
            other => other.map(|()| true),
        }
    }

    fn delete_range(&self, lower: &[u8], upper: &[u8]) -> Result<()> {
        let (db, write, family) = (self.db, self.write, self.families[0]);
        let (l, u) = (lower.as_ptr().cast(), upper.as_ptr().cast());
        // SAFETY: the handles are live, and each pointer goes with its length.
        unsafe { call!(rocksdb_delete_range_cf(db, write, family, l, lower.len(), u, upper.len())) }
    }
}
