//! Runs numbered operations on several threads, and returns how many were done per second.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Barrier, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::engines::Engine;

pub const SHARE_OPS: u64 = 100;

#[derive(Clone, Copy)]
pub enum Limit {
    Ops(u64),
    Time(Duration),
}

/// Threads that each have a client and a buffer to read into.
#[derive(Clone, Copy)]
pub struct Crew {
    pub threads: usize,
    /// How many operations `each` claims at a time.
    pub share_ops: u64,
    pub buffer_bytes: usize,
}

/// Keeps a contended counter off the cache lines that the threads only read.
#[repr(align(128))]
struct Alone(AtomicU64);

impl Crew {
    pub fn each<E: Engine>(
        &self,
        db: &E,
        limit: Limit,
        operate: impl Fn(&mut E::Client<'_>, &mut [u8], u64) -> Result<()> + Sync,
    ) -> Result<f64> {
        self.share_out(db, limit, self.share_ops, |client, buffer, mut ops| {
            ops.try_for_each(|op| operate(client, buffer, op))
        })
    }

    pub fn share_out<E: Engine>(
        &self,
        db: &E,
        limit: Limit,
        share_ops: u64,
        operate: impl Fn(&mut E::Client<'_>, &mut [u8], Range<u64>) -> Result<()> + Sync,
    ) -> Result<f64> {
        self.with_clients(|| db.client(), limit, share_ops, operate)
    }

    /// Threads claim numbered operations a share at a time. So they finish together, a counter's
    /// keys arrive nearly in order, and the clock is read once a share.
    pub fn with_clients<C>(
        &self,
        connect: impl Fn() -> Result<C> + Sync,
        limit: Limit,
        share_ops: u64,
        operate: impl Fn(&mut C, &mut [u8], Range<u64>) -> Result<()> + Sync,
    ) -> Result<f64> {
        let (ops, time) = match limit {
            Limit::Ops(ops) => (ops, Duration::MAX),
            Limit::Time(time) => (u64::MAX, time),
        };
        let claimed = Alone(AtomicU64::new(0));
        let (ready, start) = (Barrier::new(self.threads), OnceLock::new());
        let work = || -> Result<Duration> {
            let client = connect();
            // Not zeros, whose pages would first be touched on the clock.
            let mut buffer = vec![1; self.buffer_bytes];
            ready.wait();
            let mut client = client?;
            let start = *start.get_or_init(Instant::now);
            while start.elapsed() < time {
                let first = claimed.0.fetch_add(share_ops, Relaxed);
                if first >= ops {
                    break;
                }
                operate(&mut client, &mut buffer, first..ops.min(first + share_ops))?;
            }
            Ok(start.elapsed())
        };
        let elapsed = thread::scope(|scope| {
            let threads: Vec<_> = (0..self.threads).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_fold(Duration::ZERO, |longest, thread| {
                anyhow::Ok(longest.max(thread.join().expect("a thread panicked")?))
            })
        })?;
        Ok(ops.min(claimed.0.load(Relaxed)) as f64 / elapsed.as_secs_f64())
    }
}
