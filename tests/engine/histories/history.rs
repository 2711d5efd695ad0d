//! What is recorded, and what each call would do if it ran alone.

use std::num::NonZero;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

pub const SPACES: usize = 2;
pub const KEYS_PER_SPACE: usize = 48;
pub const KEYS: usize = SPACES * KEYS_PER_SPACE;

/// Keys are numbered through one space and on into the next.
pub type Key = usize;
/// Stands for the bytes that are made from it.
pub type Value = NonZero<u32>;

/// The order in which calls start and end.
#[derive(Default)]
pub struct Timeline(AtomicU64);

impl Timeline {
    pub fn now(&self) -> u64 {
        self.0.fetch_add(1, SeqCst)
    }
}

/// A call, which must seem to happen at one instant between its start and its end.
#[derive(Clone, Debug)]
pub struct Event {
    pub start: u64,
    pub end: u64,
    pub call: Call,
}

/// A call with its outcome.
#[derive(Clone, Debug)]
pub enum Call {
    /// With the number of the last commit that made its spaces.
    Create(u64),
    Reopen,
    Close,
    /// Any call that gave `Closed`. It must have changed nothing.
    Refused,
    /// Any other call that changes nothing. All that a snapshot, an iterator or a transaction reads
    /// is put down to the call that made it.
    Read(Vec<Fact>),
    Commit {
        conditions: Vec<Fact>,
        changes: Vec<Change>,
        result: Option<Fact>,
    },
    /// A commit that failed because its conditions did not all hold.
    Conflict(Vec<Fact>),
}

#[derive(Clone, Copy, Debug)]
pub enum Fact {
    Holds(Key, Option<Value>),
    Exists(Key, bool),
    LastCommit(u64),
}

#[derive(Clone, Debug)]
pub enum Change {
    Put(Key, Value),
    Delete(Key),
    DeleteRange(Range<Key>),
    Merge(Key, Value),
}

/// A merge whose result depends on the order of all the merges before it.
pub fn merged(value: Option<Value>, operand: Value) -> Value {
    Value::MIN.saturating_add(value.map_or(0, Value::get).wrapping_mul(31) ^ operand.get())
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct State {
    is_open: bool,
    last_commit: u64,
    values: [Option<Value>; KEYS],
}

impl State {
    pub const EMPTY: Self = Self { is_open: false, last_commit: 0, values: [None; KEYS] };

    /// The state that `call` leaves, unless it cannot have had its outcome in this one.
    pub fn after(&self, call: &Call) -> Option<Self> {
        let hold = |facts: &[Fact]| facts.iter().all(|fact| self.shows(fact));
        match (call, self.is_open) {
            (&Call::Create(last_commit), false) => {
                Some(Self { is_open: true, last_commit, ..Self::EMPTY })
            }
            (Call::Reopen, false) => Some(Self { is_open: true, ..*self }),
            (Call::Close, _) => Some(Self { is_open: false, ..*self }),
            (Call::Refused, false) => Some(self.clone()),
            (Call::Read(facts), true) if hold(facts) => Some(self.clone()),
            (Call::Conflict(conditions), true) if !hold(conditions) => Some(self.clone()),
            (Call::Commit { conditions, changes, result }, true) if hold(conditions) => {
                let last_commit = self.last_commit + u64::from(!changes.is_empty());
                let mut next = Self { last_commit, ..*self };
                changes.iter().for_each(|change| next.apply(change));
                result.is_none_or(|fact| next.shows(&fact)).then_some(next)
            }
            _ => None,
        }
    }

    fn shows(&self, fact: &Fact) -> bool {
        match *fact {
            Fact::Holds(key, value) => self.values[key] == value,
            Fact::Exists(key, exists) => self.values[key].is_some() == exists,
            Fact::LastCommit(sequence) => self.last_commit == sequence,
        }
    }

    fn apply(&mut self, change: &Change) {
        match *change {
            Change::Put(key, value) => self.values[key] = Some(value),
            Change::Delete(key) => self.values[key] = None,
            Change::DeleteRange(ref keys) => self.values[keys.clone()].fill(None),
            Change::Merge(key, operand) => {
                self.values[key] = Some(merged(self.values[key], operand));
            }
        }
    }

    pub fn describe(&self) -> String {
        let Self { is_open, last_commit, values } = self;
        let values = values.iter().enumerate().filter_map(|(key, value)| Some((key, (*value)?)));
        format!("open: {is_open}, last commit: {last_commit}, {:?}", Vec::from_iter(values))
    }
}
