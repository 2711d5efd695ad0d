//! Ships a database's log to its backups over gRPC, and fails over through etcd.
//!
//! The engine decides what a backup may take. This crate carries the bytes, counts who has them,
//! and asks etcd who leads. `docs/replication.md` says why that is safe.

mod backup;
pub mod cluster;
mod copy;
mod etcd;
mod grpc;
mod listener;
mod metrics;
mod node;
mod primary;
mod report;
mod settings;
mod wire;
mod worker;

pub use node::{Node, Part, State};
pub use report::Report;
pub use settings::{Plan, Settings, Trust};

/// Its text names the cause.
pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T = (), E = Error> = std::result::Result<T, E>;
