//! Three nodes that elect their primary.

use std::sync::Arc;

use serde_json::Value;

use super::wire::{Caller, ETCD, Network};
use super::{Node, Process, eventually};
use crate::server::free_port;
use crate::shell::Shell;

pub struct Cluster<'a> {
    shell: &'a Shell,
    pub nodes: [Node<'a>; 3],
    pub network: Arc<Network>,
    pub etcd: Process<'a>,
    etcd_address: String,
    flags: [String; 3],
}

impl<'a> Cluster<'a> {
    /// Returns once every node is in sync.
    pub fn start(shell: &'a Shell, flags: &str) -> Self {
        let [etcd_address, peer] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
        let etcd = format!(
            "etcd --data-dir etcd --listen-client-urls http://{etcd_address} --advertise-client-urls http://{etcd_address} \
             --listen-peer-urls http://{peer} --initial-advertise-peer-urls http://{peer} --initial-cluster default=http://{peer}"
        );
        let (etcd, network) = (Process::start(shell, "etcd", &etcd), Arc::<Network>::default());
        let nodes = ["a", "b", "c"].map(|name| Node::new(shell, name));
        let urls = Caller::Named(nodes.iter().map(|node| node.url.clone()).collect());
        let flags = std::array::from_fn(|number| {
            let etcd = network.relay(Caller::Always(number), (ETCD, &etcd_address));
            let own = network.relay(urls.clone(), (number, &nodes[number].replication));
            format!("--etcd http://{etcd} --cluster test --advertise-replication {own} {flags}")
        });
        let mut cluster = Self { shell, nodes, network, etcd, etcd_address, flags };
        (0..3).for_each(|node| cluster.restart(node));
        cluster.await_sync();
        cluster
    }

    pub fn restart(&mut self, node: usize) {
        self.restart_with(node, "");
    }

    fn restart_with(&mut self, node: usize, flags: &str) {
        self.nodes[node].lead(&format!("{} {flags}", self.flags[node]));
    }

    fn status_command(&self) -> String {
        format!("neap cluster status --etcd http://{} --cluster test", self.etcd_address)
    }

    fn status(&self) -> Value {
        let output = self.shell.run(&(self.status_command() + " --format json"));
        serde_json::from_slice(&output.stdout).unwrap_or_default()
    }

    /// The primary, once etcd has one.
    pub fn primary(&self) -> usize {
        let mut primary = None;
        eventually(|| {
            let status = self.status();
            primary = self.nodes.iter().position(|node| status["primary"] == node.url);
            primary.is_some()
        });
        primary.unwrap()
    }

    #[track_caller]
    pub fn await_in_sync(&self, wanted: &[usize]) {
        eventually(|| {
            let status = self.status();
            let listed = status["nodes"].as_array().into_iter().flatten();
            let in_sync: Vec<_> =
                listed.filter(|it| it["in_sync"] == true).map(|it| &it["url"]).collect();
            status["primary"].is_string()
                && in_sync.len() == wanted.len()
                && wanted
                    .iter()
                    .all(|&node| in_sync.iter().any(|url| **url == self.nodes[node].url))
        });
    }

    #[track_caller]
    pub fn await_sync(&self) {
        self.await_in_sync(&[0, 1, 2]);
    }
}

#[test]
fn a_backup_sends_writers_to_the_primary_and_takes_over_from_it() {
    let shell = Shell::new();
    let mut cluster = Cluster::start(&shell, "");
    let first = cluster.primary();
    let backup = &cluster.nodes[(first + 1) % 3];
    let answer = backup.send("DELETE /spaces/s/keys/a%2Fb?ttl=1", &[]);
    let location = format!("{}/spaces/s/keys/a%2Fb?ttl=1", cluster.nodes[first].url);
    assert_eq!((answer.status, answer.header("location")), (307, Some(&*location)));
    shell.ok(&format!("curl -sSfL -X PUT -d v {}/spaces/s/keys/k", backup.url));
    let table = shell.ok(&cluster.status_command());
    assert!(
        table.starts_with(&format!("Cluster test, epoch 1, primary {}", cluster.nodes[first].url))
    );
    assert_eq!((table.matches("  backup  ").count(), table.matches("  yes  ").count()), (2, 3));
    shell.fails(&(cluster.status_command() + "s"), 3, "no cluster of that name");

    cluster.nodes[first].kill();
    eventually(|| cluster.primary() != first);
    let second = cluster.primary();
    assert_eq!(cluster.nodes[second].get("/spaces/s/keys/k").text(), "v");
    cluster.nodes[second].put("k", "w").json();
    cluster.restart(first);
    cluster.nodes[first].await_value("k", "w");
    cluster.await_sync();

    cluster.nodes[second].stop();
    assert_ne!(cluster.primary(), second);
    assert_eq!(cluster.status()["epoch"], 3);
}

#[test]
fn only_a_backup_that_is_in_sync_is_promoted() {
    let shell = Shell::new();
    let mut cluster = Cluster::start(&shell, "--ack-timeout 1");
    let primary = cluster.primary();
    let (behind, current) = ((primary + 1) % 3, (primary + 2) % 3);
    cluster.nodes[behind].kill();
    cluster.await_in_sync(&[primary, current]);
    eventually(|| cluster.nodes[primary].put("k", "v").status == 200);
    cluster.nodes[primary].kill();
    cluster.nodes[current].kill();

    // A copy of a folder may be from any time, so it does not take its original's place in the set.
    shell.ok(&format!("mv {0} old && cp -a old {0}", cluster.nodes[primary].name));
    for node in [behind, primary] {
        cluster.restart(node);
        cluster.nodes[node].await_words("this node is not in sync");
    }
    cluster.nodes[behind].put("k", "w").refuses(503, "no primary");
    shell.fails(&cluster.status_command(), 8, "no primary");
    assert_eq!(cluster.status()["nodes"][1]["url"], cluster.nodes[current].url);
    cluster.restart(current);
    cluster.nodes.iter().for_each(|node| node.await_value("k", "v"));
    assert_eq!(cluster.primary(), current);
}

#[test]
fn a_primary_that_is_cut_off_acknowledges_nothing() {
    let shell = Shell::new();
    let cluster = Cluster::start(&shell, "--ack-timeout 1");
    let old = cluster.primary();
    eventually(|| cluster.nodes[old].put("k", "v").status == 200);
    // It still reaches its backups, and believes that it leads.
    cluster.network.cut(old, ETCD);
    eventually(|| cluster.primary() != old);
    cluster.nodes[old].put("k", "stale").refuses(504, "unknown");
    let new = cluster.primary();
    eventually(|| cluster.nodes[new].put("other", "v").status == 200);

    cluster.network.mend();
    cluster.nodes[old].await_value("other", "v");
    cluster.nodes.iter().for_each(|node| node.await_value("k", "v"));
}

#[test]
fn a_primary_that_no_backup_can_reach_makes_way() {
    let shell = Shell::new();
    let cluster = Cluster::start(&shell, "--ack-timeout 1");
    let old = cluster.primary();
    (1..3).for_each(|step| cluster.network.cut(old, (old + step) % 3));
    eventually(|| cluster.primary() != old);
    eventually(|| cluster.nodes[cluster.primary()].put("k", "v").status == 200);
}

#[test]
fn when_etcd_forgets_a_cluster_only_the_node_that_is_told_to_leads_it() {
    let shell = Shell::new();
    let mut cluster = Cluster::start(&shell, "");
    let stale = cluster.primary();
    cluster.nodes[stale].kill();
    eventually(|| cluster.primary() != stale);
    let current = cluster.primary();
    eventually(|| cluster.nodes[current].put("k", "v").status == 200);
    cluster.nodes.iter_mut().for_each(Node::kill);

    cluster
        .flags
        .iter_mut()
        .for_each(|flags| *flags = flags.replace("--cluster test", "--cluster new"));
    for node in 0..3 {
        cluster.restart(node);
        cluster.nodes[node].await_words("etcd has no record");
    }
    cluster.restart_with(current, "--take-over 10");
    cluster.nodes.iter().for_each(|node| node.await_value("k", "v"));
    assert_eq!(cluster.nodes[stale].report()["epoch"], 10);
}

#[test]
fn writes_go_on_without_etcd() {
    let shell = Shell::new();
    let cluster = Cluster::start(&shell, "");
    let primary = &cluster.nodes[cluster.primary()];
    cluster.etcd.signal("STOP");
    primary.await_words("cannot use etcd");
    primary.put("k", "v").json();
    cluster.etcd.signal("CONT");
    cluster.nodes.iter().for_each(|node| node.await_value("k", "v"));
}
