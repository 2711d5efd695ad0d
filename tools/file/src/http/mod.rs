//! The routes: microblob's, and those under `/_/`.

mod document;
mod lane;
mod listing;
mod status;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

use neap_server::{App, Method, Queue, Refusal, Request, Response, Result, TEXT, json, respond};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::json;
use thread_local::ThreadLocal;

use crate::Catalog;
use crate::records::Layout;
use lane::Lane;

const READS: &str = "GET, HEAD";

pub struct FileServer {
    pub catalog: Catalog,
    lanes: ThreadLocal<Mutex<Lane>>,
    updates: Queue,
}

impl FileServer {
    pub fn new(catalog: Catalog) -> Self {
        Self { catalog, lanes: ThreadLocal::new(), updates: Queue::default() }
    }

    async fn update(self: &Arc<Self>, mut request: Request) -> Result<Response> {
        let field = request.query().text("key").filter(|it| !it.is_empty()).map(String::from);
        let field =
            field.ok_or_else(|| Refusal::bad("name the keys' field, as in /update?key=id"))?;
        let (body, max_bytes, server) =
            (request.body().await?, request.max_body_bytes(), self.clone());
        self.updates.run(move || server.catalog.update(field, &body, max_bytes)).await?;
        Ok(respond(TEXT, Vec::new()))
    }

    /// Serves the key in the path, or for `/blob` in the query.
    async fn lookup(self: &Arc<Self>, request: &Request) -> Result<Response> {
        let (start, uri) = (Instant::now(), &request.head.uri);
        let (written, is_first_as_written) = match (uri.path(), &self.catalog.layout) {
            ("/blob", _) => (uri.query().unwrap_or(""), true),
            // These keys are URLs, which have queries and escapes of their own.
            (_, Layout::Warc | Layout::Summary) => {
                (uri.path_and_query().and_then(|it| it.as_str().get(1..)).unwrap_or(""), true)
            }
            (path, _) => (path.strip_prefix('/').unwrap_or(""), false),
        };
        let decoded: Cow<'_, [u8]> = percent_decode_str(written).into();
        let spellings = [written.as_bytes(), &decoded];
        let tries_both = is_first_as_written && spellings[0] != spellings[1];
        let outcome = match written {
            "" => Err(Refusal::bad("the key is empty")),
            _ => self.document(request, start, &spellings[usize::from(!tries_both)..]).await,
        };
        self.lane().count(outcome.is_ok(), start);
        outcome
    }
}

impl App for FileServer {
    async fn answer(self: &Arc<Self>, request: Request) -> Result<Response> {
        let path = request.head.uri.path();
        request.allow(match path {
            "/update" => "POST",
            "/_/documents" => "GET, HEAD, POST",
            _ => READS,
        })?;
        // The rarer routes are boxed, to keep a lookup's future small.
        match path {
            "/" => status::about(&request),
            "/count" => json(&json!({"count": self.catalog.count()})),
            "/debug/vars" => self.vars(),
            "/stats" => Box::pin(self.stats(request)).await,
            "/update" => Box::pin(self.update(request)).await,
            "/_/documents" if request.head.method == Method::POST => {
                Box::pin(self.many(request)).await
            }
            "/_/documents" => Box::pin(self.list(request, true)).await,
            "/_/keys" => Box::pin(self.list(request, false)).await,
            "/_/metrics" => request.metrics().page(),
            // With microblob that is a key like any other, so a document comes first.
            "/metrics" if self.catalog.index.keys.get(b"metrics")?.is_none() => {
                request.metrics().page()
            }
            _ => self.lookup(&request).await,
        }
    }
}
