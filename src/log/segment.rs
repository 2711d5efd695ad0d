//! A segment that is open for appending.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::header::{self, HEADER_BYTES};
use crate::Result;
use crate::checksum::Salt;
use crate::disk::Mapping;
use crate::folder::{FileKind, Folder, StoredFile, WritableFile};

/// The size of a huge page, and so the unit in which a mapped segment is prepared and written back.
pub const STRIDE_BYTES: usize = 2 << 20;
/// How far ahead of the writers pages are made ready.
const LEAD_BYTES: usize = 3 * STRIDE_BYTES;

pub struct Segment {
    pub(super) file: WritableFile,
    /// Present only where a store through it can never run out of space.
    pub(super) mapping: Option<Mapping>,
    pub(super) size: usize,
    written_back: AtomicUsize,
    populated: AtomicUsize,
}

impl Segment {
    /// Makes an empty segment that is on disk at its full size: `size`, or more if that is what
    /// a frame of `frame_len` needs.
    pub fn create(folder: &Arc<Folder>, salt: Salt, size: usize, frame_len: usize) -> Result<Self> {
        let size = size.max(HEADER_BYTES + frame_len);
        let file = folder.create_file(FileKind::Log, salt)?;
        let mappable = file.allocate(size)?;
        header::write_mark(&file, 0)?;
        file.sync()?;
        let mapping = mappable.then(|| file.map_for_writing(size)).transpose()?;
        file.make_readable()?;
        let (written_back, populated) = Default::default();
        Ok(Self { file, mapping, size, written_back, populated })
    }

    pub fn stored(&self) -> &Arc<StoredFile> {
        self.file.stored()
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether what is populated past `offset` reaches the end.
    pub fn is_nearly_full(&self, offset: usize) -> bool {
        offset + LEAD_BYTES >= self.size
    }

    /// Starts writing back the strides that end before `offset`.
    pub fn write_back_to(&self, offset: usize) {
        let end = offset - offset % STRIDE_BYTES;
        let start = self.written_back.fetch_max(end, Relaxed);
        if start < end {
            self.file.start_writeback(start, end - start);
        }
    }

    /// Takes the page faults of the strides after `offset`, so that writers need not.
    pub fn populate_past(&self, offset: usize) {
        let end = (offset + LEAD_BYTES).next_multiple_of(STRIDE_BYTES);
        let start = self.populated.fetch_max(end, Relaxed).max(offset);
        if let Some(mapping) = self.mapping.as_ref().filter(|_| start < end) {
            mapping.populate(start, end - start);
        }
    }
}
