//! The names of a database's files: a few fixed ones, and numbered ones such as `00000042.log`.

use std::fmt;

use crate::id::FileId;

pub const MANIFEST: &str = "MANIFEST";
pub const MANIFEST_COPY: &str = "MANIFEST.copy";
/// A file that is being written, to take another's place.
pub const DRAFT: &str = "DRAFT";
pub const RESERVE: &str = "RESERVE";
/// An empty file that says that a sync of the log has failed. The kernel may then go on caching
/// bytes that never reached the disk, and count them as written. Only a restart of the machine ends
/// that, so this file need not be durable.
pub const FAILED_SYNC: &str = "SYNC-FAILED";
/// An empty file that keeps a first backup or a repair from being opened before it is whole.
pub const UNFINISHED: &str = "UNFINISHED";

/// The last commit of a replica that is known to be confirmed.
pub const CONFIRMED: &str = "CONFIRMED";
/// How the name of a file of commits that were set aside starts.
pub const SET_ASIDE: &str = "set-aside-";

/// Whether it is no part of a database, but may be in the directory of one that is still to be made.
pub fn is_tolerated(name: &str) -> bool {
    ["lost+found", crate::replication::WORK_FOLDER].contains(&name) || name.starts_with(SET_ASIDE)
}

pub fn is_ours(name: &str) -> bool {
    [MANIFEST, MANIFEST_COPY, DRAFT, RESERVE, FAILED_SYNC, UNFINISHED, CONFIRMED].contains(&name)
        || FileName::parse(name).is_some()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A segment of the log.
    Log = 1,
    /// Runs of the index.
    Index = 2,
    /// A segment of values that reclaiming has moved out of others. It has no frames.
    Values = 3,
}

impl FileKind {
    const ALL: [Self; 3] = [Self::Log, Self::Index, Self::Values];

    /// The kind that the manifest stores as `code`.
    pub fn from_code(code: u8) -> Option<Self> {
        Self::ALL.into_iter().find(|&kind| kind as u8 == code)
    }

    fn extension(self) -> &'static str {
        match self {
            Self::Log => "log",
            Self::Index => "index",
            Self::Values => "values",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileName {
    pub kind: FileKind,
    pub id: FileId,
}

impl FileName {
    /// The file that `text` names, if it is spelled exactly as we spell it.
    pub fn parse(text: &str) -> Option<Self> {
        let (number, extension) = text.split_once('.')?;
        let kind = FileKind::ALL.into_iter().find(|kind| kind.extension() == extension)?;
        let name = Self { kind, id: FileId(number.parse().ok()?) };
        (name.to_string() == text).then_some(name)
    }
}

impl fmt::Display for FileName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08}.{}", self.id.0, self.kind.extension())
    }
}
