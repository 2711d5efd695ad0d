//! The sizes past which a call is refused with [`InvalidArgument`](crate::ErrorKind).

use crate::{Error, Result};

/// The longest key.
pub const MAX_KEY_BYTES: usize = 65_535;
/// The longest value.
pub const MAX_VALUE_BYTES: usize = 1 << 30;
/// The most bytes of keys, bounds and values in one batch.
pub const MAX_BATCH_BYTES: usize = 1 << 31;
/// The most changes in one batch.
pub const MAX_BATCH_CHANGES: usize = 4_000_000;
/// The most spaces in one database.
pub const MAX_SPACES: usize = 16_384;
/// The most named consumers of one database's change feed.
pub const MAX_CONSUMERS: usize = 1024;
/// The greatest epoch of replication.
pub const MAX_EPOCH: u64 = 1 << 47;
/// The most keys that a space can be told to keep for each prefix.
pub const MAX_KEEP_NEWEST: usize = 65_536;
/// The longest name of a space or a consumer.
pub const MAX_SPACE_NAME_BYTES: usize = 255;
/// The smallest memory budget.
pub const MIN_MEMORY_BUDGET_BYTES: usize = 1 << 20;
/// The longest name of a table, or of one of its indices or subscribers.
pub const MAX_TABLE_NAME_BYTES: usize = 100;
/// The most sub-indices of one table.
pub const MAX_SUB_INDICES: usize = 64;
/// The longest document of a table. A page ends once it is this long.
pub const MAX_DOCUMENT_BYTES: usize = 16 << 20;
/// The most objects and arrays inside one another in a document.
pub const MAX_DOCUMENT_DEPTH: usize = 100;
/// The longest string in a field that is a key of a table or of an index.
pub const MAX_KEY_FIELD_BYTES: usize = 8000;
/// The most documents in one page, and the most upserts in one call.
pub const MAX_PAGE_DOCUMENTS: usize = 10_000;

/// Refuses a `size` past `limit`. `what` ends in the unit, as in "the key's length in bytes".
#[inline]
pub(crate) fn check(what: &str, size: usize, limit: usize) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(refusal(what, size, limit))
}

#[cold]
fn refusal(what: &str, size: usize, limit: usize) -> Error {
    Error::invalid(format!("{what} is {size}, past the limit of {limit}"))
}

#[inline]
pub(crate) fn check_key(key: &[u8]) -> Result<()> {
    check("the key's length in bytes", key.len(), MAX_KEY_BYTES)
}

#[inline]
pub(crate) fn check_value(value: &[u8]) -> Result<()> {
    check_value_len(value.len())
}

#[inline]
pub(crate) fn check_value_len(len: usize) -> Result<()> {
    check("the value's length in bytes", len, MAX_VALUE_BYTES)
}

#[inline]
pub(crate) fn check_batch_size(size: usize) -> Result<()> {
    check("the batch's size in bytes", size, MAX_BATCH_BYTES)
}

/// A bound may be one byte longer than a key, so that it can lie just past the longest one.
pub(crate) fn check_bound(bound: &[u8]) -> Result<()> {
    check("the bound's length in bytes", bound.len(), MAX_KEY_BYTES + 1)
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.contains('\0') {
        return Err(Error::invalid("a name must not be empty or hold a NUL"));
    }
    check("the name's length in bytes", name.len(), MAX_SPACE_NAME_BYTES)
}
