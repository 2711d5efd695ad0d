//! Estimates a range's contents from a sample of it.
//!
//! Each layer's keys in the range fall into small *units*: blocks for a run, groups for a delta.
//! Units are drawn evenly from all of them, and a key in one counts if a lookup finds it alive in
//! that very layer. So overwrites and deletes of every kind are allowed for, and a small range,
//! where every unit is drawn, is exact.

use std::ops::Range;

use super::{Layer, Reader};
use crate::Result;
use crate::delta::DeltaCursor;
use crate::index::{Run, RunCursor};
use crate::key::{Direction, Span};

const SAMPLE_UNITS: usize = 256;
const KEYS_PER_DELTA_UNIT: usize = 8;

/// Roughly what a range holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    /// The number of keys.
    pub keys: u64,
    /// The length of those keys and their values together.
    pub bytes: u64,
}

/// The part of one layer that lies in the range.
enum Part<'a> {
    Keys(DeltaCursor<'a>, Range<usize>),
    Blocks(&'a Run, Range<usize>),
}

impl Part<'_> {
    fn units(&self) -> usize {
        match self {
            Part::Keys(_, keys) => keys.len().div_ceil(KEYS_PER_DELTA_UNIT),
            Part::Blocks(_, blocks) => blocks.len(),
        }
    }

    fn visit_unit(&self, unit: usize, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        match self {
            Part::Keys(list, keys) => {
                let keys = keys.clone().skip(unit * KEYS_PER_DELTA_UNIT).take(KEYS_PER_DELTA_UNIT);
                keys.map(|position| list.key_at(position)).try_for_each(&mut visit)
            }
            Part::Blocks(run, blocks) => {
                RunCursor::new(run).visit_block(blocks.start + unit, visit)
            }
        }
    }
}

impl<'a> Reader<'a> {
    pub fn estimate(self, span: Span<'_>) -> Result<Estimate> {
        let reader = self.fixed();
        let parts = reader.parts(span)?;
        let units: usize = parts.iter().map(|(_, part)| part.units()).sum();
        // Odd, so that it does not fall in step with keys that alternate.
        let stride = (units / SAMPLE_UNITS) | 1;

        let (mut estimate, mut unit) = (Estimate::default(), stride / 2);
        for (layer, part) in &parts {
            while unit < part.units() {
                part.visit_unit(unit, |key| {
                    let found = reader.find(key)?;
                    if let Some(len) =
                        found.value.len().filter(|_| found.layer == *layer && span.contains(key))
                    {
                        estimate.keys += stride as u64;
                        estimate.bytes += (stride * (key.len() + len)) as u64;
                    }
                    Ok(())
                })?;
                unit += stride;
            }
            unit -= part.units();
        }
        Ok(estimate)
    }

    fn parts(&self, span: Span<'_>) -> Result<Vec<(Layer, Part<'a>)>> {
        let mut parts = Vec::new();
        for (position, delta) in self.layers.deltas.iter().enumerate() {
            delta.visit_cursors(self.horizon(), |list| {
                let keys = list.positions(span);
                parts.push((Layer::Delta(position), Part::Keys(list, keys)));
            });
        }
        let shards = &self.layers.shards;
        let [first, last] = [Direction::Forward, Direction::Backward]
            .map(|way| shards.position_past(span.start(way), way));
        for shard in first..=last {
            // Only the shards at the two ends need searching.
            let span = if shard == first || shard == last { Some(span) } else { None };
            for (position, run) in shards.as_slice()[shard].runs.iter().enumerate() {
                parts.push((Layer::Run(position), Part::Blocks(run, run.blocks_in(span)?)));
            }
        }
        Ok(parts)
    }
}
