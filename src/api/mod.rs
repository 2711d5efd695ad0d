//! The handles that users hold.

mod batch;
mod db;
mod iter;
mod layer;
mod merge;
mod pinned;
mod snapshot;
mod space;
mod transaction;
mod view;

pub use batch::{Batch, Change};
pub use db::Db;
pub use iter::{Entries, Iter};
pub use layer::Layer;
pub use merge::MergeOp;
pub use pinned::Pinned;
pub use snapshot::Snapshot;
pub use space::Space;
pub use transaction::Transaction;
pub use view::View;
