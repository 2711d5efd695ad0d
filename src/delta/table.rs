//! A delta's hash table: open addressing, one writer, no removal.
//!
//! A slot holds the top half of a key's hash above a reference to its node. To grow, the writer
//! fills a larger array and switches to it. The old one stays in the arena for its readers.

use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Generation;
use super::arena::{Arena, Ref};
use super::node::Node;
use crate::checksum::HashedKey;
use crate::concurrency::AtomicU64;

const FIRST_SLOTS: usize = 16;
const TAG: u64 = !(u32::MAX as u64);

/// All the arrays that a table has had take at most this for each key, beyond the first array.
pub const GROWTH_BYTES_PER_KEY: usize = 48;
pub const BYTES_PER_NEW_KEY: usize = GROWTH_BYTES_PER_KEY + FIRST_SLOTS * 8;

pub struct Table {
    /// The number of slots above a reference to them, or zero before the first key.
    array: AtomicU64,
    expected_keys: usize,
}

/// The slot where a key belongs.
pub struct Vacancy<'a> {
    slot: &'a AtomicU64,
    hash: u64,
}

impl Vacancy<'_> {
    #[inline]
    pub fn fill(self, node: Ref<Node>) {
        self.slot.store(self.hash & TAG | u64::from(node.age()), Release);
    }
}

/// The slots that `keys` need, at a load of at most 0.7.
fn slots_for(keys: usize) -> usize {
    (keys * 10).div_ceil(7).next_power_of_two()
}

/// Where the search for `hash` starts. Only its top half counts, so a slot can be moved alone.
#[inline]
fn home(hash: u64, slots: usize) -> usize {
    (((hash >> 32) * slots as u64) >> 32) as usize
}

impl Table {
    pub fn new(generation: &mut Generation, expected_keys: usize) -> Self {
        generation.promised_bytes += expected_keys * GROWTH_BYTES_PER_KEY;
        Self { array: AtomicU64::new(0), expected_keys }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.array.load(Acquire) == 0
    }

    #[inline]
    fn slots<'a>(&self, arena: &'a Arena) -> &'a [AtomicU64] {
        let array = self.array.load(Acquire);
        // SAFETY: `grow` stored the reference together with the length that it pushed.
        Ref::from_age(array as u32).map_or(&[], |at| unsafe { arena.words(at, (array >> 32) as _) })
    }

    #[inline]
    pub fn prefetch(&self, arena: &Arena, hash: u64) {
        let slots = self.slots(arena);
        if let Some(slot) = slots.get(home(hash, slots.len())) {
            crate::disk::prefetch_at(ptr::from_ref(slot).cast(), 1);
        }
    }

    #[inline]
    pub fn find(&self, arena: &Arena, key: HashedKey<'_>) -> Option<Ref<Node>> {
        if self.is_empty() { None } else { self.probe(arena, key).ok() }
    }

    /// The key's node, or else its slot. The table must not be empty.
    #[inline]
    pub fn probe<'a>(
        &self,
        arena: &'a Arena,
        key: HashedKey<'_>,
    ) -> Result<Ref<Node>, Vacancy<'a>> {
        let slots = self.slots(arena);
        let mut index = home(key.hash, slots.len());
        loop {
            let word = slots[index].load(Acquire);
            let Some(node) = Ref::from_age(word as u32) else {
                return Err(Vacancy { slot: &slots[index], hash: key.hash });
            };
            if word & TAG == key.hash & TAG && Node::key(arena, node) == key.bytes {
                return Ok(node);
            }
            index = (index + 1) & (slots.len() - 1);
        }
    }

    /// Makes sure that a table which holds `keys` can take one more.
    #[inline]
    pub fn make_room(&self, generation: &mut Generation, keys: usize) {
        if (keys + 1) * 10 > (self.array.load(Relaxed) >> 32) as usize * 7 {
            self.grow(generation, keys);
        }
    }

    #[cold]
    fn grow(&self, generation: &mut Generation, keys: usize) {
        // A space that is well on its way to last time's size goes straight there.
        let expected = if keys * 32 >= self.expected_keys { self.expected_keys } else { 0 };
        let len = slots_for(expected.max(keys + 1)).max(FIRST_SLOTS);
        let at = generation.bump.push_words(len);
        let arena = generation.arena();
        // SAFETY: that many words were just pushed.
        let slots = unsafe { arena.words(at, len) };
        let words = self.slots(arena).iter().map(|slot| slot.load(Relaxed));
        for word in words.filter(|&word| word != 0) {
            let mut index = home(word, len);
            while slots[index].load(Relaxed) != 0 {
                index = (index + 1) & (len - 1);
            }
            slots[index].store(word, Relaxed);
        }
        self.array.store((len as u64) << 32 | u64::from(at.age()), Release);
    }
}
