//! Checks that a line is one JSON object, and finds its key.

use std::borrow::Cow;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::{Error, Line};

impl<'a> Line<'a> {
    /// The top-level `field` of this document: a string without its quotes and escapes, or a number
    /// exactly as it is written. Of fields with one name, the last counts.
    pub fn key(&self, field: &str) -> Result<Cow<'a, str>, Error> {
        let value =
            self.field(field)?.ok_or_else(|| self.error(format!("it has no field {field:?}")))?;
        let kind = match value.as_bytes()[0] {
            b'"' if !value.contains('\\') => return Ok(value[1..value.len() - 1].into()),
            b'"' => match serde_json::from_str::<String>(value) {
                Ok(text) => return Ok(text.into()),
                Err(_) => "a string with half of a surrogate pair",
            },
            b'-' | b'0'..=b'9' => return Ok(value.into()),
            b'{' => "an object",
            b'[' => "an array",
            _ => value,
        };
        Err(self.error(format!("{field:?} is {kind}, and a key must be a string or a number")))
    }

    /// The JSON text of a top-level field. The whole document is checked.
    fn field(&self, name: &str) -> Result<Option<&'a str>, Error> {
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
        let found =
            input.deserialize_map(Field(name)).and_then(|found| input.end().map(|()| found));
        found.map(|found| found.map(RawValue::get)).map_err(|cause| self.syntax_error(&cause))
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
