//! Keys and values, computed from a key's number in a few nanoseconds and never stored.

use std::ops::Deref;

use anyhow::{Result, ensure};

/// How many different values there are: few enough to stay in the CPU's cache.
pub const DISTINCT_VALUES: usize = 1 << 16;
const MIN_KEYS: u64 = 1_000;

#[derive(Clone, Copy, PartialEq)]
pub enum KeyShape {
    /// 32 random bytes.
    Hash,
    /// An 8-byte big-endian counter.
    Seq,
    /// 32 bytes such as `tenant-7/orders/by-id/0x3fa91c02`, in random order.
    Text,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Dataset {
    pub keys: u64,
    pub value_bytes: usize,
    pub shape: KeyShape,
}

impl Dataset {
    pub fn scaled(self, scale: f64) -> Self {
        let keys = ((self.keys as f64 * scale) as u64).max(MIN_KEYS).min(self.keys);
        Self { keys, ..self }
    }

    /// Numbers below `self.keys` give the stored keys, and the rest absent ones.
    #[inline]
    pub fn key(&self, number: u64) -> Key {
        let (words, len) = match self.shape {
            KeyShape::Hash => {
                let word = |salt: u64| mix(number ^ (salt << 62)).to_be_bytes();
                ([word(0), word(1), word(2), word(3)], 32)
            }
            KeyShape::Seq => ([number.to_be_bytes(); 4], 8),
            KeyShape::Text => {
                let mut tenant = *b"tenant-0";
                tenant[7] += (mix(number) % 8) as u8;
                // An odd multiplier permutes the 32-bit numbers.
                let id = hex((number as u32).wrapping_mul(0x9e37_79b1));
                ([tenant, *b"/orders/", *b"by-id/0x", id], 32)
            }
        };
        Key { words, len }
    }

    /// A stored key, picked uniformly by any number.
    #[inline]
    pub fn pick(&self, draw: u64) -> Key {
        self.key(self.pick_number(draw))
    }

    /// The number of the key that `pick` gives.
    #[inline]
    pub fn pick_number(&self, draw: u64) -> u64 {
        ((u128::from(mix(draw)) * u128::from(self.keys)) >> 64) as u64
    }

    /// The size of one key and its value.
    pub fn entry_bytes(&self) -> u64 {
        (self.key(0).len() + self.value_bytes) as u64
    }
}

pub struct Key {
    words: [[u8; 8]; 4],
    len: usize,
}

impl Deref for Key {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.words.as_flattened()[..self.len]
    }
}

/// Sorts as the key does, since every shape's order is settled by its two ends.
#[inline]
pub fn rank(key: &[u8]) -> (u64, u64) {
    ends(key)
}

/// Each key's value is a window on one stretch of random bytes.
pub struct Values {
    noise: Vec<u8>,
    value_bytes: usize,
}

impl Values {
    pub fn new(value_bytes: usize) -> Self {
        Self { noise: noise(DISTINCT_VALUES + value_bytes), value_bytes }
    }

    #[inline]
    pub fn of(&self, key: &[u8]) -> &[u8] {
        let start = mix(ends(key).1) as usize % DISTINCT_VALUES;
        &self.noise[start..start + self.value_bytes]
    }

    /// Checks a value's length and both its ends, which is cheap enough for a timed loop.
    #[inline]
    pub fn check(&self, key: &[u8], value: &[u8]) -> Result<()> {
        let expected = self.of(key);
        let right = value.len() == expected.len() && ends(value) == ends(expected);
        ensure!(right, "wrong value for key {}", key.escape_ascii());
        Ok(())
    }
}

pub fn noise(bytes: usize) -> Vec<u8> {
    (1..).flat_map(|word| mix(word).to_le_bytes()).take(bytes).collect()
}

/// The first and the last eight bytes.
#[inline]
fn ends(bytes: &[u8]) -> (u64, u64) {
    let word = |chunk: Option<&[u8; 8]>| chunk.map_or(0, |chunk| u64::from_be_bytes(*chunk));
    (word(bytes.first_chunk()), word(bytes.last_chunk()))
}

/// SplitMix64: a permutation of the 64-bit numbers that looks random.
#[inline]
pub fn mix(number: u64) -> u64 {
    let x = number.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

#[inline]
fn hex(number: u32) -> [u8; 8] {
    std::array::from_fn(|place| b"0123456789abcdef"[(number >> (28 - 4 * place)) as usize % 16])
}
