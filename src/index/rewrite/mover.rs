//! Takes values out of the log as their entries are rewritten: small ones into the index, and
//! the survivors of segments that are being emptied into a new file.
//!
//! Only an entry that wins its merge is moved, and only its pointer changes. A write that arrives
//! meanwhile is in a delta, above it. So a move can neither revive a key nor outrank a newer value.

use std::sync::Arc;

use crate::checksum::Salt;
use crate::folder::{FileKind, Files, Folder, Output, StoredFile};
use crate::id::{FileId, IdSet, SpaceId};
use crate::log::{self, Contents, Place};
use crate::value::{ReadValue, Value};
use crate::{Error, ErrorKind, Result};

pub struct Mover<'a> {
    pub(super) folder: &'a Arc<Folder>,
    pub(super) salt: Salt,
    segments: &'a Files,
    inline_bytes: usize,
    victims: &'a IdSet<FileId>,
    /// Past this no more survivors are moved, which bounds the step and the file.
    pub(super) limit_bytes: usize,
    /// The space whose values are being moved.
    pub(super) space: SpaceId,
    output: Option<Output>,
    contents: Contents,
    damaged: Vec<(FileId, Error)>,
}

/// What a [`Mover`] did.
pub struct Moved {
    pub survivors: Option<(Arc<StoredFile>, Contents)>,
    /// Segments in which a value could not be read, with the first error from each.
    pub damaged: Vec<(FileId, Error)>,
}

impl<'a> Mover<'a> {
    pub fn new(
        (folder, salt): (&'a Arc<Folder>, Salt),
        segments: &'a Files,
        inline_bytes: usize,
        (victims, limit_bytes): (&'a IdSet<FileId>, usize),
    ) -> Self {
        let (output, contents, damaged) = Default::default();
        let space = SpaceId(0);
        Self {
            folder,
            salt,
            segments,
            inline_bytes,
            victims,
            limit_bytes,
            space,
            output,
            contents,
            damaged,
        }
    }

    /// Whether `value` is in the log, but belongs in the index.
    #[inline]
    pub(super) fn is_small<B>(&self, value: Value<B>) -> bool {
        matches!(value, Value::Logged(Place { len, expanded_len: None, .. }) if len as usize <= self.inline_bytes)
    }

    /// Where `value` lies, if it is to be taken from there.
    #[inline(always)]
    fn source(&self, value: Value<&[u8]>, inlines: bool) -> Option<(&'a StoredFile, Place)> {
        let Value::Logged(place) = value else { return None };
        let is_taken = if self.is_small(value) {
            inlines || self.victims.contains(&place.segment)
        } else {
            self.victims.contains(&place.segment)
                && self.output.as_ref().is_none_or(|output| output.offset() < self.limit_bytes)
        };
        Some((is_taken.then(|| self.segments.get(&place.segment))??, place))
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, value: Value<&[u8]>, inlines: bool) {
        if let Some((segment, place)) = self.source(value, inlines) {
            log::value::prefetch(segment, place);
        }
    }

    /// What the entry should hold in place of `value`, or `None` if that stays as it is.
    #[inline(always)]
    pub(super) fn take(
        &mut self,
        value: Value<&[u8]>,
        inlines: bool,
    ) -> Result<Option<ReadValue<'a>>> {
        let Some((segment, place)) = self.source(value, inlines) else { return Ok(None) };
        match log::value::read_stored(segment, place) {
            Ok(bytes) if self.is_small(value) => Ok(Some(Value::Inline(bytes))),
            Ok(bytes) => Ok(Some(Value::Logged(self.append(&bytes, place)?))),
            // The entry goes on pointing at the damage, for its readers to be told of it.
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                if self.damaged.iter().all(|(id, _)| *id != place.segment) {
                    self.damaged.push((place.segment, error));
                }
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    fn append(&mut self, bytes: &[u8], from: Place) -> Result<Place> {
        let output = match &mut self.output {
            Some(output) => output,
            none => none.insert(Output::new(self.folder.create_file(FileKind::Values, self.salt)?)),
        };
        let place = Place { segment: output.stored().id(), offset: output.offset() as u32, ..from };
        let sums: smallvec::SmallVec<u32, 4> = log::value::sums(bytes).collect();
        let mut result = Ok(());
        log::value::write(bytes, &sums, output.place(), &mut |piece| {
            result = result.clone().and_then(|()| output.append(piece));
        });
        *self.contents.value_bytes.entry(self.space).or_default() += place.stored_len() as u64;
        result.map(|()| place)
    }

    /// Makes the survivors durable and readable.
    pub(super) fn finish(self) -> Result<Moved> {
        let file = self.output.as_ref().map(|output| output.stored().clone());
        self.output.map(Output::finish).transpose()?;
        Ok(Moved { survivors: file.map(|file| (file, self.contents)), damaged: self.damaged })
    }
}
