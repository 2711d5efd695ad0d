//! What was written to a segment, which is kept so that the segment need not be read to know.

use crate::coding::{Decoder, Encode};
use crate::id::{IdMap, Sequence, SpaceId};

#[derive(Clone, Debug, Default)]
pub struct Contents {
    /// Its first and last commits, or zero if it has none.
    pub first: Sequence,
    pub last: Sequence,
    /// The last commit that the change feed has anything to say about, or zero.
    pub last_change: Sequence,
    /// The stored bytes of each space's values, live or not.
    pub value_bytes: IdMap<SpaceId, u64>,
}

impl Contents {
    /// Adds what was written after this.
    pub fn extend(&mut self, later: &Self) {
        self.first = if self.first == 0 { later.first } else { self.first };
        self.last = self.last.max(later.last);
        self.last_change = self.last_change.max(later.last_change);
        for (&space, bytes) in &later.value_bytes {
            *self.value_bytes.entry(space).or_default() += bytes;
        }
    }

    pub fn total_value_bytes(&self) -> u64 {
        self.value_bytes.values().sum()
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        [self.first, self.last, self.last_change]
            .into_iter()
            .for_each(|sequence| out.varint(sequence));
        out.size(self.value_bytes.len());
        for (space, &bytes) in &self.value_bytes {
            out.varint(space.0.into());
            out.varint(bytes);
        }
    }

    pub fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        let (first, last, last_change) = (input.varint()?, input.varint()?, input.varint()?);
        let rows = input.list(|row| Some((SpaceId(row.u32()?), row.u32()?.into())))?;
        Some(Self { first, last, last_change, value_bytes: rows.into_iter().collect() })
    }
}
