//! Entries copied ahead of their use, so that their values can be fetched from the log together.

use crate::value::{Extent, Item};

/// A window with more bytes than this takes no more entries, however few it has.
const FULL_BYTES: usize = 64 << 10;

/// Each entry has a note of type `N`.
#[derive(Default)]
pub struct Window<N = ()> {
    bytes: Vec<u8>,
    entries: Vec<(Extent, Item<Extent>, N)>,
}

impl<N: Copy> Window<N> {
    #[inline]
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether it can take another entry, if it should hold at most `limit`.
    #[inline]
    pub fn has_room(&self, limit: usize) -> bool {
        self.len() < limit && self.bytes.len() < FULL_BYTES
    }

    #[inline]
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.entries.clear();
    }

    /// Forgets the first `count` entries, which moves the rest up.
    pub fn drop_first(&mut self, count: usize) {
        self.entries.drain(..count);
        let dropped = self.entries.first().map_or(self.bytes.len(), |(key, ..)| key.start);
        self.bytes.drain(..dropped);
        let moved = |Extent { start, end }| Extent { start: start - dropped, end: end - dropped };
        for (key, item, _) in &mut self.entries {
            (*key, *item) = (moved(*key), item.map(moved));
        }
    }

    #[inline(always)]
    pub fn push(&mut self, key: &[u8], item: Item<&[u8]>, note: N) {
        if self.entries.capacity() == 0 {
            (self.bytes, self.entries) = (Vec::with_capacity(1024), Vec::with_capacity(20));
        }
        let mut copy = |bytes: &[u8]| {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(bytes);
            Extent { start, end: self.bytes.len() }
        };
        let entry = (copy(key), item.map(copy), note);
        self.entries.push(entry);
    }

    #[inline(always)]
    pub fn get(&self, position: usize) -> Option<(&[u8], Item<&[u8]>)> {
        let (key, item, _) = self.entries.get(position)?;
        Some((key.of(&self.bytes), item.map(|bytes| bytes.of(&self.bytes))))
    }

    #[inline(always)]
    pub fn note(&self, position: usize) -> Option<N> {
        self.entries.get(position).map(|&(.., note)| note)
    }

    #[inline(always)]
    pub fn notes(&self) -> impl Iterator<Item = N> {
        self.entries.iter().map(|&(.., note)| note)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], Item<&[u8]>)> {
        (0..self.len()).map_while(|position| self.get(position))
    }
}
