//! A version: everything that a read needs, as one immutable value.
//!
//! A commit does not make a new version; it adds to the newest deltas, under its own number. A new
//! version comes only with a new segment, generation, index or set of spaces.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};

use crossbeam_utils::CachePadded;

use crate::checksum::KeyHasher;
use crate::clock::Clock;
use crate::concurrency::AtomicU64;
use crate::delta::Delta;
use crate::folder::Files;
use crate::id::{IdMap, Sequence, SpaceId};
use crate::index::Shards;
use crate::log::{DroppedSpace, History, Op, Ops};
use crate::space::{FIRST_USER_SPACE, SpaceInfo};
use crate::striped::Striped;

/// A version as it is published, and as snapshots and iterators hold it.
pub type SharedVersion = Arc<Striped<Arc<Version>>>;
/// The last commit that readers may see.
pub type VisibleMark = Arc<CachePadded<AtomicU64>>;

pub struct Version {
    pub spaces: IdMap<SpaceId, Arc<Layers>>,
    pub segments: Arc<Files>,
    pub history: Arc<History>,
    pub hasher: KeyHasher,
    pub clock: Arc<Clock>,
    visible: VisibleMark,
    /// The last commit that this version can serve. Later ones may need what only its successor has.
    ceiling: AtomicU64,
    /// The clock's floor when it was retired. It never shows the removals that let the floor fall.
    last_floor: AtomicU64,
}

/// One space's data.
#[derive(Clone)]
pub struct Layers {
    pub info: Arc<SpaceInfo>,
    /// Newest first. The first takes writes, and the rest wait for their checkpoints.
    pub deltas: Vec<Arc<Delta>>,
    pub shards: Arc<Shards>,
}

impl Version {
    pub const PREFETCHED_WRITES: usize = 128;

    /// A version with nothing in it.
    pub fn new(hasher: KeyHasher, clock: Arc<Clock>, visible: VisibleMark) -> Self {
        let (spaces, segments, history) = Default::default();
        Self {
            spaces,
            segments,
            history,
            hasher,
            clock,
            visible,
            ceiling: AtomicU64::new(Sequence::MAX),
            last_floor: AtomicU64::new(0),
        }
    }

    /// A copy, to be changed and published in this one's place.
    pub fn successor(&self) -> Self {
        Self {
            spaces: self.spaces.clone(),
            segments: self.segments.clone(),
            history: self.history.clone(),
            hasher: self.hasher,
            clock: self.clock.clone(),
            visible: self.visible.clone(),
            ceiling: AtomicU64::new(Sequence::MAX),
            last_floor: AtomicU64::new(0),
        }
    }

    /// Notes that a successor has been published, before any commit past `last`.
    pub fn retire(&self, last: Sequence) {
        self.last_floor.store(self.clock.floor(), Release);
        self.ceiling.store(last, Release);
    }

    /// Notes that its commits past `last` have been set aside, before others get their numbers.
    pub fn disown_after(&self, last: Sequence) {
        self.ceiling.store(self.ceiling.load(Acquire).min(last), Release);
    }

    /// The last commit that a reader of this version may see now.
    #[inline]
    pub fn horizon(&self) -> Sequence {
        // In this order: whoever sees a commit past the ceiling also sees the ceiling.
        let visible = self.visible.load(Acquire);
        visible.min(self.ceiling.load(Acquire))
    }

    /// What a reader of this version sees now, held still.
    pub fn moment(&self) -> Moment {
        loop {
            let (floor, horizon) = (self.clock.floor(), self.horizon());
            let time = self.clock.now().max(self.last_floor.load(Acquire));
            // Otherwise the floor has just fallen, for removals that may lie past the horizon.
            if time >= floor {
                return Moment { horizon, time };
            }
        }
    }

    /// Starts loading the hash slots that the first operations of `table` will need, so that the
    /// commit lock is not held while they arrive.
    #[inline]
    pub fn prefetch_writes(&self, table: &[u8]) {
        for (space, op) in Ops::new(table).take(Self::PREFETCHED_WRITES) {
            self.prefetch_write(space, op);
        }
    }

    #[inline(always)]
    pub fn prefetch_write(&self, space: SpaceId, op: Op<'_>) {
        if let (Op::Put(key, _) | Op::Delete(key), Some(layers)) = (op, self.spaces.get(&space)) {
            layers.deltas[0].prefetch(self.hasher.hash(key).hash);
        }
    }

    pub fn user_spaces(&self) -> impl Iterator<Item = &Layers> {
        self.spaces.values().map(Arc::as_ref).filter(|layers| layers.info.id >= FIRST_USER_SPACE)
    }

    /// The name of a space that the history may speak of.
    pub fn space_name(&self, id: SpaceId) -> &str {
        let dropped = || {
            self.history.dropped.iter().find(|space| space.id == id).map_or("", |space| &space.name)
        };
        self.spaces.get(&id).map_or_else(dropped, |layers| &layers.info.name)
    }

    /// Whether the commits up to `horizon` have made the space and not dropped it.
    pub fn shows_space(&self, space: &SpaceInfo, horizon: Sequence) -> bool {
        let has_dropped = |it: &DroppedSpace| it.id == space.id && it.sequence <= horizon;
        space.created_at.load(Acquire) <= horizon && !self.history.dropped.iter().any(has_dropped)
    }

    pub fn space_named(&self, name: &str) -> Option<&Arc<SpaceInfo>> {
        let mut spaces = self.user_spaces().map(|layers| &layers.info);
        spaces.find(|info| *info.name == *name && self.shows_space(info, self.horizon()))
    }
}

/// The last commit that a reader sees, and the time by which it judges deadlines.
#[derive(Clone, Copy)]
pub struct Moment {
    pub horizon: Sequence,
    pub time: u64,
}
