//! Events are stored a few at a time, under the id of the last, so that each costs no key of its own.

use super::layout::{self, Layout};
use crate::{Batch, Result};

/// A reader checks a whole bundle to get one event from it.
const FULL_BYTES: usize = 8 << 10;

/// A time, and a line for each document that expired then.
pub struct Bundle(Vec<u8>);

impl Bundle {
    const EMPTY_BYTES: usize = size_of::<i64>();

    pub fn new(time: i64) -> Self {
        Self(layout::stamp(time, &[]))
    }

    pub fn push(&mut self, json: &str) {
        self.0.extend_from_slice(json.as_bytes());
        self.0.push(b'\n');
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= FULL_BYTES
    }

    /// Moves its events, if it has any, to `batch`.
    pub fn store(&mut self, layout: &Layout, last_id: u64, batch: &mut Batch) -> Result<()> {
        if self.0.len() > Self::EMPTY_BYTES {
            batch.put(&layout.events, last_id.to_be_bytes(), &self.0)?;
            self.0.truncate(Self::EMPTY_BYTES);
        }
        Ok(())
    }

    /// The id and the document of each event in a stored bundle.
    pub fn events<'a>(
        key: &[u8],
        stored: &'a [u8],
    ) -> Result<impl Iterator<Item = (u64, &'a str)> + use<'a>> {
        let last_id = u64::from_be_bytes(key.try_into().map_err(layout::damaged)?);
        let lines = layout::stamped_json(stored)?.1.lines();
        Ok((last_id.saturating_sub(lines.clone().count() as u64) + 1..).zip(lines))
    }
}
