//! The end of the log, where frames are appended.
//!
//! A store through a mapping is the fastest way to append, but it dirties a whole huge page, which
//! the next sync must write. `pwrite` dirties only its own blocks. So the tail maps while syncs
//! are far apart, and uses `pwrite` while they are close together.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::header::{self, HEADER_BYTES};
use super::segment::STRIDE_BYTES;
use super::{Commit, Frame, LogPoint, Segment};
use crate::Result;
use crate::id::{FileId, Sequence};
use crate::sizes::Sizes;

/// A sync into blocks that were never written must also update the file system's own records, so
/// small syncs have room for this many zeroed ahead of them at a time, within these bounds.
const ZEROED_SYNCS: usize = 64;
const ZEROED_BYTES: RangeInclusive<usize> = 256 << 10..=1 << 20;
const STAGING_BYTES: usize = 256 << 10;

pub struct Tail {
    segment: Option<Arc<Segment>>,
    offset: usize,
    /// Bytes appended since opening. The next two fields count in the same way.
    appended: u64,
    last_sync_at: u64,
    bulk_from: u64,
    bulk_after_bytes: u64,
    /// How much is zeroed at a time, if syncs are small.
    zeroes_bytes: Option<usize>,
    zeroed_to: usize,
    staging: Vec<u8>,
    /// Segments that take no more frames but are not yet synced, each with its final size.
    sealed: Vec<(Arc<Segment>, usize)>,
    /// Every segment that is still to be started has an id past this.
    last_segment: FileId,
}

impl Tail {
    pub fn new(last_segment: FileId, sizes: &Sizes) -> Self {
        Self {
            segment: None,
            offset: 0,
            appended: 0,
            last_sync_at: 0,
            bulk_from: sizes.bulk_after_bytes,
            bulk_after_bytes: sizes.bulk_after_bytes,
            zeroes_bytes: None,
            zeroed_to: 0,
            staging: Vec::new(),
            sealed: Vec::new(),
            last_segment,
        }
    }

    /// The open segment, and how much of it is used.
    pub fn open_segment(&self) -> Option<(&Arc<Segment>, usize)> {
        Some((self.segment.as_ref()?, self.offset))
    }

    /// How many bytes have been appended since opening.
    pub fn appended(&self) -> u64 {
        self.appended
    }

    /// How many whole strides have been appended since opening.
    #[inline]
    pub fn strides(&self) -> u64 {
        self.appended / STRIDE_BYTES as u64
    }

    pub fn is_in_bulk(&self) -> bool {
        self.appended >= self.bulk_from
    }

    pub fn sealed_count(&self) -> usize {
        self.sealed.len()
    }

    /// Where the commit after `sequence` will be found.
    pub fn point_after(&self, sequence: Sequence) -> LogPoint {
        match &self.segment {
            Some(open) => LogPoint { segment: open.stored().id(), offset: self.offset, sequence },
            None => LogPoint::at_start(FileId(self.last_segment.0 + 1), sequence),
        }
    }

    #[inline]
    pub fn has_room(&self, frame_len: usize) -> bool {
        self.segment.as_ref().is_some_and(|segment| self.offset + frame_len <= segment.size)
    }

    /// Ends the open segment. The next sync gives back its unused space.
    pub fn seal(&mut self) {
        self.sealed.extend(self.segment.take().map(|segment| (segment, self.offset)));
    }

    /// Goes on in an empty segment.
    pub fn start(&mut self, segment: Arc<Segment>) {
        assert!(segment.stored().id() > self.last_segment, "replay takes segments in id order");
        self.seal();
        self.last_segment = segment.stored().id();
        (self.segment, self.offset, self.zeroed_to) = (Some(segment), HEADER_BYTES, 0);
    }

    /// Appends a frame, for which there must be [room](Self::has_room). After a failure part of
    /// it may be in the file, until it is [cut back](Self::cut_back).
    #[inline]
    pub fn append<'a>(
        &mut self,
        commit: &Commit<'a>,
        sequence: Sequence,
        will_sync: bool,
    ) -> Result<Frame<'a>> {
        let segment = self.segment.as_deref().expect("there is room");
        let frame = match &segment.mapping {
            Some(mapping) if !will_sync && self.is_in_bulk() => {
                let mut offset = self.offset;
                commit.write(sequence, (segment.stored(), offset), |piece| {
                    // SAFETY: the mapping is writable. Bytes past `self.offset` belong to the
                    // tail alone, since nothing points to them yet.
                    unsafe { mapping.write(piece, offset) };
                    offset += piece.len();
                })
            }
            _ => self.pwrite(commit, sequence)?,
        };
        self.appended += (frame.end - self.offset) as u64;
        self.offset = frame.end;
        Ok(frame)
    }

    #[inline(never)]
    fn pwrite<'a>(&mut self, commit: &Commit<'a>, sequence: Sequence) -> Result<Frame<'a>> {
        let segment = self.segment.as_deref().expect("there is room");
        let (mut result, mut offset) = (Ok(()), self.offset);
        let mut write = |bytes: &[u8]| {
            if result.is_ok() && !bytes.is_empty() {
                result = segment.file.write_at(bytes, offset);
            }
            offset += bytes.len();
        };

        let staging = &mut self.staging;
        staging.clear();
        let frame = commit.write(sequence, (segment.stored(), self.offset), |piece| {
            if staging.len() + piece.len() > STAGING_BYTES {
                write(staging);
                staging.clear();
            }
            if piece.len() > STAGING_BYTES {
                write(piece)
            } else {
                staging.extend_from_slice(piece)
            }
        });
        write(staging);
        result?;

        if let Some(step) = self.zeroes_bytes
            && segment.mapping.is_some()
            && frame.end > self.zeroed_to
        {
            static ZEROS: [u8; 4096] = [0; 4096];
            self.zeroed_to = (frame.end + step).next_multiple_of(ZEROS.len()).min(segment.size);
            // Page by page, which keeps the pages small and each later sync cheap.
            let mut at = frame.end;
            while at < self.zeroed_to {
                let len = (ZEROS.len() - at % ZEROS.len()).min(self.zeroed_to - at);
                let _ = segment.file.write_at(&ZEROS[..len], at);
                at += len;
            }
        }
        Ok(frame)
    }

    /// Ends the open segment at once, so that what a failed append left can never become a frame.
    pub fn cut_back(&mut self) -> Result<()> {
        self.segment.iter().try_for_each(|segment| segment.file.truncate(self.offset))?;
        self.seal();
        Ok(())
    }

    /// Hands over what a sync of everything appended so far must cover.
    pub fn take_unsynced(&mut self) -> Unsynced {
        let interval = self.appended - self.last_sync_at;
        self.last_sync_at = self.appended;
        self.zeroes_bytes = (1..self.bulk_after_bytes).contains(&interval).then(|| {
            (ZEROED_SYNCS * interval as usize).clamp(*ZEROED_BYTES.start(), *ZEROED_BYTES.end())
        });
        self.bulk_from = self.appended;
        if interval < STRIDE_BYTES as u64 {
            self.bulk_from += 2 * interval + self.bulk_after_bytes;
        }
        Unsynced { sealed: std::mem::take(&mut self.sealed), open: self.segment.clone() }
    }
}

/// The segments that one sync covers.
pub struct Unsynced {
    sealed: Vec<(Arc<Segment>, usize)>,
    open: Option<Arc<Segment>>,
}

impl Unsynced {
    fn segments(&self) -> impl DoubleEndedIterator<Item = &Arc<Segment>> {
        self.sealed.iter().map(|(segment, _)| segment).chain(&self.open)
    }

    /// Syncs them, and also `marked`, the segment that holds a mark not yet on disk.
    pub fn sync(&self, marked: Option<Arc<Segment>>) -> Result<()> {
        for (segment, size) in &self.sealed {
            segment.file.truncate(*size)?;
        }
        let marked = marked.filter(|marked| !self.segments().any(|own| Arc::ptr_eq(own, marked)));
        marked.iter().chain(self.segments()).try_for_each(|segment| segment.file.sync())
    }

    /// Records that every commit up to `sequence` is on disk. Returns the segment that says so.
    pub fn mark(&self, sequence: Sequence) -> Result<Option<Arc<Segment>>> {
        let Some(newest) = self.segments().next_back() else { return Ok(None) };
        header::write_mark(&newest.file, sequence)?;
        Ok(Some(newest.clone()))
    }
}
