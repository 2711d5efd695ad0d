//! Commits.

use super::batch::neap_batch;
use super::db::neap_db;
use super::error::neap_status::{self, *};
use super::error::{Result, check_flags, invalid, neap_error};
use super::guard::guard;
use super::pointer::{Out, handle};
use crate::Durability;

/// Has a commit, and all before it, on disk when it returns.
pub const NEAP_COMMIT_SYNCED: u32 = 1;
/// Has a commit return before it is on disk, as with durability=buffered.
pub const NEAP_COMMIT_BUFFERED: u32 = 2;

/// The durability that `flags` ask for, if any.
#[inline]
pub(super) fn durability(flags: u32) -> Result<Option<Durability>> {
    check_flags(flags, NEAP_COMMIT_SYNCED | NEAP_COMMIT_BUFFERED)?;
    match flags {
        0 => Ok(None),
        NEAP_COMMIT_SYNCED => Ok(Some(Durability::Synced)),
        NEAP_COMMIT_BUFFERED => Ok(Some(Durability::Buffered)),
        _ => Err(invalid(format_args!("the flags ask for both synced and buffered"))),
    }
}

/// Applies all of the batch or none of it, and leaves the batch as it is. Returns NEAP_CONFLICT if
/// one of its conditions does not hold.
///
/// `flags` is NEAP_COMMIT_SYNCED, NEAP_COMMIT_BUFFERED, or 0 for the database's durability.
/// *sequence gets the commit's number, unless `sequence` is NULL. A batch without changes commits
/// nothing, and gives the number of the last commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_commit(
    db: *mut neap_db,
    batch: *const neap_batch,
    flags: u32,
    sequence: *mut u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (db, batch) = (&handle(db)?.0, &handle(batch)?.0);
        let number = match durability(flags)? {
            Some(durability) => db.commit_with(batch, durability)?,
            None => db.commit(batch)?,
        };
        Out::optional(sequence).inspect(|sequence| sequence.set(number));
        Ok(NEAP_OK)
    })
}
