//! What a table is declared to be.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, limits};

/// A table's typed fields, keys and sub-indices. As text it is JSON, with names in camel case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Definition {
    /// The fields whose type is checked. Every key is among them, and others hold any JSON.
    pub fields: BTreeMap<String, FieldType>,
    /// The field that groups rows.
    pub hash_key: String,
    /// The field that orders a group's rows. Without one, the hash key alone names a row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sort_key: Option<String>,
    /// The integer field that says when a row expires, in milliseconds since the Unix epoch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expire_key: Option<String>,
    /// Whether every row must have that field. One without it never expires.
    #[serde(default)]
    pub expire_key_required: bool,
    /// Further ways to find rows, by their names.
    #[serde(default)]
    pub sub_indices: BTreeMap<String, IndexKeys>,
    /// How long an expiry is kept even though no subscriber waits for it. The default is a day.
    #[serde(default = "a_day", rename = "eventTtl")]
    pub event_ttl_ms: u64,
}

/// The type of a declared field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FieldType {
    /// Text, ordered by its bytes.
    String,
    /// A signed 64-bit integer. It may be given as a decimal string, and is stored as a number.
    Integer,
}

/// The keys of a sub-index, which holds every row that has its hash key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct IndexKeys {
    /// The field that groups rows.
    pub hash_key: String,
    /// The field that orders a group's rows, those without it first. The table's keys break ties.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sort_key: Option<String>,
}

fn a_day() -> u64 {
    24 * 60 * 60 * 1000
}

impl Definition {
    /// A table with these `fields`, no sort key, no expiry and no sub-index.
    pub fn new(fields: BTreeMap<String, FieldType>, hash_key: impl Into<String>) -> Self {
        Self {
            fields,
            hash_key: hash_key.into(),
            sort_key: None,
            expire_key: None,
            expire_key_required: false,
            sub_indices: BTreeMap::new(),
            event_ttl_ms: a_day(),
        }
    }

    /// Refuses a definition that no table could have.
    pub fn check(&self) -> Result<()> {
        let declared = |role: &str, field: &String| {
            let absent = || Error::invalid(format!("{role} {field:?} is not among the fields"));
            self.fields.get(field).ok_or_else(absent)
        };
        for (role, field) in self.own_keys() {
            field.map(|field| declared(role, field)).transpose()?;
        }
        match &self.expire_key {
            Some(field) if self.fields[field] != FieldType::Integer => {
                return Err(Error::invalid(format!("expireKey {field:?} must be an integer")));
            }
            None if self.expire_key_required => {
                return Err(Error::invalid("expireKeyRequired needs an expireKey"));
            }
            _ => {}
        }
        let count = self.sub_indices.len();
        limits::check("the number of sub-indices", count, limits::MAX_SUB_INDICES)?;
        self.sub_indices.iter().try_for_each(|(name, keys)| {
            check_name("an index", name)?;
            let role = format!("in the index {name:?}, the key");
            let mut fields = keys.sort_key.iter().chain([&keys.hash_key]);
            fields.try_for_each(|field| declared(&role, field).map(drop))
        })
    }

    fn own_keys(&self) -> [(&str, Option<&String>); 3] {
        [
            ("hashKey", Some(&self.hash_key)),
            ("sortKey", self.sort_key.as_ref()),
            ("expireKey", self.expire_key.as_ref()),
        ]
    }

    /// The differences from `self` to `new` that stored rows and index entries cannot follow.
    pub(super) fn conflicts_with(&self, new: &Self) -> Vec<String> {
        fn differ<T: PartialEq + Serialize>(what: &str, old: T, new: T) -> Option<String> {
            let show = |value| serde_json::to_string(value).unwrap_or_default();
            (old != new).then(|| format!("{what} is {}, not {}", show(&old), show(&new)))
        }
        let keys = self.own_keys().into_iter().zip(new.own_keys());
        let keys = keys.filter_map(|((role, old), (_, new))| differ(role, old, new));
        let types = self.fields.iter().filter_map(|(name, old)| {
            differ(&format!("the field {name:?}"), old, new.fields.get(name)?)
        });
        let indices = self.sub_indices.iter().filter_map(|(name, old)| {
            differ(&format!("the index {name:?}"), old, new.sub_indices.get(name)?)
        });
        keys.chain(types).chain(indices).collect()
    }
}

/// Names become parts of spaces' names and of URLs.
pub(super) fn check_name(of: &str, name: &str) -> Result<()> {
    limits::check(
        &format!("the length of the name of {of}"),
        name.len(),
        limits::MAX_TABLE_NAME_BYTES,
    )?;
    if name.is_empty() || name.contains(|letter: char| letter == '/' || letter.is_control()) {
        let rule = "must not be empty, or hold a slash or a control character";
        return Err(Error::invalid(format!("the name of {of}, {name:?}, {rule}")));
    }
    Ok(())
}

impl FromStr for Definition {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let definition: Self = serde_json::from_str(text)
            .map_err(|cause| Error::invalid(format!("the definition is not valid: {cause}")))?;
        definition.check().map(|()| definition)
    }
}

impl fmt::Display for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}
