//! Iterators that turn, jump and stop short among long stretches of values in the log.

use std::collections::BTreeMap;

use fastrand::Rng;
use neap::internals::Sizes;
use neap::{Iter, ReadMode, Space};

use crate::fixture::{NEVER_MS, Sandbox, Short, busy, noise, setting};

type Entry = (Vec<u8>, Vec<u8>);

/// Keys in order, which share much and are often prefixes of each other.
fn draw_keys(rng: &mut Rng) -> Vec<Vec<u8>> {
    let mut draw = |_| {
        let mut key = vec![b'p'; [0, 7, 31, 33, 300, 5000][rng.usize(..6)]];
        key.extend((0..rng.usize(..7)).map(|_| [0, b'p', 0xFF][rng.usize(..3)]));
        key
    };
    let mut keys: Vec<_> = (0..1500).map(&mut draw).collect();
    keys.sort();
    keys.dedup();
    keys
}

/// Writes to stretches of `keys`, in each of which the values are large, small, both or deleted.
fn write_layer(
    space: &Space,
    map: &mut BTreeMap<Vec<u8>, Vec<u8>>,
    keys: &[Vec<u8>],
    rng: &mut Rng,
) {
    let stretches = keys.chunks(rng.usize(45..120));
    for stretch in stretches {
        let (lens, stride) = ([129..400, 129..400, 0..40, 0..260], [1, 1, 9][rng.usize(..3)]);
        let choice = rng.usize(..7);
        for key in stretch.iter().step_by(stride).filter(|_| choice <= lens.len()) {
            if let Some(lens) = lens.get(choice) {
                let value = noise(rng.usize(..), rng.usize(lens.clone()));
                space.put(key, &value).unwrap();
                map.insert(key.clone(), value);
            } else {
                space.delete(key).unwrap();
                map.remove(key);
            }
        }
    }
}

/// An iterator, beside the entries that it should give.
struct Walk {
    iter: Iter,
    entries: Vec<Entry>,
    /// A position in `entries` or just off either end, or `None` before the first move.
    position: Option<isize>,
    /// What `next` adds to the position.
    onward: isize,
}

fn entry(entries: &[Entry], position: isize) -> Option<(&[u8], &[u8])> {
    let (key, value) = entries.get(usize::try_from(position).ok()?)?;
    Some((key, value))
}

impl Walk {
    fn after(&self, stride: isize) -> isize {
        let len = self.entries.len() as isize;
        (self.position.unwrap_or(if stride > 0 { -1 } else { len }) + stride).clamp(-1, len)
    }

    fn step(&mut self, stride: isize) {
        let position = self.after(stride);
        let found = if stride == self.onward { self.iter.next() } else { self.iter.prev() };
        let expected = entry(&self.entries, position);
        assert_eq!(found.unwrap().map(Short::pair), expected.map(Short::pair));
        self.position = Some(position);
    }

    fn seek(&mut self, target: &[u8], is_forward: bool) {
        let is_before = |(key, _): &Entry| **key < *target || !is_forward && **key == *target;
        let position = self.entries.partition_point(is_before) as isize - isize::from(!is_forward);
        let found = if is_forward { self.iter.seek(target) } else { self.iter.seek_back(target) };
        let expected = entry(&self.entries, position);
        assert_eq!(found.unwrap().map(Short::pair), expected.map(Short::pair));
        self.position = Some(position);
    }

    /// Accepts the first `wanted` entries that fit the limits.
    fn next_within(&mut self, max_count: usize, max_bytes: usize, wanted: usize) {
        let first = self.after(self.onward);
        let ahead = (0..).map_while(|steps| entry(&self.entries, first + steps * self.onward));
        let mut bytes = 0;
        let fitting = ahead.enumerate().take_while(|(before, (key, value))| {
            bytes += key.len() + value.len();
            *before == 0 || *before < max_count && bytes <= max_bytes
        });
        let due: Vec<_> = fitting.map(|(_, entry)| Short::pair(entry)).take(wanted + 1).collect();

        let mut offers = 0;
        let count = self.iter.next_within(max_count, max_bytes, |key, value| {
            assert_eq!(Some(&Short::pair((key, value))), due.get(offers));
            offers += 1;
            offers <= wanted
        });
        let taken = due.len().min(wanted);
        assert_eq!((offers, count.unwrap()), (due.len(), taken));
        if taken > 0 || due.is_empty() {
            self.position = Some(first + taken.saturating_sub(1) as isize * self.onward);
        }
    }

    fn make_move(&mut self, keys: &[Vec<u8>], rng: &mut Rng) {
        let mut count = || {
            let most = [1, 3, 22, 70][rng.usize(..4)];
            rng.usize(..=most)
        };
        let (steps, limit) = (count(), count());
        match rng.usize(..8) {
            0 => (0..steps).for_each(|_| self.step(self.onward)),
            1..4 => (0..steps).for_each(|_| self.step(-self.onward)),
            4 => self.next_within(usize::MAX, usize::MAX, steps),
            5 => self.next_within(limit, usize::MAX, steps),
            6 => self.next_within(usize::MAX, limit * 500, steps),
            _ => self.seek(&keys[rng.usize(..keys.len())], rng.bool()),
        }
    }
}

fn walk_about(space: &Space, map: &BTreeMap<Vec<u8>, Vec<u8>>, keys: &[Vec<u8>], rng: &mut Rng) {
    let start = rng.usize(..keys.len());
    let end = (start + [2, 30, 200, 2000][rng.usize(..4)]).min(keys.len() - 1);
    let range = keys[start].clone()..keys[end].clone();
    let entries = map.range(range.clone()).map(|(key, value)| (key.clone(), value.clone()));
    let mut entries: Vec<_> = entries.collect();
    let (mut iter, mut onward) = (space.iter(range).unwrap(), 1);
    if rng.bool() {
        (iter, onward) = (iter.reverse(), -1);
    }
    if rng.usize(..8) == 0 {
        iter = iter.keys_only();
        entries.iter_mut().for_each(|(_, value)| value.clear());
    }
    let mut walk = Walk { iter, entries, position: None, onward };
    (0..100).for_each(|_| walk.make_move(&keys[start.saturating_sub(1)..=end], rng));
}

#[test]
fn any_mix_of_moves_gives_what_a_sorted_map_does() {
    for seed in 0..setting("NEAP_WALK_SEEDS").unwrap_or(12) {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let sizes = Sizes {
            shard_bytes: [8 << 10, 4 << 20][rng.usize(..2)],
            block_bytes: [96, 320, 8000][rng.usize(..3)],
            tick_ms: NEVER_MS,
            ..Sizes::default()
        };
        let mode = [ReadMode::Mapped, ReadMode::Pread][seed as usize % 2];
        let (_sandbox, db, space) = Sandbox::with_space(busy().sizes(sizes).read_mode(mode));
        let (keys, mut map) = (draw_keys(&mut rng), BTreeMap::new());
        for _ in 0..6 {
            write_layer(&space, &mut map, &keys, &mut rng);
            match rng.usize(..4) {
                0 => db.settle().unwrap(),
                1 => {}
                _ => db.checkpoint().unwrap(),
            }
            (0..10).for_each(|_| walk_about(&space, &map, &keys, &mut rng));
        }
    }
}
