//! Makes a huge allocation a finding. libFuzzer sees one only with a sanitizer.

use std::alloc::{GlobalAlloc, Layout, System};

/// More than the longest input expands to.
const MAX_BYTES: usize = 32 << 20;

struct Limited;

#[global_allocator]
static HEAP: Limited = Limited;

// SAFETY: every call either fails or goes to the system's allocator as it is.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MAX_BYTES {
            return std::ptr::null_mut();
        }
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}
