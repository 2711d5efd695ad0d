//! What a database holds, and random changes to it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use fastrand::Rng;
use neap::{Batch, Db, Expiry, Result, SpaceOptions};
use twox_hash::XxHash3_64;

use crate::fixture::{at, key, noise, prose};

const KEYS: usize = 120;
const NEVER: u64 = u64::MAX;

/// For each key of each space, the hash of its value and its deadline.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents(pub BTreeMap<String, BTreeMap<usize, (u64, u64)>>);

pub struct Change {
    space: String,
    key: usize,
    action: Action,
}

enum Action {
    Put(Vec<u8>, u64),
    Delete,
    DeleteUpTo(usize),
}

impl Change {
    pub fn zeros(space: &str, key: usize, len: usize) -> Self {
        Self { space: space.into(), key, action: Action::Put(vec![0; len], NEVER) }
    }
}

impl Contents {
    /// Reads every key both by a scan and by a lookup.
    pub fn of(db: &Db) -> Result<Self> {
        let mut contents = Self::default();
        for name in db.space_names()? {
            let space = db.space_with(&name, SpaceOptions::new().create(false))?;
            let (mut iter, entries) = (space.iter(..)?, contents.0.entry(name).or_default());
            while let Some((key, value)) = iter.next()? {
                let deadline = match space.expiry(key)?.expect("a lookup finds what a scan does") {
                    Expiry::At(time) => {
                        time.duration_since(SystemTime::UNIX_EPOCH).unwrap().as_millis() as u64
                    }
                    _ => NEVER,
                };
                let number = str::from_utf8(&key[4..]).unwrap().parse().unwrap();
                entries.insert(number, (XxHash3_64::oneshot(value), deadline));
            }
        }
        Ok(contents)
    }

    /// Without the keys that have expired by `now`.
    pub fn at(&self, now: u64) -> Self {
        let mut contents = self.clone();
        for entries in contents.0.values_mut() {
            entries.retain(|_, (_, deadline)| *deadline > now);
        }
        contents
    }

    pub fn after(&self, changes: &[Change]) -> Self {
        let mut contents = self.clone();
        for Change { space, key, action } in changes {
            let entries = contents.0.get_mut(space).unwrap();
            match action {
                Action::Put(value, deadline) => {
                    entries.insert(*key, (XxHash3_64::oneshot(value), *deadline));
                }
                Action::Delete => drop(entries.remove(key)),
                Action::DeleteUpTo(end) => entries.retain(|own, _| !(key..end).contains(&own)),
            }
        }
        contents
    }

    /// The changes of one commit to its spaces, of which there must be some.
    pub fn draw_changes(&self, now: u64, rng: &mut Rng) -> Vec<Change> {
        let count = if rng.u8(..4) == 0 { rng.usize(2..20) } else { 1 };
        let mut change = || {
            let (space, key) = (rng.choice(self.0.keys()).unwrap().clone(), rng.usize(..KEYS));
            let len = [0, 20, 128, 300, 300, 700, 1500, 1500][rng.usize(..8)];
            let len = if rng.u16(..300) == 0 { 70_000 } else { rng.usize(len / 2..=len) };
            let action = match rng.u8(..40) {
                0 => Action::DeleteUpTo(key + rng.usize(1..KEYS / 2)),
                1..8 => Action::Delete,
                8..12 => Action::Put(noise(rng.usize(..), len), now + rng.u64(1..2000)),
                // A value of zeros can look whole although it was never written.
                12 => Action::Put(vec![0; len], NEVER),
                13..20 => Action::Put(prose(rng.usize(..), len), NEVER),
                _ => Action::Put(noise(rng.usize(..), len), NEVER),
            };
            Change { space, key, action }
        };
        (0..count).map(|_| change()).collect()
    }
}

pub fn batch_of(db: &Db, changes: &[Change]) -> Result<Batch> {
    let mut batch = Batch::new();
    for Change { space, key: number, action } in changes {
        let space = &db.space_with(space, SpaceOptions::new().create(false))?;
        match action {
            Action::Put(value, NEVER) => batch.put(space, key(*number), value),
            Action::Put(value, deadline) => {
                batch.put_expiring(space, key(*number), value, at(*deadline))
            }
            Action::Delete => batch.delete(space, key(*number)),
            Action::DeleteUpTo(end) => batch.delete_range(space, key(*number)..key(*end)),
        }?;
    }
    Ok(batch)
}
