//! Indexes a file of lines or an archive where it lies, and serves it by key.
//!
//! | Module | Job |
//! |---|---|
//! | `source` | The file's text, whether it is plain or in compressed blocks |
//! | `records` | Finds the keys and places in lines, WARC records and tar entries |
//! | `index` | The database of keys and places |
//! | `catalog` | Keeps the two in step: indexing, noticing changes, and updates |
//! | `cluster` | ZipNum's blocks, behind an indexed summary |
//! | `http` | The routes |
//! | `pack` | Makes a file seekable |

mod catalog;
mod cluster;
mod error;
mod http;
mod index;
mod pack;
mod records;
mod source;

pub use catalog::{Catalog, Report, Setup};
pub use error::{Error, Result};
pub use http::FileServer;
pub use pack::pack;
pub use records::KeyRule;
pub use source::Codec;
