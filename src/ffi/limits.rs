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
};
