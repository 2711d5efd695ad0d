//! The flags that make a server a primary, a backup or a member of a cluster.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, ValueHint, value_parser};
use neap_server::Door;
use tonic::transport::{Certificate, ClientTlsConfig, Uri};

use crate::Result;
use crate::cluster::{self, Cluster};
use crate::grpc::Target;

#[derive(Args)]
#[command(next_help_heading = "Replication")]
#[group(id = "replication_settings")]
pub struct Settings {
    /// Be the primary, and listen here for backups; with --etcd, where to listen when elected
    #[arg(long, value_name = "HOST:PORT")]
    replication_addr: Option<String>,
    /// How many backups must have a write before it is acknowledged; 0 is asynchronous [default: 1]
    #[arg(long, value_name = "N")]
    min_backups: Option<u8>,
    /// How long a write waits for them
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    #[arg(value_parser = value_parser!(u64).range(1..=3600))]
    ack_timeout: u64,
    /// Be a read-only backup of the primary with this replication address
    #[arg(long, value_name = "HOST:PORT", conflicts_with_all = ["replication_addr", "min_backups", "etcd"])]
    follow: Option<String>,
    /// Lead this epoch, though other nodes may have later writes; it has no effect once that has begun
    #[arg(long, value_name = "EPOCH", conflicts_with = "follow")]
    take_over: Option<u64>,
    #[command(flatten)]
    cluster: cluster::Settings,
    /// The URL at which clients reach this server [default: where it listens]
    #[arg(long, value_name = "URL")]
    advertise_url: Option<String>,
    /// The replication address at which other nodes reach it [default: where it listens]
    #[arg(long, value_name = "HOST:PORT", requires = "etcd")]
    advertise_replication: Option<String>,
    /// Check other nodes against these PEM certificates [default: the system's]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    tls_ca: Option<PathBuf>,
}

/// The settings, checked, with the files that they name read and the replication address bound.
pub struct Plan {
    pub(crate) mode: Mode,
    pub(crate) listener: Option<(TcpListener, Door)>,
    pub(crate) min_backups: usize,
    pub(crate) ack_timeout: Duration,
    pub(crate) take_over: Option<u64>,
    pub(crate) url: Option<String>,
    pub(crate) trust: Trust,
}

pub(crate) enum Mode {
    Primary,
    Backup(Box<Target>),
    /// With the address that other nodes are told.
    Cluster(Box<Cluster>, String),
}

/// How one node calls another.
#[derive(Clone)]
pub struct Trust {
    token: Option<String>,
    tls: ClientTlsConfig,
    /// Whether an address with no scheme speaks TLS.
    expects_tls: bool,
}

impl Settings {
    /// `None` for a server that stands alone. It serves clients at `http`.
    pub fn plan(&self, server: &neap_server::Settings, http: &Door) -> Result<Option<Plan>> {
        let cluster = self.cluster.check()?;
        if cluster.is_none() && self.replication_addr.is_none() && self.follow.is_none() {
            if self.min_backups.is_some() || self.take_over.is_some() {
                Err("--min-backups or --take-over needs --replication-addr or --etcd")?;
            }
            return Ok(None);
        }
        let trust = Trust::new(server.token()?, self.tls_ca.as_deref(), server.has_tls())?;
        let any_port =
            cluster.as_ref().map(|_| std::net::SocketAddr::new(http.address.ip(), 0).to_string());
        let listener = self
            .replication_addr
            .clone()
            .or(any_port)
            .map(|address| listen(server, &address))
            .transpose()?;

        let mode = match (&self.follow, cluster.zip(listener.as_ref())) {
            (Some(primary), _) => Mode::Backup(trust.target(primary)?.into()),
            (None, None) => Mode::Primary,
            (None, Some((cluster, (socket, door)))) => {
                let (bound, given) = (socket.local_addr()?, &self.advertise_replication);
                if given.is_none() && bound.ip().is_unspecified() {
                    Err(format!("other nodes cannot call {bound}; give --advertise-replication"))?;
                } else if self.advertise_url.is_none() && http.address.ip().is_unspecified() {
                    Err(format!(
                        "clients cannot be sent to {}; give --advertise-url",
                        http.address
                    ))?;
                }
                let address = given.clone().unwrap_or(bound.to_string());
                trust.target(&address)?;
                let scheme = if address.contains("://") {
                    String::new()
                } else {
                    format!("{}://", door.scheme())
                };
                Mode::Cluster(cluster.into(), scheme + &address)
            }
        };
        Ok(Some(Plan {
            mode,
            listener,
            min_backups: self.min_backups.unwrap_or(1).into(),
            ack_timeout: Duration::from_secs(self.ack_timeout),
            take_over: self.take_over,
            url: self.advertise_url.as_deref().map(checked_url).transpose()?,
            trust,
        }))
    }
}

fn listen(server: &neap_server::Settings, address: &str) -> Result<(TcpListener, Door)> {
    let door = Door::new(server, address, &["h2"])?;
    let socket = TcpListener::bind(door.address);
    Ok((socket.map_err(|cause| format!("cannot listen for backups at {address}: {cause}"))?, door))
}

fn checked_url(url: &str) -> Result<String> {
    match url.parse::<Uri>() {
        Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) && uri.query().is_none() => {
            Ok(url.trim_end_matches('/').into())
        }
        _ => Err(format!("{url:?} is not a URL, as in https://db1.example:4052"))?,
    }
}

impl Trust {
    /// With authorities of its own, or if this node `serves_tls`, it expects TLS of the others.
    pub fn new(
        token: Option<String>,
        authorities: Option<&Path>,
        serves_tls: bool,
    ) -> Result<Self> {
        Ok(Self {
            token,
            tls: tls_trusting(authorities)?,
            expects_tls: serves_tls || authorities.is_some(),
        })
    }

    pub(crate) fn target(&self, address: &str) -> Result<Target> {
        Target::new(address, &self.tls, self.expects_tls)?.with_token(self.token.as_deref())
    }
}

pub fn tls_trusting(authorities: Option<&Path>) -> Result<ClientTlsConfig> {
    let tls = ClientTlsConfig::new();
    Ok(match authorities {
        Some(path) => tls.ca_certificate(Certificate::from_pem(read_pem(path)?)),
        None => tls.with_native_roots(),
    })
}

pub fn read_pem(path: &Path) -> Result<String> {
    let text =
        std::fs::read_to_string(path).map_err(|cause| format!("cannot read {path:?}: {cause}"))?;
    if !text.contains("-----BEGIN ") {
        Err(format!("{path:?} is not a PEM file"))?;
    }
    Ok(text.trim_start_matches('\u{FEFF}').into())
}
