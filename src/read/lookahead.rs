//! Gives a scan's entries one by one, while the values of the next few are on their way.
//!
//! An entry whose value is at hand is lent from where the scan has it. Only to see past one whose
//! value is in the log are entries copied, into a window.

use super::{Reader, Scan};
use crate::folder::reads_are_cold;
use crate::index::Window;
use crate::key::{self, Direction, Gap};
use crate::value::Value;
use crate::{Error, Result};

/// How many values are on their way at once, from memory and from the disk.
const WARM_LEAD: usize = 6;
const COLD_LEAD: usize = 24;
/// How many entries that have been taken may stay in the window.
const MAX_TAKEN: usize = 10;

type Entry<'a> = (&'a [u8], Value<&'a [u8]>);

pub struct Lookahead<'a> {
    scan: Scan<'a>,
    /// Whether the entry that the scan is at has been taken, or is in the window.
    is_spent: bool,
    /// Entries that the scan has passed, of which the first `taken` have been.
    window: Window,
    taken: usize,
    /// How many entries the window should have in hand. It grows, so that a seek costs no more.
    lead: usize,
    /// What stopped the scan. It is returned after the window, and until the next seek.
    failure: Option<Error>,
}

impl<'a> Lookahead<'a> {
    pub fn new(scan: Scan<'a>) -> Self {
        let (is_spent, window, taken, lead, failure) = Default::default();
        Self { scan, is_spent, window, taken, lead, failure }
    }

    #[inline]
    pub fn reader(&self) -> Reader<'a> {
        self.scan.reader()
    }

    /// See [`Scan::take_wasted_steps`].
    #[inline]
    pub fn take_wasted_steps(&mut self) -> Option<u64> {
        self.scan.take_wasted_steps()
    }

    /// The error that stopped the scan, if one has.
    #[inline]
    pub fn check(&self) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// See [`Scan::seek`].
    pub fn seek(&mut self, gap: Option<Gap<'_>>, direction: Direction) {
        self.failure = self.scan.seek(gap, direction).err();
        self.window.clear();
        (self.is_spent, self.taken, self.lead) = (false, 0, 0);
    }

    /// Goes on from the entry that was taken last, in the `direction` that it has not been going.
    pub fn turn(&mut self, direction: Direction) -> Result<()> {
        let last = self.last_taken();
        if last.is_none() && self.window.len() == 0 {
            self.check()?;
        }
        // If that entry is no longer at hand, the scan starts at the next and steps over it.
        let is_spent = last.is_none();
        let gap = last.or_else(|| self.upcoming()).map(|(key, _)| match direction {
            Direction::Forward => key::successor(key),
            Direction::Backward => key.to_vec(),
        });
        self.seek(gap.as_deref().map(Gap::Before), direction);
        self.is_spent = is_spent && self.failure.is_none();
        Ok(())
    }

    /// The quick way to take the next entry, if that and the last are both lent by the scan.
    /// Returns false if it must be made [ready](Self::ready) instead.
    #[inline(always)]
    pub fn take_plain(&mut self) -> bool {
        if self.is_spent && self.window.len() == 0 {
            self.is_spent = self.advance().is_ok_and(|is_plain| is_plain);
            return self.is_spent;
        }
        false
    }

    /// Finds the [upcoming](Self::upcoming) entry, and returns whether there is one.
    #[inline(always)]
    pub fn ready(&mut self, wants_values: bool) -> Result<bool> {
        if self.taken == self.window.len() {
            self.window.clear();
            self.taken = 0;
            self.draw()?;
        }
        let Some((_, value)) = self.upcoming() else { return Ok(false) };
        if wants_values && matches!(value, Value::Logged(_)) {
            self.read_ahead();
        }
        Ok(true)
    }

    /// Once it is [ready](Self::ready), the entry that will be taken next.
    #[inline(always)]
    pub fn upcoming(&self) -> Option<Entry<'_>> {
        let entry = self.window.get(self.taken).or_else(|| self.scan.current());
        entry.map(|(key, item)| (key, item.value))
    }

    #[inline(always)]
    pub fn take(&mut self) {
        if self.taken < self.window.len() { self.taken += 1 } else { self.is_spent = true }
    }

    /// The entry that was taken last. It is at hand at least until the next is made ready.
    #[inline(always)]
    pub fn last_taken(&self) -> Option<Entry<'_>> {
        let entry = match self.taken.checked_sub(1) {
            Some(last) => self.window.get(last),
            None if self.is_spent && self.window.len() == 0 => self.scan.current(),
            None => None,
        };
        entry.map(|(key, item)| (key, item.value))
    }

    /// Brings the scan to an entry that is not spent, or to its end.
    #[inline(always)]
    fn draw(&mut self) -> Result<()> {
        self.check()?;
        if std::mem::take(&mut self.is_spent) {
            self.advance()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn advance(&mut self) -> Result<bool> {
        self.scan.advance().inspect_err(|error| self.failure = Some(error.clone()))
    }

    #[inline(never)]
    fn read_ahead(&mut self) {
        if self.taken >= MAX_TAKEN || !self.window.has_room(usize::MAX) {
            self.window.drop_first(std::mem::take(&mut self.taken));
        }
        let most = if reads_are_cold() { COLD_LEAD } else { WARM_LEAD };
        self.lead = (4 * self.lead).clamp(1, most);
        while self.window.has_room(self.taken + self.lead) && self.draw().is_ok() {
            let Some((key, item)) = self.scan.current() else { return };
            self.scan.reader().prefetch(&item.value);
            self.window.push(key, item);
            self.is_spent = true;
        }
    }
}
