//! The part of the database that is in memory, as the one writer sees it.
//!
//! Live commits and recovery both go through [`Head::apply`], so they cannot disagree.

use std::collections::VecDeque;
use std::sync::Arc;

use arc_swap::ArcSwapOption;

use crate::delta::{Delta, Generation, Need};
use crate::folder::StoredFile;
use crate::id::{FileId, IdMap, Sequence, SpaceId};
use crate::log::{Frame, LogPoint, Op, Ops};
use crate::manifest::Manifest;
use crate::resources::Budget;
use crate::sizes::Sizes;
use crate::version::{Layers, Version, VisibleMark};
use crate::{Error, ErrorKind, Result};

/// How many operations ahead of the one in hand their hash slots are fetched.
const PREFETCH_OPS: usize = 8;

pub struct Head {
    /// The last commit that has been applied.
    pub sequence: Sequence,
    pub generation: Generation,
    /// The spaces that take writes.
    spaces: IdMap<SpaceId, LiveSpace>,
    pub next_space: SpaceId,
    /// Generations that wait for their checkpoints, oldest first.
    pub frozen: VecDeque<Arc<Frozen>>,
    /// Where the newest generation starts.
    pub start: LogPoint,
    pub version: Arc<Version>,
    published: Arc<ArcSwapOption<Version>>,
    budget: Arc<Budget>,
    sizes: Sizes,
}

#[derive(Clone)]
pub struct LiveSpace {
    pub name: Arc<str>,
    pub delta: Arc<Delta>,
}

/// A finished generation, with the spaces as they were at its end.
pub struct Frozen {
    pub end: LogPoint,
    pub next_space: SpaceId,
    pub spaces: IdMap<SpaceId, LiveSpace>,
}

impl Head {
    /// The database as `manifest` has it, published to readers.
    pub fn new(
        manifest: &Manifest,
        (published, visible): (&Arc<ArcSwapOption<Version>>, &VisibleMark),
        budget: &Arc<Budget>,
        sizes: &Sizes,
    ) -> Result<Self> {
        let start = manifest.replay_from;
        let mut generation = new_generation((budget, sizes), start.sequence, Need::default(), 0)?;
        let segments = manifest.segments.clone().into_iter().collect();
        let mut version = Version::new(segments, manifest.hasher(), visible.clone());
        let mut spaces = IdMap::default();
        for (&id, record) in &manifest.spaces {
            let (name, delta) = (record.name.clone(), Arc::new(Delta::new(&mut generation, None)));
            let (deltas, shards) = (vec![delta.clone()], record.shards.clone());
            version.spaces.insert(id, Arc::new(Layers { name: name.clone(), deltas, shards }));
            spaces.insert(id, LiveSpace { name, delta });
        }
        let version = Arc::new(version);
        published.store(Some(version.clone()));
        Ok(Self {
            sequence: start.sequence,
            generation,
            spaces,
            next_space: manifest.next_space,
            frozen: VecDeque::new(),
            start,
            version,
            published: published.clone(),
            budget: budget.clone(),
            sizes: sizes.clone(),
        })
    }

    #[inline]
    pub fn has_space(&self, space: SpaceId) -> bool {
        self.spaces.contains_key(&space)
    }

    /// Starts loading what the first operations of `table` will need.
    #[inline]
    pub fn prefetch(&self, table: &[u8]) {
        Ops::new(table).take(PREFETCH_OPS).for_each(|(space, op)| self.prefetch_op(space, op));
    }

    #[inline]
    fn prefetch_op(&self, space: SpaceId, op: Op<'_>) {
        if let (Op::Put { key, .. } | Op::Delete { key }, Some(space)) =
            (op, self.spaces.get(&space))
        {
            space.delta.prefetch(self.version.hasher.hash(key).hash);
        }
    }

    /// Applies the next commit, which the generation must [accept](Generation::accepts).
    #[inline]
    pub fn apply(&mut self, frame: &Frame<'_>) {
        let (sequence, hasher) = (frame.sequence, self.version.hasher);
        let is_long = frame.op_count > PREFETCH_OPS;
        let mut ahead = Ops::new(if is_long { &frame.table } else { &[] }).skip(PREFETCH_OPS);
        for (id, op, place) in frame.ops() {
            if let Some((space, op)) = ahead.next() {
                self.prefetch_op(space, op);
            }
            let generation = &mut self.generation;
            match (op, self.spaces.get(&id).map(|space| &space.delta)) {
                (Op::Put { key, .. }, Some(delta)) => {
                    delta.write(generation, hasher.hash(key), sequence, Some(place));
                }
                (Op::Delete { key }, Some(delta)) => {
                    delta.write(generation, hasher.hash(key), sequence, None);
                }
                (Op::DeleteRange(span), Some(delta)) => delta.erase(generation, span, sequence),
                (Op::CreateSpace { name }, None) => self.create_space(id, name.into()),
                // Readers keep the space until the drop is durable: see `retract_dropped`.
                (Op::DropSpace, Some(_)) => drop(self.spaces.remove(&id)),
                _ => debug_assert!(false, "spaces are checked before a commit is logged"),
            }
        }
        self.sequence = sequence;
        self.generation.count_commit(frame.end - frame.offset);
    }

    #[cold]
    fn create_space(&mut self, id: SpaceId, name: Arc<str>) {
        let delta = Arc::new(Delta::new(&mut self.generation, None));
        let layers =
            Layers { name: name.clone(), deltas: vec![delta.clone()], shards: Arc::default() };
        self.spaces.insert(id, LiveSpace { name, delta });
        self.next_space = SpaceId(id.0.saturating_add(1));
        self.publish(|version| drop(version.spaces.insert(id, Arc::new(layers))));
    }

    /// Takes the spaces that have been dropped away from readers.
    pub fn retract_dropped(&mut self) {
        let live: IdMap<SpaceId, ()> = self.spaces.keys().map(|&id| (id, ())).collect();
        self.publish(|version| version.spaces.retain(|id, _| live.contains_key(id)));
    }

    pub fn add_segment(&mut self, segment: &Arc<StoredFile>) {
        let (id, segment) = (segment.id(), segment.clone());
        self.publish(|version| drop(Arc::make_mut(&mut version.segments).insert(id, segment)));
    }

    /// Ends the generation at `end`, and starts one that accepts a commit which needs `need`.
    pub fn freeze(&mut self, end: LogPoint, need: Need) -> Result<()> {
        let keys = self.generation.key_count();
        let mut generation =
            new_generation((&self.budget, &self.sizes), self.sequence, need, keys)?;
        let (spaces, mut version) = (self.spaces.clone(), self.version.successor());
        for (id, space) in &mut self.spaces {
            space.delta = Arc::new(Delta::new(&mut generation, Some(&space.delta)));
            let layers =
                Arc::make_mut(version.spaces.get_mut(id).expect("readers have every space"));
            layers.deltas.retain(|delta| !delta.is_empty());
            layers.deltas.insert(0, space.delta.clone());
        }
        self.frozen.push_back(Arc::new(Frozen { end, next_space: self.next_space, spaces }));
        (self.generation, self.start) = (generation, end);
        self.switch_to(version);
        Ok(())
    }

    /// Gives readers the index of a new `manifest`, in place of the `absorbed` generation if
    /// there is one, and without the segments that are `unused`. Returns the version before, which
    /// is best dropped outside the commit lock.
    pub fn adopt(
        &mut self,
        manifest: &Manifest,
        absorbed: Option<&Frozen>,
        unused: &[FileId],
    ) -> Arc<Version> {
        let (before, mut version) = (self.version.clone(), self.version.successor());
        for (id, record) in &manifest.spaces {
            let Some(layers) = version.spaces.get_mut(id) else { continue };
            let old =
                absorbed.map(|frozen| &frozen.spaces[id].delta).filter(|delta| !delta.is_empty());
            if old.is_some() || !Arc::ptr_eq(&layers.shards, &record.shards) {
                let layers = Arc::make_mut(layers);
                layers.deltas.retain(|delta| old.is_none_or(|old| !Arc::ptr_eq(old, delta)));
                layers.shards = record.shards.clone();
            }
        }
        // A drop that is in the manifest is durable, and the space's segments may be among the unused.
        version
            .spaces
            .retain(|id, _| *id >= manifest.next_space || manifest.spaces.contains_key(id));
        for id in unused {
            Arc::make_mut(&mut version.segments).remove(id);
        }
        if absorbed.is_some() {
            self.frozen.pop_front();
        }
        self.switch_to(version);
        before
    }

    fn publish(&mut self, change: impl FnOnce(&mut Version)) {
        let mut version = self.version.successor();
        change(&mut version);
        self.switch_to(version);
    }

    fn switch_to(&mut self, version: Version) {
        let version = Arc::new(version);
        self.published.store(Some(version.clone()));
        std::mem::replace(&mut self.version, version).retire(self.sequence);
    }
}

fn new_generation(
    limits: (&Arc<Budget>, &Sizes),
    base: Sequence,
    first: Need,
    previous_keys: usize,
) -> Result<Generation> {
    Generation::new(limits, base, first, previous_keys)
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot reserve memory: {cause}")))
}
