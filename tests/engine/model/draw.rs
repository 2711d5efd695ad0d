//! Random configurations, keys, values and ranges, which favour the edges.

use std::ops::Range;

use fastrand::Rng;
use neap::internals::Sizes;
use neap::limits::{MAX_KEY_BYTES, MIN_MEMORY_BUDGET_BYTES};
use neap::{Durability, Expiry, KeyRange, Options, ReadMode};

use super::state::Bytes;
use crate::fixture::{NEVER_MS, after, at, noise, prose};

const CHUNK_BYTES: usize = 64 << 10;

pub struct Draw {
    pub rng: Rng,
    /// The keys that most operations use, in order.
    keys: Vec<Vec<u8>>,
    /// One value in this many is near a multiple of `CHUNK_BYTES`.
    values_per_large: usize,
    /// Whether keys may expire. The engine then makes commits of its own, at any time.
    pub has_expiry: bool,
}

impl Draw {
    pub fn new(seed: u64) -> Self {
        let (keys, values_per_large, has_expiry) = Default::default();
        let mut draw = Self { rng: Rng::with_seed(seed), keys, values_per_large, has_expiry };
        draw.has_expiry = !draw.one_in(4);
        draw.values_per_large = draw.one_of(&[40, 400, 4000]);
        let count = draw.one_of(&[30, 300, 1000, 3000]);
        let shapes: Vec<u32> = (0..KEY_SHAPES).map(|_| draw.one_of(&[1, 1, 30])).collect();
        let mut keys = vec![Vec::new(), vec![0], vec![0xFF]];
        for _ in 0..count {
            let shape = draw.weighted(&shapes);
            keys.push(draw.shaped_key(shape));
        }
        if draw.one_in(4) {
            let fill = draw.one_of(&[0, b'k', 0xFF]);
            keys.extend([MAX_KEY_BYTES - 1, MAX_KEY_BYTES].map(|len| vec![fill; len]));
            keys.push([&vec![fill; MAX_KEY_BYTES - 1][..], &[1]].concat());
        }
        keys.sort();
        keys.dedup();
        Self { keys, ..draw }
    }

    pub fn one_in(&mut self, count: usize) -> bool {
        self.rng.usize(..count) == 0
    }

    pub fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// A position in `weights`.
    pub fn weighted(&mut self, weights: &[u32]) -> usize {
        let (target, mut sum) = (self.rng.u32(..weights.iter().sum::<u32>()), 0);
        let reaches = |weight: &u32| {
            sum += weight;
            sum > target
        };
        weights.iter().position(reaches).unwrap()
    }

    pub fn durability(&mut self) -> Durability {
        self.one_of(&[Durability::Synced, Durability::Buffered])
    }

    /// None of this is stored, so each opening of a database may have its own.
    pub fn options(&mut self) -> Options {
        let first_segment_bytes = self.one_of(&[4200, 16 << 10, 128 << 10]);
        let sizes = Sizes {
            bulk_after_bytes: 4 << 10,
            first_segment_bytes,
            segment_bytes: first_segment_bytes * self.one_of(&[2, 8]),
            generation_bytes: self.one_of(&[4 << 10, 32 << 10, 256 << 10, 8 << 20]),
            generation_log_bytes: self.one_of(&[32 << 10, 1 << 20, 1 << 30]),
            shard_bytes: self.one_of(&[256, 1 << 10, 4 << 10, 64 << 10]),
            block_bytes: self.one_of(&[1, 48, 320, 2000]),
            inline_value_bytes: self.one_of(&[0, 16, 128, 256, 256]),
            merge_step_bytes: self.one_of(&[2 << 10, 32 << 10, 1 << 20]),
            index_threads: Some(self.one_of(&[1, 2, 5])),
            tick_ms: self.one_of(&[1, 10, NEVER_MS]),
        };
        Options::new()
            .sizes(sizes)
            .durability(self.durability())
            .read_mode(self.one_of(&[ReadMode::Mapped, ReadMode::Pread]))
            .memory_budget(self.one_of(&[MIN_MEMORY_BUDGET_BYTES, 64 << 20]))
    }

    fn shaped_key(&mut self, shape: usize) -> Vec<u8> {
        let number = self.rng.u64(..2000);
        match shape {
            0 => noise(number as usize, 32),
            1 => number.to_be_bytes().into(),
            2 => format!("user/{}/post/{}", number % 40, number / 40).into(),
            3 => vec![self.one_of(&[0, 0xFF]); self.rng.usize(..40)],
            4 => self.string_of(&[0, 1, 0xFE, 0xFF], 0..7),
            5 => self.string_of(&[0, 0, 0, 0, 0, 1], 4..24),
            6 => noise(0, 300)[..self.rng.usize(..300)].into(),
            _ => {
                let shared = vec![b'p'; self.one_of(&[7, 8, 255, 256, 264, 700])];
                [shared, self.string_of(&[0, b'p', 0xFF], 0..6)].concat()
            }
        }
    }

    fn string_of(&mut self, alphabet: &[u8], len: Range<usize>) -> Vec<u8> {
        (0..self.rng.usize(len)).map(|_| self.one_of(alphabet)).collect()
    }

    pub fn key(&mut self) -> Vec<u8> {
        let position = self.rng.usize(..self.keys.len());
        self.key_near(position)
    }

    /// Up to `count` keys that follow each other.
    pub fn neighbours(&mut self, count: usize) -> Vec<Vec<u8>> {
        let start = self.rng.usize(..self.keys.len());
        self.keys[start..].iter().take(count).cloned().collect()
    }

    /// A usual key, or now and then one just beside it.
    fn key_near(&mut self, position: usize) -> Vec<u8> {
        let mut key = self.keys[position.min(self.keys.len() - 1)].clone();
        match self.rng.usize(..24) {
            0 => drop(key.pop()),
            1 if key.len() < MAX_KEY_BYTES => key.push(self.one_of(&[0, 0xFF])),
            _ => {}
        }
        key
    }

    pub fn value(&mut self) -> Bytes {
        let len = match self.rng.usize(..10) {
            _ if self.one_in(self.values_per_large) => {
                self.one_of(&[1, 1, 2, 3]) * CHUNK_BYTES + self.rng.usize(..3) - 1
            }
            0 => self.rng.usize(..2),
            1 => self.one_of(&[127, 128, 129, 255, 256, 257]),
            2 => self.rng.usize(..1500),
            3 => self.rng.usize(130..400),
            4 => 8,
            _ => self.rng.usize(..40),
        };
        let fill = self.one_of(&[noise, prose]);
        fill(self.rng.usize(..), len).into()
    }

    /// An expiry for a write at `now`, which may have passed already.
    pub fn expiry(&mut self, now: u64) -> Expiry {
        let life_ms = self.one_of(&[0, 1, 2, 10, 100, 3000, 1 << 30]);
        match self.rng.usize(..8) {
            _ if !self.has_expiry => Expiry::Never,
            0 => Expiry::Never,
            1..4 => at(now + life_ms - 1),
            _ => after(life_ms),
        }
    }

    /// A place in or just past a value of `len`.
    pub fn offset(&mut self, len: usize) -> usize {
        let chunk_edge = (self.rng.usize(..=len) / CHUNK_BYTES) * CHUNK_BYTES;
        let anywhere = self.rng.usize(..=len);
        (self.one_of(&[0, len, chunk_edge, anywhere]) + self.rng.usize(..3)).saturating_sub(1)
    }

    /// A range with any sort of bounds, even crossed ones.
    pub fn range(&mut self) -> KeyRange {
        let (a, b) = (self.key(), self.key());
        match self.rng.usize(..10) {
            0 => (..).into(),
            1 => (a..).into(),
            2 => (..a).into(),
            3 => (..=a).into(),
            4 => (a..b).into(),
            5 => (a..=b).into(),
            6 => KeyRange::prefix(&a[..self.rng.usize(..=a.len())]),
            _ => self.narrow_range(),
        }
    }

    pub fn narrow_range(&mut self) -> KeyRange {
        let (start, width) = (self.rng.usize(..self.keys.len()), self.one_of(&[0, 1, 3, 10, 40]));
        let (a, b) = (self.key_near(start), self.key_near(start + width));
        if self.rng.bool() { (a..b).into() } else { (a..=b).into() }
    }
}

/// How many sorts of key `shaped_key` makes.
const KEY_SHAPES: usize = 8;
