//! The handles that users hold.

mod batch;
mod db;
mod iter;
mod pinned;
mod snapshot;
mod space;
mod view;

pub use batch::{Batch, Change};
pub use db::Db;
pub use iter::{Entries, Iter};
pub use pinned::Pinned;
pub use snapshot::Snapshot;
pub use space::Space;
pub use view::View;
