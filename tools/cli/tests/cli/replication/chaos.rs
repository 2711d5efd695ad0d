//! Kills, pauses and partitions among three nodes, while clients write and read at all of them.
//!
//! Each write is of a key of its own, and is answered with its commit's number. Had two primaries
//! acknowledged at once, a number would come twice or out of order, or a key would be missing.

use std::collections::HashSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, thread};

use fastrand::Rng;
use serde_json::json;

use super::cluster::Cluster;
use super::eventually;
use super::wire::ETCD;
use crate::server::Client;
use crate::shell::Shell;

const WRITERS: u64 = 6;
const FAULTS: usize = 7;
/// Small enough that checkpoints come often.
const FLAGS: &str = "--ack-timeout 2 --options memory_budget=16MiB";

#[derive(Default)]
struct Load {
    clients: Vec<Client>,
    is_over: AtomicBool,
    next_key: AtomicU64,
    acknowledged: Mutex<Vec<Write>>,
    /// The keys that any node has shown to a reader.
    seen: Mutex<HashSet<u64>>,
}

struct Write {
    key: u64,
    sequence: u64,
    began: Instant,
    ended: Instant,
}

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

#[test]
fn no_acknowledged_write_is_lost_and_no_two_primaries_acknowledge() {
    let (shell, rounds, seed) =
        (Shell::new(), setting("NEAP_CHAOS_ROUNDS", FAULTS as u64), setting("NEAP_CHAOS_SEED", 0));
    let (mut cluster, mut rng) = (Cluster::start(&shell, FLAGS), Rng::with_seed(seed));
    let clients = cluster
        .nodes
        .iter()
        .map(|node| Client::new(node.url.clone(), Some(Duration::from_secs(3))));
    let load = &Load { clients: clients.collect(), ..Load::default() };
    thread::scope(|scope| {
        let _end = End(&load.is_over);
        for writer in 0..WRITERS {
            scope.spawn(move || load.write(writer));
        }
        (0..3).for_each(|node| _ = scope.spawn(move || load.read(node)));
        for round in 0..rounds as usize {
            load.await_writes();
            thread::sleep(Duration::from_millis(rng.u64(..500)));
            disturb(&mut cluster, round % FAULTS, &mut rng, load);
        }
        load.await_writes();
    });

    cluster.await_sync();
    let primary = &cluster.nodes[cluster.primary()];
    primary.put("end", "v").json();
    cluster.nodes.iter().for_each(|node| node.await_value("end", "v"));
    let entries = primary.entries();
    assert!(cluster.nodes.iter().all(|node| node.entries() == entries), "the nodes differ");
    let stored: HashSet<u64> = entries.iter().filter_map(|(key, _)| key.parse().ok()).collect();
    let (mut writes, seen) = (load.acknowledged.lock().unwrap(), load.seen.lock().unwrap());
    assert!(
        writes.iter().all(|write| stored.contains(&write.key)),
        "an acknowledged write is lost"
    );
    assert!(!seen.is_empty() && seen.is_subset(&stored), "a write was read, and then taken back");

    writes.sort_by_key(|write| write.sequence);
    let mut latest_start = writes[0].began;
    for [before, write] in writes.array_windows() {
        assert!(
            before.sequence < write.sequence,
            "commit {} was acknowledged twice",
            write.sequence
        );
        assert!(latest_start <= write.ended, "commit {} overtook an earlier one", write.sequence);
        latest_start = latest_start.max(write.began);
    }
    let (epoch, tails) =
        (&primary.report()["epoch"], shell.ok("find . -name 'set-aside-*' | wc -l"));
    let (count, tails) = (writes.len(), tails.trim());
    println!(
        "{rounds} rounds, {epoch} epochs and {tails} tails set aside lost none of {count} writes"
    );
}

/// Most faults hit the primary. Some last until another has taken over, and the rest for any time.
fn disturb(cluster: &mut Cluster<'_>, fault: usize, rng: &mut Rng, load: &Load) {
    let was_whole = fault == 0 || fault == 6 || rng.bool();
    was_whole.then(|| cluster.await_sync());
    let victim = if rng.u8(..4) > 0 { cluster.primary() } else { rng.usize(..3) };
    let (next, last) = ((victim + 1) % 3, (victim + 2) % 3);
    match fault {
        0 | 6 => cluster.nodes[victim].kill(),
        1 => cluster.nodes[victim].signal("STOP"),
        2 => [ETCD, next, last].into_iter().for_each(|other| cluster.network.cut(victim, other)),
        3 => cluster.network.cut(victim, ETCD),
        4 => [next, last][..rng.usize(1..=2)]
            .iter()
            .for_each(|&other| cluster.network.cut(victim, other)),
        _ => [victim, next, last][..rng.usize(2..=3)]
            .iter()
            .for_each(|&node| cluster.nodes[node].kill()),
    }
    if was_whole && matches!(fault, 0 | 1 | 2 | 6) {
        load.await_writes();
    } else {
        thread::sleep(Duration::from_millis(rng.u64(..4000)));
    }
    cluster.network.mend();
    if fault == 1 {
        cluster.nodes[victim].signal("CONT");
    } else if fault == 6 {
        let node = &cluster.nodes[victim];
        node.shell.ok(&format!("rm -r {}", node.name));
    }
    (0..3)
        .for_each(|node| _ = cluster.nodes[node].process.is_none().then(|| cluster.restart(node)));
}

impl Load {
    /// It stays with a node for as long as that acknowledges, so that a deposed primary is asked too.
    fn write(&self, writer: u64) {
        let mut rng = Rng::with_seed(writer);
        let mut node = rng.usize(..3);
        while !self.is_over.load(SeqCst) {
            let (key, filler) = (self.next_key.fetch_add(1, SeqCst), "x".repeat(rng.usize(..2000)));
            let put = |key: String, value: &str| json!({"op": "put", "space": "s", "key": key, "value": value});
            let batch =
                json!([put(key.to_string(), ""), put(format!("hot-{}", key % 500), &filler)]);
            let began = Instant::now();
            match self.clients[node].try_send("POST /batch", &[], batch.to_string().as_bytes()) {
                Ok(answer) if answer.status == 200 => {
                    let (ended, sequence) =
                        (Instant::now(), answer.json()["sequence"].as_u64().unwrap());
                    self.acknowledged.lock().unwrap().push(Write { key, sequence, began, ended });
                }
                answer => {
                    assert!(
                        answer.as_ref().map_or(true, |it| [307, 503, 504].contains(&it.status)),
                        "{answer:?}"
                    );
                    node = rng.usize(..3);
                }
            }
            thread::sleep(Duration::from_millis(rng.u64(..6)));
        }
    }

    /// It asks for the keys that are being written just now.
    fn read(&self, node: usize) {
        let mut rng = Rng::with_seed(node as u64);
        while !self.is_over.load(SeqCst) {
            let key = self.next_key.load(SeqCst).saturating_sub(rng.u64(..4 * WRITERS));
            let answer =
                self.clients[node].try_send(&format!("GET /spaces/s/keys/{key}"), &[], b"");
            self.seen
                .lock()
                .unwrap()
                .extend(answer.is_ok_and(|it| it.status == 200).then_some(key));
            thread::sleep(Duration::from_millis(3));
        }
    }

    /// Waits for some that begin after now.
    #[track_caller]
    fn await_writes(&self) {
        let start = Instant::now();
        eventually(|| {
            self.acknowledged.lock().unwrap().iter().rev().take_while(|it| it.began > start).count()
                > 50
        });
    }
}

struct End<'a>(&'a AtomicBool);

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}
