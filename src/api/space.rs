//! A key space, and the writes that need no batch.

use std::ops::Deref;

use smallvec::SmallVec;

use super::{Db, View};
use crate::id::SpaceId;
use crate::log::{self, Commit, Op};
use crate::metrics::Call;
use crate::{KeyRange, Result, limits};

/// A named, ordered map from byte keys to byte values.
///
/// Its reads are those of [`View`], and see every write that has returned.
#[derive(Clone, Debug)]
pub struct Space(View);

impl Space {
    pub(super) fn new(db: Db, id: SpaceId, name: &str) -> Self {
        Self(View { db, id, name: name.into(), moment: None })
    }

    /// Sets `key` to `value`.
    pub fn put(&self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        limits::check_key(key)?;
        limits::check_value(value)?;
        self.write(Call::Put, Op::Put { key, value_len: value.len() }, value)
    }

    /// Removes `key`, if it is there.
    pub fn delete(&self, key: impl AsRef<[u8]>) -> Result<()> {
        limits::check_key(key.as_ref())?;
        self.write(Call::Delete, Op::Delete { key: key.as_ref() }, &[])
    }

    /// Removes every key in `range`, in a time that does not depend on their number.
    pub fn delete_range(&self, range: impl Into<KeyRange>) -> Result<()> {
        match Op::delete_range(range.into().span())? {
            Some(op) => self.write(Call::DeleteRange, op, &[]),
            None => self.db.engine().last_visible().and_then(|_| self.read(|_| Ok(()))),
        }
    }

    /// Removes every key.
    pub fn clear(&self) -> Result<()> {
        self.delete_range(..)
    }

    fn write(&self, call: Call, op: Op<'_>, value: &[u8]) -> Result<()> {
        let engine = self.db.engine();
        engine.metrics.call(call, |tally| {
            let (mut table, mut sums) =
                (SmallVec::<[u8; 512]>::new(), SmallVec::<[u32; 16]>::new());
            op.encode(self.id, &mut table);
            log::value::sums(value).for_each(|sum| sums.push(sum));
            let lens = [value.len() as u32];
            let commit = Commit::new((&table, 1), value, &lens, &sums);
            engine.commit(&commit, [self.target()].into_iter(), engine.durability, tally).map(drop)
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
