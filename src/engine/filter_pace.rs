//! Slows the writers of a space whose filters are falling behind.
//!
//! A space lags if its next pass is due while a pass is still running. Its writers then get credit
//! for the keys that a pass gets past, so that the keys which filters have yet to drop stay bounded.

use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use super::Engine;
use super::filter::{KEYS_PER_WRITE, STEP_KEYS, has_rules};
use crate::Result;
use crate::metrics::Wait;
use crate::space::SpaceInfo;

const WRITES_PER_STEP: i64 = STEP_KEYS as i64 / KEYS_PER_WRITE as i64;
const NAP: Duration = Duration::from_micros(100);
/// A filter that is stuck slows writers, but does not stop them.
const MAX_NAPS: usize = 1000;

#[derive(Default)]
pub struct FilterPace {
    pub is_busy: AtomicBool,
    credit: AtomicI64,
}

impl FilterPace {
    /// Notes that a pass has got past `keys` more.
    pub fn earn(&self, keys: usize) {
        let writes = keys.div_ceil(KEYS_PER_WRITE as usize) as i64;
        let earned = |credit: i64| Some((credit + writes).min(16 * WRITES_PER_STEP));
        let _ = self.credit.try_update(Relaxed, Relaxed, earned);
    }
}

impl Engine {
    /// Notes, after a checkpoint, which spaces lag.
    pub(super) fn note_filter_lag(&self) -> Result<()> {
        let version = self.with_writer(|writer| Ok(writer.head.version.clone()))?;
        for layers in version.user_spaces().filter(|_| self.filter_pace.is_busy.load(Relaxed)) {
            let written = layers.info.unfiltered_keys.load(Relaxed);
            let is_due = written > 0 && written >= layers.shards.entries() / KEYS_PER_WRITE;
            if is_due && written < SpaceInfo::ALL_UNFILTERED && has_rules(layers) {
                layers.info.filters_lag.store(true, Relaxed);
            }
        }
        Ok(())
    }

    pub(super) fn filters_caught_up(&self) -> Result<()> {
        self.filter_pace.is_busy.store(false, Relaxed);
        self.with_version(|version| {
            version.user_spaces().for_each(|layers| layers.info.filters_lag.store(false, Relaxed));
            Ok(())
        })
    }

    /// Waits, if one of `targets` lags, until there is credit for `writes`.
    #[inline]
    pub(super) fn keep_pace_with_filters<'a>(
        &self,
        targets: impl IntoIterator<Item = &'a SpaceInfo>,
        writes: usize,
    ) {
        if targets.into_iter().any(|space| space.filters_lag.load(Relaxed)) {
            self.await_credit(writes as i64);
        }
    }

    #[cold]
    fn await_credit(&self, writes: i64) {
        let FilterPace { is_busy, credit } = &self.filter_pace;
        if credit.fetch_sub(writes, Relaxed) >= writes {
            return;
        }
        let must_wait = |_: &usize| {
            credit.load(Relaxed) < 0 && is_busy.load(Relaxed) && self.check_open().is_ok()
        };
        self.stall(Wait::Filter, || {
            (0..MAX_NAPS).take_while(must_wait).for_each(|_| thread::sleep(NAP))
        });
        credit.fetch_max(0, Relaxed);
    }
}
