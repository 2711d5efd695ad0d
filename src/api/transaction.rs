//! Optimistic transactions: a snapshot, and a batch that requires what was read from it.

use std::collections::HashMap;
use std::fmt;

use super::{Batch, Db, Snapshot, Space};
use crate::id::{IdMap, SpaceId};
use crate::{Durability, Expiry, Result};

/// Reads and writes that take effect as if nothing else had run meanwhile, or not at all.
///
/// It takes no locks. Its reads see the moment at which it began, and its own writes. The commit
/// fails with [`Conflict`](crate::ErrorKind::Conflict) if a key that it read no longer holds what
/// it read; run it again then. Dropping it discards its writes.
pub struct Transaction {
    db: Db,
    snapshot: Snapshot,
    batch: Batch,
    /// What it has written or read.
    known: IdMap<SpaceId, HashMap<Vec<u8>, Option<Vec<u8>>>>,
}

impl Transaction {
    pub(super) fn new(db: &Db) -> Result<Self> {
        Ok(Self {
            snapshot: db.snapshot()?,
            db: db.hold(),
            batch: Batch::new(),
            known: IdMap::default(),
        })
    }

    /// The value of `key`.
    pub fn get(&mut self, space: &Space, key: impl AsRef<[u8]>) -> Result<Option<&[u8]>> {
        let key = key.as_ref();
        self.check_space(space)?;
        let known = self.known.entry(space.info.id).or_default();
        if !known.contains_key(key) {
            // A space that is newer than the snapshot was as good as empty then.
            let value = self.snapshot.view(space).map_or(Ok(None), |view| view.get(key))?;
            self.batch.add_condition(space, key, value.as_deref())?;
            known.insert(key.to_vec(), value);
        }
        Ok(known[key].as_deref())
    }

    /// Sets `key` to `value`.
    pub fn put(
        &mut self,
        space: &Space,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
    ) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        self.write(space, key, Some(value), |batch| batch.put(space, key, value))
    }

    /// Sets `key` to `value` until `expiry`. The transaction itself sees it until the commit.
    pub fn put_expiring(
        &mut self,
        space: &Space,
        key: impl AsRef<[u8]>,
        value: impl AsRef<[u8]>,
        expiry: Expiry,
    ) -> Result<()> {
        let (key, value) = (key.as_ref(), value.as_ref());
        self.write(space, key, Some(value), |batch| batch.put_expiring(space, key, value, expiry))
    }

    /// Removes `key`, if it is there.
    pub fn delete(&mut self, space: &Space, key: impl AsRef<[u8]>) -> Result<()> {
        let key = key.as_ref();
        self.write(space, key, None, |batch| batch.delete(space, key))
    }

    /// Applies its writes, and returns the commit's sequence number.
    pub fn commit(self) -> Result<u64> {
        self.db.commit(&self.batch)
    }

    /// As [`commit`](Self::commit), with a durability of its own.
    pub fn commit_with(self, durability: Durability) -> Result<u64> {
        self.db.commit_with(&self.batch, durability)
    }

    fn write(
        &mut self,
        space: &Space,
        key: &[u8],
        value: Option<&[u8]>,
        add: impl FnOnce(&mut Batch) -> Result<()>,
    ) -> Result<()> {
        self.check_space(space)?;
        add(&mut self.batch)?;
        self.known
            .entry(space.info.id)
            .or_default()
            .insert(key.to_vec(), value.map(<[u8]>::to_vec));
        Ok(())
    }

    fn check_space(&self, space: &Space) -> Result<()> {
        self.db.engine().check_open()?;
        self.db.check_owns(&space.db, "the space")
    }
}

impl fmt::Debug for Transaction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction")
            .field("snapshot", &self.snapshot)
            .field("batch", &self.batch)
            .finish()
    }
}
