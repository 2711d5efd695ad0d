//! Which commits may be confirmed, and which backups are in sync.
//!
//! In a cluster, every backup that etcd lists as in sync must have a commit before it is confirmed.
//! So must every backup that etcd may yet come to list, through a change that has not been answered.
//! Clocks only decide what to propose.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

/// A backup that takes longer than this to get a commit leaves the in-sync set.
const LATE: Duration = Duration::from_millis(1500);

/// The ids of some nodes.
pub type Members = BTreeSet<u64>;

pub enum Quorum {
    /// Any backups will do, if there are enough.
    Any,
    /// It starts with this in-sync set.
    InSync(Members),
}

pub struct Ledger {
    min_backups: usize,
    /// The in-sync set as etcd has it, or `None` if any backups will do.
    stored: Option<Members>,
    /// Those that have been proposed since that was read.
    proposed: Members,
    backups: BTreeMap<u64, Backup>,
    confirmed: u64,
    /// The last commit of earlier primaries, any of which they may have acknowledged.
    inherited: u64,
    started: Instant,
    connections: u64,
    /// When a backup was last known to be connected.
    last_contact: Instant,
}

struct Backup {
    url: String,
    connection: u64,
    /// Its last commit, once it has taken a shipment of this epoch.
    held: Option<u64>,
    /// A commit that it has yet to be seen to hold, and since when.
    goal: (u64, Instant),
    /// It keeps up, so commits wait for it, until it has all that are confirmed and can be proposed.
    is_candidate: bool,
}

impl Ledger {
    pub fn new(quorum: Quorum, min_backups: usize, (confirmed, inherited): (u64, u64)) -> Self {
        let stored = if let Quorum::InSync(members) = quorum { Some(members) } else { None };
        let (proposed, backups, connections) = Default::default();
        Self {
            min_backups,
            stored,
            proposed,
            backups,
            confirmed,
            inherited,
            started: Instant::now(),
            last_contact: Instant::now(),
            connections,
        }
    }

    /// Returns the connection's number. It takes the place of any earlier one of that node.
    pub fn connect(&mut self, node: u64, url: String, last: u64) -> u64 {
        self.connections += 1;
        let (connection, goal) = (self.connections, (last, Instant::now()));
        let backup = Backup { url, connection, held: None, goal, is_candidate: false };
        self.backups.insert(node, backup);
        connection
    }

    pub fn disconnect(&mut self, connection: u64) {
        self.backups.retain(|_, backup| backup.connection != connection);
        self.last_contact = Instant::now();
    }

    /// Returns false if another connection has taken this one's place.
    pub fn acknowledge(&mut self, connection: u64, sequence: u64) -> bool {
        let backup = self.backups.values_mut().find(|backup| backup.connection == connection);
        backup.map(|backup| backup.held = Some(sequence)).is_some()
    }

    pub fn connected(&self) -> impl Iterator<Item = (&str, u64)> {
        self.backups.values().map(|backup| (&*backup.url, backup.held.unwrap_or(0)))
    }

    /// How long it has been without any backup.
    pub fn time_alone(&self) -> Duration {
        if self.backups.is_empty() { self.last_contact.elapsed() } else { Duration::ZERO }
    }

    pub fn has_confirmed_inheritance(&self) -> bool {
        self.confirmed >= self.inherited
    }

    pub fn lacks_backups(&self) -> bool {
        self.min_backups > 0 && self.held_by_enough().is_none_or(|held| held < self.confirmed)
    }

    /// Has `confirm` move the mark, if it may move.
    pub fn advance(&mut self, confirm: impl FnOnce(u64) -> neap::Result<()>) -> neap::Result<()> {
        match self.held_by_enough() {
            Some(held) if held > self.confirmed => confirm(held).map(|()| self.confirmed = held),
            _ => Ok(()),
        }
    }

    fn held_by_enough(&self) -> Option<u64> {
        let Some(stored) = &self.stored else {
            let all = || self.backups.values().filter_map(|backup| backup.held);
            return all()
                .filter(|&own| all().filter(|&held| held >= own).count() >= self.min_backups)
                .max();
        };
        let candidates =
            self.backups.iter().filter(|(_, backup)| backup.is_candidate).map(|it| it.0);
        let awaited = stored.iter().chain(&self.proposed).chain(candidates);
        let least = awaited.map(|node| self.backups.get(node).and_then(|backup| backup.held)).min();
        least.flatten().filter(|_| stored.len() >= self.min_backups)
    }

    /// Takes the in-sync set of a later revision than any that a change was proposed against.
    pub fn settle(&mut self, in_sync: Members) {
        (self.stored, self.proposed) = (Some(in_sync), Members::new());
    }

    /// The in-sync set to store now, if any. `last` is the primary's last commit.
    pub fn review(&mut self, last: u64, now: Instant) -> Option<Members> {
        let (stored, floor) = (self.stored.as_ref()?, self.confirmed.max(self.inherited));
        let is_new = now.duration_since(self.started) < LATE;
        let mut wanted: Members = stored
            .iter()
            .copied()
            .filter(|node| is_new && !self.backups.contains_key(node))
            .collect();
        for (node, backup) in &mut self.backups {
            let has_met_goal = backup.held >= Some(backup.goal.0);
            let waited = now.duration_since(backup.goal.1);
            let is_late = !has_met_goal && waited > LATE;
            backup.is_candidate =
                !is_late && (backup.is_candidate || has_met_goal && waited < LATE / 2);
            if !is_late && stored.contains(node)
                || backup.is_candidate && backup.held >= Some(floor)
            {
                wanted.insert(*node);
            }
            if has_met_goal {
                backup.goal = (last, now);
            }
        }
        // With too few, nothing is confirmed anyway. Those that stay may yet be promoted.
        for node in stored {
            if wanted.len() < self.min_backups {
                wanted.insert(*node);
            }
        }
        // Storing the same set again is how a change that was not answered is ruled out.
        let is_due = wanted != *stored || !self.proposed.is_empty();
        is_due.then(|| wanted.clone()).inspect(|_| self.proposed.extend(wanted))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nodes 1 and 2 are connected, as connections 1 and 2.
    fn ledger(quorum: Quorum, min_backups: usize) -> Ledger {
        let mut ledger = Ledger::new(quorum, min_backups, (0, 0));
        (1..=2).for_each(|node| _ = ledger.connect(node, String::new(), 0));
        ledger
    }

    fn confirmed_after(ledger: &mut Ledger, acknowledgements: &[(u64, u64)]) -> u64 {
        acknowledgements.iter().for_each(|&(node, held)| assert!(ledger.acknowledge(node, held)));
        ledger.advance(|_| Ok(())).map(|()| ledger.confirmed).unwrap()
    }

    #[test]
    fn without_a_cluster_any_backups_will_do() {
        for (min_backups, confirmed) in [(1, 9), (2, 4), (3, 0)] {
            assert_eq!(
                confirmed_after(&mut ledger(Quorum::Any, min_backups), &[(1, 4), (2, 9)]),
                confirmed
            );
        }
    }

    #[test]
    fn a_backup_that_connects_again_counts_once() {
        let mut ledger = ledger(Quorum::Any, 2);
        assert_eq!(confirmed_after(&mut ledger, &[(1, 5)]), 0);
        let again = ledger.connect(1, String::new(), 0);
        assert_eq!(confirmed_after(&mut ledger, &[(again, 5)]), 0);
        assert!(!ledger.acknowledge(1, 6));
    }

    #[test]
    fn a_late_backup_is_awaited_until_etcd_has_dropped_it() {
        let mut ledger = ledger(Quorum::InSync([1, 2].into()), 1);
        assert_eq!(confirmed_after(&mut ledger, &[(1, 9)]), 0);
        assert_eq!(ledger.review(9, Instant::now() + 2 * LATE), Some([1].into()));
        assert_eq!(confirmed_after(&mut ledger, &[]), 0);
        ledger.settle([1].into());
        assert_eq!(confirmed_after(&mut ledger, &[]), 9);
    }

    #[test]
    fn a_backup_that_was_proposed_is_awaited_until_that_is_ruled_out() {
        let mut ledger = ledger(Quorum::InSync([1].into()), 1);
        assert_eq!(confirmed_after(&mut ledger, &[(1, 5), (2, 4)]), 5);
        assert_eq!(ledger.review(5, Instant::now()), None);
        assert_eq!(confirmed_after(&mut ledger, &[(1, 7), (2, 5)]), 5);
        assert_eq!(ledger.review(7, Instant::now()), Some([1, 2].into()));
        ledger.disconnect(2);
        assert_eq!(confirmed_after(&mut ledger, &[]), 5);
        assert_eq!(ledger.review(7, Instant::now()), Some([1].into()));
        ledger.settle([1].into());
        assert_eq!(confirmed_after(&mut ledger, &[]), 7);
    }

    #[test]
    fn a_distant_backup_joins_though_it_is_always_a_little_behind() {
        let (mut ledger, start) = (ledger(Quorum::InSync([1].into()), 1), Instant::now());
        let joins = (2..10).any(|step| {
            confirmed_after(&mut ledger, &[(1, step), (2, step - 2)]);
            ledger.review(step, start + LATE / 15 * step as u32).is_some_and(|it| it.contains(&2))
        });
        assert!(joins);
    }

    #[test]
    fn the_last_backups_stay_in_sync_until_others_take_their_place() {
        let mut ledger = ledger(Quorum::InSync([3].into()), 1);
        ledger.inherited = 8;
        ledger.started -= 2 * LATE;
        let later = Instant::now();
        assert_eq!((confirmed_after(&mut ledger, &[(1, 7)]), ledger.review(8, later)), (0, None));
        assert_eq!(
            (confirmed_after(&mut ledger, &[(1, 8)]), ledger.review(8, later)),
            (0, Some([1].into()))
        );
    }
}
