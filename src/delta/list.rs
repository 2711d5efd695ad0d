//! Some of a delta's keys, in order.
//!
//! Reading a key costs a cache miss. So four bytes of it are kept beside its reference, from where
//! the list's keys start to differ, and those settle most comparisons.

use super::arena::{Arena, Ref};
use super::node::Node;
use crate::key::{self, Gap};

pub struct SortedList {
    /// At least one.
    items: Vec<Item>,
    /// What its keys all start with.
    prefix: Box<[u8]>,
    /// The age of the newest of them.
    pub newest_age: u32,
}

impl SortedList {
    /// Sorts `nodes`, which come newest first. There is at least one, and about `count`.
    pub fn new(arena: &Arena, nodes: impl Iterator<Item = Ref<Node>>, count: usize) -> Self {
        let mut items = room_for(count);
        items.extend(nodes.map(|node| Item::new(node, &[])));
        let newest_age = items[0].node().age();
        let prefix = sort(arena, &mut items, 0, 0).into();
        Self { items, prefix, newest_age }
    }

    pub fn merged(arena: &Arena, older: &Self, newer: &Self) -> Self {
        let shared = key::shared_len(&older.prefix, &newer.prefix);
        let key = |item: Item| Node::key(arena, item.node());
        let item = |list: &Self, position: usize| match list.items[position] {
            item if list.prefix.len() == shared => item,
            item => Item::new(item.node(), &key(item)[shared..]),
        };
        let (mut items, mut old, mut new) = (room_for(older.len() + newer.len()), 0, 0);
        while old < older.len() && new < newer.len() {
            let (a, b) = (item(older, old), item(newer, new));
            let is_older_first =
                if a.digits() == b.digits() { key::compare(key(a), key(b)).is_lt() } else { a < b };
            items.push(std::hint::select_unpredictable(is_older_first, a, b));
            (old, new) = (old + usize::from(is_older_first), new + usize::from(!is_older_first));
        }
        items.extend((old..older.len()).map(|position| item(older, position)));
        items.extend((new..newer.len()).map(|position| item(newer, position)));
        Self { items, prefix: older.prefix[..shared].into(), newest_age: newer.newest_age }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<Ref<Node>> {
        self.items.get(position).map(|item| item.node())
    }

    /// How many of its keys precede `gap`.
    pub fn count_before(&self, arena: &Arena, gap: Gap<'_>) -> usize {
        let Gap::Before(bound) = gap else { return self.len() };
        let digits = key::head_after(&self.prefix, bound) >> 32;
        self.items.partition_point(|item| match item.digits() {
            own if own == digits => gap.follows(Node::key(arena, item.node())),
            own => own < digits,
        })
    }
}

/// An allocator keeps buffers of a few megabytes for each thread that has freed one. It maps a far
/// larger one, so only what is used of that counts, and all of it goes back.
fn room_for(count: usize) -> Vec<Item> {
    const LONG_LIST_KEYS: usize = 1 << 17;
    const MAPPED_ITEMS: usize = 5 << 20;
    Vec::with_capacity(if count > LONG_LIST_KEYS { count.max(MAPPED_ITEMS) } else { count })
}

/// Four bytes of a node's key above a reference to the node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Item(u64);

impl Item {
    /// With the first bytes of `rest`.
    #[inline]
    fn new(node: Ref<Node>, rest: &[u8]) -> Self {
        Self(key::head(rest) >> 32 << 32 | u64::from(node.age()))
    }

    #[inline]
    fn node(self) -> Ref<Node> {
        Ref::from_age(self.0 as u32).expect("an item holds a node")
    }

    #[inline]
    fn digits(self) -> u64 {
        self.0 >> 32
    }
}

/// Sorts items whose keys share their first `shared` bytes, and returns all that they share. It
/// sorts by the digits that follow, which it leaves in the items, and then each group of ties.
fn sort<'a>(arena: &'a Arena, items: &mut [Item], shared: usize, depth: usize) -> &'a [u8] {
    const FEW_ITEMS: usize = 8;
    const MAX_DEPTH: usize = 16;
    let key = |item: Item| Node::key(arena, item.node());
    let mut prefix = key(items[0]);
    for &item in &items[1..] {
        prefix = &prefix[..shared + key::shared_len(&prefix[shared..], &key(item)[shared..])];
        if prefix.len() == shared {
            break;
        }
    }
    let rest = |item: Item| &key(item)[prefix.len()..];
    items.iter_mut().for_each(|item| *item = Item::new(item.node(), rest(*item)));
    items.sort_unstable();

    // Keys that end early tie with keys that go on in zeros, so the digits are not yet "shared".
    let all = items.len();
    for tied in items.chunk_by_mut(|a, b| a.digits() == b.digits()).filter(|tied| tied.len() > 1) {
        if tied.len() <= FEW_ITEMS || tied.len() == all || depth == MAX_DEPTH {
            tied.sort_unstable_by(|&a, &b| key::compare(rest(a), rest(b)));
        } else {
            let digits = tied[0].digits();
            sort(arena, tied, prefix.len(), depth + 1);
            tied.iter_mut().for_each(|item| item.0 = digits << 32 | u64::from(item.node().age()));
        }
    }
    prefix
}
