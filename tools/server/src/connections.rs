//! Accepts connections, and ends them when they stall or the server stops.

use std::convert::Infallible;
use std::io;
use std::net::{self, IpAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};

use crate::workers::Workers;
use crate::{App, Request, Server};

const MAX_CONNECTIONS: u64 = 10_000;
const MAX_HEAD_BYTES: usize = 128 << 10;
/// How long requests in hand may take once the server is told to stop.
const GRACE: Duration = Duration::from_secs(10);
const ACCEPT_RETRY: Duration = Duration::from_millis(50);

impl Server {
    pub(crate) async fn accept(
        &'static self,
        app: Arc<impl App>,
        workers: &Workers,
        ready: impl FnOnce(&str) -> io::Result<()>,
    ) -> io::Result<()> {
        let listener = TcpListener::bind(self.door.address).await?;
        let (mut terminate, mut interrupt) =
            (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        ready(&format!("{}://{}", self.door.scheme(), listener.local_addr()?))?;

        let (room, stopping) = (Arc::new(Semaphore::new(connection_limit())), &self.stopping);
        let accepting = async {
            while let Ok(seat) = room.clone().acquire_owned().await {
                let accepted = listener.accept().await;
                let Ok((stream, peer)) = accepted.and_then(|it| Ok((it.0.into_std()?, it.1)))
                else {
                    sleep(ACCEPT_RETRY).await;
                    continue;
                };
                let (app, mut stopping) = (app.clone(), stopping.subscribe());
                // A task of its own watches the shared signal, so that requests need not poll it.
                let (stop, stopped) = oneshot::channel::<()>();
                let mut connection =
                    workers.least_busy().spawn(self.connect(app, stream, peer.ip(), stopped));
                let open = &self.metrics.connections;
                tokio::spawn(async move {
                    open.inc();
                    tokio::select! {
                        _ = &mut connection => {}
                        _ = stopping.changed() => {
                            drop(stop);
                            let _ = connection.await;
                        }
                    }
                    open.dec();
                    drop((seat, stopping));
                });
            }
        };
        tokio::select! {
            () = accepting => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        drop(listener);
        stopping.send_replace(true);
        let _ = timeout(GRACE, stopping.closed()).await;
        Ok(())
    }

    async fn connect(
        &'static self,
        app: Arc<impl App>,
        stream: net::TcpStream,
        peer: IpAddr,
        mut stopped: oneshot::Receiver<()>,
    ) -> io::Result<()> {
        let stream = TcpStream::from_std(stream)?;
        stream.set_nodelay(true)?;
        // The kernel ends a connection whose other end takes no bytes for this long.
        SockRef::from(&stream).set_tcp_user_timeout(Some(self.timeout))?;
        match &self.door.tls {
            Some(tls) => {
                let stream = tokio::select! {
                    stream = timeout(self.timeout, tls.accept(stream)) => stream??,
                    _ = &mut stopped => return Ok(()),
                };
                self.converse(app, stream, peer, stopped).await
            }
            None => self.converse(app, stream, peer, stopped).await,
        }
        .map_err(io::Error::other)
    }

    async fn converse(
        &'static self,
        app: Arc<impl App>,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: IpAddr,
        stopped: oneshot::Receiver<()>,
    ) -> hyper::Result<()> {
        let service = service_fn(|request| {
            let response = self.exchange(&app, Request::new(request, peer, self));
            async { Ok::<_, Infallible>(response.await) }
        });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(self.timeout)
                .max_header_size(MAX_HEAD_BYTES)
                .half_close(true)
                .writev(false)
                .serve_connection(TokioIo::new(stream), service)
        );
        tokio::select! {
            biased;
            outcome = &mut connection => return outcome,
            _ = stopped => connection.as_mut().graceful_shutdown(),
        }
        connection.await
    }
}

/// Takes all the descriptors that the process may have, and leaves half of them for files.
fn connection_limit() -> usize {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (descriptors / 2).min(MAX_CONNECTIONS) as usize
}
