//! The calls that the workloads need, and each engine's best way to make them.

/// Declares a module `sys` with the bindings that `build.rs` made for a C library.
macro_rules! bindings {
    ($file:literal) => {
        #[allow(dead_code, nonstandard_style, clippy::all)]
        mod sys {
            include!(concat!(env!("OUT_DIR"), "/", $file));
        }
    };
}

mod fjall;
mod lmdb;
mod neap;
mod rocksdb;
mod sqlite;
mod table;

use std::ffi::CString;
use std::fmt::{self, Display};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};

pub use self::fjall::Fjall;
pub use self::lmdb::{Lmdb, MAX_LMDB_KEY_BYTES};
pub use self::neap::{Neap, NeapTable};
pub use self::rocksdb::{MIN_BLOB_BYTES, Rocksdb};
pub use self::sqlite::Sqlite;
pub use self::table::{Order, Seat, SeatTable};
use crate::dataset::Bytes;

pub const MULTI_GET_KEYS: usize = 64;
/// For the peers that have a block cache and memtables.
const CACHE_BYTES: usize = 256 << 20;
const MEMTABLE_BYTES: usize = 128 << 20;
/// Longer than any trial.
const TTL_SECONDS: i32 = 3600;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum EngineName {
    Neap,
    Rocksdb,
    Blobdb,
    Lmdb,
    Fjall,
    /// The peer of the `serve/` rows, and of no others.
    Nginx,
    /// The same for the `table/` rows.
    Sqlite,
    /// The same for the `cluster/` rows.
    Etcd,
}

impl Display for EngineName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(match self {
            Self::Neap => "Neap",
            Self::Rocksdb => "RocksDB",
            Self::Blobdb => "BlobDB",
            Self::Lmdb => "LMDB",
            Self::Fjall => "fjall",
            Self::Nginx => "nginx",
            Self::Sqlite => "SQLite",
            Self::Etcd => "etcd",
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Durability {
    /// A write that has returned survives `kill -9`.
    Buffered,
    /// A write that has returned is on the disk.
    Synced,
}

/// What a database is opened for, beyond puts and reads.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    /// `Extended::add`.
    Merges,
    /// `Extended::replay`.
    Feed,
    /// `Versatile::swap`.
    Conditions,
    /// So many key spaces, for `Versatile::enter`.
    Spaces(usize),
    /// Every key expires `TTL_SECONDS` after its put.
    Ttl,
    Lz4,
}

impl Feature {
    pub fn is_in(self, engine: EngineName) -> bool {
        match engine {
            EngineName::Neap | EngineName::Rocksdb | EngineName::Blobdb => true,
            EngineName::Lmdb => matches!(self, Self::Conditions | Self::Spaces(_)),
            EngineName::Fjall | EngineName::Nginx | EngineName::Sqlite | EngineName::Etcd => false,
        }
    }
}

pub trait Engine: Sized + Sync {
    type Client<'db>: Client
    where
        Self: 'db;

    /// Creates a database if the folder is empty.
    fn open_with(dir: &Path, durability: Durability, feature: Option<Feature>) -> Result<Self>;
    fn client(&self) -> Result<Self::Client<'_>>;
    fn sync(&self) -> Result<()>;
    /// Writes out what is held in memory, and waits for background work to end.
    fn settle(&self) -> Result<()>;

    fn open(dir: &Path, durability: Durability) -> Result<Self> {
        Self::open_with(dir, durability, None)
    }

    fn close(self) -> Result<()> {
        Ok(())
    }
}

/// The further calls that scenarios make on Neap, RocksDB and LMDB.
pub trait Versatile: Engine {
    /// Directs a client's later calls to a key space.
    fn enter(client: &mut Self::Client<'_>, space: usize);
    /// Puts `value` if the key holds `expected`, atomically. False if it did not.
    fn swap(
        client: &mut Self::Client<'_>,
        key: &[u8],
        expected: Option<&[u8]>,
        value: &[u8],
    ) -> Result<bool>;
    /// Deletes the keys from `lower` up to `upper`, atomically.
    fn delete_range(&self, lower: &[u8], upper: &[u8]) -> Result<()>;
}

/// Those that they make on Neap and RocksDB only.
pub trait Extended: Versatile {
    /// Adds to a 64-bit little-endian counter, by a merge.
    fn add(&self, key: &[u8], amount: u64) -> Result<()>;
    fn delete(&self, key: &[u8]) -> Result<()>;
    /// As `delete_range`, for a range that spans whole files. It rewrites nothing.
    fn prune(&self, lower: &[u8], upper: &[u8]) -> Result<()> {
        self.delete_range(lower, upper)
    }
    /// Gives back the disk space of a range that has been deleted.
    fn reclaim(&self, lower: &[u8], upper: &[u8]) -> Result<()>;
    /// Waits for the work that the database does by itself, and asks for no more.
    fn idle(&self) -> Result<()>;
    /// Visits the puts in the log, in commit order, as far as the last commit.
    fn replay(&self, visit: impl FnMut(&[u8], &[u8]) -> Result<()>) -> Result<()>;
    /// Checks the checksums of all keys and values.
    fn verify(&self) -> Result<()>;
    /// Makes a new folder a durable copy that shares no file.
    fn back_up(&self, backup: &Path) -> Result<()>;

    /// Opens a backup, by way of the new folder `spare` if it must be restored first.
    fn open_backup(backup: &Path, _spare: &Path) -> Result<Self> {
        Self::open(backup, Durability::Buffered)
    }
}

/// One thread's way into a database. Every read sees the latest writes.
pub trait Client {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()>;
    /// Writes all of the entries atomically.
    fn put_batch<'v>(
        &mut self,
        entries: impl Iterator<Item = (impl Bytes, &'v [u8])>,
    ) -> Result<()>;
    /// Copies the value into `buffer`, and returns its length.
    fn get(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>>;
    /// Takes a snapshot, gets from it, and lets it go.
    fn get_in_snapshot(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>>;
    fn exists(&mut self, key: &[u8]) -> Result<bool>;
    /// Visits up to `count` entries in order, from `start` up, or with `BACK` from `start` down.
    fn scan<const BACK: bool>(
        &mut self,
        start: &[u8],
        count: usize,
        visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()>;

    /// Walks every entry.
    fn count(&mut self) -> Result<u64> {
        let mut entries = 0;
        self.scan::<false>(&[], usize::MAX, |_, _| {
            entries += 1;
            Ok(())
        })?;
        Ok(entries)
    }

    /// Packs the values that are found into `buffer`, and returns their total length.
    fn get_many(
        &mut self,
        keys: &[impl Bytes; MULTI_GET_KEYS],
        buffer: &mut [u8],
    ) -> Result<usize> {
        keys.iter().try_fold(0, |filled, key| {
            Ok(filled + self.get(key, &mut buffer[filled..])?.unwrap_or(0))
        })
    }
}

/// Copies a value to the start of a buffer, and returns its length.
#[inline]
pub fn copy_out(value: &[u8], buffer: &mut [u8]) -> Result<usize> {
    let copy = buffer.get_mut(..value.len()).context("a value is too long")?;
    copy.copy_from_slice(value);
    Ok(value.len())
}

pub fn space_count(feature: Option<Feature>) -> usize {
    if let Some(Feature::Spaces(count)) = feature { count } else { 1 }
}

/// `first` is the space that a client starts in.
fn space_names(first: &str, feature: Option<Feature>) -> Result<Vec<CString>> {
    let others = (1..space_count(feature)).map(|number| format!("space-{number}"));
    Ok([first.to_string()].into_iter().chain(others).map(CString::new).collect::<Result<_, _>>()?)
}

fn c_path(path: &Path) -> Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}
