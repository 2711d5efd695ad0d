//! A compressed value: where each chunk's LZ4 block ends, and then the blocks.
//!
//! Each 64 KiB of the value is a block of its own, so that a part can be read without the rest.

use std::borrow::Cow;
use std::ops::Range;

use super::value::{CHUNK_BYTES, chunk_count};
use crate::Result;
use crate::coding::narrow;

/// A shorter value is stored as it is. It would gain little, and may belong in the index.
const MIN_VALUE_BYTES: usize = 129;
const END_BYTES: usize = 4;
/// No byte of an LZ4 block stands for more than this many.
const MAX_RATIO: usize = 255;

/// The stored form of `value`, unless that would not save a sixteenth.
pub fn compress(value: &[u8]) -> Option<Vec<u8>> {
    if value.len() < MIN_VALUE_BYTES {
        return None;
    }
    let mut stored = vec![0; chunk_count(value.len()) * END_BYTES];
    for (index, chunk) in value.chunks(CHUNK_BYTES).enumerate() {
        let start = stored.len();
        stored.resize(start + lz4_flex::block::get_maximum_output_size(chunk.len()), 0);
        let end = start + lz4_flex::block::compress_into(chunk, &mut stored[start..]).ok()?;
        stored.truncate(end);
        stored[index * END_BYTES..][..END_BYTES].copy_from_slice(&(end as u32).to_le_bytes());
    }
    (stored.len() <= value.len() - value.len() / 16).then_some(stored)
}

/// Expands `part` of a value of `len` bytes, whose `stored_len` bytes are fetched with `read`.
/// Returns `None` if they are malformed.
pub fn expand<'a>(
    (len, stored_len): (usize, usize),
    part: Range<usize>,
    read: impl Fn(Range<usize>) -> Result<Cow<'a, [u8]>>,
) -> Result<Option<Cow<'static, [u8]>>> {
    if len > stored_len * MAX_RATIO {
        return Ok(None);
    }
    let (chunks, ends_len) =
        (part.start / CHUNK_BYTES..chunk_count(part.end), chunk_count(len) * END_BYTES);
    // A whole value is read, and so verified, in one go.
    let whole = (chunks.len() == chunk_count(len)).then(|| read(0..stored_len)).transpose()?;
    let read = |range: Range<usize>| match &whole {
        _ if range.start > range.end || range.end > stored_len => Ok(None),
        Some(whole) => Ok(Some(Cow::Borrowed(&whole[range]))),
        None => read(range).map(Some),
    };

    let Some(ends) = read(0..ends_len)? else { return Ok(None) };
    let end = |chunk: usize| u32::from_le_bytes(ends.as_chunks().0[chunk]) as usize;
    let start = |chunk: usize| chunk.checked_sub(1).map_or(ends_len, end);
    let first = chunks.start * CHUNK_BYTES;
    let mut value = vec![0; (chunks.end * CHUNK_BYTES).min(len) - first];
    for (chunk, plain) in chunks.zip(value.chunks_mut(CHUNK_BYTES)) {
        let block = read(start(chunk)..end(chunk))?;
        if block.and_then(|block| lz4_flex::block::decompress_into(&block, plain).ok())
            != Some(plain.len())
        {
            return Ok(None);
        }
    }
    Ok(Some(narrow(Cow::Owned(value), part.start - first..part.end - first)))
}
