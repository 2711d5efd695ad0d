//! Changes that are committed together.

mod commit;

use std::fmt;

use super::{Db, MergeOp, Space};
use crate::clock::NEVER;
use crate::id::{IdMap, SpaceId};
use crate::log::{Draft, Mark, Op, ValueHead};
use crate::{Expiry, KeyRange, Result, limits};

/// Changes to any spaces of one database, which [`Db::commit`] applies in order and atomically.
///
/// A change that is refused leaves the batch as it was.
#[derive(Clone, Default)]
pub struct Batch {
    /// Each with how far the draft had come before it was first used.
    spaces: IdMap<SpaceId, (Space, Mark)>,
    /// The changes as the log takes them, if they are all plain.
    draft: Draft,
    /// The puts that are not, by their position.
    specials: Vec<(usize, Special)>,
    /// If there are any, a place before which no change is one of them or bears on one.
    plain_until: Option<Mark>,
    conditions: Vec<Condition>,
    size_bytes: usize,
}

#[derive(Clone, Copy)]
enum Special {
    Expiring(Expiry),
    Merge(MergeOp),
}

#[derive(Clone)]
struct Condition {
    space: SpaceId,
    key: Vec<u8>,
    value: Option<Vec<u8>>,
}

/// One change in a [`Batch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the arguments of the calls")]
pub enum Change<'a> {
    /// From [`Batch::put`].
    Put { key: &'a [u8], value: &'a [u8] },
    /// From [`Batch::put_expiring`].
    PutExpiring { key: &'a [u8], value: &'a [u8], expiry: Expiry },
    /// From [`Batch::merge`].
    Merge { key: &'a [u8], op: MergeOp, operand: &'a [u8] },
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
        self.admit(space, key.len() + value.len())?;
        self.draft.push(space.info.id, Op::Put(key, ValueHead::plain(value, NEVER)), value);
        Ok(())
    }

    /// Sets `key` to `value` until `expiry`, whatever the space's default.
    pub fn put_expiring(
        &mut self,
        space: &Space,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
        expiry: Expiry,
    ) -> Result<()> {
        self.put(space, key, value)?;
        self.make_special(space, Special::Expiring(expiry));
        Ok(())
    }

    /// Combines `operand` with what `key` holds at the commit, after this batch's earlier changes.
    pub fn merge(
        &mut self,
        space: &Space,
        key: impl AsRef<[u8]>,
        op: MergeOp,
        operand: impl AsRef<[u8]>,
    ) -> Result<()> {
        op.check(key.as_ref(), operand.as_ref())?;
        self.put(space, key, operand)?;
        self.make_special(space, Special::Merge(op));
        Ok(())
    }

    /// Removes `key`, if it is there.
    pub fn delete(&mut self, space: &Space, key: impl AsRef<[u8]>) -> Result<()> {
        let key = key.as_ref();
        limits::check_key(key)?;
        self.admit(space, key.len())?;
        self.draft.push(space.info.id, Op::Delete(key), &[]);
        Ok(())
    }

    /// Removes every key in `range`, including those put earlier in this batch.
    /// An empty range adds no change.
    pub fn delete_range(&mut self, space: &Space, range: impl Into<KeyRange>) -> Result<()> {
        let range = range.into();
        let Some(op) = Op::delete_range(range.span())? else { return self.check_space(space) };
        self.admit(space, range.lower.len() + range.upper.as_ref().map_or(0, Vec::len))?;
        self.draft.push(space.info.id, op, &[]);
        Ok(())
    }

    /// Makes the commit fail with [`Conflict`](crate::ErrorKind::Conflict), and change nothing,
    /// unless `key` holds `value` just before it.
    pub fn require(
        &mut self,
        space: &Space,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
    ) -> Result<()> {
        self.add_condition(space, key.as_ref(), Some(value.as_ref()))
    }

    /// As [`require`](Self::require), for a key that must be absent.
    pub fn require_absent(&mut self, space: &Space, key: impl AsRef<[u8]>) -> Result<()> {
        self.add_condition(space, key.as_ref(), None)
    }

    pub(super) fn add_condition(
        &mut self,
        space: &Space,
        key: &[u8],
        value: Option<&[u8]>,
    ) -> Result<()> {
        limits::check_key(key)?;
        limits::check_value(value.unwrap_or_default())?;
        self.admit(space, key.len() + value.map_or(0, <[u8]>::len))?;
        let (space, key, value) = (space.info.id, key.to_vec(), value.map(<[u8]>::to_vec));
        self.conditions.push(Condition { space, key, value });
        Ok(())
    }

    /// The number of changes. Conditions are not among them, but count towards their limit.
    pub fn len(&self) -> usize {
        self.draft.op_count()
    }

    /// Whether it has no changes.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The length of all its keys, bounds and values together, those of conditions too.
    pub fn size_bytes(&self) -> usize {
        self.size_bytes
    }

    /// The changes in order, each with its space.
    pub fn changes(&self) -> impl Iterator<Item = (&Space, Change<'_>)> {
        self.changes_from(Mark::default())
    }

    /// `mark` must precede every special.
    fn changes_from(&self, mark: Mark) -> impl Iterator<Item = (&Space, Change<'_>)> {
        let mut specials = self.specials.iter().peekable();
        (mark.op_count..).zip(self.draft.ops_from(mark)).filter_map(
            move |(position, (space, op, value))| {
                let special =
                    specials.next_if(|(own, _)| *own == position).map(|(_, special)| *special);
                let change = match (op, special) {
                    (Op::Put(key, _), None) => Change::Put { key, value },
                    (Op::Put(key, _), Some(Special::Expiring(expiry))) => {
                        Change::PutExpiring { key, value, expiry }
                    }
                    (Op::Put(key, _), Some(Special::Merge(op))) => {
                        Change::Merge { key, op, operand: value }
                    }
                    (Op::Delete(key), _) => Change::Delete { key },
                    (Op::DeleteRange(span), _) => {
                        Change::DeleteRange { lower: span.lower, upper: span.upper }
                    }
                    (Op::Expire(..) | Op::DefineSpace(..) | Op::DropSpace, _) => return None,
                };
                Some((&self.spaces[&space].0, change))
            },
        )
    }

    /// Empties the batch and lets go of its spaces, but keeps its memory for reuse.
    pub fn clear(&mut self) {
        self.spaces.clear();
        self.draft.clear();
        self.specials.clear();
        self.plain_until = None;
        self.conditions.clear();
        self.size_bytes = 0;
    }

    /// Says what the last put, which was to `space`, really is.
    fn make_special(&mut self, space: &Space, special: Special) {
        let (_, first_use) = self.spaces[&space.info.id];
        self.plain_until = Some(self.plain_until.map_or(first_use, |mark| mark.min(first_use)));
        self.specials.push((self.len() - 1, special));
    }

    /// Accounts for one more change or condition, or refuses it.
    #[inline]
    fn admit(&mut self, space: &Space, size: usize) -> Result<()> {
        self.check_space(space)?;
        let count = self.len() + self.conditions.len() + 1;
        limits::check("the number of changes in the batch", count, limits::MAX_BATCH_CHANGES)?;
        limits::check_batch_size(self.size_bytes + size)?;
        self.spaces.entry(space.info.id).or_insert_with(|| (space.hold(), self.draft.mark()));
        self.size_bytes += size;
        Ok(())
    }

    #[inline]
    fn check_space(&self, space: &Space) -> Result<()> {
        space.db.engine().check_open()?;
        let known = self.spaces.get(&space.info.id).map(|known| &known.0.db).or_else(|| self.db());
        known.map_or(Ok(()), |db| db.check_owns(&space.db, "the space, unlike the batch's others,"))
    }

    /// The database of its spaces, if it has any.
    pub(super) fn db(&self) -> Option<&Db> {
        self.spaces.values().next().map(|(space, _)| &space.db)
    }
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("len", &self.len())
            .field("size_bytes", &self.size_bytes)
            .finish()
    }
}
