//! Reads back the commits that the index does not hold yet.
//!
//! There is one rule, for a kill and a power cut alike. Commits are numbered without gaps, so the
//! log ends where the next number cannot be found whole. An end before the synced mark is damage;
//! one at or past it is a torn tail.

use std::sync::Arc;

use super::Frame;
use super::header::{self, HEADER_BYTES};
use crate::folder::{StoredFile, WritableFile};
use crate::id::{FileId, Sequence};
use crate::{ErrorKind, Result};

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

/// One segment, as it is read for the commits on either side of the synced mark.
pub struct Source {
    up_to_mark: Arc<StoredFile>,
    past_mark: Arc<StoredFile>,
}

/// What replaying found.
#[derive(Clone)]
pub struct Replay {
    /// Each segment, and where the last whole commit that has been read in it ends.
    segments: Vec<(Arc<StoredFile>, usize)>,
    /// The last commit that is known to be on disk.
    pub mark: Sequence,
    /// The last commit in the log.
    pub sequence: Sequence,
}

impl Replay {
    /// Finds the synced mark of the log after `start`. `segments` are in id order.
    pub fn new(segments: impl Iterator<Item = Arc<StoredFile>>, start: LogPoint) -> Result<Self> {
        let first_offset = |id| if id == start.segment { start.offset } else { HEADER_BYTES };
        let mut replay =
            Self { segments: Vec::new(), mark: start.sequence, sequence: start.sequence };
        for segment in segments.filter(|segment| segment.id() >= start.segment) {
            // A writer may be halfway through changing it.
            let mark = header::read_mark(&segment).or_else(|_| header::read_mark(&segment))?;
            replay.mark = replay.mark.max(mark);
            let offset = first_offset(segment.id());
            replay.segments.push((segment, offset));
        }
        Ok(replay)
    }

    /// Where to read each segment from. A writer cuts off a segment's unused end before it marks any
    /// later commit, so `beside_a_writer` the mapping is safe only up to the mark.
    pub fn sources(&self, beside_a_writer: bool) -> Result<Vec<Source>> {
        let source = |(file, _): &(Arc<StoredFile>, usize)| {
            let past_mark = if beside_a_writer { file.without_mapping()? } else { file.clone() };
            Ok(Source { up_to_mark: file.clone(), past_mark })
        };
        self.segments.iter().map(source).collect()
    }

    /// The last commit that has begun to be written. Finding that is far quicker than writing, so
    /// a replay that stops there does not chase a busy writer.
    pub fn look_ahead(&self, sources: &[Source]) -> Result<Sequence> {
        let mut scout = self.clone();
        scout.walk(sources, |_, _| Ok(true)).map(|()| scout.sequence)
    }

    /// Gives `apply` each commit, in order, up to `last`.
    pub fn run<'a>(
        mut self,
        (sources, last): (&'a [Source], Sequence),
        mut apply: impl FnMut(Frame<'a>) -> Result<()>,
    ) -> Result<Self> {
        let mark = self.mark;
        self.walk(sources, |frame, segment| {
            // A synced value is not read here: if it is damaged, reading it will say so.
            let is_taken = frame.sequence <= last
                && (frame.sequence <= mark || frame.has_intact_values(segment)?);
            if is_taken { apply(frame).map(|()| true) } else { Ok(false) }
        })?;
        if self.sequence < self.mark.min(last) { Err(self.damage()) } else { Ok(self) }
    }

    /// Goes through the frames that follow each other, and that `take` takes.
    fn walk<'a>(
        &mut self,
        sources: &'a [Source],
        mut take: impl FnMut(Frame<'a>, &StoredFile) -> Result<bool>,
    ) -> Result<()> {
        for (position, source) in sources.iter().enumerate() {
            let offset = self.segments[position].1;
            self.segments[position].1 = self.read_segment(source, offset, &mut take)?;
        }
        Ok(())
    }

    fn read_segment<'a>(
        &mut self,
        source: &'a Source,
        mut offset: usize,
        take: &mut impl FnMut(Frame<'a>, &StoredFile) -> Result<bool>,
    ) -> Result<usize> {
        const FRAMES_AHEAD: usize = 8;
        let mut next_read_ahead = offset;
        loop {
            let segment =
                if self.sequence < self.mark { &source.up_to_mark } else { &source.past_mark };
            let read = || Frame::read(segment, offset, self.sequence + 1);
            let frame = match read() {
                // A writer may just have cut off its end.
                Err(error) if error.kind() == ErrorKind::Corrupt => {
                    segment.follow_truncation().and_then(|()| read())
                }
                frame => frame,
            };
            let Some(frame) = frame? else { break };
            source.up_to_mark.keep_ahead(offset, &mut next_read_ahead);
            // Frames tend to be alike in length.
            let guess = offset + FRAMES_AHEAD * (frame.end - offset);
            crate::disk::prefetch(segment.mapped(guess, 64).unwrap_or_default());

            let (sequence, end) = (frame.sequence, frame.end);
            if !take(frame, segment)? {
                break;
            }
            (self.sequence, offset) = (sequence, end);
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

    /// Durably zeroes the whole commits that follow the last one replayed. The marks are lowered
    /// first, so that a crash meanwhile leaves a torn tail.
    pub fn erase_rest(&self) -> Result<()> {
        static ZEROS: [u8; 64 << 10] = [0; 64 << 10];
        for (segment, _) in &self.segments {
            if header::read_mark(segment)? > self.sequence {
                let marked = WritableFile::reopen(segment)?;
                header::write_mark(&marked, self.sequence).and_then(|()| marked.sync())?;
            }
        }
        for (segment, end) in self.segments.iter().filter(|(file, end)| *end < file.size()) {
            let (erased, size) = (WritableFile::reopen(segment)?, segment.size());
            let zero = |at: usize| erased.write_at(&ZEROS[..ZEROS.len().min(size - at)], at);
            (*end..size).step_by(ZEROS.len()).try_for_each(zero).and_then(|()| erased.sync())?;
        }
        Ok(())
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
