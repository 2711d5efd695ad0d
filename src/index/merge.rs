//! Walks deltas and the runs of one shard together, as one ordered set of keys.
//!
//! Scans and rewrites both read through this, so they cannot disagree about which write wins.

use std::cmp::Ordering;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Run, RunCursor};
use crate::Result;
use crate::delta::{Delta, DeltaCursor, Erasure};
use crate::id::Sequence;
use crate::key::{self, Direction, Gap};
use crate::value::Item;

enum Source<'a> {
    /// With the position of its delta.
    Delta(DeltaCursor<'a>, usize),
    Run(RunCursor<'a>),
}

impl Source<'_> {
    #[inline]
    fn key(&self) -> &[u8] {
        match self {
            Self::Delta(cursor, _) => cursor.key(),
            Self::Run(cursor) => cursor.key(),
        }
    }

    #[inline(always)]
    fn item(&self) -> Item<&[u8]> {
        match self {
            Self::Delta(cursor, _) => cursor.item(),
            Self::Run(cursor) => cursor.item(),
        }
    }

    fn seek(&mut self, gap: Gap<'_>, direction: Direction) -> Result<bool> {
        match self {
            Self::Delta(cursor, _) => Ok(cursor.seek(gap, direction)),
            Self::Run(cursor) => cursor.seek(gap, direction),
        }
    }

    #[inline(always)]
    fn step(&mut self, direction: Direction) -> Result<bool> {
        match self {
            Self::Delta(cursor, _) => Ok(cursor.step(direction)),
            Self::Run(cursor) => cursor.step(direction),
        }
    }
}

/// Yields the newest entry for each key, tombstones included, unless a range delete hides it.
pub struct Merge<'a> {
    /// Newest first, like `sources`.
    deltas: &'a [Arc<Delta>],
    horizon: Sequence,
    has_erasures: bool,
    sources: Vec<Source<'a>>,
    /// The sources that have an entry, from the one whose turn comes last.
    queue: SmallVec<Turn, 8>,
    direction: Direction,
    limit: Gap<'a>,
    /// What the keys from the start to the limit all start with. Heads are taken after it.
    prefix: &'a [u8],
    limit_head: u64,
    /// Most keys come from one run, many in a row. While they do, it is walked without the queue.
    streak: Option<Streak>,
    /// It adds one for each entry that it steps over because a range delete hides it.
    pub wasted_steps: u64,
}

#[derive(Clone, Copy)]
struct Turn {
    /// The head of the source's key, which settles most comparisons.
    head: u64,
    source: usize,
}

/// The source whose turn it is, and how many bytes of its key it takes to put that before the
/// next one in line, or the limit. While its keys start with those, they keep their place.
#[derive(Clone, Copy)]
struct Streak {
    source: usize,
    deciding_len: usize,
}

impl<'a> Merge<'a> {
    pub fn new(deltas: &'a [Arc<Delta>], horizon: Sequence) -> Self {
        let mut sources = Vec::new();
        for (position, delta) in deltas.iter().enumerate() {
            delta.visit_cursors(horizon, |cursor| sources.push(Source::Delta(cursor, position)));
        }
        let has_erasures = deltas.iter().any(|delta| delta.has_erasures());
        let (queue, direction, limit) = (SmallVec::new(), Direction::Forward, Gap::End);
        Self {
            deltas,
            horizon,
            has_erasures,
            sources,
            queue,
            direction,
            limit,
            prefix: &[],
            limit_head: 0,
            streak: None,
            wasted_steps: 0,
        }
    }

    /// Starts a walk over the deltas and `runs`, from the gap `from` to the gap `limit`.
    pub fn seek(
        &mut self,
        runs: &'a [Run],
        from: Gap<'_>,
        limit: Gap<'a>,
        direction: Direction,
    ) -> Result<()> {
        (self.direction, self.limit) = (direction, limit);
        (self.prefix, self.limit_head) = match (from, limit) {
            (_, Gap::End) => (&[][..], u64::MAX),
            (Gap::End, Gap::Before(limit)) => (&[][..], key::head(limit)),
            (Gap::Before(from), Gap::Before(limit)) => {
                let (prefix, rest) = limit.split_at(key::shared_len(from, limit));
                (prefix, key::head(rest))
            }
        };
        self.queue.clear();
        self.streak = None;
        self.sources.retain(|source| matches!(source, Source::Delta(..)));
        self.sources.reserve_exact(runs.len());
        self.sources.extend(runs.iter().map(|run| Source::Run(RunCursor::new(run))));
        for source in 0..self.sources.len() {
            if self.sources[source].seek(from, direction)? {
                self.enqueue(source);
            }
        }
        self.settle()
    }

    /// The entry that the walk is at, or `None` at its end.
    #[inline(always)]
    pub fn current(&self) -> Option<(&[u8], Item<&[u8]>)> {
        let source = self.streak.map(|streak| streak.source);
        let source = &self.sources[source.or_else(|| Some(self.queue.last()?.source))?];
        Some((source.key(), source.item()))
    }

    /// Moves to the next entry. During a streak it returns the outline of that.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<Option<Item<()>>> {
        let Some(Streak { source, deciding_len }) = self.streak else {
            return self.advance_in_turn().map(|()| None);
        };
        let Source::Run(cursor) = &mut self.sources[source] else { unreachable!() };
        let found = cursor.step(self.direction)?;
        if found && cursor.shared_len() >= deciding_len {
            return Ok(Some(cursor.outline()));
        }
        self.end_streak(source, found).map(|()| None)
    }

    #[inline(never)]
    fn end_streak(&mut self, source: usize, has_entry: bool) -> Result<()> {
        self.queue.pop();
        if has_entry {
            self.enqueue(source);
        }
        self.settle()
    }

    #[inline(never)]
    fn advance_in_turn(&mut self) -> Result<()> {
        self.pass_key()?;
        self.settle()
    }

    /// Moves on to an entry that no range delete hides, and sees whether a streak starts there.
    #[inline(always)]
    fn settle(&mut self) -> Result<()> {
        if self.has_erasures {
            return self.skip_erased();
        }
        self.streak = self.queue.last().and_then(|&Turn { source, .. }| {
            let Source::Run(cursor) = &self.sources[source] else { return None };
            let (key, bound) = match (&self.queue[..], self.limit) {
                ([.., rival, _], _) => (cursor.key(), self.sources[rival.source].key()),
                (_, Gap::Before(limit)) => (cursor.key(), limit),
                (_, Gap::End) => return Some(Streak { source, deciding_len: 0 }),
            };
            let shared = key::shared_len(key, bound);
            let is_equal = shared == key.len() && shared == bound.len();
            (!is_equal).then_some(Streak { source, deciding_len: shared + 1 })
        });
        Ok(())
    }

    /// Moves every source past the current key.
    #[inline(always)]
    fn pass_key(&mut self) -> Result<()> {
        let Some(winner) = self.queue.pop() else { return Ok(()) };
        while let Some(&older) = self.queue.last().filter(|&&next| self.order(next, winner).is_eq())
        {
            self.queue.pop();
            self.step(older.source)?;
        }
        self.step(winner.source)
    }

    #[inline(always)]
    fn step(&mut self, source: usize) -> Result<()> {
        if self.sources[source].step(self.direction)? {
            self.enqueue(source);
        }
        Ok(())
    }

    /// How two sources' keys are ordered along the walk.
    #[inline(always)]
    fn order(&self, a: Turn, b: Turn) -> Ordering {
        let key = |turn: Turn| self.sources[turn.source].key();
        let order = a.head.cmp(&b.head).then_with(|| key(a).cmp(key(b)));
        if self.direction == Direction::Forward { order } else { order.reverse() }
    }

    #[inline(always)]
    fn enqueue(&mut self, source: usize) {
        let key = self.sources[source].key();
        let turn = Turn { head: key::head_after(self.prefix, key), source };
        let is_short_of_limit = match self.direction {
            Direction::Forward => turn.head < self.limit_head,
            Direction::Backward => turn.head > self.limit_head,
        };
        if !is_short_of_limit && self.direction.has_passed(key, self.limit) {
            return;
        }
        let comes_first =
            |other: Turn| self.order(other, turn).then(other.source.cmp(&source)).is_lt();
        match self.queue.iter().rev().take_while(|&&other| comes_first(other)).count() {
            0 => self.queue.push(turn),
            ahead => self.queue.insert(self.queue.len() - ahead, turn),
        }
    }

    fn skip_erased(&mut self) -> Result<()> {
        while let Some((position, erasure)) = self.erasure_over_current() {
            self.pass_key()?;
            self.wasted_steps += 1;
            // Older sources hold nothing visible in the range, so they jump over it.
            let span = erasure.range.span();
            for turn in std::mem::take(&mut self.queue) {
                let source = &mut self.sources[turn.source];
                let is_older = match source {
                    Source::Delta(cursor, own) if *own == position => {
                        cursor.newest_age < erasure.age
                    }
                    Source::Delta(_, own) => *own > position,
                    Source::Run(_) => true,
                };
                let jumps = is_older && span.contains(source.key());
                if !jumps || source.seek(span.start(self.direction.opposite()), self.direction)? {
                    self.enqueue(turn.source);
                }
            }
        }
        Ok(())
    }

    /// A range delete that hides the current entry, with the position of its delta.
    fn erasure_over_current(&self) -> Option<(usize, Arc<Erasure>)> {
        let source = &self.sources[self.queue.last()?.source];
        let (own, age) = match source {
            Source::Delta(cursor, position) => (*position, cursor.age()),
            Source::Run(_) => (self.deltas.len(), 0),
        };
        let deltas = self.deltas.iter().enumerate().take(own + 1);
        deltas.filter(|(_, delta)| delta.has_erasures()).find_map(|(position, delta)| {
            let erasure = delta.erasure_over(source.key(), self.horizon)?;
            (position < own || age < erasure.age).then_some((position, erasure))
        })
    }
}
