//! A file mapped into memory.

use std::{fs, io, ptr, slice};

use memmap2::{Advice, MmapOptions, MmapRaw};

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

    /// Whether the page at `offset` is in the page cache.
    pub(crate) fn is_resident(&self, offset: usize) -> bool {
        let page = offset - offset % rustix::param::page_size();
        let mut state = 1;
        if page < self.0.len() {
            // SAFETY: the page lies inside the mapping, and one page's state fills one byte.
            unsafe { libc::mincore(self.0.as_mut_ptr().add(page).cast(), 1, &mut state) };
        }
        state & 1 == 1
    }

    fn advise(&self, advice: Advice, offset: usize, len: usize) {
        if offset < self.0.len() {
            let _ = self.0.advise_range(advice, offset, len.min(self.0.len() - offset));
        }
    }
}
