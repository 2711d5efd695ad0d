//! Servers that replicate, each in a process of its own, and a real etcd on loopback.

mod chaos;
mod cluster;
mod pair;
mod wire;

use std::process::Child;
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::server::{Answer, Client, free_port};
use crate::shell::Shell;

/// A program whose standard error is kept in a file. It is killed when this is dropped.
struct Process<'a> {
    shell: &'a Shell,
    child: Child,
    log: String,
}

/// A server on the folder of its name, which keeps its ports when it is started again.
struct Node<'a> {
    shell: &'a Shell,
    name: String,
    client: Client,
    /// Where it listens for backups, if it is told to.
    replication: String,
    process: Option<Process<'a>>,
}

impl<'a> Process<'a> {
    fn start(shell: &'a Shell, name: &str, command: &str) -> Self {
        let log = format!("{name}.log");
        let child = shell.command(&format!("exec {command} 2>>{log}")).spawn().unwrap();
        Self { shell, child, log }
    }

    fn signal(&self, name: &str) {
        self.shell.ok(&format!("kill -{name} {}", self.child.id()));
    }

    fn said(&self) -> String {
        fs::read_to_string(self.shell.path(&self.log)).unwrap_or_default()
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
        if thread::panicking() {
            let said = self.said();
            let lines: Vec<_> = said.lines().collect();
            eprintln!("{}:\n{}", self.log, lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }
}

impl<'a> Node<'a> {
    fn new(shell: &'a Shell, name: &str) -> Self {
        let client = Client::new(format!("http://127.0.0.1:{}", free_port()), None);
        Self {
            shell,
            name: name.into(),
            client,
            replication: format!("127.0.0.1:{}", free_port()),
            process: None,
        }
    }

    /// Any earlier process is killed.
    #[track_caller]
    fn start(&mut self, flags: &str) -> &mut Self {
        self.process = None;
        let command = format!("neap serve {} --addr {} {flags}", self.name, self.client.address());
        let process = self.process.insert(Process::start(self.shell, &self.name, &command));
        eventually(|| {
            assert!(process.child.try_wait().unwrap().is_none(), "`{command}` has ended");
            std::net::TcpStream::connect(self.client.address()).is_ok()
        });
        self
    }

    fn lead(&mut self, flags: &str) -> &mut Self {
        self.start(&format!("--replication-addr {} {flags}", self.replication))
    }

    fn follow(&mut self, primary: &Node<'_>, flags: &str) -> &mut Self {
        self.start(&format!("--follow {} {flags}", primary.replication))
    }

    fn kill(&mut self) {
        self.process = None;
    }

    fn stop(&mut self) {
        let mut process = self.process.take().unwrap();
        process.signal("TERM");
        assert!(process.child.wait().unwrap().success(), "{}", process.said());
    }

    fn signal(&self, name: &str) {
        self.process.as_ref().unwrap().signal(name);
    }

    #[track_caller]
    fn await_words(&self, words: &str) {
        eventually(|| self.process.as_ref().unwrap().said().contains(words));
    }

    fn report(&self) -> Value {
        self.get("/replication").json()
    }

    fn send_json(&self, line: &str, body: Value) -> Answer {
        self.try_send(line, &[], body.to_string().as_bytes()).unwrap()
    }

    fn put(&self, key: &str, value: &str) -> Answer {
        self.send_json(
            "POST /batch",
            json!([{"op": "put", "space": "s", "key": key, "value": value}]),
        )
    }

    #[track_caller]
    fn await_value(&self, key: &str, value: &str) {
        eventually(|| self.get(&format!("/spaces/s/keys/{key}")).body == value.as_bytes());
    }

    /// Every key of the space, with its value.
    fn entries(&self) -> Vec<(String, String)> {
        let (mut entries, mut next) = (Vec::new(), Some("/spaces/s/keys?limit=10000".to_owned()));
        while let Some(page) = next.map(|path| self.get(&path).json()) {
            let text = |entry: &Value, field: &str| entry[field].as_str().unwrap().to_owned();
            entries.extend(
                page["entries"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| (text(it, "key"), text(it, "value"))),
            );
            next = page["next"].as_str().map(String::from);
        }
        entries
    }
}

impl std::ops::Deref for Node<'_> {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    crate::server::wait_until(|| holds() || (thread::sleep(Duration::from_millis(20)), false).1);
}
