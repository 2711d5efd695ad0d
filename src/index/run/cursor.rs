//! Walks a run's entries in either direction.
//!
//! Whatever the run holds, each step and seek goes the way that it is asked to, or fails. Merges
//! rely on that to end, and to write runs that are in order.

use std::mem;

use super::Run;
use super::block::{self, Block};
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
    /// Where the entry lies in the block. Past the run's last entry it is empty, at the end.
    entry: Extent,
    key: Vec<u8>,
    item: Item<Extent>,
    has_lead: bool,
    bytes_until_read_ahead: usize,
}

impl<'a> RunCursor<'a> {
    pub fn new(run: &'a Run) -> Self {
        let (block, block_number, entry, key, has_lead) = Default::default();
        let (item, bytes_until_read_ahead) = (Item::DELETED, LONG_WALK_BYTES);
        Self { run, block, block_number, entry, key, item, has_lead, bytes_until_read_ahead }
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.key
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
    #[inline(always)]
    fn leave_mask(&mut self, mut found: bool, direction: Direction) -> Result<bool> {
        while let Some(span) = self.run.mask_over(&self.key).filter(|_| found) {
            found = self.seek_stored(span.start(direction.opposite()), direction)?;
        }
        Ok(found)
    }

    fn seek_stored(&mut self, gap: Gap<'_>, direction: Direction) -> Result<bool> {
        let number = self.run.blocks_before(gap)?.saturating_sub(1);
        self.enter(number)?;
        // A hint that is too early costs only time. One that is too late would hide keys.
        if self.block.offset != 0 && !gap.follows(&self.key) {
            return Err(self.bad_directory());
        }
        let mut found = true;
        while found && gap.follows(&self.key) {
            found = self.next()?;
        }
        if direction == Direction::Forward {
            return Ok(found);
        }
        let found = self.previous()?;
        if found && !gap.follows(&self.key) { Err(self.bad_directory()) } else { Ok(found) }
    }

    /// Moves to the next entry in `direction`. Returns whether there is one.
    #[inline(always)]
    pub fn step(&mut self, direction: Direction) -> Result<bool> {
        let found = if direction == Direction::Forward { self.next() } else { self.previous() }?;
        self.leave_mask(found, direction)
    }

    /// Gives `visit` each key of one block.
    pub fn visit_block(
        &mut self,
        number: usize,
        mut visit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        self.enter(number)?;
        visit(&self.key)?;
        while self.entry.end < self.block.entries.len() {
            self.decode(self.entry.end)?;
            visit(&self.key)?;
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
        if self.entry.end == self.block.entries.len() && !self.next_block()? {
            self.entry.start = self.entry.end;
            return Ok(false);
        }
        self.decode(self.entry.end).map(|()| true)
    }

    fn next_block(&mut self) -> Result<bool> {
        let offset = self.block.end;
        if offset >= self.run.blocks_bytes {
            return Ok(false);
        }
        self.block = self.run.read_block(offset)?;
        self.check_precedes(&self.block)?;
        (self.block_number, self.entry.end) = (self.block_number + 1, 0);
        let (start, len) = (self.run.offset + offset, self.block.end - offset);
        // The first time, this fetches all of the lead, and from then on keeps it up.
        let from = if self.has_lead { start + PREFETCH_BYTES } else { start };
        crate::disk::prefetch(
            self.run.file.mapped(from, start + PREFETCH_BYTES + len - from).unwrap_or_default(),
        );
        self.has_lead = true;
        self.read_ahead(start);
        Ok(true)
    }

    /// Keys are coded against the key before, so this decodes from the start of the block.
    fn previous(&mut self) -> Result<bool> {
        if self.entry.start > 0 {
            return self.decode_through(self.entry.start).map(|()| true);
        }
        if self.block.offset == 0 {
            return Ok(false);
        }
        let number = self.block_number.checked_sub(1).ok_or_else(|| self.bad_directory())?;
        let block = self.run.read_block(self.run.block_offset(number)?)?;
        if block.end != self.block.offset {
            return Err(self.bad_directory());
        }
        let (start, later) = (self.run.offset + block.offset, mem::replace(&mut self.block, block));
        self.block_number = number;
        let behind =
            self.run.file.mapped(start.saturating_sub(PREFETCH_BYTES / 2), PREFETCH_BYTES / 2);
        crate::disk::prefetch(behind.unwrap_or_default());
        self.read_ahead(start.saturating_sub(2 * READ_AHEAD_BYTES));
        self.decode_through(self.block.entries.len())?;
        self.check_precedes(&later).map(|()| true)
    }

    /// Moves to the entry of the block that ends at `end`.
    #[inline(always)]
    fn decode_through(&mut self, end: usize) -> Result<()> {
        self.decode(0)?;
        while self.entry.end < end {
            self.decode(self.entry.end)?;
        }
        Ok(())
    }

    #[inline]
    fn check_precedes(&self, block: &Block<'_>) -> Result<()> {
        match block.first_key() {
            Some(first) if key::compare(&self.key, first).is_lt() => Ok(()),
            _ => Err(self.run.bad_block(block.offset)),
        }
    }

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
