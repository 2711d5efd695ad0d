//! The flags that every server takes.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueHint, value_parser};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

#[derive(Args)]
#[command(next_help_heading = "Server")]
pub struct Settings {
    /// A file with the bearer token that clients must send; or set NEAP_TOKEN
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    token_file: Option<PathBuf>,
    /// Serve anyone who can connect, even on an address that is not loopback
    #[arg(long, conflicts_with = "token_file")]
    pub(crate) no_token: bool,
    /// Serve TLS with this PEM certificate chain
    #[arg(long, value_name = "FILE", requires = "tls_key", value_hint = ValueHint::FilePath)]
    tls_cert: Option<PathBuf>,
    /// The certificate's PEM private key
    #[arg(long, value_name = "FILE", requires = "tls_cert", value_hint = ValueHint::FilePath)]
    tls_key: Option<PathBuf>,
    /// Let pages from this origin call, as in https://app.example; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    pub(crate) allow_origin: Vec<String>,
    /// The largest request body, up to 512
    #[arg(long, value_name = "MIB", default_value_t = 64)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=512))]
    pub(crate) max_body_mib: usize,
    /// How long a client may be silent, or leave an answer unread
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    #[arg(value_parser = value_parser!(u64).range(1..=86_400))]
    pub(crate) client_timeout: u64,
}

impl Settings {
    pub fn token(&self) -> Result<Option<String>, String> {
        read_token(self.token_file.as_deref())
    }

    pub fn has_tls(&self) -> bool {
        self.tls_cert.is_some()
    }

    pub(crate) fn tls(&self, protocols: &[&str]) -> Result<Option<TlsAcceptor>, String> {
        let (Some(chain), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        let certificates = CertificateDer::pem_file_iter(chain)
            .and_then(Iterator::collect)
            .map_err(|cause| format!("cannot read the certificates in {chain:?}: {cause}"))?;
        let secret = PrivateKeyDer::from_pem_file(key)
            .map_err(|cause| format!("cannot read the private key in {key:?}: {cause}"))?;
        let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(certificates, secret))
            .map_err(|cause| format!("cannot use {chain:?} with {key:?}: {cause}"))?;
        config.alpn_protocols = protocols.iter().map(|&name| name.into()).collect();
        Ok(Some(Arc::new(config).into()))
    }
}

/// The token in `file`, or else in the environment.
pub fn read_token(file: Option<&Path>) -> Result<Option<String>, String> {
    let text = match (file, env::var_os("NEAP_TOKEN")) {
        (Some(path), _) => fs::read_to_string(path)
            .map_err(|cause| format!("cannot read the token in {path:?}: {cause}"))?,
        (None, Some(text)) => text.to_string_lossy().into_owned(),
        (None, None) => return Ok(None),
    };
    let token = text.trim_start_matches('\u{FEFF}').trim();
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Err("the token must be one word of printable ASCII".into());
    }
    Ok(Some(token.into()))
}
