//! How keys and values are spelled, in arguments and in output.

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use clap::{Args, ValueEnum};
use serde_json::{Map, Value};

use crate::failure::{Code, Failure, Result};
use crate::output;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Encoding {
    Text,
    Hex,
    Base64,
}

#[derive(Args)]
pub struct Encodings {
    /// How keys and values are given and printed
    #[arg(short, long, value_enum, default_value = "text")]
    encoding: Encoding,
    /// The same for keys alone
    #[arg(short, long, value_enum, value_name = "ENCODING")]
    key_encoding: Option<Encoding>,
    /// The same for values alone
    #[arg(short, long, value_enum, value_name = "ENCODING")]
    value_encoding: Option<Encoding>,
}

impl Encodings {
    pub fn key(&self) -> Encoding {
        self.key_encoding.unwrap_or(self.encoding)
    }

    pub fn value(&self) -> Encoding {
        self.value_encoding.unwrap_or(self.encoding)
    }
}

impl Encoding {
    /// The bytes that the argument `name` spells. Text is taken as it is.
    pub fn decode(self, name: &str, spelled: &[u8]) -> Result<Vec<u8>> {
        let packed = || spelled.iter().copied().filter(|byte| !byte.is_ascii_whitespace());
        let decoded = match self {
            Self::Text => return Ok(spelled.into()),
            Self::Hex => from_hex(&Vec::from_iter(packed())),
            Self::Base64 => from_base64(&Vec::from_iter(packed())),
        };
        decoded.map_err(|cause| Failure::new(Code::Usage, format!("the {name} is {cause}")))
    }

    pub fn write(self, out: &mut dyn Write, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Text => output::write_escaped(out, bytes),
            Self::Hex => out.write_all(hex::encode(bytes).as_bytes()),
            Self::Base64 => out.write_all(to_base64(bytes).as_bytes()),
        }
    }

    /// Adds the field `name` to `object`, or `name_base64` for text that is not UTF-8.
    pub fn add_field(self, object: &mut Map<String, Value>, name: &str, bytes: &[u8]) {
        let (suffix, spelled) = match (self, str::from_utf8(bytes)) {
            (Self::Text, Ok(text)) => ("", text.into()),
            (Self::Text, Err(_)) => ("_base64", to_base64(bytes)),
            (Self::Hex, _) => ("", hex::encode(bytes)),
            (Self::Base64, _) => ("", to_base64(bytes)),
        };
        object.insert(format!("{name}{suffix}"), spelled.into());
    }
}

/// The digits may follow `0x`.
pub fn from_hex(digits: &[u8]) -> Result<Vec<u8>, String> {
    let digits = digits.strip_prefix(b"0x").unwrap_or(digits);
    hex::decode(digits).map_err(|cause| format!("not hex: {cause}"))
}

pub fn from_base64(text: &[u8]) -> Result<Vec<u8>, String> {
    BASE64_STANDARD.decode(text).map_err(|cause| format!("not base64: {cause}"))
}

pub fn to_base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}
