//! New log segments. The next one is made ahead of need, so that no commit waits for it.
//!
//! A segment is named in the manifest before it is written to, so a missing one is always noticed.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::shortage::is_no_space;
use super::{Engine, Writer};
use crate::Result;
use crate::log::Segment;
use crate::manifest::Maker;
use crate::metrics::Task;

const MAX_SEGMENT_BYTES: usize = 1 << 30;

#[derive(Default)]
pub struct Supply {
    spare: Option<Arc<Segment>>,
    /// The size planned for the last segment, or zero if writing has paused since.
    last_size: usize,
}

impl Engine {
    /// Moves the tail to a segment with room for a frame of `frame_len`.
    pub(super) fn start_segment(&self, writer: &mut Writer, frame_len: usize) -> Result<()> {
        let mut supply = self.supply.lock();
        let segment = match supply.spare.take() {
            Some(spare) => spare,
            None => self.next_segment(&mut supply, frame_len, writer.head.pending_index_bytes())?,
        };
        // A spare that is too small for the frame is sealed empty when the caller asks again.
        writer.start(segment, false);
        Ok(())
    }

    /// Moves the tail to a segment that is made while the reserve is lent, and takes no puts.
    pub(super) fn start_segment_on_reserve(
        &self,
        writer: &mut Writer,
        size: usize,
        frame_len: usize,
    ) -> Result<()> {
        // A spare has an earlier id, so it must come first.
        match &mut self.supply.lock().spare {
            spare @ Some(_) => writer.start(spare.take().expect("there is one"), false),
            None => writer.start(self.create_segment(size, frame_len)?, true),
        }
        Ok(())
    }

    /// Makes the next segment, if there is none yet and there is room for one. The next
    /// checkpoints may write `pending_bytes`.
    pub(super) fn prepare_spare(&self, pending_bytes: usize) -> Result<()> {
        let mut supply = self.supply.lock();
        if supply.spare.is_none() {
            // The writer that needs it will make space, or be told.
            let spare = self.next_segment(&mut supply, 0, pending_bytes);
            supply.spare = if is_no_space(&spare) { None } else { Some(spare?) };
        }
        Ok(())
    }

    /// The next segment, without waiting for one that is being made.
    pub(super) fn ready_spare(&self) -> Option<Arc<Segment>> {
        self.supply.try_lock()?.spare.clone()
    }

    pub(super) fn has_spare(&self) -> bool {
        self.supply.lock().spare.is_some()
    }

    /// Seals the open segment and the spare, so that the next sync gives back their unused space.
    pub(super) fn seal_log(&self, writer: &mut Writer) {
        if let Some(spare) = std::mem::take(&mut *self.supply.lock()).spare {
            writer.tail.start(spare);
        }
        writer.tail.seal();
    }

    pub(super) fn seal_log_now(&self) -> Result<()> {
        self.with_writer(|writer| {
            self.seal_log(writer);
            Ok(())
        })
    }

    /// The bytes of all the files that the manifest names.
    pub(super) fn stored_bytes(&self) -> Result<usize> {
        self.with_manifest(|manifest| Ok(manifest.stored_bytes()))
    }

    /// Segments start small and grow while writing lasts. They also grow with the database,
    /// which keeps their number low, and shrink as the disk fills.
    fn next_segment(
        &self,
        supply: &mut Supply,
        frame_len: usize,
        pending_bytes: usize,
    ) -> Result<Arc<Segment>> {
        let least = self.sizes.first_segment_bytes;
        let grown = (4 * supply.last_size).clamp(least, self.sizes.segment_bytes);
        let mut size = grown.max((self.stored_bytes()? / 64).min(MAX_SEGMENT_BYTES));
        loop {
            supply.last_size = size;
            let reserved = self.reserve_for(pending_bytes, size);
            let segment = reserved.and_then(|()| self.create_segment(size, frame_len));
            if !is_no_space(&segment) {
                return segment;
            }
            self.folder.empty_trash()?;
            if size == least {
                return segment;
            }
            size = least.max(size / 4);
        }
    }

    fn create_segment(&self, size: usize, frame_len: usize) -> Result<Arc<Segment>> {
        let _timer = self.metrics.time(Task::Segment);
        let salt = self.with_manifest(|manifest| Ok(manifest.salt()))?;
        let segment = Segment::create(&self.folder, salt, size, frame_len)?;
        self.with_manifest(|manifest| {
            if manifest.backup.is_some() {
                self.jobs.index.wake();
            }
            let mut new = manifest.clone();
            new.add_segment(segment.stored().clone());
            if let first @ 1.. = self.first_sequence.load(Relaxed) {
                new.lineage.extend(Maker { opening: self.folder.opening(), first });
            }
            manifest.replace(new, &self.folder)
        })?;
        Ok(Arc::new(segment))
    }
}

impl Writer {
    fn start(&mut self, segment: Arc<Segment>, is_on_reserve: bool) {
        self.head.add_segment(segment.stored());
        self.tail.start(segment);
        self.is_on_reserve = is_on_reserve;
    }
}
