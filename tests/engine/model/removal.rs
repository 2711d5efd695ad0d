//! What the engine removes by itself: expired keys, filtered keys and dead bytes.

use std::collections::HashMap;

use neap::{Candidate, SpaceOptions, Verdict};

use super::run::Run;
use super::state::Write;
use crate::fixture::{await_exact_usage, files};

impl Run {
    pub fn pass_time(&mut self) {
        self.clock.advance(self.draw.one_of(&[1, 1, 2, 10, 60, 700]));
        self.now = self.now.max(self.clock.now());
        self.spaces.values_mut().for_each(|(_, model)| model.expire(self.now));
    }

    /// The engine's time follows the clock back once what has expired is removed, so the model
    /// knows it only after that.
    pub fn step_clock_back(&mut self) {
        if !self.draw.has_expiry {
            return;
        }
        self.db.reclaim().unwrap();
        self.skip_own_commits();
        self.acknowledge();
        self.clock.step_back(self.draw.one_of(&[1, 30, 1000]));
        self.now = self.clock.now();
    }

    /// Rules run when they like, so they are in force only during puts, whose outcome is the same
    /// whenever that is.
    pub fn keep_newest(&mut self) {
        let (count, prefix_len) = self.draw.one_of(&[(1, 2), (2, 7), (1, 8), (3, 9), (1, 300)]);
        let (count, prefix_len) = if self.draw.one_in(8) { (90, 0) } else { (count, prefix_len) };
        let name = self.space_name();
        self.db.space_with(name, SpaceOptions::new().keep_newest(count, prefix_len)).unwrap();
        self.put_and_reclaim(name);
        self.db.space_with(name, SpaceOptions::new().keep_all()).unwrap();

        let (model, mut ranks) = (&mut self.spaces.get_mut(name).unwrap().1, HashMap::new());
        let surplus = model.map.keys().rev().filter(|key| {
            let Some(prefix) = key.get(..prefix_len) else { return false };
            *ranks.entry(prefix.to_vec()).and_modify(|rank| *rank += 1).or_insert(1) > count
        });
        model.remove(surplus.cloned().collect());
        self.skip_own_commits();
        self.check_everything();
    }

    pub fn filter(&mut self) {
        let (name, divisor) = (self.space_name(), self.draw.one_of(&[2, 5, 40]));
        let reads_values = self.draw.rng.bool();
        let is_unwanted = move |bytes: &[u8]| {
            bytes
                .last()
                .is_some_and(|&last| (usize::from(last) + bytes.len()).is_multiple_of(divisor))
        };
        let filter = move |candidate: &mut Candidate<'_>| {
            let bytes = if reads_values { candidate.value().unwrap() } else { candidate.key() };
            if is_unwanted(bytes) { Verdict::Drop } else { Verdict::Keep }
        };
        self.spaces[name].0.set_filter(filter).unwrap();
        self.put_and_reclaim(name);
        let (space, model) = self.spaces.get_mut(name).unwrap();
        space.remove_filter().unwrap();

        let entries = model.map.iter();
        let unwanted =
            entries.filter(|(key, value)| is_unwanted(if reads_values { value } else { key }));
        model.remove(unwanted.map(|(key, _)| key.clone()).collect());
        self.skip_own_commits();
        self.check_everything();
    }

    fn put_and_reclaim(&mut self, name: &str) {
        for _ in 0..self.draw.one_of(&[0, 5, 60]) {
            let write = Write::Put(self.draw.key(), self.draw.value());
            self.write_to(name, write);
        }
        self.db.reclaim().unwrap();
    }

    pub fn reclaim(&mut self) {
        self.db.reclaim().unwrap();
        assert_eq!(self.db.usage().unwrap().dead_bytes, 0);
        self.check_expiries_were_fed();
    }

    /// With no reader and no lagging consumer, the files hold nothing but what is live.
    pub fn reclaim_everything(&mut self) {
        self.let_go();
        self.reclaim();
        self.acknowledge();
        self.db.reclaim().unwrap();
        let usage = await_exact_usage(&self.db, self.sandbox.path());

        let spaces = self.spaces.values();
        let shares = spaces.clone().map(|(space, model)| {
            let share = space.usage().unwrap();
            assert_eq!((share.dead_bytes, share.live_bytes == 0), (0, model.map.is_empty()));
            share.live_bytes
        });
        assert!(shares.sum::<u64>() <= usage.live_bytes);

        // A value has a check for each 64 KiB, and the consumer's position may be a value too.
        let lens = spaces.flat_map(|(_, model)| model.map.values()).map(|value| value.len());
        let live: usize = lens.chain([8]).map(|len| len + 4 * len.div_ceil(64 << 10)).sum();
        let moved = files(self.sandbox.path(), "values").into_iter();
        assert!(moved.map(|path| path.metadata().unwrap().len()).sum::<u64>() <= live as u64);
    }
}
