//! The range deletes in a delta.
//!
//! They are kept in a few immutable groups, each more than twice the size of the next. A group
//! knows which of its erasures is the newest over each stretch of keys, so a lookup is one binary
//! search for each group however the ranges overlap. It keeps the groups that it was made of, for
//! readers that are older than some of its erasures.

use std::collections::BinaryHeap;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use crate::concurrency::{ArcSwap, AtomicBool};
use crate::id::Sequence;
use crate::key::{self, KeyRange, KeySet};

/// One range delete. It hides all that older layers hold in its range, and in its own delta the
/// writes of a lesser age.
pub struct Erasure {
    pub range: KeyRange,
    pub sequence: Sequence,
    pub age: u32,
}

impl Erasure {
    pub(super) fn heap_bytes(&self) -> usize {
        /// For its place in each of the groups that it passes through.
        const OVERHEAD_BYTES: usize = 1200;
        OVERHEAD_BYTES + self.range.lower.len() + self.range.upper.as_ref().map_or(0, Vec::len)
    }
}

#[derive(Default)]
pub struct Erasures {
    any: AtomicBool,
    /// Oldest first.
    groups: ArcSwap<Vec<Arc<Group>>>,
}

impl Erasures {
    #[inline]
    pub fn is_empty(&self) -> bool {
        !self.any.load(Acquire)
    }

    /// Adds an erasure that is newer than all the others. There is one writer.
    pub fn insert(&self, erasure: Erasure) {
        let mut groups = Vec::clone(&self.groups.load());
        let mut group = Arc::new(Group::of_one(erasure));
        while let Some(older) =
            groups.pop_if(|older| older.erasures.len() <= 2 * group.erasures.len())
        {
            group = Arc::new(Group::joining(older, group));
        }
        groups.push(group);
        self.groups.store(Arc::new(groups));
        self.any.store(true, Release);
    }

    /// Gives `look` the newest erasure that covers `key` at `horizon`.
    pub fn with_newest<T>(
        &self,
        key: &[u8],
        horizon: Sequence,
        look: impl FnOnce(&Arc<Erasure>) -> T,
    ) -> Option<T> {
        self.groups.load().iter().rev().find_map(|group| group.newest(key, horizon)).map(look)
    }

    /// The keys that any erasure covers.
    pub fn union(&self) -> KeySet {
        let groups = self.groups.load();
        KeySet::union(
            groups.iter().flat_map(|group| &group.erasures).map(|erasure| erasure.range.span()),
        )
    }
}

struct Group {
    /// Oldest first.
    erasures: Vec<Arc<Erasure>>,
    /// Every bound, in key order.
    edges: Vec<Edge>,
    /// How many bytes the bounds all start with, and the head of each after those.
    shared_len: usize,
    heads: Vec<u64>,
    /// The groups that it was made of, newer first.
    parts: Option<[Arc<Group>; 2]>,
}

#[derive(Clone, Copy)]
struct Edge {
    erasure: u32,
    is_upper: bool,
    /// The newest erasure over the keys from here to the next edge.
    newest: Option<u32>,
}

impl Edge {
    fn key(self, erasures: &[Arc<Erasure>]) -> &[u8] {
        let range = &erasures[self.erasure as usize].range;
        range.upper.as_ref().filter(|_| self.is_upper).unwrap_or(&range.lower)
    }
}

impl Group {
    fn of_one(erasure: Erasure) -> Self {
        let edge = |is_upper: bool| Edge { erasure: 0, is_upper, newest: (!is_upper).then_some(0) };
        let edges = [edge(false)]
            .into_iter()
            .chain(erasure.range.upper.is_some().then(|| edge(true)))
            .collect();
        Self::new(vec![Arc::new(erasure)], edges, None)
    }

    fn new(erasures: Vec<Arc<Erasure>>, edges: Vec<Edge>, parts: Option<[Arc<Self>; 2]>) -> Self {
        let bound = |edge: &Edge| edge.key(&erasures);
        let shared_len = key::shared_len(bound(&edges[0]), bound(&edges[edges.len() - 1]));
        let heads = edges.iter().map(|edge| key::head(&bound(edge)[shared_len..])).collect();
        Self { erasures, edges, shared_len, heads, parts }
    }

    fn joining(older: Arc<Self>, newer: Arc<Self>) -> Self {
        let erasures = [&older.erasures[..], &newer.erasures].concat();
        let renumber =
            |edge: &Edge| Edge { erasure: edge.erasure + older.erasures.len() as u32, ..*edge };
        let mut edges: Vec<Edge> =
            older.edges.iter().copied().chain(newer.edges.iter().map(renumber)).collect();
        // A stable sort finds the two sorted halves, and only merges them.
        edges.sort_by(|a, b| key::compare(a.key(&erasures), b.key(&erasures)));

        let (mut open, mut ended) = (BinaryHeap::new(), vec![false; erasures.len()]);
        for edge in &mut edges {
            if edge.is_upper {
                ended[edge.erasure as usize] = true;
            } else {
                open.push(edge.erasure);
            }
            while open.peek().is_some_and(|&newest| ended[newest as usize]) {
                open.pop();
            }
            edge.newest = open.peek().copied();
        }
        Self::new(erasures, edges, Some([newer, older]))
    }

    fn newest(&self, key: &[u8], horizon: Sequence) -> Option<&Arc<Erasure>> {
        if self.erasures[0].sequence > horizon {
            return None;
        }
        let bound = |position: usize| self.edges[position].key(&self.erasures);
        let head = key::head_after(&bound(0)[..self.shared_len], key);
        let passed = key::count_up_to(&self.heads, head, |position| bound(position) <= key);
        let newest = &self.erasures[self.edges[passed.checked_sub(1)?].newest? as usize];
        if newest.sequence <= horizon {
            return Some(newest);
        }
        self.parts.iter().flatten().find_map(|part| part.newest(key, horizon))
    }
}
