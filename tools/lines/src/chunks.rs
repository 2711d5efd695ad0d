//! Cuts text into chunks of whole lines.

use std::io::{BufRead, BufReader, Read};
use std::mem;

use crate::Error;

const CHUNK_BYTES: usize = 256 << 10;
pub const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// The chunks of some text. An error comes after every whole line before it, and is the last item.
pub struct Chunks<R> {
    /// `None` once it has ended.
    input: Option<BufReader<R>>,
    max_line_bytes: usize,
    /// The start of the next chunk, and where that is.
    rest: Vec<u8>,
    next: Position,
    peeked: Option<Result<Chunk, Error>>,
}

/// A place in the text.
#[derive(Clone, Copy)]
pub struct Position {
    pub offset: u64,
    /// The number of the line that it is in, counted from 1.
    pub line: u64,
}

/// Whole lines.
pub struct Chunk {
    bytes: Vec<u8>,
    start: Position,
    end: Position,
}

/// A line, without its end or a byte-order mark.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: u64,
    /// Where `text` starts in the whole.
    pub offset: u64,
    pub text: &'a [u8],
    /// False for a last line with no newline.
    pub is_ended: bool,
}

impl<R: Read> Chunks<R> {
    /// A line much longer than `max_line_bytes` is refused before it has been read.
    pub fn new(input: R, max_line_bytes: usize) -> Self {
        let input = Some(BufReader::with_capacity(CHUNK_BYTES, input));
        let next = Position { offset: 0, line: 1 };
        Self { input, max_line_bytes, rest: Vec::new(), next, peeked: None }
    }

    /// For input that is the rest of some text, from `next` on.
    pub fn starting_at(self, next: Position) -> Self {
        Self { next, ..self }
    }

    /// The next chunk, which stays the next.
    pub fn peek(&mut self) -> Option<&Result<Chunk, Error>> {
        self.peeked = self.next();
        self.peeked.as_ref()
    }

    /// Reads on to a line's end, and returns how many of `bytes` are whole lines. It waits for no
    /// more, so lines from a slow pipe are not held back.
    fn fill(&mut self, bytes: &mut Vec<u8>) -> Result<usize, String> {
        while let Some(input) = &mut self.input {
            let read = input.fill_buf().map_err(|cause| format!("cannot read it: {cause}"))?;
            let (len, end) =
                (read.len(), memchr::memrchr(b'\n', read).map(|end| bytes.len() + end + 1));
            bytes.extend_from_slice(read);
            input.consume(len);
            if let Some(end) = end {
                return Ok(end);
            } else if len == 0 {
                self.input = None;
            } else if bytes.len() > self.max_line_bytes + CHUNK_BYTES {
                return Err(format!(
                    "it is longer than the limit of {} bytes",
                    self.max_line_bytes
                ));
            }
        }
        Ok(bytes.len())
    }
}

impl<R: Read> Iterator for Chunks<R> {
    type Item = Result<Chunk, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.peeked.is_some() {
            return self.peeked.take();
        }
        let (mut bytes, start) = (mem::take(&mut self.rest), self.next);
        let whole = match self.fill(&mut bytes) {
            Ok(0) => return None,
            Ok(whole) => whole,
            Err(cause) => {
                self.input = None;
                return Some(Err(Error { line: start.line, cause }));
            }
        };
        self.rest = bytes.split_off(whole);
        self.next.line += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        self.next.offset += whole as u64;
        Some(Ok(Chunk { bytes, start, end: self.next }))
    }
}

impl Chunk {
    pub fn end(&self) -> Position {
        self.end
    }

    /// False if its last line has no newline.
    pub fn is_ended(&self) -> bool {
        self.bytes.ends_with(b"\n")
    }

    /// Every line, blank ones too.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut rest = &self.bytes[..];
        (self.start.line..).map_while(move |number| {
            let end = memchr::memchr(b'\n', rest);
            let text = Some(rest).filter(|rest| !rest.is_empty())?;
            let text = &text[..end.unwrap_or(text.len())];
            let end_offset = self.end.offset - (rest.len() - text.len()) as u64;
            rest = &rest[end.map_or(rest.len(), |end| end + 1)..];
            // Files that were joined have a mark in the middle.
            let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
            Some(Line {
                number,
                offset: end_offset - text.len() as u64,
                text: text.strip_suffix(b"\r").unwrap_or(text),
                is_ended: end.is_some(),
            })
        })
    }

    /// The lines that are not blank, without the white space around them.
    pub fn documents(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines().filter_map(Line::trimmed)
    }
}

impl Line<'_> {
    /// Without the white space around it, or `None` if it is blank.
    pub fn trimmed(self) -> Option<Self> {
        let text = self.text.trim_ascii_start();
        let offset = self.offset + (self.text.len() - text.len()) as u64;
        (!text.is_empty()).then(|| Self { offset, text: text.trim_ascii_end(), ..self })
    }

    /// Says that this line is bad.
    pub fn error(&self, cause: impl ToString) -> Error {
        Error { line: self.number, cause: cause.to_string() }
    }
}
