//! Reads a file's text from any block on.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use flate2::{Decompress, FlushDecompress, Status};
use parking_lot::Mutex;
use zstd::stream::raw::{self, Operation};

use super::{Block, Codec, Digest};

const BUFFER_BYTES: usize = 32 << 10;

/// What indexing learns of the file as its text is read.
pub struct Trail {
    pub digest: Digest,
    pub blocks: Vec<Block>,
}

/// Reads a range of a file, whoever else is reading it.
pub struct Stretch {
    file: Arc<File>,
    rest: Range<u64>,
    trail: Option<Arc<Mutex<Trail>>>,
}

impl Stretch {
    pub fn new(file: Arc<File>, rest: Range<u64>) -> Self {
        Self { file, rest, trail: None }
    }

    pub fn leaving(self, trail: &Arc<Mutex<Trail>>) -> Self {
        Self { trail: Some(trail.clone()), ..self }
    }
}

impl Read for Stretch {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = (buffer.len() as u64).min(self.rest.end.saturating_sub(self.rest.start));
        let len = self.file.read_at(&mut buffer[..len as usize], self.rest.start)?;
        if let Some(trail) = &self.trail {
            trail.lock().digest.cover(self.rest.start, &buffer[..len]);
        }
        self.rest.start += len as u64;
        Ok(len)
    }
}

pub enum Text {
    Plain(Stretch),
    Packed(Unpacker),
}

impl Text {
    /// The text from `offset` on, of which `block` is at or before that.
    pub fn new(
        mut file: Stretch,
        codec: Option<Codec>,
        block: Block,
        offset: u64,
    ) -> io::Result<Self> {
        file.rest.start = if codec.is_some() { block.file_offset } else { offset };
        let Some(codec) = codec else { return Ok(Self::Plain(file)) };
        let input = BufReader::with_capacity(BUFFER_BYTES, file);
        let mut text = Unpacker { input, codec, decoder: None, block, offset: block.text_offset };
        let before = (&mut text).take(offset - block.text_offset);
        io::copy(&mut BufReader::with_capacity(2 * BUFFER_BYTES, before), &mut io::sink())?;
        Ok(Self::Packed(text))
    }
}

impl Read for Text {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(stretch) => stretch.read(buffer),
            Self::Packed(unpacker) => unpacker.read(buffer),
        }
    }
}

/// Unpacks one block after another, and notes where each starts.
pub struct Unpacker {
    input: BufReader<Stretch>,
    codec: Codec,
    /// `None` between blocks.
    decoder: Option<Decoder>,
    block: Block,
    offset: u64,
}

impl Unpacker {
    fn begin_block(&mut self) -> io::Result<Decoder> {
        let file = self.input.get_ref();
        let file_offset = file.rest.start - self.input.buffer().len() as u64;
        self.block = Block { text_offset: self.offset, file_offset };
        file.trail.iter().for_each(|trail| trail.lock().blocks.push(self.block));
        Ok(match self.codec {
            Codec::Gzip => Decoder::Gzip(Decompress::new_gzip(15).into()),
            Codec::Zstd => Decoder::Zstd(raw::Decoder::new()?),
        })
    }

    fn damaged(&self, how: impl std::fmt::Display) -> io::Error {
        let message = format!("the compressed block at byte {} {how}", self.block.file_offset);
        io::Error::new(ErrorKind::InvalidData, message)
    }
}

impl Read for Unpacker {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let has_input = !self.input.fill_buf()?.is_empty();
            let mut decoder = match self.decoder.take() {
                Some(decoder) => decoder,
                None if has_input => self.begin_block()?,
                None => break,
            };
            let step = decoder.step(self.input.buffer(), buffer);
            let (read, written, has_ended) =
                step.map_err(|cause| self.damaged(format_args!("is damaged: {cause}")))?;
            self.input.consume(read);
            self.offset += written as u64;
            self.decoder = (!has_ended).then_some(decoder);
            if written > 0 {
                return Ok(written);
            } else if !has_input && !has_ended {
                return Err(self.damaged("is cut short"));
            }
        }
        Ok(0)
    }
}

enum Decoder {
    Gzip(Box<Decompress>),
    Zstd(raw::Decoder<'static>),
}

impl Decoder {
    /// Returns how many bytes it has read and written, and whether the block has ended.
    fn step(&mut self, input: &[u8], output: &mut [u8]) -> io::Result<(usize, usize, bool)> {
        match self {
            Self::Gzip(gzip) => {
                let (read, written) = (gzip.total_in(), gzip.total_out());
                let status = gzip.decompress(input, output, FlushDecompress::None)?;
                let (read, written) = (gzip.total_in() - read, gzip.total_out() - written);
                Ok((read as usize, written as usize, status == Status::StreamEnd))
            }
            Self::Zstd(zstd) => {
                let status = zstd.run_on_buffers(input, output)?;
                Ok((status.bytes_read, status.bytes_written, status.remaining == 0))
            }
        }
    }
}
