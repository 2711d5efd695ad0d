//! A histogram in which one observation can stand for several, as a sample does.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// The upper bounds of the buckets in ten times the unit, six to a decade.
const DECADE: [u64; 6] = [10, 15, 20, 30, 50, 70];

pub struct Histogram {
    bounds: Box<[u64]>,
    /// What values are divided by when they are reported.
    per_unit: f64,
    /// One more than there are bounds.
    counts: Box<[AtomicU64]>,
    sum: AtomicU64,
}

/// A histogram as Prometheus takes it.
pub struct Distribution {
    /// Each upper bound, and how many values were at most that.
    pub buckets: Vec<(f64, u64)>,
    pub count: u64,
    pub sum: f64,
}

impl Histogram {
    /// For times from `least`, which is a power of ten nanoseconds, to 70 seconds.
    pub fn of_times(least: Duration) -> Self {
        let decades = least.as_nanos().ilog10() - 1..10;
        Self::new(decades.flat_map(|decade| DECADE.map(|step| step * 10u64.pow(decade))), 1e9)
    }

    pub fn of_counts() -> Self {
        Self::new((0..=20).map(|power| 1 << power), 1.0)
    }

    fn new(bounds: impl Iterator<Item = u64>, per_unit: f64) -> Self {
        let bounds: Box<[u64]> = bounds.collect();
        let counts = (0..=bounds.len()).map(|_| AtomicU64::new(0)).collect();
        Self { bounds, per_unit, counts, sum: AtomicU64::new(0) }
    }

    /// Counts `value`, a count or nanoseconds, `weight` times.
    pub fn observe(&self, value: u64, weight: u64) {
        self.counts[self.bounds.partition_point(|&bound| bound < value)].fetch_add(weight, Relaxed);
        self.sum.fetch_add(value.wrapping_mul(weight), Relaxed);
    }

    pub fn read(&self) -> Distribution {
        let mut count = 0;
        let mut through = |bucket: usize| {
            count += self.counts[bucket].load(Relaxed);
            count
        };
        let bounds = self.bounds.iter().map(|&bound| bound as f64 / self.per_unit);
        let buckets = bounds.enumerate().map(|(bucket, bound)| (bound, through(bucket))).collect();
        let count = through(self.bounds.len());
        Distribution { buckets, count, sum: self.sum.load(Relaxed) as f64 / self.per_unit }
    }
}
