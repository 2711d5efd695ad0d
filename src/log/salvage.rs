//! Finds the frames that follow damage in a segment.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::RangeInclusive;

use super::{Frame, frame};
use crate::folder::{PAGE_BYTES, StoredFile};
use crate::id::Sequence;

pub struct Salvage<'a> {
    segment: &'a StoredFile,
    /// All of it, with zeros for what cannot be read, once there has been damage to search past.
    bytes: OnceCell<Cow<'a, [u8]>>,
}

impl<'a> Salvage<'a> {
    pub fn new(segment: &'a StoredFile) -> Self {
        Self { segment, bytes: OnceCell::new() }
    }

    /// The first intact frame at or past `offset` whose commit is among `sequences`.
    pub fn next_frame(
        &self,
        offset: usize,
        sequences: RangeInclusive<Sequence>,
    ) -> Option<Frame<'a>> {
        let read = |offset, sequence| Frame::read(self.segment, offset, sequence).ok().flatten();
        if sequences.is_empty() || offset >= self.segment.size() {
            return None;
        }
        read(offset, *sequences.start()).or_else(|| {
            let bytes = self.bytes.get_or_init(|| self.read_all());
            (offset..bytes.len()).find_map(|offset| {
                read(
                    offset,
                    frame::guess_sequence((bytes, self.segment.salt()), offset, &sequences)?,
                )
            })
        })
    }

    fn read_all(&self) -> Cow<'a, [u8]> {
        let size = self.segment.size();
        self.segment.read(0, size).unwrap_or_else(|_| {
            let mut bytes = vec![0; size];
            for (number, page) in bytes.chunks_mut(PAGE_BYTES).enumerate() {
                if let Ok(read) = self.segment.read(number * PAGE_BYTES, page.len()) {
                    page.copy_from_slice(&read);
                }
            }
            bytes.into()
        })
    }
}
