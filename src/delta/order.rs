//! A delta's keys in order, sorted on demand.
//!
//! Keys that arrived since the last demand become a new sorted list, together with every earlier
//! list that is not much longer. So there are few lists, and each key is merged a few times only.

use std::iter;
use std::sync::Arc;

use super::arena::{Arena, Ref};
use super::list::SortedList;
use super::node::Node;
use crate::concurrency::{ArcSwap, Mutex};
use crate::striped::Striped;

/// Each list is more than this many times as long as the next.
const LIST_RATIO: usize = 8;

pub type SharedList = Arc<Striped<Arc<SortedList>>>;

#[derive(Default)]
pub struct Order {
    /// Oldest first.
    lists: ArcSwap<Vec<SharedList>>,
    sorting: Mutex<()>,
}

impl Order {
    /// Gives `visit` lists that hold every node up to `newest`. There are about `key_count`.
    #[inline]
    pub fn visit_lists(
        &self,
        arena: &Arena,
        (newest, key_count): (Ref<Node>, usize),
        visit: impl FnMut(&SharedList),
    ) {
        let mut lists = self.lists.load();
        if sorted_through(&lists) < newest.age() {
            self.catch_up(arena, newest, key_count);
            lists = self.lists.load();
        }
        lists.iter().for_each(visit);
    }

    fn catch_up(&self, arena: &Arena, newest: Ref<Node>, key_count: usize) {
        let _sorting = self.sorting.lock();
        let mut lists = Vec::clone(&self.lists.load());
        let sorted_through = sorted_through(&lists);
        if sorted_through >= newest.age() {
            return;
        }
        let nodes = iter::successors(Some(newest), |&node| arena.get(node).earlier);
        let unsorted = nodes.take_while(|node| node.age() > sorted_through);
        let count = key_count.saturating_sub(lists.iter().map(|list| list.len()).sum());
        let mut list = SortedList::new(arena, unsorted, count);
        while let Some(older) = lists.pop_if(|older| older.len() <= LIST_RATIO * list.len()) {
            list = SortedList::merged(arena, &older, &list);
        }
        lists.push(Striped::new(list.into()));
        self.lists.store(Arc::new(lists));
    }
}

fn sorted_through(lists: &[SharedList]) -> u32 {
    lists.last().map_or(0, |list| list.newest_age)
}
