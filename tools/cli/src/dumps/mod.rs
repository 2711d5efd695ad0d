//! The kinds of dump: our own, RocksDB's and LMDB's.

mod ldb;
mod mdb;
pub mod own;

use neap::{Expiry, SpaceOptions};
use neap_lines::{Error, Line};

pub enum Record {
    /// The entries that follow are of this space.
    Space { name: Option<String>, options: SpaceOptions },
    /// With no `expiry`, that is left to the space.
    Entry { key: Vec<u8>, value: Vec<u8>, expiry: Option<Expiry> },
}

pub trait Reader {
    /// Takes the next line, which may be blank.
    fn read(&mut self, line: Line<'_>) -> Result<Option<Record>, Error>;

    /// Whether the dump may end here.
    fn is_whole(&self) -> bool;
}

/// The reader for a dump that starts with this line.
pub fn reader_for(first: &[u8]) -> Option<Box<dyn Reader>> {
    if own::is_first_line(first) {
        Some(Box::<own::Dump>::default())
    } else if mdb::is_first_line(first) {
        Some(Box::<mdb::Dump>::default())
    } else if ldb::is_first_line(first) {
        Some(Box::<ldb::Dump>::default())
    } else {
        None
    }
}

/// Hex digits that are cut short would still spell some value.
fn check_ended(line: Line<'_>) -> Result<(), Error> {
    if line.is_ended { Ok(()) } else { Err(line.error("the dump is cut short")) }
}

/// Checks the count that ends a dump.
fn check_count(line: Line<'_>, said: u64, found: u64) -> Result<(), Error> {
    if said == found {
        return Ok(());
    }
    Err(line.error(format!("the dump should have {said} keys, but has {found}")))
}
