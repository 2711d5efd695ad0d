//! A run's usage table: how many bytes of each log segment its entries point to.
//!
//! What is live in the log is the sum of these over all runs. Nothing keeps a running count that
//! could drift.

use super::Run;
use crate::Result;
use crate::checksum::Salt;
use crate::coding::{Decoder, Encode};
use crate::id::{FileId, IdMap};

/// Encodes a table that is to be stored at `offset`.
pub fn encode(usage: &IdMap<FileId, u64>, (salt, offset): (Salt, usize)) -> Vec<u8> {
    let mut rows: Vec<_> = usage.iter().collect();
    rows.sort_unstable();
    let mut table = Vec::new();
    table.size(rows.len());
    for (segment, &bytes) in rows {
        table.varint(segment.0.into());
        table.varint(bytes);
    }
    let check = salt.check(&table, offset);
    table.raw(&check);
    table
}

impl Run {
    /// The segments that its entries point to, with the bytes in each.
    pub fn usage(&self) -> Result<Vec<(FileId, u64)>> {
        let offset = self.usage_offset();
        let bytes = self.file.read(offset, self.usage_bytes)?;
        let table = bytes.split_last_chunk();
        table
            .filter(|(table, check)| **check == self.file.salt().check(table, offset))
            .and_then(|(table, _)| {
                Decoder(table).list(|row| Some((FileId(row.u32()?), row.total()?)))
            })
            .ok_or_else(|| self.file.corrupt(format_args!("bad usage table at offset {offset}")))
    }
}
