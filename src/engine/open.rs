//! Opening: lock the directory, read the manifest, and replay the log.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Release;
use std::time::Instant;

use arc_swap::ArcSwapOption;
use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use super::head::Head;
use super::jobs::Jobs;
use super::replica::{MarkFile, Replica};
use super::{Duty, Engine, Writer, state};
use crate::clock::Clock;
use crate::delta::Need;
use crate::disk::{Access, ProcessByte};
use crate::event::Events;
use crate::folder::{Folder, StoredFile, name};
use crate::id::{FileId, Sequence};
use crate::log::{Frame, LogPoint, Replay, Tail};
use crate::manifest::Manifest;
use crate::metrics::Metrics;
use crate::striped::Striped;
use crate::version::Version;
use crate::{Error, ErrorKind, Level, Options, Resources, Result};

/// A process that writes a little and ends without closing leaves a small segment to replay.
/// Past this many, opening checkpoints them.
const MAX_LEFTOVER_SEGMENTS: usize = 16;
const MAX_ATTEMPTS_BESIDE_WRITER: usize = 1000;

impl Engine {
    pub fn open(path: &Path, options: Options) -> Result<Arc<Self>> {
        let start = Instant::now();
        let resources = match (&options.resources, options.memory_budget) {
            (Some(_), Some(_)) => {
                Err(Error::invalid("memory_budget cannot be set beside shared resources"))
            }
            (Some(shared), None) => Ok(shared.clone()),
            (None, budget) => {
                Resources::new(budget.unwrap_or(Resources::DEFAULT_MEMORY_BUDGET_BYTES))
            }
        }?;
        let state =
            ProcessByte::new(state::OPEN).map_err(|cause| Error::io("open", path, cause))?;
        let create = options.create && !options.read_only;
        let jobs = Jobs::new(&resources, options.is_stepped);
        // A reader takes no lock, so that it neither waits for a writer nor keeps one out.
        let lock = (!options.read_only).then_some(Access::Write);
        let folder = Folder::open(path, &options, lock, jobs.index.clone())?;
        if !options.is_unfinished && folder.has(name::UNFINISHED)? {
            let message = format!("{path:?} is a backup or a repair that was not finished");
            return Err(Error::invalid(message));
        }
        let replica = Replica::new(&options);
        let sizes = options.sizes.fitted_to(folder.capacity()?);
        let engine = Arc::new(Self {
            replica,
            state,
            version: Arc::default(),
            metrics: Metrics::new(),
            folder,
            durability: options.durability,
            clock: Arc::new(Clock::new(options.time)),
            read_only: options.read_only,
            disk: options.disk,
            feed_retention: options.feed_retention,
            sizes,
            budget: resources.budget.account().into(),
            events: Events::new(path.into(), options.listener, jobs.index.clone()),
            writer: CachePadded::default(),
            commit_made: Default::default(),
            first_sequence: 0.into(),
            visible: Arc::default(),
            durable: CachePadded::default(),
            syncing: Default::default(),
            supply: Mutex::default(),
            manifest: Mutex::default(),
            index_work: Mutex::default(),
            retired: Mutex::default(),
            expiring: Mutex::default(),
            filtering: Mutex::default(),
            last_filtered: 0.into(),
            filter_pace: Default::default(),
            positions: Mutex::default(),
            catalog: Mutex::default(),
            closing: Mutex::default(),
            is_idle: false.into(),
            checkpoint_micros: AtomicU64::new(0),
            holds_log: false.into(),
            wants_purge: false.into(),
            jobs,
        });

        let recover = || {
            if engine.read_only { engine.recover_beside_writer() } else { engine.recover(create) }
        };
        let replayed = engine.catching_panics(recover).inspect_err(|_| engine.release())?;
        engine.metrics.opened(start.elapsed(), replayed);
        let message = format!("opened in {:.1?}, replaying {replayed} commits", start.elapsed());
        engine.events.emit(Level::Info, &message);
        Ok(engine)
    }

    /// A writer may replace the manifest and remove files before they have all been opened. That
    /// looks like damage, but to an earlier manifest than is there afterwards.
    fn recover_beside_writer(self: &Arc<Self>) -> Result<u64> {
        let manifest = || self.folder.read(name::MANIFEST).ok();
        for _ in 0..MAX_ATTEMPTS_BESIDE_WRITER {
            let before = manifest();
            match self.recover(false) {
                Err(error) if error.kind() == ErrorKind::Corrupt && manifest() != before => {
                    self.folder.close_descriptors();
                }
                result => return result,
            }
        }
        let message = format!("{:?} changes too fast to be opened", self.folder.path());
        Err(Error::new(ErrorKind::Locked, message))
    }

    /// Returns the number of commits replayed.
    fn recover(self: &Arc<Self>, create: bool) -> Result<u64> {
        let manifest = Manifest::open(&self.folder, create)?;
        self.clock.note_passed(manifest.time_floor);
        let (mut head, replay) = self.replay(&manifest, &self.version, Sequence::MAX)?;
        let duty = if self.replica.is_on() { Duty::Follows } else { Duty::Free };
        let start = manifest.replay_from;
        let confirmed = || MarkFile::read(&self.folder, &manifest).max(start.sequence);
        let visible =
            if duty == Duty::Free { replay.sequence } else { confirmed().min(replay.sequence) };
        self.visible.store(visible, Release);
        head.retract_dropped();
        // Before anything on disk changes, since this too may find damage.
        self.positions.lock().load(&head.version)?;
        if self.read_only {
            replay.trim();
        } else {
            // The last process may have died before its manifest was durable.
            self.folder.sync()?;
            replay.seal(self.folder.has(name::FAILED_SYNC)?)?;
            manifest.sweep(&self.folder)?;
            Manifest::mend_copy(&self.folder)?;
        }
        self.durable.store(if self.read_only { replay.mark } else { replay.sequence }, Release);
        self.first_sequence.store(replay.sequence + 1, Release);

        let last_listed = manifest.log().next_back().map_or(FileId(0), |segment| segment.file.id());
        let last_segment = last_listed.max(FileId(start.segment.0.saturating_sub(1)));
        let tail = Tail::new(last_segment, &self.sizes);
        let is_leftover = |file: &StoredFile| {
            file.id() >= start.segment && file.size() < self.sizes.segment_bytes / 4
        };
        let has_many_segments = manifest.backup.is_none()
            && manifest.log().filter(|segment| is_leftover(&segment.file)).count()
                > MAX_LEFTOVER_SEGMENTS;
        *self.manifest.lock() = Some(manifest);
        *self.writer.lock() = Some(Writer {
            tail,
            head,
            duty,
            last_synced_commit: 0,
            log_job_sleeps: false,
            has_waiting_feed: false,
            expiry_due: 0,
            next_pacing: 0.5,
            paused_until: None,
            froze_oversized: false,
            is_on_reserve: false,
        });
        if self.replica.is_on() {
            self.join_replicas()?;
        }
        if !self.read_only {
            if has_many_segments {
                match self.checkpoint() {
                    Err(error) if error.kind() == ErrorKind::NoSpace => {
                        self.report(Level::Warn, &error)
                    }
                    result => result?,
                }
            }
            self.start_jobs()?;
        }
        Ok(replay.sequence - start.sequence)
    }

    /// The database as it is after the commits that follow `manifest`, up to `last`.
    pub(super) fn replay(
        &self,
        manifest: &Manifest,
        published: &Arc<ArcSwapOption<Striped<Arc<Version>>>>,
        last: Sequence,
    ) -> Result<(Head, Replay)> {
        let empty = Version::new(manifest.hasher(), self.clock.clone(), self.visible.clone());
        let mut head = Head::new(manifest, (empty, published), &self.budget, &self.sizes)?;
        replay(manifest, &mut head, self.read_only, last).map(|replay| (head, replay))
    }
}

fn replay(
    manifest: &Manifest,
    head: &mut Head,
    beside_a_writer: bool,
    last: Sequence,
) -> Result<Replay> {
    /// Frames wait in a queue while their hash slots are fetched.
    const QUEUED_FRAMES: usize = 8;
    fn apply(head: &mut Head, frame: &Frame<'_>) -> Result<()> {
        let need = Need { ops: frame.op_count, table_bytes: frame.table.len() };
        if !head.generation.accepts(need) {
            let end =
                LogPoint { segment: frame.segment, offset: frame.offset, sequence: head.sequence };
            head.freeze(end, need)?;
        }
        if head.apply(frame) {
            return Ok(());
        }
        let detail = format_args!("commit {} does not fit the spaces before it", frame.sequence);
        Err(head.version.segments[&frame.segment].corrupt(detail))
    }

    let segments = manifest.log().map(|segment| segment.file.clone());
    let replay = Replay::new(segments, manifest.replay_from)?;
    let sources = replay.sources(beside_a_writer)?;
    let last = if beside_a_writer { replay.look_ahead(&sources)?.max(replay.mark) } else { last };
    let mut queue = VecDeque::with_capacity(QUEUED_FRAMES + 1);
    let replay = replay.run((&sources, last), |frame| {
        head.version.prefetch_writes(&frame.table);
        queue.push_back(frame);
        let due = (queue.len() > QUEUED_FRAMES).then(|| queue.pop_front()).flatten();
        due.map_or(Ok(()), |frame| apply(head, &frame))
    })?;
    queue.iter().try_for_each(|frame| apply(head, frame))?;
    Ok(replay)
}
