//! Turns a space's shards into new ones: by adding a delta to them, or by merging their runs.

mod sink;

use std::sync::Arc;

use super::policy::{self, Task};
use super::run::Output;
use super::{Merge, Run, Shard, Shards, Window};
use crate::checksum::{KeyHasher, Salt};
use crate::delta::Delta;
use crate::folder::{FileKind, Files, Folder};
use crate::id::Sequence;
use crate::key::{Direction, Gap, KeyRange, Span};
use crate::log::{self, Place};
use crate::sizes::Sizes;
use crate::value::Value;
use crate::{Error, ErrorKind, Result};
use sink::Sink;

/// How many entries' values are fetched from the log at a time.
const WINDOW_ENTRIES: usize = 64;

/// Writes the runs of one round of work into one new index file.
pub struct Rewriter<'a> {
    folder: &'a Arc<Folder>,
    salt: Salt,
    hasher: KeyHasher,
    sizes: &'a Sizes,
    segments: &'a Files,
    output: Option<Output>,
    /// Damage that was met and worked around.
    damage: Vec<Error>,
}

/// The setting of one rewrite, of one shard or a few neighbours.
#[derive(Clone, Copy)]
struct Job<'a> {
    lower: &'a Arc<[u8]>,
    /// The older runs, which stay as they are.
    kept: &'a [Run],
    /// Keys in the kept runs that a range delete covers, in order.
    doomed: &'a [Vec<u8>],
    incoming: usize,
    shard_bytes: usize,
}

impl<'a> Rewriter<'a> {
    pub fn new(
        folder: &'a Arc<Folder>,
        (salt, hasher): (Salt, KeyHasher),
        sizes: &'a Sizes,
        segments: &'a Files,
    ) -> Self {
        Self { folder, salt, hasher, sizes, segments, output: None, damage: Vec::new() }
    }

    /// Makes the new runs durable and readable. Returns their bytes, and the damage that was met.
    pub fn finish(self) -> Result<(usize, Vec<Error>)> {
        Ok((self.output.map_or(Ok(0), Output::finish)?, self.damage))
    }

    /// The shards with a finished `delta` added.
    ///
    /// Runs hold no range deletes. A shard that one covers is dropped. In a shard that it only
    /// touches, it becomes a few tombstones, or else the shard is rewritten.
    pub fn checkpoint(&mut self, shards: &Shards, delta: &Arc<Delta>) -> Result<Shards> {
        let (lists, erased) = (delta.cursors(Sequence::MAX), delta.erased_ranges());
        let mut merge = Merge::new(std::slice::from_ref(delta), Sequence::MAX);
        let (mut result, shard_bytes) = (Vec::new(), policy::shard_bytes(shards, self.sizes));
        for (position, shard) in shards.as_slice().iter().enumerate() {
            let span = shards.span(position);
            let incoming = lists.iter().map(|list| list.positions(span).len()).sum();
            let erased = overlaps(&erased, span);
            let runs = if erased == [span] { &[] } else { &*shard.runs };
            let doomed = few_keys_in(runs, &erased)?;
            if incoming == 0 && doomed.as_ref().is_some_and(Vec::is_empty) {
                result.push(Shard { lower: shard.lower.clone(), runs: runs.into() });
                continue;
            }

            let mut rewrite = |rewriter: &mut Self, depth| {
                let (merged, kept) = runs.split_at(depth);
                let (lower, doomed) = (&shard.lower, doomed.as_deref().unwrap_or_default());
                let job = Job { lower, kept, doomed, incoming, shard_bytes };
                rewriter.rewrite(&mut merge, &[(merged, span)], job)
            };
            let depth = policy::checkpoint_depth(runs, incoming, self.sizes);
            result.extend(match doomed {
                None => rewrite(self, runs.len())?,
                // Damage in runs that need not be read must not stop the checkpoint.
                Some(_) => match rewrite(self, depth) {
                    Err(error) if error.kind() == ErrorKind::Corrupt => rewrite(self, 0)?,
                    shards => shards?,
                },
            });
        }
        Ok(Shards::new(result))
    }

    /// The shards after `tasks`, which are in order and do not overlap.
    pub fn merge(&mut self, shards: &Shards, tasks: &[Task]) -> Result<Shards> {
        let (old, shard_bytes) = (shards.as_slice(), policy::shard_bytes(shards, self.sizes));
        let (mut result, mut done) = (Vec::new(), 0);
        for task in tasks {
            result.extend_from_slice(&old[done..task.shards.start]);
            done = task.shards.end;
            let split = |position: usize| {
                let runs = &old[position].runs;
                runs.split_at(task.depth.min(runs.len()))
            };
            let inputs =
                task.shards.clone().map(|position| (split(position).0, shards.span(position)));
            let (lower, kept) = (&old[task.shards.start].lower, split(task.shards.start).1);
            let job = Job { lower, kept, doomed: &[], incoming: 0, shard_bytes };
            match self.rewrite(&mut Merge::new(&[], 0), &inputs.collect::<Vec<_>>(), job) {
                Err(error) if error.kind() == ErrorKind::Corrupt => {
                    self.damage.push(error);
                    let damaged = old[task.shards.clone()].iter();
                    result.extend(damaged.map(|shard| mark_damaged(shard, task.depth)));
                }
                merged => result.extend(merged?),
            }
        }
        result.extend_from_slice(&old[done..]);
        Ok(Shards::new(result))
    }

    /// Writes what `merge` yields over each of `inputs` in turn.
    fn rewrite<'m>(
        &mut self,
        merge: &mut Merge<'m>,
        inputs: &[(&'m [Run], Span<'m>)],
        job: Job<'_>,
    ) -> Result<Vec<Shard>> {
        let merged = || inputs.iter().flat_map(|(runs, _)| *runs);
        let entries = job.incoming as u64 + merged().map(|run| run.stats.entries).sum::<u64>();
        // A value that a checkpoint merely adds stays in the log: it would be rewritten soon.
        let is_small = job.kept.is_empty() && job.incoming <= self.sizes.shard_bytes / 1024;
        let inlines = is_small || merged().next().is_some();

        let (segments, inline_bytes) = (self.segments, self.sizes.inline_value_bytes);
        let small = |value: Value<&[u8]>| match value {
            Value::Logged(place) if place.len as usize <= inline_bytes => Some(place),
            _ => None,
        };
        let segment = |place: Place| segments.get(&place.segment).filter(|_| inlines);
        let mut doomed = job.doomed.iter().filter(|_| !job.kept.is_empty()).peekable();
        let (mut window, mut damage) = (Window::new(), None);
        let mut sink = Sink::new(self, job, entries);

        for &(runs, span) in inputs {
            let limit = span.start(Direction::Backward);
            merge.seek(runs, Gap::Before(span.lower), limit, Direction::Forward)?;
            while merge.current().is_some() {
                window.clear();
                while let Some((key, value)) =
                    merge.current().filter(|_| window.has_room(WINDOW_ENTRIES))
                {
                    if let Some(place) = small(value)
                        && let Some(segment) = segment(place)
                    {
                        log::value::prefetch(segment, place);
                    }
                    window.push(key, value);
                    merge.advance()?;
                }
                for (key, value) in window.iter() {
                    while let Some(doomed) = doomed.next_if(|doomed| ***doomed <= *key) {
                        if doomed != key {
                            sink.add(doomed, Value::Deleted, false)?;
                        }
                    }
                    let place = small(value);
                    match place.and_then(|place| Some(log::value::read(segment(place)?, place))) {
                        None => sink.add(key, value, place.is_some() && !inlines)?,
                        Some(Ok(bytes)) => sink.add(key, Value::Inline(&bytes), false)?,
                        // The entry goes on pointing at the damage, for readers to be told of it.
                        Some(Err(error)) if error.kind() == ErrorKind::Corrupt => {
                            damage = Some(error);
                            sink.add(key, value, false)?;
                        }
                        Some(Err(error)) => return Err(error),
                    }
                }
            }
        }
        doomed.try_for_each(|key| sink.add(key, Value::Deleted, false))?;
        let shards = sink.finish();
        self.damage.extend(damage);
        shards
    }

    #[inline]
    fn output(&mut self) -> Result<&mut Output> {
        if self.output.is_none() {
            self.output = Some(Output::new(self.folder.create_file(FileKind::Index, self.salt)?));
        }
        Ok(self.output.as_mut().expect("it was just made"))
    }
}

/// The parts of the disjoint, ordered `ranges` that lie in `span`.
fn overlaps<'a>(ranges: &'a [KeyRange], span: Span<'a>) -> Vec<Span<'a>> {
    let first = ranges.partition_point(|range| !range.span().ends_after(span.lower));
    let parts = ranges[first..].iter().map(|range| range.span().intersect(span));
    parts.take_while(|part| !part.is_empty()).collect()
}

/// The keys that `runs` hold in `spans`, or `None` if they are so many that rewriting the runs is
/// the better way to remove them. Tombstones count: a rewrite of the newest runs drops those that
/// a range delete covers, although they may hide values in the kept runs.
fn few_keys_in(runs: &[Run], spans: &[Span<'_>]) -> Result<Option<Vec<Vec<u8>>>> {
    const BYTES_PER_KEY: usize = 48;
    let mut allowance = runs.iter().map(Run::stored_bytes).sum::<usize>() / 16;
    let (mut keys, mut merge) = (Vec::new(), Merge::new(&[], 0));
    for span in spans {
        let limit = span.start(Direction::Backward);
        merge.seek(runs, Gap::Before(span.lower), limit, Direction::Forward)?;
        while let Some((key, _)) = merge.current() {
            let Some(rest) = allowance.checked_sub(key.len() + BYTES_PER_KEY) else {
                return Ok(None);
            };
            allowance = rest;
            keys.push(key.to_vec());
            merge.advance()?;
        }
    }
    Ok(Some(keys))
}

fn mark_damaged(shard: &Shard, depth: usize) -> Shard {
    let mut runs = shard.runs.to_vec();
    runs.iter_mut().take(depth).for_each(|run| run.is_damaged = true);
    Shard { lower: shard.lower.clone(), runs: runs.into() }
}
