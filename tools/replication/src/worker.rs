//! Threads that may wait for the disk, and whose waits for the network can be cut short.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::watch;
use tonic::Status;

use crate::Result;

/// Dropping it stops the thread, and waits for that.
pub struct Worker {
    stop: watch::Sender<bool>,
    thread: Option<JoinHandle<()>>,
}

/// What a worker waits through.
pub struct Waiter {
    network: Handle,
    stop: watch::Receiver<bool>,
}

impl Worker {
    /// One that drives connections and timers.
    pub fn for_network() -> Result<(Self, Handle)> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let network = runtime.handle().clone();
        let worker = Self::start("neap-grpc", &network, move |mut waiter| {
            runtime.block_on(async { drop(waiter.stop.wait_for(|&stops| stops).await) });
            runtime.shutdown_background();
        });
        Ok((worker?, network))
    }

    pub fn start(
        name: &str,
        network: &Handle,
        work: impl FnOnce(Waiter) + Send + 'static,
    ) -> Result<Self> {
        let (stop, stopped) = watch::channel(false);
        let waiter = Waiter { network: network.clone(), stop: stopped };
        let thread = thread::Builder::new().name(name.into()).spawn(|| work(waiter));
        Ok(Self {
            stop,
            thread: Some(thread.map_err(|cause| format!("cannot start a thread: {cause}"))?),
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop.send_replace(true);
        self.thread.take().map(JoinHandle::join);
    }
}

impl Waiter {
    pub fn is_stopped(&self) -> bool {
        *self.stop.borrow()
    }

    pub fn wait<T>(&mut self, work: impl Future<Output = Result<T, Status>>) -> Result<T, Status> {
        self.network.block_on(async {
            tokio::select! {
                biased;
                _ = self.stop.wait_for(|&stops| stops) => Err(Status::cancelled("it has been stopped")),
                outcome = work => outcome,
            }
        })
    }

    /// As `wait`, even once it has been stopped.
    pub fn finish<T>(&self, work: impl Future<Output = T>) -> T {
        self.network.block_on(work)
    }

    pub fn sleep(&mut self, time: Duration) {
        let _ = self.wait(async {
            tokio::time::sleep(time).await;
            Ok(())
        });
    }
}
