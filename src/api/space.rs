//! A key space, and the writes that need no batch.

use std::ops::Deref;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Batch, Db, MergeOp, View, merge};
use crate::log::{self, Commit, Op};
use crate::metrics::Call;
use crate::space::SpaceInfo;
use crate::striped::Striped;
use crate::{Candidate, ErrorKind, Expiry, KeyRange, Result, SpaceOptions, Usage, Verdict, limits};

/// A named, ordered map from byte keys to byte values.
///
/// Its reads are those of [`View`], and see every write that has returned.
#[derive(Clone, Debug)]
pub struct Space(pub(super) View);

impl Space {
    pub(super) fn new(db: Db, info: Arc<SpaceInfo>) -> Self {
        Self(View { db, id: info.id, info: Striped::new(info), snapshot: None })
    }

    /// A clone that is cheap to make and drop while other threads do the same.
    #[inline]
    pub(super) fn hold(&self) -> Self {
        Self(View { db: self.db.hold(), id: self.id, info: self.info.hold(), snapshot: None })
    }

    /// Sets `key` to `value`. It expires if the space has a [`ttl`](SpaceOptions::ttl).
    pub fn put(&self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        self.put_bytes(key.as_ref(), value.as_ref(), self.info.default_expiry())
    }

    /// Sets `key` to `value` until `expiry`. From then on the key is absent.
    pub fn put_expiring(
        &self,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
        expiry: Expiry,
    ) -> Result<()> {
        self.put_bytes(key.as_ref(), value.as_ref(), expiry)
    }

    fn put_bytes(&self, key: &[u8], value: &[u8], expiry: Expiry) -> Result<()> {
        limits::check_key(key)?;
        limits::check_value(value)?;
        let deadline = self.db.engine().clock.deadline(expiry);
        self.info.encode_put(key, value, deadline, |op, bytes| self.write(Call::Put, op, bytes))
    }

    /// Combines `operand` with the value of `key`, atomically, and returns the new value.
    pub fn merge(
        &self,
        key: impl AsRef<[u8]>,
        op: MergeOp,
        operand: impl AsRef<[u8]>,
    ) -> Result<Vec<u8>> {
        let (key, operand, engine, space) =
            (key.as_ref(), operand.as_ref(), self.db.engine(), &**self.info);
        op.check(key, operand)?;
        let mut result = Vec::new();
        space.counters.call(Call::Merge, |_| {
            engine.warm([(space.id, key)].into_iter())?;
            engine.commit_computed([space], engine.durability, |head, draft| {
                let deadline;
                (result, deadline) =
                    op.apply((head, space), key, merge::current(head, space, key)?, operand)?;
                space.encode_put(key, &result, deadline, |op, bytes| {
                    draft.push(space.id, op, bytes)
                });
                Ok(())
            })
        })?;
        Ok(result)
    }

    /// If `key` holds `expected`, sets it to `new`, atomically. `None` is an absent key. Returns
    /// whether it did.
    pub fn compare_and_swap(
        &self,
        key: impl AsRef<[u8]>,
        expected: Option<&[u8]>,
        new: Option<&[u8]>,
    ) -> Result<bool> {
        let (key, mut batch) = (key.as_ref(), Batch::new());
        batch.add_condition(self, key, expected)?;
        match new {
            Some(value) => batch.put(self, key, value)?,
            None => batch.delete(self, key)?,
        }
        match self.db.commit(&batch) {
            Err(error) if error.kind() == ErrorKind::Conflict => Ok(false),
            result => result.map(|_| true),
        }
    }

    /// Removes `key`, if it is there.
    pub fn delete(&self, key: impl AsRef<[u8]>) -> Result<()> {
        limits::check_key(key.as_ref())?;
        self.write(Call::Delete, Op::Delete(key.as_ref()), &[])
    }

    /// Removes every key in `range`, in a time that does not depend on their number.
    pub fn delete_range(&self, range: impl Into<KeyRange>) -> Result<()> {
        match Op::delete_range(range.into().span())? {
            Some(op) => self.write(Call::DeleteRange, op, &[]),
            None => self.db.engine().last_visible().and_then(|_| self.check_exists()),
        }
    }

    /// Removes every key.
    pub fn clear(&self) -> Result<()> {
        self.delete_range(..)
    }

    /// Sets what [`MergeOp::Custom`] does, for all handles, until the database closes.
    ///
    /// `operator` gets the key, its value if it has one, and the operand. It returns the new value,
    /// or `None` to refuse the commit. It runs under the commit lock and may run more than once for
    /// one merge, so it should be quick and have no effects. It may read, but not write.
    pub fn set_merge_operator(
        &self,
        operator: impl Fn(&[u8], Option<&[u8]>, &[u8]) -> Option<Vec<u8>> + Send + Sync + 'static,
    ) -> Result<()> {
        self.check_exists()?;
        let _old = self.info.merge_operator.lock().replace(Arc::new(operator));
        // A close or a drop may just have let go of the callbacks.
        self.check_exists().inspect_err(|_| self.info.forget_callbacks())
    }

    /// Sets the space's filter, until the database closes.
    ///
    /// From time to time, and in [`Db::reclaim`], `filter` is shown all the space's keys in order,
    /// on one thread at a time, and says which to drop. It may read, but not write.
    pub fn set_filter(
        &self,
        filter: impl Fn(&mut Candidate<'_>) -> Verdict + Send + Sync + 'static,
    ) -> Result<()> {
        self.check_exists()?;
        self.db.engine().set_filter(&self.info, Some(Arc::new(filter)))?;
        self.check_exists().inspect_err(|_| self.info.forget_callbacks())
    }

    /// Removes the space's filter. It is not called after this returns.
    pub fn remove_filter(&self) -> Result<()> {
        self.db.engine().set_filter(&self.info, None)
    }

    /// Its stored options.
    pub fn options(&self) -> Result<SpaceOptions> {
        self.read(|_| Ok(SpaceOptions::from_settings(self.info.settings())))
    }

    /// Its share of the database's files.
    pub fn usage(&self) -> Result<Usage> {
        self.check_exists()?;
        Ok(self.db.engine().usage()?.remove(&self.id).unwrap_or_default())
    }

    fn check_exists(&self) -> Result<()> {
        self.read(|_| Ok(()))
    }

    fn write(&self, call: Call, op: Op<'_>, value: &[u8]) -> Result<()> {
        let engine = self.db.engine();
        self.info.counters.call(call, |_| {
            engine.peek(|version| version.prefetch_write(self.id, op));
            let (mut table, mut sums) = (SmallVec::<u8, 512>::new(), SmallVec::<u32, 16>::new());
            op.encode(self.id, &mut table);
            log::value::sums(value).for_each(|sum| sums.push(sum));
            let lens = [value.len() as u32];
            let commit = Commit::new((&table, 1), value, &lens, &sums);
            engine.commit(&commit, [&**self.info], engine.durability).map(drop)
        })
    }
}

impl Deref for Space {
    type Target = View;

    #[inline]
    fn deref(&self) -> &View {
        &self.0
    }
}
