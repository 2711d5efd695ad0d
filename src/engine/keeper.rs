//! The two jobs that keep the log. One follows the writers through its pages, and never waits for
//! the disk. The other makes the next segment, syncs buffered commits on time, and notices when
//! writing has paused.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::{Duration, Instant};

use super::{Engine, Writer};
use crate::Result;
use crate::delta::Need;
use crate::id::Sequence;
use crate::log::{STRIDE_BYTES, Segment};

/// After this many ticks without a commit the database is idle.
const TICKS_TO_IDLE: u32 = 2;
/// A generation this small is not worth a checkpoint at every pause, so it waits a little longer.
const SMALL_GENERATION_FULLNESS: f64 = 1.0 / 256.0;
const TICKS_TO_SLEEP: u32 = 10;
/// A trickle of writes is checkpointed this often, so that what it made garbage is found.
const TICKS_PER_GENERATION: u32 = 120;
/// This many full segments are synced without waiting for the tick.
const SEGMENTS_PER_SYNC: usize = 4;

/// What the log job remembers between steps.
pub struct Watch {
    next_tick: Instant,
    /// The last commit at the last tick, and the ticks since it changed.
    sequence: Sequence,
    quiet_ticks: u32,
    /// The generation at the last tick, and the ticks since it changed.
    generation: Sequence,
    generation_ticks: u32,
}

impl Watch {
    pub fn new(tick: Duration) -> Self {
        let (sequence, quiet_ticks, generation, generation_ticks) = Default::default();
        Self {
            next_tick: Instant::now() + tick,
            sequence,
            quiet_ticks,
            generation,
            generation_ticks,
        }
    }
}

/// The end of the log, as it was a moment ago.
struct LogEnd {
    /// The open segment, and how much of it is used.
    open: Option<(Arc<Segment>, usize)>,
    is_in_bulk: bool,
    sealed: usize,
    pending_index_bytes: usize,
}

impl Engine {
    /// Writes back the pages that writers have left, and prepares those that they will need.
    pub(super) fn pages_step(&self) -> Result<Option<Duration>> {
        let end = self.log_end()?;
        let Some((segment, used)) = &end.open else { return Ok(None) };
        let spare = self.ready_spare();
        if end.sealed >= SEGMENTS_PER_SYNC || spare.is_none() && self.wants_spare(&end) {
            self.jobs.log.wake();
        }
        segment.write_back_to(*used);
        if end.is_in_bulk {
            segment.populate_past(*used);
            spare
                .iter()
                .filter(|_| segment.is_nearly_full(*used))
                .for_each(|it| it.populate_past(0));
        }
        Ok(None)
    }

    pub(super) fn log_step(&self, watch: &mut Watch) -> Result<Option<Duration>> {
        let end = self.log_end()?;
        let spare = self.wants_spare(&end).then(|| self.prepare_spare(end.pending_index_bytes));
        let now = Instant::now();
        let is_tick = now >= watch.next_tick;
        if is_tick {
            watch.next_tick = now + self.tick();
            self.on_tick(watch)?;
        } else if end.sealed >= SEGMENTS_PER_SYNC {
            self.sync_log()?;
        }
        // Only now, so that commits are synced even while no segment can be made.
        spare.transpose()?;

        let is_idle = self.is_idle.load(Relaxed);
        let sleeps = is_tick && is_idle && watch.quiet_ticks >= TICKS_TO_SLEEP;
        Ok((!sleeps).then(|| watch.next_tick.saturating_duration_since(Instant::now())))
    }

    fn log_end(&self) -> Result<LogEnd> {
        self.with_writer(|Writer { tail, head, .. }| {
            Ok(LogEnd {
                open: tail.open_segment().map(|(segment, used)| (segment.clone(), used)),
                is_in_bulk: tail.is_in_bulk(),
                sealed: tail.sealed_count(),
                pending_index_bytes: head.pending_index_bytes(),
            })
        })
    }

    /// Making a segment takes several syncs. Behind a stream of writes, those take about as long as
    /// filling one does.
    fn wants_spare(&self, end: &LogEnd) -> bool {
        let is_due = |(segment, used): &(Arc<Segment>, usize)| {
            *used > segment.size() / 2 || end.is_in_bulk && *used >= STRIDE_BYTES
        };
        !self.is_idle.load(Relaxed) && end.open.as_ref().is_some_and(is_due)
    }

    fn on_tick(&self, watch: &mut Watch) -> Result<()> {
        let stored_bytes = self.stored_bytes()?;
        let needs_sync = self.with_writer(|writer| {
            let (sequence, generation) = (writer.head.sequence, writer.head.generation.base());
            let count =
                |ticks: u32, unchanged: bool| if unchanged { ticks.saturating_add(1) } else { 0 };
            watch.quiet_ticks = count(watch.quiet_ticks, watch.sequence == sequence);
            watch.generation_ticks = count(watch.generation_ticks, watch.generation == generation);
            (watch.sequence, watch.generation) = (sequence, generation);

            let is_idle = watch.quiet_ticks >= TICKS_TO_IDLE;
            if is_idle {
                writer.log_job_sleeps = true;
                // A segment that is small beside the database is kept for the next writes.
                let kept_bytes = self.sizes.first_segment_bytes.max(stored_bytes / 32);
                let is_large =
                    writer.tail.open_segment().is_some_and(|(open, _)| open.size() > kept_bytes);
                if is_large || self.has_spare() {
                    self.seal_log(writer);
                }
            }
            let is_small = writer.head.generation.fullness() < SMALL_GENERATION_FULLNESS;
            let is_due = is_idle && (!is_small || watch.quiet_ticks >= TICKS_TO_SLEEP);
            let longest =
                if writer.head.has_mass_delete { TICKS_TO_SLEEP } else { TICKS_PER_GENERATION };
            if is_due || watch.generation_ticks >= longest {
                self.freeze_if_changed(writer)?;
            }
            if is_idle && !self.is_idle.swap(true, Relaxed) {
                self.jobs.index.wake();
                self.jobs.filter.wake();
            }
            // The first quiet tick makes the last mark durable.
            let has_unsynced =
                sequence > self.durable.load(Acquire) || writer.tail.sealed_count() > 0;
            Ok(has_unsynced || watch.quiet_ticks == 1)
        })?;
        if needs_sync { self.sync_log() } else { Ok(()) }
    }

    /// Ends the generation, unless a checkpoint of it would change nothing.
    pub(super) fn freeze_if_changed(&self, writer: &mut Writer) -> Result<()> {
        if writer.tail.point_after(writer.head.sequence) == writer.head.start {
            return Ok(());
        }
        self.freeze(writer, Need::default())
    }
}
