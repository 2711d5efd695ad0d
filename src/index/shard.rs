//! A space's index: shards that between them cover every key.

use std::sync::Arc;

use super::Run;
use crate::Result;
use crate::checksum::HashedKey;
use crate::key::{self, Direction, Gap, Span};
use crate::log::Place;
use crate::value::ReadItem;

/// The keys from `lower` up to the next shard's. Its runs hold no others.
#[derive(Clone, Default)]
pub struct Shard {
    pub lower: Arc<[u8]>,
    /// Newest first.
    pub runs: Arc<[Run]>,
}

impl Shard {
    pub fn stored_bytes(&self) -> usize {
        self.runs.iter().map(Run::stored_bytes).sum()
    }
}

/// What the newest of `runs` that knows `key` says of it, and which run that is.
/// For `early`, see [`Run::get`].
#[inline(always)]
pub fn get_early<'a>(
    runs: &'a [Run],
    key: HashedKey<'_>,
    early: Option<impl Fn(Place) + Copy>,
) -> Result<Option<(usize, ReadItem<'a>)>> {
    for (position, run) in runs.iter().enumerate() {
        if let Some(item) = run.get(key, early)? {
            return Ok(Some((position, item)));
        }
    }
    Ok(None)
}

/// As [`get_early`], for a caller that will not read the value.
pub fn get<'a>(runs: &'a [Run], key: HashedKey<'_>) -> Result<Option<(usize, ReadItem<'a>)>> {
    get_early(runs, key, None::<fn(Place)>)
}

pub struct Shards {
    /// In order, from one whose lower bound is empty.
    shards: Vec<Shard>,
    /// What the other lower bounds start with, and the head of each after that.
    prefix: Vec<u8>,
    heads: Vec<u64>,
}

impl Default for Shards {
    fn default() -> Self {
        Self::new(Vec::new())
    }
}

impl Shards {
    /// Takes shards in order. An empty one gives its keys to a neighbour.
    pub fn new(mut shards: Vec<Shard>) -> Self {
        shards.retain(|shard| !shard.runs.is_empty());
        match shards.first_mut() {
            Some(first) => first.lower = Arc::default(),
            None => shards.push(Shard::default()),
        }
        let prefix = match &shards[1..] {
            [first, .., last] => first.lower[..key::shared_len(&first.lower, &last.lower)].to_vec(),
            _ => Vec::new(),
        };
        let heads =
            shards[1..].iter().map(|shard| key::head_after(&prefix, &shard.lower)).collect();
        Self { shards, prefix, heads }
    }

    #[inline]
    pub fn as_slice(&self) -> &[Shard] {
        &self.shards
    }

    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.shards.iter().flat_map(|shard| shard.runs.iter())
    }

    /// Each run, with the keys of its shard.
    pub fn runs_with_spans(&self) -> impl Iterator<Item = (&Run, Span<'_>)> {
        self.shards.iter().enumerate().flat_map(move |(position, shard)| {
            shard.runs.iter().map(move |run| (run, self.span(position)))
        })
    }

    /// How many entries its runs have, live or not.
    pub fn entries(&self) -> u64 {
        self.runs().map(|run| run.stats.entries).sum()
    }

    /// The position of the shard that `key` belongs to.
    #[inline]
    pub fn position(&self, key: &[u8]) -> usize {
        let head = key::head_after(&self.prefix, key);
        key::count_up_to(&self.heads, head, |bound| *self.shards[bound + 1].lower <= *key)
    }

    /// The position of the first shard that a walk from `gap` in `direction` enters.
    pub fn position_past(&self, gap: Gap<'_>, direction: Direction) -> usize {
        let Gap::Before(key) = gap else { return self.shards.len() - 1 };
        let position = self.position(key);
        let leaves = direction == Direction::Backward && *self.shards[position].lower == *key;
        position.saturating_sub(leaves.into())
    }

    #[inline]
    pub fn runs_for(&self, key: &[u8]) -> &[Run] {
        &self.shards[self.position(key)].runs
    }

    /// The keys of the shard at `position`.
    pub fn span(&self, position: usize) -> Span<'_> {
        let upper = self.shards.get(position + 1).map(|next| &*next.lower);
        Span { lower: &self.shards[position].lower, upper }
    }
}
