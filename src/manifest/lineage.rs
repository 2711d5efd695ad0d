//! Which opening of the database made which commits.
//!
//! A copy that goes its own way gives the same numbers to other commits. This tells them apart.

use crate::coding::{Decoder, Encode};
use crate::id::Sequence;

const REMEMBERED_OPENINGS: usize = 64;

/// The last openings that wrote, oldest first, each with its first commit.
#[derive(Clone, Default)]
pub struct Lineage(Vec<(u32, Sequence)>);

impl Lineage {
    /// Notes that `opening` writes, from commit `first` on.
    pub fn extend(&mut self, opening: u32, first: Sequence) {
        self.0.retain(|&(_, earlier)| earlier < first);
        self.0.push((opening, first));
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED_OPENINGS));
    }

    /// Whether both may mean the same commit by `sequence`.
    pub fn agrees_with(&self, other: &Self, sequence: Sequence) -> bool {
        let maker = |own: &Self| own.0.iter().rfind(|(_, first)| *first <= sequence).copied();
        maker(self).zip(maker(other)).is_none_or(|(own, other)| own == other)
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.size(self.0.len());
        for (opening, first) in &self.0 {
            out.raw(&opening.to_le_bytes());
            out.varint(*first);
        }
    }

    pub(super) fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.list(|input| Some((u32::from_le_bytes(input.array()?), input.varint()?))).map(Self)
    }
}
