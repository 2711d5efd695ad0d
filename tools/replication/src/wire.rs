//! The service `neap.Replication`.

use bytes::Bytes;
use neap::ErrorKind;
use prost::Message;
use tonic::{Code, Status};

/// A stream of [`FromBackup`] for a stream of [`FromPrimary`].
pub const FOLLOW: &str = "/neap.Replication/Follow";
/// An empty message for a stream of [`Piece`].
pub const COPY: &str = "/neap.Replication/Copy";
/// An empty message for one string: the node's report as JSON.
pub const REPORT: &str = "/neap.Replication/Report";

/// Says that the backup must start from a copy.
pub const NEEDS_COPY: Code = Code::OutOfRange;

/// The first says who the backup is and where it stands. Each later one has only `applied`.
#[derive(Message)]
pub struct FromBackup {
    #[prost(bytes, tag = 1)]
    pub position: Vec<u8>,
    #[prost(fixed64, tag = 2)]
    pub node: u64,
    #[prost(string, tag = 3)]
    pub url: String,
    /// Its last commit, which is durable.
    #[prost(uint64, tag = 4)]
    pub applied: u64,
}

#[derive(Message)]
pub struct FromPrimary {
    #[prost(bytes = "bytes", tag = 1)]
    pub shipment: Bytes,
    /// The primary's last confirmed commit, or in the first message the last in its log.
    #[prost(uint64, tag = 2)]
    pub last: u64,
    /// This and the next are only in the first message.
    #[prost(string, tag = 3)]
    pub url: String,
    #[prost(bool, tag = 4)]
    pub is_asynchronous: bool,
}

/// The next bytes of a file of a copy. One with no name ends the copy.
#[derive(Message)]
pub struct Piece {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(bytes = "bytes", tag = 2)]
    pub bytes: Bytes,
}

pub fn status(error: neap::Error) -> Status {
    let code = match error.kind() {
        ErrorKind::FellBehind => NEEDS_COPY,
        ErrorKind::InvalidArgument | ErrorKind::Unsupported => Code::InvalidArgument,
        ErrorKind::Diverged => Code::FailedPrecondition,
        ErrorKind::Superseded | ErrorKind::Closed => Code::Unavailable,
        _ => Code::Internal,
    };
    Status::new(code, error.to_string())
}
