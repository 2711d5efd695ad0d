//! What each serving thread has to itself, so that lookups write to no shared cache line.

use std::fs::File;
use std::io::IoSliceMut;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rustix::io::{ReadWriteFlags, preadv2};

use super::FileServer;
use crate::{Catalog, Result};

/// Lookups that are closer together than this share one check of the file. No check can rule out a
/// change just after it, and a thread may be put aside for longer.
const CHECK_GAP: Duration = Duration::from_micros(250);

#[derive(Default)]
#[repr(align(128))]
pub struct Lane {
    /// The kernel counts the users of a descriptor.
    file: Option<File>,
    checked_at: Option<Instant>,
    pub served: u64,
    pub refused: u64,
    /// When the last lookup began, and how long it took.
    pub last: Option<(Instant, Duration)>,
}

impl FileServer {
    pub(super) fn lane(&self) -> MutexGuard<'_, Lane> {
        let new =
            || Mutex::new(Lane { file: self.catalog.source.reopen_plain(), ..Lane::default() });
        self.lanes.get_or(new).lock()
    }
}

impl Lane {
    /// See [`Catalog::check`].
    pub fn check(&mut self, catalog: &Catalog, now: Instant) -> Result {
        if self.checked_at.is_none_or(|last| now > last + CHECK_GAP) {
            catalog.check()?;
            self.checked_at = Some(now);
        }
        Ok(())
    }

    /// Fills `buffer` with the text at `offset`, if that takes neither the disk nor unpacking.
    pub fn read_at_once(&self, buffer: &mut [u8], offset: u64) -> bool {
        let (len, flags) = (buffer.len(), ReadWriteFlags::NOWAIT);
        let read = |file| preadv2(file, &mut [IoSliceMut::new(buffer)], offset, flags);
        self.file.as_ref().map(read) == Some(Ok(len))
    }

    pub fn count(&mut self, is_served: bool, start: Instant) {
        *if is_served { &mut self.served } else { &mut self.refused } += 1;
        self.last = Some((start, start.elapsed()));
    }
}
