//! What a backup tells a primary of itself.

use super::shipment::{close_envelope, open_envelope, start_envelope};
use crate::coding::{Decoder, Encode};
use crate::engine::Footing;
use crate::id::{LAST_SEQUENCE, Sequence};
use crate::manifest::Lineage;
use crate::{Error, Result};

const KIND: u8 = b'p';

pub struct Position {
    pub database: u64,
    pub epoch: u64,
    pub last: Sequence,
    pub lineage: Lineage,
}

impl Position {
    pub fn of(Footing { standing, last, lineage, .. }: Footing) -> Self {
        Self { database: standing.database, epoch: standing.epoch, last, lineage }
    }

    /// Whether it may become a backup of any database.
    pub fn is_blank(&self) -> bool {
        self.last == 0 && self.epoch == 0
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        start_envelope(KIND, &mut out);
        out.raw(&self.database.to_le_bytes());
        out.varint(self.epoch);
        out.varint(self.last);
        self.lineage.encode(&mut out);
        close_envelope(&mut out);
        out
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self> {
        let fields = |input: &mut Decoder<'_>| {
            Some(Self {
                database: u64::from_le_bytes(input.array()?),
                epoch: input.total()?,
                last: input.varint().filter(|&last| last <= LAST_SEQUENCE)?,
                lineage: Lineage::decode(input)?,
            })
        };
        let position = fields(&mut open_envelope((KIND, "position"), &mut bytes)?);
        position.ok_or_else(|| Error::invalid("the position cannot be decoded"))
    }
}
