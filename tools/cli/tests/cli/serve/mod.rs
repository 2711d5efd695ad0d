//! `neap serve`.

mod amqp;
mod config;
mod description;
mod events;
mod rows;
mod spaces;

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::server::{Answer, Server};
use crate::shell::Shell;
use description::Description;

const CONFIG: &str = "
server: {addr: '127.0.0.1:0', logging: false, mode: release}
tables:
  seats:
    fields: {room: string, seat: integer, user: string, since: integer, tag: string, until: integer}
    hashKey: room
    sortKey: seat
    expireKey: until
    subIndices:
      users: {hashKey: user, sortKey: since}
      tagged: {hashKey: user, sortKey: tag}
      plain: {hashKey: user}
  people:
    fields: {id: integer, city: string}
    hashKey: id
    subIndices: {cities: {hashKey: city}}
";

/// A server whose every answer is checked against its own OpenAPI description.
struct Api {
    server: Server,
    description: Description,
    /// The operations that have succeeded.
    used: RefCell<BTreeSet<String>>,
}

impl Api {
    fn start(shell: &Shell, config: &str, flags: &str) -> Self {
        shell.write("neap.yml", config);
        let server = Server::start(shell, &format!("exec neap serve db -config neap.yml {flags}"));
        let description = Description::new(server.get("/openapi.json").json());
        Self { server, description, used: RefCell::default() }
    }

    /// `line` is a method and a path.
    #[track_caller]
    fn send_with(&self, line: &str, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Answer {
        let answer = self.server.try_send(line, headers, body.as_ref()).unwrap();
        let operation = self.description.check(line, body.as_ref(), &answer);
        self.used.borrow_mut().extend((answer.status < 300).then_some(operation));
        answer
    }

    #[track_caller]
    fn call(&self, line: &str) -> Answer {
        self.send_with(line, &[], "")
    }

    #[track_caller]
    fn send(&self, line: &str, body: Value) -> Answer {
        self.send_with(line, &[], body.to_string())
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.call(&format!("GET {path}")).json()
    }

    #[track_caller]
    fn set(&self, table: &str, fields: Value) -> Value {
        self.send(&format!("PUT /tables/{table}"), json!({ "$set": fields })).json()
    }

    /// Takes seats whose time has passed, and waits until they are gone.
    fn expire(&self, seats: std::ops::Range<u64>) {
        let upserts = seats.map(|seat| json!({"$set": {"room": "gone", "seat": seat, "until": 1}}));
        self.send("POST /tables/seats/batch", upserts.collect()).json();
        crate::server::wait_until(|| self.get("/tables/seats/info")["size"] == 0);
    }
}

/// The data of each event in a stream.
fn data(lines: impl Iterator<Item = impl AsRef<str>>) -> impl Iterator<Item = Value> {
    lines.filter_map(|line| serde_json::from_str(line.as_ref().strip_prefix("data: ")?).ok())
}
