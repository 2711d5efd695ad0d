//! Three nodes on loopback.

use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::engines::EngineName;
use crate::scenarios::loading::neap_program;

/// They are killed when this is dropped.
pub struct Servers {
    engine: EngineName,
    pub addresses: Vec<String>,
    /// For Neap, the last is the etcd that elects its primary.
    processes: Vec<Child>,
    coordinator: String,
}

impl Servers {
    pub fn start(engine: EngineName, dir: &Path) -> Result<Self> {
        let sockets: Result<Vec<_>, _> = (0..8).map(|_| TcpListener::bind("127.0.0.1:0")).collect();
        let free = sockets?.into_iter().map(|socket| Ok(socket.local_addr()?.to_string()));
        let free = free.collect::<Result<Vec<_>>>()?;
        let (addresses, peers) = (free[..3].to_vec(), &free[4..7]);
        let mut commands = Vec::new();
        for (number, address) in addresses.iter().enumerate() {
            commands.push(if engine == EngineName::Etcd {
                etcd(number, address, peers)
            } else {
                let mut neap = Command::new(neap_program()?);
                neap.args(["serve", &format!("node-{number}"), "--addr", address]);
                neap.args([
                    "--replication-addr",
                    &peers[number],
                    "--etcd",
                    &free[3],
                    "--cluster",
                    "bench",
                ]);
                neap
            });
        }
        commands.extend((engine == EngineName::Neap).then(|| etcd(0, &free[3], &free[7..])));

        let mut servers =
            Self { engine, addresses, processes: Vec::new(), coordinator: free[3].clone() };
        for mut command in commands {
            let process = command.current_dir(dir).stderr(Stdio::null()).spawn();
            servers.processes.push(process.with_context(|| format!("running {command:?}"))?);
        }
        let start = Instant::now();
        while let Err(cause) = servers.primary().and_then(|_| servers.check_whole()) {
            ensure!(start.elapsed() < Duration::from_secs(30), "the cluster did not form: {cause}");
            thread::sleep(Duration::from_millis(100));
        }
        Ok(servers)
    }

    pub fn primary(&self) -> Result<usize> {
        let leads = |address: &String| {
            let page =
                Command::new("curl").args(["-s", &format!("http://{address}/metrics")]).output();
            let signs = ["etcd_server_is_leader 1", "neap_replication_is_primary 1"];
            page.is_ok_and(|page| {
                String::from_utf8_lossy(&page.stdout).lines().any(|line| signs.contains(&line))
            })
        };
        self.addresses.iter().position(leads).context("there is no primary")
    }

    /// Refuses a cluster of Neap's that has let a backup go, since its writes would cost less.
    pub fn check_whole(&self) -> Result<()> {
        if self.engine == EngineName::Neap {
            let mut status = Command::new(neap_program()?);
            status.args(["cluster", "status", "--etcd", &self.coordinator, "--cluster", "bench"]);
            let status = String::from_utf8(status.output()?.stdout)?;
            ensure!(status.matches(" yes ").count() == 3, "not every node is in sync: {status}");
        }
        Ok(())
    }

    pub fn kill(&mut self, node: usize) -> Result<()> {
        Ok(self.processes[node].kill()?)
    }
}

impl Drop for Servers {
    fn drop(&mut self) {
        self.processes
            .iter_mut()
            .for_each(|process| _ = process.kill().and_then(|()| process.wait()));
    }
}

/// Member `number` of `peers`. It syncs its log, as Neap does.
fn etcd(number: usize, address: &str, peers: &[String]) -> Command {
    let members = peers.iter().enumerate().map(|(number, peer)| format!("{number}=http://{peer}"));
    let (mut etcd, members) = (Command::new("etcd"), members.collect::<Vec<_>>().join(","));
    etcd.args(["--name", &number.to_string(), "--initial-cluster", &members]);
    for flag in ["--listen-client-urls", "--advertise-client-urls"] {
        etcd.args([flag, &format!("http://{address}")]);
    }
    for flag in ["--listen-peer-urls", "--initial-advertise-peer-urls"] {
        etcd.args([flag, &format!("http://{}", peers[number])]);
    }
    etcd.args(["--quota-backend-bytes", "8589934592", "--logger", "zap", "--log-level", "error"]);
    etcd.args(["--experimental-backend-bbolt-freelist-type", "map"]).env("GOGC", "400");
    etcd
}
