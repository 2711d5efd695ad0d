//! Takes the entries of one rewrite and makes shards of them.

use std::sync::Arc;

use super::{Job, Rewriter};
use crate::checksum::HashedKey;
use crate::index::run::RunWriter;
use crate::index::{Shard, shard};
use crate::space::DEADLINES;
use crate::value::{Item, Value};
use crate::{Result, key};

pub struct Sink<'r, 'a, 'j> {
    rewriter: &'r mut Rewriter<'a>,
    job: Job<'j>,
    shards: Vec<Shard>,
    lower: Arc<[u8]>,
    run: Option<RunWriter>,
    /// What the run in hand will grow by when its loose values are inlined.
    loose_bytes: usize,
    /// At least as many as are still to come.
    entries_left: u64,
    /// One key in this many is looked up in the kept runs, to see what it makes garbage.
    sample_rate: u64,
}

impl<'r, 'a, 'j> Sink<'r, 'a, 'j> {
    pub fn new(rewriter: &'r mut Rewriter<'a>, job: Job<'j>, entries: u64) -> Self {
        // Each sample stands for at most 1/256 of the kept data, so no large value is missed.
        let stats = || job.kept.iter().map(|run| run.stats);
        let data_bytes: u64 = stats().map(|stats| stats.data_bytes).sum();
        let longest = stats().map(|stats| stats.longest_value).max().unwrap_or(0);
        let sample_rate = 1 << (data_bytes / 256 / (longest + 32)).clamp(1, 64).ilog2();
        let (shards, lower) = (Vec::new(), job.lower.clone());
        let (run, loose_bytes, entries_left) = (None, 0, entries);
        Self { rewriter, job, shards, lower, run, loose_bytes, entries_left, sample_rate }
    }

    /// Adds an entry, after doing with its value what the rewriter's `Mover` says.
    #[inline(always)]
    pub fn add_moving(&mut self, key: &[u8], item: Item<&[u8]>, inlines: bool) -> Result<()> {
        if self.rewriter.mover.space == DEADLINES
            && !item.value.is_deleted()
            && (self.rewriter.is_stale)(key)
        {
            return Ok(());
        }
        let mover = &mut self.rewriter.mover;
        let is_loose = !inlines && mover.is_small(item.value);
        match mover.take(item.value, inlines)? {
            None => self.add(key, item, is_loose),
            Some(Value::Inline(bytes)) => {
                self.add(key, Item { value: Value::Inline(&bytes), ..item }, false)
            }
            Some(moved) => self.add(key, Item { value: moved.map(|_| &[][..]), ..item }, false),
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, item: Item<&[u8]>, inlines: bool) {
        self.rewriter.mover.prefetch(item.value, inlines);
    }

    /// Adds an entry. `is_loose` says that its value is small, but is left in the log for now.
    #[inline(always)]
    pub fn add(&mut self, key: &[u8], item: Item<&[u8]>, is_loose: bool) -> Result<()> {
        self.entries_left = self.entries_left.saturating_sub(1);
        let is_oldest = self.job.kept.is_empty();
        if is_oldest && item.value.is_deleted() {
            return Ok(());
        }
        if is_oldest && self.is_ripe() {
            self.cut_before(key)?;
        }

        let key = self.rewriter.hasher.hash(key);
        let garbage_bytes = if is_oldest { 0 } else { self.garbage_bytes(key, item) };
        let block_bytes = self.rewriter.sizes.block_bytes;
        let output = self.rewriter.output()?;
        let run = match &mut self.run {
            Some(run) => run,
            none => none.insert(RunWriter::new(output, block_bytes)?),
        };
        run.stats.garbage_bytes += garbage_bytes;
        if is_loose {
            run.stats.loose_values += 1;
            self.loose_bytes += item.value.len().unwrap_or(0);
        }
        run.add(output, key, item)
    }

    /// Whether the run in hand makes a whole shard, and enough may follow to make another.
    #[inline]
    fn is_ripe(&self) -> bool {
        let (Some(run), Some(output)) = (&self.run, &self.rewriter.output) else { return false };
        let bytes = run.len(output) + self.loose_bytes;
        bytes >= self.job.shard_bytes && self.entries_left >= run.stats.entries / 2
    }

    #[inline]
    fn garbage_bytes(&self, key: HashedKey<'_>, item: Item<&[u8]>) -> u64 {
        let own = if item.value.is_deleted() { key.bytes.len() + 1 } else { 0 };
        if key.hash & (self.sample_rate - 1) != 0 {
            return own as u64;
        }
        // This is an estimate, so damage is left for those who need the entry.
        let hidden = shard::get(self.job.kept, key).ok().flatten();
        let hidden = hidden
            .and_then(|(_, item)| item.value.stored_len())
            .map_or(0, |len| key.bytes.len() + len);
        own as u64 + hidden as u64 * self.sample_rate
    }

    /// Ends the shard, and starts the next at the shortest bound that `key` is not below.
    fn cut_before(&mut self, key: &[u8]) -> Result<()> {
        let last_key = self.run.as_ref().map_or(&[][..], RunWriter::last_key);
        let lower = key[..=key::shared_len(last_key, key)].into();
        self.end_shard()?;
        (self.lower, self.loose_bytes) = (lower, 0);
        Ok(())
    }

    fn end_shard(&mut self) -> Result<()> {
        let run = self.run.take().map(|run| run.finish(self.rewriter.output()?)).transpose()?;
        let runs = run.into_iter().chain(self.job.kept.iter().cloned()).collect();
        self.shards.push(Shard { lower: self.lower.clone(), runs });
        self.rewriter.end_run()
    }

    pub fn finish(mut self) -> Result<Vec<Shard>> {
        self.end_shard()?;
        Ok(self.shards)
    }
}
