//! Server-sent events.

use std::fmt::{Display, Write};
use std::time::Duration;

use hyper::header::{CACHE_CONTROL, HeaderValue};
use tokio::sync::mpsc;
use tokio::time::sleep;

use crate::{Body, Refusal, Request, Response, Result, respond};

/// A comment this often keeps proxies from closing a quiet stream, and finds clients that are gone.
const HEARTBEAT: Duration = Duration::from_secs(15);

/// Some events, ready to send.
#[derive(Default)]
pub struct Events(String);

impl Events {
    /// `data` must be one line, as compact JSON is. A client resumes after the last `id`.
    pub fn push(&mut self, id: Option<u64>, data: impl Display) {
        let _ = id.map(|id| writeln!(self.0, "id: {id}"));
        let _ = write!(self.0, "data: {data}\n\n");
    }

    /// Gives the client an id to resume after, but no event.
    pub fn mark(&mut self, id: u64) {
        let _ = write!(self.0, "id: {id}\n\n");
    }

    pub fn len_bytes(&self) -> usize {
        self.0.len()
    }
}

impl Request {
    /// The id of the last event that a client which has come back had got.
    pub fn last_event_id(&self) -> Result<Option<u64>> {
        let id =
            self.header("last-event-id").filter(|id| !id.is_empty()).map(str::parse).transpose();
        id.map_err(|_| Refusal::bad("Last-Event-ID must be the id of an event"))
    }

    /// Answers with what `next` makes of `state`, as fast as the client takes it. The stream ends
    /// when that gives no new state, when the client goes, or when the server stops. A refusal ends
    /// it too, and is sent as an event of the type `error`.
    pub fn stream_events<
        S: Send + 'static,
        F: Future<Output = Result<(Events, Option<S>)>> + Send,
    >(
        &self,
        first: (Events, Option<S>),
        next: impl Fn(S) -> F + Send + Sync + 'static,
    ) -> Response {
        let ((sender, receiver), mut stopping) =
            (mpsc::channel(1), self.server.stopping.subscribe());
        tokio::spawn(async move {
            let sending = async {
                let (mut events, mut state) = first;
                while sender.send(events.0).await.is_ok()
                    && let Some(current) = state
                {
                    let refused = |refusal: Refusal| (Events(refusal.into_event()), None);
                    (events, state) = next(current).await.unwrap_or_else(refused);
                }
            };
            let beating = async {
                loop {
                    sleep(HEARTBEAT).await;
                    let _ = sender.try_send(":\n\n".into());
                }
            };
            tokio::select! {
                () = sending => {}
                () = beating => {}
                () = sender.closed() => {}
                _ = stopping.wait_for(|is_stopping| *is_stopping) => {}
            }
        });
        let mut response = respond("text/event-stream", Body::streamed(receiver));
        response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        // Otherwise nginx, as a proxy, holds events back.
        response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
        response
    }
}
