//! The limits as macros. They are spelled out because C would work out `1 << 31` as an `int`.

use crate::limits::*;

/// The longest key. A bound, a prefix or the target of a seek may be one byte longer.
pub const NEAP_MAX_KEY_BYTES: usize = 65_535;
/// The longest value: 1 GiB.
pub const NEAP_MAX_VALUE_BYTES: usize = 1_073_741_824;
/// The most bytes of keys, bounds and values in one batch: 2 GiB.
pub const NEAP_MAX_BATCH_BYTES: usize = 2_147_483_648;
/// The most changes and conditions in one batch.
pub const NEAP_MAX_BATCH_CHANGES: usize = 4_000_000;
/// The most spaces in one database.
pub const NEAP_MAX_SPACES: usize = 16_384;
/// The most named consumers of one database's change feed.
pub const NEAP_MAX_CONSUMERS: usize = 1024;
/// The greatest count in the option keep_newest.
pub const NEAP_MAX_KEEP_NEWEST: usize = 65_536;
/// The longest name of a space or a consumer, without its NUL.
pub const NEAP_MAX_SPACE_NAME_BYTES: usize = 255;
/// The smallest memory budget: 1 MiB.
pub const NEAP_MIN_MEMORY_BUDGET_BYTES: usize = 1_048_576;
/// The longest name of a table, or of one of its indices or subscribers, without its NUL.
pub const NEAP_MAX_TABLE_NAME_BYTES: usize = 100;
/// The most sub-indices of one table.
pub const NEAP_MAX_SUB_INDICES: usize = 64;
/// The longest document of a table: 16 MiB. A page ends once it is this long.
pub const NEAP_MAX_DOCUMENT_BYTES: usize = 16_777_216;
/// The most objects and arrays inside one another in a document.
pub const NEAP_MAX_DOCUMENT_DEPTH: usize = 100;
/// The longest string in a field that is a key of a table or of an index.
pub const NEAP_MAX_KEY_FIELD_BYTES: usize = 8000;
/// The most documents in one page, and the most upserts in one call.
pub const NEAP_MAX_PAGE_DOCUMENTS: usize = 10_000;
/// The greatest epoch of replication: 2 to the power of 47.
pub const NEAP_MAX_EPOCH: u64 = 140_737_488_355_328;

const _: () = {
    assert!(NEAP_MAX_KEY_BYTES == MAX_KEY_BYTES);
    assert!(NEAP_MAX_VALUE_BYTES == MAX_VALUE_BYTES);
    assert!(NEAP_MAX_BATCH_BYTES == MAX_BATCH_BYTES);
    assert!(NEAP_MAX_BATCH_CHANGES == MAX_BATCH_CHANGES);
    assert!(NEAP_MAX_SPACES == MAX_SPACES);
    assert!(NEAP_MAX_CONSUMERS == MAX_CONSUMERS);
    assert!(NEAP_MAX_KEEP_NEWEST == MAX_KEEP_NEWEST);
    assert!(NEAP_MAX_SPACE_NAME_BYTES == MAX_SPACE_NAME_BYTES);
    assert!(NEAP_MIN_MEMORY_BUDGET_BYTES == MIN_MEMORY_BUDGET_BYTES);
    assert!(NEAP_MAX_TABLE_NAME_BYTES == MAX_TABLE_NAME_BYTES);
    assert!(NEAP_MAX_SUB_INDICES == MAX_SUB_INDICES);
    assert!(NEAP_MAX_DOCUMENT_BYTES == MAX_DOCUMENT_BYTES);
    assert!(NEAP_MAX_DOCUMENT_DEPTH == MAX_DOCUMENT_DEPTH);
    assert!(NEAP_MAX_KEY_FIELD_BYTES == MAX_KEY_FIELD_BYTES);
    assert!(NEAP_MAX_PAGE_DOCUMENTS == MAX_PAGE_DOCUMENTS);
    assert!(NEAP_MAX_EPOCH == MAX_EPOCH);
};
