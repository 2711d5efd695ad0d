//! Walks one sorted list of a delta's keys, as they were at a horizon.

use std::ops::Range;
use std::sync::Arc;

use super::arena::{Arena, Ref};
use super::node::{Node, Write};
use crate::id::Sequence;
use crate::key::{Direction, Gap, Span};
use crate::value::Item;

/// Nodes lie in the order of their arrival, so a walk in key order must fetch them early.
const PREFETCH_NODES: isize = 12;

pub struct DeltaCursor<'a> {
    arena: &'a Arena,
    list: Arc<[Ref<Node>]>,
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
        list: Arc<[Ref<Node>]>,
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
        self.list.partition_point(|&node| gap.follows(Node::key(self.arena, node)))
    }

    /// The positions of the keys in `span`, whether or not the horizon shows them.
    pub fn positions(&self, span: Span<'_>) -> Range<usize> {
        self.index_of(span.start(Direction::Forward))
            ..self.index_of(span.start(Direction::Backward))
    }

    pub fn key_at(&self, position: usize) -> &'a [u8] {
        Node::key(self.arena, self.list[position])
    }

    /// Moves to the first entry past `gap` in `direction`. Returns whether there is one.
    pub fn seek(&mut self, gap: Gap<'_>, direction: Direction) -> bool {
        self.index = self.index_of(gap);
        if direction == Direction::Forward {
            self.index = self.index.wrapping_sub(1);
        }
        self.step(direction)
    }

    /// Moves to the next entry in `direction`. Returns whether there is one.
    #[inline(always)]
    pub fn step(&mut self, direction: Direction) -> bool {
        let stride = if direction == Direction::Forward { 1 } else { -1 };
        loop {
            self.index = self.index.wrapping_add_signed(stride);
            if let Some(&ahead) =
                self.list.get(self.index.wrapping_add_signed(stride * PREFETCH_NODES))
            {
                self.arena.prefetch(ahead);
            }
            let Some(&node) = self.list.get(self.index) else { return false };
            if let Some(write) = self.arena.get(node).write_at(self.arena, self.horizon) {
                self.key = Node::key(self.arena, node);
                (self.item, self.age) = (Write::item(self.arena, write), write.age());
                return true;
            }
        }
    }
}
