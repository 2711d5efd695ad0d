//! Cuts text into chunks of whole lines.

use std::io::Read;
use std::mem;

use crate::Error;

const CHUNK_BYTES: usize = 256 << 10;
const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

/// The chunks of some text. An error comes after every whole line before it, and is the last item.
pub struct Chunks<R> {
    /// `None` once it has ended.
    input: Option<R>,
    max_line_bytes: usize,
    /// The start of the next chunk, and the number of its first line.
    rest: Vec<u8>,
    next_line: u64,
    failure: Option<String>,
}

/// Whole lines.
pub struct Chunk {
    bytes: Vec<u8>,
    first_line: u64,
}

/// A line, without its end or a byte-order mark.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: u64,
    pub text: &'a [u8],
    /// False for a last line with no newline.
    pub is_ended: bool,
}

impl<R: Read> Chunks<R> {
    /// A line much longer than `max_line_bytes` is refused before it has been read.
    pub fn new(input: R, max_line_bytes: usize) -> Self {
        Self { input: Some(input), max_line_bytes, rest: Vec::new(), next_line: 1, failure: None }
    }

    /// Reads on to a line's end, and returns how many of `bytes` are whole lines.
    fn fill(&mut self, bytes: &mut Vec<u8>) -> usize {
        while let Some(input) = &mut self.input {
            let start = bytes.len();
            bytes.reserve(CHUNK_BYTES);
            let read = input.take(CHUNK_BYTES as u64).read_to_end(bytes);
            let whole = memchr::memrchr(b'\n', &bytes[start..]).map_or(0, |end| start + end + 1);
            self.failure = match read {
                Ok(..CHUNK_BYTES) => {
                    self.input = None;
                    return bytes.len();
                }
                Ok(_) if whole > 0 => return whole,
                Ok(_) if bytes.len() <= self.max_line_bytes + CHUNK_BYTES => continue,
                Ok(_) => {
                    Some(format!("it is longer than the limit of {} bytes", self.max_line_bytes))
                }
                Err(cause) => Some(format!("cannot read it: {cause}")),
            };
            self.input = None;
            return whole;
        }
        0
    }
}

impl<R: Read> Iterator for Chunks<R> {
    type Item = Result<Chunk, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut bytes = mem::take(&mut self.rest);
        let (whole, first_line) = (self.fill(&mut bytes), self.next_line);
        if whole == 0 {
            return self.failure.take().map(|cause| Err(Error { line: first_line, cause }));
        }
        self.rest = bytes.split_off(whole);
        self.next_line += memchr::memchr_iter(b'\n', &bytes).count() as u64;
        Some(Ok(Chunk { bytes, first_line }))
    }
}

impl Chunk {
    /// Every line, blank ones too.
    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut rest = &self.bytes[..];
        (self.first_line..).map_while(move |number| {
            let end = memchr::memchr(b'\n', rest);
            let text = Some(rest).filter(|rest| !rest.is_empty())?;
            let text = &text[..end.unwrap_or(text.len())];
            rest = &rest[end.map_or(rest.len(), |end| end + 1)..];
            // Files that were joined have a mark in the middle.
            let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
            Some(Line {
                number,
                text: text.strip_suffix(b"\r").unwrap_or(text),
                is_ended: end.is_some(),
            })
        })
    }

    /// The lines that are not blank, without the white space around them.
    pub fn documents(&self) -> impl Iterator<Item = Line<'_>> {
        let trimmed = self.lines().map(|line| Line { text: line.text.trim_ascii(), ..line });
        trimmed.filter(|line| !line.text.is_empty())
    }
}

impl Line<'_> {
    /// Says that this line is bad.
    pub fn error(&self, cause: impl ToString) -> Error {
        Error { line: self.number, cause: cause.to_string() }
    }
}
