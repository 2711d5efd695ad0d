//! Divides the bytes on disk among the spaces, and into live, dead and held.

use std::iter::Sum;
use std::sync::{Arc, Weak};

use super::Survey;
use crate::Result;
use crate::folder::StoredFile;
use crate::id::{FileId, IdMap, SpaceId};
use crate::log::Contents;
use crate::manifest::Manifest;
use crate::space::DEADLINES;

/// Bytes that belong to no space of the user's are counted under one of the engine's.
const ENGINE: SpaceId = DEADLINES;

/// Bytes on disk.
///
/// What a write replaces is found in the background, so until then it counts as live. After
/// [`Db::reclaim`](crate::Db::reclaim) the figures are exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Current keys and values, with their share of the index and of the log's framing.
    pub live_bytes: u64,
    /// What reclaiming can give back.
    pub dead_bytes: u64,
    /// What is kept only for snapshots, iterators, pinned values and feeds.
    pub held_bytes: u64,
    /// What is set aside for when the disk is full. It belongs to the database, and to no space.
    pub reserved_bytes: u64,
}

impl Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            live_bytes: sum.live_bytes + part.live_bytes,
            dead_bytes: sum.dead_bytes + part.dead_bytes,
            held_bytes: sum.held_bytes + part.held_bytes,
            reserved_bytes: sum.reserved_bytes + part.reserved_bytes,
        })
    }
}

/// The files that the manifest no longer names but readers may still hold, with the bytes that
/// each space had in them.
#[derive(Default)]
pub struct Retired(Vec<(Weak<StoredFile>, IdMap<SpaceId, u64>)>);

impl Retired {
    pub fn held_bytes(&self) -> usize {
        self.0.iter().filter_map(|(file, _)| file.upgrade()).map(|file| file.size()).sum()
    }

    /// Notes the files that are in `old` and not in `new`.
    pub fn note(&mut self, old: &Manifest, new: &Manifest) {
        let (kept, mut gone) = (new.files(), IdMap::<FileId, (_, IdMap<_, _>)>::default());
        let segments =
            old.segments.values().filter(|segment| !kept.contains_key(&segment.file.id()));
        self.0.extend(
            segments.map(|segment| {
                (Arc::downgrade(&segment.file), segment.contents.value_bytes.clone())
            }),
        );
        for (&space, record) in &old.spaces {
            for run in record.shards.runs().filter(|run| !kept.contains_key(&run.file().id())) {
                let (_, shares) = gone
                    .entry(run.file().id())
                    .or_insert_with(|| (Arc::downgrade(run.file()), IdMap::default()));
                *shares.entry(space).or_default() += run.stored_bytes() as u64;
            }
        }
        self.0.extend(gone.into_values());
        self.0.retain(|(file, _)| file.strong_count() > 0);
    }
}

/// `part` of `whole`, as a share of `size`.
fn share(part: u64, whole: u64, size: usize) -> u64 {
    (u128::from(part) * size as u128).checked_div(whole.into()).unwrap_or(0) as u64
}

/// Each space's usage. `unindexed` is what has been written since the manifest's last checkpoint.
pub fn usage_by_space(
    survey: Survey<'_>,
    unindexed: &[(FileId, Contents)],
    retired: &Retired,
) -> Result<IdMap<SpaceId, Usage>> {
    let Survey { manifest, ledger, .. } = survey;
    let mut usage = IdMap::<SpaceId, Usage>::default();
    let mut live_values = IdMap::<(FileId, SpaceId), u64>::default();
    for (&space, record) in &manifest.spaces {
        let usage = usage.entry(space).or_default();
        for run in record.shards.runs() {
            for (segment, bytes) in run.usage()? {
                *live_values.entry((segment, space)).or_default() += bytes;
            }
            let (own, file) = (run.stored_bytes() as u64, run.file());
            usage.live_bytes += own;
            usage.dead_bytes +=
                share(own, ledger.live_bytes[&file.id()], file.size()).saturating_sub(own);
        }
    }

    for (&id, segment) in &manifest.segments {
        let (size, values) = (segment.file.size(), segment.contents.total_value_bytes());
        // A segment that is still being indexed has bytes that are not yet anyone's.
        let scale = if manifest.has_indexed(&segment.file) { size } else { values as usize };
        let mut rest = size as u64;
        for (&space, &written) in &segment.contents.value_bytes {
            let live = live_values.get(&(id, space)).map_or(0, |&live| share(live, values, scale));
            let all = share(written, values, scale).max(live);
            usage.entry(space).or_default().add(live, all - live, survey.is_held(segment));
            rest = rest.saturating_sub(all);
        }
        let fresh = unindexed.iter().filter(|(segment, _)| *segment == id);
        for (&space, &written) in fresh.flat_map(|(_, contents)| &contents.value_bytes) {
            usage.entry(space).or_default().live_bytes += written;
            rest = rest.saturating_sub(written);
        }
        let dead =
            if manifest.has_indexed(&segment.file) && ledger.live(segment) == 0 { rest } else { 0 };
        usage.entry(ENGINE).or_default().add(rest - dead, dead, survey.is_held(segment));
    }

    for (space, record) in &manifest.spaces {
        let usage = usage.entry(*space).or_default();
        let garbage = record
            .shards
            .runs()
            .map(|run| run.stats.garbage_bytes)
            .sum::<u64>()
            .min(usage.live_bytes);
        (usage.live_bytes, usage.dead_bytes) =
            (usage.live_bytes - garbage, usage.dead_bytes + garbage);
    }
    for (file, shares) in &retired.0 {
        let (size, whole) = (file.upgrade().map_or(0, |file| file.size()), shares.values().sum());
        for (&space, &part) in shares {
            usage.entry(space).or_default().held_bytes += share(part, whole, size);
        }
        usage.entry(ENGINE).or_default().held_bytes += if whole == 0 { size as u64 } else { 0 };
    }
    Ok(usage)
}

impl Usage {
    fn add(&mut self, live: u64, rest: u64, is_held: bool) {
        self.live_bytes += live;
        *if is_held { &mut self.held_bytes } else { &mut self.dead_bytes } += rest;
    }
}
