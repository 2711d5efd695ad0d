//! Snapshots.

use super::db::neap_db;
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::guard::{free, guard};
use super::pointer::{Handle, Out, give, handle};
use super::space::{Access, neap_space};
use crate::Snapshot;

/// A database as it was at one moment, across all its spaces.
pub struct neap_snapshot(Snapshot);

impl Handle for neap_snapshot {
    const NAME: &str = "snapshot";
}

/// Takes a snapshot, which is cheap. While it or one of its spaces lives, the memory and files of
/// that moment are not given back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_snapshot_open(
    db: *mut neap_db,
    snapshot: *mut *mut neap_snapshot,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let out = Out::zeroed("snapshot", snapshot)?;
        out.set(give(neap_snapshot(handle(db)?.0.snapshot()?)));
        Ok(NEAP_OK)
    })
}

/// The sequence number of the last commit that the snapshot sees, or 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_snapshot_sequence(snapshot: *const neap_snapshot) -> u64 {
    handle(snapshot).map_or(0, |snapshot| snapshot.0.sequence())
}

/// Gives a handle on `space`, which is from neap_space_open, as the snapshot saw it; or returns
/// NEAP_NOT_FOUND if it did not exist then.
///
/// Every read of keys takes *view. Writes, and calls for a space's options, usage or callbacks,
/// return NEAP_READ_ONLY. Free it with neap_space_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_snapshot_space(
    snapshot: *mut neap_snapshot,
    space: *mut neap_space,
    view: *mut *mut neap_space,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(space, err, || {
        let out = Out::zeroed("view", view)?;
        let view = handle(snapshot)?.0.view(handle(space)?.live()?)?;
        out.set(give(neap_space::new(Access::Snapshot(view))));
        Ok(NEAP_OK)
    })
}

/// Frees a snapshot. The spaces that it gave go on seeing its moment.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_snapshot_free(snapshot: *mut neap_snapshot) {
    free(snapshot);
}
