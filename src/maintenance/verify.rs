//! Checks every checksum of a running database, and its index against its log.
//!
//! The index is walked first, and says how many bytes it points to in each segment. The log is then
//! walked, and each put looked up. The puts that the index points to must add up to those bytes.

use std::fmt::Write;

use super::progress::{Meter, Watcher};
use crate::engine::{Capture, Engine};
use crate::folder::{FileKind, StoredFile};
use crate::id::{FileId, IdMap, SpaceId};
use crate::index::Run;
use crate::log::{Frame, LogPoint, Op, Place, Salvage, Stretch, header, value};
use crate::value::Value;
use crate::version::{Layers, Version};
use crate::{Error, ErrorKind, Result};

/// How many problems the error lists.
const MAX_LISTED: usize = 100;
const MAX_SHOWN_KEY_BYTES: usize = 64;

struct Verifier<'a, 'w> {
    engine: &'a Engine,
    capture: &'a Capture,
    version: &'a Version,
    meter: Meter<'w>,
    /// For each log segment, the bytes that the index points to and no put has yet accounted for.
    unmatched: IdMap<FileId, i64>,
    listed: String,
    problems: usize,
}

pub fn verify(engine: &Engine, watcher: Watcher<'_>) -> Result<()> {
    let capture = &engine.capture()?;
    let version = &*capture.version;
    let mut segments: Vec<_> = version.segments.values().map(|file| &**file).collect();
    segments.sort_unstable_by_key(|segment| segment.id());
    let runs = || version.spaces.values().flat_map(|layers| layers.shards.runs());
    let sizes = runs().map(Run::stored_bytes).chain(segments.iter().map(|segment| segment.size()));
    let meter = Meter::start(sizes.sum(), watcher)?;
    let (unmatched, listed, problems) = Default::default();
    let mut verifier = Verifier { engine, capture, version, meter, unmatched, listed, problems };

    verifier.note(engine.check_manifest_file())?;
    let (mut files, before) = (capture.manifest.files(), verifier.problems);
    files.extend(
        runs()
            .map(Run::file)
            .chain(version.segments.values())
            .map(|file| (file.id(), file.clone())),
    );
    for file in files.values() {
        verifier.note(engine.check_steadily(|| file.check_presence()))?;
    }
    // Reading past the end of a file that has been cut short would raise a signal.
    if verifier.problems == before {
        verifier.check_contents(segments)?;
    }

    let Verifier { meter, listed, problems, .. } = verifier;
    meter.finish();
    let count = match problems {
        0 => return Ok(()),
        1 => "1 problem".into(),
        2..=MAX_LISTED => format!("{problems} problems"),
        _ => format!("{problems} problems, of which these are the first"),
    };
    Err(Error::new(ErrorKind::Corrupt, format!("{:?} has {count}:{listed}", engine.folder.path())))
}

impl Verifier<'_, '_> {
    /// Lists the damage that `outcome` tells of. Any other failure ends the call.
    fn note(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                self.problems += 1;
                if self.problems <= MAX_LISTED {
                    let _ = write!(self.listed, "\n{error}");
                }
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn advance(&mut self, bytes: usize) -> Result<()> {
        self.meter.add(bytes).and_then(|()| self.engine.check_open())
    }

    fn check_contents(&mut self, segments: Vec<&StoredFile>) -> Result<()> {
        let before = self.problems;
        self.version.spaces.values().try_for_each(|layers| self.check_index(layers))?;
        let is_index_intact = self.problems == before;
        for segment in segments.into_iter().filter(|file| file.name().kind == FileKind::Log) {
            let before = self.problems;
            self.check_segment(segment)?;
            let unmatched = self.unmatched.get(&segment.id()).is_some_and(|&bytes| bytes != 0);
            if unmatched && is_index_intact && self.problems == before {
                self.note(Err(segment.corrupt("the index points to values that it never held")))?;
            }
        }
        Ok(())
    }

    fn check_index(&mut self, layers: &Layers) -> Result<()> {
        for (run, span) in layers.shards.runs_with_spans() {
            let outcome = run.audit(span, self.version.hasher, |key, item| match item.value {
                Value::Logged(place) => self.check_pointer(run, layers.info.id, key, place),
                _ => Ok(()),
            });
            self.note(outcome)?;
            self.advance(run.stored_bytes())?;
        }
        Ok(())
    }

    fn check_pointer(&mut self, run: &Run, space: SpaceId, key: &[u8], place: Place) -> Result<()> {
        let Some(segment) = self.version.segments.get(&place.segment) else {
            let id = place.segment.0;
            return Err(run.file().corrupt(format_args!("it points to file {id}, which is gone")));
        };
        if segment.name().kind == FileKind::Log && place.len > 0 {
            *self.unmatched.entry(place.segment).or_default() += place.stored_len() as i64;
            return Ok(());
        }
        // No frame accounts for a moved value or an empty one, so this is the only way to them.
        value::prefetch(segment, place);
        self.check_value(segment, space, key, place)?;
        self.advance(place.stored_len())
    }

    fn check_value(
        &mut self,
        file: &StoredFile,
        space: SpaceId,
        key: &[u8],
        place: Place,
    ) -> Result<()> {
        let outcome = value::read(file, place).map(drop).map_err(|error| {
            let shown = key[..key.len().min(MAX_SHOWN_KEY_BYTES)].escape_ascii();
            let space = self.version.space_name(space);
            Error::new(error.kind(), format!("{error}, for the key \"{shown}\" of {space:?}"))
        });
        self.note(outcome)
    }

    fn check_segment(&mut self, segment: &StoredFile) -> Result<()> {
        self.note(self.engine.check_steadily(|| header::read_mark(segment).map(drop)))?;
        let stretches = &self.version.history.stretches;
        let found = stretches.binary_search_by_key(&segment.id(), |stretch| stretch.segment);
        let Ok(Stretch { first, last, .. }) = found.map(|position| stretches[position]) else {
            return Ok(());
        };
        let (salvage, last) = (Salvage::new(segment), last.min(self.capture.end.sequence));
        let (mut offset, mut sequence, mut next_read_ahead) = (LogPoint::FIRST_OFFSET, first, 0);
        while sequence <= last {
            segment.keep_ahead(offset, &mut next_read_ahead);
            let frame = match Frame::expect(segment, offset, sequence) {
                Ok(frame) => frame,
                Err(error) => {
                    self.note(Err(error))?;
                    let Some(next) = salvage.next_frame(offset, sequence..=last) else { break };
                    next
                }
            };
            for (space, op, place) in frame.ops() {
                if let Op::Put(key, _) | Op::Delete(key) | Op::Expire(key, _) = op {
                    self.check_value(segment, space, key, place)?;
                    if frame.sequence <= self.capture.indexed {
                        self.compare_with_index(segment, &frame, (space, key, place))?;
                    }
                }
            }
            self.advance(frame.end - offset)?;
            (offset, sequence) = (frame.end, frame.sequence + 1);
        }
        Ok(())
    }

    /// Accounts for the entry that points to a write, if one does, and checks that the key's newest
    /// entry is not from before it.
    fn compare_with_index(
        &mut self,
        segment: &StoredFile,
        frame: &Frame<'_>,
        (space, key, place): (SpaceId, &[u8], Place),
    ) -> Result<()> {
        let Some(layers) = self.version.spaces.get(&space) else { return Ok(()) };
        let (hashed, mut is_newest) = (self.version.hasher.hash(key), true);
        for run in layers.shards.runs_for(key) {
            // Damage to the run has been listed already.
            let Ok(item) = run.get_stored(hashed, None::<fn(Place)>) else { return Ok(()) };
            let Some(item) = item else { continue };
            if let Value::Logged(entry) = item.value {
                if entry == place {
                    *self.unmatched.entry(place.segment).or_default() -= place.stored_len() as i64;
                }
                let file = self.version.segments.get(&entry.segment);
                let is_older = file.is_some_and(|file| file.name().kind == FileKind::Log)
                    && (entry.segment, entry.offset as usize) < (frame.segment, frame.offset);
                if is_older && is_newest && !run.masks(key) {
                    let detail = format_args!("the index lacks commit {}", frame.sequence);
                    self.note(Err(segment.corrupt(detail)))?;
                }
            }
            is_newest &= run.masks(key);
        }
        Ok(())
    }
}
