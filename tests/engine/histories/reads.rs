//! The calls that read.

use std::ops::Range;

use neap::{Iter, Result, Snapshot, View};

use super::client::Client;
use super::history::{Call, Fact, KEYS_PER_SPACE, Key, Value};
use super::store::{key_bytes, key_range, parse_value};

const MAX_HELD: usize = 4;

pub enum Held {
    Snapshot(Snapshot),
    Iterator(Box<Walk>),
}

/// An iterator that has yet to take a step.
pub struct Walk {
    iter: Iter,
    keys: Range<Key>,
    is_reversed: bool,
}

impl Walk {
    fn new(view: &View, keys: Range<Key>, is_reversed: bool) -> Result<Self> {
        let iter = view.iter(key_range(&keys))?;
        Ok(Self { iter: if is_reversed { iter.reverse() } else { iter }, keys, is_reversed })
    }

    /// What each key of the range holds, those that are passed over too.
    fn finish(self) -> Result<Vec<Fact>> {
        let mut entries: Vec<_> = self.iter.into_iter().collect::<Result<_>>()?;
        if !self.is_reversed {
            entries.reverse();
        }
        let fact = |key| {
            let entry = entries.pop_if(|(own, _)| *own == key_bytes(key));
            Fact::Holds(key, entry.map(|(_, bytes)| parse_value(&bytes)))
        };
        let facts = self.keys.map(fact).collect();
        assert!(entries.is_empty(), "an iterator left its range or its order");
        Ok(facts)
    }
}

fn get(view: &View, key: Key) -> Result<Option<Value>> {
    view.get_with(key_bytes(key), parse_value)
}

fn get_many(view: &View, keys: Range<Key>) -> Result<Vec<Fact>> {
    let values = view.get_many(&Vec::from_iter(keys.clone().map(key_bytes)))?;
    let fact =
        |(key, bytes): (Key, &Option<_>)| Fact::Holds(key, bytes.as_deref().map(parse_value));
    Ok(keys.zip(&values).map(fact).collect())
}

impl Client<'_> {
    pub fn get(&mut self) -> Option<()> {
        let key = self.key();
        self.get_key(key).map(drop)
    }

    pub fn get_key(&mut self, key: Key) -> Option<Option<Value>> {
        let space = self.store.space(key);
        self.record(|| get(space, key), |&value| Call::Read(vec![Fact::Holds(key, value)]))
    }

    pub fn contains(&mut self) -> Option<()> {
        let key = self.key();
        self.read(key, |view| Ok(vec![Fact::Exists(key, view.contains(key_bytes(key))?)]))
    }

    pub fn get_many(&mut self) -> Option<()> {
        let keys = self.keys(20);
        self.read_range(keys)
    }

    pub fn read_range(&mut self, keys: Range<Key>) -> Option<()> {
        self.read(keys.start, |view| get_many(view, keys))
    }

    fn read(&mut self, key: Key, read: impl FnOnce(&View) -> Result<Vec<Fact>>) -> Option<()> {
        let space = self.store.space(key);
        self.record(|| read(space), |facts| Call::Read(facts.clone())).map(drop)
    }

    pub fn hold_snapshot(&mut self) -> Option<()> {
        let db = &self.store.db;
        let (event, snapshot) = self.begin(|| db.snapshot())?;
        self.learn(event, [Fact::LastCommit(snapshot.sequence())]);
        self.hold(event, Held::Snapshot(snapshot))
    }

    pub fn hold_iterator(&mut self) -> Option<()> {
        let (keys, is_reversed) = (self.keys(KEYS_PER_SPACE), self.rng.bool());
        let space = self.store.space(keys.start);
        let (event, walk) = self.begin(|| Walk::new(space, keys, is_reversed))?;
        self.hold(event, Held::Iterator(Box::new(walk)))
    }

    fn hold(&mut self, event: usize, held: Held) -> Option<()> {
        self.held.push((event, held));
        if self.held.len() > MAX_HELD { self.read_held() } else { Some(()) }
    }

    /// Reads from a snapshot or an iterator, which may have outlived many generations by now.
    pub fn read_held(&mut self) -> Option<()> {
        let position = self.rng.choice(0..self.held.len())?;
        let (event, held) = self.held.swap_remove(position);
        let (_, facts) = match held {
            Held::Iterator(walk) => self.begin(|| walk.finish())?,
            Held::Snapshot(snapshot) => {
                if self.rng.u8(..4) > 0 {
                    self.held.push((event, Held::Snapshot(snapshot.clone())));
                }
                let (keys, way) = (self.keys(KEYS_PER_SPACE), self.rng.u8(..4));
                let (space, key) = (self.store.space(keys.start), keys.start);
                self.begin(|| {
                    let view = snapshot.view(space)?;
                    match way {
                        0 => Ok(vec![Fact::Holds(key, get(&view, key)?)]),
                        1 => get_many(&view, keys),
                        _ => Walk::new(&view, keys, way == 2)?.finish(),
                    }
                })?
            }
        };
        self.learn(event, facts);
        Some(())
    }
}
