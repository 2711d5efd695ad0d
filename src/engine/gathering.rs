//! When the next sync starts.
//!
//! Writers that a sync has served often come straight back with their next commits. A sync that
//! started at once would just miss them, and they would split into two groups that take turns. So
//! it waits for them, but for no longer than a sync takes, and ever more rarely if they do not come.

use std::cell::Cell;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::id::Sequence;

const MAX_WAIT: Duration = Duration::from_millis(1);
/// After waiting in vain, up to this many syncs start at once.
const MAX_PROMPT_SYNCS: u32 = 256;

thread_local! {
    /// The commit that this thread last waited for.
    static LAST_AWAITED: Cell<Sequence> = const { Cell::new(0) };
}

#[derive(Default)]
pub struct Gathering {
    /// The commit that each waiting writer needs.
    waiting: Vec<Sequence>,
    served: Option<Served>,
    /// How many syncs are still to start at once, and how many will after the next wait in vain.
    prompt_syncs: u32,
    penalty: u32,
}

/// The writers of the last sync, while they are expected back.
struct Served {
    commits: Range<Sequence>,
    count: usize,
    missing: usize,
    deadline: Instant,
}

impl Gathering {
    /// This thread starts to wait for commit `sequence`.
    pub fn arrive(&mut self, sequence: Sequence) {
        self.waiting.push(sequence);
        let last = LAST_AWAITED.replace(sequence);
        if let Some(served) = self.served.as_mut().filter(|served| served.commits.contains(&last)) {
            served.missing = served.missing.saturating_sub(1);
        }
    }

    /// How much longer the next sync should wait, if at all.
    pub fn patience(&self, now: Instant) -> Option<Duration> {
        let served = self.served.as_ref().filter(|served| served.missing > 0)?;
        served.deadline.checked_duration_since(now)
    }

    pub fn start_sync(&mut self) {
        match self.served.take() {
            Some(Served { count, missing, .. }) if 4 * missing > count => {
                self.prompt_syncs = self.penalty;
                self.penalty = (2 * self.penalty + 1).min(MAX_PROMPT_SYNCS);
            }
            Some(_) => self.penalty /= 2,
            None => self.prompt_syncs = self.prompt_syncs.saturating_sub(1),
        }
    }

    /// The sync that ran during `time` has made the commits up to `durable` so.
    pub fn end_sync(&mut self, durable: Sequence, time: Range<Instant>) {
        let served = self.waiting.extract_if(.., |sequence| *sequence <= durable);
        let (first, count) =
            served.fold((durable, 0), |(first, count), own| (first.min(own), count + 1));
        self.served = (count > 0 && self.prompt_syncs == 0).then(|| Served {
            commits: first..durable + 1,
            count,
            missing: count,
            deadline: time.end + (time.end - time.start).min(MAX_WAIT),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays writers on one thread, at a time that stands still.
    struct Play {
        gathering: Gathering,
        sequence: Sequence,
        now: Instant,
    }

    impl Play {
        fn new() -> Self {
            Self { gathering: Gathering::default(), sequence: 0, now: Instant::now() }
        }

        /// A writer arrives whose last commit is `last`, or zero.
        fn commit(&mut self, last: &mut Sequence) {
            self.sequence += 1;
            LAST_AWAITED.set(std::mem::replace(last, self.sequence));
            self.gathering.arrive(self.sequence);
        }

        fn patience(&self) -> Option<Duration> {
            self.gathering.patience(self.now)
        }

        fn sync(&mut self, millis: u64) {
            self.gathering.start_sync();
            let start = self.now - Duration::from_millis(millis);
            self.gathering.end_sync(self.sequence, start..self.now);
        }
    }

    #[test]
    fn a_sync_waits_briefly_until_the_last_group_is_back() {
        let (mut play, mut writers) = (Play::new(), [0; 3]);
        writers.iter_mut().for_each(|last| play.commit(last));
        for _ in 0..10 {
            play.sync(500);
            for last in &mut writers {
                assert_eq!(play.patience(), Some(MAX_WAIT));
                play.commit(last);
            }
            assert_eq!(play.patience(), None);
        }
    }

    #[test]
    fn a_lone_writer_never_waits() {
        let (mut play, mut last) = (Play::new(), 0);
        for _ in 0..10 {
            play.commit(&mut last);
            assert_eq!(play.patience(), None);
            play.sync(1);
        }
    }

    #[test]
    fn newcomers_seldom_wait_for_writers_that_do_not_come_back() {
        let mut play = Play::new();
        let mut waits = || {
            (0..4).for_each(|_| play.commit(&mut 0));
            let patience = play.patience();
            play.sync(1);
            patience.is_some()
        };
        assert!((1..20).contains(&(0..2000).filter(|_| waits()).count()));
    }
}
