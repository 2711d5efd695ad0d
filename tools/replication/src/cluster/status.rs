//! A cluster as etcd has it, with what each node says of itself.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Serialize;
use tokio::time::timeout;

use super::{Cluster, View, node_name};
use crate::{Report, Result, Trust, grpc, wire};

const ANSWER_TIME: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub struct Overview {
    pub cluster: String,
    pub epoch: u64,
    /// Its URL, while its lease lasts.
    pub primary: Option<String>,
    pub nodes: Vec<NodeStatus>,
}

#[derive(Serialize)]
pub struct NodeStatus {
    pub id: String,
    /// `primary`, `backup`, or `down` if it has no lease.
    pub role: &'static str,
    pub in_sync: bool,
    pub url: Option<String>,
    pub replication: Option<String>,
    pub sequence: Option<u64>,
    pub lag: Option<u64>,
    pub problems: Vec<String>,
}

/// `None` if etcd knows no such cluster.
pub fn overview(mut cluster: Cluster, trust: &Trust) -> Result<Option<Overview>> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let mut view = cluster.view().await;
        for _ in 1..cluster.etcd.member_count() {
            if view.is_err() {
                view = cluster.view().await;
            }
        }
        let View { state, primary, nodes, known } =
            view.map_err(|status| grpc::describe(&status))?;
        if state.is_none() && nodes.is_empty() {
            return Ok(None);
        }
        let (state, primary) = (state.map(|it| it.value), primary.map(|it| it.value));
        let in_sync: Vec<_> = state
            .iter()
            .flat_map(|it| [it.primary].into_iter().chain(it.in_sync.clone()))
            .collect();
        let mut statuses = Vec::new();
        let known: BTreeMap<_, _> =
            known.values().chain(nodes.values()).map(|it| (it.value.node, &it.value)).collect();
        for &id in in_sync.iter().chain(known.keys().filter(|id| !in_sync.contains(id))) {
            let listed = nodes.get(&id).map(|node| &node.value);
            let leads = primary.as_ref().is_some_and(|primary| primary.node == id);
            let (sequence, problems) = match listed {
                Some(node) => match ask(trust, &node.replication).await {
                    Ok(report) => (Some(report.sequence), report.problems),
                    Err(cause) => (None, vec![format!("Cannot ask it: {cause}")]),
                },
                None => (None, Vec::new()),
            };
            let last = statuses.first().map_or(sequence, |first: &NodeStatus| first.sequence);
            statuses.push(NodeStatus {
                id: node_name(id),
                role: listed.map_or("down", |_| if leads { "primary" } else { "backup" }),
                in_sync: in_sync.contains(&id),
                url: known.get(&id).map(|node| node.url.clone()),
                replication: known.get(&id).map(|node| node.replication.clone()),
                sequence,
                lag: last
                    .zip(sequence)
                    .filter(|_| primary.is_some())
                    .map(|(last, own)| last.saturating_sub(own)),
                problems,
            });
        }
        let (epoch, primary) = (state.map_or(0, |state| state.epoch), primary.map(|it| it.url));
        Ok(Some(Overview { cluster: cluster.name, epoch, primary, nodes: statuses }))
    })
}

async fn ask(trust: &Trust, address: &str) -> Result<Report> {
    let target = trust.target(address)?;
    let ask = async { target.connect().await?.ask::<String>(wire::REPORT, ()).await };
    let answer = timeout(ANSWER_TIME, ask).await.unwrap_or_else(|_| Err(grpc::silence()));
    Ok(serde_json::from_str(&answer.map_err(|status| grpc::advise(&status, grpc::Peer::Node))?)?)
}
