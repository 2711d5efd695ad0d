//! The range deletes in a delta.
//!
//! They are kept in a few immutable groups, each more than twice the size of the next. A group
//! knows which of its erasures is the newest over each stretch of keys, so a lookup is one binary
//! search for each group however the ranges overlap.

use std::collections::BinaryHeap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

use arc_swap::ArcSwap;

use crate::id::Sequence;
use crate::key::{KeyRange, KeySet};

/// One range delete. It hides all that older layers hold in its range, and in its own delta the
/// writes of a lesser age.
pub struct Erasure {
    pub range: KeyRange,
    pub sequence: Sequence,
    pub age: u32,
}

impl Erasure {
    pub(super) fn heap_bytes(&self) -> usize {
        const OVERHEAD_BYTES: usize = 192;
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
        let mut erasures = vec![Arc::new(erasure)];
        while let Some(group) = groups.pop_if(|group| group.erasures.len() <= 2 * erasures.len()) {
            erasures.splice(..0, group.erasures.iter().cloned());
        }
        groups.push(Arc::new(Group::new(erasures)));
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
    fn new(erasures: Vec<Arc<Erasure>>) -> Self {
        let mut edges = Vec::with_capacity(2 * erasures.len());
        for (erasure, Erasure { range, .. }) in (0..).zip(erasures.iter().map(Arc::as_ref)) {
            let edge = |is_upper| Edge { erasure, is_upper, newest: None };
            edges.push(edge(false));
            edges.extend(range.upper.is_some().then(|| edge(true)));
        }
        edges.sort_by(|a, b| a.key(&erasures).cmp(b.key(&erasures)));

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
        Self { erasures, edges }
    }

    fn newest(&self, key: &[u8], horizon: Sequence) -> Option<&Arc<Erasure>> {
        let passed = self.edges.partition_point(|edge| edge.key(&self.erasures) <= key);
        let newest = &self.erasures[self.edges[passed.checked_sub(1)?].newest? as usize];
        if newest.sequence <= horizon {
            return Some(newest);
        }
        // The reader is older than that erasure, so it must search the ones that it can see.
        let seen = self.erasures.partition_point(|erasure| erasure.sequence <= horizon);
        self.erasures[..seen].iter().rfind(|erasure| erasure.range.span().contains(key))
    }
}
