//! Walks a run's entries in either direction.
//!
//! Whatever the run holds, each step and seek goes the way that it is asked to, or fails. Merges
//! rely on that to end, and to write runs that are in order.

use std::mem;

use smallvec::SmallVec;

use super::Run;
use super::block::{self, Block, MAX_BLOCK_ENTRIES, WalkedKey};
use crate::Result;
use crate::key::{self, Direction, Gap};
use crate::value::{Extent, Item};

/// A walk that has gone this far is taken for a long one, and reads ahead on the disk.
const LONG_WALK_BYTES: usize = 32 << 10;
const READ_AHEAD_BYTES: usize = 256 << 10;
/// How far ahead of the block in hand the processor's cache is filled.
const PREFETCH_BYTES: usize = 2048;

pub struct RunCursor<'a> {
    run: &'a Run,
    block: Block<'a>,
    block_number: usize,
    /// Where the entry lies in the block.
    entry: Extent,
    key: WalkedKey,
    item: Item<Extent>,
    /// While it walks backward, where the block's earlier entries start.
    trail: SmallVec<u32, MAX_BLOCK_ENTRIES>,
    is_masked: bool,
    has_lead: bool,
    bytes_until_read_ahead: usize,
}

impl<'a> RunCursor<'a> {
    pub fn new(run: &'a Run) -> Self {
        let (block, block_number, entry, key, trail, has_lead) = Default::default();
        let (item, bytes_until_read_ahead) = (Item::DELETED, LONG_WALK_BYTES);
        let is_masked = run.is_masked();
        Self {
            run,
            block,
            block_number,
            entry,
            key,
            item,
            trail,
            is_masked,
            has_lead,
            bytes_until_read_ahead,
        }
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        self.key.get()
    }

    /// After a step, how many bytes its key is known to share with the one before.
    #[inline]
    pub fn shared_len(&self) -> usize {
        self.key.shared
    }

    /// Its item, less any bytes.
    #[inline(always)]
    pub fn outline(&self) -> Item<()> {
        self.item.map(drop)
    }

    #[inline(always)]
    pub fn item(&self) -> Item<&[u8]> {
        self.item.map(|bytes| bytes.of(&self.block.entries))
    }

    /// Moves to the first entry past `gap` in `direction`. Returns whether there is one.
    pub fn seek(&mut self, gap: Gap<'_>, direction: Direction) -> Result<bool> {
        let masked = if let Gap::Before(key) = gap { self.run.mask_over(key) } else { None };
        let found = self
            .seek_stored(masked.map_or(gap, |span| span.start(direction.opposite())), direction)?;
        self.leave_mask(found, direction)
    }

    /// Jumps over masked ranges until the entry, if one was `found`, is in none.
    #[inline(never)]
    fn leave_mask(&mut self, mut found: bool, direction: Direction) -> Result<bool> {
        while let Some(span) = self.run.mask_over(self.key()).filter(|_| found) {
            found = self.seek_stored(span.start(direction.opposite()), direction)?;
            self.key.shared = 0;
        }
        Ok(found)
    }

    fn seek_stored(&mut self, gap: Gap<'_>, direction: Direction) -> Result<bool> {
        let number = self.run.blocks_before(gap)?.saturating_sub(1);
        self.enter(number)?;
        // A hint that is too early costs only time. One that is too late would hide keys.
        if self.block.offset != 0 && !gap.follows(self.key()) {
            return Err(self.bad_directory());
        }
        if direction == Direction::Backward {
            return self.seek_back(gap);
        }
        let mut found = true;
        while found && gap.follows(self.key()) {
            found = self.next()?;
        }
        Ok(found)
    }

    /// Moves from the start of a block to the last entry before `gap`.
    fn seek_back(&mut self, gap: Gap<'_>) -> Result<bool> {
        self.trail.clear();
        while gap.follows(self.key()) {
            if self.entry.end < self.block.entries.len() {
                self.decode_with_trail()?;
                continue;
            }
            // Only the next block can say that the directory was right.
            if self.block.end >= self.run.blocks_bytes {
                return Ok(true);
            }
            let later = self.run.read_block(self.block.end)?;
            self.check_precedes(&later)?;
            if !later.first_key().is_some_and(|first| gap.follows(first)) {
                return Ok(true);
            }
            (self.block, self.block_number) = (later, self.block_number + 1);
            self.trail.clear();
            self.decode(0)?;
        }
        self.previous()
    }

    /// Moves to the next entry in the `direction` of the last seek. Returns whether there is one.
    #[inline(always)]
    pub fn step(&mut self, direction: Direction) -> Result<bool> {
        let found = if direction == Direction::Forward { self.next() } else { self.previous() }?;
        if self.is_masked { self.leave_mask(found, direction) } else { Ok(found) }
    }

    /// Gives `visit` each key of one block.
    pub fn visit_block(
        &mut self,
        number: usize,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.enter(number)?;
        visit(self.key())?;
        while self.entry.end < self.block.entries.len() {
            self.decode(self.entry.end)?;
            visit(self.key())?;
        }
        Ok(())
    }

    /// Moves to the first entry of a block that the directory points to.
    fn enter(&mut self, number: usize) -> Result<()> {
        let offset = self.run.block_offset(number)?;
        self.run.prefetch_block(offset);
        (self.block, self.block_number) = (self.run.read_block(offset)?, number);
        self.decode(0)
    }

    #[inline(always)]
    fn next(&mut self) -> Result<bool> {
        if self.entry.end == self.block.entries.len() {
            return self.next_block();
        }
        self.decode(self.entry.end).map(|()| true)
    }

    /// Moves to the first entry of the block after.
    #[inline(never)]
    fn next_block(&mut self) -> Result<bool> {
        let offset = self.block.end;
        if offset >= self.run.blocks_bytes {
            return Ok(false);
        }
        self.block = self.run.read_block(offset)?;
        let shared = self.check_precedes(&self.block)?;
        self.block_number += 1;
        let (start, len) = (self.run.offset + offset, self.block.end - offset);
        let from = if self.has_lead { start + PREFETCH_BYTES } else { start };
        self.fetch(from, start + PREFETCH_BYTES + len - from);
        self.read_ahead(start);
        self.decode(0)?;
        self.key.shared = shared;
        Ok(true)
    }

    #[inline(always)]
    fn previous(&mut self) -> Result<bool> {
        let Some(start) = self.trail.pop() else { return self.previous_block() };
        let (start, end) = (start as usize, self.entry.start);
        let item = block::step_back(&self.block.entries, &self.trail, start..end, &mut self.key);
        self.item = item.ok_or_else(|| self.run.bad_block(self.block.offset))?;
        self.entry = Extent { start, end };
        Ok(true)
    }

    /// Moves to the last entry of the block before.
    fn previous_block(&mut self) -> Result<bool> {
        if self.block.offset == 0 {
            return Ok(false);
        }
        let number = self.block_number.checked_sub(1).ok_or_else(|| self.bad_directory())?;
        let offset = self.run.block_offset(number)?;
        let start = self.run.offset + offset;
        let len = if self.has_lead { self.block.offset.saturating_sub(offset) } else { usize::MAX };
        self.fetch(start.saturating_sub(PREFETCH_BYTES), len.min(PREFETCH_BYTES + 512));
        let block = self.run.read_block(offset)?;
        if block.end != self.block.offset {
            return Err(self.bad_directory());
        }
        let later = mem::replace(&mut self.block, block);
        self.block_number = number;
        self.read_ahead(start.saturating_sub(2 * READ_AHEAD_BYTES));
        self.decode(0)?;
        while self.entry.end < self.block.entries.len() {
            self.decode_with_trail()?;
        }
        self.key.shared = self.check_precedes(&later)?;
        Ok(true)
    }

    #[inline(always)]
    fn decode_with_trail(&mut self) -> Result<()> {
        self.trail.push(self.entry.start as u32);
        self.decode(self.entry.end)
    }

    /// Checks that the key in hand precedes `block`. Returns how much the two keys share.
    #[inline(always)]
    fn check_precedes(&self, block: &Block<'_>) -> Result<usize> {
        let (last, first) = (self.key(), block.first_key().unwrap_or_default());
        let shared = key::shared_len(last, first);
        let precedes = last.get(shared) < first.get(shared);
        precedes.then_some(shared).ok_or_else(|| self.run.bad_block(block.offset))
    }

    /// Fills the processor's cache. The first time, callers ask for all of the lead.
    #[inline]
    fn fetch(&mut self, start: usize, len: usize) {
        crate::disk::prefetch(self.run.file.mapped(start, len).unwrap_or_default());
        self.has_lead = true;
    }

    #[inline]
    fn read_ahead(&mut self, from: usize) {
        let walked = self.block.end - self.block.offset;
        self.bytes_until_read_ahead = self.bytes_until_read_ahead.saturating_sub(walked);
        if self.bytes_until_read_ahead == 0 {
            self.bytes_until_read_ahead = READ_AHEAD_BYTES;
            self.run.file.prefetch(from, 2 * READ_AHEAD_BYTES);
        }
    }

    #[inline(always)]
    fn decode(&mut self, start: usize) -> Result<()> {
        let Some((item, end)) = block::step(&self.block.entries, start, &mut self.key) else {
            return Err(self.run.bad_block(self.block.offset));
        };
        (self.item, self.entry) = (item, Extent { start, end });
        Ok(())
    }

    #[cold]
    fn bad_directory(&self) -> crate::Error {
        self.run
            .file
            .corrupt(format_args!("bad directory at offset {}", self.run.directory_offset()))
    }
}
