//! Serves many keys or documents at once: a range of them, or those that the client names.

use std::borrow::Cow;
use std::iter;
use std::sync::Arc;

use neap::{KeyRange, limits};
use neap_server::{
    Body, MAX_PAGE_ITEMS, Query, Refusal, Request, Response, Result, TEXT, blocking, header, json,
    respond,
};
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde_json::json;

use super::FileServer;
use crate::cluster::Page;
use crate::index::Place;
use crate::records::Layout;

const DEFAULT_LIMIT: usize = 100;
/// A page ends early once its keys have this much.
const PAGE_KEY_BYTES: usize = 4 << 20;
const JSON_LINES: &str = "application/x-ndjson";

impl FileServer {
    pub(super) async fn list(
        self: &Arc<Self>,
        request: Request,
        with_documents: bool,
    ) -> Result<Response> {
        let query = request.query().only(&["prefix", "from", "to", "limit"])?;
        let (range, limit, server) = (range_of(&query)?, query.limit(DEFAULT_LIMIT)?, self.clone());
        blocking(move || {
            server.catalog.check()?;
            let upper = range.upper.clone();
            let (keys, documents, next) = if server.catalog.cluster.is_some() {
                let Page { lines, next } = server.cluster_page(range, limit)?;
                let documents = with_documents.then(|| respond(TEXT, joined(&lines)));
                (lines.iter().map(|line| key_of_line(line).into()).collect(), documents, next)
            } else {
                let (keys, places, next) = server.page(range, limit)?;
                (keys, with_documents.then(|| server.clone().documents(places)).transpose()?, next)
            };
            let next =
                next.map(|lower| url(request.head.uri.path(), &KeyRange { lower, upper }, limit));
            let keys: Vec<_> =
                keys.iter().map(|key: &Vec<u8>| String::from_utf8_lossy(key)).collect();
            let mut response =
                documents.map_or_else(|| json(&json!({"keys": keys, "next": next})), Ok)?;
            link(&mut response, next);
            Ok(response)
        })
        .await
    }

    /// The documents of the keys in a JSON array.
    pub(super) async fn many(self: &Arc<Self>, mut request: Request) -> Result<Response> {
        let (body, server) = (request.body().await?, self.clone());
        blocking(move || {
            let keys = keys_in(&body)?;
            server.catalog.check()?;
            if server.catalog.cluster.is_some() {
                let ranges: Vec<_> = keys.iter().map(|key| lines_of(key.as_bytes())).collect();
                let pages =
                    ranges.into_iter().flat_map(move |range| server.clone().cluster_text(range));
                return Ok(respond(TEXT, Body::drawn_from(pages)?));
            }
            let index = server.catalog.index.keys_at_one_moment()?;
            let places = keys.iter().map(|key| index.get(key.as_bytes()));
            server.documents(places.collect::<Result<_, _>>()?)
        })
        .await
    }

    /// The first `limit` keys in `range`, their places, and the key after them.
    fn page(&self, range: KeyRange, limit: usize) -> Result<Listed> {
        let (mut keys, mut places, mut key_bytes) = (Vec::new(), Vec::new(), 0);
        for entry in self.catalog.index.keys_at_one_moment()?.range(range)? {
            let (key, place) = entry?;
            if keys.len() == limit || key_bytes >= PAGE_KEY_BYTES {
                return Ok((keys, places, Some(key)));
            }
            key_bytes += key.len();
            keys.push(key);
            places.push(Some(place));
        }
        Ok((keys, places, None))
    }

    /// A line for each place, with `null` for an absent one; or of an archive, a MIME part for each.
    fn documents(self: Arc<Self>, places: Vec<Option<Place>>) -> Result<Response> {
        let whole =
            |server: &Arc<Self>, place| server.clone().pieces(place, 0..server.served_len(place));
        if let Layout::Lines(_) = self.catalog.layout {
            let line = move |place: Option<Place>| {
                let absent = place.is_none().then(|| Ok(b"null\n".to_vec()));
                place.map(|place| whole(&self, place)).into_iter().flatten().chain(absent)
            };
            return Ok(respond(JSON_LINES, Body::drawn_from(places.into_iter().flat_map(line))?));
        }
        let boundary = format!("{:032x}", fastrand::u128(..));
        let kind = format!("multipart/mixed; boundary={boundary}");
        let (delimiter, end) = (format!("\r\n--{boundary}"), format!("\r\n--{boundary}--\r\n"));
        let part = move |place: Option<Place>| {
            let fields = place.map_or("Status: 404".into(), |place| {
                format!("Content-Type: {}\r\nContent-Length: {}", self.content_type(), place.len)
            });
            let head = format!("{delimiter}\r\n{fields}\r\n\r\n").into_bytes();
            iter::once(Ok(head)).chain(place.map(|place| whole(&self, place)).into_iter().flatten())
        };
        let parts = places.into_iter().flat_map(part).chain([Ok(end.into_bytes())]);
        let mut response = Response::new(Body::drawn_from(parts)?);
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, kind.try_into().map_err(Refusal::internal)?);
        Ok(response)
    }

    pub(super) fn cluster_page(&self, range: KeyRange, limit: usize) -> Result<Page> {
        let cluster = self.catalog.cluster.as_ref().expect("it serves a cluster");
        Ok(cluster.page(&self.catalog, range, limit)?)
    }

    /// All of a cluster's lines in `range`, a page at a time.
    fn cluster_text(self: Arc<Self>, range: KeyRange) -> impl Iterator<Item = Result<Vec<u8>>> {
        let (mut next, upper) = (Some(range.lower), range.upper);
        iter::from_fn(move || {
            let rest = KeyRange { lower: next.take()?, upper: upper.clone() };
            Some(self.cluster_page(rest, MAX_PAGE_ITEMS).map(|page| {
                next = page.next;
                joined(&page.lines)
            }))
        })
    }
}

type Listed = (Vec<Vec<u8>>, Vec<Option<Place>>, Option<Vec<u8>>);

fn range_of(query: &Query) -> Result<KeyRange> {
    let [prefix, from, to] =
        ["prefix", "from", "to"].map(|name| query.get(name).unwrap_or_default());
    if [prefix, from, to].iter().any(|bound| bound.len() > limits::MAX_KEY_BYTES) {
        return Err(Refusal::bad(format!("a key has at most {} bytes", limits::MAX_KEY_BYTES)));
    }
    let KeyRange { lower, upper } = KeyRange::prefix(prefix);
    let upper = upper.into_iter().chain((!to.is_empty()).then(|| to.to_vec())).min();
    Ok(KeyRange { lower: lower.max(from.to_vec()), upper })
}

/// The strings and numbers of a JSON array, as keys.
fn keys_in(body: &[u8]) -> Result<Vec<Cow<'_, str>>> {
    let bad = |cause: &dyn ToString| {
        let wanted = format!("send a JSON array of up to {MAX_PAGE_ITEMS} strings or numbers");
        Refusal::bad(format!("{}; {wanted}", cause.to_string()))
    };
    neap_lines::keys_in_array(body, MAX_PAGE_ITEMS).map_err(|cause| bad(&cause))
}

/// The range of a cluster's lines that start with the fields `key`.
pub fn lines_of(key: &[u8]) -> KeyRange {
    // Past the key come a tab or a space, or nothing.
    KeyRange { lower: key.into(), upper: Some([key, b"!"].concat()) }
}

/// A CDX line's first two fields, which are its URL and its time.
fn key_of_line(line: &[u8]) -> &[u8] {
    let mut gaps = (0..line.len()).filter(|&at| line[at].is_ascii_whitespace());
    &line[..gaps.nth(1).unwrap_or(line.len())]
}

pub fn joined(lines: &[Vec<u8>]) -> Vec<u8> {
    lines.iter().flat_map(|line| [line, &b"\n"[..]]).collect::<Vec<_>>().concat()
}

pub fn url(path: &str, range: &KeyRange, limit: usize) -> String {
    let [from, to] = [&range.lower[..], range.upper.as_deref().unwrap_or_default()]
        .map(|bound| percent_encode(bound, NON_ALPHANUMERIC));
    format!("{path}?from={from}&to={to}&limit={limit}")
}

/// Says where the next page is, if there is one.
pub fn link(response: &mut Response, next: Option<String>) {
    let value = next.and_then(|url| format!("<{url}>; rel=\"next\"").try_into().ok());
    response.headers_mut().extend(value.map(|value: header::HeaderValue| (header::LINK, value)));
}
