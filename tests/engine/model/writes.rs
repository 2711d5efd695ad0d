//! Operations that change data.

use std::time::Duration;

use neap::{Batch, Compression, ErrorKind, MergeOp, SpaceOptions};

use super::run::Run;
use super::state::{Refused, SpaceModel, Write, custom_merge};
use crate::fixture::{Short, assert_fails};

impl Run {
    pub fn put(&mut self) {
        let write = Write::Put(self.draw.key(), self.draw.value());
        self.write(write);
    }

    pub fn put_expiring(&mut self) {
        let key = self.draw.key();
        let write = self.draw_put_expiring(key);
        self.write(write);
    }

    pub fn merge(&mut self) {
        let (name, key) = (self.space_name(), self.draw.key());
        for _ in 0..self.draw.one_of(&[1, 1, 3]) {
            let write = self.draw_merge(key.clone());
            self.write_to(name, write);
        }
    }

    pub fn delete(&mut self) {
        let write = Write::Delete(self.draw.key());
        self.write(write);
    }

    pub fn delete_range(&mut self) {
        let write = self.draw_range_delete();
        self.write(write);
    }

    pub fn clear(&mut self) {
        let name = self.space_name();
        let (space, model) = self.spaces.get_mut(name).unwrap();
        space.clear().unwrap();
        model.apply(&Write::DeleteRange((..).into()), self.now).unwrap();
        self.sequence += 1;
    }

    /// A few changes of all sorts, which often touch a key or a range that an earlier one did.
    pub fn batch(&mut self) {
        // Only a batch of plain changes is logged as it was built.
        let (mut writes, sorts) = (Vec::new(), self.draw.one_of(&[40, 46, 70]));
        for _ in 0..self.draw.one_of(&[0, 1, 2, 5, 12]) {
            let (name, key) = (self.space_name(), self.draw.key());
            for _ in 0..self.draw.one_of(&[1, 1, 2, 4]) {
                let write = match self.draw.rng.usize(..sorts) {
                    0 => self.draw_range_delete(),
                    1..4 => Write::DeleteRange((&key..=&key).into()),
                    4..12 => Write::Delete(key.clone()),
                    12..40 => Write::Put(key.clone(), self.draw.value()),
                    40..46 => self.draw_put_expiring(key.clone()),
                    _ => self.draw_merge(key.clone()),
                };
                writes.push((name, write));
            }
        }
        self.commit(&writes);
    }

    /// Puts or deletes a stretch of keys, which makes shards grow and shrink.
    pub fn bulk(&mut self) {
        let (name, deletes) = (self.space_name(), self.draw.one_in(4));
        let count = self.draw.one_of(&[20, 100, 600]);
        let keys = self.draw.neighbours(count).into_iter();
        let write =
            |key| if deletes { Write::Delete(key) } else { Write::Put(key, self.draw.value()) };
        let writes: Vec<_> = keys.map(write).map(|write| (name, write)).collect();
        self.commit(&writes);
    }

    pub fn create_space(&mut self) {
        let name = self.draw.one_of(&["a", "ab", "ü/b"]);
        let space = self.db.space(name).unwrap();
        space.set_merge_operator(custom_merge).unwrap();
        let model = self.spaces.remove(name).map(|(_, model)| model).unwrap_or_else(|| {
            self.sequence += 1;
            SpaceModel::default()
        });
        self.spaces.insert(name, (space, model));
    }

    /// Gives some of a space's options. The others stay as they are.
    pub fn configure_space(&mut self) {
        let (name, mut options) = (self.space_name(), SpaceOptions::new());
        let (space, model) = self.spaces.get_mut(name).unwrap();
        let before = model.options();
        if self.draw.has_expiry && self.draw.rng.bool() {
            let ttl_ms = self.draw.one_of(&[None, None, None, Some(40), Some(5000)]);
            model.ttl = ttl_ms.map(Duration::from_millis);
            options = options.ttl(model.ttl);
        }
        if self.draw.rng.bool() {
            model.compression = self.draw.one_of(&[Compression::None, Compression::Lz4]);
            options = options.compression(model.compression);
        }
        self.db.space_with(name, options).unwrap();
        assert_eq!(space.options().unwrap(), model.options());
        self.sequence += u64::from(model.options() != before);
    }

    pub fn drop_space(&mut self) {
        let name = self.space_name();
        let (stale, _) = self.spaces.remove(name).unwrap();
        self.db.drop_space(name).unwrap();
        self.sequence += 1;
        if self.spaces.is_empty() || self.draw.rng.bool() {
            self.create_space();
        }
        assert_fails(stale.get(self.draw.key()), ErrorKind::SpaceDropped);
        assert_fails(stale.put(self.draw.key(), ""), ErrorKind::SpaceDropped);
    }

    /// Wide ones are rare, or the spaces would never grow.
    fn draw_range_delete(&mut self) -> Write {
        let is_wide = self.draw.one_in(8);
        Write::DeleteRange(if is_wide { self.draw.range() } else { self.draw.narrow_range() })
    }

    fn draw_put_expiring(&mut self, key: Vec<u8>) -> Write {
        Write::PutExpiring(key, self.draw.value(), self.draw.expiry(self.now))
    }

    fn draw_merge(&mut self, key: Vec<u8>) -> Write {
        let op = self.draw.one_of(&[MergeOp::Add, MergeOp::Max, MergeOp::Append, MergeOp::Custom]);
        let operand = match op {
            MergeOp::Add | MergeOp::Max => self.draw.rng.u64(..).to_le_bytes().into(),
            _ => self.draw.value(),
        };
        Write::Merge(key, op, operand)
    }

    fn write(&mut self, write: Write) {
        let name = self.space_name();
        self.write_to(name, write);
    }

    pub fn write_to(&mut self, name: &str, write: Write) {
        let (space, model) = self.spaces.get_mut(name).unwrap();
        let outcome = write.commit_alone(space);
        match model.apply(&write, self.now) {
            Ok(merged) => {
                assert_eq!(outcome.unwrap().map(Short), merged.map(Short));
                self.sequence += u64::from(write.as_change().is_some());
            }
            Err(Refused) => drop(assert_fails(outcome, ErrorKind::InvalidArgument)),
        }
    }

    fn commit(&mut self, writes: &[(&'static str, Write)]) {
        let (mut batch, mut changes) = (Batch::new(), Vec::new());
        (0..self.draw.one_of(&[0, 0, 0, 1, 4])).for_each(|_| self.require(&mut batch, true));
        if self.draw.one_in(6) {
            let mut doomed = batch.clone();
            self.require(&mut doomed, false);
            for (name, write) in writes {
                write.add_to(&mut doomed, &self.spaces[name].0).unwrap();
            }
            assert_fails(self.db.commit(&doomed), ErrorKind::Conflict);
        }

        let mut size_bytes = batch.size_bytes();
        for (name, write) in writes {
            let (space, model) = self.spaces.get_mut(name).unwrap();
            if model.apply(write, self.now).is_err() {
                let mut doomed = batch.clone();
                write.add_to(&mut doomed, space).unwrap();
                assert_fails(self.db.commit(&doomed), ErrorKind::InvalidArgument);
                continue;
            }
            write.add_to(&mut batch, space).unwrap();
            if let Some((change, size)) = write.as_change() {
                changes.push((*name, change));
                size_bytes += size;
            }
        }
        assert_eq!((batch.len(), batch.size_bytes()), (changes.len(), size_bytes));
        assert!(batch.changes().map(|(space, change)| (space.name(), change)).eq(changes));

        let sequence = match self.draw.one_in(4) {
            true => self.db.commit_with(&batch, self.draw.durability()),
            false => self.db.commit(&batch),
        };
        self.sequence += u64::from(!batch.is_empty());
        self.check_sequence(sequence.unwrap());
    }
}
