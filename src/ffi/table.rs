//! Tables.

use std::ffi::{c_char, c_void};

use super::db::neap_db;
use super::error::neap_error;
use super::error::neap_status::{self, *};
use super::guard::{free, guard};
use super::packer::Packer;
use super::pointer::{self, Handle, Out, give, handle};
use crate::Db;
use crate::table::Table;

/// JSON documents that are found by a hash key, an optional sort key and any sub-indices.
///
/// A row whose time has come is never read. From a table's opening until the last table of its
/// database is freed, a background thread removes such rows and keeps them for neap_table_expired.
/// Its spaces' names start with "neap.table/"; write to them only through these calls.
pub struct neap_table(pub(super) Table);

impl Handle for neap_table {
    const NAME: &str = "table";

    fn db(&self) -> Option<&Db> {
        Some(self.0.db())
    }
}

/// Opens the table called `name`, which has no slash. With a NULL `definition`, a missing table is
/// NEAP_NOT_FOUND. Otherwise the table is created, or changed to fit, in a synced commit:
///
///   {"fields": {"room": "string", "user": "string", "until": "integer"},
///    "hashKey": "room", "sortKey": "user", "expireKey": "until", "expireKeyRequired": false,
///    "subIndices": {"rooms": {"hashKey": "user", "sortKey": "until"}}, "eventTtl": 86400000}
///
/// Only the fields and hash keys are required. The expire key counts milliseconds since the Unix
/// epoch. An expired document is kept for eventTtl ms, and until every subscriber is done with it.
///
/// Fields and sub-indices may be added and removed. That reads every row, and the table's writers
/// wait meanwhile. Unless the table is empty, any other change to its keys, types or indices is
/// refused with the difference named, as is one that a stored row does not satisfy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_open(
    db: *mut neap_db,
    name: *const c_char,
    definition: *const c_char,
    table: *mut *mut neap_table,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (out, db) = (Out::zeroed("table", table)?, &handle(db)?.0);
        let name = pointer::text("name", name)?;
        out.set(give(neap_table(match pointer::text_if_any("definition", definition)? {
            Some(definition) => db.table(name, &definition.parse()?)?,
            None => db.existing_table(name)?,
        })));
        Ok(NEAP_OK)
    })
}

/// Copies the table's definition, as JSON without a NUL, to `buffer`. Sets *len on NEAP_OK and on
/// NEAP_BUFFER_TOO_SMALL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_definition(
    table: *mut neap_table,
    buffer: *mut c_void,
    capacity: usize,
    len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(table, err, || {
        let (packer, len) = (Packer::new(buffer, capacity)?, Out::new("len", len)?);
        Ok(packer.answer(handle(table)?.0.definition()?.to_string().as_bytes(), len))
    })
}

/// Gives the number of rows in the table, or unless `index` is NULL in that sub-index, in constant
/// time. A row that is due counts until it is removed, which neap_table_expire does at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_count(
    table: *mut neap_table,
    index: *const c_char,
    count: *mut u64,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(table, err, || {
        let (out, table) = (Out::new("count", count)?, &handle(table)?.0);
        let index = pointer::text_if_any("index", index)?;
        out.set(index.map_or_else(|| table.count(), |index| table.count_in(index))?);
        Ok(NEAP_OK)
    })
}

/// As neap_space_list, for the names of all tables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_list(
    db: *mut neap_db,
    buffer: *mut c_void,
    capacity: usize,
    len: *mut usize,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        let (packer, len) = (Packer::new(buffer, capacity)?, Out::new("len", len)?);
        Ok(packer.answer_names(handle(db)?.0.table_names()?, len))
    })
}

/// Removes the table called `name` with its rows, expiries and subscribers, in a synced commit, or
/// returns NEAP_NOT_FOUND. Its handles then give NEAP_SPACE_DROPPED, and must still be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_drop(
    db: *mut neap_db,
    name: *const c_char,
    err: *mut *mut neap_error,
) -> neap_status {
    guard(db, err, || {
        handle(db)?.0.drop_table(pointer::text("name", name)?)?;
        Ok(NEAP_OK)
    })
}

/// Frees the handle. The table and its data stay.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn neap_table_free(table: *mut neap_table) {
    free(table);
}
