//! The rows of a table.

use std::ffi::{c_char, c_void};

use super::documents::{self, neap_documents};
use super::error::neap_status;
use super::error::{Result, check_flags, neap_error};
use super::guard::guard;
use super::pointer::{self, Out, handle};
use super::table::neap_table;
use crate::table::{Cursor, Key, Scan, Table, Upserted};

/// Has a scan of a table go from the greatest key down.
pub const NEAP_TABLE_BACKWARD: u32 = 1;
/// Says that a scan's `start` is the `next` of its last page.
pub const NEAP_TABLE_RESUME: u32 = 2;

/// Makes a call that gives documents, or none for NEAP_NOT_FOUND.
unsafe fn answer(
    table: *mut neap_table,
    documents: *mut *mut neap_documents,
    err: *mut *mut neap_error,
    call: impl FnOnce(&Table) -> Result<Option<*mut neap_documents>>,
) -> neap_status {
    guard(table, err, || {
        let out = Out::zeroed("documents", documents)?;
        Ok(out.found(call(&handle(table)?.0)?))
    })
}

unsafe fn key<'a>(name: &str, start: *const c_void, len: usize) -> Result<Key<'a>> {
    pointer::utf8_if_any(name, start, len).map(Key::from)
}

unsafe fn json<'a>(start: *const c_void, len: usize) -> Result<&'a str> {
    Ok(pointer::utf8_if_any("json", start, len)?.unwrap_or_default())
}

fn give_upserted(all: &[Upserted]) -> Option<*mut neap_documents> {
    let each = all.iter().flat_map(|it| [it.old.as_deref().unwrap_or_default(), &it.new]);
    Some(documents::give_each(each))
}

/// Inserts or updates one row, as the JSON {"$set": {...}, "$setOnInsert": {...}} says. Either part
/// may be left out, and either may hold the row's keys.
///
/// A new row gets the fields of both, those of $setOnInsert winning. A row that is there gets the
/// fields of $set, each as a whole, and keeps its others. The row and its index entries change in
/// one commit. It gives two documents: the old one, which is empty for a new row, and the new one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_upsert(
    table: *mut neap_table,
    json: *const c_void,
    json_len: usize,
    documents: *mut *mut neap_documents,
    err: *mut *mut neap_error,
) -> neap_status {
    answer(table, documents, err, |table| {
        Ok(give_upserted(&[table.upsert(self::json(json, json_len)?)?]))
    })
}

/// As neap_table_upsert for each item of a JSON array in turn, all in one commit. The rows, old
/// and new, may take 256 MiB.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_upsert_many(
    table: *mut neap_table,
    json: *const c_void,
    json_len: usize,
    documents: *mut *mut neap_documents,
    err: *mut *mut neap_error,
) -> neap_status {
    answer(table, documents, err, |table| {
        Ok(give_upserted(&table.upsert_many(self::json(json, json_len)?)?))
    })
}

/// Gives the document of a row, or returns NEAP_NOT_FOUND.
///
/// A key is plain UTF-8, not JSON, and an integer is its decimal digits. If the table has no sort
/// key, `sort_len` is NEAP_ABSENT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_get(
    table: *mut neap_table,
    hash: *const c_void,
    hash_len: usize,
    sort: *const c_void,
    sort_len: usize,
    documents: *mut *mut neap_documents,
    err: *mut *mut neap_error,
) -> neap_status {
    answer(table, documents, err, |table| {
        let found = table.get(key("hash", hash, hash_len)?, key("sort", sort, sort_len)?)?;
        Ok(found.map(|json| documents::give_each([&*json])))
    })
}

/// As neap_table_get, but also removes the row. That is not an expiry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_delete(
    table: *mut neap_table,
    hash: *const c_void,
    hash_len: usize,
    sort: *const c_void,
    sort_len: usize,
    documents: *mut *mut neap_documents,
    err: *mut *mut neap_error,
) -> neap_status {
    answer(table, documents, err, |table| {
        let found = table.delete(key("hash", hash, hash_len)?, key("sort", sort, sort_len)?)?;
        Ok(found.map(|json| documents::give_each([&*json])))
    })
}

/// Gives a page of up to `limit` rows, perhaps none, as they were at one moment. They are in the
/// order of the table's keys, or unless `index` is NULL of that sub-index's, with rows that lack its
/// sort key first and ties in the table's order.
///
/// They are those with the key `hash`, from the sort key `start` on, which is included in either
/// direction. A length of NEAP_ABSENT leaves out the start, or both. For the next page, pass this
/// one's `next` as `start`, with NEAP_TABLE_RESUME.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_scan(
    table: *mut neap_table,
    index: *const c_char,
    hash: *const c_void,
    hash_len: usize,
    start: *const c_void,
    start_len: usize,
    limit: usize,
    flags: u32,
    documents: *mut *mut neap_documents,
    err: *mut *mut neap_error,
) -> neap_status {
    answer(table, documents, err, |table| {
        check_flags(flags, NEAP_TABLE_BACKWARD | NEAP_TABLE_RESUME)?;
        let scan = Scan::new().index(pointer::text_if_any("index", index)?).limit(limit);
        let scan =
            scan.hash(key("hash", hash, hash_len)?).backward(flags & NEAP_TABLE_BACKWARD != 0);
        let page = table.scan(&match pointer::value_if_any("start", start, start_len)? {
            None => scan,
            Some(cursor) if flags & NEAP_TABLE_RESUME != 0 => scan.resume(Cursor(cursor.into())),
            Some(_) => scan.since(key("start", start, start_len)?),
        })?;
        Ok(Some(documents::give(page.documents, &[], page.next)))
    })
}
