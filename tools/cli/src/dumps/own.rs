//! Our own dump, in JSON lines. docs/format.md describes it.

use std::borrow::Cow;
use std::io::Write;
use std::time::{Duration, SystemTime};

use neap::{Expiry, SpaceOptions, View};
use neap_lines::{Error, Line};
use serde::Deserialize;
use serde_json::json;

use super::{Reader, Record, check_count};
use crate::encoding::{from_base64, to_base64};
use crate::failure;
use crate::output::write_json;

const VERSION: u64 = 1;

pub struct Writer<'a> {
    out: &'a mut dyn Write,
    keys: u64,
}

impl<'a> Writer<'a> {
    pub fn start(out: &'a mut dyn Write) -> failure::Result<Self> {
        write_json(out, &json!({"neap_dump": VERSION}))?;
        Ok(Self { out, keys: 0 })
    }

    pub fn space(&mut self, view: &View, options: &SpaceOptions) -> failure::Result {
        write_json(self.out, &json!({"space": view.name(), "options": options.to_string()}))?;
        let mut iter = view.iter(..)?;
        while let Some((key, value)) = iter.next()? {
            write!(self.out, r#"{{"key":"{}","value":"{}""#, to_base64(key), to_base64(value))?;
            if let Some(ms) = expires_ms(view, key)? {
                write!(self.out, r#","expires_ms":{ms}"#)?;
            }
            self.out.write_all(b"}\n")?;
            self.keys += 1;
        }
        Ok(())
    }

    pub fn finish(self) -> failure::Result {
        write_json(self.out, &json!({"end": self.keys}))
    }
}

/// When `key` expires, in milliseconds since 1970.
pub fn expires_ms(view: &View, key: &[u8]) -> neap::Result<Option<u64>> {
    let Some(Expiry::At(time)) = view.expiry(key)? else { return Ok(None) };
    Ok(Some(time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as u64))
}

/// The fields of every kind of line.
#[derive(Deserialize)]
struct Fields<'a> {
    neap_dump: Option<u64>,
    space: Option<String>,
    options: Option<String>,
    #[serde(borrow)]
    key: Option<Text<'a>>,
    value: Option<Text<'a>>,
    expires_ms: Option<u64>,
    end: Option<u64>,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

pub fn is_first_line(line: &[u8]) -> bool {
    serde_json::from_slice::<Fields<'_>>(line).is_ok_and(|fields| fields.neap_dump.is_some())
}

#[derive(Default)]
pub struct Dump {
    /// The keys so far, between a dump's first line and its last. Another dump may follow.
    keys: Option<u64>,
}

impl Reader for Dump {
    fn read(&mut self, line: Line<'_>) -> Result<Option<Record>, Error> {
        if line.text.trim_ascii().is_empty() {
            return Ok(None);
        }
        let decode = |name, Text(text)| {
            from_base64(text.as_bytes())
                .map_err(|cause| line.error(format!("the {name} is {cause}")))
        };
        let fields =
            serde_json::from_slice(line.text).map_err(|cause| line.syntax_error(&cause))?;
        match (fields, self.keys) {
            (Fields { neap_dump: Some(VERSION), .. }, None) => self.keys = Some(0),
            (Fields { neap_dump: Some(version), .. }, None) => {
                return Err(line.error(format!("a dump of version {version} needs a newer neap")));
            }
            (Fields { space: Some(name), options, .. }, Some(_)) => {
                let options =
                    options.unwrap_or_default().parse().map_err(|cause| line.error(cause))?;
                return Ok(Some(Record::Space { name: Some(name), options }));
            }
            (Fields { key: Some(key), value: Some(value), expires_ms, .. }, Some(keys)) => {
                self.keys = Some(keys + 1);
                let at = |ms| Expiry::At(SystemTime::UNIX_EPOCH + Duration::from_millis(ms));
                let expiry = Some(expires_ms.map_or(Expiry::Never, at));
                return Ok(Some(Record::Entry {
                    key: decode("key", key)?,
                    value: decode("value", value)?,
                    expiry,
                }));
            }
            (Fields { end: Some(said), .. }, Some(keys)) => {
                check_count(line, said, keys)?;
                self.keys = None;
            }
            _ => return Err(line.error("it does not belong at this place in a dump")),
        }
        Ok(None)
    }

    fn is_whole(&self) -> bool {
        self.keys.is_none()
    }
}
