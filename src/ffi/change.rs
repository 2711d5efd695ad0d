//! Changes as C describes them, in batches and feeds alike.

use super::expiry::neap_expiry;
use super::merge::merge_op_number;
use super::packer::neap_entry_lens;
use super::pointer::neap_bytes;
use super::read::NEAP_ABSENT;
use super::write::NEAP_DELETE_TO_END;
use crate::{Change, Space};

/// A change that sets `key` to `value` until `expiry`.
pub const NEAP_CHANGE_PUT: u32 = 1;
/// A change that removes `key`.
pub const NEAP_CHANGE_DELETE: u32 = 2;
/// A change that removes the range from `key` to `value`. `mode` is 0 or NEAP_DELETE_TO_END.
pub const NEAP_CHANGE_DELETE_RANGE: u32 = 3;
/// A change that merges the operand `value` into `key`. `mode` is a NEAP_MERGE_ constant.
pub const NEAP_CHANGE_MERGE: u32 = 4;
/// Only into a batch: the condition that `key` holds `value`, as with neap_batch_require.
pub const NEAP_CHANGE_REQUIRE: u32 = 5;
/// Only from a feed: `key`, which held `value`, was removed because `expiry` had passed.
/// A value of over 4 KiB that expired while there was no feed and no consumer shows as a delete.
pub const NEAP_CHANGE_EXPIRED: u32 = 6;
/// Only from a feed: the space was created, or its stored options changed. `value` is all of them,
/// as neap_space_options gives them.
pub const NEAP_CHANGE_SPACE_DEFINED: u32 = 7;
/// Only from a feed: the space was dropped.
pub const NEAP_CHANGE_SPACE_DROPPED: u32 = 8;

/// One change in a batch. What its kind does not use is zero or empty.
#[repr(C)]
pub struct neap_change {
    /// A NEAP_CHANGE_ constant. Later versions add kinds.
    pub kind: u32,
    pub mode: u32,
    pub expiry: neap_expiry,
    /// The name of the space, without a NUL.
    pub space: neap_bytes,
    pub key: neap_bytes,
    pub value: neap_bytes,
}

/// As neap_change, for a change whose key and value are packed among others, without padding.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct neap_packed_change {
    pub kind: u32,
    pub mode: u32,
    pub expiry: neap_expiry,
    pub key_len: usize,
    pub value_len: usize,
}

/// The `mode` and the `value` of a range delete that ends at `upper`.
pub(super) fn range_end(upper: Option<&[u8]>) -> (u32, &[u8]) {
    upper.map_or((NEAP_DELETE_TO_END, &[]), |upper| (0, upper))
}

impl From<(&Space, Change<'_>)> for neap_change {
    fn from((space, change): (&Space, Change<'_>)) -> Self {
        let (kind, key, (mode, value), expiry) = match change {
            Change::Put { key, value } => (NEAP_CHANGE_PUT, key, (0, value), None),
            Change::PutExpiring { key, value, expiry } => {
                (NEAP_CHANGE_PUT, key, (0, value), Some(expiry.into()))
            }
            Change::Delete { key } => (NEAP_CHANGE_DELETE, key, (0, &[][..]), None),
            Change::DeleteRange { lower, upper } => {
                (NEAP_CHANGE_DELETE_RANGE, lower, range_end(upper), None)
            }
            Change::Merge { key, op, operand } => {
                (NEAP_CHANGE_MERGE, key, (merge_op_number(op), operand), None)
            }
        };
        let (space, expiry) = (space.name().as_bytes().into(), expiry.unwrap_or_default());
        Self { kind, mode, expiry, space, key: key.into(), value: value.into() }
    }
}

impl From<neap_entry_lens> for neap_packed_change {
    #[inline]
    fn from(neap_entry_lens { key_len, value_len }: neap_entry_lens) -> Self {
        let kind = if value_len == NEAP_ABSENT { NEAP_CHANGE_DELETE } else { NEAP_CHANGE_PUT };
        Self { kind, key_len, value_len, ..Self::default() }
    }
}
