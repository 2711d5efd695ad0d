//! The expired documents of a table, and those who wait for them.

use std::ffi::{c_char, c_void};

use super::documents::{self, neap_documents};
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::feed::timeout;
use super::guard::guard;
use super::packer::Packer;
use super::pointer::{self, Out, handle};
use super::table::neap_table;

/// Keeps expired documents for the subscriber `name` until it acknowledges them, across restarts.
/// Sets *position to the id after which it has yet to read; for a new one, that is before all that
/// are still kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_subscribe(
    table: *mut neap_table,
    name: *const c_char,
    position: *mut u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(table, err, || {
        let out = Out::new("position", position)?;
        out.set(handle(table)?.0.subscribe(pointer::text("name", name)?)?);
        Ok(NEAP_OK)
    })
}

/// Gives up to `limit` of the expired documents that follow the id `after`, or with 0 the oldest
/// that are kept. Unless the database is read-only, it syncs them first. Ids rise by one, are below
/// 2^53, and are never given to another document, so they serve to notice a second delivery.
///
/// NEAP_OK means one document or more. If none is ready, it waits up to `timeout_ms`, which may be
/// 0 or NEAP_FOREVER, and then returns NEAP_TIMEOUT. neap_close ends the wait with NEAP_CLOSED.
/// NEAP_FELL_BEHIND means that the next ones are gone, which cannot happen to a subscriber.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_expired(
    table: *mut neap_table,
    after: u64,
    limit: usize,
    timeout_ms: u64,
    documents: *mut *mut neap_documents,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(table, err, || {
        let out = Out::zeroed("documents", documents)?;
        let expired = handle(table)?.0.expired(after, limit, timeout(timeout_ms))?;
        if expired.ids.is_empty() {
            return Ok(NEAP_TIMEOUT);
        }
        out.set(documents::give(expired.documents, &expired.ids, None));
        Ok(NEAP_OK)
    })
}

/// Records that a subscriber is done with every document up to `id`, or returns NEAP_NOT_FOUND.
/// This is not synced, so after a power cut the last few may come again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_acknowledge(
    table: *mut neap_table,
    name: *const c_char,
    id: u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(table, err, || {
        handle(table)?.0.acknowledge(pointer::text("name", name)?, id)?;
        Ok(NEAP_OK)
    })
}

/// Forgets a subscriber and keeps no more documents for it, or returns NEAP_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_unsubscribe(
    table: *mut neap_table,
    name: *const c_char,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(table, err, || {
        handle(table)?.0.unsubscribe(pointer::text("name", name)?)?;
        Ok(NEAP_OK)
    })
}

/// As neap_consumer_list, for a table's subscribers and the last id that each has acknowledged.
/// There are at most NEAP_MAX_CONSUMERS.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_subscribers(
    table: *mut neap_table,
    buffer: *mut c_void,
    capacity: usize,
    len: *mut usize,
    positions: *mut u64,
    max_count: usize,
    count: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(table, err, || {
        let (packer, len) = (Packer::new(buffer, capacity)?, Out::new("len", len)?);
        let slots = pointer::array_mut("positions", positions, max_count)?;
        let (subscribers, count) = (handle(table)?.0.subscribers()?, Out::new("count", count)?);
        Ok(packer.answer_positions(subscribers, len, (slots, count)))
    })
}

/// Removes now the rows that are due, and the expired documents that need not be kept. This also
/// happens by itself.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_expire(
    table: *mut neap_table,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(table, err, || {
        handle(table)?.0.expire()?;
        Ok(NEAP_OK)
    })
}
