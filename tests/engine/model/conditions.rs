//! Writes that depend on what keys hold.

use std::collections::BTreeMap;

use neap::{Batch, ErrorKind};

use super::run::Run;
use super::state::{Bytes, Write};
use crate::fixture::{Short, assert_fails};

impl Run {
    /// Adds a condition to `batch` that `holds` now, or that just fails to.
    pub fn require(&mut self, batch: &mut Batch, holds: bool) {
        let (name, key) = (self.space_name(), self.draw.key());
        let value = self.guess(name, &key, holds);
        let (space, _) = &self.spaces[name];
        match value {
            Some(value) => batch.require(space, key, value).unwrap(),
            None => batch.require_absent(space, key).unwrap(),
        }
    }

    pub fn compare_and_swap(&mut self) {
        let (name, key, is_right) = (self.space_name(), self.draw.key(), self.draw.rng.bool());
        let expected = self.guess(name, &key, is_right);
        let new = (!self.draw.one_in(4)).then(|| self.draw.value());
        let (space, model) = self.spaces.get_mut(name).unwrap();
        let swapped = space.compare_and_swap(&key, expected.as_deref(), new.as_deref());
        assert_eq!(swapped.unwrap(), is_right);
        if is_right {
            let write = new.map_or(Write::Delete(key.clone()), |value| Write::Put(key, value));
            model.apply(&write, self.now).unwrap();
            self.sequence += 1;
        }
    }

    /// A transaction on a few keys, which other writes and the clock may overtake.
    pub fn transaction(&mut self) {
        let count = self.draw.rng.usize(1..5);
        let keys: Vec<_> = (0..count).map(|_| (self.space_name(), self.draw.key())).collect();
        let at_start: BTreeMap<_, _> = keys.iter().map(|id| (id, self.value_of(id))).collect();
        let mut transaction = self.db.transaction().unwrap();
        let (mut own, mut read, mut writes) = (BTreeMap::new(), Vec::new(), Vec::new());
        for _ in 0..self.draw.rng.usize(..12) {
            let id @ (name, key) = self.draw.rng.choice(&keys).unwrap();
            let (space, value) = (&self.spaces[name].0, self.draw.value());
            match self.draw.rng.usize(..12) {
                0 => self.write_to(name, Write::Put(key.clone(), value)),
                1 => self.write_to(name, Write::Delete(key.clone())),
                2 => self.pass_time(),
                3 => {
                    transaction.delete(space, key).unwrap();
                    own.insert(id, None);
                    writes.push((name, Write::Delete(key.clone())));
                }
                4 => {
                    let expiry = self.draw.expiry(self.now);
                    transaction.put_expiring(space, key, &value, expiry).unwrap();
                    own.insert(id, Some(value.clone()));
                    writes.push((name, Write::PutExpiring(key.clone(), value, expiry)));
                }
                5 | 6 => {
                    transaction.put(space, key, &value).unwrap();
                    own.insert(id, Some(value.clone()));
                    writes.push((name, Write::Put(key.clone(), value)));
                }
                _ => {
                    read.extend((!own.contains_key(id)).then_some(id));
                    let expected = own.get(id).unwrap_or(&at_start[id]).as_deref();
                    let found = transaction.get(space, key).unwrap();
                    assert_eq!(found.map(Short), expected.map(Short));
                }
            }
        }

        if read.iter().any(|id| self.value_of(id) != at_start[id]) {
            assert_fails(transaction.commit(), ErrorKind::Conflict);
        } else if !self.draw.one_in(10) {
            self.sequence += u64::from(!writes.is_empty());
            self.check_sequence(transaction.commit().unwrap());
            for (name, write) in writes {
                self.spaces.get_mut(name).unwrap().1.apply(&write, self.now).unwrap();
            }
        }
    }

    fn value_of(&self, (name, key): &(&str, Vec<u8>)) -> Option<Bytes> {
        self.spaces[name].1.map.get(&key[..]).cloned()
    }

    /// What `key` holds, or else something close to that.
    fn guess(&mut self, name: &str, key: &[u8], is_right: bool) -> Option<Vec<u8>> {
        let value = self.spaces[name].1.get(key).map(<[u8]>::to_vec);
        if is_right {
            return value;
        }
        let Some(mut value) = value else { return Some(Vec::new()) };
        match (value.last_mut(), self.draw.rng.usize(..3)) {
            (_, 0) => return None,
            (Some(last), 1) => *last ^= 1,
            _ => value.push(0),
        }
        Some(value)
    }
}
