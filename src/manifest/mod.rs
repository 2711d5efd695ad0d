//! The manifest: the one record of what the database consists of, replaced atomically.
//!
//! It describes the database as it was at one point in the log. Replaying the log from there
//! gives the present.

mod codec;
mod coherence;
mod lineage;
mod standing;
mod store;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use lineage::{Lineage, Maker};
pub use standing::Standing;

use crate::checksum::{KeyHasher, Salt};
use crate::folder::{FileKind, Files, StoredFile};
use crate::id::{FileId, Sequence, SpaceId};
use crate::index::{Run, Shards};
use crate::log::{Contents, DroppedSpace, LogPoint};
use crate::space::{CONSUMERS, DEADLINES, FIRST_USER_SPACE, Settings};

#[derive(Clone)]
pub struct Manifest {
    /// Drawn at random when the database is created.
    pub seed: u64,
    /// Set in a backup that nothing has changed since, and that may so be brought up to date.
    pub backup: Option<Backup>,
    pub lineage: Lineage,
    /// Set once it has been opened for replication.
    pub standing: Option<Standing>,
    pub next_space: SpaceId,
    pub replay_from: LogPoint,
    /// The clock's floor.
    pub time_floor: u64,
    /// With `dropped`, what the change feed needs to know of the log before `replay_from`.
    pub forgotten_through: Sequence,
    pub dropped: Vec<DroppedSpace>,
    pub segments: BTreeMap<FileId, SegmentRecord>,
    pub spaces: Spaces,
}

#[derive(Clone, Copy)]
pub struct Backup {
    /// Its last commit.
    pub sequence: Sequence,
    /// Whether any of its files may be links.
    pub has_links: bool,
}

pub type Spaces = BTreeMap<SpaceId, SpaceRecord>;

#[derive(Clone)]
pub struct SegmentRecord {
    pub file: Arc<StoredFile>,
    /// As far as `replay_from`.
    pub contents: Arc<Contents>,
}

#[derive(Clone, Default)]
pub struct SpaceRecord {
    pub name: Arc<str>,
    pub settings: Settings,
    pub shards: Arc<Shards>,
}

impl Manifest {
    /// That of a database with nothing in it.
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            backup: None,
            lineage: Lineage::default(),
            standing: None,
            next_space: FIRST_USER_SPACE,
            replay_from: LogPoint::at_start(FileId(1), 0),
            time_floor: 0,
            forgotten_through: 0,
            dropped: Vec::new(),
            segments: BTreeMap::new(),
            spaces: [DEADLINES, CONSUMERS].map(|id| (id, SpaceRecord::default())).into(),
        }
    }

    pub fn salt(&self) -> Salt {
        Salt::new(self.seed)
    }

    pub fn hasher(&self) -> KeyHasher {
        KeyHasher::new(self.seed)
    }

    pub fn standing(&self) -> Standing {
        self.standing.unwrap_or_else(|| Standing::new(self.seed))
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.spaces.values().flat_map(|space| space.shards.runs())
    }

    /// The most runs that any shard has.
    pub fn most_runs(&self) -> usize {
        let shards = self.spaces.values().flat_map(|space| space.shards.as_slice());
        shards.map(|shard| shard.runs.len()).max().unwrap_or(0)
    }

    pub fn largest_index_file(&self) -> usize {
        self.runs().map(|run| run.file().size()).max().unwrap_or(0)
    }

    /// The segments that hold commits, in order.
    pub fn log(&self) -> impl DoubleEndedIterator<Item = &SegmentRecord> {
        self.segments.values().filter(|segment| segment.file.name().kind == FileKind::Log)
    }

    /// Whether the index accounts for everything in `file`. Recovery then does not need it, and it
    /// is never written again.
    pub fn has_indexed(&self, file: &StoredFile) -> bool {
        file.name().kind != FileKind::Log || file.id() < self.replay_from.segment
    }

    /// Adds a segment that the index does not know yet.
    pub fn add_segment(&mut self, file: Arc<StoredFile>) {
        self.segments.insert(file.id(), SegmentRecord { file, contents: Arc::default() });
    }

    /// Removes segments, and with them whatever only their changes needed.
    pub fn remove_segments(&mut self, ids: &[FileId]) {
        for segment in ids.iter().filter_map(|id| self.segments.remove(id)) {
            self.forgotten_through = self.forgotten_through.max(segment.contents.last_change);
        }
        self.dropped.retain(|space| space.sequence > self.forgotten_through);
    }

    pub fn stored_bytes(&self) -> usize {
        self.files().values().map(|file| file.size()).sum()
    }

    /// Every file that it names.
    pub fn files(&self) -> Files {
        let mut files = Files::default();
        for file in
            self.segments.values().map(|segment| &segment.file).chain(self.runs().map(Run::file))
        {
            files.entry(file.id()).or_insert_with(|| file.clone());
        }
        files
    }
}
