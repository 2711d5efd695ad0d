//! What a cluster keeps in etcd, under `/neap/NAME/`.
//!
//! | Key | Holds | Lives |
//! |---|---|---|
//! | `state` | The epoch, its primary and the in-sync set | For good, changed by compare-and-swap |
//! | `primary` | The primary's addresses | Under its lease |
//! | `nodes/ID` | A node's addresses | Under its lease |
//! | `known/URL` | The same, to name it while it is down | For good |

mod member;
mod status;

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tonic::Status;
use tonic::transport::Identity;

pub(crate) use member::join;
pub use status::{NodeStatus, Overview, overview};

use crate::Result;
use crate::etcd::{Entry, Etcd, Swap};
use crate::grpc::Target;
use crate::primary::Members;
use crate::settings::{read_pem, tls_trusting};

#[derive(Args)]
#[group(id = "cluster_settings")]
pub struct Settings {
    /// Elect the primary through the etcd at this URL; several are separated by commas
    #[arg(long, value_name = "URL", value_delimiter = ',', requires = "cluster")]
    etcd: Vec<String>,
    /// The cluster's name in etcd
    #[arg(long, value_name = "NAME", requires = "etcd")]
    cluster: Option<String>,
    /// Check etcd against these PEM certificates [default: the system's]
    #[arg(long, value_name = "FILE", requires = "etcd", value_hint = ValueHint::FilePath)]
    etcd_ca: Option<PathBuf>,
    /// A PEM certificate to show etcd
    #[arg(long, value_name = "FILE", requires_all = ["etcd", "etcd_key"], value_hint = ValueHint::FilePath)]
    etcd_cert: Option<PathBuf>,
    /// Its PEM private key
    #[arg(long, value_name = "FILE", requires = "etcd_cert", value_hint = ValueHint::FilePath)]
    etcd_key: Option<PathBuf>,
}

pub struct Cluster {
    name: String,
    etcd: Etcd,
}

#[derive(Clone, Serialize, Deserialize)]
struct State {
    database: u64,
    epoch: u64,
    primary: u64,
    /// The backups that have every acknowledged write, as the primary has.
    in_sync: Members,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Addresses {
    node: u64,
    url: String,
    replication: String,
}

struct Stored<T> {
    value: T,
    revision: i64,
    lease: i64,
}

/// All the keys at one moment.
#[derive(Default)]
struct View {
    state: Option<Stored<State>>,
    primary: Option<Stored<Addresses>>,
    nodes: BTreeMap<u64, Stored<Addresses>>,
    known: BTreeMap<String, Stored<Addresses>>,
}

impl Settings {
    pub fn check(&self) -> Result<Option<Cluster>> {
        let Some(name) = self.cluster.clone() else { return Ok(None) };
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if !(1..=128).contains(&name.len()) || !name.bytes().all(is_plain) {
            Err("a cluster's name has 1 to 128 letters, digits, dots, dashes and underscores")?;
        }
        let mut tls = tls_trusting(self.etcd_ca.as_deref())?;
        if let Some((certificate, key)) = self.etcd_cert.as_ref().zip(self.etcd_key.as_ref()) {
            tls = tls.identity(Identity::from_pem(read_pem(certificate)?, read_pem(key)?));
        }
        let expects_tls = self.etcd_ca.is_some() || self.etcd_cert.is_some();
        let members = self.etcd.iter().map(|url| Target::new(url.trim(), &tls, expects_tls));
        Ok(Some(Cluster { name, etcd: Etcd::new(members.collect::<Result<_>>()?) }))
    }
}

impl Cluster {
    async fn view(&mut self) -> Result<View, Status> {
        let (mut view, folder) = (View::default(), format!("/neap/{}", self.name));
        for entry in self.etcd.list(&folder).await? {
            match entry.key.get(folder.len()..).unwrap_or_default() {
                b"/state" => view.state = Some(parse(&entry)?),
                b"/primary" => view.primary = Some(parse(&entry)?),
                key if key.starts_with(b"/nodes/") => {
                    let node: Stored<Addresses> = parse(&entry)?;
                    view.nodes.insert(node.value.node, node);
                }
                key if key.starts_with(b"/known/") => {
                    let node: Stored<Addresses> = parse(&entry)?;
                    view.known.insert(node.value.url.clone(), node);
                }
                _ => {}
            }
        }
        Ok(view)
    }

    /// A change of the key `name` from what was `seen` to `value`.
    fn swap<T: Serialize>(
        &self,
        name: &str,
        seen: Option<&Stored<T>>,
        value: &T,
        lease: i64,
    ) -> Swap {
        let (key, value) =
            (format!("/neap/{}/{name}", self.name), serde_json::json!(value).to_string());
        Swap { key, revision: seen.map_or(0, |seen| seen.revision), value, lease }
    }
}

fn parse<T: DeserializeOwned>(entry: &Entry) -> Result<Stored<T>, Status> {
    let value = serde_json::from_slice(&entry.value).map_err(|cause| {
        let key = String::from_utf8_lossy(&entry.key);
        Status::data_loss(format!("the key {key:?} in etcd is not a cluster's: {cause}"))
    })?;
    Ok(Stored { value, revision: entry.revision, lease: entry.lease })
}

fn node_name(id: u64) -> String {
    format!("{id:016x}")
}
