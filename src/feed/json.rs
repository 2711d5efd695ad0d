//! A change as JSON.

use std::time::UNIX_EPOCH;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{FeedChange, FeedEntry};
use crate::Expiry;
use crate::clock::millis;

/// An object with `sequence`, `space`, `op`, `endsCommit`, and those of `key`, `value`, `from`, `to`
/// and `expiresAt` that apply. Bytes that are not UTF-8 are in `key_base64` and its like.
impl Serialize for FeedEntry<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use FeedChange::*;
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("sequence", &self.sequence)?;
        object.serialize_entry("space", self.space)?;
        let op = match self.change {
            Put { .. } => "put",
            Expired { .. } => "expired",
            Delete { .. } => "delete",
            DeleteRange { .. } => "deleteRange",
            SpaceDefined { .. } => "defineSpace",
            SpaceDropped => "dropSpace",
        };
        object.serialize_entry("op", op)?;
        let mut add = |name: &str, bytes| match str::from_utf8(bytes) {
            Ok(text) => object.serialize_entry(name, text),
            Err(_) => {
                object.serialize_entry(&format!("{name}_base64"), &BASE64_STANDARD.encode(bytes))
            }
        };
        match self.change {
            Put { key, value, expiry } | Expired { key, value, expiry } => {
                add("key", key)?;
                add("value", value)?;
                if let Expiry::At(time) = expiry {
                    let ms = time.duration_since(UNIX_EPOCH).map_or(0, millis);
                    object.serialize_entry("expiresAt", &ms)?;
                }
            }
            Delete { key } => add("key", key)?,
            DeleteRange { lower, upper } => {
                add("from", lower)?;
                upper.map_or(Ok(()), |upper| add("to", upper))?;
            }
            SpaceDefined { .. } | SpaceDropped => {}
        }
        object.serialize_entry("endsCommit", &self.ends_commit)?;
        object.end()
    }
}
