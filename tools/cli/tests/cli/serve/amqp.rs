//! Expiries in a real RabbitMQ, which the test runs on loopback.

use std::collections::BTreeMap;
use std::net::TcpStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use lapin::options::{BasicGetOptions, QueueDeleteOptions};
use lapin::{Channel, Connection, ConnectionProperties};
use serde_json::{Value, json};

use super::{Api, CONFIG};
use crate::server::{free_port, wait_until};
use crate::shell::Shell;

const QUEUE: &str = "expiries";

/// It is killed when this is dropped.
struct Broker<'a> {
    shell: &'a Shell,
    group: Child,
    port: u16,
}

impl<'a> Broker<'a> {
    fn start(shell: &'a Shell, port: u16) -> Self {
        let (names, peers) = (free_port(), free_port());
        let script = format!(
            "mkdir -p broker && cd broker && echo '[].' >plugins
             echo 'disk_free_limit.absolute = 1MB' >rabbitmq.conf
             export HOME=$PWD ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT={names} RABBITMQ_DIST_PORT={peers} \\
               RABBITMQ_NODENAME=test@localhost RABBITMQ_NODE_IP_ADDRESS=127.0.0.1 RABBITMQ_NODE_PORT={port} \\
               RABBITMQ_MNESIA_BASE=$PWD RABBITMQ_LOG_BASE=$PWD RABBITMQ_ENABLED_PLUGINS_FILE=$PWD/plugins \\
               RABBITMQ_CONFIG_FILE=$PWD/rabbitmq.conf RABBITMQ_CONF_ENV_FILE=/dev/null \\
               RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS='+S 1 +sbwt none -kernel inet_dist_use_interface {{127,0,0,1}}'
             epmd &
             until epmd -names; do sleep 0.05; done
             exec /usr/lib/rabbitmq/bin/rabbitmq-server"
        );
        let group = shell.command(&script).process_group(0).stdout(Stdio::null()).spawn().unwrap();
        let broker = Self { shell, group, port };
        wait_until(|| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        broker
    }

    fn signal(&self, name: &str) {
        self.shell.ok(&format!("kill -{name} -- -{}", self.group.id()));
    }

    fn with_channel<T>(&self, work: impl AsyncFnOnce(Channel) -> T) -> T {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(
            async {
                let url = format!("amqp://127.0.0.1:{}/%2f", self.port);
                let connection =
                    Connection::connect(&url, ConnectionProperties::default()).await.unwrap();
                work(connection.create_channel().await.unwrap()).await
            },
        )
    }

    /// Empties the queue, and gives the seat of each distinct event in the order of their ids.
    fn take_seats(&self) -> Vec<u64> {
        self.with_channel(async |channel| {
            let mut seats = BTreeMap::new();
            while let Some(message) =
                channel.basic_get(QUEUE.into(), BasicGetOptions { no_ack: true }).await.unwrap()
            {
                let event: Value = serde_json::from_slice(&message.data).unwrap();
                let id = message.properties.message_id().as_ref().unwrap().as_str();
                assert_eq!(id, format!("{}/{}", event["table"].as_str().unwrap(), event["id"]));
                seats.insert(id.to_owned(), event["document"]["seat"].as_u64().unwrap());
            }
            seats.into_values().collect()
        })
    }
}

impl Drop for Broker<'_> {
    fn drop(&mut self) {
        self.signal("KILL");
        self.group.wait().unwrap();
    }
}

#[test]
fn every_expiry_reaches_the_queue_whatever_goes_down() {
    let (shell, port) = (Shell::new(), free_port());
    let config = CONFIG.replace("sortKey: seat", "sortKey: seat\n    eventTtl: 0");
    let with_amqp = format!("{config}amqp: {{url: 'amqp://127.0.0.1:{port}/%2f', queue: {QUEUE}}}");
    let api = Api::start(&shell, &with_amqp, "");
    let start = api.get("/tables/seats/subscribers")["amqp"].as_u64().unwrap();
    let position = |api: &Api, table| {
        api.get(&format!("/tables/{table}/subscribers"))["amqp"].as_u64().unwrap()
    };

    // There is no broker yet. Then there is one, but it is stopped, and both sides are killed.
    api.expire(0..100);
    let broker = Broker::start(&shell, port);
    wait_until(|| position(&api, "seats") == start + 100);
    broker.signal("STOP");
    api.expire(100..300);
    // Time for a publisher that waits for no confirmation to give itself away.
    std::thread::sleep(std::time::Duration::from_millis(300));
    assert_eq!(position(&api, "seats"), start + 100);
    drop((api, broker));

    let warning = Api::start(&shell, &config, "").server.notes.clone();
    assert!(warning.contains(r#""seats" keeps its expiries for AMQP"#), "{warning}");
    let (api, broker) = (Api::start(&shell, &with_amqp, ""), Broker::start(&shell, port));
    wait_until(|| position(&api, "seats") == start + 300);
    assert_eq!(broker.take_seats(), Vec::from_iter(0..300));

    // The queue is deleted, and a table is made.
    broker.with_channel(async |channel| {
        channel.queue_delete(QUEUE.into(), QueueDeleteOptions::default()).await.unwrap()
    });
    api.send("PUT /tables/new/definition", api.get("/tables/seats/definition")).json();
    let before = position(&api, "new");
    api.set("new", json!({"room": "a", "seat": 300, "until": 1}));
    wait_until(|| position(&api, "new") > before);
    assert_eq!(broker.take_seats(), [300]);
    assert!(api.server.stop(&shell).success());
}
