//! Reads frames back from the log, in order, wherever they lie.

use std::sync::Arc;

use crate::folder::StoredFile;
use crate::id::{FileId, Sequence};
use crate::log::{Frame, LogPoint, Salvage};
use crate::version::Version;
use crate::{Error, ErrorKind, Result};

#[derive(Clone)]
pub struct Walk {
    /// The last commit that it has passed.
    pub position: Sequence,
    /// Where the commit after it is, unless it starts a segment.
    next_frame: Option<(FileId, usize)>,
}

impl Walk {
    pub fn after(position: Sequence) -> Self {
        Self { position, next_frame: None }
    }

    pub fn segment(&self) -> Option<FileId> {
        self.next_frame.map(|(segment, _)| segment)
    }

    pub fn pass(&mut self, frame: &Frame<'_>) {
        (self.position, self.next_frame) = (frame.sequence, Some((frame.segment, frame.end)));
    }

    pub fn check_kept(&self, version: &Version) -> Result<()> {
        let (position, gone) = (self.position, version.history.forgotten_through);
        if position < gone {
            let message =
                format!("the feed is at commit {position}, but the log is whole only after {gone}");
            return Err(Error::new(ErrorKind::FellBehind, message));
        }
        Ok(())
    }

    /// Passes the commits up to `last`, until `take` declines one. Those of the engine's own that
    /// have left the log are skipped.
    pub fn advance(
        &mut self,
        version: &Version,
        last: Sequence,
        mut take: impl FnMut(&Arc<StoredFile>, &Frame<'_>) -> Result<bool>,
    ) -> Result<()> {
        while self.position < last {
            let stretch = version
                .history
                .stretch_from(self.position + 1)
                .filter(|stretch| stretch.first <= last);
            let Some(stretch) = stretch else {
                *self = Self::after(last);
                break;
            };
            let segment = &version.segments[&stretch.segment];
            let (mut sequence, mut offset) = match self.next_frame {
                Some((id, offset)) if id == stretch.segment => (self.position + 1, offset),
                _ => (stretch.first, LogPoint::FIRST_OFFSET),
            };
            self.position = self.position.max(stretch.first - 1);
            // A walk that keeps up finds the log in memory, so only a long one reads ahead.
            let mut next_read_ahead = offset + (64 << 10);
            while sequence <= last.min(stretch.last) {
                segment.keep_ahead(offset, &mut next_read_ahead);
                // Damage to commits that it is past must not keep it from the next one.
                let frame = Frame::expect(segment, offset, sequence).or_else(|error| {
                    let later = sequence + 1..=self.position + 1;
                    Salvage::new(segment).next_frame(offset, later).ok_or(error)
                })?;
                if frame.sequence > self.position {
                    if !take(segment, &frame)? {
                        return Ok(());
                    }
                    self.pass(&frame);
                }
                (sequence, offset) = (frame.sequence + 1, frame.end);
            }
        }
        Ok(())
    }
}
