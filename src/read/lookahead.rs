//! Gives a scan's entries one by one, while the values of the next few are on their way.
//!
//! An entry whose value is at hand is lent from where the scan has it. Only to see past one whose
//! value is in the log are entries copied, into a window.

use super::{Reader, Scan};
use crate::folder::reads_are_cold;
use crate::index::Window;
use crate::key::{self, Direction, Gap};
use crate::value::Value;
use crate::{Error, Result, disk};

/// How many values are on their way from memory, and how many entries are drawn at a time.
const WARM_LEAD: usize = 4;
const WARM_BURST: usize = 16;
/// The same for the disk, where every entry in the window is on its way.
const COLD_LEAD: usize = 8;
const COLD_BURST: usize = 8;

type Entry<'a> = (&'a [u8], Value<&'a [u8]>);

pub struct Lookahead<'a> {
    scan: Scan<'a>,
    /// Whether the entry that the scan is at has been taken, or is in the window.
    is_spent: bool,
    /// Entries that the scan has passed, of which the first `taken` have been. Each is noted with
    /// the bytes to fetch for it.
    window: Window<&'a [u8]>,
    taken: usize,
    /// The window gets a `burst` of entries when it is down to `lead`. The first is of one entry,
    /// so that a seek costs no more.
    lead: usize,
    burst: usize,
    /// What stopped the scan. It is returned after the window, and until the next seek.
    failure: Option<Error>,
}

impl<'a> Lookahead<'a> {
    pub fn new(scan: Scan<'a>) -> Self {
        let (is_spent, window, taken, lead, burst, failure) = Default::default();
        Self { scan, is_spent, window, taken, lead, burst, failure }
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
        (self.is_spent, self.taken, self.burst) = (false, 0, 0);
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

    /// If so, the next entry is [ready](Self::ready).
    #[inline(always)]
    pub fn is_well_ahead(&self) -> bool {
        self.window.len() > self.taken + self.lead
    }

    /// Takes the next entry if it is at hand, as most are. Otherwise it must be made
    /// [ready](Self::ready).
    #[inline(always)]
    pub fn take_quickly(&mut self) -> bool {
        if self.is_well_ahead() {
            self.take();
            return true;
        }
        if self.is_spent && self.window.len() == 0 {
            self.is_spent = self.advance().is_ok_and(|is_inline| is_inline);
            return self.is_spent;
        }
        false
    }

    /// Finds the [upcoming](Self::upcoming) entry, and returns whether there is one.
    #[inline(always)]
    pub fn ready(&mut self, wants_values: bool) -> Result<bool> {
        if self.is_well_ahead() {
            return Ok(true);
        }
        if self.taken == self.window.len() {
            self.window.clear();
            self.taken = 0;
            self.draw()?;
        }
        let Some((_, value)) = self.upcoming() else { return Ok(false) };
        if wants_values && matches!(value, Value::Logged(_)) {
            let (lead, burst) =
                if reads_are_cold() { (COLD_LEAD, COLD_BURST) } else { (WARM_LEAD, WARM_BURST) };
            self.refill(burst);
            // At the scan's end there is nothing to keep ahead with.
            self.lead = if self.is_spent { lead } else { 0 };
        }
        Ok(true)
    }

    /// Once it is [ready](Self::ready), the entry that will be taken next.
    #[inline(always)]
    pub fn upcoming(&self) -> Option<Entry<'_>> {
        let is_in_window = self.taken < self.window.len();
        let (key, item) =
            if is_in_window { self.window.get(self.taken) } else { self.scan.current() }?;
        Some((key, item.value))
    }

    #[inline(always)]
    pub fn take(&mut self) {
        if self.taken < self.window.len() {
            self.taken += 1;
            // Half of each of two values, which is a little faster than all of one.
            let [near, far] = [WARM_LEAD - 2, WARM_LEAD]
                .map(|ahead| self.window.note(self.taken + ahead).unwrap_or_default());
            disk::prefetch(&far[..far.len() / 2]);
            disk::prefetch(&near[near.len() / 2..]);
        } else {
            self.is_spent = true;
        }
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

    /// Draws more entries into the window, and starts loading the first of their values.
    #[inline(never)]
    fn refill(&mut self, burst: usize) {
        self.window.drop_first(std::mem::take(&mut self.taken));
        let (first, reader) = (self.window.len(), self.scan.reader());
        self.burst = if self.burst == 0 { 1 } else { burst };
        while self.window.has_room(first + self.burst) && self.draw().is_ok() {
            let Some((key, item)) = self.scan.current() else { break };
            self.window.push(key, item, reader.locate(&item.value));
            self.is_spent = true;
        }
        // One cache line of each, in a tight loop, so that their pages are looked up together.
        for (position, bytes) in self.window.notes().enumerate().skip(first) {
            let len = if position <= WARM_LEAD { bytes.len() } else { bytes.len().min(1) };
            disk::prefetch(&bytes[..len]);
        }
    }
}
