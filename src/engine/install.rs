//! One step of change to the index: new runs, then a manifest that names them, and only then a
//! version that shows them to readers.
//!
//! One step runs at a time, and its threads only write files, so nothing in it races. A file is removed only after the
//! manifest without it is durable and its last reader has gone.

use std::num::NonZero;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::available_parallelism;
use std::time::Instant;

use super::head::Frozen;
use super::shortage::last_resort_bytes;
use super::{Engine, expiry};
use crate::id::{FileId, IdSet, Sequence, SpaceId};
use crate::index::{self, Chore, Mover, Rewriter, Rewritten, Run};
use crate::manifest::{Manifest, SegmentRecord, Spaces};
use crate::metrics::Written;
use crate::reclaim::{self, Ledger, Survey};
use crate::{Level, Result};

/// A thread is worth starting for this fraction of a step.
const SHARES_PER_STEP: usize = 8;
/// A thread takes up to a fifth of this, which is what the generations leave of the budget.
const BUDGET_BYTES_PER_THREAD: usize = 64 << 20;

/// What the holder of `index_work` has. Borrowing it proves that the lock is held.
#[derive(Default)]
pub struct IndexWork {
    /// That of the current manifest, once it has been needed.
    ledger: Option<Arc<Ledger>>,
    /// The segments that merges are moving values out of.
    pub victims: IdSet<FileId>,
    /// Segments that could not be emptied, because of damage to them or to the index.
    pub left_alone: IdSet<FileId>,
    /// The spaces in which scans have been slowed by tombstones.
    pub purging: IdSet<SpaceId>,
    /// The checkpoint after which most deadlines were last found stale, and the next file then.
    /// Their runs in earlier files are rewritten.
    pub stale_deadlines: Option<(Sequence, FileId)>,
    /// While the work runs on the reserve, the size to which the database's files can surely grow.
    pub allowance: Option<usize>,
    /// The last commit when a writer last made what space it could.
    pub made_space_at: Option<Sequence>,
    /// How much had been logged when a segment was last made from the reserve.
    pub appended: u64,
    /// Set while the background job's steps fail.
    pub setback: Option<Setback>,
}

#[derive(Clone, Copy)]
pub struct Setback {
    pub at: Instant,
    /// The last commit then, and how many steps before had failed after that same commit.
    pub sequence: Sequence,
    pub repeats: u32,
}

impl Engine {
    /// The manifest as it is now, with its ledger.
    pub(super) fn books(&self, work: &mut IndexWork) -> Result<(Manifest, Arc<Ledger>)> {
        let manifest = self.with_manifest(|manifest| Ok(manifest.clone()))?;
        let ledger = match work.ledger.clone() {
            Some(ledger) => ledger,
            None => self.open_ledger(work, &manifest.spaces),
        };
        work.ledger = Some(ledger.clone());
        Ok((manifest, ledger))
    }

    fn open_ledger(&self, work: &IndexWork, spaces: &Spaces) -> Arc<Ledger> {
        let ledger = Ledger::new(spaces);
        let is_news = work.ledger.as_ref().is_none_or(|old| old.damage.is_none());
        ledger.damage.iter().filter(|_| is_news).for_each(|error| self.report(Level::Error, error));
        ledger
    }

    pub(super) fn survey<'a>(&self, manifest: &'a Manifest, ledger: &'a Ledger) -> Survey<'a> {
        let retention = (self.feed_retention, self.replica.is_on());
        Survey::new(manifest, ledger, &self.positions.lock().all(), retention)
    }

    /// Replaces the index with the spaces that `plan` makes of it, once its chores have been done
    /// to them. They include the `absorbed` generation if there is one.
    pub(super) fn install(
        &self,
        work: &mut IndexWork,
        absorbed: Option<&Frozen>,
        plan: impl FnOnce(Spaces) -> (Spaces, Vec<Chore>),
    ) -> Result<()> {
        self.folder.check_sound()?;
        let _guard = self.fail_on_panic();
        let old = self.with_manifest(|manifest| Ok(manifest.clone()))?;
        let (mut spaces, chores) = plan(old.spaces.clone());
        let first_new_file = self.folder.next_id();
        let rewritten = self.rewrite(work, &old, &chores, absorbed.is_some())?;
        drop(chores);
        let count = |space, kind, bytes| {
            self.peek(|version| self.counters(version, space).tally().wrote(kind, bytes));
        };
        for (id, shards) in rewritten.spaces {
            let new_runs = shards.runs().filter(|run| run.file().id() >= first_new_file);
            count(id, Written::Index, new_runs.map(Run::stored_bytes).sum());
            spaces.get_mut(&id).expect("chores are for the plan's spaces").shards = shards.into();
        }
        let mut survivors = Vec::new();
        for written in rewritten.written {
            written.damage.iter().for_each(|error| self.report(Level::Error, error));
            for (segment, error) in &written.moved.damaged {
                work.victims.remove(segment);
                if work.left_alone.insert(*segment) {
                    self.report(Level::Error, error);
                }
            }
            survivors.extend(written.moved.survivors);
        }
        for (&id, &bytes) in survivors.iter().flat_map(|(_, contents)| &contents.value_bytes) {
            count(id, Written::Moved, bytes as usize);
        }

        // The index must never be ahead of the log that it points into. Recovery will not look at
        // those segments again, so they must be cut to size too.
        if absorbed.is_some() {
            self.sync_log()?;
        }
        let ledger = self.open_ledger(work, &spaces);
        let (new, removed) = self.with_manifest(|manifest| {
            let mut new = Manifest { spaces, time_floor: self.clock.floor(), ..manifest.clone() };
            absorbed.iter().for_each(|frozen| absorb(&mut new, frozen));
            new.segments.extend(survivors.iter().cloned().map(|(file, contents)| {
                (file.id(), SegmentRecord { file, contents: contents.into() })
            }));
            let removed = self.survey(&new, &ledger).unused();
            new.remove_segments(&removed);
            manifest.replace(new.clone(), &self.folder)?;
            Ok((new, removed))
        })?;
        work.ledger = Some(ledger);
        work.victims.retain(|id| new.segments.contains_key(id));
        self.retired.lock().note(&old, &new);

        let survivors = survivors.into_iter().map(|(file, _)| file).collect();
        self.with_writer(|writer| Ok(writer.head.adopt(&new, absorbed, (survivors, &removed))))?;
        for space in absorbed.iter().flat_map(|frozen| frozen.spaces.values()) {
            space.info.unfiltered_keys.fetch_add(space.delta.key_count() as u64, Relaxed);
        }
        Ok(())
    }

    fn rewrite(
        &self,
        work: &IndexWork,
        old: &Manifest,
        chores: &[Chore],
        is_checkpoint: bool,
    ) -> Result<Rewritten> {
        let segments = self.with_writer(|writer| Ok(writer.head.version.segments.clone()))?;
        let (no_victims, is_frugal) = (IdSet::default(), work.allowance.is_some());
        let victims = if is_checkpoint { &no_victims } else { &work.victims };
        let moving = (victims, reclaim::step_bytes(old, &self.sizes));
        // A checkpoint brings deadlines for keys that the old manifest does not have yet.
        let is_stale = |entry: &[u8]| !is_checkpoint && expiry::is_stale(old, entry);
        let new_rewriter = || {
            let inline_bytes = self.sizes.inline_value_bytes;
            let mover = Mover::new((&self.folder, old.salt()), &segments, inline_bytes, moving);
            Rewriter::new(mover, old.hasher(), &self.sizes, &is_stale, is_frugal)
        };
        let max_threads = || if is_frugal { 1 } else { self.index_threads() };
        let sharing = (self.sizes.merge_step_bytes / SHARES_PER_STEP, max_threads);
        let kept_bytes = if is_checkpoint { 0 } else { last_resort_bytes(old) };
        self.folder.keeping(kept_bytes, || index::rewrite(chores, sharing, new_rewriter))
    }

    /// How many threads a step may use. A test that takes the steps itself can repeat them exactly.
    fn index_threads(&self) -> usize {
        let cores = || available_parallelism().map_or(1, NonZero::get);
        let usual = || cores().min(self.budget.limit() / BUDGET_BYTES_PER_THREAD);
        if self.jobs.is_stepped { 1 } else { self.sizes.index_threads.unwrap_or_else(usual) }
    }
}

/// Moves `manifest` to the end of a generation.
fn absorb(manifest: &mut Manifest, frozen: &Frozen) {
    (manifest.replay_from, manifest.next_space) = (frozen.end, frozen.next_space);
    manifest.dropped.clone_from(&frozen.dropped);
    for (segment, contents) in &frozen.written {
        let record =
            manifest.segments.get_mut(segment).expect("a segment stays until it is indexed");
        Arc::make_mut(&mut record.contents).extend(contents);
    }
}
