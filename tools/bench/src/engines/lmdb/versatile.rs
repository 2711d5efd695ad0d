//! The further calls that the scenarios make on LMDB. Each change is one write transaction.

use std::ptr::null_mut;

use anyhow::Result;

use super::sys::*;
use super::{Lmdb, LmdbClient, bytes, check, val};
use crate::engines::Versatile;

impl Versatile for Lmdb {
    fn enter(client: &mut LmdbClient, space: usize) {
        client.dbi = client.lmdb.spaces[space];
    }

    fn swap(
        client: &mut LmdbClient,
        key: &[u8],
        expected: Option<&[u8]>,
        value: &[u8],
    ) -> Result<bool> {
        // SAFETY: the transaction is live inside `write`, and the old value is compared first.
        client.lmdb.write(|txn| unsafe {
            let holds = client.find(txn, key)? == expected;
            if holds {
                client.store(txn, key, value)?;
            }
            Ok(holds)
        })
    }

    fn delete_range(&self, lower: &[u8], upper: &[u8]) -> Result<()> {
        let (mut cursor, mut key, mut value) = (null_mut(), val(lower), val(&[]));
        // SAFETY: the transaction is live inside `write`, and frees its cursor when it ends.
        self.write(|txn| unsafe {
            check(mdb_cursor_open(txn, self.spaces[0], &mut cursor))?;
            let mut step = MDB_SET_RANGE;
            while check(mdb_cursor_get(cursor, &mut key, &mut value, step))? && bytes(key) < upper {
                check(mdb_cursor_del(cursor, 0))?;
                step = MDB_NEXT;
            }
            Ok(())
        })
    }
}
