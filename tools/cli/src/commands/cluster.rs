//! Looks at a cluster of servers.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueHint};
use neap_replication::Trust;
use neap_replication::cluster::{self, NodeStatus, Overview};
use serde_json::{Value, json};

use crate::failure::{Code, Failure, Result};
use crate::output::{self, Format, Formatted};
use crate::table;

/// Look at a cluster of servers
#[derive(Subcommand)]
pub enum Cluster {
    /// Show the epoch, the primary, and each node with its lag and whether it is in sync
    #[command(mut_arg("etcd", |arg| arg.required(true).help("The URL of etcd; several are separated by commas")))]
    Status(Status),
}

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    cluster: cluster::Settings,
    /// A file with the nodes' bearer token; or set NEAP_TOKEN
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    token_file: Option<PathBuf>,
    /// Check the nodes against these PEM certificates [default: the system's]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    tls_ca: Option<PathBuf>,
    #[command(flatten)]
    output: Formatted,
}

impl Cluster {
    pub fn run(self) -> Result {
        let Self::Status(status) = self;
        let check = || {
            let token = neap_server::read_token(status.token_file.as_deref())?;
            let cluster = status.cluster.check()?.ok_or("give --etcd and --cluster")?;
            Ok((cluster, Trust::new(token, status.tls_ca.as_deref(), false)?))
        };
        let (cluster, trust) =
            check().map_err(|cause: neap_replication::Error| Failure::new(Code::Usage, cause))?;
        let overview = cluster::overview(cluster, &trust)?;
        let overview = overview
            .ok_or_else(|| Failure::new(Code::NotFound, "etcd has no cluster of that name"))?;
        output::print(|out| match status.output.format {
            Format::Json => output::write_json(out, &overview),
            Format::Table => write(out, &overview),
        })?;
        overview
            .primary
            .map(drop)
            .ok_or_else(|| Failure::new(Code::Other, "the cluster has no primary"))
    }
}

fn write(out: &mut dyn std::io::Write, overview: &Overview) -> Result {
    let Overview { cluster, epoch, primary, nodes } = overview;
    let primary = primary.as_ref().map_or("no primary".into(), |url| format!("primary {url}"));
    writeln!(
        out,
        "{}\n",
        output::printable(&format!("Cluster {cluster}, epoch {epoch}, {primary}"))
    )?;
    table::write(out, &nodes.iter().map(row).collect::<Vec<_>>())?;
    for node in nodes {
        for problem in &node.problems {
            writeln!(out, "\n{}: {}", node.id, output::printable(problem))?;
        }
    }
    Ok(())
}

fn row(node: &NodeStatus) -> Value {
    json!({
        "node": node.id,
        "role": node.role,
        "in_sync": if node.in_sync { "yes" } else { "no" },
        "url": node.url.as_deref().unwrap_or("-"),
        "last_commit": node.sequence,
        "lag": node.lag,
    })
}
