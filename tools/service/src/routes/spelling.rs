//! Bytes in JSON: a field `name` if they are UTF-8, and otherwise `name_base64`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

pub type Object = Map<String, Value>;

pub fn spell(object: &mut Object, name: &str, bytes: &[u8]) {
    match str::from_utf8(bytes) {
        Ok(text) => object.insert(name.into(), text.into()),
        Err(_) => object.insert(format!("{name}_base64"), BASE64_STANDARD.encode(bytes).into()),
    };
}

pub fn read(
    name: &str,
    text: Option<String>,
    base64: Option<String>,
) -> Result<Option<Vec<u8>>, String> {
    match (text, base64) {
        (text, None) => Ok(text.map(String::into_bytes)),
        (None, Some(base64)) => BASE64_STANDARD
            .decode(base64)
            .map(Some)
            .map_err(|cause| format!("{name}_base64: {cause}")),
        _ => Err(format!("it has both {name} and {name}_base64")),
    }
}
