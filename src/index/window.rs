//! Entries copied ahead of their use, so that their values can be fetched from the log together.

use crate::value::{Extent, Item, Value};

/// A window with more bytes than this takes no more entries, however few it has.
const FULL_BYTES: usize = 64 << 10;

pub struct Window {
    bytes: Vec<u8>,
    entries: Vec<(Extent, Item<Extent>)>,
}

impl Window {
    pub fn new() -> Self {
        Self { bytes: Vec::with_capacity(2048), entries: Vec::with_capacity(16) }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it can take another entry, if it should hold at most `limit`.
    #[inline]
    pub fn has_room(&self, limit: usize) -> bool {
        self.len() < limit && self.bytes.len() < FULL_BYTES
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
    }

    #[inline(always)]
    pub fn push(&mut self, key: &[u8], item: Item<&[u8]>) {
        let mut copy = |bytes: &[u8]| {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(bytes);
            Extent { start, end: self.bytes.len() }
        };
        let entry = (copy(key), item.map(copy));
        self.entries.push(entry);
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> Option<(&[u8], Item<&[u8]>)> {
        let (key, item) = self.entries.get(position)?;
        Some((key.of(&self.bytes), item.map(|bytes| bytes.of(&self.bytes))))
    }

    /// The key and the value at `position`, if the value is here too.
    #[inline(always)]
    pub fn get_inline(&self, position: usize) -> Option<(&[u8], &[u8])> {
        match self.entries.get(position)? {
            (key, Item { value: Value::Inline(value), .. }) => {
                Some((key.of(&self.bytes), value.of(&self.bytes)))
            }
            _ => None,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], Item<&[u8]>)> {
        (0..self.len()).map_while(|position| self.get(position))
    }
}
