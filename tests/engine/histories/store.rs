//! A database under test, and the bytes that keys and values stand for in it.

use std::ops::Range;
use std::thread;
use std::time::SystemTime;

use fastrand::Rng;
use neap::internals::Sizes;
use neap::{Db, Durability, KeyRange, Options, ReadMode, Space};

use super::history::{KEYS_PER_SPACE, Key, SPACES, Value, merged};
pub use crate::fixture::key as key_bytes;
use crate::fixture::{Sandbox, noise, tiny_sizes};

pub struct Store {
    pub db: Db,
    pub spaces: [Space; SPACES],
}

impl Store {
    pub fn open(sandbox: &Sandbox) -> Self {
        let db = sandbox.open();
        let spaces = std::array::from_fn(|number| db.space(&number.to_string()).unwrap());
        let operator = |_: &[u8], value: Option<&[u8]>, operand: &[u8]| {
            Some(value_bytes(merged(value.map(parse_value), parse_value(operand))))
        };
        spaces.iter().for_each(|space: &Space| space.set_merge_operator(operator).unwrap());
        Self { db, spaces }
    }

    pub fn is_open(&self) -> bool {
        self.db.space_names().is_ok()
    }

    pub fn space(&self, key: Key) -> &Space {
        &self.spaces[key / KEYS_PER_SPACE]
    }
}

pub fn durability(rng: &mut Rng) -> Durability {
    if rng.u8(..3) == 0 { Durability::Synced } else { Durability::Buffered }
}

/// Sizes at which a generation lasts some tens of commits, and a shard holds a few keys.
pub fn options(rng: &mut Rng) -> Options {
    let sizes = Sizes {
        segment_bytes: 8 << 10,
        generation_bytes: 2 << rng.usize(10..14),
        shard_bytes: 1 << rng.usize(8..12),
        merge_step_bytes: 2 << 10,
        tick_ms: 1,
        ..tiny_sizes()
    };
    // The clock is read in the midst of snapshots and conditions, which is a good place to pause.
    let clock = || {
        if fastrand::u8(..8) == 0 {
            thread::yield_now();
        }
        SystemTime::now()
    };
    let read_mode = if rng.u8(..4) == 0 { ReadMode::Pread } else { ReadMode::Mapped };
    Options::new().sizes(sizes).clock(clock).read_mode(read_mode).durability(durability(rng))
}

pub fn key_range(keys: &Range<Key>) -> KeyRange {
    (key_bytes(keys.start)..key_bytes(keys.end)).into()
}

/// Some are short enough to move into the index, and the rest stay in the log.
pub fn value_bytes(value: Value) -> Vec<u8> {
    let number = value.get() as usize;
    [&value.get().to_le_bytes()[..], &noise(number, number % 400)].concat()
}

pub fn parse_value(bytes: &[u8]) -> Value {
    let value = Value::new(u32::from_le_bytes(*bytes.first_chunk().unwrap())).unwrap();
    assert!(bytes == value_bytes(value), "a value was read that was never written");
    value
}
