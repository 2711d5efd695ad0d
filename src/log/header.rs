//! A segment's header, which carries the synced mark: the last commit known to be on disk.
//!
//! It is overwritten in place, as no frame that counts is. It fits one sector, so a power cut
//! leaves the old or the new one, and it has a page to itself, so no frame is rewritten with it.

use crate::Result;
use crate::folder::{StoredFile, WritableFile};
use crate::id::{LAST_SEQUENCE, Sequence};

/// Where a segment's first frame starts.
pub const HEADER_BYTES: usize = 4096;

const MAGIC: [u8; 8] = *b"neap-log";
const RECORD_BYTES: usize = 32;

fn record(segment: &StoredFile, mark: Sequence) -> [u8; RECORD_BYTES] {
    let mut record = [0; RECORD_BYTES];
    let (body, check) = record.split_at_mut(24);
    let seed = segment.origin().database.seed();
    body.copy_from_slice([MAGIC, seed.to_le_bytes(), mark.to_le_bytes()].as_flattened());
    check[..4].copy_from_slice(&segment.salt().check(body, 0));
    record
}

/// The record stands twice, so that a write which stops halfway leaves one of them whole.
pub fn encode(segment: &StoredFile, mark: Sequence) -> [u8; 2 * RECORD_BYTES] {
    let record = record(segment, mark);
    std::array::from_fn(|place| record[place % RECORD_BYTES])
}

pub fn write_mark(segment: &WritableFile, mark: Sequence) -> Result<()> {
    segment.write_at(&encode(segment.stored(), mark), 0)
}

pub fn read_mark(segment: &StoredFile) -> Result<Sequence> {
    let header = segment.read(0, 2 * RECORD_BYTES)?;
    let marks = header.as_chunks().0.iter().filter_map(|stored: &[u8; RECORD_BYTES]| {
        let mark = u64::from_le_bytes(stored.as_chunks().0[2]);
        (*stored == record(segment, mark) && mark <= LAST_SEQUENCE).then_some(mark)
    });
    marks.max().ok_or_else(|| segment.corrupt("bad header"))
}

/// The database's seed as the header gives it, unchecked. It is for a repair that has no manifest.
pub fn read_seed(segment: &StoredFile) -> Result<u64> {
    Ok(u64::from_le_bytes(segment.read(0, RECORD_BYTES)?.as_chunks().0[1]))
}
