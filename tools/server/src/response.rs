//! Answers, and refusals.

use std::fmt::Display;
use std::io::{self, Write};

use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use serde::Serialize;

use crate::{Body, StatusCode};

pub type Response = hyper::Response<Body>;
pub type Result<T, E = Refusal> = std::result::Result<T, E>;

pub const JSON: &str = "application/json";
pub const TEXT: &str = "text/plain; charset=utf-8";

pub fn respond(content_type: &'static str, body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().reserve(6);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub fn json(value: &impl Serialize) -> Result<Response> {
    let mut text = serde_json::to_vec(value).map_err(Refusal::internal)?;
    text.push(b'\n');
    Ok(respond(JSON, text))
}

/// Why a request was not served. The client gets it as plain text, unless it is made JSON.
#[derive(Debug)]
pub struct Refusal {
    status: StatusCode,
    message: String,
    content_type: &'static str,
    header: Option<Box<(HeaderName, String)>>,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string(), content_type: TEXT, header: None }
    }

    pub fn bad(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn too_large(max_bytes: usize) -> Self {
        let message =
            format!("the body is past the limit of {max_bytes} bytes; see --max-body-mib");
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    /// A failure of the server's own, which its standard error gets too.
    pub fn internal(cause: impl Display) -> Self {
        let message = cause.to_string();
        let _ = writeln!(io::stderr(), "neap: {:?}", message);
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    pub fn with(self, name: HeaderName, value: impl Display) -> Self {
        Self { header: Some((name, value.to_string()).into()), ..self }
    }

    pub fn status(&self) -> StatusCode {
        self.status
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    /// The same as `{"error": "..."}`.
    pub fn into_json(self) -> Self {
        let message = serde_json::json!({ "error": self.message }).to_string();
        Self { message, content_type: JSON, ..self }
    }

    pub(crate) fn into_event(self) -> String {
        format!("event: error\ndata: {}\n\n", self.into_json().message)
    }

    pub(crate) fn into_response(self) -> Response {
        let mut response = respond(self.content_type, (self.message + "\n").into_bytes());
        *response.status_mut() = self.status;
        let header = self.header.and_then(|it| Some((it.0, HeaderValue::try_from(it.1).ok()?)));
        response.headers_mut().extend(header);
        response
    }
}
