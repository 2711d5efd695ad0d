//! A backup follows its primary: it applies whatever has arrived, syncs once, and acknowledges.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use neap::{Db, ErrorKind};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Status, Streaming};

use crate::copy::{self, Old};
use crate::grpc::{self, PROBE_INTERVAL, Peer, Target};
use crate::wire::{self, FromBackup, FromPrimary};
use crate::worker::{Waiter, Worker};
use crate::{Node, Part, Result};

const RETRY: Duration = Duration::from_millis(100);
/// After a refusal, which will not pass by itself.
const SLOW_RETRY: Duration = Duration::from_secs(2);
/// After a copy that could not be made or stored, since each try costs both nodes much.
const COPY_RETRY: Duration = Duration::from_secs(60);
/// Shipments that have arrived share a sync, up to this much.
const BATCH_BYTES: usize = 4 << 20;

struct Follower {
    node: Arc<Node>,
    primary: Target,
    waiter: Waiter,
    batch: Vec<u8>,
}

/// Why a stream has ended.
enum End {
    NeedsCopy(Old),
    Failed(Status),
}

/// Once the worker has been dropped, nothing more is applied or acknowledged.
pub fn follow(node: &Arc<Node>, primary: Target) -> Result<Worker> {
    let (own, primary) = (node.clone(), primary.probed());
    Worker::start("neap-follow", &node.network, |waiter| {
        Follower { node: own, primary, waiter, batch: Vec::new() }.run()
    })
}

impl Follower {
    fn run(mut self) {
        while !self.waiter.is_stopped() {
            let (outcome, after_refusal) = match self.converse() {
                Err(End::NeedsCopy(old)) => {
                    (copy::fetch(&self.node, &self.primary, &mut self.waiter, old), COPY_RETRY)
                }
                Err(End::Failed(status)) => (Err(status), SLOW_RETRY),
            };
            if let Err(status) = outcome
                && !self.waiter.is_stopped()
            {
                let (address, cause) = (&self.primary.address, grpc::advise(&status, Peer::Node));
                self.node.note("primary", Some(format!("Cannot follow {address}: {cause}")));
                let passes =
                    matches!(status.code(), Code::Unavailable | Code::Unknown | Code::Cancelled);
                self.waiter.sleep(if passes { RETRY } else { after_refusal });
            }
        }
        self.node.note("primary", None);
    }

    fn converse(&mut self) -> Result<Infallible, End> {
        let db = copy::reopen_if_closed(&self.node)?;
        let (sender, receiver) = mpsc::unbounded_channel();
        let (position, own) = (db.position()?, db.replica()?);
        let _ = sender.send(FromBackup {
            position,
            node: self.node.id(&own),
            url: self.node.url().into(),
            applied: 0,
        });
        let primary = &self.primary;
        let (_client, mut incoming) = self.waiter.wait(async {
            let mut client = primary.connect().await?;
            let call = client.call(wire::FOLLOW, UnboundedReceiverStream::new(receiver));
            let incoming =
                timeout(5 * PROBE_INTERVAL, call).await.map_err(|_| grpc::silence())??;
            Ok((client, incoming))
        })?;

        let mut message: FromPrimary = self.waiter.wait(grpc::next(&mut incoming))?;
        let (url, is_asynchronous) = (std::mem::take(&mut message.url), message.is_asynchronous);
        let (mut url, mut readable_at) = (Some(url), Some(message.last));
        loop {
            let applied = self.apply(&db, message, &mut incoming).map_err(|end| match end {
                // Nothing was promised of what such a primary's predecessor acknowledged.
                End::Failed(status)
                    if is_asynchronous && status.code() == Code::FailedPrecondition =>
                {
                    End::NeedsCopy(Old::SetAside)
                }
                end => end,
            })?;
            let _ = sender.send(FromBackup { applied, ..Default::default() });
            if let Some(url) = url.take() {
                self.node.note("primary", None);
                (self.node.warn)(&format!("Following the primary at {url:?}"));
                self.node.state.send_modify(|state| state.part = Part::Backup(Some(url.into())));
            }
            if readable_at
                .take_if(|last| db.snapshot().is_ok_and(|now| now.sequence() >= *last))
                .is_some()
            {
                self.node.state.send_modify(|state| state.is_readable = true);
            }
            message = self.waiter.wait(grpc::next(&mut incoming))?;
        }
    }

    /// Applies `message` with those that have arrived behind it. Returns the last commit.
    fn apply(
        &mut self,
        db: &Db,
        mut message: FromPrimary,
        incoming: &mut Streaming<FromPrimary>,
    ) -> Result<u64, End> {
        let start = Instant::now();
        self.batch.clear();
        self.batch.shrink_to(2 * BATCH_BYTES);
        self.batch.extend_from_slice(&message.shipment);
        let mut end = None;
        while self.batch.len() < BATCH_BYTES
            && let Some(next) = grpc::next(incoming).now_or_never()
        {
            match next {
                Ok(next) => message = next,
                Err(status) => {
                    end = Some(status);
                    break;
                }
            }
            self.batch.extend_from_slice(&message.shipment);
        }
        let applied = db.apply(&self.batch)?;
        if self.node.metrics.backup.count(&self.batch) {
            self.node.metrics.backup.took(start.elapsed());
        }
        self.node.lag.store(message.last.saturating_sub(applied), Relaxed);
        end.map_or(Ok(applied), |status| Err(status.into()))
    }
}

impl From<Status> for End {
    fn from(status: Status) -> Self {
        if status.code() == wire::NEEDS_COPY {
            Self::NeedsCopy(Old::Discarded)
        } else {
            Self::Failed(status)
        }
    }
}

impl From<neap::Error> for End {
    fn from(error: neap::Error) -> Self {
        if error.kind() != ErrorKind::Diverged {
            return Self::Failed(wire::status(error));
        }
        let advice = "promote this backup instead, or move its folder away to follow";
        Self::Failed(Status::failed_precondition(format!("{error}; {advice}")))
    }
}
