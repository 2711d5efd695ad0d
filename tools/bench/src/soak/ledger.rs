//! Each key's version, from which follows exactly what the database must hold for it.

use std::sync::{Mutex, MutexGuard};

use anyhow::{Result, ensure};

use crate::dataset::{Dataset, Values, mix, spread};
use crate::engines::{Client, Extended};

const MIN_VALUE_BYTES: usize = 64;
pub const MAX_VALUE_BYTES: usize = 4096;
/// One change in this many is a delete.
const DELETE_ONE_IN: u64 = 5;

pub struct Ledger {
    dataset: Dataset,
    values: Values,
    /// A key's lock is held across each call on it, so any thread may check another's write.
    versions: Vec<Mutex<u32>>,
}

impl Ledger {
    /// Change every key once before checking any.
    pub fn new(dataset: Dataset) -> Self {
        let versions = (0..dataset.keys).map(|_| Mutex::new(0)).collect();
        Self { dataset, values: Values::new(MAX_VALUE_BYTES), versions }
    }

    /// Takes a key to its next version, which is a put or a delete.
    pub fn change(
        &self,
        db: &impl Extended,
        client: &mut impl Client,
        buffer: &mut [u8],
        number: u64,
    ) -> Result<()> {
        let (key, mut version) = (self.dataset.key(number), self.version(number));
        *version += 1;
        let Some(len) = value_len(number, *version) else {
            return db.delete(&key);
        };
        buffer[..len].copy_from_slice(&self.values.of(&key)[..len]);
        buffer[..size_of::<u32>()].copy_from_slice(&version.to_le_bytes());
        client.put(&key, &buffer[..len])
    }

    /// Compares every byte.
    pub fn check(&self, client: &mut impl Client, buffer: &mut [u8], number: u64) -> Result<()> {
        let (key, version) = (self.dataset.key(number), self.version(number));
        let len = client.get(&key, buffer)?;
        let (stamp, rest) = len.and_then(|len| buffer[..len].split_first_chunk()).unzip();
        let found = stamp.copied().map(u32::from_le_bytes).zip(len);
        let expected = value_len(number, *version).map(|len| (*version, len));
        ensure!(
            found == expected && found.is_some() == len.is_some(),
            "key {number} has the version and length {found:?}, not {expected:?}"
        );
        let whole = self.values.of(&key)[size_of::<u32>()..].starts_with(rest.unwrap_or_default());
        ensure!(whole, "key {number} has a damaged value");
        Ok(())
    }

    pub fn live_keys(&self) -> u64 {
        let live = |&number: &u64| value_len(number, *self.version(number)).is_some();
        (0..self.dataset.keys).filter(live).count() as u64
    }

    fn version(&self, number: u64) -> MutexGuard<'_, u32> {
        self.versions[number as usize].lock().expect("a thread panicked")
    }
}

/// `None` if the version is a delete.
fn value_len(number: u64, version: u32) -> Option<usize> {
    let draw = mix(mix(number) ^ u64::from(version));
    (!draw.is_multiple_of(DELETE_ONE_IN)).then(|| spread(draw, MIN_VALUE_BYTES, MAX_VALUE_BYTES))
}
