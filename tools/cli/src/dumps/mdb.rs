//! What LMDB's `mdb_dump` prints. Each database has a header of `name=value` lines, and then a line
//! of hex for each key and each value.

use neap::SpaceOptions;
use neap_lines::{Error, Line};

use super::{Reader, Record, check_ended};
use crate::encoding::from_hex;
use crate::output;

pub fn is_first_line(line: &[u8]) -> bool {
    line.trim_ascii() == b"VERSION=3"
}

#[derive(Default)]
pub enum Dump {
    #[default]
    BetweenDatabases,
    InHeader {
        name: Option<String>,
    },
    /// With a key whose value comes next.
    InData {
        key: Option<Vec<u8>>,
    },
}

impl Reader for Dump {
    fn read(&mut self, line: Line<'_>) -> Result<Option<Record>, Error> {
        let (text, mut record) = (line.text.trim_ascii(), None);
        *self = match (std::mem::take(self), text) {
            (state @ (Self::BetweenDatabases | Self::InHeader { .. }), b"") => state,
            (Self::BetweenDatabases, _) if is_first_line(text) => Self::InHeader { name: None },
            (Self::BetweenDatabases, _) => return Err(line.error("it should be VERSION=3")),
            (Self::InHeader { name }, b"HEADER=END") => {
                record = Some(Record::Space { name, options: SpaceOptions::new() });
                Self::InData { key: None }
            }
            (Self::InHeader { name }, _) => Self::InHeader { name: read_setting(line)?.or(name) },
            (Self::InData { key: None }, b"DATA=END") => Self::BetweenDatabases,
            // No key is empty, but a value may be.
            (state @ Self::InData { key: None }, b"") => state,
            (Self::InData { key }, digits) => {
                check_ended(line)?;
                let bytes =
                    from_hex(digits).map_err(|cause| line.error(format!("it is {cause}")))?;
                let Some(key) = key else {
                    *self = Self::InData { key: Some(bytes) };
                    return Ok(None);
                };
                record = Some(Record::Entry { key, value: bytes, expiry: None });
                Self::InData { key: None }
            }
        };
        Ok(record)
    }

    fn is_whole(&self) -> bool {
        matches!(self, Self::BetweenDatabases)
    }
}

/// Checks a line of a header. Returns the database's name, if that is what it gives.
fn read_setting(line: Line<'_>) -> Result<Option<String>, Error> {
    let text = str::from_utf8(line.text).map_err(|_| line.error("it is not UTF-8"))?;
    match text.split_once('=').map(|(setting, value)| (setting, value, value.trim())) {
        Some(("database", name, _)) => Ok(Some(name.into())),
        Some(("format", _, "print")) => {
            Err(line.error("some versions of `mdb_dump -p` garble backslashes; dump without -p"))
        }
        Some(("duplicates" | "dupsort", _, "1")) => {
            Err(line.error("this database has several values for one key, and a space has one"))
        }
        Some((flag @ ("integerkey" | "reversekey"), _, "1")) => {
            output::warn(&format!(
                "line {}: keys will be in the order of their bytes, despite {flag}",
                line.number
            ));
            Ok(None)
        }
        Some(_) => Ok(None),
        None => Err(line.error("it should be a header's name=value")),
    }
}
