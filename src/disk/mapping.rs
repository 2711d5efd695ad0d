//! A file mapped into memory.

use std::ops::Range;
use std::{fs, io, ptr, slice};

use memmap2::{Advice, MmapOptions, MmapRaw};
use rustix::param::page_size;

use super::Access;

/// A shared mapping of a file. It needs no descriptor, and outlives the file's name.
pub struct Mapping(MmapRaw);

impl Mapping {
    /// Maps the first `size` bytes of `file`, for random reads or for appending in bulk.
    pub fn new(file: &fs::File, size: usize, access: Access) -> io::Result<Self> {
        let mut options = MmapOptions::new();
        options.len(size);
        let (raw, advice) = match access {
            Access::Read => (options.map_raw_read_only(file)?, Advice::Random),
            Access::Write => (options.map_raw(file)?, Advice::HugePage),
        };
        let _ = raw.advise(advice);
        Ok(Self(raw))
    }

    /// The bytes at `offset`, if the mapping holds them. The engine asks only for bytes that it
    /// has finished writing, and never writes them again.
    #[inline]
    pub(crate) fn get(&self, offset: usize, len: usize) -> Option<&[u8]> {
        // SAFETY: the range lies inside the mapping, which lives as long as the slice.
        (offset.checked_add(len)? <= self.0.len())
            .then(|| unsafe { slice::from_raw_parts(self.0.as_ptr().add(offset), len) })
    }

    /// Copies `bytes` to `offset`.
    ///
    /// # Safety
    /// The mapping is writable, and nobody else reads or writes that range meanwhile.
    #[inline]
    pub(crate) unsafe fn write(&self, bytes: &[u8], offset: usize) {
        assert!(offset + bytes.len() <= self.0.len());
        // SAFETY: the range lies inside the mapping, and the caller has it to itself.
        unsafe {
            ptr::copy_nonoverlapping(bytes.as_ptr(), self.0.as_mut_ptr().add(offset), bytes.len());
        }
    }

    /// Starts reading a range from the disk, without waiting.
    pub(crate) fn read_ahead(&self, offset: usize, len: usize) {
        // The kernel reads at most one read-ahead window for each call.
        const WINDOW_BYTES: usize = 128 << 10;
        let end = offset + len;
        for start in (offset..end).step_by(WINDOW_BYTES) {
            self.advise(Advice::WillNeed, start, WINDOW_BYTES.min(end - start));
        }
    }

    /// Takes a range's page faults now, without dirtying it.
    pub(crate) fn populate(&self, offset: usize, len: usize) {
        self.advise(Advice::PopulateRead, offset, len);
    }

    /// Whether the page at `offset` is in the page cache. Past the end, none is missing.
    pub(crate) fn is_resident(&self, offset: usize) -> bool {
        let mut state = [1];
        self.page_states(offset, &mut state);
        state[0] & 1 == 1
    }

    /// How many bytes of `range`, which starts at a page, are in the page cache.
    pub(crate) fn resident_bytes(&self, range: Range<usize>) -> usize {
        const PAGES_PER_CALL: usize = 4096;
        let (page_bytes, end) = (page_size(), range.end.min(self.0.len()));
        let count = |start: usize| {
            let states =
                &mut [0; PAGES_PER_CALL][..(end - start).div_ceil(page_bytes).min(PAGES_PER_CALL)];
            self.page_states(start, states);
            let pages = (start..end).step_by(page_bytes).zip(states);
            pages
                .map(|(page, state)| usize::from(*state & 1) * page_bytes.min(end - page))
                .sum::<usize>()
        };
        (range.start..end).step_by(PAGES_PER_CALL * page_bytes).map(count).sum()
    }

    /// Sets the low bit of each of `states` to whether a page from `offset` on is cached.
    fn page_states(&self, offset: usize, states: &mut [u8]) {
        let page = offset - offset % page_size();
        let len = (states.len() * page_size()).min(self.0.len().saturating_sub(page));
        if len > 0 {
            // SAFETY: the pages lie inside the mapping, and each one's state fills one byte.
            unsafe {
                libc::mincore(self.0.as_mut_ptr().add(page).cast(), len, states.as_mut_ptr())
            };
        }
    }

    fn advise(&self, advice: Advice, offset: usize, len: usize) {
        if offset < self.0.len() {
            let _ = self.0.advise_range(advice, offset, len.min(self.0.len() - offset));
        }
    }
}
