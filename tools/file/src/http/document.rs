//! Serves one document, with `ETag`, `Range` and `HEAD`.

use std::io::Read;
use std::iter;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use http_range_header::{RangeUnsatisfiableError, parse_range_header};
use neap::KeyRange;
use neap_server::header::{self, HeaderValue};
use neap_server::{
    Body, JSON, MAX_PAGE_ITEMS, Refusal, Request, Response, Result, StatusCode, TEXT, blocking,
    respond,
};

use super::{FileServer, listing};
use crate::Error;
use crate::index::Place;
use crate::records::Layout;

const PIECE_BYTES: u64 = 256 << 10;

impl FileServer {
    /// Serves the first of a key's `spellings` that is there.
    pub(super) async fn document(
        self: &Arc<Self>,
        request: &Request,
        start: Instant,
        spellings: &[&[u8]],
    ) -> Result<Response> {
        self.lane().check(&self.catalog, start)?;
        for key in spellings {
            let response = match self.catalog.cluster {
                Some(_) => Box::pin(self.cluster_lines(request, key)).await?,
                None => match self.catalog.index.keys.get(key)? {
                    Some(place) => Some(self.record(request, place).await?),
                    None => None,
                },
            };
            if let Some(response) = response {
                return Ok(response);
            }
        }
        Err(Refusal::new(StatusCode::NOT_FOUND, "there is no such key"))
    }

    async fn record(self: &Arc<Self>, request: &Request, place: Place) -> Result<Response> {
        let tag = format!("\"{:x}-{:x}\"", self.catalog.edition(), place.offset);
        let (response, wanted) = select(request, self.content_type(), tag, self.served_len(place))?;
        let Some(wanted) = wanted else { return Ok(response) };
        let body = match self.read_at_once(place, wanted.clone()) {
            Some(bytes) => bytes.into(),
            None => {
                let pieces = self.clone().pieces(place, wanted);
                blocking(|| Body::drawn_from(pieces)).await?
            }
        };
        Ok(response.map(|_| body))
    }

    /// The lines of a cluster whose first fields are `key`.
    async fn cluster_lines(
        self: &Arc<Self>,
        request: &Request,
        key: &[u8],
    ) -> Result<Option<Response>> {
        let range = listing::lines_of(key);
        let (server, upper) = (self.clone(), range.upper.clone());
        let page = blocking(move || server.cluster_page(range, MAX_PAGE_ITEMS)).await?;
        let text = listing::joined(&page.lines);
        if text.is_empty() {
            return Ok(None);
        }
        let tag = format!("\"{:x}-{:x}\"", crc32fast::hash(&text), text.len());
        let (mut response, wanted) = select(request, TEXT, tag, text.len() as u64)?;
        let rest = page.next.map(|lower| KeyRange { lower, upper });
        listing::link(
            &mut response,
            rest.map(|it| listing::url("/_/documents", &it, MAX_PAGE_ITEMS)),
        );
        let Range { start, end } = wanted.unwrap_or_default();
        Ok(Some(response.map(|_| text[start as usize..end as usize].to_vec().into())))
    }

    pub(super) fn content_type(&self) -> &'static str {
        match self.catalog.layout {
            Layout::Lines(_) => JSON,
            Layout::Warc => "application/warc",
            // A page in the archive must not run as one of this server's.
            Layout::Tar => "application/octet-stream",
            Layout::Summary => TEXT,
        }
    }

    /// A line is served with a newline, whatever ends it in the file.
    pub(super) fn served_len(&self, place: Place) -> u64 {
        place.len + u64::from(matches!(self.catalog.layout, Layout::Lines(_)))
    }

    /// Part of a record, if it is short and in the page cache.
    fn read_at_once(&self, place: Place, part: Range<u64>) -> Option<Vec<u8>> {
        let mut bytes =
            vec![b'\n'; Some(part.end - part.start).filter(|&len| len <= PIECE_BYTES)? as usize];
        let stored = &mut bytes[..(part.end.min(place.len) - part.start) as usize];
        self.lane().read_at_once(stored, place.offset + part.start).then_some(bytes)
    }

    /// Part of a record, which is read only as the pieces are taken.
    pub(super) fn pieces(
        self: Arc<Self>,
        place: Place,
        mut part: Range<u64>,
    ) -> impl Iterator<Item = Result<Vec<u8>>> + Send {
        let mut text = None;
        let mut read = move |piece: Range<u64>| -> Result<_, Error> {
            let text = match &mut text {
                Some(text) => text,
                None => text.insert(self.catalog.text(place.offset + piece.start)?),
            };
            let mut bytes = vec![b'\n'; (piece.end - piece.start) as usize];
            let read =
                text.read_exact(&mut bytes[..(piece.end.min(place.len) - piece.start) as usize]);
            self.catalog.check()?;
            Ok(read.map(|()| bytes)?)
        };
        iter::from_fn(move || {
            let piece = part.start..part.end.min(part.start + PIECE_BYTES);
            part.start = piece.end;
            (!piece.is_empty()).then(|| Ok(read(piece)?))
        })
    }
}

/// Weighs a request's conditions and range against a document of `len` bytes. Returns the response
/// without a body, and the part that is to be its body if any is.
fn select(
    request: &Request,
    content_type: &'static str,
    tag: String,
    len: u64,
) -> Result<(Response, Option<Range<u64>>)> {
    let lists_tag = |list: &str, weak: &str| {
        let mut listed = list.split(',').map(str::trim);
        listed.any(|it| it == "*" || it.strip_prefix(weak).unwrap_or(it) == tag)
    };
    if request.header(header::IF_MATCH).is_some_and(|list| !lists_tag(list, "")) {
        return Err(Refusal::new(StatusCode::PRECONDITION_FAILED, "the document has changed"));
    }
    let is_known = request.header(header::IF_NONE_MATCH).is_some_and(|list| lists_tag(list, "W/"));
    let range = request.header(header::RANGE).filter(|_| !request.is_head());
    let range = range.filter(|_| request.header(header::IF_RANGE).is_none_or(|it| it == tag));

    let mut response = respond(content_type, Body::default());
    response.headers_mut().insert(header::ETAG, tag.try_into().map_err(Refusal::internal)?);
    if is_known {
        *response.status_mut() = StatusCode::NOT_MODIFIED;
        return Ok((response, None));
    }
    // A server may ignore ranges that are malformed or many.
    let part = match range.map(|text| parse_range_header(text)?.validate(len)) {
        Some(Ok(parts)) if parts.len() == 1 => {
            let (first, last) = (*parts[0].start(), *parts[0].end());
            let text =
                format!("bytes {first}-{last}/{len}").try_into().map_err(Refusal::internal)?;
            response.headers_mut().insert(header::CONTENT_RANGE, text);
            *response.status_mut() = StatusCode::PARTIAL_CONTENT;
            first..last + 1
        }
        Some(Err(RangeUnsatisfiableError::Unsatisfiable)) => {
            let refusal =
                Refusal::new(StatusCode::RANGE_NOT_SATISFIABLE, "the range is past the end");
            return Err(refusal.with(header::CONTENT_RANGE, format!("bytes */{len}")));
        }
        _ => 0..len,
    };
    let headers = response.headers_mut();
    headers.insert(header::ACCEPT_RANGES, const { HeaderValue::from_static("bytes") });
    headers.insert(header::CONTENT_LENGTH, (part.end - part.start).into());
    Ok((response, (!request.is_head()).then_some(part)))
}
