//! Datasets of `hash` keys with one thing changed.

use super::Entries;
use crate::dataset::{Dataset, Key, Values, mix, spread};
use crate::engines::MAX_LMDB_KEY_BYTES;

/// Two sizes of key, so that short ones are not made in room for long ones.
pub const SHORT_KEY_WORDS: usize = 10;
pub const LONG_KEY_WORDS: usize = 125;
const MIN_KEY_BYTES: usize = 4;
const MIN_MIXED_VALUE_BYTES: usize = 8;
const EPOCHS: u64 = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    /// Random keys of this length, from 4 to 1,000.
    KeyBytes(usize),
    /// Random keys, from 4 bytes to the longest that every engine takes.
    MixedKeys,
    /// An 8-byte big-endian counter that counts down.
    Descending,
    /// An 8-byte epoch, which rises as keys are written, and a hash.
    Epochs,
    /// The nth most popular key is picked in proportion to about 1/n.
    Zipf,
    /// Values from 8 bytes up to the dataset's size.
    MixedValues,
    Compressible,
}

impl Variation {
    pub fn max_key_bytes(self) -> usize {
        match self {
            Self::KeyBytes(bytes) => bytes,
            Self::MixedKeys => MAX_LMDB_KEY_BYTES,
            Self::Descending => 8,
            Self::Epochs => 40,
            Self::Zipf | Self::MixedValues | Self::Compressible => 32,
        }
    }
}

/// Keys have room for `WORDS` times eight bytes.
pub struct Varied<const WORDS: usize> {
    dataset: Dataset,
    variation: Variation,
    values: Values,
    /// Where a random key's bytes come from, past its first eight.
    tails: Values,
    log_keys: f64,
}

impl<const WORDS: usize> Varied<WORDS> {
    pub fn new(dataset: Dataset, variation: Variation) -> Self {
        let values = match variation {
            Variation::Compressible => Values::compressible(dataset.value_bytes),
            _ => Values::new(dataset.value_bytes),
        };
        let (tails, log_keys) = (Values::new(WORDS * 8), (dataset.keys as f64).ln_1p());
        Self { dataset, variation, values, tails, log_keys }
    }
}

impl<const WORDS: usize> Entries for Varied<WORDS> {
    type Key = Key<WORDS>;

    fn dataset(&self) -> Dataset {
        self.dataset
    }

    #[inline]
    fn key(&self, number: u64) -> Self::Key {
        let draw = mix(number);
        let mut key = Key { words: [[0; 8]; WORDS], len: self.variation.max_key_bytes() };
        key.words.as_flattened_mut().copy_from_slice(&self.tails.window(draw)[..WORDS * 8]);
        // The first four bytes alone tell keys apart.
        let hash = (u64::from(shuffle(number as u32)) << 32 | draw >> 32).to_be_bytes();
        key.words[0] = hash;
        match self.variation {
            Variation::MixedKeys => {
                key.len = spread(mix(draw), MIN_KEY_BYTES, key.len + 1).min(key.len);
            }
            Variation::Descending => key.words[0] = (!number).to_be_bytes(),
            Variation::Epochs => {
                let epoch = number * EPOCHS / self.dataset.keys;
                (key.words[0], key.words[1]) = (epoch.to_be_bytes(), hash);
            }
            _ => {}
        }
        key
    }

    #[inline]
    fn pick(&self, mut draw: u64) -> Self::Key {
        if self.variation == Variation::Zipf {
            // The logarithm of a key's place is uniform. Each place then stands for a random key.
            draw = (mix(draw) as f64 / u64::MAX as f64 * self.log_keys).exp() as u64;
        }
        self.key(self.dataset.pick_number(draw))
    }

    #[inline]
    fn value(&self, key: &[u8]) -> &[u8] {
        let (first, second) = Self::rank(key);
        let draw = mix(first ^ second);
        let value = self.values.window(draw);
        match self.variation {
            Variation::MixedValues => {
                &value[..spread(mix(draw), MIN_MIXED_VALUE_BYTES, value.len())]
            }
            _ => value,
        }
    }

    /// The first sixteen bytes, padded with zeros.
    #[inline]
    fn rank(key: &[u8]) -> (u64, u64) {
        let word = |bytes: &[u8]| match bytes.first_chunk() {
            Some(word) => u64::from_be_bytes(*word),
            None => bytes.iter().rfold(0, |word, &byte| word >> 8 | u64::from(byte) << 56),
        };
        (word(key), word(key.get(8..).unwrap_or_default()))
    }
}

/// A permutation of the 32-bit numbers that looks random: each step can be undone.
#[inline]
fn shuffle(number: u32) -> u32 {
    (0..3).fold(number, |x, _| (x ^ (x >> 15)).wrapping_mul(0x9e37_79b1))
}
