//! A disk that keeps only what it has promised to keep, and whose calls can fail.
//!
//! Before any call it may take an [`Image`] of what a power cut would leave: any subset of the
//! unsynced sectors, sizes and directory changes. The run then goes on, so one run gives many cuts.

mod handles;
mod inode;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use parking_lot::{Mutex, MutexGuard};

use inode::Inode;

/// The bytes of each file in each directory.
#[derive(Clone, Default, Hash)]
pub struct Image(pub BTreeMap<PathBuf, BTreeMap<String, Vec<u8>>>);

#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<World>>);

/// What goes wrong.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// One call fails with this error, after doing any part of its work.
    Fail(i32),
    /// The process dies, so that no call of its has any effect from then on.
    Kill,
    /// The same, and the power goes too.
    Cut,
}

pub struct World {
    rng: Rng,
    directories: BTreeMap<PathBuf, Entries>,
    used_bytes: Arc<AtomicUsize>,
    /// Handles that an earlier process opened are dead.
    process: u64,
    pub capacity_bytes: usize,
    /// Whether allocated space is said to be reserved, which lets the log be mapped for writing.
    pub reserves_space: bool,
    /// With the number of calls that come before it.
    pub fault: Option<(Fault, usize)>,
    pub is_dead: bool,
    /// Whether any call has failed in this process.
    pub has_failed: bool,
    /// What was left when the power went.
    pub remains: Option<Image>,
    /// The chance of an image before each call that changes something.
    pub cut_rate: f64,
    /// Each image, with what `mark` was then.
    pub cuts: Vec<(Image, u64)>,
    pub mark: u64,
}

type Node = Arc<Mutex<Inode>>;

#[derive(Default)]
struct Entries {
    is_in_parent: bool,
    now: BTreeMap<String, Node>,
    durable: BTreeMap<String, Node>,
    unsynced: Vec<Change>,
}

/// Takes one name away, or gives one, or does both at once.
struct Change(Option<String>, Option<(String, Node)>);

impl Change {
    fn apply(&self, entries: &mut BTreeMap<String, Node>) {
        self.0.iter().for_each(|name| drop(entries.remove(name)));
        entries.extend(self.1.clone());
    }
}

impl Entries {
    fn change(&mut self, change: Change) {
        change.apply(&mut self.now);
        self.unsynced.push(change);
    }

    fn find(&self, name: &str) -> io::Result<Node> {
        self.now.get(name).cloned().ok_or(io::ErrorKind::NotFound.into())
    }
}

impl SimulatedDisk {
    pub fn new(image: Image, seed: u64) -> Self {
        let used_bytes = Arc::default();
        let entries = |files: BTreeMap<String, Vec<u8>>| {
            let node = |bytes| Arc::new(Mutex::new(Inode::new(bytes, &used_bytes)));
            let now: BTreeMap<_, _> =
                files.into_iter().map(|(name, bytes)| (name, node(bytes))).collect();
            Entries { is_in_parent: true, durable: now.clone(), now, unsynced: Vec::new() }
        };
        Self(Arc::new(Mutex::new(World {
            rng: Rng::with_seed(seed),
            directories: image.0.into_iter().map(|(path, files)| (path, entries(files))).collect(),
            used_bytes,
            process: 0,
            capacity_bytes: usize::MAX,
            reserves_space: true,
            fault: None,
            is_dead: false,
            has_failed: false,
            remains: None,
            cut_rate: 0.0,
            cuts: Vec::new(),
            mark: 0,
        })))
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.0.lock()
    }
}

impl World {
    pub fn used_bytes(&self) -> usize {
        self.used_bytes.load(Relaxed)
    }

    pub fn start_process(&mut self) {
        (self.is_dead, self.has_failed) = (false, false);
    }

    /// Ends the process. What it has not synced stays in the cache.
    pub fn kill(&mut self) {
        self.process += 1;
        (self.is_dead, self.has_failed) = (true, true);
    }

    pub fn cut(&mut self) -> Image {
        let mut luck = || [0.0, 0.1, 0.5, 0.9, 0.99, 1.0][self.rng.usize(..6)];
        let (for_sectors, for_names) = (luck(), luck());
        self.cut_with(for_sectors, for_names)
    }

    /// A cut in which each unsynced sector and change of a name survives with the given chance.
    pub fn cut_with(&mut self, for_sectors: f64, for_names: f64) -> Image {
        let (rng, mut image) = (&mut self.rng, Image::default());
        for (path, entries) in &self.directories {
            let mut names = entries.durable.clone();
            let kept = entries.unsynced.iter().filter(|_| rng.f64() < for_names);
            kept.for_each(|change| change.apply(&mut names));
            if entries.is_in_parent || rng.f64() < for_names {
                let file =
                    |(name, node): (String, Node)| (name, node.lock().after_cut(for_sectors, rng));
                image.0.insert(path.clone(), names.into_iter().map(file).collect());
            }
        }
        image
    }

    /// Makes a call for `process`. `work` is told if the call is to fail, and may then do less.
    fn call<T>(
        &mut self,
        (process, changes): (u64, bool),
        work: impl FnOnce(&mut Self, bool) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut error = None;
        if process == self.process {
            if changes && self.rng.f64() < self.cut_rate {
                let image = self.cut();
                self.cuts.push((image, self.mark));
            }
            // Reads are many, and would otherwise get most of the faults.
            let counts = changes || self.rng.u8(..16) == 0;
            match &mut self.fault {
                Some((_, calls @ 1..)) => *calls -= usize::from(counts),
                _ => match self.fault.take() {
                    Some((Fault::Fail(code), _)) => error = Some(code),
                    Some((Fault::Kill, _)) => self.kill(),
                    Some((Fault::Cut, _)) => {
                        self.remains = Some(self.cut());
                        self.kill();
                    }
                    None => {}
                },
            }
        }
        if process != self.process {
            return Err(io::Error::from_raw_os_error(libc::EIO));
        }
        let result = work(self, error.is_some());
        self.has_failed |= error.is_some();
        error.map_or(result, |code| Err(io::Error::from_raw_os_error(code)))
    }

    /// How far a file of `size` can grow towards `wanted`, and the error if that is not all the way.
    fn grow(&mut self, size: usize, wanted: usize) -> (usize, io::Result<()>) {
        let reach = size.saturating_add(self.capacity_bytes.saturating_sub(self.used_bytes()));
        self.has_failed |= reach < wanted;
        if reach < wanted {
            (reach, Err(io::ErrorKind::StorageFull.into()))
        } else {
            (wanted, Ok(()))
        }
    }
}
