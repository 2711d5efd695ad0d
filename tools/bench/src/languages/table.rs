//! The file of keys and values that every program reads, and the answers that they must give.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::dataset::{DISTINCT_VALUES, Dataset, noise};
use crate::workloads::{BATCH_PUTS, SCAN_VALUES};

type Key = [u8; 32];

/// Two threads each take half of a command's keys, in whole batches.
const COUNT_STEP: usize = 2 * BATCH_PUTS as usize;
const CHECKED_KEYS: usize = 10_000;
/// What a turn reads at full scale, in about 100 ms. That is long beside the start of a thread.
const GETS_PER_TURN: f64 = 240_000.0;
const SCANS_PER_TURN: f64 = 8_000.0;
/// The table has this many turns' worth of keys to get and of ranges to scan.
const TURNS_DRAWN: usize = 8;

/// Some of the table's keys, and the answer to a command on them.
pub struct Work {
    pub keys: Range<usize>,
    pub operations: usize,
    pub digest: u64,
}

pub struct Table {
    pub path: PathBuf,
    pub value_bytes: usize,
    /// The digest of each value, in the order written.
    stored: Vec<u64>,
    /// The same for each key to get, and then for each range to scan.
    gets: Vec<u64>,
    scans: Vec<u64>,
}

impl Table {
    pub fn write(dir: &Path, dataset: Dataset, scale: f64) -> Result<Self> {
        let keys = whole_steps(dataset.scaled(scale).keys as usize) as u64;
        let dataset = Dataset { keys, ..dataset };
        let drawn = |per_turn: f64| (whole_steps((per_turn * scale) as usize) * TURNS_DRAWN) as u64;
        let key = |number| Key::try_from(&*dataset.key(number));
        let stored: Vec<_> = (0..keys).map(key).collect::<Result<_, _>>()?;
        let pick = |draw| stored[dataset.pick_number(draw) as usize];
        let gets: Vec<_> = (0..drawn(GETS_PER_TURN)).map(pick).collect();

        let mut sorted = stored.clone();
        sorted.sort_unstable();
        let starts = Dataset { keys: keys - SCAN_VALUES as u64, ..dataset };
        let starts = (0..drawn(SCANS_PER_TURN)).map(|draw| starts.pick_number(draw) as usize);
        let bounds = starts.clone().flat_map(|start| [sorted[start], sorted[start + SCAN_VALUES]]);
        let bounds: Vec<_> = bounds.collect();

        let (noise, path) = (noise(DISTINCT_VALUES + dataset.value_bytes), dir.join("table"));
        let sections = [&noise, stored.as_flattened(), gets.as_flattened(), bounds.as_flattened()];
        fs::write(&path, sections.concat())?;

        let by_start: Vec<_> = noise.windows(dataset.value_bytes).map(digest_of).collect();
        let digest = |key: &Key| by_start[usize::from(u16::from_le_bytes([key[0], key[1]]))];
        let digests = |keys: &[Key]| keys.iter().map(digest).collect::<Vec<_>>();
        let in_order = digests(&sorted);
        Ok(Self {
            path,
            value_bytes: dataset.value_bytes,
            stored: digests(&stored),
            gets: digests(&gets),
            scans: starts.map(|start| sum(&in_order[start..][..SCAN_VALUES])).collect(),
        })
    }

    pub fn entry_bytes(&self) -> usize {
        size_of::<Key>() + self.value_bytes
    }

    pub fn fill(&self, max_keys: usize) -> Work {
        let operations = self.stored.len().min(max_keys);
        Work { keys: 0..operations, operations, digest: 0 }
    }

    /// Gets of the keys in the middle of a fill: one thread's last, and the other's first.
    pub fn check_of(&self, fill: &Work) -> Work {
        let operations = fill.operations.min(CHECKED_KEYS);
        let keys = (fill.operations - operations) / 2..(fill.operations + operations) / 2;
        Work { digest: sum(&self.stored[keys.clone()]), keys, operations }
    }

    pub fn gets(&self, draw: u64, divisor: usize) -> Work {
        stretch(&self.gets, self.stored.len(), 1, draw, divisor)
    }

    pub fn scans(&self, draw: u64, divisor: usize) -> Work {
        stretch(&self.scans, self.stored.len() + self.gets.len(), 2, draw, divisor)
    }
}

/// A turn's worth of the section that starts at `first_key`, from anywhere in it.
fn stretch(digests: &[u64], first_key: usize, keys_each: usize, draw: u64, divisor: usize) -> Work {
    let operations = whole_steps(digests.len() / TURNS_DRAWN / divisor);
    let start = draw as usize % (digests.len() - operations);
    let keys = first_key + start * keys_each..first_key + (start + operations) * keys_each;
    Work { keys, operations, digest: sum(&digests[start..][..operations]) }
}

fn whole_steps(count: usize) -> usize {
    count.max(1).next_multiple_of(COUNT_STEP)
}

fn digest_of(value: &[u8]) -> u64 {
    let word = |bytes: Option<&[u8; 8]>| bytes.map_or(0, |bytes| u64::from_le_bytes(*bytes));
    sum(&[value.len() as u64, word(value.first_chunk()), word(value.last_chunk())])
}

fn sum(terms: &[u64]) -> u64 {
    terms.iter().copied().fold(0, u64::wrapping_add)
}
