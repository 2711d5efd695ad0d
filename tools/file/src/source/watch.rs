//! Notices that a file is rewritten while it is served, without reading all of it. It looks at both
//! ends of what was indexed, since whatever changes a length in between moves the last bytes.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::{Digest, Source, Stamp};
use crate::{Error, Result};

#[derive(Default)]
pub struct Watch {
    /// `None` once the file is known to have changed.
    last: Mutex<Option<Sighting>>,
    doubt: AtomicU64,
    /// Whether the server is changing the file itself, which gives no cause for doubt.
    pub is_appending: AtomicBool,
}

struct Sighting {
    stamp: Stamp,
    indexed_len: u64,
    ends: [Digest; 2],
}

impl Watch {
    /// Takes the file's first `indexed_len` bytes as right, for a file that had `stamp` when they were.
    pub fn reset(&self, source: &Source, stamp: Stamp, indexed_len: u64) -> io::Result<()> {
        let mut last = self.last.lock();
        *last = Some(Sighting { stamp, indexed_len, ends: ends(source, indexed_len)? });
        self.doubt.store(0, Relaxed);
        Ok(())
    }

    pub fn check(&self, source: &Source) -> Result {
        let mut last = self.last.lock();
        let (last, stamp) = (last.as_mut().ok_or_else(Self::changed)?, Stamp::of(&source.file)?);
        if stamp != last.stamp {
            let is_replaced = source.file.metadata()?.nlink() == 0;
            if is_replaced || ends(source, last.indexed_len)? != last.ends {
                return Err(Self::changed());
            }
            if !self.is_appending.load(Relaxed) {
                last.stamp = stamp;
                self.doubt.store((stamp.changed.0 << 30 | stamp.changed.1) as u64, Relaxed);
            }
        }
        Ok(())
    }

    /// Zero while all of the file is known to be as it was indexed. Otherwise it is a number that
    /// changes whenever the file does.
    pub fn doubt(&self) -> u64 {
        self.doubt.load(Relaxed)
    }

    /// Has every check fail from now on.
    pub fn give_up(&self) -> Error {
        *self.last.lock() = None;
        Self::changed()
    }

    pub fn changed() -> Error {
        Error::input("the file has changed since it was indexed; restart the server")
    }
}

fn ends(source: &Source, len: u64) -> io::Result<[Digest; 2]> {
    let end_len = len.min(32 << 10);
    Ok([Digest::of(source, 0..end_len, drop)?, Digest::of(source, len - end_len..len, drop)?])
}
