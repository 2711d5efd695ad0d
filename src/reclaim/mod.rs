//! Decides which segments to remove and which to empty.
//!
//! Nothing here is counted as writes go by. What is live in a segment is what the runs of the
//! current manifest point to; what was written to it is in the manifest too.

mod usage;

use std::sync::Arc;

pub use usage::{Retired, Usage, usage_by_space};

use crate::Error;
use crate::folder::StoredFile;
use crate::id::{FileId, IdMap, IdSet, Sequence};
use crate::index::Run;
use crate::index::policy::Pace;
use crate::manifest::{Manifest, SegmentRecord, Spaces};
use crate::sizes::Sizes;

/// How much one step rewrites. It grows with the database, so that files stay few.
pub fn step_bytes(manifest: &Manifest, sizes: &Sizes) -> usize {
    (manifest.stored_bytes() / 256).min(1 << 30).max(sizes.merge_step_bytes)
}

/// How much of each file an index uses.
pub struct Ledger {
    pub live_bytes: IdMap<FileId, u64>,
    /// An estimate of what is live only because the entries that hide it are not merged yet.
    garbage_bytes: u64,
    /// Why `live_bytes` is incomplete, if it is. Then every segment is kept.
    pub damage: Option<Error>,
}

impl Ledger {
    pub fn new(spaces: &Spaces) -> Arc<Self> {
        let mut ledger = Self { live_bytes: IdMap::default(), garbage_bytes: 0, damage: None };
        for run in spaces.values().flat_map(|space| space.shards.runs()) {
            let usage =
                run.usage().map_err(|error| ledger.damage = Some(error)).unwrap_or_default();
            for (file, bytes) in
                usage.into_iter().chain([(run.file().id(), run.stored_bytes() as u64)])
            {
                *ledger.live_bytes.entry(file).or_default() += bytes;
            }
            ledger.garbage_bytes += run.stats.garbage_bytes;
        }
        Arc::new(ledger)
    }

    fn live(&self, segment: &SegmentRecord) -> u64 {
        self.live_bytes.get(&segment.file.id()).copied().unwrap_or(0)
    }

    fn dead(&self, segment: &SegmentRecord) -> u64 {
        (segment.file.size() as u64).saturating_sub(self.live(segment))
    }

    fn has_dead_values(&self, segment: &SegmentRecord) -> bool {
        self.live(segment) < segment.contents.total_value_bytes()
    }

    /// The emptiest give the most for the least copying.
    fn sort_emptiest_first(&self, segments: &mut [&SegmentRecord]) {
        let fullness =
            |segment: &SegmentRecord| self.live(segment) as f64 / segment.file.size() as f64;
        segments.sort_by(|a, b| fullness(a).total_cmp(&fullness(b)));
    }
}

/// A manifest's segments, as reclaiming sees them.
#[derive(Clone, Copy)]
pub struct Survey<'a> {
    manifest: &'a Manifest,
    ledger: &'a Ledger,
    /// Feeds need the changes after this commit.
    feed_position: Sequence,
    /// Whether they need the engine's own commits too, as backups do.
    is_replicated: bool,
}

impl<'a> Survey<'a> {
    /// The log is kept for each of the feeds at `positions` that needs at most `retention_bytes`.
    pub fn new(
        manifest: &'a Manifest,
        ledger: &'a Ledger,
        positions: &[Sequence],
        (retention_bytes, is_replicated): (usize, bool),
    ) -> Self {
        let survey = Self { manifest, ledger, feed_position: Sequence::MAX, is_replicated };
        let (mut oldest, mut bytes) = (manifest.forgotten_through, 0);
        for segment in manifest.log().rev().filter(|segment| survey.last_needed(segment) > 0) {
            bytes += if manifest.has_indexed(&segment.file) { segment.file.size() } else { 0 };
            if bytes > retention_bytes {
                oldest = oldest.max(survey.last_needed(segment));
                break;
            }
        }
        let feed_position = positions.iter().copied().filter(|&position| position >= oldest).min();
        Self { feed_position: feed_position.unwrap_or(Sequence::MAX), ..survey }
    }

    fn last_needed(&self, segment: &SegmentRecord) -> Sequence {
        if self.is_replicated { segment.contents.last } else { segment.contents.last_change }
    }

    fn is_held(&self, segment: &SegmentRecord) -> bool {
        self.last_needed(segment) > self.feed_position
    }

    fn indexed(&self) -> impl Iterator<Item = &'a SegmentRecord> + use<'a> {
        let manifest = self.manifest;
        manifest.segments.values().filter(move |segment| manifest.has_indexed(&segment.file))
    }

    /// The segments that only the index has any claim on.
    fn free(&self) -> impl Iterator<Item = &'a SegmentRecord> {
        self.indexed().filter(|segment| self.ledger.damage.is_none() && !self.is_held(segment))
    }

    pub fn holds_log(&self) -> bool {
        self.indexed().any(|segment| self.is_held(segment))
    }

    /// The segments that nothing needs, in order.
    pub fn unused(&self) -> Vec<FileId> {
        self.free()
            .filter(|segment| self.ledger.live(segment) == 0)
            .map(|segment| segment.file.id())
            .collect()
    }

    fn small(&self, sizes: &Sizes) -> impl Iterator<Item = &'a SegmentRecord> {
        let limit = sizes.segment_bytes.min(sizes.merge_step_bytes) / 4;
        self.free().filter(move |segment| segment.file.size() < limit)
    }

    /// More small segments than this are gathered, to bound the number of mappings. Each step of
    /// that makes a file, so the limit is such that gathering half of them leaves fewer.
    fn max_small(&self, sizes: &Sizes) -> usize {
        let index_bytes: usize = self.manifest.runs().map(Run::stored_bytes).sum();
        64 + 8 * index_bytes / step_bytes(self.manifest, sizes)
    }

    /// Whether so much has piled up that writers should wait for reclaiming.
    pub fn is_overdue(&self, sizes: &Sizes) -> bool {
        let waste = self.free().map(|segment| self.ledger.dead(segment)).sum::<u64>()
            + self.ledger.garbage_bytes;
        let allowed = self.manifest.stored_bytes() as f64 * 0.55 + sizes.segment_bytes as f64;
        waste as f64 > allowed || self.small(sizes).count() > 2 * self.max_small(sizes)
    }

    /// The segments whose survivors should be moved next, among those that `may_choose` allows.
    ///
    /// With scattered keys, emptying any segment rewrites most of the index. So this waits until
    /// the dead bytes are a fair share of the whole database, and then takes many segments at once.
    pub fn victims(
        &self,
        pace: Pace,
        sizes: &Sizes,
        may_choose: impl Fn(FileId) -> bool,
    ) -> IdSet<FileId> {
        let (ledger, total) = (self.ledger, self.manifest.stored_bytes() as f64);
        let is_candidate =
            |segment: &&SegmentRecord| may_choose(segment.file.id()) && ledger.live(segment) > 0;
        let has_dead_values = |segment: &&SegmentRecord| ledger.has_dead_values(segment);
        let mut candidates: Vec<_> = self.free().filter(is_candidate).collect();
        let mut dead = candidates.iter().map(|segment| ledger.dead(segment)).sum::<u64>() as f64;

        let goal = match pace {
            Pace::Busy if dead > 0.4 * total + sizes.segment_bytes as f64 => 0.2 * total,
            Pace::Thorough if candidates.iter().any(has_dead_values) => {
                candidates.retain(has_dead_values);
                0.0
            }
            // Frames that hold no value, such as those of deletes, are dead bytes too.
            Pace::Idle | Pace::Thorough
                if dead > 0.2 * total + sizes.first_segment_bytes as f64 / 4.0 =>
            {
                0.1 * total
            }
            _ => return self.smaller_half(sizes, is_candidate),
        };
        ledger.sort_emptiest_first(&mut candidates);
        // Survivors take room twice until the last of them has moved.
        let mut room = (total / 4.0).max(4.0 * sizes.segment_bytes as f64);
        let chosen = candidates.into_iter().take_while(|segment| {
            let is_wanted = dead > goal && room > 0.0;
            (dead, room) = (dead - ledger.dead(segment) as f64, room - ledger.live(segment) as f64);
            is_wanted
        });
        chosen.map(|segment| segment.file.id()).collect()
    }

    /// As `victims`, on a full disk: those that are worth it, as far as their survivors fit in `room`.
    pub fn victims_within(
        &self,
        room: usize,
        pace: Pace,
        may_choose: impl Fn(FileId) -> bool,
    ) -> IdSet<FileId> {
        let (ledger, mut room) = (self.ledger, room as u64 / 4 * 3);
        let is_worthwhile = |segment: &&SegmentRecord| {
            let is_wasteful = ledger.dead(segment) > ledger.live(segment) / 16;
            let is_wanted =
                ledger.has_dead_values(segment) && (is_wasteful || pace == Pace::Thorough);
            is_wanted && ledger.live(segment) > 0 && may_choose(segment.file.id())
        };
        let mut candidates: Vec<_> = self.free().filter(is_worthwhile).collect();
        ledger.sort_emptiest_first(&mut candidates);
        let fits = |segment: &&SegmentRecord| {
            room.checked_sub(ledger.live(segment)).map(|rest| room = rest).is_some()
        };
        candidates.into_iter().filter(fits).map(|segment| segment.file.id()).collect()
    }

    /// The emptiest index file, if it is worth emptying and what is live in it fits in `room`.
    pub fn index_victim_within(&self, room: usize) -> Option<FileId> {
        let live = |file: &StoredFile| self.ledger.live_bytes[&file.id()] as usize;
        let damaged: IdSet<_> =
            self.manifest.runs().filter(|run| run.is_damaged).map(|run| run.file().id()).collect();
        let files = self.manifest.runs().map(|run| &**run.file()).filter(|file| {
            live(file) <= room.min(file.size() - file.size() / 16)
                && live(file) < file.size()
                && !damaged.contains(&file.id())
        });
        files.min_by_key(|file| live(file) * 1024 / file.size()).map(StoredFile::id)
    }

    /// If small segments are too many, the smaller half of them. So a value is gathered again only
    /// once its segment is again among the smallest.
    fn smaller_half(
        &self,
        sizes: &Sizes,
        is_candidate: impl Fn(&&SegmentRecord) -> bool,
    ) -> IdSet<FileId> {
        let mut small: Vec<_> = self.small(sizes).filter(is_candidate).collect();
        let count = if small.len() > self.max_small(sizes) { small.len() / 2 } else { 0 };
        small.sort_by_key(|segment| segment.file.size());
        small[..count].iter().map(|segment| segment.file.id()).collect()
    }
}
