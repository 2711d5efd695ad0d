//! The floor under a clock that steps back.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use super::explore;
use crate::clock::{Clock, Deadline};
use crate::concurrency::{AtomicU64, thread};

const DEADLINE: Deadline = 20;

/// Sees `DEADLINE` pass while `rival` runs. Then the system's clock steps back before it.
fn the_deadline_stays_passed(rival: fn(&Clock)) {
    explore(move || {
        let time = Arc::new(AtomicU64::new(DEADLINE));
        let source = time.clone();
        let now = move || SystemTime::UNIX_EPOCH + Duration::from_millis(source.load(Relaxed));
        let clock = Arc::new(Clock::new(Arc::new(now)));
        clock.note_passed(1);

        let shared = clock.clone();
        let reader = thread::spawn(move || assert!(shared.has_passed(DEADLINE, None)));
        rival(&clock);
        reader.join().unwrap();
        time.store(0, Relaxed);
        assert!(clock.has_passed(DEADLINE, None));
    });
}

#[test]
fn an_earlier_deadline_does_not_lower_the_floor() {
    the_deadline_stays_passed(|clock| assert!(clock.has_passed(DEADLINE - 1, None)));
}

#[test]
fn forgetting_earlier_deadlines_does_not_lower_the_floor() {
    the_deadline_stays_passed(|clock| clock.forget_before(DEADLINE));
}
