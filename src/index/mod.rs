//! The index on disk, which maps each key to its value or to the value's place in the log.
//!
//! A space is an ordered list of [shards](Shards), and a shard is a few immutable [runs](Run),
//! newest first. Nothing here is changed in place: the [`Rewriter`] writes new runs and returns
//! new shards.

mod merge;
pub mod policy;
mod rewrite;
mod run;
pub mod shard;
mod window;

pub use merge::Merge;
pub use rewrite::{Chore, Mover, Rewriter, Rewritten, rewrite};
pub use run::{Piece, Run, RunCursor};
pub use shard::{Shard, Shards};
pub use window::Window;
