//! The model itself.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};
use std::rc::Rc;
use std::time::Duration;

use neap::{Batch, Change, Compression, Expiry, KeyRange, MergeOp, Result, Space, SpaceOptions};

use crate::fixture::deadline;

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

/// Every space's merge operator. Its result shows all that it was given, and it refuses some.
pub fn custom_merge(key: &[u8], value: Option<&[u8]>, operand: &[u8]) -> Option<Vec<u8>> {
    let before = value.map_or(&b"absent"[..], |value| &value[value.len() / 2..]);
    (operand.len() % 8 != 3).then(|| [operand, &[key.len() as u8], before].concat())
}

/// One change to a space, in each of its forms.
pub enum Write {
    Put(Vec<u8>, Bytes),
    PutExpiring(Vec<u8>, Bytes, Expiry),
    Merge(Vec<u8>, MergeOp, Bytes),
    Delete(Vec<u8>),
    DeleteRange(KeyRange),
}

impl Write {
    /// Returns the result of a merge.
    pub fn commit_alone(&self, space: &Space) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Put(key, value) => space.put(key, value)?,
            Self::PutExpiring(key, value, expiry) => space.put_expiring(key, value, *expiry)?,
            Self::Merge(key, op, operand) => return space.merge(key, *op, operand).map(Some),
            Self::Delete(key) => space.delete(key)?,
            Self::DeleteRange(range) => space.delete_range(range.clone())?,
        }
        Ok(None)
    }

    pub fn add_to(&self, batch: &mut Batch, space: &Space) -> Result<()> {
        match self {
            Self::Put(key, value) => batch.put(space, key, value),
            Self::PutExpiring(key, value, expiry) => batch.put_expiring(space, key, value, *expiry),
            Self::Merge(key, op, operand) => batch.merge(space, key, *op, operand),
            Self::Delete(key) => batch.delete(space, key),
            Self::DeleteRange(range) => batch.delete_range(space, range.clone()),
        }
    }

    /// How a batch lists it, with its size, or `None` if it does nothing.
    pub fn as_change(&self) -> Option<(Change<'_>, usize)> {
        match self {
            Self::Put(key, value) => Some((Change::Put { key, value }, key.len() + value.len())),
            &Self::PutExpiring(ref key, ref value, expiry) => {
                Some((Change::PutExpiring { key, value, expiry }, key.len() + value.len()))
            }
            &Self::Merge(ref key, op, ref operand) => {
                Some((Change::Merge { key, op, operand }, key.len() + operand.len()))
            }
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

/// A merge that must be refused.
#[derive(Debug)]
pub struct Refused;

/// What a space should hold.
#[derive(Default)]
pub struct SpaceModel {
    /// The keys that have not expired.
    pub map: Map,
    pub deadlines: BTreeMap<Bytes, u64>,
    /// How often each key has been written, which says where estimates must be exact.
    pub writes: BTreeMap<Bytes, usize>,
    pub ttl: Option<Duration>,
    pub compression: Compression,
}

impl SpaceModel {
    pub fn options(&self) -> SpaceOptions {
        SpaceOptions::new().ttl(self.ttl).compression(self.compression).keep_all()
    }

    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.map.get(key).map(|value| &value[..])
    }

    /// Returns the result of a merge.
    pub fn apply(&mut self, write: &Write, now: u64) -> Result<Option<Vec<u8>>, Refused> {
        let by_default = deadline(self.ttl.map_or(Expiry::Never, Expiry::After), now);
        match write {
            Write::Put(key, value) => self.put(key, value.clone(), by_default, now),
            Write::PutExpiring(key, value, expiry) => {
                self.put(key, value.clone(), deadline(*expiry, now), now)
            }
            Write::Merge(key, op, operand) => {
                let merged = merge(key, self.get(key), *op, operand).ok_or(Refused)?;
                let kept = self.get(key).map(|_| self.deadlines.get(&key[..]).copied());
                self.put(key, merged[..].into(), kept.unwrap_or(by_default), now);
                return Ok(Some(merged));
            }
            Write::Delete(key) => self.remove([key[..].into()].into()),
            Write::DeleteRange(range) => {
                self.remove(within(&self.map, range).map(|(key, _)| key.clone()).collect())
            }
        }
        Ok(None)
    }

    pub fn expire(&mut self, now: u64) {
        let due = self.deadlines.iter().filter(|(_, deadline)| **deadline <= now);
        self.remove(due.map(|(key, _)| key.clone()).collect());
    }

    pub fn remove(&mut self, keys: Vec<Bytes>) {
        for key in keys {
            self.map.remove(&key);
            self.deadlines.remove(&key);
            *self.writes.entry(key).or_default() += 1;
        }
    }

    fn put(&mut self, key: &[u8], value: Bytes, deadline: Option<u64>, now: u64) {
        let key = Bytes::from(key);
        self.remove(vec![key.clone()]);
        if deadline.is_none_or(|deadline| deadline > now) {
            self.deadlines.extend(deadline.map(|deadline| (key.clone(), deadline)));
            self.map.insert(key, value);
        }
    }
}

fn merge(key: &[u8], value: Option<&[u8]>, op: MergeOp, operand: &[u8]) -> Option<Vec<u8>> {
    let integer = |bytes: &[u8]| Some(u64::from_le_bytes(bytes.try_into().ok()?));
    let integers = || value.map_or(Some(0), integer).zip(integer(operand));
    match op {
        MergeOp::Add => integers().map(|(a, b)| a.wrapping_add(b).to_le_bytes().into()),
        MergeOp::Max => integers().map(|(a, b)| a.max(b).to_le_bytes().into()),
        MergeOp::Append => Some([value.unwrap_or_default(), operand].concat()),
        _ => custom_merge(key, value, operand),
    }
}
