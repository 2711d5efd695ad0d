//! Reads back the commits that the index does not hold yet.
//!
//! There is one rule, for a kill and a power cut alike. Commits are numbered without gaps, so the
//! log ends where the next number cannot be found whole. An end before the synced mark is damage;
//! one at or past it is a torn tail.

use std::sync::Arc;

use super::Frame;
use super::header::{self, HEADER_BYTES};
use crate::Result;
use crate::folder::{StoredFile, WritableFile};
use crate::id::{FileId, Sequence};

/// The point in the log that follows commit `sequence`. The next commit is at `offset` in
/// `segment`, or else at the start of a later segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogPoint {
    pub segment: FileId,
    pub offset: usize,
    pub sequence: Sequence,
}

impl LogPoint {
    /// Where a segment's first frame is.
    pub const FIRST_OFFSET: usize = HEADER_BYTES;

    pub fn at_start(segment: FileId, sequence: Sequence) -> Self {
        Self { segment, offset: HEADER_BYTES, sequence }
    }
}

/// What replaying found.
pub struct Replay {
    /// Each segment that was read, and where its last whole commit ends.
    segments: Vec<(Arc<StoredFile>, usize)>,
    /// The last commit that is known to be on disk.
    pub mark: Sequence,
    /// The last commit in the log.
    pub sequence: Sequence,
}

impl Replay {
    /// Gives `apply` each commit after `start`, in order. `segments` are in id order.
    pub fn run<'a>(
        segments: &'a [Arc<StoredFile>],
        start: LogPoint,
        mut apply: impl FnMut(Frame<'a>) -> Result<()>,
    ) -> Result<Self> {
        let segments = &segments[segments.partition_point(|file| file.id() < start.segment)..];
        let mut replay =
            Self { segments: Vec::new(), mark: start.sequence, sequence: start.sequence };
        for segment in segments {
            replay.mark = replay.mark.max(header::read_mark(segment)?);
        }
        for segment in segments {
            let offset = if segment.id() == start.segment { start.offset } else { HEADER_BYTES };
            let end = replay.read_segment(segment, offset, &mut apply)?;
            replay.segments.push((segment.clone(), end));
        }
        if replay.sequence < replay.mark {
            return Err(replay.damage());
        }
        Ok(replay)
    }

    fn read_segment<'a>(
        &mut self,
        segment: &'a StoredFile,
        mut offset: usize,
        apply: &mut impl FnMut(Frame<'a>) -> Result<()>,
    ) -> Result<usize> {
        const FRAMES_AHEAD: usize = 8;
        let mut next_read_ahead = offset;
        while let Some(frame) = Frame::read(segment, offset, self.sequence + 1)? {
            segment.keep_ahead(offset, &mut next_read_ahead);
            // Frames tend to be alike in length.
            let guess = offset + FRAMES_AHEAD * (frame.end - offset);
            crate::disk::prefetch(segment.mapped(guess, 64).unwrap_or_default());

            // A synced value is not read here: if it is damaged, reading it will say so.
            if frame.sequence > self.mark && !frame.has_intact_values(segment)? {
                break;
            }
            (self.sequence, offset) = (frame.sequence, frame.end);
            apply(frame)?;
        }
        Ok(offset)
    }

    fn damage(&self) -> crate::Error {
        let read = self.segments.iter().rposition(|(_, end)| *end > HEADER_BYTES).unwrap_or(0);
        let mut rest = self.segments[read..].iter();
        let (segment, end) =
            rest.find(|(file, end)| *end < file.size()).unwrap_or(&self.segments[read]);
        let (lost, mark) = (self.sequence + 1, self.mark);
        segment.corrupt(format_args!(
            "commit {lost} is not at offset {end}, though the log was synced through commit {mark}"
        ))
    }

    /// Ignores what follows the last commit, for an opener that changes nothing.
    pub fn trim(&self) {
        self.segments.iter().for_each(|(segment, end)| segment.set_size(segment.size().min(*end)));
    }

    /// Durably cuts off what follows the last commit, so that it can never join later ones, and
    /// makes what was replayed durable. After a `failed_sync`, that takes writing it again.
    pub fn seal(&self, failed_sync: bool) -> Result<()> {
        for (segment, end) in &self.segments {
            let file = WritableFile::reopen(segment)?;
            file.truncate(*end)?;
            if failed_sync {
                file.rewrite(0..file.stored().size())?;
            }
            file.sync()?;
        }
        if let Some((newest, _)) = self.segments.last().filter(|_| self.sequence > self.mark) {
            let file = WritableFile::reopen(newest)?;
            header::write_mark(&file, self.sequence)?;
            file.sync()?;
        }
        Ok(())
    }
}
