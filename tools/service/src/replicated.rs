//! The service of a node that is a primary or a backup, and that may become the other.

use std::io;
use std::sync::Arc;

use neap::ErrorKind;
use neap_replication::{Node, Part, State};
use neap_server::{
    App, Method, Refusal, Request, Response, Result, StatusCode, blocking, header, json,
};
use parking_lot::Mutex;
use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep, timeout_at};

use crate::routes::{READS, refusal};
use crate::{Background, Config, Gauges, Service};

/// Each write that waits for a missing backup holds a thread, and reads need threads too.
const MAX_STALLED_WRITES: usize = 16;

pub struct Replicated {
    node: Arc<Node>,
    config: Config,
    state: watch::Receiver<State>,
    /// With the number of copies that had replaced the database when it was made.
    service: Mutex<(Arc<Service>, u64)>,
    /// The last epoch in which it has, as the primary, made the configured tables.
    configured: watch::Sender<u64>,
    stalled_writes: Semaphore,
}

impl Replicated {
    pub fn new(node: Arc<Node>, config: Config) -> Arc<Self> {
        Arc::new(Self {
            service: (Service::new(node.db(), &config).into(), 0).into(),
            state: node.watch(),
            configured: watch::Sender::new(0),
            stalled_writes: Semaphore::new(MAX_STALLED_WRITES),
            node,
            config,
        })
    }

    /// Does the service's own writing whenever the node is the primary.
    pub fn start(self: &Arc<Self>, warn: fn(&str)) -> io::Result<Background> {
        let (own, mut background) = (self.clone(), Background::default());
        background.spawn("neap-part", async move { own.keep_part(warn).await }).map(|()| background)
    }

    /// All the node's metrics, whichever database it has by then.
    pub fn metrics(self: &Arc<Self>) -> impl Collector + use<> {
        Metrics(self.clone())
    }

    fn service(&self) -> Arc<Service> {
        let (state, mut service) = (self.state.borrow(), self.service.lock());
        if service.1 != state.copies {
            *service = (Service::new(state.db.clone(), &self.config).into(), state.copies);
        }
        service.0.clone()
    }

    async fn keep_part(&self, warn: fn(&str)) {
        let mut state = self.state.clone();
        while let Ok(Some(epoch)) =
            state.wait_for(|it| epoch_led(it).is_some()).await.map(|it| epoch_led(&it))
        {
            let service = self.service();
            match service.configure(&self.config, warn) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::OutcomeUnknown | ErrorKind::ReadOnly) =>
                {
                    sleep(self.node.patience / 100).await;
                    continue;
                }
                Err(error) => {
                    warn(&format!("The tables stay as they are stored, since {error}"));
                    let _ = service.tables.open_the_rest();
                }
                Ok(()) => {}
            }
            self.configured.send_replace(epoch);
            let background = service.start(self.config.clone(), warn);
            background
                .as_ref()
                .err()
                .inspect(|cause| warn(&format!("Cannot start a thread: {cause}")));
            let _ = state.wait_for(|it| epoch_led(it) != Some(epoch)).await;
        }
    }

    async fn serve(&self, request: Request) -> Result<Response> {
        let (uri, deadline) = (request.head.uri.clone(), Instant::now() + self.node.patience);
        let is_write = !matches!(request.head.method, Method::GET | Method::HEAD);
        let target = uri.path_and_query().map_or("/", |it| it.as_str());
        let _turn = match self.await_part(is_write, deadline).await? {
            Part::Backup(primary) if is_write => {
                return Err(self.send_away(primary.as_deref(), target));
            }
            Part::Backup(_) => None,
            Part::Primary(primary) => {
                if uri.path() == "/" || uri.path().starts_with("/tables") {
                    self.await_tables(primary.epoch, deadline).await?;
                }
                let is_stalled = is_write && primary.lacks_backups();
                let turn = if is_stalled {
                    Some(timeout_at(deadline, self.stalled_writes.acquire()).await)
                } else {
                    None
                };
                turn.transpose().map_err(|_| unavailable("too many writes wait for backups"))?
            }
        };
        match self.service().route(uri.path(), request).await {
            // It has stepped down, perhaps between two commits of one request.
            Err(refusal) if refusal.status() == StatusCode::FORBIDDEN && is_write => {
                let message = "the outcome of the write is unknown: this is no longer the primary";
                Err(Refusal::new(StatusCode::GATEWAY_TIMEOUT, message))
            }
            // The read would move a consumer or a subscriber.
            Err(refusal) if refusal.status() == StatusCode::FORBIDDEN => {
                match &self.state.borrow().part {
                    Part::Backup(primary) => Err(self.send_away(primary.as_deref(), target)),
                    Part::Primary(_) => Err(refusal),
                }
            }
            answer => answer,
        }
    }

    async fn await_tables(&self, epoch: u64, deadline: Instant) -> Result<()> {
        let mut configured = self.configured.subscribe();
        let done = timeout_at(deadline, configured.wait_for(|&last| last >= epoch)).await;
        done.map(drop)
            .map_err(|_| unavailable("the primary waits for backups, to set up its tables"))
    }

    /// The node's part, once it can serve a request or say who does.
    async fn await_part(&self, is_write: bool, deadline: Instant) -> Result<Part> {
        let is_ready = |state: &State| match &state.part {
            Part::Backup(primary) if is_write => primary.is_some() || !self.node.is_in_cluster,
            _ => state.is_readable,
        };
        let mut state = self.state.clone();
        let _ = timeout_at(deadline, state.wait_for(is_ready)).await;
        let state = state.borrow();
        match &state.part {
            part if is_ready(&state) => Ok(part.clone()),
            Part::Primary(_) => {
                Err(unavailable("the primary waits for backups, to confirm its last writes"))
            }
            Part::Backup(_) if is_write => Err(unavailable("the cluster has no primary")),
            Part::Backup(_) => Err(unavailable("the backup has yet to catch up with its primary")),
        }
    }

    fn send_away(&self, primary: Option<&str>, target: &str) -> Refusal {
        let at = primary.map(|url| format!(" at {url}")).unwrap_or_default();
        let message = format!("this is a read-only backup; write to the primary{at}");
        match primary {
            _ if !self.node.is_in_cluster => Refusal::new(StatusCode::FORBIDDEN, message),
            Some(url) => Refusal::new(StatusCode::TEMPORARY_REDIRECT, message)
                .with(header::LOCATION, format!("{url}{target}")),
            None => unavailable("the cluster has no primary"),
        }
    }
}

/// The epoch that the node leads, once it is ready to.
fn epoch_led(state: &State) -> Option<u64> {
    match &state.part {
        Part::Primary(primary) if state.is_readable => Some(primary.epoch),
        _ => None,
    }
}

fn unavailable(cause: &str) -> Refusal {
    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, format!("{cause}; nothing was changed"))
        .with(header::RETRY_AFTER, 1)
}

impl App for Replicated {
    async fn answer(self: &Arc<Self>, request: Request) -> Result<Response> {
        let answer = match request.head.uri.path().trim_end_matches('/') {
            "/ping" | "/version" | "/metrics" | "/openapi.json" => {
                return self.service().answer(request).await;
            }
            "/replication" => {
                let (node, allowed) = (self.node.clone(), request.allow(READS));
                blocking(move || allowed.and_then(|()| json(&node.report().map_err(refusal)?)))
                    .await
            }
            _ => self.serve(request).await,
        };
        answer.map_err(Refusal::into_json)
    }
}

struct Metrics(Arc<Replicated>);

impl Collector for Metrics {
    fn desc(&self) -> Vec<&Desc> {
        Vec::new()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let service = self.0.service();
        let engine = service.db.metrics().map(|metrics| metrics.collect()).unwrap_or_default();
        [engine, Gauges::new(service).collect(), self.0.node.collect_metrics()].concat()
    }
}
