//! A key in a delta, and the list of writes to it.

use std::num::NonZero;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Generation;
use super::arena::{Arena, Link, Ref};
use crate::clock::{Deadline, NEVER};
use crate::concurrency::AtomicU32;
use crate::id::{FileId, Sequence};
use crate::log::Place;
use crate::value::{Item, Value};

/// What a new key takes besides its own bytes, at most.
pub const OVERHEAD_BYTES: usize = size_of::<Node>() + 8 + size_of::<Write>() + 16;
/// Writes to one key come in groups of this many, and an old snapshot skips whole groups.
const GROUP_WRITES: u32 = 1024;

/// In a write's `len`: it is a delete, or a deadline and an expanded length follow the write.
const DELETED: u32 = u32::MAX;
const HAS_TRAILER: u32 = 1 << 31;
const TRAILER_BYTES: usize = 12;

/// The key's bytes follow it in the arena.
pub struct Node {
    newest: Link<Write>,
    /// The key that was added before this one.
    pub earlier: Option<Ref<Node>>,
    /// The last write of the last whole group. Only the writer uses it.
    group_end: Link<Write>,
    /// The key's length times `GROUP_WRITES`, plus the writes in the group in hand.
    counts: AtomicU32,
}

pub struct Write {
    /// The commit, counted from the arena's base.
    commit: u32,
    older: Option<Ref<Write>>,
    older_group: Option<Ref<Write>>,
    segment: FileId,
    offset: u32,
    len: u32,
}

/// What a write sets: a value's place and its deadline, or nothing for a delete.
pub type Put = Option<(Place, Deadline)>;

impl Node {
    #[inline(always)]
    pub fn create(
        generation: &mut Generation,
        key: &[u8],
        earlier: Option<Ref<Node>>,
        sequence: Sequence,
        put: Put,
    ) -> Ref<Node> {
        let counts =
            u32::try_from(key.len() * GROUP_WRITES as usize).expect("keys are limited").into();
        let (newest, group_end) = Default::default();
        let node = generation.bump.push(Node { newest, earlier, group_end, counts }, key);
        generation.keys += 1;
        let write = Write::create(generation, sequence, put, None, None);
        generation.arena().get(node).newest.store(Some(write), Relaxed);
        node
    }

    #[inline]
    pub fn key(arena: &Arena, node: Ref<Node>) -> &[u8] {
        let len = arena.get(node).counts.load(Relaxed) / GROUP_WRITES;
        // SAFETY: `create` pushed that many bytes with the node.
        unsafe { arena.trailer(node, len as usize) }
    }

    #[inline]
    pub fn push(&self, generation: &mut Generation, sequence: Sequence, put: Put) {
        let (older, older_group) = (self.newest.load(Relaxed), self.group_end.load(Relaxed));
        let write = Some(Write::create(generation, sequence, put, older, older_group));
        generation.rewrites += 1;
        let counts = self.counts.load(Relaxed);
        let writes = (counts + 1) % GROUP_WRITES;
        self.counts.store(counts - counts % GROUP_WRITES + writes, Relaxed);
        if writes == 0 {
            self.group_end.store(write, Relaxed);
        }
        self.newest.store(write, Release);
    }

    #[inline]
    pub fn prefetch_newest(&self, arena: &Arena) {
        self.newest.load(Relaxed).inspect(|&write| arena.prefetch(write));
    }

    /// The newest write at or before `horizon`.
    #[inline]
    pub fn write_at(&self, arena: &Arena, horizon: Sequence) -> Option<Ref<Write>> {
        let too_new = |&write: &Ref<Write>| Write::sequence(arena, write) > horizon;
        let mut write = self.newest.load(Acquire)?;
        while too_new(&write) {
            let Write { older, older_group, .. } = *arena.get(write);
            write = older_group.filter(too_new).or(older)?;
        }
        Some(write)
    }
}

impl Write {
    #[inline(always)]
    fn create(
        generation: &mut Generation,
        sequence: Sequence,
        put: Put,
        older: Option<Ref<Write>>,
        older_group: Option<Ref<Write>>,
    ) -> Ref<Write> {
        let commit = (sequence - generation.base()) as u32;
        let write =
            |segment, offset, len| Write { commit, older, older_group, segment, offset, len };
        match put {
            None => generation.bump.push(write(FileId(0), 0, DELETED), &[]),
            Some((Place { segment, offset, len, expanded_len: None }, NEVER)) => {
                generation.bump.push(write(segment, offset, len), &[])
            }
            Some((Place { segment, offset, len, expanded_len }, deadline)) => {
                let trailer =
                    u128::from(expanded_len.map_or(0, NonZero::get)) << 64 | u128::from(deadline);
                let write = write(segment, offset, len | HAS_TRAILER);
                generation.bump.push(write, &trailer.to_le_bytes()[..TRAILER_BYTES])
            }
        }
    }

    #[inline]
    pub fn sequence(arena: &Arena, write: Ref<Write>) -> Sequence {
        arena.base + u64::from(arena.get(write).commit)
    }

    #[inline(always)]
    pub fn item(arena: &Arena, write: Ref<Write>) -> Item<&'static [u8]> {
        let Write { segment, offset, len, .. } = *arena.get(write);
        let (deadline, expanded_len) = match len {
            DELETED => return Item::DELETED,
            ..HAS_TRAILER => (NEVER, None),
            _ => {
                let mut trailer = [0; 16];
                // SAFETY: `create` pushed that many bytes with a write that has the flag.
                trailer[..TRAILER_BYTES]
                    .copy_from_slice(unsafe { arena.trailer(write, TRAILER_BYTES) });
                let trailer = u128::from_le_bytes(trailer);
                (trailer as u64, NonZero::new((trailer >> 64) as u32))
            }
        };
        let value = match len & !HAS_TRAILER {
            0 => Value::Inline(&[][..]),
            len => Value::Logged(Place { segment, offset, len, expanded_len }),
        };
        Item { value, deadline }
    }
}
