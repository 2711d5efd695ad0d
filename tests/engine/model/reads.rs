//! Operations that read, from the present or from a snapshot.

use neap::{Estimate, Expiry, View};

use super::cursor::Cursor;
use super::draw::Draw;
use super::run::{Run, hold};
use super::state::{Map, within};
use crate::fixture::{Expected, Short, at};

/// An estimate must be exact in a range that has had no more writes than this.
const EXACT_ESTIMATE_WRITES: usize = 200;

impl Run {
    /// A space or a snapshot's view, with what it should show.
    fn source(&mut self) -> (&View, &Map, &mut Draw) {
        if !self.views.is_empty() && self.draw.one_in(3) {
            let (view, map) = self.draw.rng.choice(&self.views).unwrap();
            return (view, map, &mut self.draw);
        }
        let (space, model) = self.draw.rng.choice(self.spaces.values()).unwrap();
        (space, &model.map, &mut self.draw)
    }

    pub fn read_key(&mut self) {
        let (view, map, draw) = self.source();
        let key = &draw.key()[..];
        let (value, name) = (map.get(key).map(|value| &value[..]), Short(key));
        let len = value.map(<[u8]>::len);
        assert_eq!(view.get(key).unwrap().as_deref().map(Short), value.map(Short), "{name:?}");
        assert_eq!(view.contains(key).unwrap(), value.is_some(), "{name:?}");
        assert_eq!(view.value_len(key).unwrap(), len, "{name:?}");
        let lent = view.get_with(key, |bytes| Some(bytes) == value).unwrap();
        assert_eq!(lent, value.map(|_| true), "{name:?}");

        let value = value.unwrap_or_default();
        let mut buffer = vec![0xAA; draw.offset(value.len())];
        assert_eq!(view.get_into(key, &mut buffer).unwrap(), len, "{name:?}");
        assert_filled(&buffer, if value.len() <= buffer.len() { value } else { &[] });

        let offset = if draw.one_in(20) { usize::MAX } else { draw.offset(value.len()) };
        let rest = value.get(offset..).unwrap_or_default();
        let part = &rest[..rest.len().min(buffer.len())];
        buffer.fill(0xAA);
        assert_eq!(view.get_part(key, offset, &mut buffer).unwrap(), len.map(|_| part.len()));
        assert_filled(&buffer, part);
    }

    pub fn read_many(&mut self) {
        let (view, map, draw) = self.source();
        let keys: Vec<_> = (0..draw.one_of(&[0, 1, 16, 17, 70])).map(|_| draw.key()).collect();
        let values = view.get_many(&keys).unwrap();
        assert_eq!(values.len(), keys.len());
        for (key, value) in keys.iter().zip(&values) {
            let expected = map.get(&key[..]).map(|value| Short(&value[..]));
            assert_eq!(value.as_deref().map(Short), expected, "{:?}", Short(key));
        }

        let (wanted, mut visits) = (draw.rng.usize(1..40), 0);
        let visit = |value: Option<&[u8]>| {
            assert_eq!(value.map(Short), values[visits].as_deref().map(Short));
            visits += 1;
            visits < wanted
        };
        view.get_many_while(&keys, visit).unwrap();
        assert_eq!(visits, wanted.min(keys.len()));
    }

    pub fn estimate(&mut self) {
        let (name, range) = (self.space_name(), self.draw.range());
        let (space, model) = &self.spaces[name];
        let estimate = space.estimate(range.clone()).unwrap();
        let writes: usize = within(&model.writes, &range).map(|(_, count)| count).sum();
        if writes <= EXACT_ESTIMATE_WRITES {
            let sizes = within(&model.map, &range).map(|(key, value)| key.len() + value.len());
            let (keys, bytes) = sizes.fold((0, 0), |(keys, sum), size| (keys + 1, sum + size));
            assert_eq!(estimate, Estimate { keys, bytes: bytes as u64 });
        }
    }

    pub fn scan(&mut self) {
        let (view, map, draw) = self.source();
        let range = draw.range();
        let (iter, entries) = (view.iter(range.clone()).unwrap(), within(map, &range));
        match draw.rng.usize(..4) {
            0 => Expected::check_walk(iter, entries),
            1 => Expected::check_walk(iter.reverse(), entries.rev()),
            2 => Expected::check_walk(iter.keys_only(), entries.map(|(key, _)| (key, ""))),
            _ => {
                let entries = entries.map(|(key, value)| (key.to_vec(), value.to_vec()));
                assert!(iter.into_iter().map(Result::unwrap).eq(entries));
            }
        }
    }

    pub fn pin(&mut self) {
        let (view, map, draw) = self.source();
        let key = draw.key();
        let (pinned, value) = (view.get_pinned(&key).unwrap(), map.get(&key[..]).cloned());
        assert_eq!(pinned.as_deref().map(Short), value.as_deref().map(Short));
        if let Some(pin) = pinned.zip(value) {
            hold(&mut self.draw, &mut self.pins, 12, pin);
        }
    }

    pub fn open_cursor(&mut self) {
        let (view, map, draw) = self.source();
        let cursor = Cursor::new(view, map, draw);
        hold(&mut self.draw, &mut self.cursors, 4, cursor);
    }

    pub fn move_cursor(&mut self) {
        if let Some(cursor) = self.draw.rng.choice(&mut self.cursors) {
            (0..self.draw.rng.usize(1..6)).for_each(|_| cursor.make_move(&mut self.draw));
        }
    }

    pub fn snapshot(&mut self) {
        let snapshot = self.db.snapshot().unwrap();
        self.check_sequence(snapshot.sequence());
        for (space, model) in self.spaces.values() {
            let view = (snapshot.view(space).unwrap(), model.map.clone());
            hold(&mut self.draw, &mut self.views, 6, view);
        }
    }

    /// Drops every reader, so that the files and memory which they held can go.
    pub fn let_go(&mut self) {
        self.check_pins();
        self.pins.clear();
        self.views.clear();
        self.cursors.clear();
    }

    pub fn check_everything(&mut self) {
        assert!(self.db.space_names().unwrap().iter().eq(self.spaces.keys()));
        self.check_sequence(self.db.snapshot().unwrap().sequence());
        for (space, model) in self.spaces.values() {
            let value = |key| model.map.get(key).map(|value| value.to_vec());
            let expected = model.writes.keys().map(|key| (key.to_vec(), value(key)));
            expected.collect::<Expected>().check(space);
            assert_eq!(space.options().unwrap(), model.options());
            for key in model.writes.keys() {
                let expiry = model.deadlines.get(key).copied().map_or(Expiry::Never, at);
                assert_eq!(space.expiry(key).unwrap(), model.get(key).map(|_| expiry));
            }
        }
        for (view, map) in &self.views {
            Expected::check_walk(view.iter(..).unwrap(), map.iter());
        }
        self.check_pins();
    }

    fn check_pins(&self) {
        for (pinned, value) in &self.pins {
            assert_eq!(Short(&pinned[..]), Short(&value[..]));
        }
    }
}

/// Asserts that `buffer` starts with `bytes`, and that the rest of it was left alone.
#[track_caller]
fn assert_filled(buffer: &[u8], bytes: &[u8]) {
    let (start, rest) = buffer.split_at(bytes.len());
    assert_eq!(Short(start), Short(bytes));
    assert!(rest.iter().all(|&byte| byte == 0xAA));
}
