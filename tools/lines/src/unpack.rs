//! Undoes compression, which is told by a file's first bytes and not by its name.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use lz4_flex::frame::FrameDecoder;

const BUFFER_BYTES: usize = 128 << 10;

/// The text in `input`, which is plain, gzip, zstd or LZ4. With a byte-order mark it may be UTF-16.
pub fn unpack<'a>(mut input: impl Read + Send + 'a) -> io::Result<impl Read + Send + 'a> {
    let mut magic = Vec::new();
    input.by_ref().take(4).read_to_end(&mut magic)?;
    let input = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(magic.clone()).chain(input));
    let refuse = |format| {
        let message = format!("it is {format}, not plain, gzip, zstd or lz4; unpack it first");
        Err(io::Error::new(io::ErrorKind::InvalidData, message))
    };
    let bytes: Box<dyn Read + Send> = match magic[..] {
        [0x1F, 0x8B, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
        // The second is a frame to be skipped, with which pzstd starts.
        [0x28, 0xB5, 0x2F, 0xFD] | [0x50..=0x5F, 0x2A, 0x4D, 0x18] => {
            Box::new(zstd::Decoder::with_buffer(input)?)
        }
        [0x04, 0x22, 0x4D, 0x18] => {
            Box::new(Lz4Frames { decoder: FrameDecoder::new(Whole(input)), has_ended: false })
        }
        [0xFD, b'7', b'z', b'X'] => return refuse("an xz file"),
        [b'B', b'Z', b'h', _] => return refuse("a bzip2 file"),
        [b'P', b'K', 3, 4] => return refuse("a zip archive"),
        _ => Box::new(input),
    };
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).build(bytes))
}

/// The decoder ends at each frame, and a file may have several.
struct Lz4Frames<R: Read> {
    decoder: FrameDecoder<Whole<R>>,
    has_ended: bool,
}

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !buffer.is_empty() {
            match self.decoder.read(buffer)? {
                0 => self.has_ended = self.decoder.get_mut().0.fill_buf()?.is_empty(),
                len => return Ok(len),
            }
        }
        Ok(0)
    }
}

/// Input whose end must not be reached. The decoder would take an end between blocks for the frame's.
struct Whole<R>(R);

impl<R: Read> Read for Whole<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(io::Error::other("the LZ4 data is cut short")),
            len => Ok(len),
        }
    }
}
