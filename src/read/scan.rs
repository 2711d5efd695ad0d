//! Walks the live keys of a span, from shard to shard.

use super::Reader;
use crate::Result;
use crate::clock::NEVER;
use crate::index::Merge;
use crate::key::{Direction, Gap, Span};
use crate::value::{Item, Value};

pub struct Scan<'a> {
    reader: Reader<'a>,
    merge: Merge<'a>,
    span: Span<'a>,
    shard: usize,
    direction: Direction,
}

impl<'a> Scan<'a> {
    /// A scan that yields nothing until it is told where to start.
    pub fn new(reader: Reader<'a>, span: Span<'a>) -> Self {
        let reader = reader.fixed();
        let merge = Merge::new(&reader.layers.deltas, reader.horizon());
        Self { reader, merge, span, shard: 0, direction: Direction::Forward }
    }

    #[inline]
    pub fn reader(&self) -> Reader<'a> {
        self.reader
    }

    /// How many dead entries it has stepped over since this last said so, if they far outnumber
    /// the live ones.
    #[inline]
    pub fn take_wasted_steps(&mut self) -> Option<u64> {
        const NOTABLE_STEPS: u64 = 64;
        let steps = &mut self.merge.wasted_steps;
        (*steps >= NOTABLE_STEPS).then(|| std::mem::take(steps))
    }

    /// Starts at `gap`, or at the span's edge if there is none or it lies before that.
    pub fn seek(&mut self, gap: Option<Gap<'_>>, direction: Direction) -> Result<()> {
        let edge = self.span.start(direction);
        let from = match direction {
            Direction::Forward => gap.map_or(edge, |gap| gap.max(edge)),
            Direction::Backward => gap.map_or(edge, |gap| gap.min(edge)),
        };
        self.direction = direction;
        self.enter(self.reader.layers.shards.position_past(from, direction), from)?;
        self.skip_dead()
    }

    /// The entry that the scan is at, never a dead one, or `None` at its end.
    #[inline(always)]
    pub fn current(&self) -> Option<(&[u8], Item<&[u8]>)> {
        self.merge.current()
    }

    /// Moves to the next entry. If it returns true, there is one and its value is inline.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<bool> {
        self.merge.wasted_steps = self.merge.wasted_steps.saturating_sub(2);
        match self.merge.advance()? {
            Some(Item { value: Value::Inline(()), deadline: NEVER }) => Ok(true),
            Some(Item { value: Value::Logged(_), deadline: NEVER }) => Ok(false),
            _ => self.skip_dead().map(|()| false),
        }
    }

    fn enter(&mut self, shard: usize, from: Gap<'_>) -> Result<()> {
        let shards = &self.reader.layers.shards;
        let limit = shards.span(shard).intersect(self.span).start(self.direction.opposite());
        self.shard = shard;
        self.merge.seek(&shards.as_slice()[shard].runs, from, limit, self.direction)
    }

    fn skip_dead(&mut self) -> Result<()> {
        loop {
            match self.merge.current().map(|(_, item)| self.reader.is_dead(&item)) {
                Some(true) => {
                    self.merge.wasted_steps += 1;
                    self.merge.advance()?;
                }
                None if self.enter_next_shard()? => {}
                _ => return Ok(()),
            }
        }
    }

    #[cold]
    fn enter_next_shard(&mut self) -> Result<bool> {
        let back = self.direction.opposite();
        let edge = self.reader.layers.shards.span(self.shard).start(back);
        match self.direction {
            Direction::Forward if edge < self.span.start(back) => {
                self.enter(self.shard + 1, edge)?
            }
            Direction::Backward if edge > self.span.start(back) => {
                self.enter(self.shard - 1, edge)?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
