//! What a repair could not save.

use std::collections::BTreeMap;
use std::fmt;

use crate::id::SpaceId;
use crate::key::{self, Span};
use crate::space::CONSUMERS;
use crate::{Error, KeyRange};

/// Past this many lost keys, each space's further ones are reported as one range.
const MAX_LOST_KEYS: usize = 100_000;

/// The outcome of a [`repair`](crate::repair).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repaired {
    /// If there are none, the new database holds exactly what the old one did.
    pub findings: Vec<Finding>,
}

/// Something that a repair could not save.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What it is.
    pub loss: Loss,
    /// Why, in one line.
    pub cause: String,
}

/// How a repaired database may differ from the original.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields speak for themselves")]
pub enum Loss {
    /// The key's value could not be read, so the key is absent.
    Key { space: String, key: Vec<u8> },
    /// Any key in the range may be missing, have an older value, or be back though it was deleted.
    Range { space: String, range: KeyRange },
    /// Commits are missing, so the same holds for any key, and for the spaces themselves.
    Commits,
    /// The consumer is gone, because commits are numbered anew. It must start from a snapshot.
    /// An empty name stands for any consumers whose names could not be read.
    Consumer { name: String },
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.loss {
            Loss::Key { space, key } => {
                write!(f, "lost the key \"{}\" of {space:?}", key.escape_ascii())
            }
            Loss::Range { space, range } => {
                let lower = range.lower.escape_ascii();
                write!(f, "keys of {space:?} may be missing or stale from \"{lower}\" up to ")?;
                match &range.upper {
                    Some(upper) => write!(f, "\"{}\"", upper.escape_ascii()),
                    None => write!(f, "the end"),
                }
            }
            Loss::Commits => write!(f, "any key may be missing or stale"),
            Loss::Consumer { name } if name.is_empty() => write!(f, "may have lost consumers"),
            Loss::Consumer { name } => write!(f, "lost the consumer {name:?}"),
        }?;
        write!(f, ": {}", self.cause)
    }
}

/// The findings so far. A later write to a lost key takes it off the list.
#[derive(Default)]
pub struct Report {
    commits: Vec<String>,
    keys: BTreeMap<SpaceId, BTreeMap<Vec<u8>, Error>>,
    key_count: usize,
    further_keys: BTreeMap<SpaceId, (KeyRange, Error)>,
    ranges: Vec<(SpaceId, KeyRange, Error)>,
}

impl Report {
    pub fn lose_commits(&mut self, cause: String) {
        self.commits.push(cause);
    }

    pub fn doubt(&mut self, space: SpaceId, range: KeyRange, cause: Error) {
        self.ranges.push((space, range, cause));
    }

    pub fn lose_key(&mut self, space: SpaceId, key: &[u8], cause: Error) {
        if self.key_count < MAX_LOST_KEYS {
            let before = self.keys.entry(space).or_default().insert(key.into(), cause);
            self.key_count += usize::from(before.is_none());
            return;
        }
        let (range, _) = self.further_keys.entry(space).or_insert(((key..=key).into(), cause));
        if key < &range.lower[..] {
            range.lower = key.into();
        }
        range.upper = range.upper.take().max(Some(key::successor(key)));
    }

    pub fn note_write(&mut self, space: SpaceId, key: &[u8]) {
        let lost = self.keys.get_mut(&space).and_then(|keys| keys.remove(key));
        self.key_count -= usize::from(lost.is_some());
    }

    pub fn note_range_delete(&mut self, space: SpaceId, span: Span<'_>) {
        let Some(keys) = self.keys.get_mut(&space) else { return };
        let later = keys.range(span.lower.to_vec()..).map(|(key, _)| key.clone());
        let covered: Vec<_> = later.take_while(|key| span.contains(key)).collect();
        covered.iter().for_each(|key| self.note_write(space, key));
    }

    /// Those of spaces that have no `name` any more are left out.
    pub fn into_findings(self, name: impl Fn(SpaceId) -> Option<String>) -> Vec<Finding> {
        let commits = self.commits.into_iter().map(|cause| Finding { loss: Loss::Commits, cause });
        let further = self.further_keys.into_iter().map(|(id, (range, cause))| (id, range, cause));
        let ranges = self.ranges.into_iter().chain(further).filter_map(|(id, range, cause)| {
            let loss = match id {
                CONSUMERS => Loss::Consumer { name: String::new() },
                _ => Loss::Range { space: name(id)?, range },
            };
            Some(Finding { loss, cause: cause.to_string() })
        });
        let keys = self
            .keys
            .into_iter()
            .flat_map(|(id, keys)| keys.into_iter().map(move |lost| (id, lost)));
        let keys = keys.filter_map(|(id, (key, cause))| {
            Some(Finding { loss: Loss::Key { space: name(id)?, key }, cause: cause.to_string() })
        });
        commits.chain(ranges).chain(keys).collect()
    }
}
