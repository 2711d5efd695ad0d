//! A named consumer, which rebuilds the database from its change feed.

use std::collections::BTreeMap;
use std::time::Duration;

use neap::{Db, Expiry, Feed, FeedChange, FeedEntry, KeyRange, SpaceOptions};

use super::run::Run;
use super::state::{Bytes, within};
use crate::fixture::{Short, deadline};

const NAME: &str = "follower";

pub struct Follower {
    feed: Feed,
    replica: Replica,
    /// The replica as it was at the last acknowledgement, which is where reopening takes it.
    acknowledged: Replica,
}

#[derive(Clone, Default)]
struct Replica {
    spaces: BTreeMap<String, (SpaceOptions, Entries)>,
    sequence: u64,
    is_in_commit: bool,
}

type Entries = BTreeMap<Bytes, (Bytes, Expiry)>;

impl Follower {
    pub fn new(db: &Db) -> Self {
        let (replica, acknowledged) = Default::default();
        Self { feed: db.consumer(NAME).unwrap(), replica, acknowledged }
    }

    pub fn resume(&mut self, db: &Db) {
        (self.feed, self.replica) = (db.consumer(NAME).unwrap(), self.acknowledged.clone());
    }
}

impl Replica {
    fn apply(&mut self, entry: FeedEntry<'_>, now: u64) {
        assert!(entry.sequence >= self.sequence);
        assert_eq!(entry.sequence == self.sequence, self.is_in_commit);
        (self.sequence, self.is_in_commit) = (entry.sequence, !entry.ends_commit);
        if let FeedChange::SpaceDefined { options } = entry.change {
            self.spaces.entry(entry.space.into()).or_default().0 = options;
            return;
        }
        let (_, entries) = self.spaces.get_mut(entry.space).unwrap();
        match entry.change {
            FeedChange::Put { key, value, expiry } => {
                entries.insert(key.into(), (value.into(), expiry));
            }
            FeedChange::Delete { key } => drop(entries.remove(key)),
            FeedChange::DeleteRange { lower, upper } => {
                let range = KeyRange { lower: lower.into(), upper: upper.map(Vec::from) };
                let keys: Vec<_> = within(entries, &range).map(|(key, _)| key.clone()).collect();
                keys.iter().for_each(|key| drop(entries.remove(key)));
            }
            FeedChange::Expired { key, value, expiry } => {
                let known = entries.remove(key).unwrap();
                assert_eq!((Short(value), expiry), (Short(&known.0[..]), known.1));
                assert!(has_passed(expiry, now));
            }
            FeedChange::SpaceDropped => drop(self.spaces.remove(entry.space)),
            other => panic!("the model does not know {other:?}"),
        }
    }
}

fn has_passed(expiry: Expiry, now: u64) -> bool {
    deadline(expiry, now).is_some_and(|deadline| deadline <= now)
}

impl Run {
    /// Reads the feed to its end, in pieces of any size, and compares the replica with the model.
    pub fn follow(&mut self) {
        let Some(Follower { feed, replica, .. }) = &mut self.follower else { return };
        loop {
            let (wanted, mut taken) = (self.draw.one_of(&[1, 2, 30, usize::MAX]), 0);
            let count = feed.read(Duration::ZERO, |entry| {
                let takes = taken < wanted;
                if takes {
                    replica.apply(entry, self.now);
                    taken += 1;
                }
                takes
            });
            assert_eq!(count.unwrap(), taken);
            if taken == 0 {
                break;
            }
        }
        assert!(!replica.is_in_commit && feed.position() >= self.sequence);

        assert!(replica.spaces.keys().eq(self.spaces.keys()));
        for ((options, entries), (_, model)) in replica.spaces.values().zip(self.spaces.values()) {
            assert_eq!(*options, model.options());
            let live = entries.iter().filter(|(_, (_, expiry))| !has_passed(*expiry, self.now));
            assert!(live.clone().map(|(key, (value, _))| (key, value)).eq(&model.map));
            let deadlines =
                live.filter_map(|(key, (_, expiry))| Some((key, deadline(*expiry, self.now)?)));
            assert!(deadlines.eq(model.deadlines.iter().map(|(key, deadline)| (key, *deadline))));
        }
    }

    pub fn acknowledge(&mut self) {
        self.follow();
        let Some(follower) = &mut self.follower else { return };
        let position = follower.feed.position();
        follower.feed.acknowledge(position).unwrap();
        follower.acknowledged = follower.replica.clone();
        assert_eq!(self.db.consumers().unwrap(), [(NAME.to_owned(), position)]);
        self.skip_own_commits();
    }

    /// For when the engine has just removed all that is due.
    pub fn check_expiries_were_fed(&mut self) {
        self.follow();
        let spaces = self.follower.iter().flat_map(|follower| follower.replica.spaces.values());
        for (_, expiry) in spaces.flat_map(|(_, entries)| entries.values()) {
            assert!(!has_passed(*expiry, self.now));
        }
    }
}
