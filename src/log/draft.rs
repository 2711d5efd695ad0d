//! A commit that is being put together.

use smallvec::SmallVec;

use super::{Commit, Op, Ops, value};
use crate::id::SpaceId;

/// A small one needs no allocation, which matters under the commit lock.
#[derive(Clone, Default)]
pub struct Draft {
    table: SmallVec<u8, 96>,
    op_count: usize,
    values: SmallVec<u8, 64>,
    value_lens: SmallVec<u32, 4>,
    value_sums: SmallVec<u32, 4>,
}

/// How far a draft had come. Marks are ordered as they were made.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub op_count: usize,
    table: usize,
    values: usize,
    value_lens: usize,
    value_sums: usize,
}

impl Draft {
    /// Adds `op`, with the stored bytes of its value if it has one.
    #[inline]
    pub fn push(&mut self, space: SpaceId, op: Op<'_>, bytes: &[u8]) {
        debug_assert_eq!(op.value().map_or(0, |value| value.len as usize), bytes.len());
        op.encode(space, &mut self.table);
        self.op_count += 1;
        if !bytes.is_empty() {
            self.values.extend_from_slice_copy(bytes);
            self.value_lens.push(bytes.len() as u32);
            value::sums(bytes).for_each(|sum| self.value_sums.push(sum));
        }
    }

    #[inline]
    pub fn op_count(&self) -> usize {
        self.op_count
    }

    pub fn size_bytes(&self) -> usize {
        self.table.len() + self.values.len()
    }

    #[inline]
    pub fn mark(&self) -> Mark {
        let Self { table, op_count, values, value_lens, value_sums } = self;
        let (table, values) = (table.len(), values.len());
        Mark {
            op_count: *op_count,
            table,
            values,
            value_lens: value_lens.len(),
            value_sums: value_sums.len(),
        }
    }

    /// Adds the operations of `other` that precede its `mark`.
    pub fn copy_until(&mut self, other: &Self, mark: Mark) {
        const SPARE_BYTES: usize = 128;
        if mark.op_count > 0 {
            self.table.reserve(other.table.len() + SPARE_BYTES);
            self.values.reserve(other.values.len() + SPARE_BYTES);
        }
        self.op_count += mark.op_count;
        self.table.extend_from_slice_copy(&other.table[..mark.table]);
        self.values.extend_from_slice_copy(&other.values[..mark.values]);
        self.value_lens.extend_from_slice_copy(&other.value_lens[..mark.value_lens]);
        self.value_sums.extend_from_slice_copy(&other.value_sums[..mark.value_sums]);
    }

    /// Each operation that follows `mark`, with the bytes of its value.
    pub fn ops_from(&self, mark: Mark) -> impl Iterator<Item = (SpaceId, Op<'_>, &[u8])> {
        let mut values = &self.values[mark.values..];
        Ops::new(&self.table[mark.table..]).map(move |(space, op)| {
            let bytes;
            (bytes, values) = values.split_at(op.value().map_or(0, |value| value.len as usize));
            (space, op, bytes)
        })
    }

    pub fn clear(&mut self) {
        self.table.clear();
        self.op_count = 0;
        self.values.clear();
        self.value_lens.clear();
        self.value_sums.clear();
    }

    #[inline]
    pub fn to_commit(&self) -> Commit<'_> {
        Commit::new((&self.table, self.op_count), &self.values, &self.value_lens, &self.value_sums)
    }
}
