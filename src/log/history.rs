//! Which commits are still in the log, and where.

use std::sync::Arc;

use crate::id::{FileId, Sequence, SpaceId};

#[derive(Clone, Default)]
pub struct History {
    /// Some change up to this commit is gone from the log. Every later one is there.
    pub forgotten_through: Sequence,
    /// In order. Between two of them, any missing commit past `forgotten_through` was the engine's own.
    pub stretches: Vec<Stretch>,
    /// The spaces that those changes may name, but that exist no more.
    pub dropped: Vec<DroppedSpace>,
}

/// The commits in one segment.
#[derive(Clone, Copy)]
pub struct Stretch {
    pub segment: FileId,
    pub first: Sequence,
    /// The greatest number if later commits may still join it.
    pub last: Sequence,
}

#[derive(Clone)]
pub struct DroppedSpace {
    pub id: SpaceId,
    pub name: Arc<str>,
    pub sequence: Sequence,
}

impl History {
    /// Notes that `segment` starts with commit `first`.
    pub fn start(&mut self, segment: FileId, first: Sequence) {
        if let Some(before) = self.stretches.last_mut() {
            before.last = before.last.min(first - 1);
        }
        self.stretches.push(Stretch { segment, first, last: Sequence::MAX });
    }

    /// The stretch that holds `sequence`, or else the first after it.
    pub fn stretch_from(&self, sequence: Sequence) -> Option<Stretch> {
        self.stretches
            .get(self.stretches.partition_point(|stretch| stretch.last < sequence))
            .copied()
    }
}
