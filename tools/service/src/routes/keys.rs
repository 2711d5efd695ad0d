//! Plain key spaces.

use std::sync::Arc;
use std::time::Duration;

use neap::limits::{MAX_KEY_BYTES, MAX_SPACE_NAME_BYTES};
use neap::table::SPACE_PREFIX;
use neap::{Db, KeyRange, Space, SpaceOptions};
use neap_server::{
    Body, Method, Query, Refusal, Request, Response, Result, StatusCode, blocking, json, respond,
};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde_json::json;

use super::spelling::{Object, spell};
use super::{READS, no_content, number, refusal, switch};
use crate::Service;
use crate::puts::Put;

const DEFAULT_LIMIT: usize = 100;
/// A page ends once its keys and values are this long.
const PAGE_BYTES: usize = 16 << 20;

pub async fn spaces(service: &Arc<Service>, request: Request) -> Result<Response> {
    request.allow(READS)?;
    let db = service.db.clone();
    let mut names = blocking(move || db.space_names().map_err(refusal)).await?;
    names.retain(|name| !name.starts_with(SPACE_PREFIX));
    json(&json!({ "spaces": names }))
}

pub async fn drop_space(
    service: &Arc<Service>,
    name: String,
    request: Request,
) -> Result<Response> {
    request.allow("DELETE")?;
    check_name(&name).map_err(Refusal::bad)?;
    let db = service.db.clone();
    blocking(move || db.drop_space(&name).map(|()| no_content()).map_err(refusal)).await
}

pub async fn one(
    service: &Service,
    space: String,
    key: Vec<u8>,
    mut request: Request,
) -> Result<Response> {
    request.allow("GET, HEAD, PUT, DELETE")?;
    check_name(&space).and_then(|()| check_key(&key)).map_err(Refusal::bad)?;
    let (db, ttl_ms) = (service.db.clone(), number(&request.query().only(&["ttl"])?, "ttl")?);
    match request.head.method {
        Method::PUT => {
            let (value, ttl) = (request.body().await?, ttl_ms.map(Duration::from_millis));
            let outcome = service.puts.submit(&db, Put { space, key, value, ttl });
            outcome.await.map_err(Refusal::internal)?.map_err(refusal)?;
            Ok(no_content())
        }
        Method::DELETE => {
            blocking(move || existing(&db, &space)?.delete(key).map_err(refusal)).await?;
            Ok(no_content())
        }
        _ => {
            let value = blocking(move || existing(&db, &space)?.get_pinned(key).map_err(refusal));
            let absent = || Refusal::new(StatusCode::NOT_FOUND, "there is no such key");
            Ok(respond("application/octet-stream", Body::lent(value.await?.ok_or_else(absent)?)))
        }
    }
}

pub async fn scan(service: &Arc<Service>, space: String, request: Request) -> Result<Response> {
    request.allow(READS)?;
    check_name(&space).map_err(Refusal::bad)?;
    let query = request.query().only(&["prefix", "from", "to", "limit", "reverse", "keysOnly"])?;
    let (reverse, keys_only) =
        (switch(&query, "reverse", false)?, switch(&query, "keysOnly", false)?);
    let (db, limit, path) =
        (service.db.clone(), query.limit(DEFAULT_LIMIT)?, request.head.uri.path().to_owned());
    blocking(move || {
        let mut range = range(&query);
        let iter = existing(&db, &space)?.iter(range.clone()).map_err(refusal)?;
        let iter = if reverse { iter.reverse() } else { iter };
        let mut iter = if keys_only { iter.keys_only() } else { iter };
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while let Some((key, value)) = iter.next().map_err(refusal)? {
            if entries.len() == limit || bytes >= PAGE_BYTES {
                if reverse {
                    range.upper = Some([key, &[0]].concat())
                } else {
                    range.lower = key.into()
                }
                let escape = |bytes| percent_encode(bytes, NON_ALPHANUMERIC);
                let to = range
                    .upper
                    .as_ref()
                    .map(|upper| format!("&to={}", escape(upper)))
                    .unwrap_or_default();
                let rest = format!("limit={limit}&reverse={reverse}&keysOnly={keys_only}");
                let next = format!("{path}?from={}{to}&{rest}", escape(&range.lower));
                return json(&json!({ "entries": entries, "next": next }));
            }
            let mut entry = Object::new();
            spell(&mut entry, "key", key);
            if !keys_only {
                spell(&mut entry, "value", value);
            }
            bytes += key.len() + value.len();
            entries.push(entry);
        }
        json(&json!({ "entries": entries }))
    })
    .await
}

/// The keys that have the prefix and lie within the bounds.
fn range(query: &Query) -> KeyRange {
    let KeyRange { lower, upper } = KeyRange::prefix(query.get("prefix").unwrap_or_default());
    let to = query.get("to").filter(|to| !to.is_empty()).map(Vec::from);
    let lower = lower.max(query.get("from").unwrap_or_default().into());
    KeyRange { lower, upper: upper.into_iter().chain(to).min() }
}

pub fn existing(db: &Db, name: &str) -> Result<Space> {
    db.space_with(name, SpaceOptions::new().create(false)).map_err(refusal)
}

// These come before a space is made, so that a refused write leaves none behind.

pub fn check_name(space: &str) -> Result<(), String> {
    if space.starts_with(SPACE_PREFIX) {
        return Err(format!("spaces whose names start with {SPACE_PREFIX:?} belong to tables"));
    } else if !(1..=MAX_SPACE_NAME_BYTES).contains(&space.len()) || space.contains('\0') {
        return Err(format!("a space's name has 1 to {MAX_SPACE_NAME_BYTES} bytes, and no NUL"));
    }
    Ok(())
}

pub fn check_key(key: &[u8]) -> Result<(), String> {
    if key.len() > MAX_KEY_BYTES {
        return Err(format!("a key is past the limit of {MAX_KEY_BYTES} bytes"));
    }
    Ok(())
}
