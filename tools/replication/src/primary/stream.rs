//! The stream to one backup. A thread reads the log and never waits for an acknowledgement.

use std::collections::VecDeque;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use bytes::Bytes;
use neap::ErrorKind;
use neap::replication::{Role, Shipper};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Response, Status, Streaming};

use super::Primary;
use crate::wire::{self, FromBackup, FromPrimary};
use crate::{Node, grpc};

/// How soon the thread notices that a quiet stream has ended.
const LOOK_INTERVAL: Duration = Duration::from_secs(1);
/// A buffer that one huge commit has stretched is not kept.
const KEPT_BUFFER_BYTES: usize = 4 << 20;

const SAME_ID: &str = "another node has the same id; make copies with `neap backup`";

type Outgoing = Result<FromPrimary, Status>;

struct Stream {
    node: Arc<Node>,
    primary: Arc<Primary>,
    connection: u64,
    sender: mpsc::Sender<Outgoing>,
    /// The last commit of each batch that is on its way, and when it left.
    in_flight: Mutex<VecDeque<(u64, Instant)>>,
    spare_buffers: Arc<Mutex<Vec<Vec<u8>>>>,
}

pub async fn ship(
    node: Arc<Node>,
    mut incoming: Streaming<FromBackup>,
) -> Result<Response<ReceiverStream<Outgoing>>, Status> {
    let FromBackup { position, node: id, url, .. } = grpc::next(&mut incoming).await?;
    let (sender, receiver) = mpsc::channel(2);
    let open = move || {
        let primary = node.primary().ok_or_else(|| Status::unavailable("it is not the primary"))?;
        let shipper =
            primary.db.ship(&position).map_err(|error| refuse(&node, &primary, &url, error))?;
        let own = primary.db.replica().map_err(wire::status)?;
        if own.epoch != primary.epoch {
            return Err(Status::unavailable("its epoch is over"));
        } else if node.id(&own) == id {
            return Err(Status::invalid_argument(SAME_ID));
        }
        let connection = primary.ledger.lock().connect(id, url, own.sequence);
        node.note("backups", None);
        let (in_flight, spare_buffers) = Default::default();
        Ok((
            Arc::new(Stream { node, primary, connection, sender, in_flight, spare_buffers }),
            shipper,
        ))
    };
    let (stream, shipper) =
        spawn_blocking(open).await.map_err(|cause| Status::internal(cause.to_string()))??;
    tokio::spawn(stream.clone().listen(incoming));
    thread::Builder::new().name("neap-ship".into()).spawn(move || {
        if let Err(error) = stream.send_all(shipper) {
            let _ = stream.sender.blocking_send(Err(wire::status(error)));
        }
    })?;
    Ok(Response::new(ReceiverStream::new(receiver)))
}

fn refuse(node: &Node, primary: &Primary, url: &str, error: neap::Error) -> Status {
    // In a cluster the member that watches etcd makes every change of part, and sees this too.
    if error.kind() == ErrorKind::Superseded
        && primary.db.role() == Role::Backup
        && !node.is_in_cluster
    {
        node.step_down(&error.to_string());
    } else if matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::Diverged) {
        node.note("backups", Some(format!("Refused the backup at {url:?}: {error}")));
    }
    wire::status(error)
}

impl Stream {
    fn send_all(&self, mut shipper: Shipper) -> neap::Result<()> {
        let (db, is_asynchronous) = (&self.primary.db, self.node.min_backups == 0);
        let mut greeting = Some((self.node.url().into(), is_asynchronous, db.replica()?.sequence));
        while !self.sender.is_closed() {
            let bytes = self.spare_buffers.lock().pop().unwrap_or_default();
            let mut buffer = Buffer { bytes, home: self.spare_buffers.clone() };
            if !shipper.read(&mut buffer.bytes, LOOK_INTERVAL)? {
                continue;
            }
            if self.node.metrics.primary.count(&buffer.bytes) {
                self.in_flight.lock().push_back((shipper.position(), Instant::now()));
            }
            let (url, is_asynchronous, logged) = greeting.take().unwrap_or_default();
            let (shipment, last) =
                (Bytes::from_owner(buffer), db.snapshot()?.sequence().max(logged));
            let _ =
                self.sender.blocking_send(Ok(FromPrimary { shipment, last, url, is_asynchronous }));
        }
        Ok(())
    }

    async fn listen(self: Arc<Self>, mut incoming: Streaming<FromBackup>) {
        let (mut held, mut is_readable) = (None, false);
        let end = loop {
            let Ok(FromBackup { applied, .. }) = grpc::next(&mut incoming).await else {
                break Status::cancelled("the backup has gone");
            };
            let acknowledged =
                self.primary.update(|ledger| ledger.acknowledge(self.connection, applied));
            match acknowledged {
                Ok(true) => held = Some(applied),
                Ok(false) => {
                    break Status::already_exists(SAME_ID);
                }
                Err(error) => break wire::status(error),
            }
            is_readable = is_readable || self.node.open_for_reads(&self.primary);
            let mut in_flight = self.in_flight.lock();
            while let Some((_, sent)) = in_flight.pop_front_if(|(last, _)| *last <= applied) {
                self.node.metrics.primary.took(sent.elapsed());
            }
        };
        let _ = self.primary.update(|ledger| ledger.disconnect(self.connection));
        held.inspect(|&held| self.primary.hold_log(&self.node.network, held));
        let _ = self.sender.send(Err(end)).await;
    }
}

/// A shipment's bytes, which go back to be used again once they have been sent.
struct Buffer {
    bytes: Vec<u8>,
    home: Arc<Mutex<Vec<Vec<u8>>>>,
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if self.bytes.capacity() <= KEPT_BUFFER_BYTES {
            self.home.lock().push(std::mem::take(&mut self.bytes));
        }
    }
}
