//! A node's one thread that watches etcd, and that makes every change of its part.
//!
//! A lease only says when to try a failover. What keeps two primaries from acknowledging is this: a
//! backup stops following before it claims the next epoch, and the old primary can confirm nothing
//! without that backup, unless it changes `state`, which it no longer can.

use std::sync::Arc;
use std::time::{Duration, Instant};

use neap::replication::Replica;

use super::{Addresses, Cluster, State, Stored, View, node_name};
use crate::primary::{Primary, Quorum};
use crate::worker::{Waiter, Worker};
use crate::{Node, Part, Result, backup, copy, grpc};

/// The least that etcd grants with its own defaults.
const LEASE_LIFE: Duration = Duration::from_secs(2);
const RENEWAL_INTERVAL: Duration = Duration::from_millis(400);
const LOOK_INTERVAL: Duration = Duration::from_millis(100);
/// A primary that no backup has reached for this long lets one that is in sync take over.
const MAX_TIME_ALONE: Duration = Duration::from_secs(3);
/// An empty node lets one that has data found the cluster, if they are started together.
const EMPTY_NODE_DELAY: Duration = Duration::from_secs(1);

struct Member {
    node: Arc<Node>,
    cluster: Cluster,
    waiter: Waiter,
    replication_address: String,
    /// With the time before its last renewal was asked for.
    lease: Option<(i64, Instant)>,
    following: Option<(Addresses, Worker)>,
    /// The revision of `state` that its proposals as a primary are made against.
    settled_revision: i64,
    started: Instant,
    /// It claims no epoch before then.
    modest_until: Instant,
}

pub fn join(node: &Arc<Node>, cluster: Cluster, replication_address: String) -> Result<Worker> {
    // A slow disk may hold up the node's other connections, and must not cost it its lease.
    let ((own_network, handle), node) = (Worker::for_network()?, node.clone());
    Worker::start("neap-cluster", &handle, |waiter| {
        let _network = own_network;
        let (lease, following, settled_revision) = Default::default();
        Member {
            node,
            cluster,
            waiter,
            replication_address,
            lease,
            following,
            settled_revision,
            started: Instant::now(),
            modest_until: Instant::now(),
        }
        .run();
    })
}

impl Member {
    fn run(mut self) {
        while !self.waiter.is_stopped() {
            let outcome = self.step();
            // An asynchronous primary awaits no backup, so only its lease can stop it.
            if self.node.min_backups == 0
                && self.lease.is_some_and(|(_, at)| at.elapsed() > LEASE_LIFE)
            {
                self.node.step_down("its lease has run out");
            }
            let problem = outcome.as_ref().err().filter(|_| !self.waiter.is_stopped());
            let problem = problem.map(|cause| {
                cause.downcast_ref().map_or_else(|| cause.to_string(), grpc::describe)
            });
            self.node.note(
                "cluster",
                problem.map(|cause| format!("In the cluster {:?}: {cause}", self.cluster.name)),
            );
            if !matches!(outcome, Ok(true)) {
                self.waiter.sleep(LOOK_INTERVAL);
            }
        }
        self.following = None;
        self.node.step_down("it is stopping");
        self.give_up_lease();
    }

    /// Returns whether it has changed etcd, and should look again at once.
    fn step(&mut self) -> Result<bool> {
        let lease = self.renew_lease()?;
        let view = self.waiter.wait(self.cluster.view())?;
        if let Some(primary) = self.node.primary() {
            let own = self.node.id(&primary.db.replica()?);
            match &view.state {
                Some(state) if (state.value.epoch, state.value.primary) == (primary.epoch, own) => {
                    return self.lead(&primary, (&view, state), lease);
                }
                _ => self.node.step_down("etcd no longer names it"),
            }
        }
        let own = match self.following {
            Some(_) => self.node.db(),
            None => copy::reopen_if_closed(&self.node)?,
        };
        let own = own.replica()?;
        if self.register(&view, &own, lease)? {
            return Ok(true);
        }
        match &view.primary {
            Some(primary) if primary.value.node != self.node.id(&own) => {
                self.follow(&primary.value).map(|()| false)
            }
            _ => self.campaign(&view, lease),
        }
    }

    fn renew_lease(&mut self) -> Result<i64> {
        let (etcd, now) = (&mut self.cluster.etcd, Instant::now());
        let lease = match self.lease {
            Some((lease, at)) if now - at < RENEWAL_INTERVAL => return Ok(lease),
            Some((lease, _)) if self.waiter.wait(etcd.renew(lease))? => lease,
            _ => self.waiter.wait(etcd.grant(LEASE_LIFE))?,
        };
        Ok(self.lease.insert((lease, now)).0)
    }

    /// Another node can then take over at once.
    fn give_up_lease(&mut self) {
        if let Some((lease, _)) = self.lease.take() {
            let _ = self.waiter.finish(self.cluster.etcd.revoke(lease));
        }
    }

    fn addresses(&self, own: &Replica) -> Addresses {
        Addresses {
            node: self.node.id(own),
            url: self.node.url().into(),
            replication: self.replication_address.clone(),
        }
    }

    /// Lists the node, unless it is listed. Returns whether it did.
    fn register(&mut self, view: &View, own: &Replica, lease: i64) -> Result<bool> {
        let addresses = self.addresses(own);
        let seen = view.nodes.get(&addresses.node);
        match seen {
            Some(seen) if seen.lease == lease => return Ok(false),
            Some(seen) if seen.value.url != addresses.url => {
                self.following = None;
                Err(format!(
                    "the node at {:?} has the same id; make copies with `neap backup`",
                    seen.value.url
                ))?;
            }
            _ => {}
        }
        // A copy has given it a new id, and the old one is still listed.
        if view.nodes.values().any(|node| node.lease == lease) {
            self.give_up_lease();
            return Ok(true);
        }
        let (name, url) = (format!("nodes/{}", node_name(addresses.node)), &addresses.url);
        let live = self.cluster.swap(&name, seen, &addresses, lease);
        let known = self.cluster.swap(&format!("known/{url}"), view.known.get(url), &addresses, 0);
        Ok(self.waiter.wait(self.cluster.etcd.swap([live, known])).map(|_| true)?)
    }

    fn follow(&mut self, primary: &Addresses) -> Result {
        if self.following.as_ref().is_none_or(|(followed, _)| followed != primary) {
            self.following = None;
            self.node
                .state
                .send_modify(|state| state.part = Part::Backup(Some(primary.url.as_str().into())));
            let target = self.node.trust.target(&primary.replication)?;
            self.following = Some((primary.clone(), backup::follow(&self.node, target)?));
        }
        Ok(())
    }

    /// Claims the next epoch, if it is in sync.
    fn campaign(&mut self, view: &View, lease: i64) -> Result<bool> {
        if self.following.take().is_some() {
            self.node.state.send_modify(|state| state.part = Part::Backup(None));
        }
        // Only now, since a copy may have been arriving. A database that has failed refuses this.
        let db = self.node.db();
        let own = db.demote().and_then(|()| db.replica())?;
        let (id, last) = (self.node.id(&own), view.state.as_ref().map(|state| &state.value));
        let seen = own.epoch.max(last.map_or(0, |last| last.epoch));
        let mut next =
            State { database: own.database, epoch: seen + 1, primary: id, in_sync: [].into() };
        match (last, self.node.epoch_to_take_over(seen)) {
            _ if Instant::now() < self.modest_until => return Ok(false),
            (Some(last), _) if last.primary == id || last.in_sync.contains(&id) => {
                next.in_sync.extend(last.in_sync.iter().filter(|&&node| node != id));
                if last.primary != id && next.in_sync.len() < self.node.min_backups {
                    next.in_sync.insert(last.primary);
                }
            }
            (_, Some(epoch)) => next.epoch = epoch,
            (Some(_), None) => Err("there is no primary, and this node is not in sync")?,
            // Only etcd could tell whether another has later writes.
            (None, None) if seen > 0 => Err(format!(
                "etcd has no record of it; this node is at epoch {seen}, commit {}; \
                 start the node that is furthest with --take-over",
                own.sequence
            ))?,
            (None, None) if own.sequence == 0 && self.started.elapsed() < EMPTY_NODE_DELAY => {
                return Ok(false);
            }
            (None, None) => {}
        }
        if self.claim(view, &next, &own, lease)? {
            let led = self.node.lead(Some(next.epoch), Quorum::InSync(next.in_sync));
            led.inspect_err(|_| self.give_up_lease())?;
        }
        Ok(true)
    }

    /// Changing `state` too rules out every claim that was made before and is still on its way.
    fn claim(&mut self, view: &View, state: &State, own: &Replica, lease: i64) -> Result<bool> {
        let state = self.cluster.swap("state", view.state.as_ref(), state, 0);
        let primary =
            self.cluster.swap("primary", view.primary.as_ref(), &self.addresses(own), lease);
        Ok(self.waiter.wait(self.cluster.etcd.swap([state, primary]))?)
    }

    fn lead(
        &mut self,
        primary: &Primary,
        (view, state): (&View, &Stored<State>),
        lease: i64,
    ) -> Result<bool> {
        let is_news =
            std::mem::replace(&mut self.settled_revision, state.revision) != state.revision;
        let review = || {
            // It is refused if the database has failed, or a backup has told it of a later epoch.
            primary.db.confirm(primary.epoch, 0)?;
            let own = primary.db.replica()?;
            let wanted = primary.update(|ledger| {
                is_news.then(|| ledger.settle(state.value.in_sync.clone()));
                ledger.review(own.sequence, Instant::now())
            });
            Ok((own, wanted?))
        };
        let (own, wanted) = review().inspect_err(|error: &neap::Error| {
            self.node.step_down(&error.to_string());
            self.give_up_lease();
        })?;
        self.node.open_for_reads(primary);

        let has_heir = state.value.in_sync.iter().any(|node| view.nodes.contains_key(node));
        if has_heir && primary.time_alone() > MAX_TIME_ALONE {
            self.node.step_down("no backup can reach it");
            self.give_up_lease();
            self.modest_until = Instant::now() + LEASE_LIFE;
            return Ok(true);
        }
        if view.primary.as_ref().is_none_or(|listed| listed.lease != lease) {
            return self.claim(view, &state.value, &own, lease).map(|_| true);
        }
        let Some(in_sync) = wanted else { return self.register(view, &own, lease) };
        let swap =
            self.cluster.swap("state", Some(state), &State { in_sync, ..state.value.clone() }, 0);
        Ok(self.waiter.wait(self.cluster.etcd.swap([swap])).map(|_| true)?)
    }
}
