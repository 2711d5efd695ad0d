//! LMDB. Each thread keeps one read transaction and one cursor, and renews them for each read.

mod versatile;

use std::ffi::{CStr, c_int};
use std::path::Path;
use std::ptr::{null, null_mut};
use std::slice;

use anyhow::{Result, bail, ensure};

use super::{
    Client, Durability, Engine, EngineName, Feature, MULTI_GET_KEYS, c_path, copy_out, space_names,
};
use crate::dataset::Bytes;

bindings!("lmdb.rs");
use sys::*;

pub const MAX_LMDB_KEY_BYTES: usize = 511;
/// Address space only: the file is sparse.
const MAP_BYTES: usize = 64 << 30;

pub struct Lmdb {
    env: *mut MDB_env,
    spaces: Vec<MDB_dbi>,
}

// SAFETY: threads may share an environment.
unsafe impl Sync for Lmdb {}

impl Lmdb {
    fn write<T>(&self, change: impl FnOnce(*mut MDB_txn) -> Result<T>) -> Result<T> {
        let mut txn = null_mut();
        // SAFETY: the environment is open, and the transaction ends here, on its own thread.
        unsafe {
            check(mdb_txn_begin(self.env, null_mut(), 0, &mut txn))?;
            let outcome = change(txn).inspect_err(|_| mdb_txn_abort(txn))?;
            check(mdb_txn_commit(txn)).map(|_| outcome)
        }
    }
}

impl Engine for Lmdb {
    type Client<'db> = LmdbClient<'db>;

    fn open_with(dir: &Path, durability: Durability, feature: Option<Feature>) -> Result<Self> {
        ensure!(feature.is_none_or(|it| it.is_in(EngineName::Lmdb)), "LMDB lacks {feature:?}");
        let flags = match durability {
            Durability::Buffered => MDB_NOSYNC | MDB_WRITEMAP,
            // Syncing a writable mapping is slower than syncing plain writes.
            Durability::Synced => 0,
        };
        let (path, flags) = (c_path(dir)?, flags | MDB_NORDAHEAD | MDB_NOTLS);
        let names = space_names("bench", feature)?;
        // A lone space is the unnamed database, which takes no lookup and no write to open.
        let named = names.len() > 1;
        let (txn_flags, space_flags) = if named { (0, MDB_CREATE) } else { (MDB_RDONLY, 0) };
        let mut lmdb = Self { env: null_mut(), spaces: vec![0; names.len()] };
        let mut txn = null_mut();
        // SAFETY: the strings end in NUL, and each handle is used only once it has been made.
        unsafe {
            check(mdb_env_create(&mut lmdb.env))?;
            check(mdb_env_set_mapsize(lmdb.env, MAP_BYTES))?;
            if named {
                check(mdb_env_set_maxdbs(lmdb.env, names.len() as _))?;
            }
            check(mdb_env_open(lmdb.env, path.as_ptr(), flags, 0o644))?;
            check(mdb_txn_begin(lmdb.env, null_mut(), txn_flags, &mut txn))?;
            for (name, dbi) in names.iter().zip(&mut lmdb.spaces) {
                let name = if named { name.as_ptr() } else { null() };
                check(mdb_dbi_open(txn, name, space_flags, dbi))?;
            }
            check(mdb_txn_commit(txn))?;
        }
        Ok(lmdb)
    }

    fn client(&self) -> Result<LmdbClient<'_>> {
        let (dbi, mut txn, mut cursor) = (self.spaces[0], null_mut(), null_mut());
        // SAFETY: the environment is open, and each handle is used only once it has been made.
        unsafe {
            check(mdb_txn_begin(self.env, null_mut(), MDB_RDONLY, &mut txn))?;
            check(mdb_cursor_open(txn, dbi, &mut cursor))?;
            mdb_txn_reset(txn);
        }
        Ok(LmdbClient { lmdb: self, dbi, txn, cursor })
    }

    fn sync(&self) -> Result<()> {
        // SAFETY: the environment is open.
        check(unsafe { mdb_env_sync(self.env, 1) }).map(drop)
    }

    /// LMDB has no background work.
    fn settle(&self) -> Result<()> {
        Ok(())
    }
}

impl Drop for Lmdb {
    fn drop(&mut self) {
        // SAFETY: the environment is ours or null, and no client outlives it.
        unsafe { mdb_env_close(self.env) }
    }
}

pub struct LmdbClient<'db> {
    lmdb: &'db Lmdb,
    dbi: MDB_dbi,
    /// Reset between reads.
    txn: *mut MDB_txn,
    /// Stays in the first space.
    cursor: *mut MDB_cursor,
}

impl LmdbClient<'_> {
    fn read<T>(&self, look: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the transaction is ours, and was reset.
        check(unsafe { mdb_txn_renew(self.txn) })?;
        let result = look();
        // SAFETY: the transaction is ours, and `look` has finished with its bytes.
        unsafe { mdb_txn_reset(self.txn) };
        result
    }

    fn with_value<T>(
        &self,
        key: &[u8],
        take: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<Option<T>> {
        // SAFETY: the transaction is live inside `read`, and so are the value's bytes.
        self.read(|| unsafe { self.find(self.txn, key)?.map(take).transpose() })
    }

    /// # Safety
    /// `txn` is live, and changes nothing, while the bytes are used.
    #[inline]
    unsafe fn find(&self, txn: *mut MDB_txn, key: &[u8]) -> Result<Option<&[u8]>> {
        let mut value = val(&[]);
        // SAFETY: the caller vouches for `txn`.
        unsafe {
            let found = check(mdb_get(txn, self.dbi, &mut val(key), &mut value))?;
            Ok(found.then(|| bytes(value)))
        }
    }

    /// # Safety
    /// `txn` is a live write transaction.
    unsafe fn store(&self, txn: *mut MDB_txn, key: &[u8], value: &[u8]) -> Result<()> {
        // SAFETY: the caller vouches for `txn`, and LMDB only reads the bytes.
        check(unsafe { mdb_put(txn, self.dbi, &mut val(key), &mut val(value), 0) }).map(drop)
    }
}

impl Client for LmdbClient<'_> {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        // SAFETY: the transaction is live inside `write`.
        self.lmdb.write(|txn| unsafe { self.store(txn, key, value) })
    }

    fn put_batch<'v>(
        &mut self,
        mut entries: impl Iterator<Item = (impl Bytes, &'v [u8])>,
    ) -> Result<()> {
        self.lmdb.write(|txn| {
            // SAFETY: the transaction is live inside `write`.
            entries.try_for_each(|(key, value)| unsafe { self.store(txn, &key, value) })
        })
    }

    fn get(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>> {
        self.with_value(key, |value| copy_out(value, buffer))
    }

    /// Every read transaction is a snapshot.
    fn get_in_snapshot(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>> {
        self.get(key, buffer)
    }

    #[inline(always)]
    fn exists(&mut self, key: &[u8]) -> Result<bool> {
        Ok(self.with_value(key, |_| Ok(()))?.is_some())
    }

    fn scan<const BACK: bool>(
        &mut self,
        start: &[u8],
        count: usize,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut key, mut value) = (val(start), val(&[]));
        // SAFETY: the transaction is live inside `read`, and so are the entries' bytes.
        self.read(|| unsafe {
            check(mdb_cursor_renew(self.txn, self.cursor))?;
            // LMDB refuses to seek an empty key.
            let mut first = if start.is_empty() { MDB_FIRST } else { MDB_SET_RANGE };
            if BACK {
                // LMDB only seeks upwards.
                first = match check(mdb_cursor_get(self.cursor, &mut key, &mut value, first))? {
                    false => MDB_LAST,
                    true if bytes(key) == start => MDB_GET_CURRENT,
                    true => MDB_PREV,
                };
            }
            let next = if BACK { MDB_PREV } else { MDB_NEXT };
            for seen in 0..count {
                let step = if seen == 0 { first } else { next };
                if !check(mdb_cursor_get(self.cursor, &mut key, &mut value, step))? {
                    break;
                }
                visit(bytes(key), bytes(value))?;
            }
            Ok(())
        })
    }

    fn get_many(
        &mut self,
        keys: &[impl Bytes; MULTI_GET_KEYS],
        buffer: &mut [u8],
    ) -> Result<usize> {
        self.read(|| {
            keys.iter().try_fold(0, |filled, key| {
                // SAFETY: the transaction is live inside `read`, and so are the value's bytes.
                let value = unsafe { self.find(self.txn, key) }?.unwrap_or_default();
                Ok(filled + copy_out(value, &mut buffer[filled..])?)
            })
        })
    }
}

impl Drop for LmdbClient<'_> {
    fn drop(&mut self) {
        // SAFETY: both handles are ours.
        unsafe {
            mdb_cursor_close(self.cursor);
            mdb_txn_abort(self.txn);
        }
    }
}

/// False for `MDB_NOTFOUND`.
#[inline]
fn check(code: c_int) -> Result<bool> {
    match code {
        0 => Ok(true),
        MDB_NOTFOUND => Ok(false),
        // SAFETY: LMDB gives a NUL-terminated message for any code.
        _ => bail!("LMDB: {:?}", unsafe { CStr::from_ptr(mdb_strerror(code)) }),
    }
}

fn val(bytes: &[u8]) -> MDB_val {
    MDB_val { mv_size: bytes.len(), mv_data: bytes.as_ptr().cast_mut().cast() }
}

/// # Safety
/// `val` comes from a transaction that stays live while the bytes are used.
unsafe fn bytes<'a>(val: MDB_val) -> &'a [u8] {
    // SAFETY: the caller vouches for the bytes.
    unsafe { slice::from_raw_parts(val.mv_data.cast(), val.mv_size) }
}
