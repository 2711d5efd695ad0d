//! The served file. Its *text* is what it holds once it is unpacked, and places are offsets in that.

mod stamp;
mod text;
mod watch;

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Arc;

use crate::{Error, Result};
pub use stamp::{Digest, Stamp};
pub use text::{Stretch, Text, Trail};
pub use watch::Watch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Gzip,
    Zstd,
}

/// Where a gzip member or a zstd frame starts.
#[derive(Clone, Copy, Default)]
pub struct Block {
    pub text_offset: u64,
    pub file_offset: u64,
}

#[derive(Clone)]
pub struct Source {
    pub file: Arc<File>,
    pub codec: Option<Codec>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would wait for its writer.
        if !path.metadata()?.is_file() {
            return Err(Error::input("it is not a regular file"));
        }
        let mut source = Self { file: File::open(path)?.into(), codec: None };
        source.codec = match source.head(4)?[..] {
            [0x1F, 0x8B, ..] => Some(Codec::Gzip),
            [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => Some(Codec::Zstd),
            [0x04, 0x22, 0x4D, 0x18] => return Err(not_seekable("it is an LZ4 stream")),
            [0xFD, b'7', b'z', b'X'] | [b'B', b'Z', b'h', b'1'..=b'9'] | [b'P', b'K', 3, 4] => {
                let message = "it is not seekable: xz, bzip2 and zip must be unpacked first";
                return Err(Error::input(message));
            }
            _ => None,
        };
        if matches!(source.head(2)?[..], [0xFF, 0xFE] | [0xFE, 0xFF]) {
            return Err(Error::input(
                "it is UTF-16; save it as UTF-8, or convert it with `neap pack`",
            ));
        }
        Ok(source)
    }

    /// Up to `len` bytes from the start of the text.
    pub fn head(&self, len: u64) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        self.text(Block::default(), 0)?.take(len).read_to_end(&mut head)?;
        Ok(head)
    }

    /// Some of the file's own bytes.
    pub fn stretch(&self, range: Range<u64>) -> Stretch {
        Stretch::new(self.file.clone(), range)
    }

    /// The text from `offset` on. If the file is compressed, that must lie in or after `block`.
    pub fn text(&self, block: Block, offset: u64) -> io::Result<Text> {
        Text::new(self.stretch(0..u64::MAX), self.codec, block, offset)
    }

    /// The same file through a descriptor of its own, if it is plain and that can be had.
    pub fn reopen_plain(&self) -> Option<File> {
        let path = format!("/proc/self/fd/{}", self.file.as_raw_fd());
        File::open(path).ok().filter(|_| self.codec.is_none())
    }
}

pub fn not_seekable(why: &str) -> Error {
    Error::input(format!("it is not seekable, because {why}; `neap pack` makes a copy that is"))
}
