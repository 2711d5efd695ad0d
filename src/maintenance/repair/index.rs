//! Copies what the index holds.

use std::borrow::Cow;

use super::Repair;
use crate::id::SpaceId;
use crate::index::{Piece, Run, shard};
use crate::key::{self, Span};
use crate::log::{Place, value};
use crate::space::CONSUMERS;
use crate::value::{ReadItem, Value};
use crate::{Error, ErrorKind, KeyRange, Result};

/// Keys of which some run's entries cannot be read.
pub struct Gap {
    pub space: SpaceId,
    pub range: KeyRange,
    pub cause: Error,
}

impl Repair<'_, '_> {
    pub(super) fn copy_index(&mut self) -> Result<Vec<Gap>> {
        let mut gaps = Vec::new();
        for (&space, record) in self.manifest.spaces.range(CONSUMERS..) {
            for (position, shard) in record.shards.as_slice().iter().enumerate() {
                // Oldest first, since a damaged filter can hide that a newer run has a key.
                for (age, run) in shard.runs.iter().enumerate().rev() {
                    let span = record.shards.span(position);
                    self.copy_run((space, span), run, &shard.runs[..age], &mut gaps)?;
                    self.meter.add(run.stored_bytes())?;
                }
            }
        }
        Ok(gaps)
    }

    fn copy_run(
        &mut self,
        (space, span): (SpaceId, Span<'_>),
        run: &Run,
        newer: &[Run],
        gaps: &mut Vec<Gap>,
    ) -> Result<()> {
        let (mut last_key, mut open_gap) = (None::<Vec<u8>>, None::<Gap>);
        run.salvage(|piece| match piece {
            Piece::Gap(cause) => {
                let lower = last_key.as_deref().map_or(span.lower.into(), key::successor);
                let range = KeyRange { lower, ..span.to_range() };
                open_gap.get_or_insert(Gap { space, range, cause });
                Ok(())
            }
            Piece::Entry(key, item, _) => {
                if let Some(mut gap) = open_gap.take() {
                    gap.range.upper = Some(key.into());
                    gaps.push(gap);
                }
                key.clone_into(last_key.get_or_insert_default());
                let hidden = shard::get(newer, self.manifest.hasher().hash(key));
                let is_hidden = run.masks(key) || matches!(hidden, Ok(Some(_)));
                if is_hidden {
                    Ok(())
                } else {
                    self.copy_entry((space, key), item.map(Cow::Borrowed))
                }
            }
        })?;
        gaps.extend(open_gap);
        Ok(())
    }

    pub(super) fn copy_entry(
        &mut self,
        (space, key): (SpaceId, &[u8]),
        item: ReadItem<'_>,
    ) -> Result<()> {
        let value = match item.value {
            Value::Deleted => return self.output.delete(space, key),
            Value::Inline(bytes) => Ok(bytes),
            Value::Logged(place) => {
                self.meter.add(place.stored_len())?;
                let file = self.files.get(&place.segment).ok_or_else(|| unlisted(place));
                file.and_then(|file| value::read(file, place))
            }
        };
        self.output.put((space, key), value, item.deadline)
    }
}

fn unlisted(place: Place) -> Error {
    Error::new(ErrorKind::Corrupt, format!("the manifest does not list file {}", place.segment.0))
}
