//! The change feed.

use std::ffi::c_void;
use std::time::Duration;

use super::change::*;
use super::db::neap_db;
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::guard::{free, guard};
use super::packer::Rows;
use super::pointer::{Handle, Out, give, handle, handle_mut};
use crate::{Db, Feed, FeedChange, FeedEntry};

/// A timeout that never ends. cbindgen.toml declares it, as `UINT64_MAX`.
const NEAP_FOREVER: u64 = u64::MAX;

pub(super) fn timeout(ms: u64) -> Duration {
    if ms == NEAP_FOREVER { Duration::MAX } else { Duration::from_millis(ms) }
}

/// Marks the last entry of a commit in a feed.
pub const NEAP_FEED_ENDS_COMMIT: u32 = 1;

/// Reads the changes that follow a position, in commit order. It never shows one that a power cut
/// could take back. The log that it still needs is kept, up to the option feed_retention.
pub struct neap_feed {
    pub(super) feed: Feed,
    pub(super) db: Db,
}

impl Handle for neap_feed {
    const NAME: &str = "feed";

    fn db(&self) -> Option<&Db> {
        Some(&self.db)
    }
}

/// One change from a feed. Its bytes are the name of its space, without a NUL, its key and its
/// value.
#[repr(C)]
pub struct neap_feed_entry {
    /// The number of its commit. Numbers rise, but the engine's own commits leave gaps.
    pub sequence: u64,
    /// NEAP_FEED_ENDS_COMMIT or 0. Later versions add flags.
    pub flags: u32,
    pub space_len: usize,
    /// A merge shows as a put of its result, and a filter's drop as a delete. The expiry of a put
    /// is NEAP_EXPIRY_NEVER or NEAP_EXPIRY_AT.
    pub change: neap_packed_change,
}

#[inline]
fn pack(entry: FeedEntry<'_>, rows: &mut Rows<'_, neap_feed_entry>) -> bool {
    let empty: &[u8] = &[];
    let text;
    let (kind, key, (mode, value), expiry) = match entry.change {
        FeedChange::Put { key, value, expiry } => (NEAP_CHANGE_PUT, key, (0, value), Some(expiry)),
        FeedChange::Delete { key } => (NEAP_CHANGE_DELETE, key, (0, empty), None),
        FeedChange::DeleteRange { lower, upper } => {
            (NEAP_CHANGE_DELETE_RANGE, lower, range_end(upper), None)
        }
        FeedChange::Expired { key, value, expiry } => {
            (NEAP_CHANGE_EXPIRED, key, (0, value), Some(expiry))
        }
        FeedChange::SpaceDefined { options } => {
            text = options.to_string();
            (NEAP_CHANGE_SPACE_DEFINED, empty, (0, text.as_bytes()), None)
        }
        FeedChange::SpaceDropped => (NEAP_CHANGE_SPACE_DROPPED, empty, (0, empty), None),
    };
    let expiry = expiry.map(Into::into).unwrap_or_default();
    let head = neap_feed_entry {
        sequence: entry.sequence,
        flags: if entry.ends_commit { NEAP_FEED_ENDS_COMMIT } else { 0 },
        space_len: entry.space.len(),
        change: neap_packed_change {
            kind,
            mode,
            expiry,
            key_len: key.len(),
            value_len: value.len(),
        },
    };
    rows.push(head, [entry.space.as_bytes(), key, value])
}

/// Opens a feed of the commits after `sequence`, such as a snapshot's. It keeps the log only while
/// it is open, so earlier commits are there only as far as the log still holds them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_feed_open(
    db: *mut neap_db,
    sequence: u64,
    feed: *mut *mut neap_feed,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (out, db) = (Out::zeroed("feed", feed)?, &handle(db)?.0);
        out.set(give(neap_feed { feed: db.changes_after(sequence)?, db: db.clone() }));
        Ok(NEAP_OK)
    })
}

/// Describes up to `max_count` changes in `entries`, packs their bytes in `buffer` without padding,
/// and sets *count to their number. `max_count` must be at least 1. A commit may span several
/// calls.
///
/// NEAP_OK means one change or more. If none is ready, it waits up to `timeout_ms`, which may be 0
/// or NEAP_FOREVER, and then returns NEAP_TIMEOUT. Buffered commits that it would wait for are
/// synced at once, and neap_close ends the wait with NEAP_CLOSED. If the first change does not fit,
/// the result is NEAP_BUFFER_TOO_SMALL, entries[0] describes it, and it is left for the next call,
/// as is an error that follows some changes. NEAP_FELL_BEHIND means that the next ones are gone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_feed_read(
    feed: *mut neap_feed,
    timeout_ms: u64,
    buffer: *mut c_void,
    capacity: usize,
    entries: *mut neap_feed_entry,
    max_count: usize,
    count: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(feed, err, || {
        let mut rows = Rows::new((buffer, capacity), ("entries", entries, max_count), count)?;
        let timeout = timeout(timeout_ms);
        let taken = handle_mut(feed)?.feed.read(timeout, |entry| pack(entry, &mut rows))?;
        Ok(rows.finish(taken, NEAP_TIMEOUT))
    })
}

/// The sequence number of the last commit that has been read to its end, or 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_feed_position(feed: *const neap_feed) -> u64 {
    handle(feed).map_or(0, |feed| feed.feed.position())
}

/// Frees a feed. A named consumer stays where it last acknowledged.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_feed_free(feed: *mut neap_feed) {
    free(feed);
}
