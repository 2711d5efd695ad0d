//! Lines, each of which is a record.

use std::borrow::Cow;

use neap_lines::{Chunk, Chunks, Error, Line};
use regex::bytes::Regex;

use super::{Mark, Records};
use crate::index::{Index, Place};

pub const MAX_LINE_BYTES: usize = 1 << 30;

pub type Key<'a> = Result<Option<Cow<'a, [u8]>>, Error>;

/// Where a line's key is.
#[derive(Clone)]
pub enum KeyRule {
    /// In this top-level field of a JSON object.
    Field(String),
    /// The first match. The line need not be JSON.
    Pattern(Regex),
    /// The name of a JSON object's first field.
    TopLevelName,
}

impl KeyRule {
    /// Takes a pattern as Go does: a brace that starts no count is itself, and classes are ASCII.
    pub fn pattern(text: &str) -> Result<Self, String> {
        let tokens = regex::Regex::new(r"\\[pPx]\{[^}]*\}|\\.|\{([0-9]+(,[0-9]*)?\})?");
        let translate = |token: &regex::Captures<'_>| {
            String::from(match &token[0] {
                "{" => r"\{",
                r"\d" => "[0-9]",
                r"\D" => "[^0-9]",
                r"\w" => "[0-9A-Za-z_]",
                r"\W" => "[^0-9A-Za-z_]",
                r"\s" => r"[\t\n\f\r ]",
                r"\S" => r"[^\t\n\f\r ]",
                r"\b" => r"(?-u:\b)",
                r"\<" => "<",
                r"\>" => ">",
                other => other,
            })
        };
        let text = tokens.expect("it is well formed").replace_all(text, translate);
        Regex::new(&text).map(Self::Pattern).map_err(|cause| cause.to_string())
    }

    /// The key of a line, or `None` if it is blank or is to be skipped for having none.
    pub(crate) fn key<'a>(&self, line: Line<'a>, skips_keyless: bool) -> Key<'a> {
        let Some(document) = line.trimmed() else { return Ok(None) };
        let key = match self {
            Self::Field(name) => document.find_key(name)?.map(|key| match key {
                Cow::Borrowed(key) => key.as_bytes().into(),
                Cow::Owned(key) => key.into_bytes().into(),
            }),
            Self::Pattern(pattern) => (pattern.find(line.text).filter(|found| !found.is_empty()))
                .map(|found| found.as_bytes().into())
                .ok_or_else(|| line.error("nothing in it matches the pattern")),
            Self::TopLevelName => (document.first_name()?.map(|name| name.into_bytes().into()))
                .ok_or_else(|| line.error("its object is empty")),
        };
        match key {
            Ok(key) => Ok(Some(key)),
            Err(_) if skips_keyless => Ok(None),
            Err(lack) => Err(line.error(lack.cause + "; -ignore-missing-keys skips such lines")),
        }
    }

    /// Refuses by its start a file that would be one line, however long it is.
    pub(crate) fn check_start(&self, head: &[u8]) -> Result<(), Error> {
        let Some(chunk) = Chunks::new(head, head.len()).next().transpose()? else { return Ok(()) };
        match chunk.documents().next() {
            Some(line) if line.text[0] == b'[' && !matches!(self, Self::Pattern(_)) => {
                self.key(Line { text: b"[", ..line }, false).map(drop)
            }
            Some(line) if !head.contains(&b'\n') && line.text.contains(&b'\r') => {
                Err(line.error("lines end in CR alone; convert them with `tr '\\r' '\\n'`"))
            }
            _ => Ok(()),
        }
    }
}

pub fn place_of(line: Line<'_>) -> Place {
    Place { offset: line.offset, len: line.text.len() as u64 }
}

pub fn records(
    index: &Index,
    chunk: &Chunk,
    key_of: impl Fn(Line<'_>) -> Key<'_>,
) -> Result<Records, Error> {
    let end = chunk.end();
    let next = Mark { offset: end.offset, newlines: end.line - 1, is_mid_line: !chunk.is_ended() };
    let mut records = Records { next, ..Records::default() };
    for line in chunk.lines() {
        if let Some(key) = key_of(line)? {
            records.add(index, &key, place_of(line)).map_err(|cause| line.error(cause))?;
        } else if line.trimmed().is_some() {
            records.skipped += 1;
        }
    }
    Ok(records)
}
