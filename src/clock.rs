//! The time by which keys expire, in milliseconds since the Unix epoch.

use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::time::{Duration, SystemTime};

use crate::concurrency::AtomicU64;

/// The first millisecond at which a key is expired. It is never zero.
pub type Deadline = u64;
pub const NEVER: Deadline = u64::MAX;

/// When a written key expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    /// It does not, whatever the space's default.
    Never,
    /// This long after it is committed, to the millisecond.
    After(Duration),
    /// At this time, to the millisecond.
    At(SystemTime),
}

impl Expiry {
    pub(crate) fn from_deadline(deadline: Deadline) -> Self {
        let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(deadline));
        time.filter(|_| deadline != NEVER).map_or(Self::Never, Self::At)
    }
}

pub type TimeSource = Arc<dyn Fn() -> SystemTime + Send + Sync>;

/// A clock that never goes back past a deadline that has been seen to pass, until the keys with
/// that deadline have been removed. So a step of the system's clock revives no key, and a time that
/// was wrongly far ahead does not stay.
pub struct Clock {
    source: TimeSource,
    floor: AtomicU64,
    /// The highest floor that has been forgotten.
    forgotten: AtomicU64,
}

pub fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

fn since_epoch(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, millis)
}

impl Clock {
    pub fn new(source: TimeSource) -> Self {
        Self { source, floor: AtomicU64::new(0), forgotten: AtomicU64::new(0) }
    }

    pub fn now(&self) -> u64 {
        since_epoch((self.source)()).clamp(self.floor(), NEVER - 1)
    }

    /// The latest deadline that has been seen to pass.
    pub fn floor(&self) -> u64 {
        self.floor.load(Acquire)
    }

    pub fn note_passed(&self, deadline: Deadline) {
        if deadline > self.floor() {
            self.floor.fetch_max(deadline.min(NEVER - 1), AcqRel);
        }
    }

    /// Notes that no key has a deadline before `earliest` any more.
    pub fn forget_before(&self, earliest: Deadline) {
        let _ = self.floor.try_update(AcqRel, Acquire, |floor| {
            let is_spent = 0 < floor && floor < earliest;
            is_spent.then(|| self.forgotten.fetch_max(floor, Relaxed)).map(|_| 0)
        });
    }

    /// Whether `deadline`, which has just been judged not to have passed, may once have been seen to.
    #[inline]
    pub fn may_have_forgotten(&self, deadline: Deadline) -> bool {
        deadline != NEVER && deadline <= self.forgotten.load(Relaxed)
    }

    /// Whether `deadline` has passed at `time`, or else now.
    #[inline(always)]
    pub fn has_passed(&self, deadline: Deadline, time: Option<u64>) -> bool {
        deadline != NEVER && self.judge(deadline, time)
    }

    #[inline(never)]
    fn judge(&self, deadline: Deadline, time: Option<u64>) -> bool {
        let has_passed = deadline <= time.unwrap_or_else(|| self.now());
        // An old snapshot may be from a time that has since turned out to be wrong.
        if has_passed && deadline > self.floor() && (time.is_none() || deadline <= self.now()) {
            self.note_passed(deadline);
        }
        has_passed
    }

    #[inline]
    pub fn deadline(&self, expiry: Expiry) -> Deadline {
        match expiry {
            Expiry::Never => NEVER,
            Expiry::After(life) => self.now().saturating_add(millis(life)).max(1),
            Expiry::At(time) => since_epoch(time).max(1),
        }
    }
}
