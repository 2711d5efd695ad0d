//! What happens when the disk is full.
//!
//! Giving space back takes some first: for the deletes, for their checkpoint, and for the survivors
//! of one file. So a put gets a new segment only once a reserve for all that is set aside, and
//! whatever else runs out of space borrows it.

use super::install::IndexWork;
use super::{Engine, Writer};
use crate::index::Run;
use crate::index::policy::Pace;
use crate::log::{Commit, Op, Ops};
use crate::manifest::Manifest;
use crate::space::FIRST_USER_SPACE;
use crate::{Error, ErrorKind, Result};

/// Enough for a few deletes, their checkpoint and a small manifest.
const LEAST_RESERVE_BYTES: usize = 64 << 10;

/// Whether `commit` may use the reserve.
#[cold]
pub fn stores_nothing(commit: &Commit<'_>) -> bool {
    !Ops::new(commit.table())
        .any(|(space, op)| space >= FIRST_USER_SPACE && matches!(op, Op::Put(..)))
}

pub fn is_no_space<T>(result: &Result<T>) -> bool {
    result.as_ref().is_err_and(|error: &Error| error.kind() == ErrorKind::NoSpace)
}

/// The reserve for a database whose next checkpoints may write `pending_bytes`.
fn wanted_reserve(manifest: &Manifest, pending_bytes: usize) -> usize {
    let segments = manifest.segments.values().map(|segment| &segment.file);
    let segments = segments.filter(|file| manifest.has_indexed(file));
    let largest_segment = segments.map(|file| file.size()).max().unwrap_or(0);
    let for_survivors = (largest_segment + largest_segment / 4).min(manifest.stored_bytes() / 16);

    let index_bytes: usize = manifest.runs().map(Run::stored_bytes).sum();
    let for_merging = (manifest.largest_index_file() / 4 * 5).min(index_bytes / 4);
    LEAST_RESERVE_BYTES + pending_bytes + for_survivors + for_merging
}

impl Engine {
    /// Gives the reserve the size that suits the database now, if there is room for that.
    pub(super) fn fit_reserve(&self) -> Result<()> {
        let fitted = self.with_writer(|writer: &mut Writer| {
            let _supply = self.supply.lock();
            let open_bytes = writer.tail.open_segment().map_or(0, |(open, _)| open.size());
            self.reserve_for(writer.head.pending_index_bytes(), open_bytes)
        });
        if is_no_space(&fitted) { Ok(()) } else { fitted }
    }

    /// Sets aside enough for `pending_bytes` of index, and for that of a segment still to be filled.
    pub(super) fn reserve_for(&self, pending_bytes: usize, segment_bytes: usize) -> Result<()> {
        let pending_bytes = pending_bytes + segment_bytes.min(self.sizes.generation_bytes) / 2;
        let wanted = self.with_manifest(|own| Ok(wanted_reserve(own, pending_bytes)))?;
        self.folder.set_reserve(wanted)
    }

    /// Runs `job`, and if that runs out of space, runs it again on the reserve.
    pub(super) fn with_reserve<T>(
        &self,
        work: &mut IndexWork,
        job: impl Fn(&mut IndexWork) -> Result<T>,
    ) -> Result<T> {
        let result = job(work);
        if is_no_space(&result) { self.on_reserve(work, job) } else { result }
    }

    /// Gives back the dead bytes that are cheap to free, until there is room to go on.
    pub(super) fn make_space(&self, work: &mut IndexWork) -> Result<()> {
        let enough = self.with_manifest(|manifest| Ok(wanted_reserve(manifest, 0)))?
            + 2 * self.sizes.segment_bytes;
        self.on_reserve(work, |work| self.tidy_until(work, Pace::Idle, enough))
    }

    /// Makes space for a writer, and then its segment, before other work can take that space.
    pub(super) fn make_space_for_writer(&self) -> Result<()> {
        let mut work = self.lock_index_work()?;
        let made = self.make_space(&mut work);
        if !is_no_space(&made) {
            made?;
        }
        let pending_bytes = self.with_writer(|writer| Ok(writer.head.pending_index_bytes()))?;
        self.prepare_spare(pending_bytes).map(drop)
    }

    fn on_reserve<T>(
        &self,
        work: &mut IndexWork,
        job: impl Fn(&mut IndexWork) -> Result<T>,
    ) -> Result<T> {
        let loan = self.folder.lend_reserve()?;
        // Some must stay for deletes.
        let allowance = (self.stored_bytes()? + loan.bytes).saturating_sub(LEAST_RESERVE_BYTES / 2);
        // Puts wait from here on, since they need a new segment and that needs the reserve.
        self.seal_log_now()?;
        self.sync_log()?;
        self.folder.empty_trash()?;
        work.victims.clear();
        work.allowance = Some(allowance);
        let result = job(work);
        work.allowance = None;
        result
    }
}
