//! A response's body: whole, drawn from the disk as fast as the client takes it, or streamed.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use hyper::body::{Frame, SizeHint};
use tokio::sync::mpsc::Receiver;
use tokio::task::{JoinHandle, spawn_blocking};

use crate::Result;

/// How much is drawn at a time. No thread waits for the client in between.
const PORTION_BYTES: usize = 256 << 10;

type Pieces = Box<dyn Iterator<Item = Result<Vec<u8>>> + Send>;

#[derive(Default)]
pub struct Body {
    at_hand: Bytes,
    rest: Option<Rest>,
}

enum Rest {
    Waiting(Pieces),
    Drawing(JoinHandle<Result<Body>>),
    Streaming(Receiver<String>),
}

impl Body {
    /// Draws the first portion now, so it belongs in [`blocking`](crate::blocking), and a failure there can still be
    /// told with a status. A later one ends the connection.
    pub fn drawn_from(
        pieces: impl Iterator<Item = Result<Vec<u8>>> + Send + 'static,
    ) -> Result<Self> {
        Self::draw(Box::new(pieces))
    }

    pub(crate) fn streamed(pieces: Receiver<String>) -> Self {
        Self { at_hand: Bytes::new(), rest: Some(Rest::Streaming(pieces)) }
    }

    /// Sends bytes from where they lie.
    pub fn lent(bytes: impl AsRef<[u8]> + Send + 'static) -> Self {
        Self { at_hand: Bytes::from_owner(bytes), rest: None }
    }

    fn draw(mut pieces: Pieces) -> Result<Self> {
        let mut portion = Vec::new();
        while portion.len() < PORTION_BYTES {
            match pieces.next().transpose()? {
                Some(piece) if portion.is_empty() => portion = piece,
                Some(piece) => portion.extend(piece),
                None => return Ok(portion.into()),
            }
        }
        Ok(Self { at_hand: portion.into(), rest: Some(Rest::Waiting(pieces)) })
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Self {
        Self { at_hand: bytes.into(), rest: None }
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        while self.at_hand.is_empty() {
            if let Some(Rest::Drawing(drawing)) = &mut self.rest {
                let drawn = ready!(Pin::new(drawing).poll(context));
                self.rest = None;
                *self = drawn?.map_err(|_| io::Error::other("the body could not be read"))?;
            } else if let Some(Rest::Streaming(pieces)) = &mut self.rest {
                match ready!(pieces.poll_recv(context)) {
                    Some(piece) => self.at_hand = piece.into(),
                    None => self.rest = None,
                }
            } else if let Some(Rest::Waiting(pieces)) = self.rest.take() {
                self.rest = Some(Rest::Drawing(spawn_blocking(|| Self::draw(pieces))));
            } else {
                return Poll::Ready(None);
            }
        }
        Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.at_hand)))))
    }

    fn is_end_stream(&self) -> bool {
        self.at_hand.is_empty() && self.rest.is_none()
    }

    fn size_hint(&self) -> SizeHint {
        match self.rest {
            None => SizeHint::with_exact(self.at_hand.len() as u64),
            Some(_) => SizeHint::default(),
        }
    }
}
