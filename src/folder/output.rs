//! A file that is written once, from start to end.

use std::sync::Arc;

use super::{StoredFile, WritableFile};
use crate::Result;
use crate::checksum::Salt;

/// Aligned writes of this size land in huge pages, which makes later lookups faster.
const WRITE_BYTES: usize = 2 << 20;

pub struct Output {
    file: WritableFile,
    written: usize,
    pending: Vec<u8>,
}

impl Output {
    pub fn new(file: WritableFile) -> Self {
        Self { file, written: 0, pending: Vec::new() }
    }

    pub fn stored(&self) -> &Arc<StoredFile> {
        self.file.stored()
    }

    #[inline]
    pub fn offset(&self) -> usize {
        self.written + self.pending.len()
    }

    /// What checks on the next bytes are bound to.
    #[inline]
    pub fn place(&self) -> (Salt, usize) {
        (self.stored().salt(), self.offset())
    }

    #[inline]
    pub fn append(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some((fill, rest)) = bytes.split_at_checked(WRITE_BYTES - self.pending.len()) {
            self.pending.extend_from_slice(fill);
            self.write_pending()?;
            bytes = rest;
        }
        self.pending.extend_from_slice(bytes);
        Ok(())
    }

    /// Pads with zeros to a multiple of `alignment`, which is at most 64.
    #[inline]
    pub fn pad_to(&mut self, alignment: usize) -> Result<()> {
        let padding = self.offset().next_multiple_of(alignment) - self.offset();
        self.append(&[0; 64][..padding])
    }

    fn write_pending(&mut self) -> Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        self.file.write_at(&self.pending, self.written)?;
        self.file.start_writeback(self.written, self.pending.len());
        self.written += self.pending.len();
        self.pending.clear();
        Ok(())
    }

    /// Writes what is pending, and gives back the buffer.
    pub fn flush(&mut self) -> Result<()> {
        self.write_pending()?;
        self.pending = Vec::new();
        Ok(())
    }

    /// Makes the file durable and readable.
    pub fn finish(mut self) -> Result<()> {
        self.write_pending()?;
        self.file.sync()?;
        self.file.make_readable()
    }
}
