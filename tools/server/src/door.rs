//! An address to listen at, with the token and the TLS that guard it.

use std::net::{SocketAddr, ToSocketAddrs};

use hyper::HeaderMap;
use hyper::header::AUTHORIZATION;
use subtle::ConstantTimeEq;
use tokio_rustls::TlsAcceptor;

use crate::Settings;

pub struct Door {
    pub address: SocketAddr,
    pub tls: Option<TlsAcceptor>,
    token: Option<String>,
}

impl Door {
    /// Checks the settings and reads the files that they name. An `address` with no host, as in
    /// `:80`, means every IPv4 interface. TLS offers the `protocols`.
    pub fn new(settings: &Settings, address: &str, protocols: &[&str]) -> Result<Self, String> {
        let full = if address.starts_with(':') { &format!("0.0.0.0{address}") } else { address };
        let found = full
            .to_socket_addrs()
            .map_err(|cause| format!("the address {address:?} is not HOST:PORT: {cause}"))?
            .min_by_key(SocketAddr::is_ipv6);
        let address = found.ok_or_else(|| format!("{address:?} names no address"))?;
        let (token, ip) = (settings.token()?, address.ip());
        if token.is_none() && !settings.no_token && !ip.to_canonical().is_loopback() {
            return Err(format!(
                "{ip} is not a loopback address; give a token with --token-file or NEAP_TOKEN, \
                 or serve anyone with --no-token"
            ));
        }
        Ok(Self { address, tls: settings.tls(protocols)?, token })
    }

    pub fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "https" } else { "http" }
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    /// Whether a request with these `headers` has the token, if there is one.
    pub fn admits(&self, headers: &HeaderMap) -> bool {
        let Some(token) = &self.token else { return true };
        let sent = headers.get(AUTHORIZATION).and_then(|text| text.to_str().ok()?.split_once(' '));
        let sent = sent.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        sent.is_some_and(|(_, sent)| sent.trim().as_bytes().ct_eq(token.as_bytes()).into())
    }
}
