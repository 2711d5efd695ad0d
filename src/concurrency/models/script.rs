//! A writer that follows a script, and readers that check what they see against it.
//!
//! The deltas, the version and the read path are the engine's. The writer stands in for the commit
//! path, which needs a disk: it applies, freezes and moves the visible mark in the same order.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::SystemTime;

use super::explore;
use crate::checksum::KeyHasher;
use crate::clock::{Clock, NEVER};
use crate::concurrency::{ArcSwap, AtomicU64, thread};
use crate::delta::{Delta, Generation, Need};
use crate::id::{FileId, Sequence};
use crate::key::{Direction, KeyRange};
use crate::log::Place;
use crate::read::{Reader, Scan};
use crate::resources::Budget;
use crate::sizes::Sizes;
use crate::space::{FIRST_USER_SPACE as SPACE, Settings, SpaceInfo};
use crate::value::Value;
use crate::version::{Layers, Version, VisibleMark};

pub enum Step {
    /// A put, whose value is the step's position in the script.
    Put(u8),
    Delete(u8),
    Erase(Range<u8>),
    /// Ends a commit, and makes it visible.
    Commit,
    /// Ends a commit that waits for a sync.
    CommitUnseen,
    /// Starts a generation, in a new version.
    Freeze,
}

type Contents = BTreeMap<u8, u32>;

/// What the threads share.
pub struct Stage {
    published: ArcSwap<Version>,
    visible: VisibleMark,
    /// The last commit whose writer has returned.
    returned: AtomicU64,
    /// What the space holds after each commit.
    contents: Arc<[Contents]>,
}

/// Takes the steps `before`, and then those `during` which each of `readers` runs.
pub fn race(before: &'static [Step], during: &'static [Step], readers: &'static [fn(&Stage)]) {
    let contents = contents_after_commits(before.iter().chain(during));
    explore(move || {
        let mut writer = Writer::new(contents.clone());
        let mut steps = (0..).zip(before.iter().chain(during));
        steps.by_ref().take(before.len()).for_each(|step| writer.take(step));
        let start = |read: &'static fn(&Stage)| {
            let stage = writer.stage.clone();
            thread::spawn(move || read(&stage))
        };
        let readers: Vec<_> = readers.iter().map(start).collect();
        steps.for_each(|step| writer.take(step));
        readers.into_iter().for_each(|reader| reader.join().unwrap());
        // Readers sort the keys, so they can leave harm behind.
        writer.stage.scan();
    });
}

fn contents_after_commits<'a>(steps: impl Iterator<Item = &'a Step>) -> Arc<[Contents]> {
    let (mut all, mut contents) = (vec![Contents::new()], Contents::new());
    for (position, step) in (0..).zip(steps) {
        match step {
            Step::Put(key) => drop(contents.insert(*key, position)),
            Step::Delete(key) => drop(contents.remove(key)),
            Step::Erase(keys) => contents.retain(|key, _| !keys.contains(key)),
            Step::Commit | Step::CommitUnseen => all.push(contents.clone()),
            Step::Freeze => {}
        }
    }
    all.into()
}

struct Writer {
    stage: Arc<Stage>,
    version: Arc<Version>,
    generation: Generation,
    sequence: Sequence,
}

impl Writer {
    fn new(contents: Arc<[Contents]>) -> Self {
        let (mut generation, visible) = (generation_after(0), VisibleMark::default());
        let clock = Arc::new(Clock::new(Arc::new(|| SystemTime::UNIX_EPOCH)));
        let mut version = Version::new(KeyHasher::new(0), clock, visible.clone());
        let layers = Layers {
            info: SpaceInfo::new(SPACE, "s".into(), Settings::default()),
            deltas: vec![Arc::new(Delta::new(&mut generation, None))],
            shards: Arc::default(),
        };
        version.spaces.insert(SPACE, Arc::new(layers));
        let version = Arc::new(version);
        let (published, returned) = (ArcSwap::new(version.clone()), AtomicU64::new(0));
        let stage = Arc::new(Stage { published, visible, returned, contents });
        Self { stage, version, generation, sequence: 0 }
    }

    fn take(&mut self, (position, step): (u32, &Step)) {
        let (delta, generation) = (&self.version.spaces[&SPACE].deltas[0], &mut self.generation);
        let (hasher, next) = (self.version.hasher, self.sequence + 1);
        let place = Place { segment: FileId(1), offset: position, len: 1, expanded_len: None };
        match *step {
            Step::Put(key) => {
                delta.write(generation, hasher.hash(&[key]), next, Some((place, NEVER)));
            }
            Step::Delete(key) => delta.write(generation, hasher.hash(&[key]), next, None),
            Step::Erase(Range { start, end }) => {
                delta.erase(generation, KeyRange::from([start]..[end]).span(), next);
            }
            Step::Commit => {
                self.sequence = next;
                self.stage.visible.store(next, Release);
                self.stage.returned.store(next, Release);
            }
            Step::CommitUnseen => self.sequence = next,
            Step::Freeze => self.freeze(),
        }
    }

    fn freeze(&mut self) {
        self.generation = generation_after(self.sequence);
        let mut version = self.version.successor();
        let deltas = &mut Arc::make_mut(version.spaces.get_mut(&SPACE).unwrap()).deltas;
        deltas.insert(0, Arc::new(Delta::new(&mut self.generation, Some(&deltas[0]))));
        let version = Arc::new(version);
        self.stage.published.store(version.clone());
        std::mem::replace(&mut self.version, version).retire(self.sequence);
    }
}

fn generation_after(base: Sequence) -> Generation {
    let budget = Arc::new(Budget::new(64 << 10));
    Generation::new((&budget, &Sizes::default()), base, Need::default(), 0).unwrap()
}

impl Stage {
    /// Checks that a lookup gives what `key` held at some point while it ran.
    pub fn get(&self, key: u8) {
        let first = self.returned.load(Acquire) as usize;
        let found = find(Reader::new(&self.published.load(), SPACE, None).unwrap(), key);
        let possible = &self.contents[first..=self.visible.load(Relaxed) as usize];
        let is_possible = possible.iter().any(|contents| contents.get(&key).copied() == found);
        assert!(is_possible, "key {key} is {found:?}, in none of {possible:?}");
    }

    /// Checks lookups of `keys` in one snapshot.
    pub fn get_at_one_moment(&self, keys: &[u8]) {
        self.with_snapshot(|reader, contents| {
            keys.iter().for_each(|key| assert_eq!(find(reader, *key), contents.get(key).copied()));
        });
    }

    /// Checks a scan of everything.
    pub fn scan(&self) {
        self.with_snapshot(|reader, contents| {
            let (everything, mut entries) = (KeyRange::default(), Vec::new());
            let mut scan = Scan::new(reader, everything.span());
            scan.seek(None, Direction::Forward).unwrap();
            while let Some((key, item)) = scan.current() {
                entries.push((key[0], position_of(&item.value).unwrap()));
                scan.advance().unwrap();
            }
            assert_eq!(entries, Vec::from_iter(contents.clone()));
        });
    }

    fn with_snapshot(&self, check: impl FnOnce(Reader<'_>, &Contents)) {
        let first = self.returned.load(Acquire);
        let version = self.published.load();
        let moment = version.moment();
        assert!((first..=self.visible.load(Relaxed)).contains(&moment.horizon));
        let reader = Reader::new(&version, SPACE, Some(moment)).unwrap();
        check(reader, &self.contents[moment.horizon as usize]);
    }
}

fn find(reader: Reader<'_>, key: u8) -> Option<u32> {
    position_of(&reader.find(&[key]).unwrap().value)
}

fn position_of<B>(value: &Value<B>) -> Option<u32> {
    if let Value::Logged(place) = value { Some(place.offset) } else { None }
}
