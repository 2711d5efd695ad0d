//! The read path: one space of one version. A lookup takes no lock, and writes to no shared memory.

mod estimate;
mod lookahead;
mod scan;

use std::borrow::Cow;
use std::sync::Arc;

pub use estimate::Estimate;
pub use lookahead::Lookahead;
pub use scan::Scan;

use crate::checksum::HashedKey;
use crate::clock::Deadline;
use crate::folder::{StoredFile, reads_are_cold};
use crate::id::{Sequence, SpaceId};
use crate::index::{Run, shard};
use crate::log::{self, Place};
use crate::space::SpaceInfo;
use crate::value::{Item, ReadItem, ReadValue, Value};
use crate::version::{Layers, Moment, Version};
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    version: &'a Version,
    layers: &'a Layers,
    /// `None` for the latest.
    moment: Option<Moment>,
}

/// The outcome of a lookup.
pub struct Found<'a> {
    /// `Deleted` also for a key that has expired, or that no layer knows.
    pub value: ReadValue<'a>,
    pub deadline: Deadline,
    pub layer: Layer,
}

/// What answered a lookup, counted from the newest of its kind.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    Delta(usize),
    Run(usize),
    None,
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(version: &'a Version, space: SpaceId, moment: Option<Moment>) -> Option<Self> {
        Some(Self { version, layers: version.spaces.get(&space)?, moment })
    }

    #[inline]
    fn horizon(&self) -> Sequence {
        self.moment.map_or_else(|| self.version.horizon(), |moment| moment.horizon)
    }

    pub fn space(&self) -> &'a SpaceInfo {
        &self.layers.info
    }

    /// A reader that goes on seeing what this one sees now.
    pub fn fixed(self) -> Self {
        Self { moment: Some(self.moment.unwrap_or_else(|| self.version.moment())), ..self }
    }

    #[inline(always)]
    fn is_dead<B>(&self, item: &Item<B>) -> bool {
        let time = self.moment.map(|moment| moment.time);
        item.value.is_deleted() || self.version.clock.has_passed(item.deadline, time)
    }

    /// The value of `key`, with its deadline.
    pub fn get(&self, key: &[u8]) -> Result<Option<(Cow<'a, [u8]>, Deadline)>> {
        let Found { value, deadline, .. } = self.find(key)?;
        self.prefetch(&value);
        Ok(self.load(value)?.map(|bytes| (bytes, deadline)))
    }

    /// Brings what a read of `key` needs into memory, so that doing it under a lock is quick.
    pub fn warm(&self, key: &[u8]) {
        match self.find(key) {
            Ok(found) if reads_are_cold() => drop(self.load(found.value)),
            Ok(found) => self.prefetch(&found.value),
            Err(_) => {}
        }
    }

    /// Whether `key` has been put or deleted by a commit after `sequence` that is still in a delta.
    pub fn is_written_after(&self, key: &[u8], sequence: Sequence) -> bool {
        let key = self.version.hasher.hash(key);
        self.layers.deltas.iter().any(|delta| delta.is_written_after(key, sequence))
    }

    pub fn find(&self, key: &[u8]) -> Result<Found<'a>> {
        self.find_for(key, false)
    }

    /// As `find`. If the value is `to_be_read`, it is fetched as early as can be.
    #[inline(always)]
    pub fn find_for(&self, key: &[u8], to_be_read: bool) -> Result<Found<'a>> {
        // From the disk, a hint would cost a read of its own.
        let uses_hints = to_be_read && !reads_are_cold();
        let (key, runs) = self.prepare(key, uses_hints);
        let found = self.search(key, runs, uses_hints)?;
        if self.version.clock.may_have_forgotten(found.deadline) {
            return self.find_at_one_moment(key, runs);
        }
        Ok(found)
    }

    /// For a key that may have been removed, and its deadline forgotten, while it was looked up.
    #[cold]
    #[inline(never)]
    fn find_at_one_moment(&self, key: HashedKey<'_>, runs: &'a [Run]) -> Result<Found<'a>> {
        self.fixed().search(key, runs, false)
    }

    /// Starts loading the first cache line that each layer's lookup needs, all at once.
    #[inline(always)]
    fn prepare<'k>(&self, key: &'k [u8], uses_hints: bool) -> (HashedKey<'k>, &'a [Run]) {
        let key = self.version.hasher.hash(key);
        self.layers.deltas.iter().for_each(|delta| delta.prefetch(key.hash));
        let runs = self.layers.shards.runs_for(key.bytes);
        runs.iter().for_each(|run| run.prefetch_bucket(key.hash, uses_hints));
        (key, runs)
    }

    #[inline(always)]
    fn search(&self, key: HashedKey<'_>, runs: &'a [Run], uses_hints: bool) -> Result<Found<'a>> {
        for (position, delta) in self.layers.deltas.iter().enumerate() {
            if let Some(item) = delta.get(key, || self.horizon()) {
                return Ok(self.found(item.map(Cow::Borrowed), Layer::Delta(position)));
            }
        }
        let early = |place: Place| {
            self.version
                .segments
                .get(&place.segment)
                .inspect(|segment| log::value::prefetch_hinted(segment, place));
        };
        Ok(match shard::get_early(runs, key, uses_hints.then_some(&early))? {
            Some((position, item)) => self.found(item, Layer::Run(position)),
            None => self.found(Item::DELETED, Layer::None),
        })
    }

    #[inline(always)]
    fn found(&self, item: ReadItem<'a>, layer: Layer) -> Found<'a> {
        let Item { value, deadline } = if self.is_dead(&item) { Item::DELETED } else { item };
        Found { value, deadline, layer }
    }

    /// Gives `visit` the outcome for each key, in order, until it returns false. Each step is
    /// taken for a group of keys before the next, so that their waits overlap.
    pub fn find_many<'k>(
        &self,
        mut keys: impl Iterator<Item = &'k [u8]>,
        mut visit: impl FnMut(Found<'a>) -> Result<bool>,
    ) -> Result<()> {
        let (mut prepared, mut found) = (Vec::new(), Vec::new());
        loop {
            let group = if reads_are_cold() { 64 } else { 16 };
            prepared.extend(keys.by_ref().take(group).map(|key| self.prepare(key, false)));
            if prepared.is_empty() {
                return Ok(());
            }
            for (key, runs) in &prepared {
                runs.iter().any(|run| run.prefetch_candidate(key.hash));
            }
            found.extend(prepared.drain(..).map(|(key, runs)| self.search(key, runs, false)));
            for outcome in found.iter().flatten() {
                self.prefetch(&outcome.value);
            }
            for outcome in found.drain(..) {
                if !visit(outcome?)? {
                    return Ok(());
                }
            }
        }
    }

    #[inline]
    pub fn segment(&self, place: Place) -> Result<&'a Arc<StoredFile>> {
        self.version.segments.get(&place.segment).ok_or_else(|| missing_segment(place))
    }

    /// Starts loading a value that is in the log.
    #[inline(always)]
    pub fn prefetch<B>(&self, value: &Value<B>) {
        crate::disk::prefetch(self.locate(value));
    }

    /// See [`StoredFile::locate`].
    #[inline(always)]
    pub fn locate<B>(&self, value: &Value<B>) -> &'a [u8] {
        let Value::Logged(place) = *value else { return &[] };
        let segment = self.version.segments.get(&place.segment);
        segment.map_or(&[], |segment| segment.locate(place.offset as usize, place.stored_len()))
    }

    /// A value's bytes, verified.
    #[inline(always)]
    pub fn load<'b>(&self, value: ReadValue<'b>) -> Result<Option<Cow<'b, [u8]>>>
    where
        'a: 'b,
    {
        match value {
            Value::Deleted => Ok(None),
            Value::Inline(bytes) => Ok(Some(bytes)),
            Value::Logged(place) => log::value::read(self.segment(place)?, place).map(Some),
        }
    }
}

#[cold]
fn missing_segment(place: Place) -> Error {
    let message = format!("the index points to log segment {}, which is gone", place.segment.0);
    Error::new(ErrorKind::Corrupt, message)
}
