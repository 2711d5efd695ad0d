//! A database's place among its replicas.

use crate::checksum::Salt;
use crate::coding::{Decoder, Encode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    /// What all replicas of one database have in common.
    pub database: u64,
    /// What tells this replica from the others. It is zero in a backup copy, which is not yet one.
    pub node: u64,
    /// The latest epoch that it has led or followed.
    pub epoch: u64,
    /// Whether it was the primary of that epoch.
    pub has_led: bool,
    /// A later epoch that a backup has told it of since, or zero.
    pub superseded_by: u64,
}

impl Standing {
    /// That of a database with this `seed` which has never been replicated. The seed itself guards
    /// the index against chosen keys, so it is not shown.
    pub fn new(seed: u64) -> Self {
        Self {
            database: Salt::new(seed).with(u64::MAX).seed(),
            node: 0,
            epoch: 0,
            has_led: false,
            superseded_by: 0,
        }
    }

    /// That of a copy, which must never pass for its original.
    pub fn of_copy(self) -> Self {
        Self { node: 0, has_led: false, ..self }
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        out.raw(&self.database.to_le_bytes());
        out.raw(&self.node.to_le_bytes());
        out.varint(self.epoch);
        out.byte(self.has_led.into());
        out.varint(self.superseded_by);
    }

    pub(super) fn decode(input: &mut Decoder<'_>) -> Option<Self> {
        Some(Self {
            database: u64::from_le_bytes(input.array()?),
            node: u64::from_le_bytes(input.array()?),
            epoch: input.total()?,
            has_led: input.byte().filter(|&flag| flag <= 1)? == 1,
            superseded_by: input.total()?,
        })
    }
}
