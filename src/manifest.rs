//! The manifest: the one record of what the database consists of, replaced atomically.
//!
//! It describes the database as it was at one point in the log. Replaying the log from there
//! gives the present.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::checksum::{self, KeyHasher, Salt};
use crate::coding::{Decoder, Encode};
use crate::folder::{FAILED_SYNC_NAME, FileKind, FileName, Files, Folder, StoredFile};
use crate::id::{FileId, Sequence, SpaceId};
use crate::index::{Run, Shard, Shards};
use crate::log::{Contents, DroppedSpace, LogPoint};
use crate::space::{CONSUMERS, DEADLINES, FIRST_USER_SPACE, Settings};
use crate::{Error, ErrorKind, Result};

const NAME: &str = "MANIFEST";
const DRAFT_NAME: &str = "MANIFEST.new";
const MAGIC: [u8; 8] = *b"neap-db\n";
/// The version of every file's format. The magic, this number and the final check keep their
/// places in all versions, so that a newer format is never mistaken for damage.
const FORMAT_VERSION: u32 = 1;

#[derive(Clone)]
pub struct Manifest {
    /// Drawn at random when the database is created.
    pub seed: u64,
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
    /// Reads the folder's manifest and opens its files. If the folder is empty, and `create` is
    /// set, it makes a new database there.
    pub fn open(folder: &Arc<Folder>, create: bool) -> Result<Self> {
        let (names, path) = (folder.list()?, folder.path());
        if names.iter().any(|name| name == NAME) {
            return Self::load(folder);
        }
        if let Some(other) = names.iter().find(|name| !is_ours(name) && *name != "lost+found") {
            return Err(Error::invalid(format!(
                "{path:?} is not a Neap database: it holds {other:?}"
            )));
        }
        if names.iter().any(|name| FileName::parse(name).is_some()) {
            return Err(Error::corrupt(&path.join(NAME), "the file is missing"));
        }
        if !create {
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("there is no database in {path:?}"),
            ));
        }

        let seed = crate::disk::random_seed().map_err(|cause| Error::io("seed", path, cause))?;
        let manifest = Self {
            seed,
            next_space: FIRST_USER_SPACE,
            replay_from: LogPoint::at_start(folder.next_id(), 0),
            time_floor: 0,
            forgotten_through: 0,
            dropped: Vec::new(),
            segments: BTreeMap::new(),
            spaces: [DEADLINES, CONSUMERS].map(|id| (id, SpaceRecord::default())).into(),
        };
        folder.sync_parent()?;
        folder.replace(NAME, DRAFT_NAME, &manifest.encode(folder))?;
        Ok(manifest)
    }

    pub fn salt(&self) -> Salt {
        Salt::new(self.seed)
    }

    pub fn hasher(&self) -> KeyHasher {
        KeyHasher::new(self.seed)
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.spaces.values().flat_map(|space| space.shards.runs())
    }

    /// The segments that hold commits, in order.
    pub fn log(&self) -> impl DoubleEndedIterator<Item = &SegmentRecord> {
        self.segments.values().filter(|segment| segment.file.name().kind == FileKind::Log)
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

    /// Makes `new` the manifest, on disk and then here. Files that it no longer names are removed
    /// once no reader holds them.
    pub fn replace(&mut self, new: Self, folder: &Folder) -> Result<()> {
        folder.replace(NAME, DRAFT_NAME, &new.encode(folder))?;
        let kept = new.files();
        for file in self.files().values().chain(kept.values()) {
            file.set_kept(kept.contains_key(&file.id()));
        }
        *self = new;
        Ok(())
    }

    /// Removes the files of ours that it does not name: leftovers of a crash, or of readers.
    pub fn sweep(&self, folder: &Folder) -> Result<()> {
        let files = self.files();
        let is_stray = |name: &String| match FileName::parse(name) {
            Some(name) => files.get(&name.id).is_none_or(|file| file.name() != name),
            None => name == DRAFT_NAME || name == FAILED_SYNC_NAME,
        };
        folder.list()?.iter().filter(|name| is_stray(name)).try_for_each(|name| folder.remove(name))
    }

    fn encode(&self, folder: &Folder) -> Vec<u8> {
        let mut out = Vec::new();
        out.raw(&MAGIC);
        out.raw(&FORMAT_VERSION.to_le_bytes());
        out.raw(&self.seed.to_le_bytes());

        let mut files: Vec<FileName> = self.files().values().map(|file| file.name()).collect();
        files.sort_unstable_by_key(|name| name.id);
        out.size(files.len());
        for name in files {
            out.byte(name.kind as u8);
            out.varint(name.id.0.into());
        }
        out.varint(folder.next_id().0.into());
        out.varint(self.next_space.0.into());
        out.varint(self.replay_from.segment.0.into());
        out.size(self.replay_from.offset);
        out.varint(self.replay_from.sequence);
        out.varint(self.time_floor);
        out.varint(self.forgotten_through);
        out.size(self.dropped.len());
        for space in &self.dropped {
            out.varint(space.id.0.into());
            out.bytes(space.name.as_bytes());
            out.varint(space.sequence);
        }
        out.size(self.segments.len());
        for (id, segment) in &self.segments {
            out.varint(id.0.into());
            segment.contents.encode(&mut out);
        }

        out.size(self.spaces.len());
        for (id, space) in &self.spaces {
            out.varint(id.0.into());
            out.bytes(space.name.as_bytes());
            space.settings.encode(&mut out);
            out.size(space.shards.as_slice().len());
            for shard in space.shards.as_slice() {
                out.bytes(&shard.lower);
                out.size(shard.runs.len());
                shard.runs.iter().for_each(|run| run.encode(&mut out));
            }
        }
        let check = checksum::sum(&out);
        out.raw(&check.to_le_bytes());
        out
    }

    fn load(folder: &Arc<Folder>) -> Result<Self> {
        let (bytes, path) = (folder.read(NAME)?, folder.path().join(NAME));
        let checked = bytes.split_last_chunk();
        let checked = checked.filter(|(body, check)| checksum::sum(body).to_le_bytes() == **check);
        let Some(body) = checked.and_then(|(body, _)| body.strip_prefix(&MAGIC)) else {
            let is_alone =
                || folder.list().is_ok_and(|names| names.iter().all(|name| is_ours(name)));
            if bytes.starts_with(&MAGIC) || is_alone() {
                return Err(Error::corrupt(&path, "bad checksum"));
            }
            return Err(Error::invalid(format!("{:?} is not a Neap database", folder.path())));
        };

        let malformed = || Error::corrupt(&path, "it cannot be decoded");
        let mut input = Decoder(body);
        let version = input.array().map(u32::from_le_bytes).ok_or_else(malformed)?;
        if version != FORMAT_VERSION {
            let message = format!(
                "{:?} has format version {version}, and this Neap reads only up to {FORMAT_VERSION}",
                folder.path()
            );
            return Err(Error::new(ErrorKind::Unsupported, message));
        }
        let seed = input.array().map(u64::from_le_bytes).ok_or_else(malformed)?;
        let name = |input: &mut Decoder<'_>| {
            Some(FileName { kind: FileKind::from_code(input.byte()?)?, id: FileId(input.u32()?) })
        };
        let names = input.list(name).ok_or_else(malformed)?;
        let open = |name: FileName| Ok((name.id, folder.open_file(name, Salt::new(seed))?));
        let files = names.into_iter().map(open).collect::<Result<Files>>()?;
        folder.set_next_id(FileId(input.u32().ok_or_else(malformed)?));
        Self::decode(&mut input, seed, &files).filter(|_| input.is_empty()).ok_or_else(malformed)
    }

    fn decode(input: &mut Decoder<'_>, seed: u64, files: &Files) -> Option<Self> {
        let next_space = SpaceId(input.u32()?);
        let (segment, offset, sequence) = (FileId(input.u32()?), input.size()?, input.varint()?);
        let (time_floor, forgotten_through) = (input.varint()?, input.varint()?);
        let dropped = input.list(|input| {
            Some(DroppedSpace {
                id: SpaceId(input.u32()?),
                name: input.text()?.into(),
                sequence: input.varint()?,
            })
        })?;
        let segments = input.list(|input| {
            let file = files.get(&FileId(input.u32()?))?.clone();
            Some((file.id(), SegmentRecord { file, contents: Contents::decode(input)?.into() }))
        })?;
        let shard = |input: &mut Decoder<'_>| {
            let lower = input.bytes()?.into();
            Some(Shard { lower, runs: input.list(|input| Run::decode(input, files))?.into() })
        };
        let spaces = input.list(|input| {
            let (id, name, settings) =
                (SpaceId(input.u32()?), input.text()?.into(), Settings::decode(input)?);
            let shards =
                input.list(shard).filter(|all| all.is_sorted_by(|a, b| a.lower < b.lower))?;
            Some((id, SpaceRecord { name, settings, shards: Arc::new(Shards::new(shards)) }))
        })?;
        Some(Self {
            seed,
            next_space,
            replay_from: LogPoint { segment, offset, sequence },
            time_floor,
            forgotten_through,
            dropped,
            segments: segments.into_iter().collect(),
            spaces: spaces.into_iter().collect(),
        })
    }
}

fn is_ours(name: &str) -> bool {
    [NAME, DRAFT_NAME, FAILED_SYNC_NAME].contains(&name) || FileName::parse(name).is_some()
}
