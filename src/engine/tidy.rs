//! Merging and reclaiming, in bounded steps. They are one job: a merge finds what is dead, and it
//! is also what moves the survivors out of a segment.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use super::install::{IndexWork, Setback};
use super::shortage::is_no_space;
use super::{Engine, expiry};
use crate::id::{FileId, IdMap, SpaceId};
use crate::index::policy::{self, Goals, Pace};
use crate::index::{Chore, Run};
use crate::manifest::Manifest;
use crate::metrics::Task;
use crate::reclaim::{self, Ledger, Usage};
use crate::replication::Role;
use crate::space::{DEADLINES, SpaceInfo};
use crate::{Error, ErrorKind, Result, event};

/// Once scans of a space have stepped over this many dead entries, removing those is the cheaper way.
const WASTED_STEPS_PER_PURGE: u64 = 1 << 18;
const MAX_PAUSE_DOUBLINGS: u32 = 7;

/// What a series of steps is after.
#[derive(Clone, Copy)]
pub struct Round {
    pace: Pace,
    /// The first file that the round itself made, if it is one that a user waits for.
    first_file: FileId,
    /// Whether writes have been checkpointed since. The round then leaves them to the background.
    is_overtaken: bool,
}

impl Round {
    pub fn at(pace: Pace) -> Self {
        Self { pace, first_file: FileId(0), is_overtaken: false }
    }

    fn ignores_from(self) -> FileId {
        if self.is_overtaken { self.first_file } else { FileId(u32::MAX) }
    }
}
type Tasks = Vec<(SpaceId, policy::Task)>;
/// Each space's tasks, in the order of their shards.
type Chosen = BTreeMap<SpaceId, Vec<policy::Task>>;

impl Engine {
    /// Does now, and waits for, the work that an idle database would do.
    pub fn settle(&self) -> Result<()> {
        self.tidy_all(Pace::Idle)
    }

    /// Gives back every dead byte that no reader holds.
    pub fn reclaim(&self) -> Result<()> {
        self.check_writable()?;
        let _timer = self.metrics.time(Task::Reclaim);
        loop {
            let dropped = match self.role() {
                Role::Backup => Ok(()),
                _ => self.expire_all().and_then(|()| self.filter_all()),
            };
            if !is_no_space(&dropped) {
                return dropped.and_then(|()| self.tidy_all(Pace::Thorough));
            }
            // What has been dropped so far may make room for the rest.
            let before = self.stored_bytes()?;
            self.tidy_all(Pace::Thorough)?;
            if self.stored_bytes()? >= before {
                return dropped;
            }
        }
    }

    fn tidy_all(&self, pace: Pace) -> Result<()> {
        let mut work = self.lock_index_work()?;
        self.with_reserve(&mut work, |work| self.tidy_until(work, pace, usize::MAX))?;
        self.fit_reserve()
    }

    /// Tidies until there is no more to do or, on the reserve, until there are `enough_bytes` of room.
    pub(super) fn tidy_until(
        &self,
        work: &mut IndexWork,
        pace: Pace,
        enough_bytes: usize,
    ) -> Result<()> {
        self.seal_log_now()?;
        self.checkpoint_all(work, pace)?;
        self.sync_log_and_mark()?;
        let mut round = Round { pace, first_file: self.folder.next_id(), is_overtaken: false };
        let indexed = || self.with_manifest(|manifest| Ok(manifest.replay_from.sequence));
        let at_start = indexed()?;
        self.folder.empty_trash()?;
        while self.room(work)?.is_none_or(|room| room < enough_bytes)
            && self.tidy_step(work, round)?
        {
            self.check_open()?;
            self.folder.empty_trash()?;
            self.checkpoint_oldest(work, Pace::Busy)?;
            // A checkpoint may bring no commit, and only pass a segment that was sealed empty.
            round.is_overtaken = indexed()? > at_start;
        }
        self.folder.empty_trash()
    }

    /// The step of the background job.
    pub(super) fn index_step(&self) -> Result<Option<Duration>> {
        let mut work = self.index_work.lock();
        if self.is_backup_copy()? {
            return Ok(None);
        }
        self.empty_trash_gently()?;
        // A step that fails leaves trash, and that wakes this job at once. While nothing is written,
        // it will most likely fail again, so it is tried ever more rarely.
        let sequence = self.visible.load(Relaxed);
        let repeats =
            work.setback.filter(|last| last.sequence == sequence).map(|last| last.repeats);
        let pause = self.tick() * (1 << repeats.unwrap_or(0).min(MAX_PAUSE_DOUBLINGS));
        if let Some(rest) = work.setback.and_then(|last| pause.checked_sub(last.at.elapsed())) {
            return Ok(Some(rest));
        }
        let mut stepped = self.next_index_work(&mut work);
        if is_no_space(&stepped) {
            stepped = self.make_space(&mut work).and(stepped);
        }
        let repeats = repeats.map_or(0, |repeats| repeats + 1);
        work.setback = stepped.is_err().then(|| Setback { at: Instant::now(), sequence, repeats });
        stepped
    }

    fn next_index_work(&self, work: &mut IndexWork) -> Result<Option<Duration>> {
        let pace = if self.is_idle.load(Relaxed) { Pace::Idle } else { Pace::Busy };
        if self.wants_purge.swap(false, Relaxed) {
            let version = self.with_version(|version| Ok(version.clone()))?;
            for info in version.user_spaces().map(|layers| &layers.info) {
                if info.wasted_steps.load(Relaxed) >= WASTED_STEPS_PER_PURGE {
                    info.wasted_steps.store(0, Relaxed);
                    work.purging.insert(info.id);
                }
            }
            drop(version);
            self.checkpoint_all(work, Pace::Busy)?;
        }
        let did_work =
            self.checkpoint_oldest(work, pace)? || self.tidy_step(work, Round::at(pace))?;
        if did_work && pace == Pace::Idle {
            // The database may have shrunk so far that the open segment is now large beside it.
            self.jobs.log.wake();
        } else if pace == Pace::Idle {
            self.fit_reserve()?;
        }
        Ok(did_work.then_some(Duration::ZERO))
    }

    /// Notes that a scan has stepped over dead entries.
    #[cold]
    pub fn note_wasted_steps(&self, space: &SpaceInfo, steps: u64) {
        let before = space.wasted_steps.fetch_add(steps, Relaxed);
        if before + steps >= WASTED_STEPS_PER_PURGE && !self.wants_purge.swap(true, Relaxed) {
            self.jobs.index.wake();
        }
    }

    /// Does a bounded amount of the most urgent work. Returns whether there was any.
    pub(super) fn tidy_step(&self, work: &mut IndexWork, round: Round) -> Result<bool> {
        let (manifest, ledger) = self.books(work)?;
        // Raised first, so that a feed which moves after the survey wakes this job again.
        self.holds_log.store(true, Relaxed);
        let survey = self.survey(&manifest, &ledger);
        self.holds_log.store(survey.holds_log(), Relaxed);

        // At most once for each checkpoint, since damage can keep a rewrite from helping.
        let checkpoint = manifest.replay_from.sequence;
        if work.stale_deadlines.is_none_or(|(last, _)| last != checkpoint)
            && expiry::are_mostly_stale(&manifest)
        {
            work.stale_deadlines = Some((checkpoint, self.folder.next_id()));
        }

        let room = self.room(work)?;
        let has_unused = !survey.unused().is_empty();
        // Merges leave index files partly dead, so there must always be room to empty one.
        let file_bytes = manifest.largest_index_file();
        let evacuation = |room| {
            let (file, spaces) = (survey.index_victim_within(room)?, manifest.spaces.iter());
            Some(spaces.map(|(&id, space)| (id, policy::evacuation(&space.shards, file))).collect())
        };
        if let Some(room) = room.filter(|&room| room <= 2 * file_bytes) {
            if has_unused {
                return self.merge(work, Chosen::new());
            } else if let Some(tasks) = evacuation(room) {
                return self.merge(work, tasks);
            } else if room <= file_bytes {
                return Ok(false);
            }
        }

        let is_busy = round.pace == Pace::Busy;
        let mut tasks = self.tasks(work, (&manifest, &ledger), round, is_busy);
        if tasks.is_empty() {
            work.purging.clear();
            // No merge can free what is still in these.
            let stuck = work.victims.drain().filter(|id| ledger.live_bytes.contains_key(id));
            work.left_alone.extend(stuck);
        }
        // Unless writes are pressing, merges first find what is dead, so that less is copied.
        if work.victims.is_empty() && (tasks.is_empty() || is_busy) {
            let may_choose = |id| id < round.ignores_from() && !work.left_alone.contains(&id);
            work.victims = match room {
                None => survey.victims(round.pace, &self.sizes, may_choose),
                Some(room) => survey.victims_within(room - file_bytes, round.pace, may_choose),
            };
            if !work.victims.is_empty() {
                tasks = self.tasks(work, (&manifest, &ledger), round, is_busy);
            }
        }
        // Last, because the other work leaves more index files partly dead.
        if tasks.is_empty() && work.victims.is_empty() && !is_busy {
            tasks = self.tasks(work, (&manifest, &ledger), round, true);
        }
        if tasks.is_empty() && !has_unused {
            return Ok(!work.victims.is_empty());
        }

        // Without room to spare they go in key order, which is the order that empties files.
        if room.is_none() {
            tasks.sort_by_key(|(_, task)| std::cmp::Reverse(task.urgency));
        }
        let step_bytes = reclaim::step_bytes(&manifest, &self.sizes);
        let step_bytes = room.map_or(step_bytes, |room| step_bytes.min(room / 2));
        let merged = self.merge(work, one_step_of(tasks, step_bytes));
        match room.filter(|_| is_no_space(&merged)).and_then(evacuation) {
            Some(tasks) => self.empty_trash_gently().and_then(|()| self.merge(work, tasks)),
            None => merged,
        }
    }

    fn merge(&self, work: &mut IndexWork, chosen: Chosen) -> Result<bool> {
        let _timer = self.metrics.time(Task::Merge);
        self.install(work, None, |spaces| {
            let chores = chosen.into_iter().flat_map(|(id, tasks)| {
                Chore::for_merges((id, &spaces[&id].shards), tasks, &self.sizes)
            });
            let chores = chores.collect();
            (spaces, chores)
        })?;
        Ok(true)
    }

    fn tasks(
        &self,
        work: &IndexWork,
        (manifest, ledger): (&Manifest, &Ledger),
        round: Round,
        empties_files: bool,
    ) -> Tasks {
        let bytes_to_move = |run: &Run| {
            let usage =
                if work.victims.is_empty() { Vec::new() } else { run.usage().unwrap_or_default() };
            usage
                .iter()
                .filter(|(id, _)| work.victims.contains(id))
                .map(|&(_, bytes)| bytes as usize)
                .sum()
        };
        let tasks = manifest.spaces.iter().flat_map(|(&id, space)| {
            // Only a rewrite shows which deadlines are stale.
            let rewrites_before = match (id, round.pace) {
                (DEADLINES, Pace::Thorough) => Some(round.first_file),
                (DEADLINES, _) => work.stale_deadlines.map(|(_, file)| file),
                _ => None,
            };
            let goals = Goals {
                pace: round.pace,
                live_bytes: &ledger.live_bytes,
                bytes_to_move: &bytes_to_move,
                empties_files: empties_files || work.allowance.is_some(),
                is_frugal: work.allowance.is_some(),
                purges_tombstones: work.purging.contains(&id),
                rewrites_before: rewrites_before.unwrap_or(FileId(0)),
                ignores_from: round.ignores_from(),
            };
            policy::tasks(&space.shards, &goals, &self.sizes)
                .into_iter()
                .map(move |task| (id, task))
        });
        tasks.collect()
    }

    /// Each space's bytes on disk.
    pub fn usage(&self) -> Result<IdMap<SpaceId, Usage>> {
        self.usage_within(Duration::MAX)
    }

    /// As `usage`, but it gives up on a lock that is held for longer than `patience`.
    pub fn usage_within(&self, patience: Duration) -> Result<IdMap<SpaceId, Usage>> {
        self.check_open()?;
        event::refuse_in_callback()?;
        let busy = || Error::new(ErrorKind::Io, "the database is waiting for the disk");
        // In this order, because a generation enters the manifest before it leaves the head.
        let writer = self.writer.try_lock_for(patience).ok_or_else(busy)?;
        let head = &writer.as_ref().ok_or_else(Error::closed)?.head;
        let frozen = head.frozen.iter().flat_map(|frozen| &frozen.written);
        let mut unindexed: Vec<_> = frozen.chain(&head.written).cloned().collect();
        drop(writer);
        let manifest = self.manifest.try_lock_for(patience).ok_or_else(busy)?.clone();
        let manifest = manifest.ok_or_else(Error::closed)?;
        unindexed.retain(|(_, contents)| contents.last > manifest.replay_from.sequence);
        let ledger = Ledger::new(&manifest.spaces);
        reclaim::usage_by_space(self.survey(&manifest, &ledger), &unindexed, &self.retired.lock())
    }
}

/// The first tasks that fill one step.
fn one_step_of(tasks: Tasks, step_bytes: usize) -> Chosen {
    let (mut chosen, mut bytes) = (Chosen::new(), 0);
    for (space, task) in tasks {
        if bytes > 0 && bytes + task.input_bytes > step_bytes {
            break;
        }
        bytes += task.input_bytes;
        chosen.entry(space).or_default().push(task);
    }
    chosen.values_mut().for_each(|tasks| tasks.sort_unstable_by_key(|task| task.shards.start));
    chosen
}
