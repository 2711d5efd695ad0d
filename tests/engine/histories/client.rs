//! One thread's calls, and its record of them.

use std::ops::Range;

use fastrand::Rng;
use neap::{Db, ErrorKind, Result};

use super::history::{Call, Event, Fact, KEYS, KEYS_PER_SPACE, Key, SPACES, Timeline, Value};
use super::reads::Held;
use super::store::Store;

/// How many refusals a client takes before it stops.
const REFUSALS: usize = 12;
const HOT_KEYS: usize = 3;

type Step = fn(&mut Client<'_>) -> Option<()>;

/// Each kind of call, with how often it is drawn. A step gives up when the database refuses it.
const STEPS: &[(usize, Step)] = &[
    (160, |client| client.write_alone()),
    (80, |client| client.commit_batch()),
    (40, |client| client.compare_and_swap()),
    (40, |client| client.transact()),
    (200, |client| client.get()),
    (40, |client| client.contains()),
    (30, |client| client.get_many()),
    (30, |client| client.hold_snapshot()),
    (30, |client| client.hold_iterator()),
    (80, |client| client.read_held()),
    (4, |client| client.maintain(Db::sync)),
    (2, |client| client.maintain(Db::checkpoint)),
    (1, |client| client.maintain(Db::settle)),
    (1, |client| client.maintain(Db::reclaim)),
];

pub struct Client<'a> {
    pub store: &'a Store,
    pub rng: Rng,
    /// Readers that are kept while other calls are made, each with the event that made it.
    pub held: Vec<(usize, Held)>,
    timeline: &'a Timeline,
    events: Vec<Event>,
    refusals: usize,
}

impl<'a> Client<'a> {
    pub fn new(store: &'a Store, timeline: &'a Timeline, seed: u64) -> Self {
        let (held, events, refusals) = Default::default();
        Self { store, rng: Rng::with_seed(seed), held, timeline, events, refusals }
    }

    pub fn step(&mut self) {
        let mut steps = STEPS.iter().flat_map(|&(weight, step)| std::iter::repeat_n(step, weight));
        let position = self.rng.usize(..STEPS.iter().map(|(weight, _)| weight).sum::<usize>());
        steps.nth(position).unwrap()(self);
    }

    pub fn has_had_enough(&self) -> bool {
        self.refusals >= REFUSALS
    }

    pub fn finish(self) -> Vec<Event> {
        self.events
    }

    /// Makes a call and records it, as `describe` has it unless the database is closed.
    pub fn record<T>(
        &mut self,
        call: impl FnOnce() -> Result<T>,
        describe: impl FnOnce(&T) -> Call,
    ) -> Option<T> {
        let (start, result, end) = (self.timeline.now(), call(), self.timeline.now());
        let outcome =
            result.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Closed, "{error}"));
        self.refusals += usize::from(outcome.is_err());
        self.events.push(Event {
            start,
            end,
            call: outcome.as_ref().map_or(Call::Refused, describe),
        });
        outcome.ok()
    }

    /// Records a call that shows only that the database is open, and returns its event too.
    pub fn begin<T>(&mut self, call: impl FnOnce() -> Result<T>) -> Option<(usize, T)> {
        Some((self.events.len(), self.record(call, |_| Call::Read(Vec::new()))?))
    }

    /// Adds to what was so at the time of an earlier `event`.
    pub fn learn(&mut self, event: usize, more: impl IntoIterator<Item = Fact>) {
        let Call::Read(facts) = &mut self.events[event].call else { panic!("it was no read") };
        facts.extend(more);
    }

    /// Records that the database has just been opened, and all that it holds.
    pub fn note_opening(&mut self, is_new: bool) {
        let db = &self.store.db;
        let opening = |&last: &u64| if is_new { Call::Create(last) } else { Call::Reopen };
        self.record(|| Ok(db.snapshot()?.sequence()), opening).unwrap();
        self.hold_snapshot().unwrap();
        for start in (0..KEYS).step_by(KEYS_PER_SPACE) {
            self.read_range(start..start + KEYS_PER_SPACE).unwrap();
        }
    }

    pub fn close(&mut self) {
        let db = &self.store.db;
        self.record(|| db.close(), |()| Call::Close).expect("closing is never refused");
    }

    fn maintain(&mut self, work: fn(&Db) -> Result<()>) -> Option<()> {
        let db = &self.store.db;
        self.begin(|| work(db)).map(drop)
    }

    /// A few keys are fought over. The rest last long enough to be merged and moved.
    pub fn key(&mut self) -> Key {
        let among = if self.rng.u8(..3) == 0 { KEYS_PER_SPACE } else { HOT_KEYS };
        self.rng.usize(..SPACES) * KEYS_PER_SPACE + self.rng.usize(..among)
    }

    /// Up to `most` keys of one space.
    pub fn keys(&mut self, most: usize) -> Range<Key> {
        let start = self.key();
        start..(start + self.rng.usize(1..=most)).min((start + 1).next_multiple_of(KEYS_PER_SPACE))
    }

    pub fn value(&mut self) -> Value {
        Value::new(self.rng.u32(1..)).unwrap()
    }
}
