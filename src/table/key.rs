//! The values of key fields, and bytes that sort as they do.

use std::borrow::Cow;

use super::FieldType;
use crate::{Error, Result, limits};

const MISSING: u8 = 0;
const INTEGER: u8 = 1;
const STRING: u8 = 2;
/// A string ends with a zero, so its own zeros and ones are each this and then one more than they.
const ESCAPE: u8 = 1;

/// The value of a key field. An integer field also takes a decimal string.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key<'a> {
    /// No value: the sort key of a table that has none, or a field that a row lacks.
    Missing,
    /// The value of an integer field.
    Integer(i64),
    /// The value of a string field.
    String(Cow<'a, str>),
}

/// A declared field.
pub(super) struct Field {
    pub name: String,
    pub kind: FieldType,
}

impl<'a> Key<'a> {
    /// The same as a value of the field `name`, or an error that names that.
    pub(super) fn typed(self, name: &str, kind: FieldType) -> Result<Self> {
        match (self, kind) {
            (Self::String(text), FieldType::Integer) => text
                .parse()
                .map(Self::Integer)
                .map_err(|_| wrong_type(name, kind, &format!("{text:?}"))),
            (Self::Integer(number), FieldType::String) => {
                Err(wrong_type(name, kind, &number.to_string()))
            }
            (key, _) => Ok(key),
        }
    }

    /// Takes one from the front of `bytes`.
    pub(super) fn decode(bytes: &mut &[u8]) -> Option<Key<'static>> {
        let (own, rest) = bytes.split_at(encoded_len(bytes)?);
        *bytes = rest;
        match own {
            [INTEGER, number @ ..] => Some(Key::Integer(decode_integer(number)?)),
            [STRING, escaped @ .., 0] => {
                let (mut escaped, mut text) = (escaped.iter(), Vec::new());
                while let Some(&byte) = escaped.next() {
                    text.push(if byte == ESCAPE { escaped.next()? - 1 } else { byte });
                }
                Some(String::from_utf8(text).ok()?.into())
            }
            _ => Some(Key::Missing),
        }
    }
}

/// Appends `key` as a value of `field`, or as that of a sort key which is not there.
pub(super) fn encode(field: Option<&Field>, key: Key<'_>, out: &mut Vec<u8>) -> Result<()> {
    let key = match field {
        Some(field) => key.typed(&field.name, field.kind)?,
        None if key == Key::Missing => key,
        None => return Err(Error::invalid("a sort value is given, but there is no sort key")),
    };
    match key {
        Key::Missing => out.push(MISSING),
        Key::Integer(number) => {
            out.push(INTEGER);
            out.extend(encode_integer(number));
        }
        Key::String(text) => {
            limits::check(
                "a key field's length in bytes",
                text.len(),
                limits::MAX_KEY_FIELD_BYTES,
            )?;
            out.push(STRING);
            for byte in text.bytes() {
                if byte <= ESCAPE { out.extend([ESCAPE, byte + 1]) } else { out.push(byte) }
            }
            out.push(0);
        }
    }
    Ok(())
}

/// The length of the key at the front of `bytes`.
fn encoded_len(bytes: &[u8]) -> Option<usize> {
    match *bytes.first()? {
        MISSING => Some(1),
        INTEGER => Some(1 + size_of::<i64>()).filter(|&len| len <= bytes.len()),
        _ => Some(bytes.iter().position(|&byte| byte == 0)? + 1),
    }
}

/// What follows the first `count` keys of `bytes`.
pub(super) fn skip(bytes: &[u8], count: usize) -> &[u8] {
    (0..count).fold(bytes, |rest, _| &rest[encoded_len(rest).unwrap_or(rest.len())..])
}

pub(super) fn encode_integer(number: i64) -> [u8; 8] {
    (number ^ i64::MIN).to_be_bytes()
}

/// Reads the front of `bytes`.
pub(super) fn decode_integer(bytes: &[u8]) -> Option<i64> {
    Some(i64::from_be_bytes(*bytes.first_chunk()?) ^ i64::MIN)
}

#[cold]
pub(super) fn wrong_type(name: &str, kind: FieldType, given: &str) -> Error {
    const SHOWN_BYTES: usize = 60;
    let wanted = if kind == FieldType::String { "a string" } else { "a 64-bit integer" };
    let shown = &given[..given.floor_char_boundary(SHOWN_BYTES)];
    let more = if shown.len() < given.len() { "..." } else { "" };
    Error::invalid(format!("the field {name:?} must be {wanted}, not {shown}{more}"))
}

impl From<i64> for Key<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl<'a> From<&'a str> for Key<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Key<'_> {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl<'a, T: Into<Key<'a>>> From<Option<T>> for Key<'a> {
    fn from(key: Option<T>) -> Self {
        key.map_or(Self::Missing, T::into)
    }
}

impl serde::Serialize for Key<'_> {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Missing => out.serialize_none(),
            Self::Integer(number) => out.serialize_i64(*number),
            Self::String(text) => out.serialize_str(text),
        }
    }
}
