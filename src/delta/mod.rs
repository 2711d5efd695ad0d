//! The changes to one space that the index on disk does not hold yet.
//!
//! A delta has one writer and any number of readers, who take no lock to look up a key. It is a
//! hash table, so that a put costs one cache miss; its keys are sorted only when a scan or a
//! checkpoint asks. Every write keeps its commit's number, so a reader sees the delta as it was
//! at any *horizon*: the last commit that the reader may see.

mod arena;
mod cursor;
mod erasures;
mod generation;
mod list;
mod node;
mod order;
mod table;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crossbeam_utils::CachePadded;

pub use cursor::DeltaCursor;
pub use erasures::Erasure;
pub use generation::{Generation, Need};

use crate::checksum::HashedKey;
use crate::concurrency::AtomicU32;
use crate::id::Sequence;
use crate::key::{KeySet, Span};
use crate::value::Item;
use arena::Arena;
use erasures::Erasures;
use node::{Node, Put, Write};
use order::Order;
use table::Table;

pub struct Delta {
    arena: Arc<Arena>,
    table: Table,
    erasures: Erasures,
    /// Apart from the rest, because every put changes it and no get reads it.
    nodes: CachePadded<Nodes>,
    order: Order,
}

/// The keys, as a list from the one added last.
#[derive(Default)]
struct Nodes {
    newest: arena::Link<Node>,
    count: AtomicU32,
    /// The age of the last write to a key that was already there.
    last_rewrite: AtomicU32,
}

impl Delta {
    /// An empty delta, which expects about as many keys as `previous` got.
    pub fn new(generation: &mut Generation, previous: Option<&Delta>) -> Self {
        let table = Table::new(generation, previous.map_or(0, Delta::key_count));
        let (erasures, nodes, order) = Default::default();
        Self { arena: generation.arena().clone(), table, erasures, nodes, order }
    }

    /// What tells its generation from others and orders them, and the memory charged for that.
    pub fn generation_memory(&self) -> (Sequence, usize) {
        (self.arena.base, self.arena.charge.bytes())
    }

    pub fn key_count(&self) -> usize {
        self.nodes.count.load(Relaxed) as usize
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.table.is_empty() && self.erasures.is_empty()
    }

    #[inline]
    pub fn has_erasures(&self) -> bool {
        !self.erasures.is_empty()
    }

    #[inline]
    pub fn prefetch(&self, hash: u64) {
        self.table.prefetch(&self.arena, hash);
    }

    /// Records a put, or with no `put` a delete. Only the writer holds the `generation`.
    #[inline(always)]
    pub fn write(
        &self,
        generation: &mut Generation,
        key: HashedKey<'_>,
        sequence: Sequence,
        put: Put,
    ) {
        assert!(Arc::ptr_eq(&self.arena, generation.arena()));
        let count = self.key_count();
        self.table.make_room(generation, count);
        match self.table.probe(&self.arena, key) {
            Ok(node) => {
                self.nodes.last_rewrite.store(generation.age(), Relaxed);
                self.arena.get(node).push(generation, sequence, put);
            }
            Err(vacancy) => {
                let earlier = self.nodes.newest.load(Relaxed);
                let node = Node::create(generation, key.bytes, earlier, sequence, put);
                vacancy.fill(node);
                self.nodes.count.store(count as u32 + 1, Relaxed);
                self.nodes.newest.store(Some(node), Release);
            }
        }
    }

    /// Records a range delete.
    pub fn erase(&self, generation: &mut Generation, span: Span<'_>, sequence: Sequence) {
        let erasure = Erasure { range: span.to_range(), sequence, age: generation.age() };
        generation.count_heap(erasure.heap_bytes());
        self.erasures.insert(erasure);
    }

    /// What this delta says of `key`, or `None` if older layers must be asked.
    ///
    /// Finding the horizon reads a cache line that every commit writes, so it is asked for only
    /// if it matters.
    #[inline(always)]
    pub fn get(
        &self,
        key: HashedKey<'_>,
        horizon: impl Fn() -> Sequence,
    ) -> Option<Item<&'static [u8]>> {
        if self.has_erasures() {
            return self.get_among_erasures(key, horizon());
        }
        let (node, horizon) = (self.table.find(&self.arena, key)?, horizon());
        // The first erasure may have come meanwhile, in a commit that the horizon shows.
        if self.has_erasures() {
            return self.get_among_erasures(key, horizon);
        }
        Some(Write::item(&self.arena, self.arena.get(node).write_at(&self.arena, horizon)?))
    }

    fn get_among_erasures(
        &self,
        key: HashedKey<'_>,
        horizon: Sequence,
    ) -> Option<Item<&'static [u8]>> {
        let node = self.table.find(&self.arena, key);
        let write = node.and_then(|node| self.arena.get(node).write_at(&self.arena, horizon));
        match (write, self.erasures.with_newest(key.bytes, horizon, |erasure| erasure.age)) {
            (Some(write), age) if age.is_none_or(|age| age <= write.age()) => {
                Some(Write::item(&self.arena, write))
            }
            (_, age) => age.map(|_| Item::DELETED),
        }
    }

    /// Whether `key` has been put or deleted by a commit after `sequence`.
    pub fn is_written_after(&self, key: HashedKey<'_>, sequence: Sequence) -> bool {
        let node = self.table.find(&self.arena, key);
        let write = node.and_then(|node| self.arena.get(node).write_at(&self.arena, Sequence::MAX));
        write.is_some_and(|write| Write::sequence(&self.arena, write) > sequence)
    }

    /// The newest range delete that covers `key` at `horizon`.
    pub fn erasure_over(&self, key: &[u8], horizon: Sequence) -> Option<Arc<Erasure>> {
        self.erasures.with_newest(key, horizon, Arc::clone)
    }

    /// The ranges that have been deleted.
    pub fn erased_ranges(&self) -> KeySet {
        self.erasures.union()
    }

    /// Gives `visit` cursors that between them hold each key once.
    #[inline]
    pub fn visit_cursors<'a>(&'a self, horizon: Sequence, mut visit: impl FnMut(DeltaCursor<'a>)) {
        let Some(newest) = self.nodes.newest.load(Acquire) else { return };
        let last_rewrite = self.nodes.last_rewrite.load(Relaxed);
        self.order.visit_lists(&self.arena, (newest, self.key_count()), |list| {
            let newest_age = list.newest_age.max(last_rewrite);
            visit(DeltaCursor::new(&self.arena, list.hold(), horizon, newest_age));
        });
    }
}
