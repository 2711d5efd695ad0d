//! Serves many small reads that go forward through a file from a few large ones.

use crate::Result;

const WINDOW_BYTES: usize = 256 << 10;

#[derive(Default)]
pub struct Window {
    offset: usize,
    bytes: Vec<u8>,
}

impl Window {
    /// A copy of the bytes at `offset` in a file of `size`, which `read` gives if need be.
    pub fn read(
        &mut self,
        (offset, len): (usize, usize),
        size: usize,
        read: impl Fn(usize, usize) -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let start = offset.checked_sub(self.offset);
        if let Some(bytes) = start.and_then(|start| self.bytes.get(start..start + len)) {
            return Ok(bytes.into());
        }
        // What fails may lie past the bytes that are wanted.
        let ahead = WINDOW_BYTES.min(size.saturating_sub(offset));
        let Some(Ok(bytes)) = (len < ahead).then(|| read(offset, ahead)) else {
            return read(offset, len);
        };
        *self = Self { offset, bytes };
        Ok(self.bytes[..len].into())
    }
}
