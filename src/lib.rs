//! Neap is an embedded, ordered key-value engine whose write-ahead log is its value store.
//!
//! ```
//! use neap::{Batch, Db, KeyRange, Options};
//!
//! # fn main() -> neap::Result<()> {
//! # let folder = tempfile::tempdir().unwrap();
//! let db = Db::open(folder.path(), Options::new())?;
//! let users = db.space("users")?;
//! let emails = db.space("emails")?;
//!
//! let mut batch = Batch::new();
//! batch.put(&users, "user/1", "Ada")?;
//! batch.put(&emails, "ada@example.com", "user/1")?;
//! db.commit(&batch)?;
//!
//! assert_eq!(users.get("user/1")?.as_deref(), Some(&b"Ada"[..]));
//! for entry in users.iter(KeyRange::prefix("user/"))? {
//!     let (key, value) = entry?;
//!     println!("{key:?} = {value:?}");
//! }
//! db.close()
//! # }
//! ```

mod api;
mod checksum;
mod clock;
mod coding;
mod concurrency;
mod delta;
mod disk;
mod engine;
mod error;
mod event;
mod feed;
mod ffi;
mod folder;
mod id;
mod index;
mod key;
pub mod limits;
mod log;
mod maintenance;
mod manifest;
mod metrics;
mod options;
mod per_thread;
mod read;
mod reclaim;
pub mod replication;
mod resources;
mod sizes;
mod space;
mod striped;
pub mod table;
mod value;
mod version;

pub use api::{
    Batch, Change, Db, Entries, Iter, Layer, MergeOp, Pinned, Snapshot, Space, Transaction, View,
};
pub use clock::Expiry;
pub use disk::Residency;
pub use engine::{Candidate, Verdict};
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, Level, in_callback};
pub use feed::{Feed, FeedChange, FeedEntry};
pub use key::KeyRange;
pub use maintenance::{Finding, Linking, Loss, Progress, Repaired, destroy, repair, repair_with};
pub use metrics::{Collector, Sample};
pub use options::{Compression, Durability, Options, ReadMode, Replication, SpaceOptions};
pub use read::Estimate;
pub use reclaim::Usage;
pub use resources::Resources;

/// The seams through which Neap's own tests shrink the engine and replace its disk.
/// Nothing here is stable.
#[doc(hidden)]
pub mod internals {
    pub use crate::disk::{Access, Directory, Disk, File, Mapping, SystemDisk};
    pub use crate::engine::JobKind;
    pub use crate::sizes::Sizes;
}
