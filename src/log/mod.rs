//! The write-ahead log, which is also where values stay.
//!
//! The log is a series of segments. A segment is a header and then frames, one for each commit.
//! A frame is a table of operations and then the values that they put.

pub mod compression;
mod contents;
mod draft;
mod frame;
pub mod header;
mod history;
mod op;
mod replay;
mod salvage;
mod segment;
mod tail;
pub mod value;

pub use contents::Contents;
pub use draft::{Draft, Mark};
pub use frame::{Commit, Frame, OpCursor};
pub use history::{DroppedSpace, History, Stretch};
pub use op::{Op, Ops, ValueHead};
pub use replay::{LogPoint, Replay};
pub use salvage::Salvage;
pub use segment::{STRIDE_BYTES, Segment};
pub use tail::Tail;
pub use value::Place;
