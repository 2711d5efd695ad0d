//! A delta's keys in order, sorted on demand.
//!
//! Keys that arrived since the last demand become a new sorted list, together with every earlier
//! list that is not much longer. So there are few lists, and each key is sorted a few times only.

use std::iter;
use std::sync::Arc;

use super::arena::{Arena, Ref};
use super::node::Node;
use crate::key;

/// Each list is more than this many times as long as the next.
const LIST_RATIO: usize = 4;
const LONG_LIST_KEYS: usize = 1 << 17;
const MAPPED_ITEMS: usize = 5 << 20;

pub struct SortedList {
    pub nodes: Arc<[Ref<Node>]>,
    /// The age of the newest of them.
    pub newest_age: u32,
}

#[derive(Default)]
pub struct Order {
    lists: Vec<SortedList>,
}

impl Order {
    /// Lists that hold every node up to `newest`.
    pub fn catch_up(
        &mut self,
        arena: &Arena,
        newest: Ref<Node>,
        key_count: usize,
    ) -> &[SortedList] {
        let sorted_through = self.lists.last().map_or(0, |list| list.newest_age);
        if newest.age() > sorted_through {
            let nodes = iter::successors(Some(newest), |&node| arena.get(node).earlier);
            let unsorted = nodes.take_while(|node| node.age() > sorted_through);
            // An allocator keeps buffers of a few megabytes for each thread that has sorted. It
            // maps one of this size, so only what is used counts, and all of that goes back.
            let sorted: usize = self.lists.iter().map(|list| list.nodes.len()).sum();
            let is_long = key_count.saturating_sub(sorted) > LONG_LIST_KEYS;
            let mut items =
                Vec::with_capacity(if is_long { key_count.max(MAPPED_ITEMS) } else { 0 });
            items.extend(unsorted.map(Item::new));
            while let Some(list) =
                self.lists.pop_if(|list| list.nodes.len() <= LIST_RATIO * items.len())
            {
                items.extend(list.nodes.iter().copied().map(Item::new));
            }
            sort(arena, &mut items, 0, 0);
            let nodes = items.iter().map(|item| item.node()).collect();
            self.lists.push(SortedList { nodes, newest_age: newest.age() });
        }
        &self.lists
    }
}

/// Four bytes of a node's key above a reference to the node.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Item(u64);

impl Item {
    fn new(node: Ref<Node>) -> Self {
        Self(node.age().into())
    }

    fn node(self) -> Ref<Node> {
        Ref::from_age(self.0 as u32).expect("an item holds a node")
    }

    fn digits(self) -> u64 {
        self.0 >> 32
    }
}

/// Sorts items whose keys share their first `shared` bytes. It sorts plain numbers made of the
/// first bytes in which the keys differ, and then each group that those leave tied.
fn sort(arena: &Arena, items: &mut [Item], shared: usize, depth: usize) {
    const FEW_ITEMS: usize = 8;
    const MAX_DEPTH: usize = 16;
    let rest = |item: Item| &Node::key(arena, item.node())[shared..];
    if items.len() <= FEW_ITEMS || depth == MAX_DEPTH {
        return items.sort_unstable_by(|&a, &b| key::compare(rest(a), rest(b)));
    }

    let mut common = rest(items[0]);
    for &item in &items[1..] {
        common = &common[..key::shared_len(common, rest(item))];
        if common.is_empty() {
            break;
        }
    }
    for item in items.iter_mut() {
        let digits = key::head(&rest(*item)[common.len()..]) >> 32;
        *item = Item(digits << 32 | Item::new(item.node()).0);
    }
    items.sort_unstable();

    // Keys that end early tie with keys that go on in zeros, so the digits are not yet "shared".
    let all = items.len();
    for tied in items.chunk_by_mut(|a, b| a.digits() == b.digits()).filter(|tied| tied.len() > 1) {
        let depth = if tied.len() == all { MAX_DEPTH } else { depth + 1 };
        sort(arena, tied, shared + common.len(), depth);
    }
}
