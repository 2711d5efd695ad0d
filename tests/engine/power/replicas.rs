//! Three replicas take turns as the primary, while shipments are lost or doubled and the power fails.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use neap::internals::JobKind;
use neap::{Batch, Db, ErrorKind, Feed, Replication};

use super::disk::{Image, SimulatedDisk};
use super::judge::{DATABASE, Judge};
use crate::fixture::{key, noise};
use crate::replication::{Contents, contents};

struct Node {
    db: Db,
    disk: SimulatedDisk,
    /// What it has told the present primary that it holds.
    acknowledged: Option<u64>,
    /// The log is kept for the others, so that none needs a copy.
    _hold: Feed,
}

struct Cluster {
    judge: Judge,
    rng: Rng,
    nodes: Vec<Node>,
    primary: usize,
    epoch: u64,
    /// The contents after each confirmed commit, and after each that any primary has put next.
    history: Vec<Contents>,
    proposed: Vec<Contents>,
    cuts: u64,
}

/// Returns the number of cuts.
pub fn play(seed: u64) -> u64 {
    let (judge, rng) = (Judge::new(seed), Rng::with_seed(seed));
    let (history, proposed, nodes) = (vec![Contents::new()], Vec::new(), Vec::new());
    let mut cluster =
        Cluster { judge, rng, nodes, primary: 0, epoch: 0, history, proposed, cuts: 0 };
    cluster.nodes = (0..3).map(|_| cluster.boot(Image::default())).collect();
    cluster.elect(0);
    for _ in 0..400 {
        let node = cluster.rng.usize(..3);
        match cluster.rng.u8(..100) {
            0..25 => cluster.write(),
            25..80 => cluster.ship(node),
            80..94 => {
                cluster.nodes[node].db.step([JobKind::Log, JobKind::Index][cluster.rng.usize(..2)])
            }
            94..97 => cluster.restart(node),
            // One that is blank would start a database of its own.
            _ if cluster.nodes[node].db.replica().unwrap().epoch > 0 => cluster.elect(node),
            _ => {}
        }
        cluster.check();
    }
    cluster.cuts
}

impl Cluster {
    fn open(&self, disk: &SimulatedDisk) -> Db {
        let options = self.judge.options(disk).stepped().replication(Replication::Synchronous);
        Db::open(DATABASE, options.confirm_timeout(Duration::ZERO)).unwrap()
    }

    fn boot(&mut self, image: Image) -> Node {
        let disk = SimulatedDisk::new(image, self.rng.u64(..));
        disk.world().mark = self.history.len() as u64 - 1;
        let db = self.open(&disk);
        disk.world().cut_rate = 0.03;
        Node { _hold: db.changes_after(0).unwrap(), db, disk, acknowledged: None }
    }

    /// Every node has all that is confirmed, so any may lead.
    fn elect(&mut self, node: usize) {
        self.nodes[self.primary].db.demote().unwrap();
        self.nodes.iter_mut().for_each(|node| node.acknowledged = None);
        (self.primary, self.epoch) = (node, self.epoch + 1);
        self.nodes[node].db.promote(Some(self.epoch)).unwrap();
    }

    fn restart(&mut self, node: usize) {
        let image = self.nodes[node].disk.world().cut();
        self.nodes[node] = self.boot(image);
        self.cuts += 1;
        if node == self.primary {
            self.elect(node);
        }
    }

    /// No write is ever reported as done, since none waits.
    fn write(&mut self) {
        let (db, name) = (&self.nodes[self.primary].db, ["a", "b"][self.rng.usize(..2)]);
        let (before, mut next) = (db.replica().unwrap(), contents(db));
        let outcome = match db.space(name) {
            Ok(_) if self.rng.u8(..20) == 0 => {
                db.drop_space(name).map(|()| 0).inspect_err(|_| _ = next.remove(name))
            }
            Ok(space) => {
                let (mut batch, entries) = (Batch::new(), next.get_mut(name).unwrap());
                for _ in 0..self.rng.usize(1..12) {
                    let (key, value) = (
                        key(self.rng.usize(..40)),
                        noise(self.rng.usize(..), self.rng.usize(..900)),
                    );
                    batch.put(&space, &key, &value).unwrap();
                    entries.insert(key, value);
                }
                db.commit(&batch)
            }
            Err(error) => Err(error).inspect_err(|_| _ = next.insert(name.into(), BTreeMap::new())),
        };
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::OutcomeUnknown);
        let sequence = db.replica().unwrap().sequence;
        assert_eq!(sequence > before.sequence, before.confirmed == before.sequence);
        if sequence > before.sequence {
            self.proposed.push(next);
        }
    }

    fn ship(&mut self, node: usize) {
        if node == self.primary {
            return;
        }
        let (primary, backup) = (&self.nodes[self.primary].db, &self.nodes[node].db);
        let (mut shipper, mut shipment) =
            (primary.ship(&backup.position().unwrap()).unwrap(), Vec::new());
        let mut acknowledged = self.nodes[node].acknowledged;
        while self.rng.u8(..8) > 0 && shipper.read(&mut shipment, Duration::ZERO).unwrap() {
            for _ in 0..self.rng.u8(1..3) {
                acknowledged = Some(backup.apply(&shipment).unwrap());
            }
        }
        self.nodes[node].acknowledged = acknowledged;
        let files = self.nodes[node].disk.world().cut().0.into_values().flatten();
        for (name, lines) in files.filter(|(name, _)| name.starts_with("set-aside")) {
            assert!(lines.ends_with(b"}\n") && !lines.contains(&0), "{name} is not durable");
        }
        self.check();

        let others = (0..3).filter(|&other| other != self.primary);
        let Some(held) = others.map(|other| self.nodes[other].acknowledged).min().flatten() else {
            return;
        };
        let primary = &self.nodes[self.primary].db;
        primary.confirm(self.epoch, held).unwrap();
        if held == self.history.len() as u64 {
            self.history.push(contents(primary));
            assert!(std::mem::take(&mut self.proposed).contains(&self.history[held as usize]));
            self.nodes.iter().for_each(|node| node.disk.world().mark = held);
        }
    }

    /// Readers see only what is confirmed, and the disk keeps all of that.
    fn check(&mut self) {
        for node in &self.nodes {
            self.check_view(&node.db);
            let cuts = std::mem::take(&mut node.disk.world().cuts);
            for (image, confirmed) in cuts {
                let db = self.open(&SimulatedDisk::new(image, 0));
                assert!(db.replica().unwrap().sequence >= confirmed);
                self.check_view(&db);
                db.verify().unwrap();
                self.cuts += 1;
            }
        }
    }

    fn check_view(&self, db: &Db) {
        let confirmed = db.replica().unwrap().confirmed;
        let sizes = |contents: &Contents| -> Vec<_> {
            contents.iter().map(|(name, entries)| (name.clone(), entries.len())).collect()
        };
        let (found, wanted) = (contents(db), &self.history[confirmed as usize]);
        assert!(
            found == *wanted,
            "{:?} has {:?}, not {:?}",
            db.replica(),
            sizes(&found),
            sizes(wanted)
        );
    }
}
