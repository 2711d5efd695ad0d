//! Finds each request's handler.

mod batch;
mod changes;
mod expiries;
mod keys;
mod rows;
mod spelling;
mod tables;

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use neap::ErrorKind;
use neap_replication::Report;
use neap_server::{
    App, Query, Refusal, Request, Response, Result, StatusCode, TEXT, blocking, json, respond,
};
use percent_encoding::percent_decode_str;

use crate::Service;

static OPENAPI: LazyLock<serde_json::Value> = LazyLock::new(|| {
    serde_saphyr::from_str(include_str!("../../../../docs/openapi.yaml")).expect("a test reads it")
});

pub const READS: &str = "GET, HEAD";

impl App for Service {
    async fn answer(self: &Arc<Self>, request: Request) -> Result<Response> {
        let uri = request.head.uri.clone();
        self.route(uri.path(), request).await.map_err(Refusal::into_json)
    }
}

impl Service {
    pub(crate) async fn route(self: &Arc<Self>, path: &str, request: Request) -> Result<Response> {
        // A key is any bytes, with slashes too.
        if let ["", "spaces", space, "keys", key] = path.splitn(5, '/').collect::<Vec<_>>()[..] {
            let key = percent_decode_str(key).collect();
            return keys::one(self, name(space)?.into(), key, request).await;
        }
        // BingoDB takes a final slash. Elsewhere it may stand where a key was meant to be.
        let path = if path.starts_with("/spaces/") { path } else { path.trim_end_matches('/') };
        let names = path.split('/').skip(1).map(name);
        let names = names.collect::<Result<Vec<_>>>()?;
        let names: Vec<_> = names.iter().map(|name| &**name).collect();
        if matches!(names[..], [] | ["tables", ..] | ["metrics"])
            && self.tables.may_be_stale(names.get(1).copied())
        {
            let service = self.clone();
            blocking(move || service.tables.refresh().map_err(refusal)).await?;
        }
        match names[..] {
            [] | ["tables"] => request.allow(READS).and_then(|()| tables::list(self)),
            ["tables", table, ref rest @ ..] => {
                // BingoDB has one status for whatever the client got wrong.
                self.route_table(table, rest, request).await.map_err(|refusal| {
                    match refusal.status() {
                        StatusCode::BAD_REQUEST => {
                            refusal.with_status(StatusCode::UNPROCESSABLE_ENTITY)
                        }
                        _ => refusal,
                    }
                })
            }
            ["spaces"] => keys::spaces(self, request).await,
            ["spaces", space] => keys::drop_space(self, space.into(), request).await,
            ["spaces", space, "keys"] => keys::scan(self, space.into(), request).await,
            ["batch"] => batch::commit(self, request).await,
            ["changes"] => changes::follow(self, request).await,
            ["consumers"] => request.allow(READS).and_then(|()| positions(self.db.consumers())),
            ["consumers", consumer] => changes::consumer(self, consumer.into(), request).await,
            ["replication"] => {
                request.allow(READS)?;
                json(&Report::of(&self.db, &request.base_url()).map_err(refusal)?)
            }
            ["ping"] => request.allow(READS).map(|()| respond(TEXT, b"pong".to_vec())),
            ["version"] => {
                request.allow(READS)?;
                json(&serde_json::json!({ "version": env!("CARGO_PKG_VERSION") }))
            }
            ["metrics"] => request.allow(READS).and_then(|()| request.metrics().page()),
            ["openapi.json"] => request.allow(READS).and_then(|()| json(&*OPENAPI)),
            _ => Err(no_route()),
        }
    }

    async fn route_table(
        self: &Arc<Self>,
        name: &str,
        rest: &[&str],
        request: Request,
    ) -> Result<Response> {
        let table = || self.tables.get(name).ok_or_else(|| Refusal::bad("table not found"));
        match *rest {
            [] => rows::one(self, table()?, request).await,
            ["batch"] => rows::upsert_many(self, table()?, request).await,
            ["scan"] => rows::scan(self, table()?, None, request).await,
            ["indices", index] => rows::first(self, table()?, index.into(), request).await,
            ["indices", index, "scan"] => {
                rows::scan(self, table()?, Some(index.into()), request).await
            }
            ["info"] => request.allow(READS).and_then(|()| tables::info(&table()?)),
            ["definition"] => tables::definition(self, name.into(), table(), request).await,
            ["events"] => expiries::follow(table()?, request).await,
            ["subscribers"] => {
                request.allow(READS).and_then(|()| positions(table()?.subscribers()))
            }
            ["subscribers", name] => expiries::subscriber(table()?, name.into(), request).await,
            _ => Err(no_route()),
        }
    }
}

fn no_route() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "there is no such route; see /openapi.json")
}

fn name(encoded: &str) -> Result<Cow<'_, str>> {
    percent_decode_str(encoded).decode_utf8().map_err(|_| Refusal::bad("a name is not UTF-8"))
}

fn positions(named: neap::Result<Vec<(String, u64)>>) -> Result<Response> {
    json(&std::collections::BTreeMap::from_iter(named.map_err(refusal)?))
}

fn no_content() -> Response {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::NO_CONTENT;
    response
}

/// A parameter that must be UTF-8.
fn text(query: &Query, name: &str) -> Result<Option<String>> {
    query.get(name).map(|bytes| utf8(name, bytes).map(String::from)).transpose()
}

fn utf8<'a>(what: &str, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|cause| Refusal::bad(format!("{what} is not UTF-8: {cause}")))
}

/// A body of JSON, which a Windows tool may have begun with a byte order mark.
fn json_text(body: &[u8]) -> Result<&str> {
    Ok(utf8("the body", body)?.trim_start_matches('\u{FEFF}'))
}

fn number(query: &Query, name: &str) -> Result<Option<u64>> {
    let number = query.text(name).map(|text| text.parse()).transpose();
    number.map_err(|_| Refusal::bad(format!("{name} must be a whole number")))
}

fn switch(query: &Query, name: &str, default: bool) -> Result<bool> {
    match query.text(name).map(|text| text.to_ascii_lowercase()).as_deref() {
        None | Some("") => Ok(default),
        Some("1" | "t" | "true") => Ok(true),
        Some("0" | "f" | "false") => Ok(false),
        Some(_) => Err(Refusal::bad(format!("{name} must be true or false"))),
    }
}

pub fn refusal(error: neap::Error) -> Refusal {
    let status = match error.kind() {
        ErrorKind::InvalidArgument => StatusCode::BAD_REQUEST,
        ErrorKind::NotFound | ErrorKind::SpaceDropped => StatusCode::NOT_FOUND,
        ErrorKind::Conflict => StatusCode::CONFLICT,
        ErrorKind::ReadOnly => StatusCode::FORBIDDEN,
        ErrorKind::FellBehind => StatusCode::GONE,
        ErrorKind::NoSpace => StatusCode::INSUFFICIENT_STORAGE,
        ErrorKind::OutcomeUnknown => StatusCode::GATEWAY_TIMEOUT,
        ErrorKind::Closed => StatusCode::SERVICE_UNAVAILABLE,
        _ => return Refusal::internal(error),
    };
    Refusal::new(status, error)
}

/// As `refusal`, where 404 would mean that there is no such route.
fn table_refusal(error: neap::Error) -> Refusal {
    match error.kind() {
        ErrorKind::SpaceDropped => Refusal::bad("table not found"),
        ErrorKind::NotFound => Refusal::bad(error),
        _ => refusal(error),
    }
}
