//! A numbered file as its one writer sees it.

use std::ops::Range;
use std::sync::Arc;

use super::{FileKind, StoredFile};
use crate::disk::{Access, File, Mapping};
use crate::{ReadMode, Result};

pub struct WritableFile {
    file: Box<dyn File>,
    stored: Arc<StoredFile>,
}

impl WritableFile {
    pub(super) fn new(stored: Arc<StoredFile>, file: Box<dyn File>) -> Self {
        Self { file, stored }
    }

    pub fn reopen(stored: &Arc<StoredFile>) -> Result<Self> {
        Ok(Self::new(stored.clone(), stored.folder.open_numbered(stored.name(), Access::Write)?))
    }

    pub fn stored(&self) -> &Arc<StoredFile> {
        &self.stored
    }

    /// Lets readers in, up to the size that the file has now.
    pub fn make_readable(&self) -> Result<()> {
        self.stored.make_readable(&*self.file)
    }

    /// Grows the file to `size`. Returns whether it is safe to write through a mapping.
    pub fn allocate(&self, size: usize) -> Result<bool> {
        let allocate =
            || self.file.allocate(size).map_err(|cause| self.stored.io_error("allocate", cause));
        let reserved = self.stored.folder.spending(size, allocate)?;
        Ok(reserved && self.stored.folder.read_mode == ReadMode::Mapped)
    }

    pub fn map_for_writing(&self, size: usize) -> Result<Mapping> {
        self.file.map(size, Access::Write).map_err(|cause| self.stored.io_error("map", cause))
    }

    pub fn write_at(&self, bytes: &[u8], offset: usize) -> Result<()> {
        self.stored.folder.spending(bytes.len(), || {
            self.file.write_at(bytes, offset).map_err(|cause| self.stored.io_error("write", cause))
        })
    }

    /// Cuts off an end that nothing refers to.
    pub fn truncate(&self, size: usize) -> Result<()> {
        if size < self.stored.size() {
            self.file.truncate(size).map_err(|cause| self.stored.io_error("truncate", cause))?;
            self.stored.set_size(size);
        }
        Ok(())
    }

    pub fn start_writeback(&self, offset: usize, len: usize) {
        self.file.start_writeback(offset, len);
    }

    pub fn sync(&self) -> Result<()> {
        self.file.sync().map_err(|cause| {
            if self.stored.name().kind == FileKind::Log {
                self.stored.folder.note_failed_sync();
            }
            self.stored.io_error("sync", cause)
        })
    }

    /// Writes `range` again as it reads now, so that the next sync cannot pass over it.
    pub fn rewrite(&self, range: Range<usize>) -> Result<()> {
        const PIECE_BYTES: usize = 1 << 20;
        range.clone().step_by(PIECE_BYTES).try_for_each(|offset| {
            let piece = self.stored.read(offset, PIECE_BYTES.min(range.end - offset))?.into_owned();
            self.write_at(&piece, offset)
        })
    }
}
