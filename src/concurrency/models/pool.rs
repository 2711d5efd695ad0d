//! The pool's wake-ups. One that is lost leaves every thread waiting, which loom reports.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::explore;
use crate::concurrency::{AtomicBool, AtomicU32, Condvar, Mutex, thread};
use crate::resources::{Job, Pool};

const FAR_OFF: Duration = Duration::from_secs(3600);

#[derive(Default)]
struct Gate {
    is_open: Mutex<bool>,
    opened: Condvar,
}

impl Gate {
    fn open(&self) {
        *self.is_open.lock() = true;
        self.opened.notify_all();
    }

    fn pass(&self) {
        let mut is_open = self.is_open.lock();
        while !*is_open {
            self.opened.wait(&mut is_open);
        }
    }
}

/// Starts `job` with a step that opens a gate.
fn start_opening(job: &Job, gate: &Arc<Gate>) {
    let gate = gate.clone();
    let step = move || {
        gate.open();
        None
    };
    job.start(step).unwrap();
}

#[test]
fn a_job_that_is_woken_runs_again_and_sees_why() {
    for pause in [None, Some(FAR_OFF)] {
        explore(move || {
            let (job, shared) = (Pool::new("pool").job(), Arc::<(AtomicBool, Gate)>::default());
            let (has_work, done) = &*shared.clone();
            let step = move || {
                let (has_work, done) = &*shared;
                if has_work.load(Relaxed) {
                    done.open();
                }
                pause
            };
            job.start(step).unwrap();
            has_work.store(true, Relaxed);
            job.wake();
            done.pass();
            job.cancel();
        });
    }
}

#[test]
fn a_long_step_does_not_hold_up_another_job() {
    explore(|| {
        let (pool, gate) = (Pool::new("pool"), Arc::<Gate>::default());
        let (long, short, awaited) = (pool.job(), pool.job(), gate.clone());
        let step = move || {
            awaited.pass();
            None
        };
        long.start(step).unwrap();
        start_opening(&short, &gate);
        gate.pass();
        long.cancel();
        short.cancel();
    });
}

#[test]
fn no_step_runs_after_its_job_is_cancelled() {
    explore(|| {
        let (job, steps) = (Pool::new("pool").job(), Arc::<AtomicU32>::default());
        let (counted, waker) = (steps.clone(), job.clone());
        let step = move || {
            counted.fetch_add(1, Relaxed);
            None
        };
        job.start(step).unwrap();
        let waker = thread::spawn(move || waker.wake());
        job.cancel();
        assert_eq!(Arc::strong_count(&steps), 1, "the step is still held");
        assert!(steps.load(Relaxed) <= 2);
        waker.join().unwrap();
    });
}

#[test]
fn a_job_that_starts_as_the_last_one_ends_gets_a_thread() {
    explore(|| {
        let (pool, gate) = (Pool::new("pool"), Arc::default());
        let (old, new) = (pool.job(), pool.job());
        old.start(|| None).unwrap();
        let closer = thread::spawn(move || old.cancel());
        start_opening(&new, &gate);
        gate.pass();
        closer.join().unwrap();
        new.cancel();
    });
}

#[test]
fn a_job_that_starts_later_wakes_an_idle_thread() {
    explore(|| {
        let (pool, gate) = (Pool::new("pool"), Arc::default());
        let (lasting, old, new) = (pool.job(), pool.job(), pool.job());
        [&lasting, &old].into_iter().for_each(|job| job.start(|| None).unwrap());
        old.cancel();
        start_opening(&new, &gate);
        gate.pass();
        [&new, &lasting].into_iter().for_each(Job::cancel);
    });
}

#[test]
fn a_job_that_is_always_due_can_be_cancelled() {
    explore(|| {
        let job = Pool::new("pool").job();
        let step = || {
            thread::yield_now();
            Some(Duration::ZERO)
        };
        job.start(step).unwrap();
        job.cancel();
    });
}
