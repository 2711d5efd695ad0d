//! Answers other nodes, under the same token and TLS as clients.

use std::convert::Infallible;
use std::net;
use std::sync::Arc;
use std::time::Duration;

use hyper::body::Incoming;
use hyper::header::ORIGIN;
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use neap_server::Door;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tonic::server::Grpc;
use tonic::{Response, Status};
use tonic_prost::ProstCodec;

use crate::grpc::PROBE_INTERVAL;
use crate::{Node, Result, copy, primary, wire};

const MAX_CONNECTIONS: usize = 256;
const MAX_STREAMS_PER_CONNECTION: u32 = 4;
const MAX_MESSAGE_BYTES: usize = 64 << 10;
/// A connection that has made no call with the token by then is closed.
const GREETING_TIME: Duration = Duration::from_secs(5);

struct Listener {
    node: Arc<Node>,
    door: Door,
}

pub fn start(node: &Arc<Node>, socket: net::TcpListener, door: Door) -> Result {
    socket.set_nonblocking(true)?;
    let socket = {
        let _inside = node.network.enter();
        TcpListener::from_std(socket)?
    };
    (node.warn)(&format!("Listening for backups at {}", socket.local_addr()?));
    let (listener, room) = (
        Arc::new(Listener { node: node.clone(), door }),
        Arc::new(Semaphore::new(MAX_CONNECTIONS)),
    );
    node.network.spawn(async move {
        while let Ok(seat) = room.clone().acquire_owned().await {
            let Ok((stream, _)) = socket.accept().await else {
                sleep(PROBE_INTERVAL / 20).await;
                continue;
            };
            let listener = listener.clone();
            tokio::spawn(async move { drop((listener.connect(stream).await, seat)) });
        }
    });
    Ok(())
}

impl Listener {
    async fn connect(self: Arc<Self>, stream: TcpStream) -> Result {
        stream.set_nodelay(true)?;
        match self.door.tls.clone() {
            Some(tls) => self.converse(timeout(GREETING_TIME, tls.accept(stream)).await??).await,
            None => self.converse(stream).await,
        }
    }

    async fn converse(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    ) -> Result {
        let greeted = Arc::new(Notify::new());
        let greet = greeted.clone();
        let service = service_fn(move |request: hyper::Request<Incoming>| {
            let is_admitted =
                self.door.admits(request.headers()) && !request.headers().contains_key(ORIGIN);
            is_admitted.then(|| greet.notify_one());
            let node = self.node.clone();
            async move {
                let refusal = || {
                    Status::unauthenticated(
                        "the bearer token is missing or wrong; see --token-file",
                    )
                    .into_http()
                };
                Ok::<_, Infallible>(if is_admitted {
                    answer(node, request).await
                } else {
                    refusal()
                })
            }
        });
        let connection = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .keep_alive_interval(PROBE_INTERVAL)
            .keep_alive_timeout(2 * PROBE_INTERVAL)
            .max_concurrent_streams(MAX_STREAMS_PER_CONNECTION)
            .serve_connection(TokioIo::new(stream), service);
        tokio::select! {
            outcome = connection => Ok(outcome?),
            Err(late) = timeout(GREETING_TIME, greeted.notified()) => Err(late)?,
        }
    }
}

async fn answer(
    node: Arc<Node>,
    request: hyper::Request<Incoming>,
) -> hyper::Response<tonic::body::Body> {
    match request.uri().path() {
        wire::FOLLOW => {
            let follow = |call: tonic::Request<_>| primary::ship(node.clone(), call.into_inner());
            grpc().streaming(tower::service_fn(follow), request).await
        }
        wire::COPY => {
            let copy = |_: tonic::Request<()>| std::future::ready(copy::send(&node));
            grpc().server_streaming(tower::service_fn(copy), request).await
        }
        wire::REPORT => {
            let report = |_: tonic::Request<()>| report(node.clone());
            grpc().unary(tower::service_fn(report), request).await
        }
        _ => Status::unimplemented("this is the replication address of a Neap node").into_http(),
    }
}

fn grpc<Out, In>() -> Grpc<ProstCodec<Out, In>>
where
    Out: prost::Message + 'static,
    In: prost::Message + Default + 'static,
{
    Grpc::new(ProstCodec::default()).max_decoding_message_size(MAX_MESSAGE_BYTES)
}

async fn report(node: Arc<Node>) -> Result<Response<String>, Status> {
    let report = spawn_blocking(move || node.report())
        .await
        .map_err(|cause| Status::internal(cause.to_string()))?;
    Ok(Response::new(serde_json::json!(report.map_err(wire::status)?).to_string()))
}
