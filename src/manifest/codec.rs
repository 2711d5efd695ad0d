//! The manifest's bytes.

use std::path::Path;
use std::sync::Arc;

use super::{Backup, Lineage, Manifest, SegmentRecord, SpaceRecord, Standing};
use crate::checksum::{self, Salt};
use crate::coding::{Decoder, Encode};
use crate::folder::{FileKind, FileName, Files, Origin, StoredFile};
use crate::id::{FileId, SpaceId};
use crate::index::{Run, Shard, Shards};
use crate::log::{Contents, DroppedSpace, LogPoint};
use crate::space::Settings;
use crate::{Error, ErrorKind, Result};

pub const MAGIC: [u8; 8] = *b"neap-db\n";
/// The version of every file's format. The magic, this number and the final check keep their
/// places in all versions, so that a newer format is never mistaken for damage.
const FORMAT_VERSION: u32 = 1;

/// What follows the version in `bytes`, which are those of the file at `path`.
pub fn checked_body<'a>(bytes: &'a [u8], path: &Path) -> Result<Decoder<'a>> {
    let checked = bytes.split_last_chunk();
    let checked = checked.filter(|(body, check)| checksum::sum(body).to_le_bytes() == **check);
    let body = checked.and_then(|(body, _)| body.strip_prefix(&MAGIC)?.split_first_chunk());
    match body.map(|(version, body)| (u32::from_le_bytes(*version), body)) {
        None => Err(Error::corrupt(path, "bad checksum")),
        Some((FORMAT_VERSION, body)) => Ok(Decoder(body)),
        Some((version, _)) => {
            let ours = format!("this Neap reads only up to {FORMAT_VERSION}");
            let message = format!("{path:?} has format version {version}, and {ours}");
            Err(Error::new(ErrorKind::Unsupported, message))
        }
    }
}

impl Manifest {
    pub(super) fn encode(&self, next_file: FileId) -> Vec<u8> {
        let mut out = Vec::new();
        out.raw(&MAGIC);
        out.raw(&FORMAT_VERSION.to_le_bytes());
        out.raw(&self.seed.to_le_bytes());

        let mut files: Vec<_> = self.files().into_values().collect();
        files.sort_unstable_by_key(|file| file.id());
        out.size(files.len());
        for file in files {
            out.byte(file.name().kind as u8);
            out.varint(file.id().0.into());
            out.raw(&file.origin().opening.to_le_bytes());
        }
        out.varint(next_file.0.into());
        out.byte(self.backup.map_or(0, |backup| 1 + u8::from(backup.has_links)));
        self.backup.iter().for_each(|backup| out.varint(backup.sequence));
        self.lineage.encode(&mut out);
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
        self.standing.iter().for_each(|standing| standing.encode(&mut out));
        let check = checksum::sum(&out);
        out.raw(&check.to_le_bytes());
        out
    }

    /// The manifest in `bytes`, with its files as `open` gives them, and the id of the next file.
    pub(super) fn decode(
        bytes: &[u8],
        path: &Path,
        open: impl Fn(FileName, Origin) -> Result<Arc<StoredFile>>,
    ) -> Result<(Self, FileId)> {
        let malformed = || Error::corrupt(path, "it cannot be decoded");
        let mut input = checked_body(bytes, path)?;
        let seed = input.array().map(u64::from_le_bytes).ok_or_else(malformed)?;
        let names = input.list(|input| {
            let (kind, id) = (FileKind::from_code(input.byte()?)?, FileId(input.u32()?));
            let opening = u32::from_le_bytes(input.array()?);
            Some((FileName { kind, id }, Origin { database: Salt::new(seed), opening }))
        });
        let open = |(name, origin): (FileName, _)| Ok((name.id, open(name, origin)?));
        let files = names.ok_or_else(malformed)?.into_iter().map(open).collect::<Result<_>>()?;
        let next_file = FileId(input.u32().ok_or_else(malformed)?);
        let manifest = Self::decode_rest(&mut input, seed, &files)
            .filter(|manifest| input.is_empty() && manifest.is_coherent(next_file));
        Ok((manifest.ok_or_else(malformed)?, next_file))
    }

    fn decode_rest(input: &mut Decoder<'_>, seed: u64, files: &Files) -> Option<Self> {
        let backup = match input.byte()? {
            0 => None,
            kind @ (1 | 2) => Some(Backup { sequence: input.varint()?, has_links: kind == 2 }),
            _ => return None,
        };
        let lineage = Lineage::decode(input)?;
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
        let standing = if input.is_empty() { None } else { Some(Standing::decode(input)?) };
        Some(Self {
            seed,
            backup,
            lineage,
            standing,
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
