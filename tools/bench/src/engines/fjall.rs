//! fjall, built without compression.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use fjall::config::PinningPolicy;
use fjall::{Database, Guard, Keyspace, KeyspaceCreateOptions, PersistMode, Readable};

use super::{CACHE_BYTES, Client, Durability, Engine, Feature, MEMTABLE_BYTES, copy_out};
use crate::dataset::Bytes;

const QUIET_TIME: Duration = Duration::from_millis(200);

pub struct Fjall {
    keyspace: Keyspace,
    db: Database,
    durability: Durability,
}

impl Fjall {
    fn finish_write(&self) -> Result<()> {
        match self.durability {
            Durability::Buffered => Ok(()),
            Durability::Synced => self.sync(),
        }
    }
}

impl Engine for Fjall {
    type Client<'db> = &'db Self;

    fn open_with(dir: &Path, durability: Durability, feature: Option<Feature>) -> Result<Self> {
        ensure!(feature.is_none(), "fjall is not measured with {feature:?}");
        let db = Database::builder(dir).cache_size(CACHE_BYTES as u64).open()?;
        let keyspace = db.keyspace("bench", || {
            KeyspaceCreateOptions::default()
                .max_memtable_size(MEMTABLE_BYTES as u64)
                .filter_block_pinning_policy(PinningPolicy::all(true))
                .index_block_pinning_policy(PinningPolicy::all(true))
        })?;
        Ok(Self { keyspace, db, durability })
    }

    fn client(&self) -> Result<&Self> {
        Ok(self)
    }

    fn sync(&self) -> Result<()> {
        Ok(self.db.persist(PersistMode::SyncData)?)
    }

    /// fjall has no call that waits for compactions, so this waits for a spell without any.
    fn settle(&self) -> Result<()> {
        self.keyspace.rotate_memtable_and_wait()?;
        loop {
            let completed = self.db.compactions_completed();
            thread::sleep(QUIET_TIME);
            if self.db.active_compactions() == 0 && self.db.compactions_completed() == completed {
                return Ok(());
            }
        }
    }
}

impl Client for &Fjall {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.keyspace.insert(key, value)?;
        self.finish_write()
    }

    fn put_batch<'v>(
        &mut self,
        entries: impl Iterator<Item = (impl Bytes, &'v [u8])>,
    ) -> Result<()> {
        let mut batch = self.db.batch();
        for (key, value) in entries {
            batch.insert(&self.keyspace, &*key, value);
        }
        batch.commit()?;
        self.finish_write()
    }

    fn get(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>> {
        let value = self.keyspace.get(key)?;
        value.map(|value| copy_out(&value, buffer)).transpose()
    }

    fn get_in_snapshot(&mut self, key: &[u8], buffer: &mut [u8]) -> Result<Option<usize>> {
        let value = self.db.snapshot().get(&self.keyspace, key)?;
        value.map(|value| copy_out(&value, buffer)).transpose()
    }

    fn exists(&mut self, key: &[u8]) -> Result<bool> {
        Ok(self.keyspace.contains_key(key)?)
    }

    fn scan<const BACK: bool>(
        &mut self,
        start: &[u8],
        count: usize,
        mut visit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let each = |entry: Guard| {
            let (key, value) = entry.into_inner()?;
            visit(&key, &value)
        };
        if BACK {
            self.keyspace.range(..=start).rev().take(count).try_for_each(each)
        } else {
            self.keyspace.range(start..).take(count).try_for_each(each)
        }
    }
}
