//! What happens when the disk is full.
//!
//! Giving space back takes some first: for the deletes, for their checkpoint, and for the survivors
//! of one file. So a put gets a new segment only once a reserve for all that is set aside, and
//! whoever holds `index_work` may borrow it. Its last part is only for what frees much at once.

use super::Engine;
use super::install::IndexWork;
use crate::id::Sequence;
use crate::index::Run;
use crate::index::policy::Pace;
use crate::log::{Commit, Op, Ops};
use crate::manifest::Manifest;
use crate::space::{CONSUMERS, FIRST_USER_SPACE};
use crate::{ErrorKind, Result};

const LEAST_SEGMENT_BYTES: usize = 8 << 10;
/// Enough for a few deletes of single keys.
const LEAST_LOAN_BYTES: usize = 32 << 10;

/// Whether `commit` may use the reserve: it puts nothing, or at most a counter for each delete.
#[cold]
pub fn stores_nothing(commit: &Commit<'_>) -> bool {
    let mut ops = Ops::new(commit.table()).filter(|(space, _)| *space >= FIRST_USER_SPACE);
    let balance = ops.try_fold(0_i64, |balance, (_, op)| match op {
        Op::Put(_, head) => (head.len as usize == size_of::<u64>()).then_some(balance - 1),
        Op::Delete(_) | Op::DeleteRange(_) => Some(balance + 1),
        _ => Some(balance),
    });
    balance.is_some_and(|balance| balance >= 0)
}

/// Whether it may use all of it: it deletes a range or a space, or lets a consumer's log go.
fn may_free_much(commit: &Commit<'_>) -> bool {
    Ops::new(commit.table())
        .all(|(space, op)| space == CONSUMERS || matches!(op, Op::DeleteRange(_) | Op::DropSpace))
}

pub fn is_no_space<T>(result: &Result<T>) -> bool {
    result.as_ref().is_err_and(|error| error.kind() == ErrorKind::NoSpace)
}

/// The last part of the reserve: enough for one small commit, its checkpoint and their manifests.
pub fn last_resort_bytes(manifest: &Manifest) -> usize {
    const MANIFEST_BYTES_PER_ITEM: usize = 128;
    let items = manifest.runs().count() + manifest.segments.len() + manifest.spaces.len();
    // XFS wants some hundred KiB free just to create a file.
    (manifest.stored_bytes() / 32).clamp(32 << 10, 1 << 20) + items * MANIFEST_BYTES_PER_ITEM
}

/// The reserve for a database whose next checkpoints may write `pending_bytes`.
fn wanted_reserve(manifest: &Manifest, pending_bytes: usize) -> usize {
    let segments = manifest.segments.values().map(|segment| &segment.file);
    let segments = segments.filter(|file| manifest.has_indexed(file));
    let largest_segment = segments.map(|file| file.size()).max().unwrap_or(0);
    let for_survivors = (largest_segment / 4 * 5).min(manifest.stored_bytes() / 16);
    let index_bytes: usize = manifest.runs().map(Run::stored_bytes).sum();
    let for_merging = (manifest.largest_index_file() / 4 * 5).min(index_bytes / 4);
    last_resort_bytes(manifest) + LEAST_LOAN_BYTES + pending_bytes + for_survivors + for_merging
}

impl Engine {
    /// Gives the reserve the size that suits the database now, as far as there is room.
    pub(super) fn fit_reserve(&self) -> Result<()> {
        self.with_writer(|writer| {
            let _supply = self.supply.lock();
            let open_bytes = writer.tail.open_segment().map_or(0, |(open, _)| open.size());
            match self.reserve_for(writer.head.pending_index_bytes(), open_bytes) {
                fitted if is_no_space(&fitted) => self.folder.refill_reserve(),
                fitted => fitted?,
            }
            Ok(())
        })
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

    /// Finds room in the log for `commit`, which found none after commit `failed_at`.
    pub(super) fn find_room_for(&self, commit: &Commit<'_>, failed_at: Sequence) -> Result<()> {
        let mut work = self.lock_index_work()?;
        let (has_room, sequence) =
            self.with_writer(|writer| Ok((writer.log_has_room(commit), writer.head.sequence)))?;
        if has_room {
            return Ok(());
        }
        // Writers that were refused together share one attempt.
        if work.made_space_at.is_none_or(|last| last < failed_at) {
            let made = self.make_space(&mut work);
            if !is_no_space(&made) {
                made?;
            }
            work.made_space_at = Some(sequence);
        }
        // Still under `index_work`, so that no merge takes the space first.
        self.with_writer(|writer| {
            let started = self.start_segment(writer, commit.frame_len());
            if !is_no_space(&started) || !stores_nothing(commit) {
                return started;
            }
            let _loan = self.folder.lend_reserve()?;
            // What is not used of a segment may be lost to others, so they grow only as they fill.
            let used_bytes = writer.tail.appended()
                - std::mem::replace(&mut work.appended, writer.tail.appended());
            let most_bytes = self.folder.reserved_bytes()?.min(8 * self.sizes.segment_bytes) / 8;
            let size = (4 * used_bytes as usize).min(most_bytes).max(LEAST_SEGMENT_BYTES);
            let kept_bytes = self.with_manifest(|manifest| Ok(last_resort_bytes(manifest)))?
                + writer.head.pending_index_bytes()
                + size.max(commit.frame_len());
            let (size, kept_bytes) =
                if may_free_much(commit) { (LEAST_SEGMENT_BYTES, 0) } else { (size, kept_bytes) };
            self.folder.keeping(kept_bytes, || {
                self.start_segment_on_reserve(writer, size, commit.frame_len())
            })
        })
    }

    /// How much may be written, if the work runs on the reserve.
    pub(super) fn room(&self, work: &IndexWork) -> Result<Option<usize>> {
        work.allowance
            .map(|allowance| Ok(allowance.saturating_sub(self.occupied_bytes()?)))
            .transpose()
    }

    fn occupied_bytes(&self) -> Result<usize> {
        Ok(self.stored_bytes()? + self.retired.lock().held_bytes())
    }

    fn on_reserve<T>(
        &self,
        work: &mut IndexWork,
        job: impl Fn(&mut IndexWork) -> Result<T>,
    ) -> Result<T> {
        let _loan = self.folder.lend_reserve()?;
        let kept_bytes = self.with_manifest(|manifest| Ok(last_resort_bytes(manifest)))?;
        let allowance =
            (self.occupied_bytes()? + self.folder.reserved_bytes()?).saturating_sub(kept_bytes);
        // Puts wait from here on, since they need a new segment and that needs the reserve.
        self.seal_log_now()?;
        self.sync_log()?;
        self.folder.empty_trash()?;
        self.folder.refill_reserve();
        work.victims.clear();
        work.allowance = Some(allowance);
        let result = job(work);
        work.allowance = None;
        result
    }
}
