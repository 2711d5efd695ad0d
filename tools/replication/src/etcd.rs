//! The few calls of etcd's API, version 3, that a cluster needs.

use std::time::Duration;

use prost::Message;
use tokio::time::timeout;
use tonic::Status;

use crate::grpc::{self, Client, Peer, Target};

/// Short enough that a lease outlives a call to a member which has gone.
const CALL_TIME: Duration = Duration::from_millis(800);

pub struct Etcd {
    /// The first is in use. One that fails goes to the back.
    members: Vec<Target>,
    client: Option<Client>,
}

#[derive(Message)]
pub struct Entry {
    #[prost(bytes, tag = 1)]
    pub key: Vec<u8>,
    /// That of its last change.
    #[prost(int64, tag = 3)]
    pub revision: i64,
    #[prost(bytes, tag = 5)]
    pub value: Vec<u8>,
    #[prost(int64, tag = 6)]
    pub lease: i64,
}

/// A put that is made only if the key's last change has this revision, which is zero if it is absent.
pub struct Swap {
    pub key: String,
    pub revision: i64,
    pub value: String,
    /// Zero for none.
    pub lease: i64,
}

impl Etcd {
    pub fn new(members: Vec<Target>) -> Self {
        Self { members, client: None }
    }

    pub fn member_count(&self) -> usize {
        self.members.len()
    }

    /// The keys that start with `folder` and a slash, as they are at one moment during the call.
    pub async fn list(&mut self, folder: &str) -> Result<Vec<Entry>, Status> {
        let range = RangeRequest { key: format!("{folder}/"), range_end: format!("{folder}0") };
        Ok(self.ask::<RangeResponse>("/etcdserverpb.KV/Range", range).await?.kvs)
    }

    /// Makes all the swaps or none, and returns which. After an error they may still be made.
    pub async fn swap(&mut self, swaps: impl IntoIterator<Item = Swap>) -> Result<bool, Status> {
        const BY_LAST_CHANGE: i32 = 2;
        let split = |Swap { key, revision, value, lease }| {
            let compare =
                Compare { target: BY_LAST_CHANGE, key: key.clone(), mod_revision: Some(revision) };
            (compare, RequestOp { request_put: Some(PutRequest { key, value, lease }) })
        };
        let (compare, success) = swaps.into_iter().map(split).unzip();
        Ok(self
            .ask::<TxnResponse>("/etcdserverpb.KV/Txn", TxnRequest { compare, success })
            .await?
            .succeeded)
    }

    /// Returns the lease's id.
    pub async fn grant(&mut self, life: Duration) -> Result<i64, Status> {
        let seconds = life.as_secs() as i64;
        Ok(self.ask::<LeaseResponse>("/etcdserverpb.Lease/LeaseGrant", seconds).await?.id)
    }

    /// Returns false if the lease has ended.
    pub async fn renew(&mut self, lease: i64) -> Result<bool, Status> {
        Ok(self.ask::<LeaseResponse>("/etcdserverpb.Lease/LeaseKeepAlive", lease).await?.ttl > 0)
    }

    pub async fn revoke(&mut self, lease: i64) -> Result<(), Status> {
        self.ask("/etcdserverpb.Lease/LeaseRevoke", lease).await
    }

    /// A bare number is a message with that as its first field.
    async fn ask<Out: Message + Default + 'static>(
        &mut self,
        path: &'static str,
        question: impl Message + 'static,
    ) -> Result<Out, Status> {
        let (member, known) = (&self.members[0], self.client.take());
        let ask = async {
            let mut client = match known {
                Some(client) => client,
                None => member.connect().await?,
            };
            Ok((client.ask(path, question).await?, client))
        };
        match timeout(CALL_TIME, ask).await.unwrap_or_else(|_| Err(grpc::silence())) {
            Ok((answer, client)) => {
                self.client = Some(client);
                Ok(answer)
            }
            Err(status) => {
                let message = format!(
                    "cannot use etcd at {}: {}",
                    member.address,
                    grpc::advise(&status, Peer::Etcd)
                );
                self.members.rotate_left(1);
                Err(Status::new(status.code(), message))
            }
        }
    }
}

#[derive(Message)]
struct RangeRequest {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    range_end: String,
}

#[derive(Message)]
struct RangeResponse {
    #[prost(message, repeated, tag = 2)]
    kvs: Vec<Entry>,
}

#[derive(Message)]
struct TxnRequest {
    #[prost(message, repeated, tag = 1)]
    compare: Vec<Compare>,
    #[prost(message, repeated, tag = 2)]
    success: Vec<RequestOp>,
}

#[derive(Message)]
struct Compare {
    #[prost(int32, tag = 2)]
    target: i32,
    #[prost(string, tag = 3)]
    key: String,
    #[prost(int64, optional, tag = 6)]
    mod_revision: Option<i64>,
}

#[derive(Message)]
struct RequestOp {
    #[prost(message, optional, tag = 2)]
    request_put: Option<PutRequest>,
}

#[derive(Message)]
struct PutRequest {
    #[prost(string, tag = 1)]
    key: String,
    #[prost(string, tag = 2)]
    value: String,
    #[prost(int64, tag = 3)]
    lease: i64,
}

#[derive(Message)]
struct TxnResponse {
    #[prost(bool, tag = 2)]
    succeeded: bool,
}

#[derive(Message)]
struct LeaseResponse {
    #[prost(int64, tag = 2)]
    id: i64,
    #[prost(int64, tag = 3)]
    ttl: i64,
}
