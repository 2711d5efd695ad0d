//! Holds the database's files as they are at one commit, for work that reads all of them.

use std::sync::Arc;

use super::Engine;
use crate::id::Sequence;
use crate::log::LogPoint;
use crate::manifest::Manifest;
use crate::version::Version;
use crate::{Result, event};

/// None of its files is removed while it lives.
pub struct Capture {
    /// With the log up to `end`, it gives the database at that commit.
    pub manifest: Manifest,
    /// The same database, though perhaps with an older index.
    pub version: Arc<Version>,
    /// The last commit in the version's index.
    pub indexed: Sequence,
    pub end: LogPoint,
}

impl Engine {
    pub fn capture(&self) -> Result<Capture> {
        self.check_open()?;
        event::refuse_in_callback()?;
        self.with_writer(|writer| {
            Ok(Capture {
                manifest: self.with_manifest(|manifest| Ok(manifest.clone()))?,
                version: writer.head.version.clone(),
                indexed: writer.head.oldest_base(),
                end: writer.tail.point_after(writer.head.sequence),
            })
        })
    }

    /// As `capture`, with every commit durable and every segment before the end cut to size.
    pub fn capture_durably(&self) -> Result<Capture> {
        let capture = self.capture()?;
        if self.read_only { Ok(capture) } else { self.sync_log().map(|()| capture) }
    }

    pub fn check_manifest_file(&self) -> Result<()> {
        self.with_manifest(|_| Manifest::check_file(&self.folder))
    }

    /// Checks something about a file that the log may be changing just now, by writing its mark or
    /// cutting it to size. A failure counts only if it recurs while the log is still.
    pub fn check_steadily(&self, check: impl Fn() -> Result<()>) -> Result<()> {
        check().or_else(|_| {
            let _syncing = self.await_leader();
            self.with_writer(|_| check())
        })
    }
}
