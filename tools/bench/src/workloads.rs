//! The timed loops. They return operations per second, and check all that they read.

use std::array;
use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::crew::{Crew, Limit};
use crate::dataset::{Dataset, Key, Values, mix, rank};
use crate::engines::{Client, Engine, MULTI_GET_KEYS, copy_out};

pub const BATCH_PUTS: u64 = 100;
pub const SCAN_VALUES: usize = 100;

pub struct Workloads {
    dataset: Dataset,
    pub values: Values,
    pub crew: Crew,
    /// Counts the loops that pick keys, so that each draws different ones.
    loops: AtomicU64,
}

impl Workloads {
    pub fn new(dataset: Dataset, threads: usize) -> Self {
        let values = Values::new(dataset.value_bytes);
        let buffer_bytes = MULTI_GET_KEYS * dataset.value_bytes;
        let crew = Crew { threads, buffer_bytes };
        Self { dataset, values, crew, loops: AtomicU64::new(0) }
    }

    pub fn fill(&self, db: &impl Engine) -> Result<f64> {
        self.crew.each(db, Limit::Ops(self.dataset.keys), |client, _, number| {
            self.put(client, &self.dataset.key(number))
        })
    }

    pub fn fill_in_batches(&self, db: &impl Engine) -> Result<f64> {
        self.crew.share_out(db, Limit::Ops(self.dataset.keys), BATCH_PUTS, |client, _, numbers| {
            client.put_batch(numbers.map(|number| {
                let key = self.dataset.key(number);
                let value = self.values.of(&key);
                (key, value)
            }))
        })
    }

    /// Overwrites random keys, and returns the time that each put took.
    pub fn overwrite(&self, db: &impl Engine, puts: u64) -> Result<Vec<Duration>> {
        let nanos: Vec<_> = (0..puts).map(|_| AtomicU32::new(0)).collect();
        let pick = self.picker();
        self.crew.each(db, Limit::Ops(puts), |client, _, op| {
            let key = pick(op);
            let start = Instant::now();
            self.put(client, &key)?;
            let took = start.elapsed().as_nanos().try_into().unwrap_or(u32::MAX);
            nanos[op as usize].store(took, Relaxed);
            Ok(())
        })?;
        let duration = |nanos: AtomicU32| Duration::from_nanos(nanos.into_inner().into());
        Ok(nanos.into_iter().map(duration).collect())
    }

    pub fn get(&self, db: &impl Engine, limit: Limit) -> Result<f64> {
        let pick = self.picker();
        self.crew.each(db, limit, |client, buffer, op| self.checked_get(client, buffer, &pick(op)))
    }

    pub fn get_absent(&self, db: &impl Engine, limit: Limit) -> Result<f64> {
        self.crew.each(db, limit, |client, buffer, op| {
            let key = self.dataset.key(self.dataset.keys + op);
            ensure!(client.get(&key, buffer)?.is_none(), "found {}", key.escape_ascii());
            Ok(())
        })
    }

    pub fn exists(&self, db: &impl Engine, limit: Limit) -> Result<f64> {
        let pick = self.picker();
        self.crew.each(db, limit, |client, _, op| {
            let key = pick(op);
            client.exists(&key)?.then_some(()).with_context(|| missing(&key))
        })
    }

    pub fn mixed(&self, db: &impl Engine, limit: Limit) -> Result<f64> {
        let pick = self.picker();
        self.crew.each(db, limit, |client, buffer, op| match op % 2 {
            0 => self.checked_get(client, buffer, &pick(op)),
            _ => self.put(client, &pick(op)),
        })
    }

    /// Counts keys, not calls.
    pub fn multi_get(&self, db: &impl Engine, calls: u64) -> Result<f64> {
        let pick = self.picker();
        let rate = self.crew.share_out(db, Limit::Ops(calls), 1, |client, buffer, call| {
            let first = call.start * MULTI_GET_KEYS as u64;
            let keys = array::from_fn(|slot| pick(first + slot as u64));
            let filled = client.get_many(&keys, buffer)?;
            ensure!(filled == buffer.len(), "a multi-get missed a key");
            let values = black_box(buffer).chunks(self.dataset.value_bytes);
            keys.iter().zip(values).try_for_each(|(key, value)| self.values.check(key, value))
        })?;
        Ok(rate * MULTI_GET_KEYS as f64)
    }

    pub fn scan(&self, db: &impl Engine, limit: Limit) -> Result<f64> {
        let pick = self.picker();
        let greatest = (0..self.dataset.keys).map(|number| rank(&self.dataset.key(number))).max();
        self.crew.each(db, limit, |client, buffer, op| {
            let start = pick(op);
            let (mut seen, mut last) = (0, None);
            client.scan(&start, SCAN_VALUES, |key, value| {
                let in_order = last.map_or_else(|| key == &*start, |last| last < rank(key));
                ensure!(in_order, "a scan gave {} out of turn", key.escape_ascii());
                (seen, last) = (seen + 1, Some(rank(key)));
                let len = copy_out(value, buffer)?;
                self.values.check(key, black_box(&buffer[..len]))
            })?;
            ensure!(seen == SCAN_VALUES || last == greatest, "a scan ended early");
            Ok(())
        })
    }

    /// Compares every byte of `count` evenly spaced values, from the last one written backwards.
    pub fn verify(&self, db: &impl Engine, count: u64) -> Result<f64> {
        let keys = self.dataset.keys;
        let count = count.min(keys);
        self.crew.each(db, Limit::Ops(count), |client, buffer, op| {
            let key = self.dataset.key(keys - 1 - op * keys / count);
            self.checked_get(client, buffer, &key)?;
            let whole = buffer.starts_with(self.values.of(&key));
            ensure!(whole, "damaged value for key {}", key.escape_ascii());
            Ok(())
        })
    }

    #[inline]
    pub fn put(&self, client: &mut impl Client, key: &[u8]) -> Result<()> {
        client.put(key, self.values.of(key))
    }

    #[inline]
    pub fn checked_get(
        &self,
        client: &mut impl Client,
        buffer: &mut [u8],
        key: &[u8],
    ) -> Result<()> {
        let len = client.get(key, buffer)?.with_context(|| missing(key))?;
        self.values.check(key, black_box(&buffer[..len]))
    }

    fn picker(&self) -> impl Fn(u64) -> Key {
        let seed = mix(self.loops.fetch_add(1, Relaxed));
        move |op| self.dataset.pick(seed.wrapping_add(op))
    }
}

fn missing(key: &[u8]) -> String {
    format!("key {} is missing", key.escape_ascii())
}
