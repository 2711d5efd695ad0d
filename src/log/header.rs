//! A segment's header, which carries the synced mark: the last commit known to be on disk.
//!
//! It is the only thing that is ever overwritten in place. It fits one sector, so a power cut
//! leaves the old or the new one, and it has a page to itself, so no frame is rewritten with it.

use crate::Result;
use crate::folder::{StoredFile, WritableFile};
use crate::id::{LAST_SEQUENCE, Sequence};

/// Where a segment's first frame starts.
pub const HEADER_BYTES: usize = 4096;

const MAGIC: [u8; 8] = *b"neap-log";
pub const USED_BYTES: usize = 8 + 8 + 8 + 4;

pub fn encode(segment: &StoredFile, mark: Sequence) -> [u8; USED_BYTES] {
    let mut header = [0; USED_BYTES];
    let (body, check) = header.split_at_mut(USED_BYTES - 4);
    let seed = segment.origin().database.seed();
    body.copy_from_slice([MAGIC, seed.to_le_bytes(), mark.to_le_bytes()].as_flattened());
    check.copy_from_slice(&segment.salt().check(body, 0));
    header
}

pub fn write_mark(segment: &WritableFile, mark: Sequence) -> Result<()> {
    segment.write_at(&encode(segment.stored(), mark), 0)
}

pub fn read_mark(segment: &StoredFile) -> Result<Sequence> {
    let header = segment.read(0, USED_BYTES)?;
    let mark = u64::from_le_bytes(header.as_chunks().0[2]);
    let is_intact = *header == encode(segment, mark) && mark <= LAST_SEQUENCE;
    if is_intact { Ok(mark) } else { Err(segment.corrupt("bad header")) }
}

/// The database's seed as the header gives it, unchecked. It is for a repair that has no manifest.
pub fn read_seed(segment: &StoredFile) -> Result<u64> {
    Ok(u64::from_le_bytes(segment.read(0, USED_BYTES)?.as_chunks().0[1]))
}
