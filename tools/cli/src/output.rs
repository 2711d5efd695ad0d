//! Writes to standard output and standard error, so that stored bytes stay text.

use std::io::{self, BufWriter, Write};

use clap::{Args, ValueEnum};
use serde::Serialize;
use serde_json::ser::Formatter;

use crate::failure::Result;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[value(alias = "text")]
    Table,
    Json,
}

#[derive(Args)]
pub struct Formatted {
    /// How to print the result; json gives an object on each line
    #[arg(long, value_enum, default_value = "table")]
    pub format: Format,
}

impl Formatted {
    /// Prints the outcome of a command: a sentence, or an object.
    pub fn conclude(&self, sentence: &str, object: &impl Serialize) -> Result {
        print(|out| match self.format {
            Format::Table => Ok(writeln!(out, "{}", printable(sentence))?),
            Format::Json => write_json(out, object),
        })
    }
}

/// Gives `write` the standard output. What it wrote is flushed even if it fails.
pub fn print(write: impl FnOnce(&mut dyn Write) -> Result) -> Result {
    let mut out = BufWriter::with_capacity(256 << 10, io::stdout().lock());
    let result = write(&mut out);
    let flushed = out.flush();
    result.and(Ok(flushed?))
}

pub fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "neap: {}", printable(message));
}

/// Whether a terminal might act on it, or reorder the text around it.
fn is_control(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// Our own text, in which only newlines may be control codes.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c != '\n' && is_control(c) { '\u{FFFD}' } else { c }).collect()
}

/// Writes any bytes as one field of one line. Control codes, backslashes and what is not UTF-8 are
/// escaped as `\t`, `\n`, `\r`, `\\` or `\xNN`.
pub fn write_escaped(out: &mut dyn Write, bytes: &[u8]) -> io::Result<()> {
    if bytes.iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'[' | b']'..=b'~')) {
        return out.write_all(bytes);
    }
    for chunk in bytes.utf8_chunks() {
        let (text, mut written) = (chunk.valid(), 0);
        for (at, special) in text.match_indices(|c| c == '\\' || is_control(c)) {
            write!(out, "{}{}", &text[written..at], special.as_bytes().escape_ascii())?;
            written = at + special.len();
        }
        write!(out, "{}{}", &text[written..], chunk.invalid().escape_ascii())?;
    }
    Ok(())
}

/// Writes one line of JSON.
pub fn write_json(out: &mut dyn Write, value: &impl Serialize) -> Result {
    let mut json = serde_json::Serializer::with_formatter(&mut *out, WithoutControls);
    value.serialize(&mut json).map_err(io::Error::from)?;
    Ok(writeln!(out)?)
}

/// JSON need not escape the control codes past the first 32.
struct WithoutControls;

impl Formatter for WithoutControls {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.bytes().fold(true, |plain, byte| plain & (byte < 0x7F)) {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| {
            if is_control(c) { write!(out, "\\u{:04x}", u32::from(c)) } else { write!(out, "{c}") }
        })
    }
}
