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
pub struct Dump {
    place: Place,
    /// How many entries the database in hand has, and how many of them describe named databases.
    entries: u64,
    descriptions: u64,
}

#[derive(Default)]
enum Place {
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
        self.place = match (std::mem::take(&mut self.place), text) {
            (state @ (Place::BetweenDatabases | Place::InHeader { .. }), b"") => state,
            (Place::BetweenDatabases, _) if is_first_line(text) => Place::InHeader { name: None },
            (Place::BetweenDatabases, _) => return Err(line.error("it should be VERSION=3")),
            (Place::InHeader { name }, b"HEADER=END") => {
                record = Some(Record::Space { name, options: SpaceOptions::new() });
                Place::InData { key: None }
            }
            (Place::InHeader { name }, _) => Place::InHeader { name: read_setting(line)?.or(name) },
            (Place::InData { key: None }, b"DATA=END") => {
                self.end_database(line)?;
                Place::BetweenDatabases
            }
            // No key is empty, but a value may be.
            (state @ Place::InData { key: None }, b"") => state,
            (Place::InData { key }, digits) => {
                check_ended(line)?;
                let bytes =
                    from_hex(digits).map_err(|cause| line.error(format!("it is {cause}")))?;
                let Some(key) = key else {
                    self.place = Place::InData { key: Some(bytes) };
                    return Ok(None);
                };
                self.entries += 1;
                self.descriptions += u64::from(describes_a_database(&bytes));
                record = Some(Record::Entry { key, value: bytes, expiry: None });
                Place::InData { key: None }
            }
        };
        Ok(record)
    }

    fn is_whole(&self) -> bool {
        matches!(self.place, Place::BetweenDatabases)
    }
}

impl Dump {
    /// Without -a, `mdb_dump` prints only the list of the named databases, as if that were data.
    fn end_database(&mut self, line: Line<'_>) -> Result<(), Error> {
        let hint = "named databases, and not their data; dump those with -a";
        match (std::mem::take(&mut self.entries), std::mem::take(&mut self.descriptions)) {
            (_, 0) => {}
            (all, some) if all == some => {
                return Err(line.error(format!("the dump holds only the list of the {hint}")));
            }
            (_, some) => output::warn(&format!("{some} of the keys seem to be those of {hint}")),
        }
        Ok(())
    }
}

/// Whether `value` looks like LMDB's record of a tree: flags and depth, three counts of pages, the
/// number of entries, and the root.
fn describes_a_database(value: &[u8]) -> bool {
    let (words, rest) = value.as_chunks();
    let (&[head, _, leaves, _, entries, root], []) = (words, rest) else { return false };
    let [leaves, entries, root] = [leaves, entries, root].map(u64::from_le_bytes);
    match head {
        [0, 0, 0, 0, _, 0, 0, 0] => (leaves, entries, root) == (0, 0, u64::MAX),
        [0, 0, 0, 0, _, 0, 1..32, 0] => {
            (1..=entries).contains(&leaves) && (2..1 << 40).contains(&root)
        }
        _ => false,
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
