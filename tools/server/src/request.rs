//! A request, with its body and its query read within limits.

use std::borrow::Cow;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use hyper::header::{self, AsHeaderName};
use hyper::http::request::Parts;
use percent_encoding::percent_decode;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use crate::{MAX_PAGE_ITEMS, Method, Metrics, Refusal, Result, Server, StatusCode};

/// A body that comes more slowly than this is given up.
const LEAST_BYTES_PER_SECOND: u64 = 16 << 10;

pub struct Request {
    pub head: Parts,
    body: Incoming,
    pub(crate) peer: IpAddr,
    pub(crate) server: &'static Server,
}

pub(crate) struct BodyLimits {
    max_bytes: usize,
    /// A permit for each byte that all bodies together may take.
    room: Arc<Semaphore>,
}

impl BodyLimits {
    pub fn new(max_bytes: usize) -> Self {
        Self { max_bytes, room: Semaphore::new(2 * max_bytes).into() }
    }

    async fn reserve(&self, bytes: usize, patience: Duration) -> Result<OwnedSemaphorePermit> {
        let room = self.room.clone().acquire_many_owned(bytes as u32);
        let busy = |_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "too many bodies are in hand");
        timeout_at(Instant::now() + patience, room).await.map_err(busy)?.map_err(Refusal::internal)
    }
}

/// A body, which holds its room for as long as it lives.
struct Held {
    bytes: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Request {
    pub(crate) fn new(
        request: hyper::Request<Incoming>,
        peer: IpAddr,
        server: &'static Server,
    ) -> Self {
        let (head, body) = request.into_parts();
        Self { head, body, peer, server }
    }

    /// The first header of that name, if it is ASCII.
    pub fn header(&self, name: impl AsHeaderName) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// The server's URL as this client knows it, with no final slash.
    pub fn base_url(&self) -> String {
        let own = self.server.door.address.to_string();
        format!("{}://{}", self.server.door.scheme(), self.header(header::HOST).unwrap_or(&own))
    }

    pub fn metrics(&self) -> &Metrics {
        &self.server.metrics
    }

    pub fn max_body_bytes(&self) -> usize {
        self.server.bodies.max_bytes
    }

    /// Refuses a method that is not in `methods`, which is written as in `GET, HEAD`.
    pub fn allow(&self, methods: &'static str) -> Result<()> {
        if methods.split(", ").any(|method| self.head.method == method) {
            return Ok(());
        }
        let refusal = Refusal::new(StatusCode::METHOD_NOT_ALLOWED, format!("this takes {methods}"));
        Err(refusal.with(header::ALLOW, methods))
    }

    pub fn is_head(&self) -> bool {
        self.head.method == Method::HEAD
    }

    pub fn query(&self) -> Query {
        let decode = |text: &str| percent_decode(text.replace('+', " ").as_bytes()).collect();
        let pairs = self.head.uri.query().unwrap_or("").split('&').filter(|pair| !pair.is_empty());
        let pairs = pairs.map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        Query(pairs.map(|(name, value)| (decode(name), decode(value))).collect())
    }

    pub async fn body(&mut self) -> Result<Bytes> {
        let (Server { bodies, timeout, .. }, max_bytes) = (self.server, self.max_body_bytes());
        let declared = self.body.size_hint().exact().map(|len| len as usize);
        if declared.is_some_and(|len| len > max_bytes) {
            return Err(Refusal::too_large(max_bytes));
        }
        let mut room = bodies.reserve(declared.unwrap_or(0), *timeout).await?;
        let (mut bytes, start) = (Vec::with_capacity(declared.unwrap_or(0)), Instant::now());
        loop {
            let earned = Duration::from_secs(bytes.len() as u64 / LEAST_BYTES_PER_SECOND);
            let deadline = Instant::now().min(start + earned) + *timeout;
            let frame = timeout_at(deadline, self.body.frame()).await.map_err(|_| {
                Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body came too slowly")
            })?;
            let Some(frame) = frame else {
                return Ok(Bytes::from_owner(Held { bytes, _room: room }));
            };
            let frame =
                frame.map_err(|cause| Refusal::bad(format!("the body broke off: {cause}")))?;
            let data = frame.into_data().unwrap_or_default();
            if bytes.len() + data.len() > max_bytes {
                return Err(Refusal::too_large(max_bytes));
            }
            if declared.is_none() {
                room.merge(bodies.reserve(data.len(), *timeout).await?);
            }
            bytes.extend_from_slice(&data);
        }
    }
}

/// A query's names and values, decoded to bytes.
pub struct Query(Vec<(Vec<u8>, Vec<u8>)>);

impl Query {
    pub fn get(&self, name: &str) -> Option<&[u8]> {
        self.all(name).next()
    }

    /// The values of a parameter that may be repeated.
    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.0.iter().filter(move |(own, _)| own == name.as_bytes()).map(|(_, value)| &value[..])
    }

    pub fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        self.get(name).map(String::from_utf8_lossy)
    }

    /// Refuses any other parameter, since a mistyped one would change the answer unseen.
    pub fn only(self, names: &[&str]) -> Result<Self> {
        match self.0.iter().find(|(own, _)| names.iter().all(|name| own != name.as_bytes())) {
            Some((own, _)) => Err(Refusal::bad(format!(
                "there is no parameter {:?}; there are {}",
                String::from_utf8_lossy(own),
                names.join(", ")
            ))),
            None => Ok(self),
        }
    }

    /// The size of a page, from the parameter `limit`.
    pub fn limit(&self, default: usize) -> Result<usize> {
        let limit = self.text("limit").map_or(Some(default), |text| text.parse().ok());
        let limit = limit.filter(|limit| (1..=MAX_PAGE_ITEMS).contains(limit));
        limit.ok_or_else(|| Refusal::bad(format!("limit must be from 1 to {MAX_PAGE_ITEMS}")))
    }
}
