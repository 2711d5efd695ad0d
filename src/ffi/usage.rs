//! Disk usage.

use super::db::neap_db;
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::guard::guard;
use super::pointer::{Growing, OutGrowing, handle};
use super::space::neap_space;
use crate::Usage;

/// Bytes on disk. What a write replaces is found in the background, and counts as live until then.
/// After neap_reclaim the figures are exact. It may grow; see convention 10.
#[repr(C)]
pub struct neap_usage {
    /// Current keys and values, with their share of the index and of the log's framing.
    pub live_bytes: u64,
    /// What reclaiming can give back.
    pub dead_bytes: u64,
    /// What is kept only for snapshots, iterators, transactions, pinned values and feeds.
    pub held_bytes: u64,
    /// What is set aside for when the disk is full. It is 0 for a space.
    pub reserved_bytes: u64,
}

impl Growing for neap_usage {
    const FIRST_BYTES: usize = 32;
}

impl From<Usage> for neap_usage {
    fn from(Usage { live_bytes, dead_bytes, held_bytes, reserved_bytes }: Usage) -> Self {
        Self { live_bytes, dead_bytes, held_bytes, reserved_bytes }
    }
}

/// Gives the usage of all the database's files but the manifest and its copy. `size` is
/// `sizeof *usage`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_db_usage(
    db: *mut neap_db,
    usage: *mut neap_usage,
    size: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        OutGrowing::new("usage", usage, size)?.set(handle(db)?.0.usage()?.into());
        Ok(NEAP_OK)
    })
}

/// Gives the space's share of the database's files. `size` is `sizeof *usage`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_space_usage(
    space: *mut neap_space,
    usage: *mut neap_usage,
    size: usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        OutGrowing::new("usage", usage, size)?.set(handle(space)?.live()?.usage()?.into());
        Ok(NEAP_OK)
    })
}
