//! A value in the log: one check for each 64 KiB, and then its bytes.
//!
//! The checks are bound to their place, so a value can be read and verified without its frame.

use std::borrow::Cow;
use std::num::NonZero;
use std::ops::Range;

use super::compression;
use crate::Result;
use crate::checksum::{self, Salt};
use crate::folder::StoredFile;
use crate::id::FileId;

pub(super) const CHUNK_BYTES: usize = 64 << 10;
const CHECK_BYTES: usize = 4;

/// Where a value lies in the log.
///
/// It is aligned as the slice is that it shares an enum with. Otherwise that slice is stored in
/// halves and loaded whole, which stalls the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, align(8))]
pub struct Place {
    pub segment: FileId,
    /// Where its first check is.
    pub offset: u32,
    /// The length of its bytes as they are stored, without their checks.
    pub len: u32,
    /// The value's own length, if it is stored compressed.
    pub expanded_len: Option<NonZero<u32>>,
}

impl Place {
    #[inline]
    pub fn value_len(self) -> usize {
        self.expanded_len.map_or(self.len, NonZero::get) as usize
    }

    /// Where the stored bytes are.
    #[inline]
    pub fn bytes(self) -> Range<usize> {
        let start = self.offset as usize + chunk_count(self.len as usize) * CHECK_BYTES;
        start..start + self.len as usize
    }

    /// The bytes that it takes in the log.
    #[inline]
    pub fn stored_len(self) -> usize {
        stored_len(self.len as usize)
    }
}

#[inline]
pub fn chunk_count(len: usize) -> usize {
    len.div_ceil(CHUNK_BYTES)
}

/// The bytes that a value of `len` takes in the log.
#[inline]
pub fn stored_len(len: usize) -> usize {
    len + chunk_count(len) * CHECK_BYTES
}

/// The sum of each chunk of `value`.
#[inline]
pub fn sums(value: &[u8]) -> impl Iterator<Item = u32> {
    value.chunks(CHUNK_BYTES).map(checksum::sum)
}

/// Gives `emit` the pieces of a value that is to be stored at `offset`.
#[inline]
pub fn write(
    value: &[u8],
    sums: &[u32],
    (salt, offset): (Salt, usize),
    emit: &mut impl FnMut(&[u8]),
) {
    for (chunk, &sum) in sums.iter().enumerate() {
        emit(&salt.bind(sum, offset + chunk * CHECK_BYTES));
    }
    emit(value);
}

#[inline]
pub fn prefetch(segment: &StoredFile, place: Place) {
    segment.prefetch(place.offset as usize, place.stored_len());
}

/// Starts loading the start of what may be a value, from memory only.
#[inline]
pub fn prefetch_hinted(segment: &StoredFile, place: Place) {
    crate::disk::prefetch(
        segment
            .mapped(place.offset as usize, (place.len as usize + 32).min(1152))
            .unwrap_or_default(),
    );
}

/// Reads and verifies a whole value.
#[inline(always)]
pub fn read(segment: &StoredFile, place: Place) -> Result<Cow<'_, [u8]>> {
    match place.expanded_len {
        None => read_stored(segment, place),
        Some(_) => expand(segment, place, 0..place.value_len(), read_range),
    }
}

/// Whether a value is best copied with [`copy_long`].
#[inline]
pub fn is_long(place: Place) -> bool {
    place.len > 4096 && place.expanded_len.is_none()
}

/// Copies a value a chunk at a time and verifies the copy, since nothing draws bytes from memory as
/// fast as copying does. A chunk that fails is wiped.
#[inline(never)]
pub fn copy_long(segment: &StoredFile, place: Place, buffer: &mut [u8]) -> Result<()> {
    for (number, chunk) in buffer.chunks_mut(CHUNK_BYTES).enumerate() {
        let check_offset = place.offset as usize + number * CHECK_BYTES;
        let check = segment.read(check_offset, CHECK_BYTES)?;
        chunk.copy_from_slice(
            &segment.read(place.bytes().start + number * CHUNK_BYTES, chunk.len())?,
        );
        if *check != segment.salt().check(chunk, check_offset) {
            chunk.fill(0);
            return Err(bad_value(segment, place));
        }
    }
    Ok(())
}

/// Reads and verifies a value's bytes as they are stored.
#[inline(always)]
pub fn read_stored(segment: &StoredFile, place: Place) -> Result<Cow<'_, [u8]>> {
    read_range(segment, place, 0..place.len as usize)
}

/// Reads `part` of a value, which must lie inside it, and verifies the chunks that it touches.
pub fn read_part(segment: &StoredFile, place: Place, part: Range<usize>) -> Result<Cow<'_, [u8]>> {
    match place.expanded_len {
        None => fetch_range(segment, place, part),
        Some(_) => expand(segment, place, part, fetch_range),
    }
}

fn expand<'a>(
    segment: &'a StoredFile,
    place: Place,
    part: Range<usize>,
    read: impl Fn(&'a StoredFile, Place, Range<usize>) -> Result<Cow<'a, [u8]>>,
) -> Result<Cow<'a, [u8]>> {
    let lens = (place.value_len(), place.len as usize);
    compression::expand(lens, part, |range| read(segment, place, range))?
        .ok_or_else(|| bad_value(segment, place))
}

#[cold]
fn bad_value(segment: &StoredFile, place: Place) -> crate::Error {
    segment.corrupt(format_args!("bad value at offset {}", place.offset))
}

/// As `read_range`, for bytes that nothing has prefetched.
fn fetch_range(segment: &StoredFile, place: Place, part: Range<usize>) -> Result<Cow<'_, [u8]>> {
    let start = part.start - part.start % CHUNK_BYTES;
    let end = part.end.next_multiple_of(CHUNK_BYTES).min(place.len as usize);
    segment.prefetch(place.bytes().start + start, end - start);
    read_range(segment, place, part)
}

#[inline(always)]
fn read_range(segment: &StoredFile, place: Place, part: Range<usize>) -> Result<Cow<'_, [u8]>> {
    let chunks = part.start / CHUNK_BYTES..chunk_count(part.end);
    let start = chunks.start * CHUNK_BYTES;
    let end = (chunks.end * CHUNK_BYTES).min(place.len as usize);
    let mut check_offset = place.offset as usize + chunks.start * CHECK_BYTES;

    let checks = segment.read(check_offset, chunks.len() * CHECK_BYTES)?;
    let bytes = segment.read(place.bytes().start + start, end - start)?;
    for (sum, check) in sums(&bytes).zip(checks.as_chunks().0) {
        if segment.salt().bind(sum, check_offset) != *check {
            return Err(bad_value(segment, place));
        }
        check_offset += CHECK_BYTES;
    }
    Ok(crate::coding::narrow(bytes, part.start - start..part.end - start))
}
