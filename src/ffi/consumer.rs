//! Named consumers of the change feed.

use std::ffi::{c_char, c_void};

use super::db::neap_db;
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::feed::neap_feed;
use super::guard::guard;
use super::packer::Packer;
use super::pointer::{self, Out, give, handle, handle_mut};

/// Opens a feed of the changes that the consumer `name` has not acknowledged. A new consumer starts
/// at the last commit. The log is kept for it across restarts, until it is removed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_consumer_open(
    db: *mut neap_db,
    name: *const c_char,
    feed: *mut *mut neap_feed,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (out, db) = (Out::zeroed("feed", feed)?, &handle(db)?.0);
        let feed = db.consumer(pointer::text("name", name)?)?;
        out.set(give(neap_feed { feed, db: db.clone() }));
        Ok(NEAP_OK)
    })
}

/// Records, in a synced commit, that the consumer of a feed from neap_consumer_open is done with
/// every commit up to `sequence`. Returns NEAP_NOT_FOUND if the consumer has been removed.
///
/// A number that is not past the recorded one changes nothing. One past the feed's position makes
/// it skip ahead: after NEAP_FELL_BEHIND, catch up from a snapshot and acknowledge that one's
/// number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_feed_acknowledge(
    feed: *mut neap_feed,
    sequence: u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(feed, err, || {
        handle_mut(feed)?.feed.acknowledge(sequence)?;
        Ok(NEAP_OK)
    })
}

/// Copies the names of all consumers, in order and each followed by a NUL, to `buffer`, and the
/// last commit that each has acknowledged to `positions`, which has room for `max_count`.
///
/// Sets *len to the names' length together, and *count to their number, on NEAP_OK and on
/// NEAP_BUFFER_TOO_SMALL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_consumer_list(
    db: *mut neap_db,
    buffer: *mut c_void,
    capacity: usize,
    len: *mut usize,
    positions: *mut u64,
    max_count: usize,
    count: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (packer, len) = (Packer::new(buffer, capacity)?, Out::new("len", len)?);
        let slots = pointer::array_mut("positions", positions, max_count)?;
        let (consumers, count) = (handle(db)?.0.consumers()?, Out::new("count", count)?);
        Ok(packer.answer_positions(consumers, len, (slots, count)))
    })
}

/// Forgets the consumer `name` and keeps no more log for it, or returns NEAP_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_consumer_remove(
    db: *mut neap_db,
    name: *const c_char,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        handle(db)?.0.remove_consumer(pointer::text("name", name)?)?;
        Ok(NEAP_OK)
    })
}
