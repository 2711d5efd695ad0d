//! The timed loops. They return operations per second, and check all that they read.

use std::array;
use std::hint::black_box;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::crew::{Crew, Limit, SHARE_OPS};
use crate::dataset::mix;
use crate::engines::{Client, Engine, MULTI_GET_KEYS, copy_out};
use crate::entries::{Entries, Plain};

pub const BATCH_PUTS: u64 = 100;
pub const SCAN_VALUES: usize = 100;
/// Large values make a thread's share smaller, and leave no room for a multi-get.
const MAX_SHARE_BYTES: usize = 2 << 20;

pub struct Workloads<S = Plain> {
    pub entries: S,
    pub crew: Crew,
    /// Counts the loops that pick keys, so that each draws different ones.
    loops: AtomicU64,
}

impl<S: Entries> Workloads<S> {
    pub fn new(entries: S, threads: usize) -> Self {
        let value_bytes = entries.dataset().value_bytes;
        let fitting = (MAX_SHARE_BYTES / value_bytes.max(1)).max(1);
        let buffer_bytes = MULTI_GET_KEYS.min(fitting) * value_bytes;
        let crew = Crew { threads, share_ops: SHARE_OPS.min(fitting as u64), buffer_bytes };
        Self { entries, crew, loops: AtomicU64::new(0) }
    }

    pub fn fill(&self, db: &impl Engine) -> Result<f64> {
        self.crew.each(db, Limit::Ops(self.keys()), |client, _, number| {
            self.put(client, &self.entries.key(number))
        })
    }

    pub fn fill_in_batches(&self, db: &impl Engine) -> Result<f64> {
        self.crew.share_out(db, Limit::Ops(self.keys()), BATCH_PUTS, |client, _, numbers| {
            client.put_batch(numbers.map(|number| {
                let key = self.entries.key(number);
                let value = self.entries.value(&key);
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

    pub fn get_in_snapshot(&self, db: &impl Engine, limit: Limit) -> Result<f64> {
        let pick = self.picker();
        self.crew.each(db, limit, |client, buffer, op| {
            let key = pick(op);
            let len = client.get_in_snapshot(&key, buffer)?.with_context(|| missing(&key))?;
            self.entries.check(&key, black_box(&buffer[..len]))
        })
    }

    pub fn get_absent(&self, db: &impl Engine, limit: Limit) -> Result<f64> {
        self.crew.each(db, limit, |client, buffer, op| {
            let key = self.entries.key(self.keys() + op);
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
    pub fn multi_get(&self, db: &impl Engine, calls: Limit) -> Result<f64> {
        let pick = self.picker();
        let rate = self.crew.share_out(db, calls, 1, |client, buffer, call| {
            let first = call.start * MULTI_GET_KEYS as u64;
            let keys = array::from_fn(|slot| pick(first + slot as u64));
            let filled = client.get_many(&keys, buffer)?;
            ensure!(filled == buffer.len(), "a multi-get missed a key");
            let values = black_box(buffer).chunks(self.entries.dataset().value_bytes);
            keys.iter().zip(values).try_for_each(|(key, value)| self.entries.check(key, value))
        })?;
        Ok(rate * MULTI_GET_KEYS as f64)
    }

    pub fn scan(&self, db: &impl Engine, limit: Limit) -> Result<f64> {
        self.scan_of::<SCAN_VALUES, false>(db, limit)
    }

    pub fn scan_of<const VALUES: usize, const BACK: bool>(
        &self,
        db: &impl Engine,
        limit: Limit,
    ) -> Result<f64> {
        let pick = self.picker();
        let ranks = (0..self.keys()).map(|number| S::rank(&self.entries.key(number)));
        let end = if BACK { ranks.min() } else { ranks.max() };
        self.crew.each(db, limit, |client, buffer, op| {
            let start = pick(op);
            let (mut seen, mut last) = (0, None);
            client.scan::<BACK>(&start, VALUES, |key, value| {
                let follows = |last| if BACK { last > S::rank(key) } else { last < S::rank(key) };
                let in_order = last.map_or_else(|| key == &*start, follows);
                ensure!(in_order, "a scan gave {} out of turn", key.escape_ascii());
                (seen, last) = (seen + 1, Some(S::rank(key)));
                self.checked_copy(key, value, buffer)
            })?;
            ensure!(seen == VALUES || last == end, "a scan ended early");
            Ok(())
        })
    }

    /// Finds the greatest key at or below a target, which is absent and just above a stored key.
    pub fn seek_back(&self, db: &impl Engine, limit: Limit) -> Result<f64> {
        let pick = self.picker();
        self.crew.each(db, limit, |client, buffer, op| {
            let (wanted, mut found) = (pick(op), false);
            let (target, buffer) = buffer.split_at_mut(wanted.len() + 1);
            target[..wanted.len()].copy_from_slice(&wanted);
            client.scan::<true>(target, 1, |key, value| {
                found = key == &*wanted;
                self.checked_copy(key, value, buffer)
            })?;
            found.then_some(()).with_context(|| missing(&wanted))
        })
    }

    /// Compares every byte of `count` evenly spaced values, from the last one written backwards.
    pub fn verify(&self, db: &impl Engine, count: u64) -> Result<f64> {
        let keys = self.keys();
        let count = count.min(keys);
        self.crew.each(db, Limit::Ops(count), |client, buffer, op| {
            let key = self.entries.key(keys - 1 - op * keys / count);
            self.checked_get(client, buffer, &key)?;
            let whole = buffer.starts_with(self.entries.value(&key));
            ensure!(whole, "damaged value for key {}", key.escape_ascii());
            Ok(())
        })
    }

    #[inline]
    pub fn put(&self, client: &mut impl Client, key: &[u8]) -> Result<()> {
        client.put(key, self.entries.value(key))
    }

    #[inline]
    pub fn checked_get(
        &self,
        client: &mut impl Client,
        buffer: &mut [u8],
        key: &[u8],
    ) -> Result<()> {
        let len = client.get(key, buffer)?.with_context(|| missing(key))?;
        self.entries.check(key, black_box(&buffer[..len]))
    }

    #[inline(always)]
    fn checked_copy(&self, key: &[u8], value: &[u8], buffer: &mut [u8]) -> Result<()> {
        let len = copy_out(value, buffer)?;
        self.entries.check(key, black_box(&buffer[..len]))
    }

    #[inline]
    fn keys(&self) -> u64 {
        self.entries.dataset().keys
    }

    pub fn picker(&self) -> impl Fn(u64) -> S::Key {
        let seed = mix(self.loops.fetch_add(1, Relaxed));
        move |op| self.entries.pick(seed.wrapping_add(op))
    }
}

fn missing(key: &[u8]) -> String {
    format!("key {} is missing", key.escape_ascii())
}
