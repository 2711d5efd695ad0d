//! Finds the records in a file's text, each with its key and its place.

pub mod lines;
pub mod tar;
pub mod warc;

use std::fmt;
use std::io::Read;

use neap::Batch;
use serde::{Deserialize, Serialize};

use crate::cluster::Row;
use crate::index::{Index, Place};
use crate::source::Source;
use crate::{Error, Result};
pub use lines::KeyRule;

/// What a file holds.
#[derive(Clone)]
pub enum Layout {
    Lines(KeyRule),
    Warc,
    Tar,
    /// A ZipNum cluster's summary.
    Summary,
}

impl Layout {
    /// A file with no `rule` for its keys must be an archive.
    pub fn recognize(source: &Source, rule: Option<KeyRule>) -> Result<Self> {
        let head = source.head(64 << 10)?;
        let first_line = head.split(|&byte| byte == b'\n').find(|it| !it.trim_ascii().is_empty());
        let is_tar = head.get(257..262) == Some(b"ustar") && head[..257].contains(&0);
        if let Some(rule) = rule {
            if is_tar || head.starts_with(b"WARC/1.") {
                return Err(Error::input("it is an archive, which takes no -key, -r or -t"));
            }
            rule.check_start(&head)?;
            Ok(Self::Lines(rule))
        } else if is_tar {
            Ok(Self::Tar)
        } else if head.starts_with(b"WARC/") {
            Ok(Self::Warc)
        } else if first_line.is_some_and(|line| Row::parse(line.trim_ascii()).is_some()) {
            Ok(Self::Summary)
        } else {
            Err(Error::input(
                "it is no WARC, tar or ZipNum summary, so say where its keys are: -key, -r or -t",
            ))
        }
    }
}

/// The index keeps this text, so it must not change.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Lines(KeyRule::Field(name)) => write!(f, "field {name}"),
            Self::Lines(KeyRule::Pattern(pattern)) => write!(f, "pattern {pattern}"),
            Self::Lines(KeyRule::TopLevelName) => f.write_str("top-level name"),
            Self::Warc => f.write_str("warc"),
            Self::Tar => f.write_str("tar"),
            Self::Summary => f.write_str("zipnum"),
        }
    }
}

/// Where the next record is to be looked for.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Mark {
    pub offset: u64,
    /// How many newlines precede it, in a file of lines.
    pub newlines: u64,
    /// Whether it is at the end of a line that has no newline.
    pub is_mid_line: bool,
}

/// Records that follow one another, and are committed together.
#[derive(Default)]
pub struct Records {
    pub batch: Batch,
    /// Where the last one starts.
    pub last_offset: Option<u64>,
    /// How many lines had no key.
    pub skipped: u64,
    pub next: Mark,
}

impl Records {
    pub fn add(&mut self, index: &Index, key: &[u8], place: Place) -> neap::Result<()> {
        self.last_offset = Some(place.offset);
        index.add_key(&mut self.batch, key, place)
    }
}

/// Gathers an archive's records, and hands them on every so often.
pub struct Gatherer<'a> {
    pub index: &'a Index,
    commit: &'a mut dyn FnMut(Records) -> Result,
    records: Records,
    committed_to: u64,
}

impl<'a> Gatherer<'a> {
    pub fn new(index: &'a Index, next: Mark, commit: &'a mut dyn FnMut(Records) -> Result) -> Self {
        let records = Records { next, ..Records::default() };
        Self { index, commit, records, committed_to: next.offset }
    }

    pub fn offset(&self) -> u64 {
        self.records.next.offset
    }

    /// Notes that a record has been read whole, which `served` is if it has a key.
    fn pass(&mut self, served: Option<(&[u8], Place)>, next_offset: u64) -> Result {
        if let Some((key, place)) = served {
            self.records.add(self.index, key, place).map_err(|cause| self.error(cause))?;
        }
        self.records.next.offset = next_offset;
        if next_offset - self.committed_to >= 1 << 20 { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result {
        let empty = Records { next: self.records.next, ..Records::default() };
        self.committed_to = self.offset();
        (self.commit)(std::mem::replace(&mut self.records, empty))
    }

    /// Reads past `len` bytes of the record in hand.
    fn skip(&self, text: impl Read, len: u64) -> Result {
        match std::io::copy(&mut text.take(len), &mut std::io::sink())? {
            read if read < len => Err(self.error("it is cut short")),
            _ => Ok(()),
        }
    }

    fn error(&self, cause: impl fmt::Display) -> Error {
        Error::input(format!("the record at byte {}: {cause}", self.offset()))
    }
}
