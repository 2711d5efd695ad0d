//! Reads files of lines, and of JSON lines, as people save them.
//!
//! [`unpack`] undoes compression, [`Chunks`] cuts the text at line ends, [`Chunks::process`] shares
//! the chunks among threads, and [`Line::key`] checks a document and finds its key.

mod chunks;
mod json;
mod parallel;
mod unpack;

use std::fmt;

pub use chunks::{Chunk, Chunks, Line, Position};
pub use json::keys_in_array;
pub use unpack::unpack;

/// A line that is bad, or that could not be read.
#[derive(Clone, Debug)]
pub struct Error {
    /// Counted from 1, with blank lines.
    pub line: u64,
    pub cause: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}: {}", self.line, self.cause)
    }
}

impl std::error::Error for Error {}
