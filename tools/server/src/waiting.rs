//! Work that may wait for the disk or a lock, and so must not run where connections are served.

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use crate::{Refusal, Result};

/// Runs `work` on a thread that may wait. It is finished even if the client goes.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    spawn_blocking(work).await.map_err(Refusal::internal)?
}

/// For work that is done one at a time. What waits its turn holds no thread.
#[derive(Default)]
pub struct Queue(Arc<Mutex<()>>);

impl Queue {
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = self.0.clone().lock_owned().await;
        blocking(move || {
            let _turn = turn;
            work()
        })
        .await
    }
}
