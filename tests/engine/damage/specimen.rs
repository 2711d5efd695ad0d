//! A database to be damaged: its files, and what they hold.

use std::collections::BTreeMap;
use std::path::Path;

use fastrand::Rng;
use neap::Db;
use neap::internals::{Access, Disk};

use super::truth::Truth;
use crate::power::disk::{Image, SimulatedDisk};

pub const PATH: &str = "db";

pub type Files = BTreeMap<String, Vec<u8>>;

#[derive(Clone)]
pub struct Specimen {
    pub files: Files,
    pub truth: Truth,
}

impl Specimen {
    /// One that has been closed, or killed after a sync.
    pub fn build(rng: &mut Rng) -> Self {
        let (disk, mut truth) =
            (SimulatedDisk::new(Image::default(), rng.u64(..)), Truth::new(rng));
        let open = |truth: &Truth| Db::open(PATH, truth.options(&disk)).unwrap();
        for _ in 0..rng.usize(..3) {
            let db = open(&truth);
            (0..rng.usize(..200)).for_each(|_| truth.step(&db, rng));
        }
        let db = open(&truth);
        (0..rng.usize(50..200)).for_each(|_| truth.step(&db, rng));
        if rng.bool() { db.close() } else { db.sync() }.unwrap();
        Self { files: files_on(&disk, PATH), truth }
    }

    pub fn disk(&self, rng: &mut Rng) -> SimulatedDisk {
        SimulatedDisk::new(Image([(PATH.into(), self.files.clone())].into()), rng.u64(..))
    }
}

/// The files as a process sees them, synced or not.
pub fn files_on(disk: &SimulatedDisk, path: &str) -> Files {
    let directory = disk.open_directory(Path::new(path), Some(Access::Read)).unwrap();
    let read = |name: String| {
        let file = directory.open(&name, Access::Read).unwrap();
        let mut bytes = vec![0; file.size().unwrap()];
        file.read_at(&mut bytes, 0).unwrap();
        (name, bytes)
    };
    directory.list().unwrap().into_iter().map(read).collect()
}
