//! Iterators.

use std::borrow::Cow;
use std::fmt;

use super::{Db, View};
use crate::key::{self, Direction, Gap};
use crate::metrics::{Call, Holder, Token};
use crate::read::{Lookahead, Scan};
use crate::value::Value;
use crate::version::{Moment, SharedVersion};
use crate::{KeyRange, Result};

type Entry<'a> = (&'a [u8], &'a [u8]);

self_cell::self_cell!(
    /// A walk, with the version and the range that it borrows.
    struct OwnedWalk {
        owner: (SharedVersion, KeyRange),
        #[covariant]
        dependent: Lookahead,
    }
);

/// Walks a range of one space, as it was at one moment, in either direction.
///
/// Each step returns the key and value that it lands on, borrowed until the next call. A new
/// iterator stands outside the range: [`next`](Self::next) goes to the first entry and
/// [`prev`](Self::prev) to the last. One that has run off an end comes back in at that end.
/// For owned entries, use it in a `for` loop.
pub struct Iter {
    db: Db,
    _token: Token,
    walk: OwnedWalk,
    /// The way that `next` goes.
    onward: Direction,
    keys_only: bool,
    is_of_snapshot: bool,
    /// The way that `walk` is going, if it has been started.
    walking: Option<Direction>,
    stand: Stand,
    /// A value that was read with `pread`.
    copy: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stand {
    Outside,
    /// At the entry that it gave last.
    Inside,
    OffEnd(Direction),
}

impl Iter {
    pub(super) fn new(
        view: &View,
        version: SharedVersion,
        moment: Option<Moment>,
        range: KeyRange,
    ) -> Result<Self> {
        let walk = OwnedWalk::try_new((version, range), |(version, range)| {
            let reader = view.reader(version, moment);
            reader.map(|reader| Lookahead::new(Scan::new(reader, range.span())))
        })?;
        Ok(Self {
            db: view.db.hold(),
            _token: view.db.count_reader(Holder::Iterator),
            walk,
            onward: Direction::Forward,
            keys_only: false,
            is_of_snapshot: moment.is_some(),
            walking: None,
            stand: Stand::Outside,
            copy: Vec::new(),
        })
    }

    /// The database that it belongs to.
    pub fn db(&self) -> &Db {
        &self.db
    }

    /// Swaps the directions of `next` and `prev`, so that `next` goes from the greatest key down.
    pub fn reverse(self) -> Self {
        Self { onward: self.onward.opposite(), ..self }
    }

    /// Gives every value as empty, and reads none from the log.
    pub fn keys_only(self) -> Self {
        Self { keys_only: true, ..self }
    }

    /// Steps to the next entry. If its value is damaged, that is an error, and the step is taken.
    #[inline(always)]
    #[allow(clippy::should_implement_trait, reason = "an `Iterator` cannot lend its items")]
    pub fn next(&mut self) -> Result<Option<Entry<'_>>> {
        self.step(self.onward)
    }

    /// Steps to the entry before.
    pub fn prev(&mut self) -> Result<Option<Entry<'_>>> {
        self.step(self.onward.opposite())
    }

    /// Goes to the least key in the range that is at or after `key`, even in a reversed iterator.
    pub fn seek(&mut self, key: impl AsRef<[u8]>) -> Result<Option<Entry<'_>>> {
        self.jump(key.as_ref(), Direction::Forward)
    }

    /// Goes to the greatest key in the range that is at or before `key`, even in a reversed iterator.
    pub fn seek_back(&mut self, key: impl AsRef<[u8]>) -> Result<Option<Entry<'_>>> {
        self.jump(&key::successor(key.as_ref()), Direction::Backward)
    }

    /// Steps on with `next` for as long as `accept` takes the entries, and returns how many it
    /// took. One that it declines is left for the next call, and so is an error that is not first.
    pub fn next_while(&mut self, accept: impl FnMut(&[u8], &[u8]) -> bool) -> Result<usize> {
        self.next_within(usize::MAX, usize::MAX, accept)
    }

    /// As [`next_while`](Self::next_while). After the first entry it also stops, without reading
    /// the next, where that would make more than `max_count` entries or `max_bytes` of them.
    pub fn next_within(
        &mut self,
        max_count: usize,
        mut max_bytes: usize,
        mut accept: impl FnMut(&[u8], &[u8]) -> bool,
    ) -> Result<usize> {
        self.db.engine().check_open()?;
        let mut count = 0;
        loop {
            if count > 0 && count >= max_count {
                return Ok(count);
            }
            let is_ready = count > 0 && self.walk.borrow_dependent().is_well_ahead();
            match if is_ready { Ok(true) } else { self.ready(self.onward) } {
                Ok(true) => {}
                _ if count > 0 => return Ok(count),
                Ok(false) => return Ok(self.run_off(0)),
                Err(error) => return Err(error),
            }
            let walk = self.walk.borrow_dependent();
            let (key, value) = walk.upcoming().expect("it is ready");
            let len = key.len() + value.len().filter(|_| !self.keys_only).unwrap_or(0);
            if count > 0 && len > max_bytes {
                return Ok(count);
            }
            max_bytes = max_bytes.saturating_sub(len);
            match load(walk, (key, value), self.keys_only, &mut self.copy) {
                Ok((key, value)) if accept(key, value) => self.take(),
                Err(error) if count == 0 => {
                    self.take();
                    return Err(error);
                }
                _ => return Ok(count),
            }
            count += 1;
        }
    }

    #[inline(always)]
    fn step(&mut self, direction: Direction) -> Result<Option<Entry<'_>>> {
        self.db.engine().check_open()?;
        let is_taken = self.walking == Some(direction)
            && self.stand == Stand::Inside
            && self.walk.with_dependent_mut(|_, walk| walk.take_quickly());
        if !is_taken {
            if !self.ready(direction)? {
                return Ok(self.run_off(None));
            }
            self.take();
        }
        let walk = self.walk.borrow_dependent();
        let entry = walk.last_taken().expect("it was just taken");
        load(walk, entry, self.keys_only, &mut self.copy).map(Some)
    }

    fn jump(&mut self, gap: &[u8], direction: Direction) -> Result<Option<Entry<'_>>> {
        self.db.engine().check_open()?;
        self.stand = Stand::Outside;
        self.start(Some(Gap::Before(gap)), direction);
        self.step(direction)
    }

    /// Finds the next entry in `direction`, without taking it. Returns whether there is one.
    #[inline(never)]
    fn ready(&mut self, direction: Direction) -> Result<bool> {
        if self.walking != Some(direction) && !self.turn(direction)? {
            return Ok(false);
        }
        self.walk.with_dependent_mut(
            #[inline(always)]
            |_, walk| {
                let ready = walk.ready(!self.keys_only);
                // Removing dead entries would not help a snapshot.
                if let Some(steps) = walk.take_wasted_steps().filter(|_| !self.is_of_snapshot) {
                    self.db.engine().note_wasted_steps(walk.reader().space(), steps);
                }
                ready
            },
        )
    }

    #[inline(always)]
    fn take(&mut self) {
        self.stand = Stand::Inside;
        self.walk.with_dependent_mut(|_, walk| walk.take());
    }

    /// Has the walk go in `direction` from where the iterator stands, unless that is off that end.
    fn turn(&mut self, direction: Direction) -> Result<bool> {
        match self.stand {
            Stand::Inside => {
                self.walk.with_dependent_mut(|_, walk| walk.turn(direction))?;
                self.walking = Some(direction);
            }
            Stand::OffEnd(end) if end == direction => {
                self.walking = None;
                return Ok(false);
            }
            Stand::OffEnd(_) => self.start(None, direction),
            Stand::Outside => {
                self.walk.borrow_dependent().check()?;
                self.start(None, direction);
            }
        }
        Ok(true)
    }

    fn start(&mut self, gap: Option<Gap<'_>>, direction: Direction) {
        self.walk.with_dependent_mut(|_, walk| {
            walk.reader().space().counters.call(Call::Seek, |_| walk.seek(gap, direction));
        });
        self.walking = Some(direction);
    }

    /// Notes that the walk has ended, and passes `answer` on.
    fn run_off<T>(&mut self, answer: T) -> T {
        if let Some(direction) = self.walking {
            self.stand = Stand::OffEnd(direction);
        }
        answer
    }
}

/// An entry with the bytes of its value, which may have to be kept in `copy`.
#[inline(always)]
fn load<'a>(
    walk: &'a Lookahead<'_>,
    (key, value): (&'a [u8], Value<&'a [u8]>),
    keys_only: bool,
    copy: &'a mut Vec<u8>,
) -> Result<Entry<'a>> {
    let value = match value {
        _ if keys_only => &[],
        Value::Inline(bytes) => bytes,
        value => match walk.reader().load(value.map(Cow::Borrowed))?.unwrap_or_default() {
            Cow::Borrowed(bytes) => bytes,
            Cow::Owned(bytes) => {
                *copy = bytes;
                copy
            }
        },
    };
    Ok((key, value))
}

impl fmt::Debug for Iter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iter").field("range", &self.walk.borrow_owner().1).finish_non_exhaustive()
    }
}

/// The owned entries of an [`Iter`]. It ends after the first error.
#[derive(Debug)]
pub struct Entries(Option<Iter>);

impl IntoIterator for Iter {
    type Item = Result<(Vec<u8>, Vec<u8>)>;
    type IntoIter = Entries;

    fn into_iter(self) -> Entries {
        Entries(Some(self))
    }
}

impl Iterator for Entries {
    type Item = Result<(Vec<u8>, Vec<u8>)>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self
            .0
            .as_mut()?
            .next()
            .map(|entry| entry.map(|(key, value)| (key.to_vec(), value.to_vec())));
        entry.inspect_err(|_| self.0 = None).transpose()
    }
}
