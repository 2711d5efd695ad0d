//! Holds the database's files as they are at one commit, for work that reads all of them.

use std::sync::Arc;

use super::Engine;
use crate::folder::StoredFile;
use crate::id::Sequence;
use crate::log::{LogPoint, header};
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

    pub fn check_header(&self, segment: &StoredFile) -> Result<()> {
        // A sync may have been writing its mark.
        let between_syncs = |_| {
            let _syncing = self.await_leader();
            header::read_mark(segment)
        };
        header::read_mark(segment).or_else(between_syncs).map(drop)
    }
}
