//! Operations that change data.

use neap::{Batch, ErrorKind};

use super::run::Run;
use super::state::{SpaceModel, Write};
use crate::fixture::assert_fails;

impl Run {
    pub fn put(&mut self) {
        let write = Write::Put(self.draw.key(), self.draw.value());
        self.write(write);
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
        model.apply(&Write::DeleteRange((..).into()));
        self.sequence += 1;
    }

    /// A few changes of all sorts, which often touch a key or a range that an earlier one did.
    pub fn batch(&mut self) {
        let mut writes = Vec::new();
        for _ in 0..self.draw.one_of(&[0, 1, 2, 5, 12]) {
            let (name, key) = (self.space_name(), self.draw.key());
            for _ in 0..self.draw.one_of(&[1, 1, 1, 3]) {
                let write = match self.draw.rng.usize(..40) {
                    0 => self.draw_range_delete(),
                    1..4 => Write::DeleteRange((&key..=&key).into()),
                    4..12 => Write::Delete(key.clone()),
                    _ => Write::Put(key.clone(), self.draw.value()),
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
        let model = self.spaces.remove(name).map(|(_, model)| model).unwrap_or_else(|| {
            self.sequence += 1;
            SpaceModel::default()
        });
        self.spaces.insert(name, (space, model));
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

    fn write(&mut self, write: Write) {
        let name = self.space_name();
        let (space, model) = self.spaces.get_mut(name).unwrap();
        write.commit_alone(space).unwrap();
        model.apply(&write);
        self.sequence += u64::from(write.as_change().is_some());
    }

    fn commit(&mut self, writes: &[(&'static str, Write)]) {
        let (mut batch, mut changes, mut size_bytes) = (Batch::new(), Vec::new(), 0);
        for (name, write) in writes {
            let (space, model) = self.spaces.get_mut(name).unwrap();
            write.add_to(&mut batch, space).unwrap();
            model.apply(write);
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
        assert_eq!(sequence.unwrap(), self.sequence);
    }
}
