//! Calls over gRPC. The messages are declared in Rust, so no build needs `protoc`.

use std::time::Duration;

use futures_util::Stream;
use hyper::http::uri::PathAndQuery;
use prost::Message;
use tonic::client::Grpc;
use tonic::metadata::AsciiMetadataValue;
use tonic::transport::{Channel, ClientTlsConfig, Endpoint, Uri};
use tonic::{Request, Status, Streaming};
use tonic_prost::ProstCodec;

use crate::Result;

/// A quiet connection is probed this often, and given up if it does not answer in twice that.
pub const PROBE_INTERVAL: Duration = Duration::from_secs(1);
/// How much may be on its way to a backup.
const WINDOW_BYTES: u32 = 8 << 20;
const FRAME_BYTES: u32 = 256 << 10;

/// Where to call, and with what.
#[derive(Clone)]
pub struct Target {
    pub address: String,
    endpoint: Endpoint,
    authorization: Option<AsciiMetadataValue>,
}

pub struct Client {
    grpc: Grpc<Channel>,
    authorization: Option<AsciiMetadataValue>,
}

impl Target {
    /// `address` is HOST:PORT, perhaps after `http://` or `https://`.
    pub fn new(address: &str, tls: &ClientTlsConfig, expects_tls: bool) -> Result<Self> {
        let implied = if expects_tls { "https" } else { "http" };
        let (scheme, rest) = address.split_once("://").unwrap_or((implied, address));
        let uri = format!("{scheme}://{rest}").parse::<Uri>().ok().filter(|uri| {
            let has_host = uri.host().is_some_and(|host| !host.is_empty());
            matches!(scheme, "http" | "https")
                && has_host
                && uri.port().is_some()
                && uri.path() == "/"
        });
        let mut endpoint =
            Endpoint::from(uri.ok_or_else(|| format!("the address {address:?} is not HOST:PORT"))?);
        if scheme == "https" {
            endpoint = endpoint
                .tls_config(tls.clone())
                .map_err(|cause| format!("cannot use TLS for {address}: {}", root_of(&cause)))?;
        }
        Ok(Self { address: address.into(), endpoint, authorization: None })
    }

    pub fn with_token(self, token: Option<&str>) -> Result<Self> {
        let authorization = token.map(|token| format!("Bearer {token}").parse()).transpose()?;
        Ok(Self { authorization, ..self })
    }

    /// For streams, which must end when the other side falls silent.
    pub fn probed(self) -> Self {
        let endpoint = self
            .endpoint
            .http2_keep_alive_interval(PROBE_INTERVAL)
            .keep_alive_timeout(2 * PROBE_INTERVAL)
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .max_frame_size(FRAME_BYTES);
        Self { endpoint, ..self }
    }

    pub async fn connect(&self) -> Result<Client, Status> {
        let channel = tokio::time::timeout(2 * PROBE_INTERVAL, self.endpoint.connect()).await;
        let channel = channel.map_err(|_| silence())?.map_err(unreachable)?;
        // One commit may take 2 GiB.
        let grpc = Grpc::new(channel).max_decoding_message_size(usize::MAX);
        Ok(Client { grpc, authorization: self.authorization.clone() })
    }
}

impl Client {
    /// On the wire, every kind of call is a stream each way.
    pub async fn call<In: Message + 'static, Out: Message + Default + 'static>(
        &mut self,
        path: &'static str,
        messages: impl Stream<Item = In> + Send + 'static,
    ) -> Result<Streaming<Out>, Status> {
        let mut request = Request::new(messages);
        self.authorization
            .clone()
            .map(|value| request.metadata_mut().insert("authorization", value));
        self.grpc.ready().await.map_err(unreachable)?;
        let path = PathAndQuery::from_static(path);
        Ok(self.grpc.streaming(request, path, ProstCodec::default()).await?.into_inner())
    }

    pub async fn ask<Out: Message + Default + 'static>(
        &mut self,
        path: &'static str,
        question: impl Message + 'static,
    ) -> Result<Out, Status> {
        let mut answers = self.call(path, tokio_stream::once(question)).await?;
        let answer = next(&mut answers).await?;
        // Leaving the end unread would reset the stream.
        answers.message().await.map(|_| answer)
    }
}

pub async fn next<T>(messages: &mut Streaming<T>) -> Result<T, Status> {
    messages.message().await?.ok_or_else(|| Status::unavailable("the stream has ended"))
}

pub fn silence() -> Status {
    Status::unavailable("it does not answer")
}

fn unreachable(cause: tonic::transport::Error) -> Status {
    Status::unavailable(root_of(&cause))
}

/// What the other side said, or else what went wrong on the way.
pub fn describe(status: &Status) -> String {
    std::error::Error::source(status).map_or_else(|| status.message().into(), root_of)
}

#[derive(Clone, Copy)]
pub enum Peer {
    Node,
    Etcd,
}

/// As [`describe`], with what to check if the two sides could not begin to talk.
pub fn advise(status: &Status, peer: Peer) -> String {
    let cause = describe(status);
    let is_garbled =
        ["broken pipe", "frame", "corrupt message"].iter().any(|it| cause.contains(it));
    let advice = match peer {
        Peer::Node if cause.contains("certificate") => "; see --tls-ca",
        Peer::Etcd if cause.contains("ertificate") => "; see --etcd-ca and --etcd-cert",
        Peer::Node if is_garbled => {
            "; check that it is a replication address, and whether it has TLS"
        }
        Peer::Etcd if is_garbled => "; check that it is etcd's client URL, and whether it has TLS",
        _ => "",
    };
    cause + advice
}

fn root_of(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_of)
}
