//! JSON objects, taken apart one level deep. Values stay text, so numbers keep their digits.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::key::wrong_type;
use super::{Definition, FieldType, Key};
use crate::{Error, Result, limits};

/// Names and values, in the order of the names, each name once.
#[derive(Default)]
pub struct Document<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

/// `{"$set": {...}, "$setOnInsert": {...}}`
#[derive(Default)]
pub struct Upsert<'a> {
    pub set: Document<'a>,
    pub set_on_insert: Document<'a>,
}

/// A string that is borrowed unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| Error::invalid(format!("bad JSON: {cause}")))
}

impl<'a> Document<'a> {
    /// Of values with one name, the last is kept.
    fn new(mut fields: Vec<(Cow<'a, str>, Cow<'a, str>)>) -> Self {
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        fields.dedup_by(|later, kept| {
            let is_same = later.0 == kept.0;
            if is_same {
                std::mem::swap(later, kept);
            }
            is_same
        });
        Self(fields)
    }

    /// Its fields, with those of `over` added or in their place.
    pub fn under<'b>(&'b self, over: &'b Document<'_>) -> Document<'b> {
        let fields = self.0.iter().chain(&over.0);
        Document::new(
            fields.map(|(name, value)| (Cow::from(&**name), Cow::from(&**value))).collect(),
        )
    }

    /// The value of a declared field. `null` is as good as none.
    pub fn key(&self, name: &str, kind: FieldType) -> Result<Key<'_>> {
        let field = self.0.binary_search_by(|(own, _)| (**own).cmp(name));
        field.map_or(Ok(Key::Missing), |place| typed(name, kind, &self.0[place].1))
    }

    /// Checks the types of declared fields and the depth of others, and spells values compactly.
    pub fn conform(&mut self, definition: &Definition) -> Result<()> {
        for (name, value) in &mut self.0 {
            if value.starts_with(['{', '[']) {
                *value = compact(value)?.into();
            }
            if let Some(&kind) = definition.fields.get(&**name)
                && let Key::Integer(number) = typed(name, kind, value)?
                && value.starts_with('"')
            {
                *value = number.to_string().into();
            }
        }
        Ok(())
    }

    pub fn to_json(&self) -> Result<String> {
        let len = self.0.iter().map(|(name, value)| name.len() + value.len() + 4).sum::<usize>();
        let mut json = Vec::with_capacity(len + 1);
        json.push(b'{');
        for (place, (name, value)) in self.0.iter().enumerate() {
            json.extend((place > 0).then_some(b','));
            serde_json::to_writer(&mut json, name).expect("a vector takes any bytes");
            json.push(b':');
            json.extend_from_slice(value.as_bytes());
        }
        json.push(b'}');
        limits::check("the document's length in bytes", json.len(), limits::MAX_DOCUMENT_BYTES)?;
        Ok(String::from_utf8(json).expect("it is made of strings"))
    }
}

fn typed<'v>(name: &str, kind: FieldType, json: &'v str) -> Result<Key<'v>> {
    let key = match json.as_bytes() {
        b"null" => Some(Key::Missing),
        [b'"', ..] => serde_json::from_str(json).ok().map(|Text(text)| Key::String(text)),
        _ => json.parse().ok().map(Key::Integer),
    };
    key.ok_or_else(|| wrong_type(name, kind, json))?.typed(name, kind)
}

/// A field's valid JSON without its white space, so that a document is always one line.
fn compact(json: &str) -> Result<String> {
    let (mut out, mut depth) = (String::with_capacity(json.len()), 1);
    let (mut is_in_string, mut is_escaped) = (false, false);
    for letter in json.chars() {
        match letter {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => is_in_string = !is_in_string,
            _ if is_in_string => {}
            '{' | '[' => {
                depth += 1;
                limits::check("the document's depth", depth, limits::MAX_DOCUMENT_DEPTH)?;
            }
            '}' | ']' => depth -= 1,
            ' ' | '\t' | '\r' | '\n' => continue,
            _ => {}
        }
        out.push(letter);
    }
    Ok(out)
}

impl<'de> Deserialize<'de> for Document<'de> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self(Vec::with_capacity(8)))
    }
}

impl<'de> Visitor<'de> for Document<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Text(name), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((name, value.get().into()));
        }
        Ok(Self::new(self.0))
    }
}

/// A derived one would take an array too.
impl<'de> Deserialize<'de> for Upsert<'de> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Upsert<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object with `$set` or `$setOnInsert`")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(Text(name)) = map.next_key()? {
            let part = match &*name {
                "$set" => &mut self.set,
                "$setOnInsert" => &mut self.set_on_insert,
                _ => return Err(de::Error::unknown_field(&name, &["$set", "$setOnInsert"])),
            };
            if !part.0.is_empty() {
                return Err(de::Error::custom(format_args!("`{name}` is given twice")));
            }
            *part = map.next_value::<Option<_>>()?.unwrap_or_default();
        }
        Ok(self)
    }
}
