//! A block of a run: `check | length | entries`, small enough to verify on every read.
//!
//! An entry is `shared | suffix length | tag | suffix | payload`. Its key is the first `shared`
//! bytes of the key before, and then the suffix. The tag gives the kind of value and the length of
//! the payload, so that an entry can be skipped without decoding it. If the key expires, a marker
//! and the deadline precede the tag.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::num::NonZero;
use std::ops::Range;

use smallvec::SmallVec;

use super::Run;
use crate::clock::{Deadline, NEVER};
use crate::coding::{Decoder, Encode, narrow};
use crate::id::FileId;
use crate::log::Place;
use crate::value::{Extent, Item, Value};
use crate::{Error, Result, key, limits};

/// Blocks start at multiples of this, so that a bucket's slot has room for their offset.
pub const BLOCK_ALIGN_BYTES: usize = 16;
/// Bounds the search inside a block whose entries are tiny.
pub const MAX_BLOCK_ENTRIES: usize = 24;
const MAX_HEAD_BYTES: usize = 4 + 5;
/// More than a block of the two longest keys.
const MAX_BLOCK_BYTES: usize = 160 << 10;

/// Tags up to this are the length of an inline value.
const MAX_SHORT_INLINE: u8 = 0x80;
/// In the other tags, these bits are the length of the payload.
const PAYLOAD_LEN: u8 = 0x1F;
const EXPIRES: u8 = 0x81;
/// A longer inline value, whose length follows.
const LONG_INLINE: u8 = 0x82;
const DELETED: u8 = 0xA0;
const LOGGED: u8 = 0xC0;

/// A block that has been verified.
#[derive(Default)]
pub struct Block<'a> {
    pub entries: Cow<'a, [u8]>,
    /// Where it starts in its run, and where the next one does.
    pub offset: usize,
    pub end: usize,
}

impl Block<'_> {
    #[inline]
    pub fn first_key(&self) -> Option<&[u8]> {
        Entry::decode(&self.entries, 0).map(|entry| entry.suffix)
    }
}

impl Run {
    #[inline]
    pub(super) fn prefetch_block(&self, offset: usize) {
        self.file.prefetch(self.offset + offset, self.usual_block_bytes);
    }

    #[inline(always)]
    pub(super) fn read_block(&self, offset: usize) -> Result<Block<'_>> {
        let room = self.blocks_bytes.saturating_sub(offset);
        let start = self.offset + offset;
        let mut bytes = self.file.read(start, room.min(2 * self.usual_block_bytes))?;
        let mut head = Decoder(&bytes);
        let (check, entries_len) = (head.array(), head.size());
        let head_len = bytes.len() - head.0.len();
        let len =
            entries_len.map(|len| head_len + len).filter(|&len| len <= room.min(MAX_BLOCK_BYTES));
        let len = len.ok_or_else(|| self.bad_block(offset))?;
        if len > bytes.len() {
            bytes = self.file.read(start, len)?;
        }
        if check != Some(self.file.salt().check(&bytes[head_len..len], start)) {
            return Err(self.bad_block(offset));
        }
        let end = (offset + len).next_multiple_of(BLOCK_ALIGN_BYTES);
        Ok(Block { entries: narrow(bytes, head_len..len), offset, end })
    }

    #[cold]
    pub(super) fn bad_block(&self, offset: usize) -> Error {
        self.file.corrupt(format_args!("bad index block at offset {}", self.offset + offset))
    }
}

/// How much to fetch of a block whose length is not known yet, in a run of these dimensions.
pub fn usual_bytes(blocks_bytes: usize, block_count: usize) -> usize {
    (blocks_bytes / block_count + BLOCK_ALIGN_BYTES).min(1024)
}

/// What precedes `entries` in their block.
pub fn head(entries: &[u8], check: [u8; 4]) -> SmallVec<u8, MAX_HEAD_BYTES> {
    let mut head = SmallVec::new();
    head.raw(&check);
    head.size(entries.len());
    head
}

#[inline(always)]
pub fn encode_entry(out: &mut Vec<u8>, shared: usize, suffix: &[u8], item: Item<&[u8]>) {
    out.size(shared);
    out.size(suffix.len());
    if item.deadline != NEVER {
        out.byte(EXPIRES);
        out.varint(item.deadline);
    }
    let tag_at = out.len();
    out.byte(DELETED);
    if let Value::Inline(bytes) = item.value
        && bytes.len() > MAX_SHORT_INLINE.into()
    {
        out.size(bytes.len());
    }
    out.raw(suffix);
    let payload_at = out.len();
    match item.value {
        Value::Deleted => {}
        Value::Inline(bytes) => {
            out.raw(bytes);
            let is_short = bytes.len() <= MAX_SHORT_INLINE.into();
            out[tag_at] = if is_short { bytes.len() as u8 } else { LONG_INLINE };
        }
        Value::Logged(place) => {
            out.raw(&place.offset.to_le_bytes());
            out.varint(place.segment.0.into());
            out.varint(place.len.into());
            if let Some(len) = place.expanded_len {
                out.varint(len.get().into());
            }
            out[tag_at] = LOGGED | (out.len() - payload_at) as u8;
        }
    }
}

/// An entry, decoded as far as skipping it needs.
struct Entry<'a> {
    shared: usize,
    suffix: &'a [u8],
    deadline: Deadline,
    tag: u8,
    payload: &'a [u8],
    /// Where the next entry starts.
    end: usize,
}

impl<'a> Entry<'a> {
    #[inline(always)]
    fn decode(entries: &'a [u8], offset: usize) -> Option<Self> {
        let mut input = Decoder(entries.get(offset..)?);
        let (shared, suffix_len) = (input.size()?, input.size()?);
        let (deadline, tag) = match input.byte()? {
            EXPIRES => (input.varint()?, input.byte()?),
            tag => (NEVER, tag),
        };
        let payload_len = match tag {
            ..=MAX_SHORT_INLINE => tag.into(),
            LONG_INLINE => input.size()?,
            EXPIRES => return None,
            _ => (tag & PAYLOAD_LEN).into(),
        };
        let (suffix, payload) = (input.raw(suffix_len)?, input.raw(payload_len)?);
        Some(Self { shared, suffix, deadline, tag, payload, end: entries.len() - input.0.len() })
    }

    #[inline(always)]
    fn item(&self) -> Option<Item<Extent>> {
        Some(Item { value: self.value()?, deadline: self.deadline })
    }

    #[inline(always)]
    fn value(&self) -> Option<Value<Extent>> {
        if self.tag <= LONG_INLINE {
            let start = self.end - self.payload.len();
            return Some(Value::Inline(Extent { start, end: self.end }));
        }
        let mut payload = Decoder(self.payload);
        match self.tag & !PAYLOAD_LEN {
            DELETED => Some(Value::Deleted),
            LOGGED => Some(Value::Logged(Place {
                offset: u32::from_le_bytes(payload.array()?),
                segment: FileId(payload.u32()?),
                len: payload.u32()?,
                expanded_len: match payload.u32() {
                    Some(len) if len as usize > limits::MAX_VALUE_BYTES => return None,
                    len => len.and_then(NonZero::new),
                },
            })),
            _ => None,
        }
    }
}

/// The key of the entry that a walk is at.
#[derive(Default)]
pub struct WalkedKey {
    /// Longer than the key, so that a short suffix can be copied as one chunk.
    buffer: Vec<u8>,
    len: usize,
    /// How many bytes it shares with the key that the walk was at before.
    pub shared: usize,
}

impl WalkedKey {
    #[inline(always)]
    pub fn get(&self) -> &[u8] {
        &self.buffer[..self.len]
    }

    /// Has it end with the suffix of `entry`, which is one of `entries`.
    #[inline(always)]
    fn end_with(&mut self, entry: &Entry<'_>, entries: &[u8]) {
        const CHUNK_BYTES: usize = 32;
        self.len = entry.shared + entry.suffix.len();
        if self.buffer.len() < self.len + CHUNK_BYTES {
            self.buffer.resize(2 * self.len + CHUNK_BYTES, 0);
        }
        let start = entry.end - entry.payload.len() - entry.suffix.len();
        match entries[start..].first_chunk::<CHUNK_BYTES>() {
            Some(chunk) if entry.suffix.len() <= CHUNK_BYTES => {
                self.buffer[entry.shared..][..CHUNK_BYTES].copy_from_slice(chunk);
            }
            _ => self.buffer[entry.shared..self.len].copy_from_slice(entry.suffix),
        }
    }
}

/// Decodes the entry at `start`, turning `key` from that of the entry before into its own. Returns
/// its item and where it ends, or `None` if it is malformed or out of order.
#[inline(always)]
pub fn step(entries: &[u8], start: usize, key: &mut WalkedKey) -> Option<(Item<Extent>, usize)> {
    let entry = Entry::decode(entries, start)?;
    // A key shares all that it can, so one byte shows the order.
    let is_in_order = match start {
        0 => entry.shared == 0,
        _ => entry.suffix.first() > key.get().get(entry.shared..)?.first(),
    };
    let item = entry.item().filter(|_| is_in_order)?;
    key.end_with(&entry, entries);
    key.shared = entry.shared;
    Some((item, entry.end))
}

/// Decodes the entry at `own`, turning `key` from that of the entry after into its own. The
/// `earlier` entries start where that says, and [`step`] has been through them all.
#[inline(always)]
pub fn step_back(
    entries: &[u8],
    earlier: &[u32],
    own: Range<usize>,
    key: &mut WalkedKey,
) -> Option<Item<Extent>> {
    let entry = Entry::decode(entries, own.start)?;
    key.end_with(&entry, entries);
    key.shared = Decoder(&entries[own.end..]).size()?;
    // What lies between the two shared lengths comes from the last entries to have written it.
    let (mut missing_to, mut earlier) = (entry.shared, earlier.iter());
    while missing_to > key.shared {
        let Entry { shared, suffix, .. } = Entry::decode(entries, *earlier.next_back()? as usize)?;
        if shared < missing_to {
            key.buffer[shared..missing_to].copy_from_slice(&suffix[..missing_to - shared]);
            missing_to = shared;
        }
    }
    entry.item()
}

/// Looks for `key` without rebuilding the keys before it. The outer `None` is a malformed block.
#[inline(always)]
pub fn find(entries: &[u8], key: &[u8]) -> Option<Option<Item<Extent>>> {
    // `matched` is what `key` shares with the entry before, which is less than `key`.
    let (mut offset, mut matched) = (0, 0);
    while offset < entries.len() {
        let entry = Entry::decode(entries, offset)?;
        offset = entry.end;
        match entry.shared.cmp(&matched) {
            Ordering::Greater => continue,
            Ordering::Less => break,
            Ordering::Equal => {}
        }
        let rest = &key[matched..];
        let more = key::shared_len(entry.suffix, rest);
        match entry.suffix.get(more).cmp(&rest.get(more)) {
            Ordering::Less => matched += more,
            Ordering::Equal => return entry.item().map(Some),
            Ordering::Greater => break,
        }
    }
    Some(None)
}
