//! Rows, as BingoDB serves them.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use neap::table::{Definition, FieldType, IndexKeys, Key, Scan, Table, Upserted};
use neap_server::{JSON, Method, Query, Refusal, Request, Response, Result, blocking, respond};
use serde_json::value::RawValue;

use super::{READS, json_text, switch, table_refusal, text, utf8};
use crate::Service;

const DEFAULT_LIMIT: usize = 20;

pub async fn one(service: &Service, table: Table, mut request: Request) -> Result<Response> {
    request.allow("GET, HEAD, PUT, DELETE")?;
    if request.head.method == Method::PUT {
        service.calls.put.fetch_add(1, Relaxed);
        let body = request.body().await?;
        let _gate = service.tables.gate(table.name()).read_owned().await;
        let upserted = blocking(move || table.upsert(json_text(&body)?).map_err(table_refusal));
        return Ok(reply(describe(&upserted.await?)));
    }
    let query = request.query();
    let (hash, mut sort) = (hash(&query)?, text(&query, "sort")?);
    if sort.as_deref().is_none_or(str::is_empty) {
        match table.definition().map_err(table_refusal)?.sort_key {
            Some(_) if sort.is_none() => return Err(Refusal::bad("the parameter sort is missing")),
            Some(_) => {}
            None => sort = None,
        }
    }
    found(if request.head.method == Method::DELETE {
        service.calls.remove.fetch_add(1, Relaxed);
        let _gate = service.tables.gate(table.name()).read_owned().await;
        blocking(move || table.delete(hash, sort).map_err(table_refusal)).await?
    } else {
        service.calls.get.fetch_add(1, Relaxed);
        // One lookup waits for the disk less than a change of threads would take.
        table.get(hash, sort).map_err(table_refusal)?
    })
}

pub async fn upsert_many(
    service: &Service,
    table: Table,
    mut request: Request,
) -> Result<Response> {
    request.allow("POST")?;
    let body = request.body().await?;
    let _gate = service.tables.gate(table.name()).read_owned().await;
    let all = blocking(move || table.upsert_many(json_text(&body)?).map_err(table_refusal)).await?;
    service.calls.put.fetch_add(all.len() as u64, Relaxed);
    Ok(reply(format!("[{}]", all.iter().map(describe).collect::<Vec<_>>().join(","))))
}

/// The first match in an index.
pub async fn first(
    service: &Service,
    table: Table,
    index: String,
    request: Request,
) -> Result<Response> {
    request.allow(READS)?;
    service.calls.get.fetch_add(1, Relaxed);
    let query = request.query();
    blocking(move || {
        let definition = table.definition().map_err(table_refusal)?;
        let is_string = is_string(&definition, &index_keys(&definition, &index)?.sort_key);
        let sort = text(&query, "sort")?.filter(|sort| is_string || !sort.is_empty());
        let scan = Scan::new().index(&*index).hash(hash(&query)?).sort(sort).limit(1);
        found(table.scan(&scan).map_err(table_refusal)?.documents.get(0).map(String::from))
    })
    .await
}

pub async fn scan(
    service: &Service,
    table: Table,
    index: Option<String>,
    request: Request,
) -> Result<Response> {
    request.allow(READS)?;
    service.calls.scan.fetch_add(1, Relaxed);
    let query = request.query();
    blocking(move || {
        let is_blank = query.get("limit") == Some(b"");
        let limit = if is_blank { DEFAULT_LIMIT } else { query.limit(DEFAULT_LIMIT)? };
        let since = since(&table, index.as_deref(), &query)?;
        let scan = Scan::new().index(index.as_deref()).hash(hash(&query)?).limit(limit);
        let scan = since.into_iter().fold(scan, Scan::since);
        let page = table
            .scan(&scan.backward(switch(&query, "backward", false)?))
            .map_err(table_refusal)?;

        let values = page.documents.iter().collect::<Vec<_>>().join(",");
        let next = page.next.map(|cursor| match &cursor.keys()[..] {
            [only] => serde_json::json!(only),
            several => serde_json::json!(several),
        });
        let next = next.map(|next| format!(r#","next":{next}"#)).unwrap_or_default();
        Ok(reply(format!(r#"{{"values":[{values}]{next}}}"#)))
    })
    .await
}

/// The keys of the `since` parameters. Clients send the `null` of a cursor back as nothing, as the
/// word, or not at all.
fn since<'a>(table: &Table, index: Option<&str>, query: &'a Query) -> Result<Vec<Key<'a>>> {
    let definition = table.definition().map_err(table_refusal)?;
    let index = index.map(|name| index_keys(&definition, name)).transpose()?;
    let sort_field = index.map_or(&definition.sort_key, |keys| &keys.sort_key);
    let keys = query.all("since").map(|bytes| utf8("since", bytes).map(Key::from));
    let mut keys = keys.collect::<Result<Vec<_>>>()?;
    let is_blank =
        |key: &Key<'_>| matches!(key, Key::String(text) if text.is_empty() || text == "null");
    let has_sort_key = definition.sort_key.is_some();
    if !has_sort_key && keys.len() == 3 && is_blank(&keys[2]) {
        keys.pop();
    }
    match &keys[..] {
        [only] if is_blank(only) && !is_string(&definition, sort_field) => keys.clear(),
        // It is no start at all, unless it can be the cursor of a row.
        [Key::String(text)] if text.is_empty() && !has_blank_row(index, table, query)? => {
            keys.clear()
        }
        [_, _] if index.is_some() && has_sort_key => keys.insert(0, Key::Missing),
        [_] if index.is_some() && !has_sort_key && sort_field.is_none() => {
            keys.insert(0, Key::Missing)
        }
        [first @ Key::String(text), hash, sort @ ..] if index.is_some() && is_blank(first) => {
            // It is a string after all if the row that the cursor names has that very string. If
            // the row is gone, it is whichever skips no others.
            let row = table.get(hash.clone(), sort.first().cloned()).map_err(table_refusal)?;
            let row = row.and_then(|json| {
                serde_json::from_str::<HashMap<String, Box<RawValue>>>(&json).ok()
            });
            let has_it = |(row, field): (HashMap<_, Box<RawValue>>, _)| {
                row.get(field)
                    .is_some_and(|value| value.get().strip_circumfix('"', '"') == Some(text))
            };
            let is_backward = switch(query, "backward", false)?;
            if !is_string(&definition, sort_field)
                || !row.zip(sort_field.as_ref()).map_or(is_backward, has_it)
            {
                keys[0] = Key::Missing;
            }
        }
        _ => {}
    }
    Ok(keys)
}

/// Whether a scan of the table itself has a row whose sort key is the empty string.
fn has_blank_row(index: Option<&IndexKeys>, table: &Table, query: &Query) -> Result<bool> {
    Ok(index.is_none() && table.get(hash(query)?, "").map_err(table_refusal)?.is_some())
}

fn is_string(definition: &Definition, field: &Option<String>) -> bool {
    field.as_ref().is_some_and(|field| definition.fields[field] == FieldType::String)
}

fn index_keys<'a>(definition: &'a Definition, index: &str) -> Result<&'a IndexKeys> {
    definition.sub_indices.get(index).ok_or_else(|| Refusal::bad("index not found"))
}

fn hash(query: &Query) -> Result<String> {
    text(query, "hash")?.ok_or_else(|| Refusal::bad("the parameter hash is missing"))
}

fn describe(Upserted { old, new }: &Upserted) -> String {
    let (replaced, old) = (old.is_some(), old.as_deref().unwrap_or("null"));
    format!(r#"{{"old":{old},"new":{new},"replaced":{replaced}}}"#)
}

fn found(document: Option<String>) -> Result<Response> {
    document.map(reply).ok_or_else(|| Refusal::bad("document not found"))
}

fn reply(json: String) -> Response {
    respond(JSON, (json + "\n").into_bytes())
}
