//! Where the values are, roughly, so that a lookup can fetch a key's value while it fetches the
//! key's block. That takes one of three cache misses in a row off a get.
//!
//! A run whose values are mostly in the log has one hint for each slot of its buckets. A hint only
//! ever starts a prefetch, so it needs no check.

use super::Run;
use super::buckets::BUCKET_BYTES;
use crate::id::FileId;
use crate::log::Place;

const UNIT_BYTES: u32 = 64;

/// How places are packed: the offset in low bits, and above it one more than the segment's
/// distance from the newest. Zero is no hint.
#[derive(Clone, Copy)]
pub struct Hints {
    pub newest: FileId,
    pub offset_bits: u32,
}

/// A value's segment and offset.
pub type Hint = (FileId, u32);

impl Hints {
    /// The packing for `places`, which are not empty.
    pub fn for_places(places: impl Iterator<Item = Hint>) -> Self {
        let greatest =
            |(id, end): Hint, (segment, offset): Hint| (id.max(segment), end.max(offset));
        let (newest, offset) = places.fold((FileId(0), UNIT_BYTES), greatest);
        Self { newest, offset_bits: (offset / UNIT_BYTES).ilog2() + 1 }
    }

    pub fn pack(self, (segment, offset): Hint) -> u32 {
        let distance = u64::from(self.newest.0 - segment.0) + 1;
        (distance << self.offset_bits | u64::from(offset / UNIT_BYTES)).try_into().unwrap_or(0)
    }

    #[inline]
    fn unpack(self, hint: u32) -> Option<Hint> {
        let distance = (hint >> self.offset_bits).checked_sub(1)?;
        let units = hint & ((1 << self.offset_bits) - 1);
        Some((FileId(self.newest.0.wrapping_sub(distance)), units.wrapping_mul(UNIT_BYTES)))
    }
}

impl Run {
    /// The hints of the bucket at `bucket_offset`, if there are any to be had without a system call.
    #[inline]
    pub(super) fn hint_line(&self, bucket_offset: usize) -> Option<&[u8]> {
        self.hints?;
        self.file.mapped(bucket_offset + self.bucket_count * BUCKET_BYTES, BUCKET_BYTES)
    }

    /// Roughly where the value of one slot is, at the length that values here usually have.
    #[inline]
    pub(super) fn hinted_place(&self, bucket_offset: usize, slot: usize) -> Option<Place> {
        let hint = u32::from_le_bytes(self.hint_line(bucket_offset)?.as_chunks().0[slot]);
        let (segment, offset) = self.hints?.unpack(hint)?;
        let len = (self.stats.data_bytes / self.stats.entries.max(1)) as u32;
        Some(Place { segment, offset, len, expanded_len: None })
    }
}
