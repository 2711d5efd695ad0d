//! The read path: one space of one version. It takes no lock, and writes to no shared memory.

mod estimate;
mod scan;

use std::borrow::Cow;
use std::sync::Arc;

pub use estimate::Estimate;
pub use scan::Scan;

use crate::checksum::HashedKey;
use crate::folder::{StoredFile, reads_are_cold};
use crate::id::{Sequence, SpaceId};
use crate::index::{Run, shard};
use crate::log::{self, Place};
use crate::value::{ReadValue, Value};
use crate::version::{Layers, Version};
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy)]
pub struct Reader<'a> {
    version: &'a Version,
    layers: &'a Layers,
    /// `None` for the latest.
    horizon: Option<Sequence>,
}

/// The outcome of a lookup.
pub struct Found<'a> {
    /// `Deleted` also for a key that no layer knows.
    pub value: ReadValue<'a>,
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
    pub fn new(version: &'a Version, space: SpaceId, horizon: Option<Sequence>) -> Option<Self> {
        Some(Self { version, layers: version.spaces.get(&space)?, horizon })
    }

    #[inline]
    fn horizon(&self) -> Sequence {
        self.horizon.unwrap_or_else(|| self.version.horizon())
    }

    /// A reader that goes on seeing what this one sees now.
    pub fn fixed(self) -> Self {
        Self { horizon: Some(self.horizon()), ..self }
    }

    #[inline]
    pub fn find(&self, key: &[u8]) -> Result<Found<'a>> {
        let (key, runs) = self.prepare(key);
        self.search(key, runs)
    }

    /// Starts loading the first cache line that each layer's lookup needs, all at once.
    #[inline]
    fn prepare<'k>(&self, key: &'k [u8]) -> (HashedKey<'k>, &'a [Run]) {
        let key = self.version.hasher.hash(key);
        self.layers.deltas.iter().for_each(|delta| delta.prefetch(key.hash));
        let runs = self.layers.shards.runs_for(key.bytes);
        runs.iter().for_each(|run| run.prefetch_bucket(key.hash));
        (key, runs)
    }

    #[inline]
    fn search(&self, key: HashedKey<'_>, runs: &'a [Run]) -> Result<Found<'a>> {
        for (position, delta) in self.layers.deltas.iter().enumerate() {
            if let Some(value) = delta.get(key, || self.horizon()) {
                return Ok(Found {
                    value: value.map(Cow::Borrowed),
                    layer: Layer::Delta(position),
                });
            }
        }
        Ok(match shard::get(runs, key)? {
            Some((position, value)) => Found { value, layer: Layer::Run(position) },
            None => Found { value: Value::Deleted, layer: Layer::None },
        })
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
            prepared.extend(keys.by_ref().take(group).map(|key| self.prepare(key)));
            if prepared.is_empty() {
                return Ok(());
            }
            for (key, runs) in &prepared {
                runs.iter().any(|run| run.prefetch_candidate(key.hash));
            }
            found.extend(prepared.drain(..).map(|(key, runs)| self.search(key, runs)));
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
    #[inline]
    pub fn prefetch<B>(&self, value: &Value<B>) {
        if let Value::Logged(place) = *value
            && let Some(segment) = self.version.segments.get(&place.segment)
        {
            log::value::prefetch(segment, place);
        }
    }

    /// A value's bytes, verified.
    #[inline]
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
