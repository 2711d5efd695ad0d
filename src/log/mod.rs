//! The write-ahead log, which is also where values stay.
//!
//! The log is a series of segments. A segment is a header and then frames, one for each commit.
//! A frame is a table of operations and then the values that they put.

mod frame;
mod header;
mod op;
mod replay;
mod segment;
mod tail;
pub mod value;

pub use frame::{Commit, Frame};
pub use op::{Op, Ops};
pub use replay::{LogPoint, Replay};
pub use segment::Segment;
pub use tail::Tail;
pub use value::Place;
