//! A ZipNum cluster: sorted lines in gzip blocks, in shards, with a summary that has a row for each
//! block. The summary is the file that is indexed.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use neap::KeyRange;
use neap_lines::{Chunks, Line};

use crate::index::{Keys, Place};
use crate::records::lines::Key;
use crate::{Catalog, Error, Result};

const MAX_LINE_BYTES: usize = 1 << 20;
/// A page ends early once it has this much.
const PAGE_BYTES: usize = 16 << 20;
/// What follows a row's key in the index: a zero, and the row's offset.
const KEY_SUFFIX_BYTES: usize = 9;

pub struct Row<'a> {
    /// The start of the block's first line.
    key: &'a [u8],
    shard: &'a [u8],
    block: Place,
}

impl<'a> Row<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.split(|&byte| byte == b'\t');
        let (key, shard) = (fields.next()?, fields.next()?);
        let mut number = || str::from_utf8(fields.next()?).ok()?.trim().parse().ok();
        Some(Self { key, shard, block: Place { offset: number()?, len: number()? } })
    }
}

/// Blocks may start with the same key, so the row's offset tells them apart.
pub fn key_of_row(line: Line<'_>) -> Key<'_> {
    if line.trimmed().is_none() {
        return Ok(None);
    }
    let row = Row::parse(line.text).ok_or_else(|| {
        line.error("it is not a key, a shard, an offset and a length, between tabs")
    })?;
    Ok(Some([row.key, &[0], &line.offset.to_be_bytes()].concat().into()))
}

fn without_suffix(key: &[u8]) -> &[u8] {
    &key[..key.len().saturating_sub(KEY_SUFFIX_BYTES)]
}

pub struct Cluster {
    folder: PathBuf,
    /// From the `.loc` file.
    locations: HashMap<Vec<u8>, PathBuf>,
}

/// Some lines, and the one after them if the range has more.
#[derive(Default)]
pub struct Page {
    pub lines: Vec<Vec<u8>>,
    pub next: Option<Vec<u8>>,
}

impl Cluster {
    pub fn beside(summary: &Path) -> Result<Self> {
        let (folder, mut locations) = (summary.with_file_name(""), HashMap::new());
        let list = match File::open(summary.with_extension("loc")) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => None,
            file => Some(Chunks::new(neap_lines::unpack(file?)?, MAX_LINE_BYTES)),
        };
        for chunk in list.into_iter().flatten() {
            for line in chunk?.documents() {
                let mut fields = line.text.split(|&byte| byte == b'\t');
                let name = fields.next().unwrap_or_default();
                let mut paths = fields.map(|path| folder.join(OsStr::from_bytes(path)));
                locations.extend(paths.find(|path| path.is_file()).map(|path| (name.into(), path)));
            }
        }
        Ok(Self { folder, locations })
    }

    /// Lines that are in another order would be missed, without a word.
    pub fn check_order(keys: &Keys) -> Result {
        let mut last_offset = 0;
        for entry in keys.range(KeyRange::default())? {
            let (key, Place { offset, .. }) = entry?;
            if std::mem::replace(&mut last_offset, offset) > offset {
                let key = without_suffix(&key).escape_ascii();
                let order = "a cluster must be sorted by bytes, as with LC_ALL=C";
                return Err(Error::input(format!("the row for `{key}` comes too early; {order}")));
            }
        }
        Ok(())
    }

    /// The first `limit` lines in `range`. Equal lines stay on one page.
    pub fn page(&self, catalog: &Catalog, range: KeyRange, limit: usize) -> Result<Page> {
        let keys = &catalog.index.keys;
        // A block that starts before the range may reach into it. If its row's key is a prefix of
        // the range's start, so may the one before.
        let mut start = range.lower.clone();
        while let Some(earlier) = keys.packed_before(&start)? {
            start = earlier;
            if !range.lower.starts_with(without_suffix(&start)) {
                break;
            }
        }
        let is_past = |text: &[u8]| range.upper.as_deref().is_some_and(|upper| text >= upper);
        let (mut page, mut bytes) = (Page::default(), 0);
        for entry in keys.range((start..).into())? {
            let (key, place) = entry?;
            if is_past(without_suffix(&key)) {
                break;
            }
            let mut row = vec![0; place.len as usize];
            catalog.text(place.offset)?.read_exact(&mut row)?;
            let row = Row::parse(&row).ok_or_else(crate::source::Watch::changed)?;
            let failed = |cause: &dyn ToString| {
                let shard = row.shard.escape_ascii();
                Error::input(format!(
                    "shard {shard}, byte {}: {}",
                    row.block.offset,
                    cause.to_string()
                ))
            };
            for chunk in Chunks::new(self.block(&row).map_err(|it| failed(&it))?, MAX_LINE_BYTES) {
                for Line { text, .. } in chunk.map_err(|error| failed(&error.cause))?.lines() {
                    if text.is_empty() || text < &range.lower[..] || is_past(text) {
                        continue;
                    }
                    let is_full = page.lines.len() >= limit || bytes >= PAGE_BYTES;
                    if is_full && page.lines.last().is_some_and(|last| last != text) {
                        return Ok(Page { next: Some(text.into()), ..page });
                    }
                    bytes += text.len();
                    page.lines.push(text.into());
                }
            }
        }
        Ok(page)
    }

    fn block(&self, row: &Row<'_>) -> io::Result<impl Read + use<>> {
        let mut file = self.shard(row.shard)?;
        file.seek(SeekFrom::Start(row.block.offset))?;
        Ok(MultiGzDecoder::new(BufReader::new(file.take(row.block.len))))
    }

    fn shard(&self, name: &[u8]) -> io::Result<File> {
        if let Some(path) = self.locations.get(name) {
            return File::open(path);
        }
        let name = Path::new(OsStr::from_bytes(name));
        if !name.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(io::Error::other("it is outside the summary's folder"));
        }
        let path = self.folder.join(name);
        File::open(if path.is_file() { path } else { path.with_added_extension("gz") })
    }
}
