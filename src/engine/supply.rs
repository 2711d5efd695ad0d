//! New log segments. The next one is made ahead of need, so that no commit waits for it.
//!
//! A segment is named in the manifest before it is written to, so a missing one is always noticed.

use std::sync::Arc;

use super::{Engine, Writer};
use crate::log::Segment;
use crate::manifest::SegmentRecord;
use crate::{ErrorKind, Result};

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
            None => self.create_segment(&mut supply, frame_len)?,
        };
        // A spare that is too small for the frame is sealed empty when the caller asks again.
        writer.head.add_segment(segment.stored());
        writer.tail.start(segment);
        Ok(())
    }

    /// Makes the next segment, if there is none yet.
    pub(super) fn prepare_spare(&self) -> Result<Arc<Segment>> {
        let mut supply = self.supply.lock();
        if supply.spare.is_none() {
            supply.spare = Some(self.create_segment(&mut supply, 0)?);
        }
        Ok(supply.spare.clone().expect("it was just made"))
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

    /// The bytes of all the files that the manifest names.
    pub(super) fn stored_bytes(&self) -> Result<usize> {
        self.with_manifest(|manifest| Ok(manifest.stored_bytes()))
    }

    /// Segments start small and grow while writing lasts. They also grow with the database,
    /// which keeps their number low.
    fn create_segment(&self, supply: &mut Supply, frame_len: usize) -> Result<Arc<Segment>> {
        let least = self.sizes.first_segment_bytes;
        let grown = (4 * supply.last_size).clamp(least, self.sizes.segment_bytes);
        let size = grown.max((self.stored_bytes()? / 64).min(MAX_SEGMENT_BYTES));
        let salt = self.with_manifest(|manifest| Ok(manifest.salt()))?;
        let create = |size| Segment::create(&self.folder, salt, size, frame_len);
        let segment = match create(size) {
            Err(error) if error.kind() == ErrorKind::NoSpace && size > least => {
                self.folder.empty_trash()?;
                supply.last_size = least;
                create(least)?
            }
            segment => {
                supply.last_size = size;
                segment?
            }
        };
        self.with_manifest(|manifest| {
            let mut new = manifest.clone();
            let record = SegmentRecord { file: segment.stored().clone(), contents: Arc::default() };
            new.segments.insert(record.file.id(), record);
            manifest.replace(new, &self.folder)
        })?;
        Ok(Arc::new(segment))
    }
}
