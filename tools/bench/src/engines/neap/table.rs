//! A table of documents.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::slice;

use anyhow::Result;

use super::sys::*;
use super::{ABSENT, Neap};
use crate::engines::{Engine, Order, Seat, SeatTable};

const DEFINITION: &CStr = cr#"{
    "fields": {"room": "string", "user": "string", "host": "string", "seen": "integer", "until": "integer"},
    "hashKey": "room", "sortKey": "user", "expireKey": "until",
    "subIndices": {"host": {"hashKey": "host", "sortKey": "seen"}, "user": {"hashKey": "user", "sortKey": "room"}}
}"#;
const SUBSCRIBER: &CStr = c"bench";
const EVENTS_PER_READ: usize = 4096;
/// A table that is silent for so long has lost an event, and the read fails.
const PATIENCE_MS: u64 = 60_000;

pub struct NeapTable {
    table: *mut neap_table,
    neap: Neap,
}

// SAFETY: threads may share a table.
unsafe impl Sync for NeapTable {}

/// Makes a call that gives documents, and lends each to `visit` with its id.
fn lend(
    call: impl FnOnce(*mut *mut neap_documents) -> Result<bool>,
    mut visit: impl FnMut(u64, &[u8]),
) -> Result<()> {
    let mut answer = null_mut();
    if call(&mut answer)? {
        // SAFETY: the call has made the answer, and all that it points to lives until it is freed.
        unsafe {
            for item in (0..(*answer).count).map(|place| &*(*answer).items.add(place)) {
                visit(item.id, slice::from_raw_parts(item.json.data.cast(), item.json.len));
            }
            neap_documents_free(answer);
        }
    }
    Ok(())
}

impl NeapTable {
    pub fn open(neap: Neap) -> Result<Self> {
        let (mut table, mut position) = (null_mut(), 0);
        // SAFETY: the handles are live, and the strings end in NUL.
        unsafe {
            call!(neap_table_open(neap.db, c"seats".as_ptr(), DEFINITION.as_ptr(), &mut table))?;
            call!(neap_table_subscribe(table, SUBSCRIBER.as_ptr(), &mut position))?;
        }
        Ok(Self { table, neap })
    }

    /// Waits for expiries that have not been acknowledged, lends them, and acknowledges them.
    pub fn take_expired(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let (mut after, mut last) = (0, 0);
        let note = |id, json: &[u8]| {
            last = id;
            visit(json);
        };
        // SAFETY: the handle is live, and the name ends in NUL.
        unsafe {
            call!(neap_table_subscribe(self.table, SUBSCRIBER.as_ptr(), &mut after))?;
            lend(
                |out| {
                    call!(neap_table_expired(self.table, after, EVENTS_PER_READ, PATIENCE_MS, out))
                },
                note,
            )?;
            call!(neap_table_acknowledge(self.table, SUBSCRIBER.as_ptr(), last)).map(drop)
        }
    }
}

impl SeatTable for NeapTable {
    type Reader = ();

    fn reader(&self) -> Result<()> {
        Ok(())
    }

    fn upsert(&self, seat: &Seat) -> Result<usize> {
        let (json, mut len) = ([r#"{"$set":"#, &seat.fields, "}"].concat(), 0);
        // SAFETY: the handle is live, and the pointer goes with its length.
        let upsert = |out| unsafe {
            call!(neap_table_upsert(self.table, json.as_ptr().cast(), json.len(), out))
        };
        lend(upsert, |_, document| len = document.len()).map(|()| len)
    }

    fn get(&self, (): &mut (), room: &str, user: &str, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let (hash, sort) = (room.as_ptr().cast(), user.as_ptr().cast());
        // SAFETY: the handle is live, and each pointer goes with its length.
        let get = |out| unsafe {
            call!(neap_table_get(self.table, hash, room.len(), sort, user.len(), out))
        };
        lend(get, |_, document| visit(document))
    }

    fn scan(
        &self,
        (): &mut (),
        (order, hash): (Order, &str),
        limit: usize,
        mut visit: impl FnMut(&[u8]),
    ) -> Result<()> {
        let index = if matches!(order, Order::ByHost) { c"host".as_ptr() } else { null() };
        let (table, start) = (self.table, hash.as_ptr().cast());
        // SAFETY: as above, and the index's name ends in NUL.
        let scan = |out| unsafe {
            call!(neap_table_scan(table, index, start, hash.len(), null(), ABSENT, limit, 0, out))
        };
        lend(scan, |_, document| visit(document))
    }

    fn sync(&self) -> Result<()> {
        self.neap.sync()
    }

    fn settle(&self) -> Result<()> {
        self.neap.settle()
    }
}

impl Drop for NeapTable {
    fn drop(&mut self) {
        // SAFETY: the handle is live, and is not used again.
        unsafe { neap_table_free(self.table) }
    }
}
