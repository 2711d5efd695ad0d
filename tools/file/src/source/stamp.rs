//! Tells whether a file still holds what was indexed.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use crc32fast::Hasher;
use serde::{Deserialize, Serialize};

use super::Source;

/// While a file's stamp is the same, so are its bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    pub len: u64,
    inode: u64,
    /// Unlike the time of modification, no program can set this back.
    pub changed: (i64, i64),
}

impl Stamp {
    pub fn of(file: &File) -> io::Result<Self> {
        let found = rustix::fs::fstat(file)?;
        let changed = (found.st_ctime, found.st_ctime_nsec as i64);
        Ok(Self { len: found.st_size as u64, inode: found.st_ino, changed })
    }
}

/// The checksum of a file's first `len` bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    pub len: u64,
    crc32: u32,
}

impl Digest {
    /// Takes in those of the `bytes` at `offset` that it does not cover yet.
    pub fn cover(&mut self, offset: u64, bytes: &[u8]) {
        let known = self.len.checked_sub(offset).expect("no byte is passed over");
        let new = bytes.get(known as usize..).unwrap_or_default();
        let mut hasher = Hasher::new_with_initial(self.crc32);
        hasher.update(new);
        *self = Self { len: self.len + new.len() as u64, crc32: hasher.finalize() };
    }

    /// That of a range of `source`, taken by itself.
    pub fn of(source: &Source, range: Range<u64>, progress: impl Fn(u64)) -> io::Result<Self> {
        let (mut input, mut buffer, mut digest) =
            (source.stretch(range), vec![0; 128 << 10], Self::default());
        while let len @ 1.. = input.read(&mut buffer)? {
            digest.cover(digest.len, &buffer[..len]);
            progress(digest.len);
        }
        Ok(digest)
    }
}
