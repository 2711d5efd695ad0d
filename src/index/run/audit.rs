//! Reads all of a run, to check it or to save what is intact.

use super::block::{self, BLOCK_ALIGN_BYTES};
use super::{Run, directory};
use crate::checksum::KeyHasher;
use crate::folder::PAGE_BYTES;
use crate::id::IdMap;
use crate::key::Span;
use crate::value::{Item, Value};
use crate::{Error, ErrorKind, Result};

/// What a walk over a run's blocks meets.
pub enum Piece<'a> {
    /// With the offset of its block.
    Entry(&'a [u8], Item<&'a [u8]>, usize),
    /// Blocks that cannot be read, between the entries before and after.
    Gap(Error),
}

impl Run {
    /// Gives `visit` all that the blocks hold, masked or not, relying on nothing else in the run.
    pub fn salvage(&self, mut visit: impl FnMut(Piece<'_>) -> Result<()>) -> Result<()> {
        let (mut offset, mut is_in_gap, mut key) = (0, false, Default::default());
        let mut next_read_ahead = self.offset;
        while offset < self.blocks_bytes {
            self.file.keep_ahead(self.offset + offset, &mut next_read_ahead);
            let error = match self.read_block(offset) {
                Ok(block)
                    if self.visit_entries(&block.entries, offset, &mut key, &mut visit)? =>
                {
                    (offset, is_in_gap) = (block.end, false);
                    continue;
                }
                Ok(_) => self.bad_block(offset),
                Err(error) if error.is_damage() => error,
                Err(error) => return Err(error),
            };
            let start = self.offset + offset;
            offset += match error.kind() {
                _ if start >= self.file.size() => self.blocks_bytes,
                ErrorKind::Io => PAGE_BYTES - start % PAGE_BYTES,
                _ => BLOCK_ALIGN_BYTES,
            };
            if !std::mem::replace(&mut is_in_gap, true) {
                visit(Piece::Gap(error))?;
            }
        }
        Ok(())
    }

    /// Returns whether `entries` could be decoded to their end.
    fn visit_entries(
        &self,
        entries: &[u8],
        block_offset: usize,
        key: &mut block::WalkedKey,
        visit: &mut impl FnMut(Piece<'_>) -> Result<()>,
    ) -> Result<bool> {
        let mut start = 0;
        while let Some((item, end)) = block::step(entries, start, key) {
            visit(Piece::Entry(key.get(), item.map(|bytes| bytes.of(entries)), block_offset))?;
            start = end;
        }
        Ok(start > 0 && start == entries.len())
    }

    /// Whether `key` was deleted by a range after the run was written.
    pub fn masks(&self, key: &[u8]) -> bool {
        self.mask_over(key).is_some()
    }

    /// Checks every checksum, and that the buckets, the directory and the usage table say what the
    /// blocks do. Its keys must lie in `span`. Each entry goes to `visit`.
    pub fn audit(
        &self,
        span: Span<'_>,
        hasher: KeyHasher,
        mut visit: impl FnMut(&[u8], Item<&[u8]>) -> Result<()>,
    ) -> Result<()> {
        let wrong = |what: &str| {
            self.file.corrupt(format_args!("bad {what} in the run at offset {}", self.offset))
        };
        let slots = (0..self.bucket_count).map(|index| self.used_slots(index));
        let slots = slots.sum::<Result<u64>>()?;
        let (mut last, mut usage) = (None::<(Vec<u8>, usize)>, IdMap::default());
        let (mut entries, mut blocks) = (0, 0);
        self.salvage(|piece| {
            let (key, item, block) = match piece {
                Piece::Entry(key, item, block) => (key, item, block),
                Piece::Gap(error) => return Err(error),
            };
            if !span.contains(key) || last.as_ref().is_some_and(|(last, _)| **last >= *key) {
                return Err(wrong("order of keys"));
            }
            let is_block = |offset, _| Ok((offset == block).then_some(()));
            self.search_candidates(hasher.hash(key).hash, is_block)?
                .ok_or_else(|| wrong("filter"))?;
            if last.as_ref().is_none_or(|(_, last)| *last != block) {
                let record = directory::record(&self.prefix, key, block as u32);
                let offset = self.directory_offset() + blocks * record.len();
                if *self.file.read(offset, record.len())? != record {
                    return Err(wrong("directory"));
                }
                blocks += 1;
            }
            if let Value::Logged(place) = item.value {
                *usage.entry(place.segment).or_default() += place.stored_len() as u64;
            }
            let (last_key, last_block) = last.get_or_insert_default();
            key.clone_into(last_key);
            (*last_block, entries) = (block, entries + 1);
            visit(key, item)
        })?;
        if (entries, entries, blocks) != (self.stats.entries, slots, self.block_count) {
            return Err(wrong("number of entries"));
        }
        if usage != self.usage()?.into_iter().collect() {
            Err(wrong("usage table"))
        } else {
            Ok(())
        }
    }
}
