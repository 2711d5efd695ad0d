//! The spaces that hold a table of some definition, and what is in them. See `docs/format.md`.

use super::document::Document;
use super::key::{self, Field};
use super::{Definition, Key, SPACE_PREFIX};
use crate::{Db, Error, ErrorKind, Result, Space, SpaceOptions, View};

// Keys in the table's own space. A number that is absent is zero.
pub const DEFINITION: &str = "definition";
pub const ROW_COUNT: &str = "count";
pub const FIRST_EVENT: &str = "first-event";
pub const LAST_EVENT: &str = "last-event";
pub const LAST_TRIMMED: &str = "last-trimmed";
pub const SUBSCRIBER: &str = "subscriber/";

/// The deadline of a row that has none.
pub const NEVER: i64 = i64::MAX;

pub struct Layout {
    pub definition: Definition,
    pub keys: KeyFields,
    pub own: Space,
    /// From a row's keys to its deadline and its document.
    pub rows: Space,
    /// Each is a deadline and a row's keys.
    pub deadlines: Space,
    /// Bundles of expired documents.
    pub events: Space,
    pub indices: Vec<Index>,
}

pub struct Index {
    pub name: String,
    pub keys: KeyFields,
    /// Each is the index's keys and a row's keys.
    pub entries: Space,
    pub count_key: String,
}

pub struct KeyFields {
    pub hash: Field,
    pub sort: Option<Field>,
}

pub fn own_space_name(table: &str) -> String {
    format!("{SPACE_PREFIX}{table}")
}

/// The spaces of `table` whose names go on with `part`.
pub fn spaces_of(db: &Db, table: &str, part: &str) -> Result<Vec<String>> {
    let start = format!("{SPACE_PREFIX}{table}/{part}");
    Ok(db.space_names()?.into_iter().filter(|name| name.starts_with(&start)).collect())
}

/// The stored definition of `table`, if there is such a table.
pub fn stored_definition(db: &Db, table: &str) -> Result<Option<Definition>> {
    match db.space_with(&own_space_name(table), SpaceOptions::new().create(false)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        own => definition_in(&own?),
    }
}

/// The definition in a table's `own` space, unless the table has been dropped.
pub fn definition_in(own: &Space) -> Result<Option<Definition>> {
    let json = match own.get(DEFINITION) {
        Err(error) if error.kind() == ErrorKind::SpaceDropped => None,
        json => json?,
    };
    let parse = |json: Vec<u8>| String::from_utf8_lossy(&json).parse().map_err(damaged);
    json.map(parse).transpose()
}

impl Layout {
    /// `definition` must have been checked. Spaces that are missing are made.
    pub fn open(db: &Db, table: &str, definition: Definition) -> Result<Self> {
        let space = |part: &str| db.space(&(own_space_name(table) + part));
        let field = |name: &String| Field { name: name.clone(), kind: definition.fields[name] };
        let keys = |hash, sort: &Option<_>| KeyFields {
            hash: field(hash),
            sort: sort.as_ref().map(field),
        };
        let indices = definition.sub_indices.iter().map(|(name, index)| {
            Ok(Index {
                name: name.clone(),
                keys: keys(&index.hash_key, &index.sort_key),
                entries: space(&format!("/index/{name}"))?,
                count_key: format!("{ROW_COUNT}/{name}"),
            })
        });
        Ok(Self {
            keys: keys(&definition.hash_key, &definition.sort_key),
            own: space("")?,
            rows: space("/rows")?,
            deadlines: space("/deadlines")?,
            events: space("/events")?,
            indices: indices.collect::<Result<_>>()?,
            definition,
        })
    }

    /// False once one has been removed, even if another of its name has come.
    pub fn has_its_indices(&self) -> bool {
        self.indices.iter().all(|index| index.entries.options().is_ok())
    }

    pub fn index(&self, name: &str) -> Result<&Index> {
        let absent = || Error::invalid(format!("the table has no index called {name:?}"));
        self.indices.iter().find(|index| index.name == name).ok_or_else(absent)
    }

    pub fn number(&self, key: &str) -> Result<u64> {
        Ok(number(&self.own, key)?.unwrap_or(0))
    }

    pub fn row_key(&self, hash: Key<'_>, sort: Key<'_>) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(64);
        for (field, key) in [(Some(&self.keys.hash), hash), (self.keys.sort.as_ref(), sort)] {
            if let Some(field) = field.filter(|_| key == Key::Missing) {
                return Err(Error::invalid(format!("the key {:?} is missing", field.name)));
            }
            key::encode(field, key, &mut bytes)?;
        }
        Ok(bytes)
    }

    pub fn deadline(&self, document: &Document<'_>) -> Result<i64> {
        let Some(name) = &self.definition.expire_key else { return Ok(NEVER) };
        match document.key(name, super::FieldType::Integer)? {
            Key::Integer(deadline) => Ok(deadline),
            _ if self.definition.expire_key_required => {
                Err(Error::invalid(format!("the expire key {name:?} is missing")))
            }
            _ => Ok(NEVER),
        }
    }
}

impl KeyFields {
    pub fn of<'a>(&self, document: &'a Document<'_>) -> Result<(Key<'a>, Key<'a>)> {
        let key = |field: &Field| document.key(&field.name, field.kind);
        Ok((key(&self.hash)?, self.sort.as_ref().map_or(Ok(Key::Missing), key)?))
    }
}

impl Index {
    /// The entry for a row, if it belongs in this index.
    pub fn entry(&self, row_key: &[u8], document: &Document<'_>) -> Result<Option<Vec<u8>>> {
        let (hash, sort) = self.keys.of(document)?;
        if hash == Key::Missing {
            return Ok(None);
        }
        let mut entry = Vec::with_capacity(64 + row_key.len());
        key::encode(Some(&self.keys.hash), hash, &mut entry)?;
        key::encode(self.keys.sort.as_ref(), sort, &mut entry)?;
        entry.extend_from_slice(row_key);
        Ok(Some(entry))
    }
}

pub fn number(own: &View, key: &str) -> Result<Option<u64>> {
    let bytes = own.get_with(key, |bytes| bytes.try_into().map_err(damaged))?;
    Ok(bytes.transpose()?.map(u64::from_le_bytes))
}

/// A time and the bytes that go with it, as a row, a deadline's entry or a bundle has them.
pub fn stamp(time: i64, bytes: &[u8]) -> Vec<u8> {
    [&key::encode_integer(time), bytes].concat()
}

pub fn unstamp(stamped: &[u8]) -> Result<(i64, &[u8])> {
    let time = key::decode_integer(stamped).ok_or_else(|| damaged("a time is missing"))?;
    Ok((time, &stamped[size_of::<i64>()..]))
}

/// The time and the text of a row or a bundle.
pub fn stamped_json(stamped: &[u8]) -> Result<(i64, &str)> {
    let (time, json) = unstamp(stamped)?;
    Ok((time, str::from_utf8(json).map_err(damaged)?))
}

/// For bytes that passed the engine's checks, but that no table wrote.
#[cold]
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Corrupt, format!("a table's space holds what no table wrote: {cause}"))
}
