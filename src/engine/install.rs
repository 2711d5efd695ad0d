//! One step of change to the index: new runs, then a manifest that names them, and only then a
//! version that shows them to readers.
//!
//! One thread at a time does this, so nothing in it races. A file is removed only after the
//! manifest without it is durable and its last reader has gone.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::head::Frozen;
use super::shortage::last_resort_bytes;
use super::{Engine, expiry};
use crate::id::{FileId, IdSet, Sequence, SpaceId};
use crate::index::{Mover, Rewriter};
use crate::manifest::{Manifest, SegmentRecord, Spaces};
use crate::metrics::Written;
use crate::reclaim::{self, Ledger, Survey};
use crate::{Error, Level, Result};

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
    /// After a failure, when the background job may try again.
    pub retry_at: Option<Instant>,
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
        Survey::new(manifest, ledger, &self.positions.lock().all(), self.feed_retention)
    }

    /// Replaces the index with what `rewrite` makes of it, which includes the `absorbed`
    /// generation if there is one.
    pub(super) fn install(
        &self,
        work: &mut IndexWork,
        absorbed: Option<&Frozen>,
        rewrite: impl FnOnce(&mut Rewriter<'_>, Spaces) -> Result<Spaces>,
    ) -> Result<()> {
        self.folder.check_sound()?;
        let _guard = self.fail_on_panic();
        let old = self.with_manifest(|manifest| Ok(manifest.clone()))?;
        let version = self.with_writer(|writer| Ok(writer.head.version.clone()))?;
        let no_victims = IdSet::default();
        let victims = if absorbed.is_some() { &no_victims } else { &work.victims };
        let moving = (victims, reclaim::step_bytes(&old, &self.sizes));
        let mover = Mover::new(
            (&self.folder, old.salt()),
            &version.segments,
            self.sizes.inline_value_bytes,
            moving,
        );
        // A checkpoint brings deadlines for keys that the old manifest does not have yet.
        let is_stale = |entry: &[u8]| absorbed.is_none() && expiry::is_stale(&old, entry);
        let mut rewriter = Rewriter::new(mover, old.hasher(), &self.sizes, &is_stale);
        rewriter.is_frugal = work.allowance.is_some();
        let kept_bytes = if absorbed.is_some() { 0 } else { last_resort_bytes(&old) };
        let (spaces, rewritten) = self.folder.keeping(kept_bytes, || {
            Ok::<_, Error>((rewrite(&mut rewriter, old.spaces.clone())?, rewriter.finish()?))
        })?;
        let survivors = rewritten.moved.survivors;
        let tally = self.metrics.tally();
        tally.wrote(Written::Index, rewritten.index_bytes);
        tally.wrote(Written::Moved, survivors.as_ref().map_or(0, |(file, _)| file.size()));
        rewritten.damage.iter().for_each(|error| self.report(Level::Error, error));
        for (segment, error) in &rewritten.moved.damaged {
            work.victims.remove(segment);
            if work.left_alone.insert(*segment) {
                self.report(Level::Error, error);
            }
        }

        // The index must never be ahead of the log that it points into. Recovery will not look at
        // those segments again, so they must be cut to size too.
        if absorbed.is_some() {
            self.sync_log()?;
        }
        let ledger = self.open_ledger(work, &spaces);
        let (new, removed) = self.with_manifest(|manifest| {
            let mut new =
                Manifest { spaces, time_floor: version.clock.floor(), ..manifest.clone() };
            absorbed.iter().for_each(|frozen| absorb(&mut new, frozen));
            new.segments.extend(survivors.clone().map(|(file, contents)| {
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

        let survivors = survivors.map(|(file, _)| file);
        self.with_writer(|writer| Ok(writer.head.adopt(&new, absorbed, (survivors, &removed))))?;
        for space in absorbed.iter().flat_map(|frozen| frozen.spaces.values()) {
            space.info.unfiltered_keys.fetch_add(space.delta.key_count() as u64, Relaxed);
        }
        Ok(())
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
