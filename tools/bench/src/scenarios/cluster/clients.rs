//! The least that a client can do for a write: HTTP/1.1 for Neap, and gRPC for etcd.

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use h2::client::SendRequest;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::engines::EngineName;

pub enum Client {
    Neap(TcpStream, Vec<u8>),
    Etcd(SendRequest<Bytes>),
}

impl Client {
    pub async fn connect(engine: EngineName, address: &str) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        if engine == EngineName::Neap {
            return Ok(Self::Neap(stream, Vec::new()));
        }
        let (sender, connection) = h2::client::handshake(stream).await?;
        tokio::spawn(connection);
        Ok(Self::Etcd(sender))
    }

    /// Another client on the same connection, if the protocol allows that.
    pub fn share(&self) -> Option<Self> {
        if let Self::Etcd(sender) = self { Some(Self::Etcd(sender.clone())) } else { None }
    }

    pub async fn put(&mut self, key: &str, value: &[u8]) -> Result<()> {
        match self {
            Self::Neap(stream, buffer) => {
                let head = format!(
                    "PUT /spaces/s/keys/{key} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n",
                    value.len()
                );
                buffer.clear();
                buffer.extend_from_slice(head.as_bytes());
                buffer.extend_from_slice(value);
                stream.write_all(buffer).await?;
                buffer.clear();
                while !buffer.ends_with(b"\r\n\r\n") {
                    ensure!(stream.read_buf(buffer).await? > 0, "the connection has ended");
                    let is_done =
                        buffer.iter().zip(b"HTTP/1.1 204").all(|(got, wanted)| got == wanted);
                    ensure!(is_done, "{}", String::from_utf8_lossy(buffer));
                }
            }
            Self::Etcd(sender) => {
                let request = http::Request::post("http://localhost/etcdserverpb.KV/Put");
                let request =
                    request.header("content-type", "application/grpc").header("te", "trailers");
                let (response, mut body) =
                    sender.clone().ready().await?.send_request(request.body(())?, false)?;
                body.send_data(put_request(key.as_bytes(), value), true)?;
                let mut body = response.await?.into_body();
                while let Some(bytes) = body.data().await {
                    body.flow_control().release_capacity(bytes?.len())?;
                }
                let trailers = body.trailers().await?.context("etcd refused a write")?;
                ensure!(
                    trailers.get("grpc-status").is_some_and(|code| code == "0"),
                    "{trailers:?}"
                );
            }
        }
        Ok(())
    }
}

/// A gRPC frame with a message whose first two fields are these.
fn put_request(key: &[u8], value: &[u8]) -> Bytes {
    let mut frame = Vec::with_capacity(key.len() + value.len() + 32);
    frame.extend([0; 5]);
    for (tag, field) in [(0x0A, key), (0x12, value)] {
        frame.push(tag);
        let mut len = field.len();
        while len >= 0x80 {
            frame.push(len as u8 | 0x80);
            len >>= 7;
        }
        frame.push(len as u8);
        frame.extend_from_slice(field);
    }
    let len = frame.len() as u32 - 5;
    frame[1..5].copy_from_slice(&len.to_be_bytes());
    frame.into()
}
