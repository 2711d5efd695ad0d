//! Guesses whether reads are missing the page cache.
//!
//! Asking the kernel to read ahead lets many disk reads overlap, but costs more than a whole read
//! from memory. So each thread looks at a sample of its reads, and asks only after a miss.

use std::cell::Cell;

/// Primes, so that samples do not fall in step with reads that alternate between index and log.
const READS_PER_SAMPLE: u32 = 1021;
const READS_PER_SAMPLE_WHEN_COLD: u32 = 17;
/// How many samples in a row must be cached before reads count as warm again.
const SAMPLES_TO_WARM: u32 = 16;

thread_local! {
    /// Reads until the next sample, and cached samples until warm.
    static COUNTDOWNS: Cell<(u32, u32)> = const { Cell::new((0, 0)) };
}

/// Counts one read, and samples it with `is_resident` if its turn has come or if `sample` is set.
#[inline]
pub fn is_cold(sample: bool, is_resident: impl FnOnce() -> bool) -> bool {
    COUNTDOWNS.with(|countdowns| {
        let (mut reads, mut samples) = countdowns.get();
        if reads == 0 || sample {
            samples = if is_resident() { samples.saturating_sub(1) } else { SAMPLES_TO_WARM };
            reads = if samples > 0 { READS_PER_SAMPLE_WHEN_COLD } else { READS_PER_SAMPLE };
        }
        countdowns.set((reads - 1, samples));
        samples > 0
    })
}

/// The guess as it stands.
#[inline]
pub fn reads_are_cold() -> bool {
    COUNTDOWNS.get().1 > 0
}
