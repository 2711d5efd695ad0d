//! Drops the keys that a space's `keep_newest` rule or filter callback does not want.
//!
//! A pass walks a whole space in key order, so shards mean nothing to it. Its drops are ordinary
//! logged deletes: recovery and the change feed need no callback to agree, and a dropped key
//! stays dropped. A pass is due once the writes since the last are a fair share of the space.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::Engine;
use crate::id::SpaceId;
use crate::key::{self, Direction, Gap, Span};
use crate::log::{Draft, Op};
use crate::metrics::Task;
use crate::read::{Reader, Scan};
use crate::space::{Filter, SpaceInfo};
use crate::value::Value;
use crate::version::{Layers, Moment};
use crate::{Durability, Error, ErrorKind, Level, Result, event};

/// About how many keys one step looks at.
pub(super) const STEP_KEYS: usize = 1024;
/// While writes go on, a pass is due once it would look at no more than this for each of them.
pub(super) const KEYS_PER_WRITE: u64 = 4;
/// Past this many, the rest of a prefix's surplus goes in one range delete.
const POINT_DELETES_PER_PREFIX: usize = 16;
/// An idle space of at most this many keys gets a pass after any write.
const SMALL_SPACE_KEYS: u64 = 1 << 20;

/// A key that a [filter](crate::Space::set_filter) is asked about.
pub struct Candidate<'a> {
    key: &'a [u8],
    value: Value<&'a [u8]>,
    reader: Reader<'a>,
    loaded: Option<Result<Cow<'a, [u8]>>>,
}

/// What a [filter](crate::Space::set_filter) says of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It stays, and may be asked about again.
    Keep,
    /// It is deleted, unless it has been written again meanwhile.
    Drop,
}

impl<'a> Candidate<'a> {
    /// The key.
    pub fn key(&self) -> &'a [u8] {
        self.key
    }

    /// Its value, which is read only if it is asked for. If that fails, the key is kept.
    pub fn value(&mut self) -> Result<&[u8]> {
        let load = || {
            self.reader.prefetch(&self.value);
            Ok(self.reader.load(self.value.map(Cow::Borrowed))?.unwrap_or_default())
        };
        self.loaded.get_or_insert_with(load).as_deref().map_err(Error::clone)
    }
}

pub struct Pass {
    space: Arc<SpaceInfo>,
    stage: Stage,
    /// Past the last key when the callback began, so that it does not chase a writer that appends.
    end: Vec<u8>,
}

enum Stage {
    /// Walks down from this bound, or from the end.
    KeepNewest(Option<Vec<u8>>),
    /// Walks up from this bound, over this many keys in its next step.
    Callback(Vec<u8>, usize),
    Done,
}

impl Pass {
    fn new(space: &Arc<SpaceInfo>) -> Self {
        space.unfiltered_keys.store(0, Relaxed);
        Self { space: space.clone(), stage: Stage::KeepNewest(None), end: Vec::new() }
    }
}

pub(super) fn has_rules(layers: &Layers) -> bool {
    layers.info.settings().keep_newest > 0 || layers.info.filter.lock().is_some()
}

impl Engine {
    pub fn set_filter(&self, space: &SpaceInfo, filter: Option<Filter>) -> Result<()> {
        self.check_writable()?;
        // A step holds this while it calls back, so the old filter is not called after the return.
        let mut pass = self.filtering.lock();
        self.check_open()?;
        pass.take_if(|pass| pass.space.id == space.id);
        let old = std::mem::replace(&mut *space.filter.lock(), filter);
        drop(pass);
        drop(old);
        space.unfiltered_keys.store(SpaceInfo::ALL_UNFILTERED, Relaxed);
        self.jobs.filter.wake();
        Ok(())
    }

    pub(super) fn filter_step(&self) -> Result<Option<Duration>> {
        let mut pass = self.filtering.lock();
        let Some(mut current) =
            pass.take().map_or_else(|| self.due_pass(), |pass| Ok(Some(pass)))?
        else {
            self.filters_caught_up()?;
            return Ok(None);
        };
        self.filter_pace.is_busy.store(true, Relaxed);
        let _timer = self.metrics.time(Task::Filter);
        let result = self.advance_pass(&mut current);
        *pass = Some(current).filter(|pass| !matches!(pass.stage, Stage::Done));
        result.map(|()| Some(Duration::ZERO))
    }

    /// Runs a whole pass over every space that has rules.
    pub(super) fn filter_all(&self) -> Result<()> {
        let mut unfinished = self.filtering.lock();
        *unfinished = None;
        let passes: Vec<Pass> = self.with_version(|version| {
            Ok(version
                .user_spaces()
                .filter(|layers| has_rules(layers))
                .map(|layers| Pass::new(&layers.info))
                .collect())
        })?;
        for mut pass in passes {
            while !matches!(pass.stage, Stage::Done) {
                self.advance_pass(&mut pass)?;
            }
        }
        Ok(())
    }

    fn due_pass(&self) -> Result<Option<Pass>> {
        let is_idle = self.is_idle.load(Relaxed);
        let is_due = |layers: &&Layers| {
            let written = layers.info.unfiltered_keys.load(Relaxed);
            written > 0
                && has_rules(layers)
                && match (layers.shards.entries(), is_idle) {
                    (keys, true) => keys <= SMALL_SPACE_KEYS || written >= keys / 64,
                    (keys, false) => written >= keys / KEYS_PER_WRITE,
                }
        };
        self.with_version(|version| {
            // In turn, so that a busy space does not starve the others.
            let last = SpaceId(self.last_filtered.load(Relaxed));
            let due = version.user_spaces().filter(is_due).map(|layers| &layers.info);
            let next = due.min_by_key(|space| (space.id <= last, space.id));
            Ok(next.inspect(|space| self.last_filtered.store(space.id.0, Relaxed)).map(Pass::new))
        })
    }

    fn advance_pass(&self, pass: &mut Pass) -> Result<()> {
        let next = match &pass.stage {
            Stage::KeepNewest(upper) => {
                self.keep_newest_step(&pass.space, upper.as_deref()).and_then(|next| {
                    if let Stage::Callback(..) = next {
                        pass.end = self.read_space(&pass.space, |reader, _| end_of(reader))?;
                    }
                    Ok(next)
                })
            }
            Stage::Callback(lower, keys) => {
                self.callback_step(&pass.space, Span { lower, upper: Some(&pass.end) }, *keys)
            }
            Stage::Done => Ok(Stage::Done),
        };
        pass.stage = match next {
            Err(error) if error.kind() == ErrorKind::SpaceDropped => Stage::Done,
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                self.report(Level::Error, &error);
                Stage::Done
            }
            next => next?,
        };
        Ok(())
    }

    /// Gives `read` the space as it is now. It holds no lock, and may take its time.
    fn read_space<T>(
        &self,
        space: &SpaceInfo,
        read: impl FnOnce(Reader<'_>, Moment) -> Result<T>,
    ) -> Result<T> {
        let (version, horizon) =
            self.with_writer(|writer| Ok((writer.head.version.clone(), writer.head.sequence)))?;
        let moment = Moment { horizon, time: version.clock.now() };
        read(Reader::new(&version, space.id, Some(moment)).ok_or_else(|| space.dropped())?, moment)
    }

    fn keep_newest_step(&self, space: &SpaceInfo, upper: Option<&[u8]>) -> Result<Stage> {
        let mut trial = Draft::default();
        let mut next =
            self.read_space(space, |reader, _| draft_surplus(reader, space, upper, &mut trial))?;
        // What is newest may change at any commit, so the drops are chosen again under the lock.
        if trial.op_count() > 0 {
            self.commit_computed([], Durability::Buffered, |head, draft| {
                let reader = head
                    .reader(space.id, head.version.clock.now())
                    .ok_or_else(|| space.dropped())?;
                next = draft_surplus(reader, space, upper, draft)?;
                Ok(())
            })?;
        }
        self.filter_pace.earn(STEP_KEYS);
        let callback = Stage::Callback(Vec::new(), STEP_KEYS);
        Ok(next.map_or(callback, |upper| Stage::KeepNewest(Some(upper))))
    }

    fn callback_step(&self, space: &SpaceInfo, span: Span<'_>, keys: usize) -> Result<Stage> {
        let Some(filter) = space.filter.lock().clone() else { return Ok(Stage::Done) };
        let (mut drops, mut next) = (Vec::new(), Stage::Done);
        let seen = self.read_space(space, |reader, moment| {
            let mut scan = Scan::new(reader, span);
            scan.seek(None, Direction::Forward)?;
            for looked_at in 0.. {
                let Some((key, item)) = scan.current() else { break };
                if looked_at == keys {
                    next = Stage::Callback(key.to_vec(), STEP_KEYS.min(2 * keys));
                    break;
                }
                let mut candidate = Candidate { key, value: item.value, reader, loaded: None };
                let Some(verdict) = event::call_back(|| filter(&mut candidate)) else {
                    self.report(
                        Level::Error,
                        &Error::invalid(format!("the filter of {:?} panicked", space.name)),
                    );
                    break;
                };
                if verdict == Verdict::Drop && !matches!(candidate.loaded, Some(Err(_))) {
                    drops.push(key.to_vec());
                }
                scan.advance()?;
            }
            Ok(moment.horizon)
        });
        // If its space has been dropped meanwhile, it may hold the last handle on the database.
        event::call_back(move || drop(filter));
        let seen = seen?;
        if drops.is_empty() {
            self.filter_pace.earn(keys);
            return Ok(next);
        }

        let mut passed = keys;
        self.commit_computed([], Durability::Buffered, |head, draft| {
            let reader = head.reader(space.id, 0).ok_or_else(|| space.dropped())?;
            // A checkpoint has made it impossible to tell which keys were written since.
            // A step of the same length would most likely be overtaken again.
            if seen < head.oldest_base() {
                (next, passed) = (Stage::Callback(drops[0].clone(), keys.div_ceil(4)), 0);
                return Ok(());
            }
            let unchanged = drops.iter().filter(|key| !reader.is_written_after(key, seen));
            unchanged.for_each(|key| draft.push(space.id, Op::Delete(key), &[]));
            Ok(())
        })?;
        self.filter_pace.earn(passed);
        Ok(next)
    }
}

/// The least key past all that `reader` has.
fn end_of(reader: Reader<'_>) -> Result<Vec<u8>> {
    let mut scan = Scan::new(reader, Span { lower: &[], upper: None });
    scan.seek(None, Direction::Backward)?;
    Ok(scan.current().map_or(Vec::new(), |(key, _)| key::successor(key)))
}

/// Drafts deletes for the keys below `upper` that are not among the newest of their prefix.
/// It stops between two prefixes, and returns the bound to go on from if there are more.
fn draft_surplus(
    reader: Reader<'_>,
    space: &SpaceInfo,
    upper: Option<&[u8]>,
    draft: &mut Draft,
) -> Result<Option<Vec<u8>>> {
    let settings = space.settings();
    if settings.keep_newest == 0 {
        return Ok(None);
    }
    let mut scan = Scan::new(reader, Span { lower: &[], upper });
    scan.seek(None, Direction::Backward)?;
    let (mut prefix, mut rank, mut looked_at) = (Vec::new(), 0, 0);
    while let Some((key, _)) = scan.current() {
        // A key that is too short to have a prefix is alone in having these bytes.
        let own_prefix = key.get(..settings.prefix_len).unwrap_or(key);
        if rank == 0 || own_prefix != prefix {
            if looked_at >= STEP_KEYS {
                return Ok(Some(key::successor(key)));
            }
            own_prefix.clone_into(&mut prefix);
            rank = 0;
        }
        (rank, looked_at) = (rank + 1, looked_at + 1);
        if rank > settings.keep_newest + POINT_DELETES_PER_PREFIX {
            let upper = key::successor(key);
            draft.push(
                space.id,
                Op::DeleteRange(Span { lower: &prefix, upper: Some(&upper) }),
                &[],
            );
            scan.seek(Some(Gap::Before(&prefix)), Direction::Backward)?;
            continue;
        }
        if rank > settings.keep_newest {
            draft.push(space.id, Op::Delete(key), &[]);
        }
        scan.advance()?;
    }
    Ok(None)
}
