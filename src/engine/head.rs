//! The part of the database that is in memory, as the one writer sees it.
//!
//! Live commits and recovery both go through [`Head::apply`], so they cannot disagree.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Release;
use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;

use super::expiry::deadline_key;
use crate::clock::{Deadline, NEVER};
use crate::delta::{Delta, Generation, Need};
use crate::folder::StoredFile;
use crate::id::{FileId, IdMap, Sequence, SpaceId};
use crate::log::{Contents, DroppedSpace, Frame, History, LogPoint, Op, Ops, Place, Stretch};
use crate::manifest::{Manifest, SpaceRecord};
use crate::read::Reader;
use crate::resources::Budget;
use crate::sizes::Sizes;
use crate::space::{DEADLINES, FIRST_USER_SPACE, Settings, SpaceInfo};
use crate::striped::Striped;
use crate::version::{Layers, Moment, Version};
use crate::{Error, ErrorKind, Result};

/// In a long commit, how many operations ahead of the one in hand their hash slots are fetched.
const OPS_AHEAD: usize = 16;
/// What an entry takes in a run, beyond what its operation takes in a frame.
const INDEX_BYTES_PER_OP: usize = 24;

pub struct Head {
    /// The last commit that has been applied.
    pub sequence: Sequence,
    pub generation: Generation,
    /// The spaces that take writes.
    spaces: IdMap<SpaceId, LiveSpace>,
    pub next_space: SpaceId,
    /// Where the generation starts, and what it has written to each segment.
    pub start: LogPoint,
    pub written: Vec<(FileId, Contents)>,
    /// The earliest deadline that has been set since the expiry job last took note.
    pub earliest_deadline: Deadline,
    /// How many have been set since writers last accounted for them.
    pub deadlines_set: usize,
    /// Whether the generation has dropped a space or deleted a range of one.
    pub has_mass_delete: bool,
    /// Roughly the most that the generation's checkpoint will write.
    index_bytes: usize,
    /// Generations that wait for their checkpoints, oldest first.
    pub frozen: VecDeque<Arc<Frozen>>,
    /// The last one to leave those, which its checkpoint lets go of a moment later.
    absorbed: Weak<Frozen>,
    pub version: Arc<Version>,
    /// The earlier versions that readers may still have.
    retired: Vec<Weak<Version>>,
    published: Arc<ArcSwapOption<Striped<Arc<Version>>>>,
    budget: Arc<Budget>,
    sizes: Sizes,
}

#[derive(Clone)]
pub struct LiveSpace {
    pub info: Arc<SpaceInfo>,
    pub settings: Settings,
    pub delta: Arc<Delta>,
}

/// A finished generation, with the spaces as they were at its end.
pub struct Frozen {
    pub base: Sequence,
    index_bytes: usize,
    pub end: LogPoint,
    pub written: Vec<(FileId, Contents)>,
    pub next_space: SpaceId,
    pub spaces: IdMap<SpaceId, LiveSpace>,
    pub dropped: Vec<DroppedSpace>,
}

impl Head {
    /// The database as `manifest` has it, published to readers by filling in the empty `version`.
    pub fn new(
        manifest: &Manifest,
        (mut version, published): (Version, &Arc<ArcSwapOption<Striped<Arc<Version>>>>),
        budget: &Arc<Budget>,
        sizes: &Sizes,
    ) -> Result<Self> {
        let start = manifest.replay_from;
        let mut generation = new_generation((budget, sizes), start.sequence, Need::default(), 0)?;
        let spaces = manifest.spaces.iter().map(|(&id, record)| {
            (id, new_space(&mut version, &mut generation, id, record.clone()))
        });
        let spaces = spaces.collect();
        version.segments = Arc::new(
            manifest.segments.iter().map(|(&id, record)| (id, record.file.clone())).collect(),
        );
        let stretches = manifest.log().filter(|record| record.contents.first > 0).map(|record| {
            let (segment, Contents { first, last, .. }) = (record.file.id(), &*record.contents);
            Stretch {
                segment,
                first: *first,
                last: if segment < start.segment { *last } else { Sequence::MAX },
            }
        });
        version.history = Arc::new(History {
            forgotten_through: manifest.forgotten_through,
            stretches: stretches.collect(),
            dropped: manifest.dropped.clone(),
        });

        let version = Arc::new(version);
        published.store(Some(Striped::new(version.clone())));
        Ok(Self {
            sequence: start.sequence,
            generation,
            spaces,
            next_space: manifest.next_space,
            start,
            written: Vec::new(),
            earliest_deadline: NEVER,
            deadlines_set: 0,
            has_mass_delete: false,
            index_bytes: 0,
            frozen: VecDeque::new(),
            absorbed: Weak::new(),
            version,
            retired: Vec::new(),
            published: published.clone(),
            budget: budget.clone(),
            sizes: sizes.clone(),
        })
    }

    #[inline]
    pub fn has_space(&self, space: SpaceId) -> bool {
        self.spaces.contains_key(&space)
    }

    pub fn may_create(&self, id: SpaceId, name: &str) -> bool {
        id >= self.next_space && self.spaces.values().all(|space| *space.info.name != *name)
    }

    /// A reader that sees every commit so far, visible or not, and judges deadlines at `time`.
    pub fn reader(&self, space: SpaceId, time: u64) -> Option<Reader<'_>> {
        let moment = Moment { horizon: self.sequence, time };
        Reader::new(&self.version, space, Some(moment)).filter(|_| self.has_space(space))
    }

    /// Every commit after this one is still in a delta.
    pub fn oldest_base(&self) -> Sequence {
        self.frozen.front().map_or(self.generation.base(), |frozen| frozen.base)
    }

    /// Whether no earlier generation is in memory for a checkpoint's sake, so that another fits.
    pub fn has_one_generation(&self) -> bool {
        self.frozen.is_empty() && self.absorbed.strong_count() == 0
    }

    /// Roughly the most that checkpointing every commit so far will write.
    pub fn pending_index_bytes(&self) -> usize {
        let sizes = self.frozen.iter().map(|frozen| frozen.index_bytes).chain([self.index_bytes]);
        sizes.map(|bytes| bytes.min(self.sizes.generation_bytes)).sum()
    }

    /// Applies the next commit, which the generation must [accept](Generation::accepts).
    /// Returns whether all of it fitted the spaces that there are.
    #[inline]
    pub fn apply(&mut self, frame: &Frame<'_>) -> bool {
        let (sequence, mut fits) = (frame.sequence, true);
        if self.written.last().is_none_or(|(segment, _)| *segment != frame.segment) {
            self.enter_segment(frame.segment, sequence);
        }
        let is_long = frame.op_count > Version::PREFETCHED_WRITES;
        let mut ahead = Ops::new(if is_long { &frame.table } else { &[] }).skip(OPS_AHEAD);
        for (space, op, place) in frame.ops() {
            if let Some((space, op)) = ahead.next() {
                self.version.prefetch_write(space, op);
            }
            fits &= self.apply_op(space, op, place, sequence);

            let (_, contents) = self.written.last_mut().expect("the segment has been entered");
            contents.last = sequence;
            if space >= FIRST_USER_SPACE {
                contents.last_change = sequence;
            }
            if place.len > 0 {
                *contents.value_bytes.entry(space).or_default() += place.stored_len() as u64;
            }
        }
        self.sequence = sequence;
        self.index_bytes += frame.table.len() + frame.op_count * INDEX_BYTES_PER_OP;
        self.generation.count_commit(frame.end - frame.offset);
        fits
    }

    #[inline(always)]
    fn apply_op(&mut self, id: SpaceId, op: Op<'_>, place: Place, sequence: Sequence) -> bool {
        let (generation, hasher) = (&mut self.generation, self.version.hasher);
        match (op, self.spaces.get(&id).map(|space| &space.delta)) {
            (Op::Put(key, value), Some(delta)) => {
                delta.write(generation, hasher.hash(key), sequence, Some((place, value.deadline)));
                if value.deadline != NEVER {
                    let (key, empty) =
                        (deadline_key(value.deadline, id, key), Place { len: 0, ..place });
                    let deadlines = &self.spaces[&DEADLINES].delta;
                    deadlines.write(generation, hasher.hash(&key), sequence, Some((empty, NEVER)));
                    self.earliest_deadline = self.earliest_deadline.min(value.deadline);
                    self.deadlines_set += 1;
                }
            }
            (Op::Delete(key) | Op::Expire(key, _), Some(delta)) => {
                delta.write(generation, hasher.hash(key), sequence, None);
            }
            (Op::DeleteRange(span), Some(delta)) => {
                delta.erase(generation, span, sequence);
                self.has_mass_delete |= id >= FIRST_USER_SPACE;
            }
            (Op::DefineSpace(name, settings), _) => {
                return self.define_space((id, name), settings, sequence);
            }
            (Op::DropSpace, Some(_)) => self.drop_space(id, sequence),
            (_, None) => return false,
        }
        true
    }

    #[cold]
    fn enter_segment(&mut self, segment: FileId, first: Sequence) {
        self.written.push((segment, Contents { first, ..Contents::default() }));
        if self.version.history.stretches.last().is_none_or(|last| last.segment != segment) {
            self.publish(|version| Arc::make_mut(&mut version.history).start(segment, first));
        }
    }

    #[cold]
    fn define_space(
        &mut self,
        (id, name): (SpaceId, &str),
        settings: Settings,
        sequence: Sequence,
    ) -> bool {
        if let Some(space) = self.spaces.get_mut(&id) {
            space.settings = settings;
            space.info.configure(settings);
            return true;
        }
        if !self.may_create(id, name) {
            return false;
        }
        let mut version = self.version.successor();
        let record = SpaceRecord { name: name.into(), settings, shards: Arc::default() };
        let space = new_space(&mut version, &mut self.generation, id, record);
        space.info.created_at.store(sequence, Release);
        self.spaces.insert(id, space);
        self.next_space = SpaceId(id.0 + 1);
        self.switch_to(version);
        true
    }

    /// Readers keep the space until the drop is visible, and it is [retracted](Self::retract_dropped).
    #[cold]
    fn drop_space(&mut self, id: SpaceId, sequence: Sequence) {
        if let Some(space) = self.spaces.remove(&id) {
            self.has_mass_delete = true;
            let dropped = DroppedSpace { id, name: space.info.name.clone(), sequence };
            self.publish(|version| Arc::make_mut(&mut version.history).dropped.push(dropped));
        }
    }

    /// Takes the spaces whose drops are visible away from readers, and returns them.
    pub fn retract_dropped(&mut self) -> Vec<Arc<SpaceInfo>> {
        if self.version.spaces.len() == self.spaces.len() {
            return Vec::new();
        }
        let (mut version, horizon) = (self.version.successor(), self.version.horizon());
        let dropped = self.version.history.dropped.iter().filter(|space| space.sequence <= horizon);
        let gone = dropped.filter_map(|space| version.spaces.remove(&space.id));
        let gone = gone.map(|layers| layers.info.clone()).collect();
        self.switch_to(version);
        gone
    }

    /// Takes the place of `old`, which has more commits. Handles on its spaces go on working.
    pub fn supplant(&mut self, old: &Head) {
        let mut version = self.version.successor();
        for (id, space) in &mut self.spaces {
            if let Some((old, layers)) = old.version.spaces.get(id).zip(version.spaces.get_mut(id))
            {
                old.info.configure(space.settings);
                (space.info, Arc::make_mut(layers).info) = (old.info.clone(), old.info.clone());
            }
        }
        self.published = old.published.clone();
        self.switch_to(version);
        old.version.retire(self.sequence);
        old.retired.iter().filter_map(Weak::upgrade).for_each(|it| it.disown_after(self.sequence));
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
        self.frozen.push_back(Arc::new(Frozen {
            base: self.generation.base(),
            index_bytes: std::mem::take(&mut self.index_bytes),
            end,
            written: std::mem::take(&mut self.written),
            next_space: self.next_space,
            spaces: self.spaces.clone(),
            dropped: self.version.history.dropped.clone(),
        }));
        let mut version = self.version.successor();
        for (id, space) in &mut self.spaces {
            space.delta = Arc::new(Delta::new(&mut generation, Some(&space.delta)));
            let layers =
                Arc::make_mut(version.spaces.get_mut(id).expect("readers have every space"));
            layers.deltas.retain(|delta| !delta.is_empty());
            layers.deltas.insert(0, space.delta.clone());
        }
        (self.generation, self.start, self.has_mass_delete) = (generation, end, false);
        self.switch_to(version);
        Ok(())
    }

    /// Gives readers the index of a new `manifest`, in place of the `absorbed` generation if
    /// there is one. Of the segments, it gains `survivors` and loses the `removed`. Returns the
    /// version before, which is best dropped outside the commit lock.
    pub fn adopt(
        &mut self,
        manifest: &Manifest,
        absorbed: Option<&Frozen>,
        (survivors, removed): (Vec<Arc<StoredFile>>, &[FileId]),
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
        // A drop that is in the manifest is durable, and the space's segments may be among the removed.
        version
            .spaces
            .retain(|id, _| *id >= manifest.next_space || manifest.spaces.contains_key(id));

        let (segments, history) =
            (Arc::make_mut(&mut version.segments), Arc::make_mut(&mut version.history));
        segments.extend(survivors.into_iter().map(|file| (file.id(), file)));
        removed.iter().for_each(|id| drop(segments.remove(id)));
        history.forgotten_through = manifest.forgotten_through;
        history.stretches.retain(|stretch| segments.contains_key(&stretch.segment));
        history.dropped.retain(|space| space.sequence > manifest.forgotten_through);

        if absorbed.is_some() {
            self.absorbed = self.frozen.pop_front().as_ref().map_or_else(Weak::new, Arc::downgrade);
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
        self.published.store(Some(Striped::new(version.clone())));
        let before = std::mem::replace(&mut self.version, version);
        before.retire(self.sequence);
        self.retired.retain(|version| version.strong_count() > 0);
        self.retired.push(Arc::downgrade(&before));
    }
}

/// Adds a space to `version`, and returns it as the writer sees it.
fn new_space(
    version: &mut Version,
    generation: &mut Generation,
    id: SpaceId,
    record: SpaceRecord,
) -> LiveSpace {
    let SpaceRecord { name, settings, shards } = record;
    let (info, delta) =
        (SpaceInfo::new(id, name, settings), Arc::new(Delta::new(generation, None)));
    version
        .spaces
        .insert(id, Arc::new(Layers { info: info.clone(), deltas: vec![delta.clone()], shards }));
    LiveSpace { info, settings, delta }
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
