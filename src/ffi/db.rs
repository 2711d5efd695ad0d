//! The database.

use std::ffi::c_char;
use std::ptr::null;

use super::config::neap_config;
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::guard::{free, guard, quietly, silence_panics};
use super::pointer::{self, Handle, Out, give, handle};
use crate::Db;

/// A database.
pub struct neap_db(pub(super) Db);

impl Handle for neap_db {
    const NAME: &str = "db";

    fn db(&self) -> Option<&Db> {
        Some(&self.0)
    }
}

/// Opens the database in the directory `path`, and recovers it if it was not closed.
///
/// A missing or empty directory becomes a new database; its parent must exist. One that holds
/// something else is refused. Only one opener at a time may write; another gets NEAP_LOCKED. Any
/// number may read beside it. The options, with the default first:
///
///   confirm_timeout=5s          How long a primary's write waits to be confirmed before it ends
///                               with NEAP_OUTCOME_UNKNOWN, in ms, s, m, h or d; or none.
///   create=true|false           With false, a missing database is NEAP_NOT_FOUND.
///   durability=synced|buffered  When a write returns, it is on disk; or it survives the death of
///                               the process, and is on disk within a second or at neap_sync.
///   feed_retention=4GiB         The most log to keep for a feed or a shipper that lags.
///   memory_budget=256MiB        The most heap to use, in B, KiB, MiB or GiB.
///   read_mode=mapped|pread      With pread, reads are slower, but a media error is NEAP_IO rather
///                               than SIGBUS.
///   read_only=false|true        With true, nothing on disk is created or changed, and the
///                               database is seen as it was at one moment of opening.
///   replication=off|sync|async  With sync or async, it opens as a backup; see neap_replica_promote.
///                               With sync, a write returns and is seen only once it is confirmed.
///                               With async it does not wait, and a failover may lose it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_open(
    path: *const c_char,
    options: *const c_char,
    db: *mut *mut neap_db,
    err: *mut *mut neap_error,
) -> neap_status {
    neap_open_with(path, options, null(), db, err)
}

/// As neap_open, with a configuration, which may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_open_with(
    path: *const c_char,
    options: *const c_char,
    config: *const neap_config,
    db: *mut *mut neap_db,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(config, err, || {
        silence_panics();
        let out = Out::zeroed("db", db)?;
        let options = pointer::options(options)?;
        let options = handle(config).unwrap_or(&neap_config::default()).apply(options);
        out.set(give(neap_db(Db::open(pointer::path("path", path)?, options)?)));
        Ok(NEAP_OK)
    })
}

/// Makes a call that has nothing to return.
unsafe fn run(
    db: *mut neap_db,
    err: *mut *mut neap_error,
    call: fn(&Db) -> crate::Result<()>,
) -> neap_status {
    guard(db, err, || {
        call(&handle(db)?.0)?;
        Ok(NEAP_OK)
    })
}

/// Makes every write that has returned durable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_sync(db: *mut neap_db, err: *mut *mut neap_error) -> neap_status {
    run(db, err, Db::sync)
}

/// Syncs, and adds every write so far to the index on disk, so that the next open need not replay
/// it. This also happens by itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_checkpoint(
    db: *mut neap_db,
    err: *mut *mut neap_error,
) -> neap_status {
    run(db, err, Db::checkpoint)
}

/// Does now, and waits for, the background work that an idle database would do: after a bulk load,
/// this gives the fastest reads at once. Writers may have to wait for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_settle(db: *mut neap_db, err: *mut *mut neap_error) -> neap_status {
    run(db, err, Db::settle)
}

/// Expires what is due, runs the filters, gives back every dead byte that no reader or feed holds,
/// and waits for all that. It also happens by itself, but only where it is worth the copying.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_reclaim(db: *mut neap_db, err: *mut *mut neap_error) -> neap_status {
    run(db, err, Db::reclaim)
}

/// Syncs, checkpoints and releases the directory; see convention 5. A failure to do the first two
/// leaves the database closed all the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_close(db: *mut neap_db, err: *mut *mut neap_error) -> neap_status {
    run(db, err, Db::close)
}

/// Closes the database, even if other handles on it remain, and frees this one. Call neap_close
/// first to learn of a failure.
///
/// Inside a callback it cannot close. The database then closes when the last of its other handles
/// lets go of it, and that call may call back.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_db_free(db: *mut neap_db) {
    quietly(|| drop(handle(db).map(|db| db.0.close())));
    free(db);
}
