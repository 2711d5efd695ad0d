//! Which opening of the database made which commits.
//!
//! A copy or a replica that goes its own way gives the same numbers to other commits. This tells
//! them apart: two that have the same maker for a commit agree on it, and on all before it.

use crate::coding::{Decoder, Encode};
use crate::id::Sequence;

const REMEMBERED_OPENINGS: usize = 64;

/// An opening, or a promotion, that wrote from commit `first` on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Maker {
    pub opening: u32,
    pub first: Sequence,
}

/// The last makers, oldest first.
#[derive(Clone, Default)]
pub struct Lineage(Vec<Maker>);

impl Lineage {
    /// Notes that the commits which are written next are `maker`'s.
    pub fn extend(&mut self, maker: Maker) {
        self.0.retain(|earlier| earlier.first < maker.first);
        self.0.push(maker);
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED_OPENINGS));
    }

    pub fn ends_with(&self, maker: Maker) -> bool {
        self.0.last() == Some(&maker)
    }

    /// Who made commit `sequence`, if that is remembered.
    pub fn maker(&self, sequence: Sequence) -> Option<Maker> {
        self.0.iter().rfind(|maker| maker.first <= sequence).copied()
    }

    /// The last commit that the maker of commit `sequence` may have made.
    pub fn end_of(&self, sequence: Sequence) -> Sequence {
        let next = self.0.iter().find(|maker| maker.first > sequence);
        next.map_or(Sequence::MAX, |next| next.first - 1)
    }

    /// Whether both may mean the same commit by `sequence`.
    pub fn agrees_with(&self, other: &Self, sequence: Sequence) -> bool {
        self.maker(sequence).zip(other.maker(sequence)).is_none_or(|(own, other)| own == other)
    }

    /// The last commit up to `last` that both are known to share, or zero.
    pub fn last_shared(&self, other: &Self, last: Sequence) -> Sequence {
        let shared = self.0.iter().rfind(|maker| maker.first <= last && other.0.contains(maker));
        shared.map_or(0, |it| last.min(self.end_of(it.first)).min(other.end_of(it.first)))
    }

    pub fn encode(&self, out: &mut Vec<u8>) {
        out.size(self.0.len());
        self.0.iter().for_each(|maker| maker.encode(out));
    }

    pub fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        input.list(Maker::decode).map(Self)
    }
}

impl Maker {
    pub fn encode(self, out: &mut Vec<u8>) {
        out.raw(&self.opening.to_le_bytes());
        out.varint(self.first);
    }

    pub fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        Some(Self { opening: u32::from_le_bytes(input.array()?), first: input.varint()? })
    }
}
