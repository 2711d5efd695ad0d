//! An input: each file's name, a NUL, its length as a `u32`, and its bytes.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use neap::internals::Sizes;
use neap::{Durability, Options};

use crate::disk::{Image, SimulatedDisk};

/// Where the files lie on their disk.
pub const PATH: &str = "db";

#[derive(Clone, Default)]
pub struct Folder(pub BTreeMap<String, Vec<u8>>);

impl Folder {
    /// The files that `input` starts with.
    pub fn decode(mut input: &[u8]) -> Self {
        let next_file = || {
            let name = input.split_off(..input.iter().position(|&byte| byte == 0)?)?;
            let (len, rest) = input[1..].split_first_chunk()?;
            let bytes;
            (bytes, input) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
            Some((String::from_utf8_lossy(name).into(), bytes.into()))
        };
        Self(std::iter::from_fn(next_file).collect())
    }

    pub fn encode(&self) -> Vec<u8> {
        let file = |(name, bytes): (&String, &Vec<u8>)| {
            [name.as_bytes(), &[0], &(bytes.len() as u32).to_le_bytes(), bytes].concat()
        };
        self.0.iter().map(file).collect::<Vec<_>>().concat()
    }

    pub fn to_disk(&self) -> SimulatedDisk {
        SimulatedDisk::new(Image([(PATH.into(), self.0.clone())].into()), 0)
    }

    /// What is durable on `disk`, less the files that no opening decodes.
    pub fn from_disk(disk: &SimulatedDisk) -> Self {
        let mut files = disk.world().cut_with(0.0, 0.0).0.remove(Path::new(PATH)).unwrap();
        files.retain(|name, _| name != "RESERVE" && name != "MANIFEST.copy");
        Self(files)
    }
}

pub fn time(ms: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(ms)
}

/// Tiny sizes, no threads and a clock that stands at `now_ms`, so that an input always does the same.
pub fn options(base: Options, disk: &SimulatedDisk, now_ms: u64) -> Options {
    let sizes = Sizes {
        first_segment_bytes: 5 << 10,
        segment_bytes: 6 << 10,
        shard_bytes: 256,
        block_bytes: 32,
        inline_value_bytes: 129,
        ..Sizes::default()
    };
    let options = base.disk(Arc::new(disk.clone())).sizes(sizes).durability(Durability::Buffered);
    options.stepped().clock(move || time(now_ms))
}
