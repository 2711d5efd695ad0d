//! The pages about the server itself.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use neap::Residency;
use neap_server::{Request, Response, Result, blocking, json};
use serde_json::{Value, json};

use super::FileServer;

pub fn about(request: &Request) -> Result<Response> {
    let base = request.base_url();
    json(&json!({
        "name": "neap",
        "version": env!("CARGO_PKG_VERSION"),
        "stats": format!("{base}/stats"),
        "vars": format!("{base}/debug/vars"),
    }))
}

impl FileServer {
    pub(super) fn vars(&self) -> Result<Response> {
        let (mut served, mut refused, mut last) = (0, 0, None);
        for lane in self.lanes.iter().map(|lane| lane.lock()) {
            (served, refused, last) =
                (served + lane.served, refused + lane.refused, last.max(lane.last));
        }
        let seconds = last.map_or(0.0, |(_, took)| took.as_secs_f64());
        json(&json!({"okCounter": served, "errCounter": refused, "lastResponseTime": seconds}))
    }

    pub(super) async fn stats(self: &Arc<Self>, request: Request) -> Result<Response> {
        let server = self.clone();
        blocking(move || {
            let (catalog, metrics) = (&server.catalog, request.metrics());
            let by_status = metrics.responses_by_status();
            let index_files = fs::read_dir(&catalog.index_path).into_iter().flatten().flatten();
            json(&json!({
                "pid": std::process::id(),
                "uptime_sec": metrics.uptime().as_secs_f64(),
                "total_count": by_status.values().sum::<u64>(),
                "total_status_code_count": by_status,
                "average_response_time_sec": metrics.mean_response_seconds(),
                "page_cache": {
                    "file": residency([&catalog.path]),
                    "index": residency(index_files.map(|entry| entry.path())),
                },
            }))
        })
        .await
    }
}

/// That of those files which can be looked at, or null if none can.
fn residency(files: impl IntoIterator<Item: AsRef<Path>>) -> Value {
    let sizes =
        files.into_iter().flat_map(Residency::of).map(|it| (it.cached_bytes, it.total_bytes));
    let sum = sizes.reduce(|a, b| (a.0 + b.0, a.1 + b.1));
    sum.map(|(cached, size)| json!({"cached_bytes": cached, "size_bytes": size})).into()
}
