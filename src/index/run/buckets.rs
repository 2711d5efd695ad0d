//! A run's filter, which is also its hash index.
//!
//! A bucket is one cache line: fifteen slots and a check. A slot holds the offset of a key's block
//! in as few low bits as the run needs, and a fingerprint of the key in the rest. A key whose
//! bucket is full goes in the next one that is not.

use super::Run;
use super::block::BLOCK_ALIGN_BYTES;
use super::hints::{Hint, Hints};
use crate::Result;
use crate::checksum::Salt;

pub const BUCKET_BYTES: usize = 64;
const SLOTS: usize = 15;
const SLOTS_BYTES: usize = 4 * SLOTS;
const KEYS_PER_BUCKET: usize = 11;

/// How hashes and offsets are packed into slots. A slot of zero is empty.
#[derive(Clone, Copy)]
struct Packing {
    offset_mask: u32,
}

impl Packing {
    #[inline]
    fn new(blocks_bytes: usize) -> Self {
        Self { offset_mask: ((blocks_bytes / BLOCK_ALIGN_BYTES).next_power_of_two() - 1) as u32 }
    }

    #[inline]
    fn fingerprint(self, hash: u64) -> u32 {
        (hash as u32 & !self.offset_mask).max(self.offset_mask + 1)
    }

    /// A bit for each slot that has `fingerprint`. Comparing the check too lets this vectorize.
    #[inline(always)]
    fn matches(self, words: &[[u8; 4]; SLOTS + 1], fingerprint: u32) -> u32 {
        let bit = |index: usize| {
            u32::from(u32::from_le_bytes(words[index]) & !self.offset_mask == fingerprint) << index
        };
        std::hint::black_box((0..=SLOTS).map(bit).sum::<u32>()) & !(1 << SLOTS)
    }
}

#[inline]
fn home(hash: u64, bucket_count: usize) -> usize {
    (((hash >> 32) * bucket_count as u64) >> 32) as usize
}

#[inline]
fn after(bucket: usize, bucket_count: usize) -> usize {
    if bucket + 1 == bucket_count { 0 } else { bucket + 1 }
}

pub fn count_for(keys: usize) -> usize {
    keys.div_ceil(KEYS_PER_BUCKET)
}

/// What the buckets are built from.
#[derive(Clone, Copy)]
pub struct Key {
    pub hash: u64,
    pub block_offset: u32,
    pub value: Option<Hint>,
}

/// Builds the buckets for `keys`, to be stored at `offset`, and after them their hints if any.
pub fn build(
    keys: &[Key],
    hints: Option<Hints>,
    blocks_bytes: usize,
    (salt, offset): (Salt, usize),
) -> Vec<[u8; BUCKET_BYTES]> {
    let (packing, count) = (Packing::new(blocks_bytes), count_for(keys.len()));
    let (mut buckets, mut used) =
        (vec![[0; BUCKET_BYTES]; (1 + usize::from(hints.is_some())) * count], vec![0u8; count]);
    for &Key { hash, block_offset, value } in keys {
        let mut bucket = home(hash, count);
        while usize::from(used[bucket]) == SLOTS {
            bucket = after(bucket, count);
        }
        let slot = packing.fingerprint(hash) | (block_offset / BLOCK_ALIGN_BYTES as u32);
        buckets[bucket].as_chunks_mut().0[usize::from(used[bucket])] = slot.to_le_bytes();
        if let Some((hints, value)) = hints.zip(value) {
            buckets[count + bucket].as_chunks_mut().0[usize::from(used[bucket])] =
                hints.pack(value).to_le_bytes();
        }
        used[bucket] += 1;
    }
    for (index, bucket) in buckets[..count].iter_mut().enumerate() {
        let (slots, check) = bucket.split_at_mut(SLOTS_BYTES);
        check.copy_from_slice(&salt.check(slots, offset + index * BUCKET_BYTES));
    }
    buckets
}

impl Run {
    #[inline]
    pub fn prefetch_bucket(&self, hash: u64, with_hints: bool) {
        let offset = self.buckets_offset() + home(hash, self.bucket_count) * BUCKET_BYTES;
        crate::disk::prefetch(self.file.mapped(offset, 1).unwrap_or_default());
        crate::disk::prefetch(self.hint_line(offset).filter(|_| with_hints).unwrap_or_default());
    }

    /// Verifies a bucket, and counts its keys.
    pub(super) fn used_slots(&self, index: usize) -> Result<u64> {
        let offset = self.buckets_offset() + index * BUCKET_BYTES;
        let bucket = self.file.read(offset, BUCKET_BYTES)?;
        self.check_slots(&bucket, offset)?;
        Ok(bucket.as_chunks().0[..SLOTS].iter().filter(|&&slot| slot != [0; 4]).count() as u64)
    }

    #[inline(always)]
    fn check_slots(&self, bucket: &[u8], offset: usize) -> Result<()> {
        let (slots, check) = bucket[..BUCKET_BYTES].split_at(SLOTS_BYTES);
        if *check != self.file.salt().check(slots, offset) {
            return Err(self.file.corrupt(format_args!("bad filter at offset {offset}")));
        }
        Ok(())
    }

    /// Gives `search` the offset of each block that may hold a key with `hash`, and its slot, until it finds
    /// something. A block proves a hit by itself, so a bucket is verified only to prove a miss.
    #[inline(always)]
    pub(super) fn search_candidates<T>(
        &self,
        hash: u64,
        mut search: impl FnMut(usize, (usize, usize)) -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let packing = Packing::new(self.blocks_bytes);
        let fingerprint = packing.fingerprint(hash);
        let mut index = home(hash, self.bucket_count);
        for _ in 0..self.bucket_count {
            let offset = self.buckets_offset() + index * BUCKET_BYTES;
            let bytes = self.file.read(offset, BUCKET_BYTES)?;
            let words: &[[u8; 4]; SLOTS + 1] = bytes.as_chunks().0.try_into().expect("a bucket");
            let slot = |index: usize| u32::from_le_bytes(words[index]);

            let mut matches = packing.matches(words, fingerprint);
            while matches != 0 {
                let position = matches.trailing_zeros() as usize;
                let block_offset =
                    (slot(position) & packing.offset_mask) as usize * BLOCK_ALIGN_BYTES;
                let found = search(block_offset, (offset, position))?;
                if found.is_some() {
                    return Ok(found);
                }
                matches &= matches - 1;
            }

            self.check_slots(&bytes, offset)?;
            if slot(SLOTS - 1) == 0 {
                break;
            }
            index = after(index, self.bucket_count);
        }
        Ok(None)
    }
}
