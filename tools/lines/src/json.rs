//! Checks that a line is one JSON object, and finds its key.

use std::borrow::Cow;
use std::fmt;

use serde::de::{
    DeserializeSeed, Deserializer, Error as _, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::value::RawValue;

use crate::chunks::BYTE_ORDER_MARK;
use crate::{Error, Line};

impl<'a> Line<'a> {
    /// The top-level `field` of this document: a string without its quotes and escapes, or a number
    /// exactly as it is written. Of fields with one name, the last counts.
    pub fn key(&self, field: &str) -> Result<Cow<'a, str>, Error> {
        self.find_key(field)?
    }

    /// As [`key`](Self::key). The outer error is bad JSON, and the inner a document with no key.
    pub fn find_key(&self, field: &str) -> Result<Result<Cow<'a, str>, Error>, Error> {
        let cause = match self.visit(Field(field))?.map(as_key) {
            Some(Ok(key)) => return Ok(Ok(key)),
            Some(Err(kind)) => {
                format!("{field:?} is {kind}, and a key must be a string or a number")
            }
            None => format!("it has no field {field:?}"),
        };
        Ok(Err(self.error(cause)))
    }

    /// The name of this document's first field, if it has any.
    pub fn first_name(&self) -> Result<Option<String>, Error> {
        self.visit(FirstName)
    }

    /// Refuses JSON with more than `limit` objects and arrays inside one another.
    pub fn check_depth(&self, limit: usize) -> Result<(), Error> {
        let (mut depth, mut in_string, mut bytes) = (0_usize, false, self.text.iter());
        while let Some(byte) = bytes.next() {
            match (byte, in_string) {
                (b'"', _) => in_string = !in_string,
                (b'\\', true) => _ = bytes.next(),
                (b'{' | b'[', false) if depth == limit => {
                    return Err(
                        self.error(format!("it is nested past the limit of {limit} levels"))
                    );
                }
                (b'{' | b'[', false) => depth += 1,
                (b'}' | b']', false) => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        Ok(())
    }

    /// Shows `visitor` the object. The whole document is checked.
    fn visit<V: Visitor<'a>>(&self, visitor: V) -> Result<V::Value, Error> {
        let text = simdutf8::compat::from_utf8(self.text).map_err(|cause| {
            self.error(format!(
                "byte {} is not UTF-8; save the file as UTF-8",
                cause.valid_up_to() + 1
            ))
        })?;
        match self.text.first() {
            Some(b'{') => {}
            Some(b'[') => {
                return Err(self.error(
                    "it starts a JSON array, not an object; `jq -c '.[]'` puts each element on a line",
                ));
            }
            _ => return Err(self.error("it is not a JSON object")),
        }
        let mut input = serde_json::Deserializer::from_str(text);
        let found = input.deserialize_map(visitor).and_then(|found| input.end().map(|()| found));
        found.map_err(|cause| self.syntax_error(&cause))
    }

    /// Says that this line is not the JSON that was expected.
    pub fn syntax_error(&self, cause: &serde_json::Error) -> Error {
        if cause.is_eof() {
            return self.error("the object does not end; each must be whole, on one line");
        }
        let message = cause.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
        self.error(format!("bad JSON at byte {}: {message}", cause.column()))
    }
}

/// The keys in a JSON array of at most `limit` strings and numbers.
pub fn keys_in_array(text: &[u8], limit: usize) -> Result<Vec<Cow<'_, str>>, String> {
    let text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let mut input = serde_json::Deserializer::from_slice(text);
    let keys = input.deserialize_seq(Keys { limit }).and_then(|keys| input.end().map(|()| keys));
    keys.map_err(|cause| cause.to_string())
}

/// A value as a key, or what it is if it cannot be one.
fn as_key(value: &RawValue) -> Result<Cow<'_, str>, &str> {
    let value = value.get();
    match value.as_bytes()[0] {
        b'"' if !value.contains('\\') => Ok(value[1..value.len() - 1].into()),
        b'"' => serde_json::from_str::<String>(value)
            .map(Cow::Owned)
            .map_err(|_| "a string with half of a surrogate pair"),
        b'-' | b'0'..=b'9' => Ok(value.into()),
        b'{' => Err("an object"),
        b'[' => Err("an array"),
        _ => Err(value),
    }
}

struct Keys {
    limit: usize,
}

impl<'de> Visitor<'de> for Keys {
    type Value = Vec<Cow<'de, str>>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut keys = Vec::new();
        while let Some(value) = array.next_element()? {
            if keys.len() == self.limit {
                return Err(A::Error::custom("too many keys"));
            }
            keys.push(as_key(value).map_err(|kind| A::Error::custom(format!("a key is {kind}")))?);
        }
        Ok(keys)
    }
}

/// Finds the field of this name in an object.
struct Field<'n>(&'n str);

impl<'de> Visitor<'de> for Field<'_> {
    type Value = Option<&'de RawValue>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some(is_wanted) = object.next_key_seed(IsNamed(self.0))? {
            if is_wanted {
                found = Some(object.next_value()?);
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        Ok(found)
    }
}

struct FirstName;

impl<'de> Visitor<'de> for FirstName {
    type Value = Option<String>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let first = object.next_entry::<String, IgnoredAny>()?;
        while first.is_some() && object.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {}
        Ok(first.map(|(name, _)| name))
    }
}

/// Says whether a field has this name, without copying it.
struct IsNamed<'n>(&'n str);

impl<'de> DeserializeSeed<'de> for IsNamed<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<bool, D::Error> {
        input.deserialize_str(self)
    }
}

impl Visitor<'_> for IsNamed<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name")
    }

    fn visit_str<E>(self, name: &str) -> Result<bool, E> {
        Ok(name == self.0)
    }
}
