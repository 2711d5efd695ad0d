//! A run's directory: for each block, the head of its first key and its offset.
//!
//! It has no checks, because it is only ever a hint. The cursor confirms each answer against the
//! blocks themselves.

use std::borrow::Cow;
use std::ops::Range;

use super::Run;
use crate::Result;
use crate::key::{self, Direction, Gap, Span};

pub const RECORD_BYTES: usize = 12;

pub fn record(prefix: &[u8], first_key: &[u8], block_offset: u32) -> Record {
    let mut record = [0; RECORD_BYTES];
    record[..8].copy_from_slice(&key::head_after(prefix, first_key).to_le_bytes());
    record[8..].copy_from_slice(&block_offset.to_le_bytes());
    record
}

type Record = [u8; RECORD_BYTES];

#[inline]
fn head_of(record: &Record) -> u64 {
    u64::from_le_bytes(*record.first_chunk().expect("a record starts with a head"))
}

/// Halves `range` until it has at most `len` numbers. `is_before` holds for all that are cut from
/// its start, and for none that are cut from its end.
#[inline]
fn bisect(
    Range { mut start, mut end }: Range<usize>,
    len: usize,
    is_before: impl Fn(usize) -> Result<bool>,
) -> Result<Range<usize>> {
    while start + len < end {
        let middle = start + (end - start) / 2;
        if is_before(middle)? { start = middle + 1 } else { end = middle }
    }
    Ok(start..end)
}

impl Run {
    #[inline(always)]
    fn records(&self, blocks: Range<usize>) -> Result<Cow<'_, [u8]>> {
        let offset = self.directory_offset() + blocks.start * RECORD_BYTES;
        self.file.read(offset, blocks.len() * RECORD_BYTES)
    }

    #[inline(always)]
    fn block_head(&self, block: usize) -> Result<u64> {
        Ok(head_of(&self.records(block..block + 1)?.as_chunks().0[0]))
    }

    #[inline(always)]
    pub(super) fn block_offset(&self, block: usize) -> Result<usize> {
        Ok(u32::from_le_bytes(self.records(block..block + 1)?.as_chunks().0[2]) as usize)
    }

    /// The first of `blocks` whose head is not `is_before`.
    #[inline(always)]
    fn partition(&self, blocks: Range<usize>, is_before: impl Fn(u64) -> bool) -> Result<usize> {
        /// This many are read at once, and searched without a branch.
        const FEW_RECORDS: usize = 256;
        let few = bisect(blocks, FEW_RECORDS, |block| self.block_head(block).map(&is_before))?;
        let records = self.records(few.clone())?;
        Ok(few.start + records.as_chunks().0.partition_point(|record| is_before(head_of(record))))
    }

    /// Blocks such that all before them have a head less than `head`, and none after them has.
    /// If keys are spread evenly they are few, and their records are fetched together.
    #[inline]
    fn blocks_around(&self, head: u64) -> Result<Range<usize>> {
        let last = self.block_count - 1;
        let (least, greatest) = (self.block_head(0)?, self.block_head(last)?);
        let fraction = head.saturating_sub(least) as f64 / greatest.saturating_sub(least) as f64;
        let (guess, reach) = (((fraction * last as f64) as usize).min(last), last.isqrt() * 2 / 3);
        let (start, end) = (guess.saturating_sub(reach), (guess + reach).min(last));
        let records = self.file.mapped(
            self.directory_offset() + start * RECORD_BYTES,
            (end + 1 - start) * RECORD_BYTES,
        );
        crate::disk::prefetch(records.unwrap_or_default());
        Ok(if self.block_head(start)? >= head {
            0..start
        } else if self.block_head(end)? < head {
            end + 1..self.block_count
        } else {
            start + 1..end
        })
    }

    /// How many blocks start before `gap`.
    pub(super) fn blocks_before(&self, gap: Gap<'_>) -> Result<usize> {
        let Gap::Before(key) = gap else { return Ok(self.block_count) };
        let head = key::head_after(&self.prefix, key);
        let lesser = self.partition(self.blocks_around(head)?, |other| other < head)?;
        if lesser == self.block_count || self.block_head(lesser)? != head {
            return Ok(lesser);
        }
        let tied = self.partition(lesser..self.block_count, |other| other == head)?;
        let is_before = |block| {
            let block = self.read_block(self.block_offset(block)?)?;
            Ok(gap.follows(block.first_key().ok_or_else(|| self.bad_block(block.offset))?))
        };
        Ok(bisect(lesser..tied, 0, is_before)?.start)
    }

    /// The blocks that may hold keys in `span`, or all of them.
    pub fn blocks_in(&self, span: Option<Span<'_>>) -> Result<Range<usize>> {
        let Some(span) = span else { return Ok(0..self.block_count) };
        let first = self.blocks_before(span.start(Direction::Forward))?.saturating_sub(1);
        Ok(first..self.blocks_before(span.start(Direction::Backward))?)
    }
}
