//! Changes that are committed together.

use std::fmt;

use super::{Db, Space};
use crate::engine::Target;
use crate::id::{IdMap, SpaceId};
use crate::log::{self, Commit, Op, Ops};
use crate::{KeyRange, Result, limits};

/// Changes to any spaces of one database, which [`Db::commit`] applies in order and atomically.
///
/// A change that is refused leaves the batch as it was.
#[derive(Clone, Default)]
pub struct Batch {
    spaces: IdMap<SpaceId, Space>,
    /// The rest is the commit, as the log takes it.
    table: Vec<u8>,
    values: Vec<u8>,
    value_lens: Vec<u32>,
    value_sums: Vec<u32>,
    len: usize,
    size_bytes: usize,
}

/// One change in a [`Batch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the arguments of the calls")]
pub enum Change<'a> {
    /// From [`Batch::put`].
    Put { key: &'a [u8], value: &'a [u8] },
    /// From [`Batch::delete`].
    Delete { key: &'a [u8] },
    /// From [`Batch::delete_range`].
    DeleteRange { lower: &'a [u8], upper: Option<&'a [u8]> },
}

impl Batch {
    /// An empty batch.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets `key` to `value`.
    pub fn put(
        &mut self,
        space: &Space,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
    ) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        limits::check_key(key)?;
        limits::check_value(value)?;
        self.push(space, Op::Put { key, value_len: value.len() }, key.len() + value.len())?;
        self.values.extend_from_slice(value);
        self.value_lens.push(value.len() as u32);
        self.value_sums.extend(log::value::sums(value));
        Ok(())
    }

    /// Removes `key`, if it is there.
    pub fn delete(&mut self, space: &Space, key: impl AsRef<[u8]>) -> Result<()> {
        let key = key.as_ref();
        limits::check_key(key)?;
        self.push(space, Op::Delete { key }, key.len())
    }

    /// Removes every key in `range`, including those put earlier in this batch.
    /// An empty range adds no change.
    pub fn delete_range(&mut self, space: &Space, range: impl Into<KeyRange>) -> Result<()> {
        let range = range.into();
        let size = range.lower.len() + range.upper.as_ref().map_or(0, Vec::len);
        match Op::delete_range(range.span())? {
            Some(op) => self.push(space, op, size),
            None => self.check_space(space),
        }
    }

    /// The number of changes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no changes.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The length of all its keys, bounds and values together.
    pub fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    /// The changes in order, each with its space.
    pub fn changes(&self) -> impl Iterator<Item = (&Space, Change<'_>)> {
        let mut values = &self.values[..];
        Ops::new(&self.table).filter_map(move |(space, op)| {
            let change = match op {
                Op::Put { key, value_len } => {
                    Change::Put { key, value: values.split_off(..value_len)? }
                }
                Op::Delete { key } => Change::Delete { key },
                Op::DeleteRange(span) => {
                    Change::DeleteRange { lower: span.lower, upper: span.upper }
                }
                Op::CreateSpace { .. } | Op::DropSpace => return None,
            };
            Some((&self.spaces[&space], change))
        })
    }

    /// Empties the batch and lets go of its spaces, but keeps its memory for reuse.
    pub fn clear(&mut self) {
        self.spaces.clear();
        self.table.clear();
        self.values.clear();
        self.value_lens.clear();
        self.value_sums.clear();
        (self.len, self.size_bytes) = (0, 0);
    }

    #[inline]
    fn push(&mut self, space: &Space, op: Op<'_>, size: usize) -> Result<()> {
        self.check_space(space)?;
        limits::check(
            "the number of changes in the batch",
            self.len + 1,
            limits::MAX_BATCH_CHANGES,
        )?;
        limits::check(
            "the batch's size in bytes",
            self.size_bytes + size,
            limits::MAX_BATCH_BYTES,
        )?;
        self.spaces.entry(space.id).or_insert_with(|| space.clone());
        op.encode(space.id, &mut self.table);
        (self.len, self.size_bytes) = (self.len + 1, self.size_bytes + size);
        Ok(())
    }

    #[inline]
    fn check_space(&self, space: &Space) -> Result<()> {
        space.db.engine().check_open()?;
        let known = self.spaces.get(&space.id).map(|known| &known.db).or_else(|| self.db());
        known.map_or(Ok(()), |db| db.check_owns(&space.db, "the space, unlike the batch's others,"))
    }

    /// The database of its spaces, if it has any.
    pub(super) fn db(&self) -> Option<&Db> {
        self.spaces.values().next().map(|space| &space.db)
    }

    pub(super) fn targets(&self) -> impl Iterator<Item = Target<'_>> {
        self.spaces.values().map(|space| space.target())
    }

    pub(super) fn to_commit(&self) -> Commit<'_> {
        Commit::new((&self.table, self.len), &self.values, &self.value_lens, &self.value_sums)
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("len", &self.len)
            .field("size_bytes", &self.size_bytes)
            .finish()
    }
}
