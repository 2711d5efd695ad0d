//! One commit in the log: `check | end of sequence | table length | table | values`.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::{Op, Ops, Place, value};
use crate::checksum::{self, Salt};
use crate::coding::{Decoder, Encode, varint_len};
use crate::folder::StoredFile;
use crate::id::{FileId, Sequence, SpaceId};
use crate::{ErrorKind, Result};

const MAX_HEAD_BYTES: usize = 4 + 2 + 5;

/// A commit that is ready to be logged. Everything that does not depend on its place is done, so
/// that little is left to do under the commit lock.
pub struct Commit<'a> {
    table: &'a [u8],
    table_sum: u32,
    op_count: usize,
    /// The values one after another, with the length of each and the sums of all their chunks.
    values: &'a [u8],
    value_lens: &'a [u32],
    value_sums: &'a [u32],
}

impl<'a> Commit<'a> {
    #[inline]
    pub fn new(
        (table, op_count): (&'a [u8], usize),
        values: &'a [u8],
        value_lens: &'a [u32],
        value_sums: &'a [u32],
    ) -> Self {
        Self { table, table_sum: checksum::sum(table), op_count, values, value_lens, value_sums }
    }

    #[inline]
    fn values_len(&self) -> usize {
        self.values.len() + 4 * self.value_sums.len()
    }

    #[inline]
    pub fn table(&self) -> &'a [u8] {
        self.table
    }

    #[inline]
    pub fn op_count(&self) -> usize {
        self.op_count
    }

    /// The bytes that its frame takes.
    #[inline]
    pub fn frame_len(&self) -> usize {
        let head = 4 + 2 + varint_len(self.table.len() as u64);
        head + self.table.len() + self.values_len()
    }

    /// Gives `emit` the pieces of its frame, to be stored at `offset` in `segment`.
    #[inline]
    pub(super) fn write(
        &self,
        sequence: Sequence,
        (segment, offset): (&StoredFile, usize),
        mut emit: impl FnMut(&[u8]),
    ) -> Frame<'a> {
        let mut head = SmallVec::<u8, MAX_HEAD_BYTES>::new();
        head.raw(&check(segment.salt(), sequence, self.table_sum, offset));
        head.raw(&sequence_end(sequence));
        head.size(self.table.len());
        emit(&head);
        emit(self.table);

        let values_offset = offset + head.len() + self.table.len();
        let (mut end, mut values, mut sums) = (values_offset, self.values, self.value_sums);
        for len in self.value_lens.iter().map(|&len| len as usize) {
            let (value, value_sums);
            (value, values) = values.split_at(len);
            (value_sums, sums) = sums.split_at(value::chunk_count(len));
            value::write(value, value_sums, (segment.salt(), end), &mut emit);
            end += value::stored_len(len);
        }
        let (table, op_count) = (Cow::Borrowed(self.table), self.op_count);
        Frame { sequence, table, op_count, segment: segment.id(), offset, values_offset, end }
    }
}

/// The check depends on all of the number. This much is stored, to tell most garbage at a glance.
#[inline]
fn sequence_end(sequence: Sequence) -> [u8; 2] {
    (sequence as u16).to_le_bytes()
}

/// If a frame whose commit is among `sequences` seems to be at `offset` in `bytes`, its number.
pub(super) fn guess_sequence(
    (bytes, salt): (&[u8], Salt),
    offset: usize,
    sequences: &RangeInclusive<Sequence>,
) -> Option<Sequence> {
    /// Only this many are tried from each end of the range, which bounds the time.
    const GUESSES: u64 = 1 << 16;
    let mut input = Decoder(&bytes[offset..]);
    let (stored_check, end, table) = (input.array()?, input.array()?, input.bytes()?);
    let first = *sequences.start();
    let least = first + u64::from(u16::from_le_bytes(end).wrapping_sub(first as u16));
    let count = (sequences.end().checked_sub(least)? >> 16) + 1;
    let mut ops = Ops::new(table);
    if ops.by_ref().count() == 0 || ops.rest_len() > 0 {
        return None;
    }
    let table_sum = checksum::sum(table);
    let guesses = (0..count.min(GUESSES)).chain(count.saturating_sub(GUESSES).max(GUESSES)..count);
    let mut guesses = guesses.map(|guess| least + (guess << 16));
    guesses.find(|&sequence| check(salt, sequence, table_sum, offset) == stored_check)
}

#[inline]
fn check(salt: Salt, sequence: Sequence, table_sum: u32, offset: usize) -> [u8; 4] {
    salt.with(sequence).bind(table_sum, offset)
}

/// A commit that is in the log.
pub struct Frame<'a> {
    pub sequence: Sequence,
    pub table: Cow<'a, [u8]>,
    pub op_count: usize,
    pub segment: FileId,
    pub offset: usize,
    values_offset: usize,
    pub end: usize,
}

impl<'a> Frame<'a> {
    /// The frame at `offset`, if it is that of commit `sequence`, its table is intact and makes
    /// sense, and the file is long enough for its values.
    pub fn read(
        segment: &'a StoredFile,
        offset: usize,
        sequence: Sequence,
    ) -> Result<Option<Self>> {
        let Some(room) = segment.size().checked_sub(offset) else { return Ok(None) };
        let head_bytes = segment.read(offset, room.min(MAX_HEAD_BYTES))?;
        let mut head = Decoder(&head_bytes);
        let (stored_check, stored_sequence) = (head.array(), head.array());
        let Some(table_len) = head.size() else { return Ok(None) };
        let head_len = head_bytes.len() - head.0.len();
        if stored_sequence != Some(sequence_end(sequence)) || head_len + table_len > room {
            return Ok(None);
        }

        let table = segment.read(offset + head_len, table_len)?;
        if stored_check != Some(check(segment.salt(), sequence, checksum::sum(&table), offset)) {
            return Ok(None);
        }
        let values_offset = offset + head_len + table_len;
        let (mut ops, mut op_count, mut end) = (Ops::new(&table), 0, values_offset);
        for (space, op) in &mut ops {
            if !op.suits(space) {
                return Ok(None);
            }
            op_count += 1;
            end += op.value().map_or(0, |value| value::stored_len(value.len as usize));
        }
        let whole = op_count > 0 && ops.rest_len() == 0 && end <= segment.size();
        let segment = segment.id();
        Ok(whole.then_some(Self { sequence, table, op_count, segment, offset, values_offset, end }))
    }

    /// The frame at `offset`, which is known to have been written there.
    pub fn expect(segment: &'a StoredFile, offset: usize, sequence: Sequence) -> Result<Self> {
        let read = || Self::read(segment, offset, sequence);
        // A `pread` of the last frame's head can run past its end just as the segment is trimmed.
        read().or_else(|_| read())?.ok_or_else(|| {
            segment.corrupt(format_args!("commit {sequence} is not at offset {offset}"))
        })
    }

    /// Whether every value is intact too.
    pub fn has_intact_values(&self, segment: &StoredFile) -> Result<bool> {
        for (_, _, place) in self.ops() {
            match value::read_stored(segment, place) {
                Err(error) if error.kind() == ErrorKind::Corrupt => return Ok(false),
                result => drop(result?),
            }
        }
        Ok(true)
    }

    /// Each operation with the place of its value, which is empty if it has none.
    #[inline]
    pub fn ops(&self) -> impl Iterator<Item = (SpaceId, Op<'_>, Place)> {
        let mut cursor = OpCursor::default();
        std::iter::from_fn(
            #[inline(always)]
            move || self.next_op(&mut cursor),
        )
    }

    /// Each operation with the bytes that it takes. The first has the frame's head too.
    #[inline]
    pub fn op_sizes(&self) -> impl Iterator<Item = (SpaceId, Op<'_>, usize)> {
        let (mut cursor, mut counted) = (OpCursor::default(), 0);
        let head_bytes = self.values_offset - self.offset - self.table.len();
        std::iter::from_fn(move || {
            let (space, op, _) = self.next_op(&mut cursor)?;
            let end = head_bytes + cursor.table_bytes + cursor.value_bytes;
            Some((space, op, end - std::mem::replace(&mut counted, end)))
        })
    }

    /// The operation at `cursor`, which then moves past it.
    #[inline(always)]
    pub fn next_op(&self, cursor: &mut OpCursor) -> Option<(SpaceId, Op<'_>, Place)> {
        let mut ops = Ops::new(&self.table[cursor.table_bytes..]);
        let (space, op) = ops.next()?;
        let (len, expanded_len) =
            op.value().map_or((0, None), |value| (value.len, value.expanded_len));
        let offset = (self.values_offset + cursor.value_bytes) as u32;
        cursor.table_bytes = self.table.len() - ops.rest_len();
        cursor.value_bytes += value::stored_len(len as usize);
        Some((space, op, Place { segment: self.segment, offset, len, expanded_len }))
    }
}

/// How much of a frame's table and values has been walked.
#[derive(Clone, Copy, Default)]
pub struct OpCursor {
    table_bytes: usize,
    value_bytes: usize,
}
