//! A thread for each core, which keeps the connections that it is given. That costs less than
//! having threads take work from one another.

use std::io;
use std::num::NonZero;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

/// How many calls of one worker's may wait for the disk at once.
const BLOCKING_THREADS: usize = 32;
/// Blocking work that outlasts the end by this much is cut off, as a kill would cut it off.
const LAST_WAIT: Duration = Duration::from_secs(1);

pub struct Workers {
    handles: Vec<Handle>,
    stops: Vec<oneshot::Sender<()>>,
    threads: Vec<JoinHandle<()>>,
}

impl Workers {
    pub fn start() -> io::Result<Self> {
        let mut workers = Self { handles: Vec::new(), stops: Vec::new(), threads: Vec::new() };
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            let mut runtime = Builder::new_current_thread();
            let runtime = runtime.max_blocking_threads(BLOCKING_THREADS).enable_all().build()?;
            let (stop, stopped) = oneshot::channel();
            workers.handles.push(runtime.handle().clone());
            workers.stops.push(stop);
            workers.threads.push(thread::Builder::new().name("neap-http".into()).spawn(|| {
                let _ = runtime.block_on(stopped);
                runtime.shutdown_timeout(LAST_WAIT);
            })?);
        }
        Ok(workers)
    }

    /// The worker with the fewest tasks.
    pub fn least_busy(&self) -> &Handle {
        let tasks = |worker: &&Handle| worker.metrics().num_alive_tasks();
        self.handles.iter().min_by_key(tasks).expect("there is a core")
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.stops.clear();
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}
