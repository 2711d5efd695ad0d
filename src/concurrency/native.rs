//! The types that the library runs on.

pub use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
pub use std::thread;
pub use std::time::Instant;

pub use arc_swap::ArcSwap;
pub use parking_lot::{Condvar, Mutex, MutexGuard};

/// Is told how raw memory is used, which a model cannot see for itself. Here it does nothing.
#[derive(Default)]
pub struct Witness;

impl Witness {
    /// Notes the one write to `place`.
    #[inline(always)]
    pub fn write(&self, _place: u32) {}

    /// Notes a read of `place`, which must be ordered after its write.
    #[inline(always)]
    pub fn read(&self, _place: u32) {}

    /// Makes atomics of `len` words that are zero, without touching their pages.
    ///
    /// # Safety
    /// The words are valid for writes.
    #[inline(always)]
    pub unsafe fn adopt_zeros(_words: *mut AtomicU64, _len: usize) {}
}
