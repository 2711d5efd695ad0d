//! Writes one run from entries in key order.

use super::block::{self, BLOCK_ALIGN_BYTES, MAX_BLOCK_ENTRIES};
use super::hints::Hints;
use super::{ALIGN_BYTES, Run, RunStats, buckets, directory, usage};
use crate::checksum::HashedKey;
use crate::folder::Output;
use crate::id::{FileId, IdMap};
use crate::value::{Item, Value};
use crate::{Result, key};

/// The manifest holds every run's prefix, so it is kept short.
const MAX_PREFIX_BYTES: usize = 256;

pub struct RunWriter {
    offset: usize,
    block_bytes: usize,
    /// The block being filled, how many entries it has, and the length at which it is full.
    entries: Vec<u8>,
    entry_count: usize,
    full_at: usize,
    last_key: Vec<u8>,
    keys: Vec<buckets::Key>,
    /// The start of each block's first key, one after another; and its length and the offset.
    first_keys: Vec<u8>,
    blocks: Vec<(u32, u32)>,
    usage: IdMap<FileId, u64>,
    pub stats: RunStats,
}

impl RunWriter {
    pub fn new(output: &mut Output, block_bytes: usize) -> Result<Self> {
        output.pad_to(ALIGN_BYTES)?;
        let (entries, last_key, keys, first_keys, blocks, usage, stats) = Default::default();
        let (offset, entry_count, full_at) = (output.offset(), 0, 0);
        Ok(Self {
            offset,
            block_bytes,
            entries,
            entry_count,
            full_at,
            last_key,
            keys,
            first_keys,
            blocks,
            usage,
            stats,
        })
    }

    pub fn last_key(&self) -> &[u8] {
        &self.last_key
    }

    /// The bytes of the blocks so far.
    #[inline]
    pub fn len(&self, output: &Output) -> usize {
        output.offset() - self.offset
    }

    #[inline(always)]
    pub fn add(
        &mut self,
        output: &mut Output,
        key: HashedKey<'_>,
        item: Item<&[u8]>,
    ) -> Result<()> {
        debug_assert!(self.keys.is_empty() || *self.last_key < *key.bytes);
        let block_offset = u32::try_from(self.len(output)).expect("a run is smaller than 4 GiB");
        let mut shared = 0;
        if self.entry_count == 0 {
            let start = &key.bytes[..key.bytes.len().min(MAX_PREFIX_BYTES + 8)];
            self.first_keys.extend_from_slice(start);
            self.blocks.push((start.len() as u32, block_offset));
            // A long first key does not use up the block, or no key could ever share with it.
            self.full_at = self.block_bytes + key.bytes.len();
        } else {
            shared = key::shared_len(&self.last_key, key.bytes);
        }
        block::encode_entry(&mut self.entries, shared, &key.bytes[shared..], item);
        self.last_key.truncate(shared);
        self.last_key.extend_from_slice(&key.bytes[shared..]);
        let value = if let Value::Logged(place) = item.value {
            Some((place.segment, place.offset))
        } else {
            None
        };
        self.keys.push(buckets::Key { hash: key.hash, block_offset, value });
        self.entry_count += 1;
        // Lookups want short blocks. Scans want few, which matters only if they hold the values.
        if let Value::Inline(bytes) = item.value {
            self.full_at += (bytes.len() * 3 / 4).min(self.block_bytes / 2);
        }

        let value_len = item.value.stored_len().unwrap_or(0) as u64;
        self.stats.entries += 1;
        self.stats.tombstones += u64::from(item.value.is_deleted());
        self.stats.data_bytes += key.bytes.len() as u64 + value_len;
        self.stats.longest_value = self.stats.longest_value.max(value_len);
        if let Value::Logged(place) = item.value {
            *self.usage.entry(place.segment).or_default() += place.stored_len() as u64;
        }
        if self.entries.len() >= self.full_at || self.entry_count == MAX_BLOCK_ENTRIES {
            self.end_block(output)?;
        }
        Ok(())
    }

    fn end_block(&mut self, output: &mut Output) -> Result<()> {
        let (salt, offset) = output.place();
        output.append(&block::head(&self.entries, salt.check(&self.entries, offset)))?;
        output.append(&self.entries)?;
        self.entries.clear();
        self.entry_count = 0;
        output.pad_to(BLOCK_ALIGN_BYTES)
    }

    /// Ends a run that has at least one entry. It is readable once `output` is finished.
    pub fn finish(mut self, output: &mut Output) -> Result<Run> {
        if self.entry_count > 0 {
            self.end_block(output)?;
        }
        let blocks_bytes = self.len(output);
        output.pad_to(ALIGN_BYTES)?;
        let logged = || self.keys.iter().filter_map(|key| key.value);
        let stays_logged =
            logged().count() as u64 - self.stats.loose_values > self.stats.entries / 2;
        let hints = stays_logged.then(|| Hints::for_places(logged()));
        let buckets = buckets::build(&self.keys, hints, blocks_bytes, output.place());
        output.append(buckets.as_flattened())?;

        let first_key = &self.first_keys[..self.blocks[0].0 as usize];
        let prefix = &first_key[..key::shared_len(first_key, &self.last_key).min(MAX_PREFIX_BYTES)];
        let mut first_keys = &self.first_keys[..];
        for &(key_len, offset) in &self.blocks {
            let key = first_keys.split_off(..key_len as usize).expect("a key for each block");
            output.append(&directory::record(prefix, key, offset))?;
        }
        let usage = usage::encode(&self.usage, output.place());
        output.append(&usage)?;
        output.pad_to(ALIGN_BYTES)?;

        Ok(Run {
            file: output.stored().clone(),
            offset: self.offset,
            blocks_bytes,
            bucket_count: buckets::count_for(self.keys.len()),
            hints,
            block_count: self.blocks.len(),
            usual_block_bytes: block::usual_bytes(blocks_bytes, self.blocks.len()),
            usage_bytes: usage.len(),
            prefix: prefix.into(),
            mask: None,
            stats: self.stats,
            is_damaged: false,
        })
    }
}
