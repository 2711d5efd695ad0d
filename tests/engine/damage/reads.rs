//! Reads all of a damaged database in every way, and compares each answer with the truth.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use neap::ErrorKind::{Corrupt, FellBehind};
use neap::{Db, Expiry, Feed, FeedChange, FeedEntry, Iter, Result, Space};

use super::truth::{KEYS, Truth};
use crate::fixture::{Short, key};

struct Judge<'a> {
    truth: &'a Truth,
    failures: usize,
}

/// Returns what reads and verify made of the damage.
pub fn check(db: &Db, truth: &Truth, rng: &mut Rng) -> &'static str {
    let mut judge = Judge { truth, failures: 0 };
    assert_eq!(db.space_names().unwrap(), truth.space_names());
    for name in truth.space_names() {
        let space = db.space(name).unwrap();
        assert_eq!(space.options().unwrap(), Truth::space_options(name));
        (0..KEYS).for_each(|number| judge.check_key(&space, &key(number), rng));
        judge.check_many(&space, rng);
        judge.check_scans(&space, rng);
    }
    judge.check_feeds(db, rng);

    let failures = judge.failures;
    match (judge.excuse(db.verify()), failures) {
        (Some(()), 0) => "sound",
        (Some(()), _) => panic!("verify passed, though {failures} reads failed"),
        (None, 0) => "unnoticed",
        (None, _) => "failing",
    }
}

impl<'a> Judge<'a> {
    /// The answer, unless the call said `Corrupt`.
    #[track_caller]
    fn excuse<T>(&mut self, result: Result<T>) -> Option<T> {
        if let Err(error) = &result {
            assert_eq!(error.kind(), Corrupt, "{error}");
            self.failures += 1;
        }
        result.ok()
    }

    fn value(&self, space: &Space, key: &[u8]) -> Option<&'a [u8]> {
        self.truth.get(space.name(), key).map(|stored| &*stored.value)
    }

    fn check_key(&mut self, space: &Space, key: &[u8], rng: &mut Rng) {
        let (value, place) = (self.value(space, key), (space.name(), Short(key)));
        match self.excuse(space.get(key)) {
            Some(found) => assert_eq!(found.as_deref().map(Short), value.map(Short), "{place:?}"),
            None => assert!(!self.truth.vouches_for(space.name(), key), "{place:?}"),
        }
        if let Some(found) = self.excuse(space.contains(key)) {
            assert_eq!(found, value.is_some(), "{place:?}");
        }

        let len = value.map_or(0, <[u8]>::len);
        let (offset, mut buffer) = (rng.usize(..=len), vec![0; rng.usize(..=len)]);
        let part = value.map(|value| &value[offset..len.min(offset + buffer.len())]);
        if let Some(found) = self.excuse(space.get_part(key, offset, &mut buffer)) {
            assert_eq!(found.map(|len| Short(&buffer[..len])), part.map(Short), "{place:?}");
        }
    }

    fn check_many(&mut self, space: &Space, rng: &mut Rng) {
        for count in [2, 5, 40] {
            let keys: Vec<_> = (0..count).map(|_| key(rng.usize(..KEYS))).collect();
            let Some(found) = self.excuse(space.get_many(&keys)) else { continue };
            let values = keys.iter().map(|key| self.value(space, key));
            assert!(found.iter().map(Option::as_deref).eq(values), "{}", space.name());
        }
    }

    /// Whole, and in parts that may start past the damage.
    fn check_scans(&mut self, space: &Space, rng: &mut Rng) {
        let parts = (0..6).map(|_| rng.usize(..KEYS)).map(|first| first..KEYS.min(first + 30));
        for numbers in parts.chain(std::iter::once(0..KEYS)) {
            let iter = || space.iter(key(numbers.start)..key(numbers.end)).unwrap();
            let entry = |key: Vec<u8>| self.value(space, &key).map(|value| (key, value));
            let entries: Vec<_> = numbers.clone().map(key).filter_map(entry).collect();
            self.check_walk(iter(), entries.iter());
            self.check_walk(iter().reverse(), entries.iter().rev());
        }
    }

    /// A step that fails is taken all the same, or else so is no later one.
    fn check_walk<'e>(
        &mut self,
        mut iter: Iter,
        entries: impl Iterator<Item = &'e (Vec<u8>, &'e [u8])>,
    ) {
        for entry in entries.map(|(key, value)| Some((&key[..], *value))).chain([None]) {
            if let Some(found) = self.excuse(iter.next()) {
                assert_eq!(found.map(Short::pair), entry.map(Short::pair));
            }
        }
    }

    fn check_feeds(&mut self, db: &Db, rng: &mut Rng) {
        db.sync().unwrap();
        let (consumers, changes) = (db.consumers().unwrap(), &self.truth.changes);
        assert!(consumers.iter().map(|(name, _)| name).eq(self.truth.consumers.keys()));
        for (name, _) in &consumers {
            let read = self.follow(db.consumer(name).unwrap(), self.truth.consumers[name]);
            self.excuse(read);
        }
        for position in [0, changes[rng.usize(..changes.len())].0] {
            let read = self.follow(db.changes_after(position).unwrap(), position);
            if !read.as_ref().is_err_and(|error| error.kind() == FellBehind) {
                self.excuse(read);
            }
        }
    }

    fn follow(&self, mut feed: Feed, position: u64) -> Result<()> {
        let changes = &self.truth.changes;
        let commits: BTreeSet<_> = changes.iter().map(|(sequence, ..)| *sequence).collect();
        let mut rest = changes.iter().skip_while(|(sequence, ..)| *sequence <= position);
        let mut check = |entry: FeedEntry<'_>| {
            if commits.contains(&entry.sequence) {
                let (sequence, space, change) = rest.next().unwrap();
                assert_eq!((entry.sequence, entry.space), (*sequence, *space));
                assert!(entry.change == change.in_feed(space), "in commit {sequence}");
            } else {
                assert!(self.is_an_expiry(&entry.change), "in commit {}", entry.sequence);
            }
            true
        };
        while feed.read(Duration::ZERO, &mut check)? > 0 {}
        assert!(rest.next().is_none(), "the feed ended early");
        Ok(())
    }

    fn is_an_expiry(&self, change: &FeedChange<'_>) -> bool {
        match *change {
            FeedChange::Expired { key, value, expiry } => {
                self.truth.puts_of(key).any(|put| (&*put.value, put.expiry) == (value, expiry))
            }
            FeedChange::Delete { key } => {
                self.truth.puts_of(key).any(|put| put.expiry != Expiry::Never)
            }
            _ => false,
        }
    }
}
