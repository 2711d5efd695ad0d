//! Who may ask: the token, and the rules that keep other sites' pages out.

use std::net::IpAddr;

use hyper::Uri;
use hyper::header::{self, HeaderValue};

use crate::{Body, Door, Method, Refusal, Request, Response, Result, Settings, StatusCode};

pub struct Access {
    origins: Vec<String>,
    /// If only loopback guards the server, the names that it may be called by. Any other may be a
    /// site that has pointed its own name here, so that its pages count as of the same origin.
    host_names: Option<Vec<String>>,
}

impl Access {
    pub fn new(settings: &Settings, door: &Door, address: &str) -> Result<Self, String> {
        let is_unguarded = !door.has_token() && !settings.no_token;
        let origins: Vec<_> =
            settings.allow_origin.iter().map(|text| origin(text)).collect::<Result<_, _>>()?;
        let names = origins.iter().filter_map(|origin| authority_of(origin));
        let names = names.chain([address, "localhost"]).map(|name| without_port(name).into());
        let host_names = is_unguarded.then(|| names.collect());
        Ok(Self { origins, host_names })
    }

    /// The request's origin, if that is one of those that were allowed.
    pub fn listed_origin(&self, request: &Request) -> Option<HeaderValue> {
        let origin = request.head.headers.get(header::ORIGIN)?;
        self.origins.iter().any(|listed| listed == origin).then(|| origin.clone())
    }

    /// Refuses the request, answers a browser's preflight, or lets it through.
    pub fn screen(&self, request: &Request) -> Result<Option<Response>> {
        let host = request.header(header::HOST);
        host.map_or(Ok(()), |host| self.check_host(host))?;
        if self.listed_origin(request).is_none() {
            let origin = request.head.headers.get(header::ORIGIN).map(HeaderValue::to_str);
            let is_foreign = origin.is_some_and(|it| it.ok().and_then(authority_of) != host)
                // Scripts, images and links come with no origin.
                || matches!(request.header("sec-fetch-site"), Some("cross-site" | "same-site"));
            if is_foreign {
                let message = "other sites' pages may not call this server; see --allow-origin";
                return Err(Refusal::new(StatusCode::FORBIDDEN, message));
            }
        } else if request.head.method == Method::OPTIONS {
            return Ok(Some(preflight(request)));
        }
        if request.server.door.admits(&request.head.headers) {
            return Ok(None);
        }
        let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "send the server's bearer token");
        Err(refusal.with(header::WWW_AUTHENTICATE, "Bearer"))
    }

    fn check_host(&self, host: &str) -> Result<()> {
        let (Some(names), name) = (&self.host_names, without_port(host)) else { return Ok(()) };
        if name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || names.iter().any(|known| known.eq_ignore_ascii_case(name))
        {
            return Ok(());
        }
        let message = format!(
            "without a token this server does not answer to the name {name:?}; \
             see --allow-origin and --no-token"
        );
        Err(Refusal::new(StatusCode::FORBIDDEN, message))
    }

    /// Adds the headers that tell a browser what it may do with a response.
    pub fn mark(&self, response: &mut Response, origin: Option<HeaderValue>) {
        let headers = response.headers_mut();
        headers
            .insert(header::X_CONTENT_TYPE_OPTIONS, const { HeaderValue::from_static("nosniff") });
        if !self.origins.is_empty() {
            headers.append(header::VARY, HeaderValue::from_static("origin"));
        }
        if let Some(origin) = origin {
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
            headers.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("*"));
        }
    }
}

fn preflight(request: &Request) -> Response {
    let mut response = Response::new(Body::default());
    *response.status_mut() = StatusCode::NO_CONTENT;
    for (asked, allowed) in [
        (header::ACCESS_CONTROL_REQUEST_METHOD, header::ACCESS_CONTROL_ALLOW_METHODS),
        (header::ACCESS_CONTROL_REQUEST_HEADERS, header::ACCESS_CONTROL_ALLOW_HEADERS),
    ] {
        let value = request.head.headers.get(asked).cloned();
        response.headers_mut().extend(value.map(|value| (allowed, value)));
    }
    response
}

/// An origin as a person types it, in the form that browsers send.
fn origin(text: &str) -> Result<String, String> {
    let uri = text.to_ascii_lowercase().parse::<Uri>().unwrap_or_default();
    let (Some(scheme), Some(host), "/") = (uri.scheme_str(), uri.host(), uri.path()) else {
        return Err(format!("{text:?} is not an origin, as in https://app.example:8443"));
    };
    Ok(match (scheme, uri.port_u16()) {
        (_, None) | ("http", Some(80)) | ("https", Some(443)) => format!("{scheme}://{host}"),
        (_, Some(port)) => format!("{scheme}://{host}:{port}"),
    })
}

fn authority_of(origin: &str) -> Option<&str> {
    origin.split_once("://").map(|(_, authority)| authority)
}

fn without_port(authority: &str) -> &str {
    authority.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(authority, |it| it.0)
}
