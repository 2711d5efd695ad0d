//! The new database, which takes the old one's changes by the ids that they have there.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::report::{Finding, Loss, Repaired, Report};
use crate::clock::Deadline;
use crate::id::SpaceId;
use crate::key::Span;
use crate::manifest::Manifest;
use crate::space::{CONSUMERS, FIRST_USER_SPACE, Settings};
use crate::{Batch, Db, Expiry, Result, Space, SpaceOptions};

const BATCH_BYTES: usize = 256 << 10;
const BATCH_CHANGES: usize = 1000;

pub struct Output<'a> {
    db: &'a Db,
    spaces: BTreeMap<SpaceId, (Space, Settings)>,
    consumers: BTreeSet<Vec<u8>>,
    batch: Batch,
    /// Keys with a deadline up to this have been seen to expire.
    time_floor: u64,
    pub report: Report,
}

impl<'a> Output<'a> {
    pub fn new(db: &'a Db, manifest: &Manifest) -> Result<Self> {
        let (spaces, consumers, batch, report) = Default::default();
        let time_floor = manifest.time_floor;
        let mut output = Self { db, spaces, consumers, batch, time_floor, report };
        for (&id, space) in manifest.spaces.range(FIRST_USER_SPACE..) {
            output.define_space(id, &space.name, space.settings)?;
        }
        Ok(output)
    }

    pub fn define_space(&mut self, id: SpaceId, name: &str, settings: Settings) -> Result<()> {
        let name = self.spaces.get(&id).map_or(name, |(space, _)| space.name()).to_owned();
        // The commit that dropped an earlier space of this name may be lost.
        let namesake =
            self.spaces.iter().find(|(own, (space, _))| **own != id && space.name() == name);
        if let Some((&earlier, _)) = namesake {
            self.drop_space(earlier)?;
        }
        // `keep_newest` waits for the end, since it must not judge a space that is half filled.
        let so_far = Settings { compresses: settings.compresses, ..Settings::default() };
        let space = self.db.space_with(&name, SpaceOptions::from_settings(so_far))?;
        self.spaces.insert(id, (space, settings));
        Ok(())
    }

    pub fn drop_space(&mut self, id: SpaceId) -> Result<()> {
        self.flush()?;
        self.spaces.remove(&id).map_or(Ok(()), |(space, _)| self.db.drop_space(space.name()))
    }

    /// If `value` could not be read the key is deleted, so that no older value shows.
    pub fn put(
        &mut self,
        (id, key): (SpaceId, &[u8]),
        value: Result<Cow<'_, [u8]>>,
        deadline: Deadline,
    ) -> Result<()> {
        match value {
            _ if id == CONSUMERS => drop(self.consumers.insert(key.into())),
            _ if deadline <= self.time_floor => self.delete(id, key)?,
            Ok(value) => {
                self.report.note_write(id, key);
                let expiry = Expiry::from_deadline(deadline);
                self.change(id, |batch, space| batch.put_expiring(space, key, value, expiry))?;
            }
            Err(error) if error.is_damage() => {
                self.delete(id, key)?;
                self.report.lose_key(id, key, error);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    pub fn delete(&mut self, id: SpaceId, key: &[u8]) -> Result<()> {
        if id == CONSUMERS {
            self.consumers.remove(key);
        }
        self.report.note_write(id, key);
        self.change(id, |batch, space| batch.delete(space, key))
    }

    pub fn delete_range(&mut self, id: SpaceId, span: Span<'_>) -> Result<()> {
        self.report.note_range_delete(id, span);
        self.change(id, |batch, space| batch.delete_range(space, span.to_range()))
    }

    /// Deletes the keys in `span` that `is_doomed` picks.
    pub fn delete_some(
        &mut self,
        id: SpaceId,
        span: Span<'_>,
        is_doomed: impl Fn(&[u8]) -> bool,
    ) -> Result<()> {
        self.flush()?;
        let Some((space, _)) = self.spaces.get(&id) else { return Ok(()) };
        let mut keys = space.iter(span.to_range())?.keys_only();
        while let Some((key, _)) = keys.next()? {
            if is_doomed(key) {
                self.delete(id, key)?;
            }
        }
        Ok(())
    }

    fn change(
        &mut self,
        id: SpaceId,
        add: impl FnOnce(&mut Batch, &Space) -> Result<()>,
    ) -> Result<()> {
        if id < FIRST_USER_SPACE {
            return Ok(());
        }
        if !self.spaces.contains_key(&id) {
            self.define_space(id, &format!("unnamed-{}", id.0), Settings::default())?;
        }
        // The batch refuses only what is past a limit, and so was never written by a user.
        if let Err(refusal) = add(&mut self.batch, &self.spaces[&id].0) {
            self.report.lose_commits(format!("a change was left out: {refusal}"));
        }
        let is_full = self.batch.size_bytes() >= BATCH_BYTES || self.batch.len() >= BATCH_CHANGES;
        if is_full { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.db.commit(&self.batch)?;
        self.batch.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<Repaired> {
        self.flush()?;
        for (space, settings) in self.spaces.values() {
            self.db.space_with(space.name(), SpaceOptions::from_settings(*settings))?;
        }
        let name = |id| self.spaces.get(&id).map(|(space, _)| space.name().into());
        let mut findings = self.report.into_findings(name);
        findings.extend(self.consumers.iter().map(|name| Finding {
            loss: Loss::Consumer { name: String::from_utf8_lossy(name).into() },
            cause: "a repaired database numbers its commits anew".into(),
        }));
        Ok(Repaired { findings })
    }
}
