//! What the workloads write, and expect to read. Each kind is a type, and so has loops of its own:
//! the plain kind pays nothing for the variations.

mod varied;

use anyhow::{Result, ensure};

use crate::dataset::{Bytes, Dataset, Key, Values, ends};
pub use varied::{LONG_KEY_WORDS, SHORT_KEY_WORDS, Variation, Varied};

pub trait Entries: Sync {
    type Key: Bytes;

    fn dataset(&self) -> Dataset;
    /// As `Dataset::key`.
    fn key(&self, number: u64) -> Self::Key;
    /// A stored key, picked by any number.
    fn pick(&self, draw: u64) -> Self::Key;
    fn value(&self, key: &[u8]) -> &[u8];
    /// Sorts as the key does, and differs for each.
    fn rank(key: &[u8]) -> (u64, u64);

    /// Checks a value's length and both its ends, which is cheap enough for a timed loop.
    #[inline]
    fn check(&self, key: &[u8], value: &[u8]) -> Result<()> {
        let expected = self.value(key);
        let right = value.len() == expected.len() && ends(value) == ends(expected);
        ensure!(right, "wrong value for key {}", key.escape_ascii());
        Ok(())
    }

    /// The size of all keys and values.
    fn live_bytes(&self) -> u64 {
        let keys = (0..self.dataset().keys).map(|number| self.key(number));
        keys.map(|key| (key.len() + self.value(&key).len()) as u64).sum()
    }
}

/// A dataset as it is.
pub struct Plain {
    dataset: Dataset,
    values: Values,
}

impl Plain {
    pub fn new(dataset: Dataset) -> Self {
        Self { dataset, values: Values::new(dataset.value_bytes) }
    }
}

impl Entries for Plain {
    type Key = Key;

    #[inline]
    fn dataset(&self) -> Dataset {
        self.dataset
    }

    #[inline]
    fn key(&self, number: u64) -> Key {
        self.dataset.key(number)
    }

    #[inline]
    fn pick(&self, draw: u64) -> Key {
        self.dataset.pick(draw)
    }

    #[inline]
    fn value(&self, key: &[u8]) -> &[u8] {
        self.values.of(key)
    }

    /// Every shape's order is settled by its two ends.
    #[inline]
    fn rank(key: &[u8]) -> (u64, u64) {
        ends(key)
    }
}
