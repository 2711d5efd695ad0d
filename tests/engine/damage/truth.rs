//! Random work on a database, and a record of what it must hold afterwards.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use fastrand::Rng;
use neap::internals::JobKind;
use neap::{Batch, Db, Expiry, FeedChange, Options, Space, SpaceOptions};

use crate::fixture::{Clock, at, deadline, key, never_idle, noise, prose};
use crate::power::disk::SimulatedDisk;

pub const KEYS: usize = 150;
const SPACES: [(&str, &str); 3] = [
    ("plain", "ttl=none,compression=none,keep_newest=all"),
    ("packed", "ttl=none,compression=lz4,keep_newest=all"),
    ("brief", "ttl=1d,compression=lz4,keep_newest=all"),
];

#[derive(Clone, PartialEq)]
pub struct Stored {
    pub value: Rc<[u8]>,
    pub expiry: Expiry,
}

/// What a commit did to a space.
#[derive(Clone)]
pub enum Change {
    Put(Vec<u8>, Stored),
    Delete(Vec<u8>),
    DeleteRange(Vec<u8>, Vec<u8>),
    Define,
    Drop,
}

#[derive(Clone)]
pub struct Truth {
    now_ms: u64,
    /// The clock of the last opening. A copy of the truth gets its own when it opens.
    clock: RefCell<Clock>,
    /// Each key's last put, with the number of its commit.
    spaces: BTreeMap<&'static str, BTreeMap<Vec<u8>, (Stored, u64)>>,
    pub consumers: BTreeMap<String, u64>,
    pub changes: Vec<(u64, &'static str, Change)>,
    /// Puts from this commit on were made after the damage.
    first_safe_commit: u64,
    /// Whether a consumer keeps the log from its start, so that repair can draw on all of it.
    keeps_whole_log: bool,
}

impl Truth {
    pub fn new(rng: &mut Rng) -> Self {
        let (spaces, consumers, changes) = Default::default();
        Self {
            now_ms: Clock::START_MS,
            clock: Clock::new().into(),
            spaces,
            consumers,
            changes,
            first_safe_commit: u64::MAX,
            keeps_whole_log: rng.u8(..4) == 0,
        }
    }

    pub fn options(&self, disk: &SimulatedDisk) -> Options {
        let clock = Clock::new();
        clock.advance(self.now_ms - Clock::START_MS);
        self.clock.replace(clock.clone());
        clock.drive(never_idle().stepped().disk(Arc::new(disk.clone())))
    }

    pub fn space_names(&self) -> Vec<&'static str> {
        self.spaces.keys().copied().collect()
    }

    pub fn space_options(name: &str) -> SpaceOptions {
        SPACES.iter().find(|(own, _)| *own == name).unwrap().1.parse().unwrap()
    }

    pub fn get(&self, space: &str, key: &[u8]) -> Option<&Stored> {
        let (stored, _) = self.spaces.get(space)?.get(key)?;
        deadline(stored.expiry, 0).is_none_or(|due| due > self.now_ms).then_some(stored)
    }

    /// Everything that was ever put under `key`, in any space.
    pub fn puts_of<'a>(&'a self, key: &'a [u8]) -> impl Iterator<Item = &'a Stored> {
        self.changes.iter().filter_map(move |(_, _, change)| match change {
            Change::Put(own, stored) if own == key => Some(stored),
            _ => None,
        })
    }

    pub fn vouch_for_later_puts(&mut self) {
        self.first_safe_commit = self.changes.last().map_or(0, |(sequence, ..)| sequence + 1);
    }

    /// Whether no damage can excuse a failure to get `key`.
    pub fn vouches_for(&self, space: &str, key: &[u8]) -> bool {
        self.get(space, key).is_some() && self.spaces[space][key].1 >= self.first_safe_commit
    }

    /// Does one thing, which must succeed however damaged the database is.
    pub fn step(&mut self, db: &Db, rng: &mut Rng) {
        if self.keeps_whole_log {
            self.follow(db, "archive");
        }
        let name = SPACES[[0, 0, 0, 1, 1, 2][rng.usize(..6)]].0;
        let space = db.space_with(name, Self::space_options(name)).unwrap();
        if !self.spaces.contains_key(name) {
            self.record(last_commit(db), name, Change::Define);
        }
        match rng.u8(..100) {
            0 => db.reclaim().unwrap(),
            1..4 => db.checkpoint().unwrap(),
            4..7 => db.step([JobKind::Index, JobKind::Expiry, JobKind::Log][rng.usize(..3)]),
            7..10 => {
                self.now_ms += 10;
                self.clock.borrow().advance(10);
            }
            10 if name != "plain" => {
                db.drop_space(name).unwrap();
                self.record(last_commit(db), name, Change::Drop);
            }
            11 => self.follow(db, ["early", "late"][rng.usize(..2)]),
            12..15 if self.consumers.contains_key("late") => {
                let last = last_commit(db);
                db.consumer("late").unwrap().acknowledge(last).unwrap();
                self.consumers.insert("late".into(), last);
            }
            _ => self.commit(db, (name, &space), rng),
        }
    }

    fn follow(&mut self, db: &Db, name: &str) {
        self.consumers.entry(name.into()).or_insert_with(|| db.consumer(name).unwrap().position());
    }

    fn commit(&mut self, db: &Db, (name, space): (&'static str, &Space), rng: &mut Rng) {
        let changes: Vec<_> = (0..[1, 1, 2, 8][rng.usize(..4)]).map(|_| self.draw(rng)).collect();
        let mut batch = Batch::new();
        for change in &changes {
            match change {
                Change::Put(key, put) => batch.put_expiring(space, key, &put.value, put.expiry),
                Change::Delete(key) => batch.delete(space, key),
                Change::DeleteRange(lower, upper) => batch.delete_range(space, lower..upper),
                Change::Define | Change::Drop => unreachable!(),
            }
            .unwrap();
        }
        let sequence = db.commit(&batch).unwrap();
        changes.into_iter().for_each(|change| self.record(sequence, name, change));
    }

    fn draw(&self, rng: &mut Rng) -> Change {
        let number = rng.usize(..KEYS);
        let len = match rng.u16(..500) {
            0..50 => return Change::Delete(key(number)),
            50..60 => return Change::DeleteRange(key(number), key(number + rng.usize(1..25))),
            60..62 => rng.usize(65_000..200_000),
            62..250 => rng.usize(129..900),
            _ => rng.usize(..=128),
        };
        let value = [noise, prose][rng.usize(..2)](rng.usize(..), len).into();
        let expiry =
            if rng.u8(..4) == 0 { at(self.now_ms + rng.u64(1..200)) } else { Expiry::Never };
        Change::Put(key(number), Stored { value, expiry })
    }

    fn record(&mut self, sequence: u64, name: &'static str, change: Change) {
        let space = self.spaces.entry(name).or_default();
        match &change {
            Change::Put(key, stored) => drop(space.insert(key.clone(), (stored.clone(), sequence))),
            Change::Delete(key) => drop(space.remove(key)),
            Change::DeleteRange(lower, upper) => space.retain(|key, _| key < lower || key >= upper),
            Change::Define => {}
            Change::Drop => drop(self.spaces.remove(name)),
        }
        self.changes.push((sequence, name, change));
    }
}

fn last_commit(db: &Db) -> u64 {
    db.commit(&Batch::new()).unwrap()
}

impl Change {
    /// As the feed shows it.
    pub fn in_feed(&self, space: &str) -> FeedChange<'_> {
        match self {
            Self::Put(key, put) => FeedChange::Put { key, value: &put.value, expiry: put.expiry },
            Self::Delete(key) => FeedChange::Delete { key },
            Self::DeleteRange(lower, upper) => {
                FeedChange::DeleteRange { lower, upper: Some(upper) }
            }
            Self::Define => FeedChange::SpaceDefined { options: Truth::space_options(space) },
            Self::Drop => FeedChange::SpaceDropped,
        }
    }
}
