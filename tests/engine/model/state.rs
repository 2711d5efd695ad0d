//! The model itself.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::rc::Rc;

use neap::{Batch, Change, KeyRange, Result, Space};

/// Cheap to clone, since snapshots and cursors copy whole maps.
pub type Bytes = Rc<[u8]>;
pub type Map = BTreeMap<Bytes, Bytes>;

/// The entries of `map` in `range`.
pub fn within<'a, V>(
    map: &'a BTreeMap<Bytes, V>,
    range: &KeyRange,
) -> impl DoubleEndedIterator<Item = (&'a Bytes, &'a V)> + use<'a, V> {
    let lower = &range.lower[..];
    let upper = range.upper.as_deref().map_or(Unbounded, |upper| Excluded(upper.max(lower)));
    map.range::<[u8], _>((Included(lower), upper))
}

/// One change to a space, in each of its forms.
pub enum Write {
    Put(Vec<u8>, Bytes),
    Delete(Vec<u8>),
    DeleteRange(KeyRange),
}

impl Write {
    pub fn commit_alone(&self, space: &Space) -> Result<()> {
        match self {
            Self::Put(key, value) => space.put(key, value),
            Self::Delete(key) => space.delete(key),
            Self::DeleteRange(range) => space.delete_range(range.clone()),
        }
    }

    pub fn add_to(&self, batch: &mut Batch, space: &Space) -> Result<()> {
        match self {
            Self::Put(key, value) => batch.put(space, key, value),
            Self::Delete(key) => batch.delete(space, key),
            Self::DeleteRange(range) => batch.delete_range(space, range.clone()),
        }
    }

    /// How a batch lists it, with its size, or `None` if it does nothing.
    pub fn as_change(&self) -> Option<(Change<'_>, usize)> {
        match self {
            Self::Put(key, value) => Some((Change::Put { key, value }, key.len() + value.len())),
            Self::Delete(key) => Some((Change::Delete { key }, key.len())),
            Self::DeleteRange(KeyRange { lower, upper }) => {
                let (lower, upper) = (&lower[..], upper.as_deref());
                let size = lower.len() + upper.map_or(0, <[u8]>::len);
                let is_empty = upper.is_some_and(|upper| upper <= lower);
                (!is_empty).then_some((Change::DeleteRange { lower, upper }, size))
            }
        }
    }
}

/// What a space should hold.
#[derive(Default)]
pub struct SpaceModel {
    pub map: Map,
    /// How often each key has been written, which says where estimates must be exact.
    pub writes: BTreeMap<Bytes, usize>,
}

impl SpaceModel {
    pub fn apply(&mut self, write: &Write) {
        let changes: Vec<(Bytes, Option<Bytes>)> = match write {
            Write::Put(key, value) => vec![(key[..].into(), Some(value.clone()))],
            Write::Delete(key) => vec![(key[..].into(), None)],
            Write::DeleteRange(range) => {
                within(&self.map, range).map(|(key, _)| (key.clone(), None)).collect()
            }
        };
        for (key, value) in changes {
            *self.writes.entry(key.clone()).or_default() += 1;
            match value {
                Some(value) => self.map.insert(key, value),
                None => self.map.remove(&key),
            };
        }
    }
}
