//! What the engine asks of the kernel and the processor about plain memory.

use std::io;
use std::sync::atomic::{AtomicU8, Ordering};

use memmap2::{Advice, MmapOptions, MmapRaw};

/// Reserves zeroed address space. It takes memory only where it is touched, in small pages at
/// first and then in huge ones, and gives all of it back when dropped.
pub fn reserve(size: usize) -> io::Result<MmapRaw> {
    const SMALL_PAGES_BYTES: usize = 2 << 20;
    let memory = MmapRaw::from(MmapOptions::new().len(size).no_reserve_swap().map_anon()?);
    let small = size.min(SMALL_PAGES_BYTES);
    let _ = memory.advise_range(Advice::NoHugePage, 0, small);
    if size > small {
        let _ = memory.advise_range(Advice::HugePage, small, size - small);
    }
    Ok(memory)
}

/// Starts loading `bytes` into the processor's cache.
#[inline]
pub fn prefetch(bytes: &[u8]) {
    if !bytes.is_empty() {
        prefetch_at(bytes.as_ptr(), bytes.len());
    }
}

/// As [`prefetch`], for any addresses at all.
#[inline]
pub fn prefetch_at(start: *const u8, len: usize) {
    const LINE_BYTES: usize = 64;
    let mut line = start.map_addr(|address| address & !(LINE_BYTES - 1));
    while line < start.wrapping_add(len) {
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch reads nothing and cannot fault.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.cast());
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: a prefetch reads nothing and cannot fault.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
        }
        line = line.wrapping_add(LINE_BYTES);
    }
}

/// An atomic byte that reads as zero in a forked child.
pub struct ProcessByte(MmapRaw);

impl ProcessByte {
    pub fn new(value: u8) -> io::Result<Self> {
        let byte = Self(MmapOptions::new().len(1).map_anon()?.into());
        let advice = rustix::mm::Advice::LinuxWipeOnFork;
        // SAFETY: the page is ours, and zero is a valid content for it.
        let _ = unsafe { rustix::mm::madvise(byte.0.as_mut_ptr().cast(), 1, advice) };
        byte.set(value);
        Ok(byte)
    }

    #[inline]
    pub fn get(&self) -> u8 {
        self.atomic().load(Ordering::Acquire)
    }

    pub fn set(&self, value: u8) {
        self.atomic().store(value, Ordering::Release);
    }

    #[inline]
    fn atomic(&self) -> &AtomicU8 {
        // SAFETY: the byte lives as long as `self`, and is only ever used as an atomic.
        unsafe { AtomicU8::from_ptr(self.0.as_mut_ptr()) }
    }
}
