//! Walks one sorted list of a delta's keys, as they were at a horizon.

use std::ops::Range;

use super::arena::Arena;
use super::node::{Node, Write};
use super::order::SharedList;
use crate::id::Sequence;
use crate::key::{Direction, Gap, Span};
use crate::value::Item;

/// Nodes lie in the order of their arrival, so a walk in key order must fetch them early.
/// Half way there, it fetches the write that a node points to.
const PREFETCH_NODES: usize = 10;

pub struct DeltaCursor<'a> {
    arena: &'a Arena,
    list: SharedList,
    horizon: Sequence,
    /// A range delete of a greater age is newer than every entry here.
    pub newest_age: u32,
    index: usize,
    key: &'a [u8],
    item: Item<&'static [u8]>,
    age: u32,
}

impl<'a> DeltaCursor<'a> {
    pub(super) fn new(
        arena: &'a Arena,
        list: SharedList,
        horizon: Sequence,
        newest_age: u32,
    ) -> Self {
        Self { arena, list, horizon, newest_age, index: 0, key: &[], item: Item::DELETED, age: 0 }
    }

    #[inline]
    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    #[inline]
    pub fn item(&self) -> Item<&'static [u8]> {
        self.item
    }

    /// When the entry was written, for comparing with an [`Erasure`](super::Erasure)'s age.
    pub fn age(&self) -> u32 {
        self.age
    }

    fn index_of(&self, gap: Gap<'_>) -> usize {
        self.list.count_before(self.arena, gap)
    }

    /// The positions of the keys in `span`, whether or not the horizon shows them.
    pub fn positions(&self, span: Span<'_>) -> Range<usize> {
        self.index_of(span.start(Direction::Forward))
            ..self.index_of(span.start(Direction::Backward))
    }

    pub fn key_at(&self, position: usize) -> &'a [u8] {
        Node::key(self.arena, self.list.get(position).expect("the position is in the list"))
    }

    /// Moves to the first entry past `gap` in `direction`. Returns whether there is one.
    pub fn seek(&mut self, gap: Gap<'_>, direction: Direction) -> bool {
        self.index = self.index_of(gap);
        if direction == Direction::Forward {
            self.index = self.index.wrapping_sub(1);
        }
        (1..=PREFETCH_NODES).for_each(|steps| self.prefetch(steps, direction));
        self.step(direction)
    }

    #[inline(always)]
    fn index_after(&self, steps: usize, direction: Direction) -> usize {
        match direction {
            Direction::Forward => self.index.wrapping_add(steps),
            Direction::Backward => self.index.wrapping_sub(steps),
        }
    }

    #[inline(always)]
    fn prefetch(&self, steps: usize, direction: Direction) {
        self.list.get(self.index_after(steps, direction)).inspect(|&at| self.arena.prefetch(at));
    }

    /// Moves to the next entry in `direction`. Returns whether there is one.
    #[inline(always)]
    pub fn step(&mut self, direction: Direction) -> bool {
        loop {
            self.index = self.index_after(1, direction);
            self.prefetch(PREFETCH_NODES, direction);
            if let Some(node) = self.list.get(self.index_after(PREFETCH_NODES / 2, direction)) {
                self.arena.get(node).prefetch_newest(self.arena);
            }
            let Some(node) = self.list.get(self.index) else { return false };
            if let Some(write) = self.arena.get(node).write_at(self.arena, self.horizon) {
                self.key = Node::key(self.arena, node);
                (self.item, self.age) = (Write::item(self.arena, write), write.age());
                return true;
            }
        }
    }
}
