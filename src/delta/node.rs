//! A key in a delta, and the list of writes to it.

use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::Generation;
use super::arena::{Arena, Link, Ref};
use crate::id::{FileId, Sequence};
use crate::log::Place;
use crate::value::Value;

/// What a new key takes besides its own bytes, at most.
pub const OVERHEAD_BYTES: usize = size_of::<Node>() + 8 + size_of::<Write>();
/// Writes to one key come in groups of this many, and an old snapshot skips whole groups.
const GROUP_WRITES: u16 = 1024;
const DELETED: u32 = u32::MAX;

/// The key's bytes follow it in the arena.
pub struct Node {
    newest: Link<Write>,
    /// The key that was added before this one.
    pub earlier: Option<Ref<Node>>,
    /// The last write of the last whole group. Only the writer uses this and `writes`.
    group_end: Link<Write>,
    writes: AtomicU16,
    key_len: u16,
}

pub struct Write {
    /// The commit, counted from the arena's base.
    commit: u32,
    older: Option<Ref<Write>>,
    older_group: Option<Ref<Write>>,
    /// Its `len` is `DELETED` for a delete.
    place: Place,
}

impl Node {
    #[inline]
    pub fn create(
        generation: &mut Generation,
        key: &[u8],
        earlier: Option<Ref<Node>>,
        sequence: Sequence,
        place: Option<Place>,
    ) -> Ref<Node> {
        let key_len = key.len().try_into().expect("keys are checked before they are logged");
        let (newest, group_end, writes) = Default::default();
        let node = generation.bump.push(Node { newest, earlier, group_end, writes, key_len }, key);
        generation.keys += 1;
        let write = Write::create(generation, sequence, place, None, None);
        generation.arena().get(node).newest.store(Some(write), Relaxed);
        node
    }

    #[inline]
    pub fn key(arena: &Arena, node: Ref<Node>) -> &[u8] {
        // SAFETY: `create` pushed that many bytes with the node.
        unsafe { arena.trailer(node, arena.get(node).key_len.into()) }
    }

    #[inline]
    pub fn push(&self, generation: &mut Generation, sequence: Sequence, place: Option<Place>) {
        let (older, older_group) = (self.newest.load(Relaxed), self.group_end.load(Relaxed));
        let write = Some(Write::create(generation, sequence, place, older, older_group));
        let writes = (self.writes.load(Relaxed) + 1) % GROUP_WRITES;
        self.writes.store(writes, Relaxed);
        if writes == 0 {
            self.group_end.store(write, Relaxed);
        }
        self.newest.store(write, Release);
    }

    /// The newest write at or before `horizon`.
    #[inline]
    pub fn write_at(&self, arena: &Arena, horizon: Sequence) -> Option<Ref<Write>> {
        let too_new =
            |&write: &Ref<Write>| arena.base + u64::from(arena.get(write).commit) > horizon;
        let mut write = self.newest.load(Acquire)?;
        while too_new(&write) {
            let Write { older, older_group, .. } = *arena.get(write);
            write = older_group.filter(too_new).or(older)?;
        }
        Some(write)
    }
}

impl Write {
    #[inline]
    fn create(
        generation: &mut Generation,
        sequence: Sequence,
        place: Option<Place>,
        older: Option<Ref<Write>>,
        older_group: Option<Ref<Write>>,
    ) -> Ref<Write> {
        let commit = (sequence - generation.base()) as u32;
        let place = place.unwrap_or(Place { segment: FileId(0), offset: 0, len: DELETED });
        generation.bump.push(Write { commit, older, older_group, place }, &[])
    }

    #[inline]
    pub fn value(&self) -> Value<&'static [u8]> {
        match self.place.len {
            DELETED => Value::Deleted,
            0 => Value::Inline(&[]),
            _ => Value::Logged(self.place),
        }
    }
}
