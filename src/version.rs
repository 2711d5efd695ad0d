//! A version: everything that a read needs, as one immutable value.
//!
//! A commit does not make a new version; it adds to the newest deltas, under its own number. A new
//! version comes only with a new segment, generation, index or set of spaces.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

use crossbeam_utils::CachePadded;

use crate::checksum::KeyHasher;
use crate::delta::Delta;
use crate::folder::Files;
use crate::id::{IdMap, Sequence, SpaceId};
use crate::index::Shards;

/// The last commit that readers may see.
pub type VisibleMark = Arc<CachePadded<AtomicU64>>;

pub struct Version {
    pub spaces: IdMap<SpaceId, Arc<Layers>>,
    pub segments: Arc<Files>,
    pub hasher: KeyHasher,
    visible: VisibleMark,
    /// The last commit that this version can serve. Later ones may need what only its successor has.
    ceiling: AtomicU64,
}

/// One space's data.
#[derive(Clone)]
pub struct Layers {
    pub name: Arc<str>,
    /// Newest first. The first takes writes, and the rest wait for their checkpoints.
    pub deltas: Vec<Arc<Delta>>,
    pub shards: Arc<Shards>,
}

impl Version {
    pub fn new(segments: Files, hasher: KeyHasher, visible: VisibleMark) -> Self {
        let (spaces, ceiling) = (IdMap::default(), AtomicU64::new(Sequence::MAX));
        Self { spaces, segments: Arc::new(segments), hasher, visible, ceiling }
    }

    /// A copy, to be changed and published in this one's place.
    pub fn successor(&self) -> Self {
        Self {
            spaces: self.spaces.clone(),
            segments: self.segments.clone(),
            hasher: self.hasher,
            visible: self.visible.clone(),
            ceiling: AtomicU64::new(Sequence::MAX),
        }
    }

    /// Notes that a successor has been published, before any commit past `last`.
    pub fn retire(&self, last: Sequence) {
        self.ceiling.store(last, Release);
    }

    /// The last commit that a reader of this version may see now.
    #[inline]
    pub fn horizon(&self) -> Sequence {
        // In this order: whoever sees a commit past the ceiling also sees the ceiling.
        let visible = self.visible.load(Acquire);
        visible.min(self.ceiling.load(Acquire))
    }

    pub fn space_named(&self, name: &str) -> Option<SpaceId> {
        self.spaces.iter().find(|(_, layers)| *layers.name == *name).map(|(&id, _)| id)
    }
}
