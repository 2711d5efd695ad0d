//! A long-lived iterator, beside a model of where it stands.

use neap::{Iter, View};

use super::draw::Draw;
use super::state::{Bytes, Map, within};
use crate::fixture::Short;

pub struct Cursor {
    pub iter: Iter,
    entries: Vec<(Bytes, Bytes)>,
    /// A position in `entries` or just off either end, or `None` before the first move.
    position: Option<isize>,
    /// What `next` adds to the position.
    onward: isize,
}

impl Cursor {
    pub fn new(view: &View, map: &Map, draw: &mut Draw) -> Self {
        let range = draw.range();
        let entries = within(map, &range).map(|(key, value)| (key.clone(), value.clone()));
        let (mut entries, mut onward): (Vec<_>, _) = (entries.collect(), 1);
        let mut iter = view.iter(range).unwrap();
        if draw.one_in(3) {
            (iter, onward) = (iter.reverse(), -1);
        }
        if draw.one_in(5) {
            iter = iter.keys_only();
            entries.iter_mut().for_each(|(_, value)| *value = Bytes::default());
        }
        Self { iter, entries, position: None, onward }
    }

    pub fn make_move(&mut self, draw: &mut Draw) {
        let steps = draw.one_of(&[1, 1, 1, 2, 6, 50]);
        match draw.rng.usize(..8) {
            0 | 1 => (0..steps).for_each(|_| self.step(self.onward)),
            2 | 3 => (0..steps).for_each(|_| self.step(-self.onward)),
            4 | 5 => self.next_while(steps - 1),
            choice => {
                let stored = draw.rng.choice(&self.entries).filter(|_| draw.rng.bool());
                let key = stored.map_or_else(|| draw.key(), |(key, _)| key.to_vec());
                self.seek(&key, choice == 6);
            }
        }
    }

    fn after(&self, stride: isize) -> isize {
        let len = self.entries.len() as isize;
        let outside = if stride > 0 { -1 } else { len };
        (self.position.unwrap_or(outside) + stride).clamp(-1, len)
    }

    fn step(&mut self, stride: isize) {
        let position = self.after(stride);
        let found = if stride == self.onward { self.iter.next() } else { self.iter.prev() };
        assert_eq!(found.unwrap().map(Short::pair), entry(&self.entries, position));
        self.position = Some(position);
    }

    fn seek(&mut self, target: &[u8], forward: bool) {
        let (found, position) = if forward {
            let lesser = self.entries.partition_point(|(key, _)| **key < *target);
            (self.iter.seek(target), lesser as isize)
        } else {
            let not_greater = self.entries.partition_point(|(key, _)| **key <= *target);
            (self.iter.seek_back(target), not_greater as isize - 1)
        };
        assert_eq!(found.unwrap().map(Short::pair), entry(&self.entries, position));
        self.position = Some(position);
    }

    fn next_while(&mut self, wanted: usize) {
        let first = self.after(self.onward);
        let position = |offer: usize| first + offer as isize * self.onward;
        let mut offers = 0;
        let count = self.iter.next_while(|key, value| {
            assert_eq!(Some(Short::pair((key, value))), entry(&self.entries, position(offers)));
            offers += 1;
            offers <= wanted
        });
        let is_there = |&offer: &usize| entry(&self.entries, position(offer)).is_some();
        assert_eq!(offers, (0..=wanted).take_while(is_there).count());
        assert_eq!(count.unwrap(), offers.min(wanted));
        // It stays on the last entry that was taken, and runs off only if it had none to offer.
        match offers.min(wanted) {
            0 if offers > 0 => {}
            taken => self.position = Some(position(taken.saturating_sub(1))),
        }
    }
}

type Entry<'a> = (Short<&'a [u8]>, Short<&'a [u8]>);

fn entry(entries: &[(Bytes, Bytes)], position: isize) -> Option<Entry<'_>> {
    let (key, value) = entries.get(usize::try_from(position).ok()?)?;
    Some(Short::pair((key, value)))
}
