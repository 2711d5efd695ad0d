//! The log job. It prepares what writers will need, writes back what they have left, syncs buffered
//! commits on time, and notices when writing has paused.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::{Duration, Instant};

use super::Engine;
use crate::Result;
use crate::delta::Need;
use crate::id::Sequence;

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

impl Engine {
    pub(super) fn log_step(&self, watch: &mut Watch) -> Result<Option<Duration>> {
        let (open, in_bulk, sealed, pending_bytes) = self.with_writer(|writer| {
            let open = writer.tail.open_segment().map(|(segment, used)| (segment.clone(), used));
            let pending_bytes = writer.head.pending_index_bytes();
            Ok((open, writer.tail.is_in_bulk(), writer.tail.sealed_count(), pending_bytes))
        })?;
        if let Some((segment, used)) = &open {
            if in_bulk {
                segment.populate_past(*used);
            }
            segment.write_back_to(*used);
        }

        let now = Instant::now();
        let is_tick = now >= watch.next_tick;
        if is_tick {
            watch.next_tick = now + self.tick();
            self.on_tick(watch)?;
        } else if sealed >= SEGMENTS_PER_SYNC {
            self.sync_log()?;
        }

        let is_idle = self.is_idle.load(Relaxed);
        if let Some((segment, used)) =
            open.filter(|(segment, used)| !is_idle && *used > segment.size() / 2)
            && let Some(spare) = self.prepare_spare(pending_bytes)?
            && in_bulk
            && segment.is_nearly_full(used)
        {
            spare.populate_past(0);
        }
        let sleeps = is_tick && is_idle && watch.quiet_ticks >= TICKS_TO_SLEEP;
        Ok((!sleeps).then(|| watch.next_tick.saturating_duration_since(Instant::now())))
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
    pub(super) fn freeze_if_changed(&self, writer: &mut super::Writer) -> Result<()> {
        if writer.tail.point_after(writer.head.sequence) == writer.head.start {
            return Ok(());
        }
        self.freeze(writer, Need::default())
    }
}
