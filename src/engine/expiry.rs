//! Removes keys whose deadlines have passed.
//!
//! Reads hide such keys at once, so this only frees their space and tells the change feed. Every
//! put with a deadline also enters a space of the engine's own, ordered by deadline. This job walks
//! that space and logs a delete for each key that still has that deadline.

use std::collections::HashSet;
use std::time::Duration;

use smallvec::SmallVec;

use super::head::Head;
use super::mending::Mending;
use super::shortage::is_no_space;
use super::{Engine, Writer};
use crate::clock::{Deadline, NEVER};
use crate::coding::{Decoder, Encode};
use crate::id::SpaceId;
use crate::index::{Run, shard};
use crate::key::{self, Direction, Span};
use crate::log::{Commit, Draft, Op, Ops, ValueHead, value};
use crate::manifest::Manifest;
use crate::metrics::Task;
use crate::read::{Found, Reader, Scan};
use crate::space::DEADLINES;
use crate::value::Value;
use crate::version::{Moment, Version};
use crate::{Durability, Error, ErrorKind, Level, Result};

/// The most that one commit expires.
const STEP_KEYS: usize = 512;
const STEP_BYTES: usize = 1 << 20;
/// On a full disk. No value is then copied unless there is a feed.
const FRUGAL_STEP_BYTES: usize = 2 << 10;
const LATE_MS: u64 = 250;
/// While there is no feed, a longer value is not worth copying, and its expiry is a plain delete.
const ALWAYS_ANNOUNCED_BYTES: usize = 4096;
/// Deadlines that are close together share a commit.
const MIN_PAUSE: Duration = Duration::from_millis(5);
/// The system's clock may step forward, which no timer notices.
const MAX_PAUSE: Duration = Duration::from_secs(30);
/// A reader that judges deadlines at this time sees expired keys too.
const BEFORE_ALL_DEADLINES: u64 = 0;

#[derive(Default)]
pub struct State {
    /// Every entry before this has been dealt with.
    resume: Vec<u8>,
    /// While there is one, nothing else is done.
    mending: Option<Mending>,
}

#[inline]
pub fn deadline_key(deadline: Deadline, space: SpaceId, key: &[u8]) -> SmallVec<u8, 256> {
    let mut entry = SmallVec::new();
    entry.raw(&deadline.to_be_bytes());
    entry.raw(&space.0.to_be_bytes());
    entry.raw(key);
    entry
}

/// The inverse of [`deadline_key`].
fn parse_deadline_key(entry: &[u8]) -> (Deadline, SpaceId, &[u8]) {
    let mut entry = Decoder(entry);
    let deadline = entry.array().map_or(0, u64::from_be_bytes);
    (deadline, SpaceId(entry.array().map_or(u32::MAX, u32::from_be_bytes)), entry.0)
}

/// Whether `commit` would replace a key that has expired before the feed has been told.
/// Keys are looked up only while the job is behind.
#[inline(never)]
pub(super) fn would_be_hidden(writer: &Writer, commit: &Commit<'_>, now: u64) -> bool {
    writer.expiry_due <= now && expired_among(&writer.head, commit, now).next().is_some()
}

/// Whether a writer should do a step of the job before it goes on. While the job is late, they
/// expire two keys for each deadline that they set, so it cannot fall ever further behind.
#[inline]
pub(super) fn owes_a_step(writer: &mut Writer, now: u64) -> bool {
    let is_late = now.saturating_sub(writer.expiry_due) > LATE_MS;
    let unpaid = &mut writer.head.deadlines_set;
    let owes = is_late && *unpaid >= STEP_KEYS / 2;
    *unpaid = if is_late { *unpaid - usize::from(owes) * STEP_KEYS / 2 } else { 0 };
    owes
}

impl Engine {
    /// The longest value that goes with its expiry.
    fn announced_bytes(&self, unwatched_bytes: usize) -> usize {
        if self.positions.lock().all().is_empty() { unwatched_bytes } else { usize::MAX }
    }

    /// Logs, ahead of the job, the expiry of keys that `commit` is about to replace.
    pub(super) fn expire_keys_of(&self, commit: &Commit<'_>) -> Result<()> {
        const MAX_BYTES: usize = 64 << 20;
        let mut log = ExpiryLog {
            announced_bytes: self.announced_bytes(ALWAYS_ANNOUNCED_BYTES),
            damage: None,
        };
        self.commit_computed([], Durability::Buffered, |head, draft| {
            let mut seen = HashSet::new();
            for (reader, key, found) in expired_among(head, commit, self.clock.now()) {
                if draft.size_bytes() >= MAX_BYTES {
                    break;
                } else if seen.insert((reader.space().id, key)) {
                    log.draft(reader, key, found, draft)?;
                }
            }
            Ok(())
        })?;
        log.damage.iter().for_each(|error| self.report(Level::Error, error));
        Ok(())
    }

    /// Expires every key that is due now.
    pub(super) fn expire_all(&self) -> Result<()> {
        let now = self.clock.now();
        while self.expiry_step(now)? == Some(Duration::ZERO) {}
        self.jobs.expiry.wake();
        Ok(())
    }

    /// Expires some keys that are due, and were at the time `latest`. Returns how long until more
    /// are, if any ever will be.
    pub(super) fn expiry_step(&self, latest: u64) -> Result<Option<Duration>> {
        let mut state = self.expiring.lock();
        if let Some(mending) = &mut state.mending {
            if self.mending_step(mending)? {
                *state = State::default();
            }
            return Ok(Some(Duration::ZERO));
        }
        let (version, horizon, earliest) = self.with_writer(|writer| {
            let earliest = std::mem::replace(&mut writer.head.earliest_deadline, NEVER);
            Ok((writer.head.version.clone(), writer.head.sequence, earliest))
        })?;
        if earliest.to_be_bytes()[..] < state.resume[..] {
            state.resume = earliest.to_be_bytes().into();
        }

        // Read after the horizon, so that no key is judged by a time from before it was written.
        let now = self.clock.now().min(latest);
        let moment = Moment { horizon, time: BEFORE_ALL_DEADLINES };
        let (due, mut next) = match due_entries(&version, moment, &state.resume, now) {
            Err(error) if error.kind() == ErrorKind::Corrupt => {
                let mending = Mending::plan(&version, &state.resume);
                state.mending = Some(mending.ok_or_else(|| error.clone())?);
                self.report(Level::Error, &error);
                return Ok(Some(Duration::ZERO));
            }
            entries => entries?,
        };
        // Its files must be able to go while the commit waits for space.
        drop(version);
        if !due.is_empty() {
            let _timer = self.metrics.time(Task::Expiry);
            let (mut done, mut log) = (0, ExpiryLog { announced_bytes: 0, damage: None });
            let mut commit = |step_bytes, unwatched_bytes| {
                log.announced_bytes = self.announced_bytes(unwatched_bytes);
                self.commit_computed([], Durability::Buffered, |head, draft| {
                    done = draft_expiries(head, &due, (draft, step_bytes), &mut log)?;
                    Ok(())
                })
            };
            match commit(STEP_BYTES, ALWAYS_ANNOUNCED_BYTES) {
                full if is_no_space(&full) => commit(FRUGAL_STEP_BYTES, 0),
                committed => committed,
            }?;
            state.resume = key::successor(&due[done - 1]);
            log.damage.iter().for_each(|error| self.report(Level::Error, error));
            next = due.get(done).map_or(next, |entry| parse_deadline_key(entry).0);
        }
        let is_behind = next <= now;
        let next = self.with_writer(|writer| {
            writer.expiry_due = next.min(writer.head.earliest_deadline);
            self.clock.forget_before(writer.expiry_due);
            Ok(writer.expiry_due)
        })?;
        if is_behind {
            return Ok(Some(Duration::ZERO));
        }
        let pause = Duration::from_millis(next.saturating_sub(self.clock.now()));
        Ok((next != NEVER).then(|| pause.clamp(MIN_PAUSE, MAX_PAUSE)))
    }
}

/// The first entries from `resume` on that are due at `now`, and the deadline of the next.
fn due_entries(
    version: &Version,
    moment: Moment,
    resume: &[u8],
    now: u64,
) -> Result<(Vec<Vec<u8>>, Deadline)> {
    let reader = |space| Reader::new(version, space, Some(moment));
    let deadlines = reader(DEADLINES).expect("the engine's own spaces are never dropped");
    let (mut scan, mut due) =
        (Scan::new(deadlines, Span { lower: resume, upper: None }), Vec::new());
    scan.seek(None, Direction::Forward)?;
    while let Some((entry, _)) = scan.current() {
        let (deadline, space, key) = parse_deadline_key(entry);
        if deadline > now || due.len() == STEP_KEYS {
            return Ok((due, deadline));
        }
        reader(space).inspect(|reader| reader.warm(key));
        due.push(entry.to_vec());
        scan.advance()?;
    }
    Ok((due, NEVER))
}

/// Drafts the commit for as many of `due` as fit, at least one, and returns how many.
fn draft_expiries(
    head: &Head,
    due: &[Vec<u8>],
    (draft, step_bytes): (&mut Draft, usize),
    log: &mut ExpiryLog,
) -> Result<usize> {
    let mut done = 0;
    while done < due.len() && draft.size_bytes() < step_bytes {
        let (deadline, space, key) = parse_deadline_key(&due[done]);
        done += 1;
        let Some(reader) = head.reader(space, BEFORE_ALL_DEADLINES) else { continue };
        match reader.find(key) {
            Ok(found) if found.deadline == deadline => log.draft(reader, key, found, draft)?,
            Ok(_) => {}
            Err(error) => log.note_damage(error)?,
        }
    }

    let last = &due[done - 1];
    if head.earliest_deadline > parse_deadline_key(last).0 {
        let upper = key::successor(last);
        draft.push(DEADLINES, Op::DeleteRange(Span { lower: &[], upper: Some(&upper) }), &[]);
    } else {
        // An entry has arrived among these since they were listed, and must stay for the next step.
        due[..done].iter().for_each(|entry| draft.push(DEADLINES, Op::Delete(entry), &[]));
    }
    Ok(done)
}

/// How expiries are logged, and the damage that was met on the way.
struct ExpiryLog {
    announced_bytes: usize,
    damage: Option<Error>,
}

impl ExpiryLog {
    /// Drafts the removal of a key that was `found` to have expired. Its value goes as it is stored.
    fn draft(
        &mut self,
        reader: Reader<'_>,
        key: &[u8],
        found: Found<'_>,
        draft: &mut Draft,
    ) -> Result<()> {
        let (stored, expanded_len) = match found.value {
            Value::Logged(place) if place.len as usize > self.announced_bytes => (Ok(None), None),
            Value::Logged(place) => {
                let bytes = reader.segment(place).and_then(|file| value::read_stored(file, place));
                (bytes.map(Some), place.expanded_len)
            }
            inline => (reader.load(inline), None),
        };
        // A damaged value is lost, but the key is due all the same.
        match stored.or_else(|error| self.note_damage(error).map(|()| None))? {
            Some(bytes) => {
                let head = ValueHead { expanded_len, ..ValueHead::plain(&bytes, found.deadline) };
                draft.push(reader.space().id, Op::Expire(key, head), &bytes);
            }
            None => draft.push(reader.space().id, Op::Delete(key), &[]),
        }
        Ok(())
    }

    fn note_damage(&mut self, error: Error) -> Result<()> {
        if error.kind() != ErrorKind::Corrupt {
            return Err(error);
        }
        self.damage = Some(error);
        Ok(())
    }
}

/// The keys that `commit` puts or deletes, and that have expired by `now` with nothing logged.
fn expired_among<'a>(
    head: &'a Head,
    commit: &Commit<'a>,
    now: u64,
) -> impl Iterator<Item = (Reader<'a>, &'a [u8], Found<'a>)> {
    Ops::new(commit.table()).filter_map(move |(space, op)| {
        let (Op::Put(key, _) | Op::Delete(key)) = op else { return None };
        let reader = head.reader(space, BEFORE_ALL_DEADLINES)?;
        Some((reader, key, reader.find(key).ok().filter(|found| found.deadline <= now)?))
    })
}

/// Whether `manifest` has so many more deadlines than keys that most of them must be stale.
pub fn are_mostly_stale(manifest: &Manifest) -> bool {
    const FEW: u64 = 64;
    let entries = |run: &Run| run.stats.entries;
    let deadlines: u64 = manifest.spaces[&DEADLINES].shards.runs().map(entries).sum();
    deadlines > FEW && deadlines > 2 * (manifest.runs().map(entries).sum::<u64>() - deadlines)
}

/// Whether the key that a deadline's `entry` names no longer has that deadline in `manifest`.
/// A later put that gives it the same one again makes an entry of its own.
pub fn is_stale(manifest: &Manifest, entry: &[u8]) -> bool {
    let (deadline, space, key) = parse_deadline_key(entry);
    manifest.spaces.get(&space).is_none_or(|space| {
        let found = shard::get(space.shards.runs_for(key), manifest.hasher().hash(key));
        found.is_ok_and(|found| found.is_none_or(|(_, item)| item.deadline != deadline))
    })
}
