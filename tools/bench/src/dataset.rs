//! Keys and values, computed from a key's number in a few nanoseconds and never stored.

use std::ops::Deref;

/// How many different values there are: few enough to stay in the CPU's cache.
pub const DISTINCT_VALUES: usize = 1 << 16;
/// Scaling leaves so many keys, or fewer if their values reach `MIN_BYTES`.
const MIN_KEYS: usize = 1_000;
const MIN_BYTES: usize = 16 << 20;

/// A key of any type.
pub trait Bytes: Deref<Target = [u8]> {}

impl<T: Deref<Target = [u8]>> Bytes for T {}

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
        let least = (MIN_BYTES / self.value_bytes.max(1)).clamp(2, MIN_KEYS) as u64;
        let keys = ((self.keys as f64 * scale) as u64).max(least).min(self.keys);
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
}

pub struct Key<const WORDS: usize = 4> {
    pub words: [[u8; 8]; WORDS],
    pub len: usize,
}

impl<const WORDS: usize> Deref for Key<WORDS> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.words.as_flattened()[..self.len]
    }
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

    /// Every 32 bytes come twice, so that LZ4 nearly halves a value.
    pub fn compressible(value_bytes: usize) -> Self {
        let once = noise(DISTINCT_VALUES + value_bytes);
        let twice = once.chunks(32).flat_map(|chunk| [chunk, chunk]).flatten();
        Self { noise: twice.copied().take(once.len()).collect(), value_bytes }
    }

    #[inline]
    pub fn of(&self, key: &[u8]) -> &[u8] {
        self.window(mix(ends(key).1))
    }

    #[inline]
    pub fn window(&self, draw: u64) -> &[u8] {
        let start = draw as usize % DISTINCT_VALUES;
        &self.noise[start..start + self.value_bytes]
    }
}

/// A size between two powers of two, each doubling being as likely as any other.
#[inline]
pub fn spread(draw: u64, min: usize, max: usize) -> usize {
    let least = min << ((draw >> 32) as u32 % (max / min).ilog2());
    least + draw as usize % (least + 1)
}

pub fn noise(bytes: usize) -> Vec<u8> {
    (1..).flat_map(|word| mix(word).to_le_bytes()).take(bytes).collect()
}

/// The first and the last eight bytes.
#[inline]
pub fn ends(bytes: &[u8]) -> (u64, u64) {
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
