//! Iterators.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use super::{Db, View};
use crate::folder::reads_are_cold;
use crate::index::Window;
use crate::key::{self, Direction, Gap};
use crate::read::{Reader, Scan};
use crate::value::{Item, Value};
use crate::version::{Moment, Version};
use crate::{Error, KeyRange, Result};

/// The most entries that are read ahead. A walk starts with one, so that a seek costs no more.
const MAX_WINDOW_ENTRIES: usize = 32;
/// How many values are on their way from memory at once. From the disk, the whole window is.
const VALUES_IN_FLIGHT: usize = 4;

type Entry<'a> = (&'a [u8], &'a [u8]);

self_cell::self_cell!(
    /// A scan, with the version and the range that it borrows.
    struct OwnedScan {
        owner: (Arc<Version>, KeyRange),
        #[covariant]
        dependent: Scan,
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
    scan: OwnedScan,
    /// The way that `next` goes.
    onward: Direction,
    keys_only: bool,
    is_of_snapshot: bool,
    /// The way that `scan` is going, if it has been started.
    walking: Option<Direction>,
    stand: Stand,
    /// Entries that the scan has passed. The user has had the first `taken`, and the values of the
    /// first `fetched` are on their way.
    window: Window,
    taken: usize,
    fetched: usize,
    /// Whether the scan is still at the window's last entry, so that it reads no further than asked.
    scan_lags: bool,
    /// What stopped the scan. It is returned after the window, and until the next seek.
    failure: Option<Error>,
    /// A value that was read with `pread`.
    copy: Vec<u8>,
}

/// Where the iterator stood before it took anything from the window.
enum Stand {
    Outside,
    At(Vec<u8>),
    OffEnd(Direction),
}

impl Iter {
    pub(super) fn new(
        view: &View,
        version: Arc<Version>,
        moment: Option<Moment>,
        range: KeyRange,
    ) -> Result<Self> {
        let scan = OwnedScan::try_new((version, range), |(version, range)| {
            view.reader(version, moment).map(|reader| Scan::new(reader, range.span()))
        })?;
        Ok(Self {
            db: view.db.clone(),
            scan,
            onward: Direction::Forward,
            keys_only: false,
            is_of_snapshot: moment.is_some(),
            walking: None,
            stand: Stand::Outside,
            window: Window::new(),
            taken: 0,
            fetched: 0,
            scan_lags: false,
            failure: None,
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
        let mut count = 0;
        loop {
            let ready = self.ready(self.onward);
            let len = self.window.get(self.taken).map_or(0, |(key, item)| {
                key.len() + item.value.len().filter(|_| !self.keys_only).unwrap_or(0)
            });
            if count > 0 && (count >= max_count || len > max_bytes) {
                return Ok(count);
            }
            max_bytes = max_bytes.saturating_sub(len);
            let accepted = match ready.clone().and_then(|_| self.peek()) {
                Ok(entry) => entry.is_some_and(|(key, value)| accept(key, value)),
                Err(error) if count == 0 => {
                    self.taken += usize::from(ready.is_ok());
                    return Err(error);
                }
                Err(_) => false,
            };
            if !accepted {
                if count == 0 && matches!(ready, Ok(false)) {
                    self.run_off();
                }
                return Ok(count);
            }
            (self.taken, count) = (self.taken + 1, count + 1);
        }
    }

    #[inline(always)]
    fn step(&mut self, direction: Direction) -> Result<Option<Entry<'_>>> {
        if !self.ready(direction)? {
            self.run_off();
            return Ok(None);
        }
        self.taken += 1;
        self.entry(self.taken - 1)
    }

    fn jump(&mut self, gap: &[u8], direction: Direction) -> Result<Option<Entry<'_>>> {
        self.db.engine().check_open()?;
        self.stand = Stand::Outside;
        self.start(Some(Gap::Before(gap)), direction);
        self.step(direction)
    }

    #[inline]
    fn peek(&mut self) -> Result<Option<Entry<'_>>> {
        self.entry(self.taken)
    }

    #[inline(always)]
    fn entry(&mut self, position: usize) -> Result<Option<Entry<'_>>> {
        if !self.keys_only && self.window.get_inline(position).is_some() {
            return Ok(self.window.get_inline(position));
        }
        let Some((key, Item { value, .. })) = self.window.get(position) else { return Ok(None) };
        if self.keys_only {
            return Ok(Some((key, &[])));
        }
        let reader = self.scan.borrow_dependent().reader();
        if let Value::Logged(_) = value {
            self.fetched = fetch_ahead(reader, &self.window, self.fetched.max(position), position);
        }
        Ok(Some(match reader.load(value.map(Cow::Borrowed))?.unwrap_or_default() {
            Cow::Borrowed(value) => (key, value),
            Cow::Owned(value) => {
                self.copy = value;
                (key, &self.copy)
            }
        }))
    }

    /// Puts the next entry in `direction` in the window. Returns whether there is one.
    #[inline(always)]
    fn ready(&mut self, direction: Direction) -> Result<bool> {
        self.db.engine().check_open()?;
        if self.walking == Some(direction) && self.taken < self.window.len() {
            return Ok(true);
        }
        self.refill(direction)
    }

    fn refill(&mut self, direction: Direction) -> Result<bool> {
        if let Some((key, _)) = self.taken.checked_sub(1).and_then(|last| self.window.get(last)) {
            let mut copy = match std::mem::replace(&mut self.stand, Stand::Outside) {
                Stand::At(buffer) => buffer,
                _ => Vec::new(),
            };
            key.clone_into(&mut copy);
            self.stand = Stand::At(copy);
        }
        if self.walking != Some(direction) {
            let gap = match (&self.stand, direction) {
                (Stand::OffEnd(end), _) if *end == direction => {
                    self.walking = None;
                    self.clear_window();
                    return Ok(false);
                }
                (Stand::At(key), Direction::Forward) => Some(key::successor(key)),
                (Stand::At(key), Direction::Backward) => Some(key.clone()),
                (Stand::Outside, _) if self.failure.is_some() => return self.outcome(),
                _ => None,
            };
            self.start(gap.as_deref().map(Gap::Before), direction);
        }

        // Values that are at hand need no fetching, and so no long lead.
        let limit = match self.window.get_inline(0) {
            Some(_) => (self.window.len() + 3).min(MAX_WINDOW_ENTRIES / 2),
            None => (4 * self.window.len()).clamp(1, MAX_WINDOW_ENTRIES),
        };
        self.clear_window();
        if self.failure.is_none() {
            let (window, lags) = (&mut self.window, &mut self.scan_lags);
            self.failure =
                self.scan.with_dependent_mut(|_, scan| fill(window, limit, scan, lags)).err();
        }
        self.note_wasted_steps();
        self.outcome()
    }

    /// Has dead entries removed if they are slowing scans down. That would not help a snapshot.
    fn note_wasted_steps(&mut self) {
        const NOTABLE_STEPS: u64 = 64;
        let (steps, reader) =
            self.scan.with_dependent_mut(|_, scan| (scan.take_wasted_steps(), scan.reader()));
        if steps >= NOTABLE_STEPS && !self.is_of_snapshot {
            self.db.engine().note_wasted_steps(reader.space(), steps);
        }
    }

    fn outcome(&self) -> Result<bool> {
        match &self.failure {
            Some(failure) if self.window.len() == 0 => Err(failure.clone()),
            _ => Ok(self.window.len() > 0),
        }
    }

    fn start(&mut self, gap: Option<Gap<'_>>, direction: Direction) {
        self.failure = self.scan.with_dependent_mut(|_, scan| scan.seek(gap, direction)).err();
        (self.walking, self.scan_lags) = (Some(direction), false);
        self.clear_window();
    }

    fn clear_window(&mut self) {
        self.window.clear();
        (self.taken, self.fetched) = (0, 0);
    }

    fn run_off(&mut self) {
        if let Some(direction) = self.walking {
            self.stand = Stand::OffEnd(direction);
        }
    }
}

#[inline]
fn fill(window: &mut Window, limit: usize, scan: &mut Scan<'_>, lags: &mut bool) -> Result<()> {
    if !std::mem::replace(lags, true) {
        let Some((key, item)) = scan.current() else { return Ok(()) };
        window.push(key, item);
    }
    if !window.has_room(limit) {
        return Ok(());
    }
    scan.advance_while(
        #[inline(always)]
        |key, item| {
            window.push(key, item);
            window.has_room(limit)
        },
    )
}

/// Starts loading the values from `fetched` on that are close enough to `position`, and returns
/// the first that is not.
#[inline]
fn fetch_ahead(reader: Reader<'_>, window: &Window, fetched: usize, position: usize) -> usize {
    let end = if reads_are_cold() { window.len() } else { position + VALUES_IN_FLIGHT };
    (fetched..end)
        .map_while(|ahead| window.get(ahead))
        .for_each(|(_, item)| reader.prefetch(&item.value));
    end.max(fetched)
}

impl fmt::Debug for Iter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iter").field("range", &self.scan.borrow_owner().1).finish_non_exhaustive()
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
