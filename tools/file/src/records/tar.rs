//! The files in a tar archive, which a stargz layer also is, by their paths.

use std::cell::Cell;
use std::io::{self, Read};

use tar::{Archive, Entry, EntryType};

use super::Gatherer;
use crate::Result;
use crate::index::Place;

const UNIT_BYTES: u64 = 512;
const MAX_HEAD_BYTES: u64 = 1 << 20;

pub fn gather(mut text: impl Read, gatherer: &mut Gatherer<'_>) -> Result {
    let start = gatherer.offset();
    let ration = Cell::new(MAX_HEAD_BYTES);
    for entry in Archive::new(Rationed(&mut text, &ration)).entries()? {
        let mut entry = entry.map_err(|cause| gatherer.error(cause))?;
        let own = Place { offset: start + entry.raw_file_position(), len: entry.size() };
        if is_sparse(&mut entry)? {
            return Err(gatherer.error("it is a sparse file; make the archive without --sparse"));
        }
        ration.set(own.len.saturating_add(MAX_HEAD_BYTES));
        gatherer.skip(&mut entry, own.len)?;
        let place = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Continuous => Some(own),
            EntryType::Link => {
                gatherer.flush()?;
                gatherer.index.keys.get(relative(&entry.link_name_bytes().unwrap_or_default()))?
            }
            _ => None,
        };
        let (path, end) = (entry.path_bytes(), own.offset + own.len.next_multiple_of(UNIT_BYTES));
        gatherer.pass(place.map(|place| (relative(&path), place)), end)?;
    }
    // The index must know all of the file's bytes.
    io::copy(&mut text, &mut io::sink())?;
    Ok(())
}

/// Gives only so many more bytes. The parser would take in a name or attributes of any length.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(len as u64);
        self.1.set(left.ok_or_else(|| io::Error::other("its header is past the limit of 1 MiB"))?);
        Ok(len)
    }
}

/// Such a file's bytes are not in one place.
fn is_sparse(entry: &mut Entry<'_, impl Read>) -> io::Result<bool> {
    let kind = entry.header().entry_type();
    Ok(kind.is_gnu_sparse()
        || kind.is_file()
            && (entry.pax_extensions()?.into_iter().flatten().flatten())
                .any(|field| field.key_bytes().starts_with(b"GNU.sparse.")))
}

fn relative(mut path: &[u8]) -> &[u8] {
    while let Some(rest) = path.strip_prefix(b"./").or_else(|| path.strip_prefix(b"/")) {
        path = rest;
    }
    path
}
