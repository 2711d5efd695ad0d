//! Threads that run recurring jobs when woken or due, and sleep otherwise.

use std::io;
use std::num::NonZero;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::Duration;

use crate::concurrency::thread::{self, JoinHandle};
use crate::concurrency::{Condvar, Instant, Mutex, MutexGuard};
use crate::id::IdMap;

/// Jobs wait for the disk, so one database's have a thread each however few the cores are.
const LEAST_THREADS: usize = 3;

/// Does a bounded piece of work, and says how soon to run again if nobody wakes it.
type Step = Box<dyn FnMut() -> Option<Duration> + Send>;

pub struct Pool {
    name: &'static str,
    state: Mutex<State>,
    work_due: Condvar,
    step_ended: Condvar,
}

#[derive(Default)]
struct State {
    jobs: IdMap<u64, Slot>,
    next_job: u64,
    threads: Vec<JoinHandle<()>>,
    /// Advances when the last job goes, which tells the threads started before to end.
    crew: u64,
}

struct Slot {
    /// `None` while a thread is running it.
    step: Option<Step>,
    due: Option<Instant>,
    cancelled: bool,
}

impl Pool {
    pub fn new(name: &'static str) -> Arc<Self> {
        let (state, work_due, step_ended) = Default::default();
        Arc::new(Self { name, state, work_due, step_ended })
    }

    /// A job that does nothing until it is started.
    pub fn job(self: &Arc<Self>) -> Job {
        let mut state = self.state.lock();
        state.next_job += 1;
        Job { pool: self.clone(), id: state.next_job }
    }

    fn work(&self, crew: u64) {
        let mut state = self.state.lock();
        while state.crew == crew {
            let ready = state.jobs.iter().filter(|(_, job)| job.step.is_some() && !job.cancelled);
            match ready.filter_map(|(&id, job)| Some((job.due?, id))).min() {
                None => self.work_due.wait(&mut state),
                Some((due, _)) if due > Instant::now() => {
                    self.work_due.wait_until(&mut state, due);
                }
                Some((_, id)) => self.run(&mut state, id),
            }
        }
    }

    fn run(&self, state: &mut MutexGuard<'_, State>, id: u64) {
        let slot = state.jobs.get_mut(&id).expect("the job was just chosen");
        let mut step = slot.step.take().expect("the job is not running");
        slot.due = None;
        // Another job may fall due while this thread is busy.
        if state.jobs.len() > 1 {
            self.work_due.notify_one();
        }
        let again = MutexGuard::unlocked(state, &mut step).map(|pause| Instant::now() + pause);
        let slot = state.jobs.get_mut(&id).expect("a running job is not removed");
        slot.due = slot.due.into_iter().chain(again).min();
        slot.step = Some(step);
        self.step_ended.notify_all();
    }
}

/// A handle on one recurring job. Its step never runs on two threads at once.
#[derive(Clone)]
pub struct Job {
    pool: Arc<Pool>,
    id: u64,
}

impl Job {
    /// Runs `step` now, and from then on when it is woken or due. It must not panic.
    pub fn start(&self, step: impl FnMut() -> Option<Duration> + Send + 'static) -> io::Result<()> {
        let mut state = self.pool.state.lock();
        let cores = || available_parallelism().map_or(1, NonZero::get);
        let threads = state.threads.len();
        if threads <= state.jobs.len() && (threads < LEAST_THREADS || threads < cores()) {
            let (pool, crew) = (self.pool.clone(), state.crew);
            let builder = thread::Builder::new().name(self.pool.name.into());
            state.threads.push(builder.spawn(move || pool.work(crew))?);
        }
        let slot = Slot { step: Some(Box::new(step)), due: Some(Instant::now()), cancelled: false };
        state.jobs.insert(self.id, slot);
        self.pool.work_due.notify_one();
        Ok(())
    }

    /// Has the step run soon, once more if it is running now.
    pub fn wake(&self) {
        let now = Instant::now();
        if let Some(slot) = self.pool.state.lock().jobs.get_mut(&self.id) {
            slot.due = Some(slot.due.map_or(now, |due| due.min(now)));
        }
        self.pool.work_due.notify_one();
    }

    /// Waits for a running step and forgets the job. The last job takes the threads with it.
    pub fn cancel(&self) {
        let mut state = self.pool.state.lock();
        while let Some(slot) = state.jobs.get_mut(&self.id) {
            slot.cancelled = true;
            if slot.step.is_some() {
                break;
            }
            self.pool.step_ended.wait(&mut state);
        }
        let slot = state.jobs.remove(&self.id);
        let mut threads = Vec::new();
        if state.jobs.is_empty() {
            state.crew += 1;
            threads = std::mem::take(&mut state.threads);
            self.pool.work_due.notify_all();
        }
        drop((state, slot));
        for thread in threads {
            let _ = thread.join();
        }
    }
}
