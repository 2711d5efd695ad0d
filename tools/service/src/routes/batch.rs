//! Changes to plain spaces that are committed together.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use neap::{Batch, Db, ErrorKind, Expiry, KeyRange, Space, SpaceOptions};
use neap_server::{MAX_PAGE_ITEMS, Refusal, Request, Response, Result, StatusCode, blocking, json};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::keys::{check_key, check_name};
use super::{json_text, refusal, spelling};
use crate::Service;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    op: String,
    space: String,
    key: Option<String>,
    key_base64: Option<String>,
    value: Option<String>,
    value_base64: Option<String>,
    from: Option<String>,
    from_base64: Option<String>,
    to: Option<String>,
    to_base64: Option<String>,
    ttl: Option<u64>,
}

enum Change {
    Put(Vec<u8>, Vec<u8>, Option<Duration>),
    Delete(Vec<u8>),
    DeleteRange(KeyRange),
    Require(Vec<u8>, Option<Vec<u8>>),
}

pub async fn commit(service: &Service, mut request: Request) -> Result<Response> {
    request.allow("POST")?;
    let (db, body) = (service.db.clone(), request.body().await?);
    let sequence = blocking(move || apply(&db, parse(json_text(&body)?)?)).await?;
    json(&serde_json::json!({ "sequence": sequence }))
}

fn parse(text: &str) -> Result<Vec<(String, Change)>> {
    let bad = |cause| Refusal::bad(format!("bad JSON: {cause}"));
    if serde_json::from_str::<Vec<IgnoredAny>>(text).map_err(bad)?.len() > MAX_PAGE_ITEMS {
        return Err(Refusal::bad(format!("a batch has at most {MAX_PAGE_ITEMS} changes")));
    }
    let written = serde_json::from_str::<Vec<Written>>(text).map_err(bad)?.into_iter().zip(1..);
    let refuse = |place, cause| Refusal::bad(format!("change {place}: {cause}"));
    written.map(|(one, place)| one.check().map_err(|cause| refuse(place, cause))).collect()
}

impl Written {
    fn check(self) -> Result<(String, Change), String> {
        let key = spelling::read("key", self.key, self.key_base64)?;
        let value = spelling::read("value", self.value, self.value_base64)?;
        let from = spelling::read("from", self.from, self.from_base64)?;
        let to = spelling::read("to", self.to, self.to_base64)?;
        check_name(&self.space)?;
        [&key, &from, &to].into_iter().flatten().try_for_each(|key| check_key(key))?;
        let change = match (&*self.op, key, value, self.ttl, from, to) {
            ("put", Some(key), Some(value), ttl, None, None) => {
                Change::Put(key, value, ttl.map(Duration::from_millis))
            }
            ("delete", Some(key), None, None, None, None) => Change::Delete(key),
            ("require", Some(key), value, None, None, None) => Change::Require(key, value),
            // Both, so that a field which is forgotten cannot empty a space.
            ("deleteRange", None, None, None, Some(lower), upper @ Some(_)) => {
                Change::DeleteRange(KeyRange { lower, upper })
            }
            ("put", ..) => Err("a put has a key, a value and perhaps a ttl")?,
            ("delete", ..) => Err("a delete has a key alone")?,
            ("require", ..) => Err("a require has a key and perhaps a value")?,
            ("deleteRange", ..) => Err("a deleteRange has from and to")?,
            _ => Err("op must be put, delete, deleteRange or require")?,
        };
        Ok((self.space, change))
    }
}

/// A space that is missing counts as empty, and a delete does not make it.
fn apply(db: &Db, changes: Vec<(String, Change)>) -> Result<u64> {
    let mut spaces = HashMap::<_, Option<Space>>::new();
    for (name, change) in &changes {
        let space = match spaces.entry(name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                new.insert(match db.space_with(name, SpaceOptions::new().create(false)) {
                    Err(error) if error.kind() == ErrorKind::NotFound => None,
                    space => Some(space.map_err(refusal)?),
                })
            }
        };
        if let (None, Change::Require(_, Some(_))) = (space, change) {
            let message = format!("a key is required in the space {name:?}, which is not there");
            return Err(Refusal::new(StatusCode::CONFLICT, message));
        }
    }
    let mut commit = || {
        // A condition needs a space to be checked in, even if it is that a key is absent.
        for (name, _) in
            changes.iter().filter(|it| matches!(it.1, Change::Put(..) | Change::Require(..)))
        {
            if spaces[name].is_none() {
                spaces.insert(name, Some(db.space(name)?));
            }
        }
        let mut batch = Batch::new();
        for (name, change) in &changes {
            spaces[name].iter().try_for_each(|space| change.add_to(&mut batch, space))?;
        }
        db.commit(&batch)
    };
    commit().map_err(refusal)
}

impl Change {
    fn add_to(&self, batch: &mut Batch, space: &Space) -> neap::Result<()> {
        match self {
            Self::Put(key, value, None) => batch.put(space, key, value),
            Self::Put(key, value, Some(ttl)) => {
                batch.put_expiring(space, key, value, Expiry::After(*ttl))
            }
            Self::Delete(key) => batch.delete(space, key),
            Self::DeleteRange(range) => batch.delete_range(space, range.clone()),
            Self::Require(key, Some(value)) => batch.require(space, key, value),
            Self::Require(key, None) => batch.require_absent(space, key),
        }
    }
}
