//! What every HTTP server of Neap's shares.
//!
//! An [`App`] answers requests. The [`Server`] around it decides who may ask, speaks TLS, limits
//! sizes and slow clients, keeps the log and the metrics, and stops cleanly.

mod access;
mod body;
mod connections;
mod door;
mod events;
mod log;
mod metrics;
mod request;
mod response;
mod settings;
mod waiting;
mod workers;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use hyper::{Method, StatusCode, header};
use tokio::sync::watch;

use access::Access;
pub use body::Body;
pub use door::Door;
pub use events::Events;
use log::Log;
pub use metrics::Metrics;
use request::BodyLimits;
pub use request::{Query, Request};
pub use response::{JSON, Refusal, Response, Result, TEXT, json, respond};
pub use settings::{Settings, read_token};
pub use waiting::{Queue, blocking};
use workers::Workers;

/// The most objects and arrays inside one another that a request's JSON may have.
pub const MAX_DEPTH: usize = 128;
/// The most items that one request may ask for.
pub const MAX_PAGE_ITEMS: usize = 10_000;

pub trait App: Send + Sync + 'static {
    /// Work that may wait for the disk belongs in [`blocking`].
    fn answer(self: &Arc<Self>, request: Request) -> impl Future<Output = Result<Response>> + Send;
}

pub struct Server {
    door: Door,
    access: Access,
    timeout: Duration,
    bodies: BodyLimits,
    log: Option<Log>,
    metrics: Metrics,
    /// Each connection and stream subscribes, so this also tells when they have all ended.
    stopping: watch::Sender<bool>,
}

impl Server {
    /// It does not listen yet. `address` is as for a [`Door`]. A `log` of `-` is standard output.
    pub fn new(settings: &Settings, address: &str, log: Option<&Path>) -> Result<Self, String> {
        let door = Door::new(settings, address, &[])?;
        Ok(Self {
            access: Access::new(settings, &door, address)?,
            door,
            timeout: Duration::from_secs(settings.client_timeout),
            bodies: BodyLimits::new(settings.max_body_mib << 20),
            log: log.map(Log::open).transpose()?,
            metrics: Metrics::new(),
            stopping: watch::Sender::new(false),
        })
    }

    pub fn door(&self) -> &Door {
        &self.door
    }

    pub fn metrics(&self) -> &Metrics {
        &self.metrics
    }

    /// Serves until SIGTERM or SIGINT, and then finishes the requests in hand. `ready` gets the
    /// server's URL once it listens.
    pub fn run(
        self,
        app: Arc<impl App>,
        ready: impl FnOnce(&str) -> io::Result<()>,
    ) -> io::Result<()> {
        let workers = Workers::start()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        // Requests borrow it from now on, which costs them no shared count.
        runtime.block_on(Box::leak(Box::new(self)).accept(app, &workers, ready))
    }

    /// Takes one request through everything that is not the app's.
    async fn exchange(&self, app: &Arc<impl App>, request: Request) -> Response {
        let start = Instant::now();
        let entry = self.log.as_ref().map(|log| log.begin(&request));
        let origin = self.access.listed_origin(&request);
        let answer = match self.access.screen(&request) {
            Ok(None) => app.answer(request).await,
            Ok(Some(preflight)) => Ok(preflight),
            Err(refusal) => Err(refusal),
        };
        let mut response = answer.unwrap_or_else(Refusal::into_response);
        self.access.mark(&mut response, origin);
        self.metrics.count(response.status(), start.elapsed());
        if let Some(entry) = entry {
            entry.end(&response);
        }
        response
    }
}
