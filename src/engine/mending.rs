//! Mends the index of deadlines, which says nothing that the keys do not say too.
//!
//! The deadlines that a damaged file may have held are logged again from the keys, one run in each
//! step. Only then are its runs dropped, so after a crash the damage is simply met again.

use std::sync::Arc;
use std::time::Duration;

use super::Engine;
use super::expiry::deadline_key;
use crate::clock::NEVER;
use crate::id::{FileId, SpaceId};
use crate::index::{Piece, Run, Shard, Shards};
use crate::key::KeySet;
use crate::log::{Draft, Op, ValueHead};
use crate::manifest::Spaces;
use crate::space::DEADLINES;
use crate::version::Version;
use crate::{Durability, Error, ErrorKind, Result};

const COMMIT_BYTES: usize = 1 << 20;

pub struct Mending {
    file: FileId,
    /// The entries that its runs may have held.
    lost: KeySet,
    /// The runs of keys that are still to be looked through. A key in a delta has its deadline in one.
    sources: Vec<(SpaceId, Run)>,
}

impl Mending {
    /// For the first damaged run that may hold entries from `resume` on, if there is one.
    pub fn plan(version: &Version, resume: &[u8]) -> Option<Self> {
        let runs = || version.spaces[&DEADLINES].shards.runs_with_spans();
        let (damaged, _) = runs().find(|&(run, span)| {
            let audit = || run.audit(span, version.hasher, |_, _| Ok(()));
            span.ends_after(resume) && audit().is_err_and(|error| is_corrupt(&error))
        })?;
        let file = damaged.file().id();
        let lost = runs().filter(|(run, _)| run.file().id() == file).map(|(_, span)| span);
        let sources = version
            .user_spaces()
            .flat_map(|layers| layers.shards.runs().map(|run| (layers.info.id, run.clone())));
        Some(Self { file, lost: KeySet::union(lost), sources: sources.collect() })
    }

    fn drop_runs(&self, mut spaces: Spaces) -> Spaces {
        let without_file = |shard: &Shard| {
            let runs = shard.runs.iter().filter(|run| run.file().id() != self.file);
            Shard { lower: shard.lower.clone(), runs: runs.cloned().collect() }
        };
        spaces.entry(DEADLINES).and_modify(|deadlines| {
            let shards = deadlines.shards.as_slice().iter().map(without_file);
            deadlines.shards = Arc::new(Shards::new(shards.collect()));
        });
        spaces
    }
}

fn is_corrupt(error: &Error) -> bool {
    error.kind() == ErrorKind::Corrupt
}

impl Engine {
    /// Returns whether that was the last step.
    pub(super) fn mending_step(&self, mending: &mut Mending) -> Result<bool> {
        self.check_open()?;
        if let Some((space, run)) = mending.sources.last() {
            self.log_deadlines_of(*space, run, &mending.lost)?;
            mending.sources.pop();
            return Ok(false);
        }
        // This thread has urgent jobs too, so it does not wait for a merge.
        let Some(mut work) = self.index_work.try_lock_for(Duration::from_millis(1)) else {
            return Ok(false);
        };
        self.check_open()?;
        self.sync_log()?;
        self.with_reserve(&mut work, |work| {
            self.install(work, None, |spaces| (mending.drop_runs(spaces), Vec::new()))
        })?;
        Ok(true)
    }

    /// Some of them are stale, which does no harm.
    fn log_deadlines_of(&self, space: SpaceId, run: &Run, lost: &KeySet) -> Result<()> {
        let mut draft = Draft::default();
        let commit = |draft: &mut Draft| {
            self.commit(&draft.to_commit(), [], Durability::Buffered)?;
            draft.clear();
            Ok(())
        };
        run.salvage(|piece| match piece {
            Piece::Entry(key, item, _) if item.deadline != NEVER => {
                let entry = deadline_key(item.deadline, space, key);
                if lost.span_over(&entry).is_some() {
                    draft.push(DEADLINES, Op::Put(&entry, ValueHead::plain(&[], NEVER)), &[]);
                }
                if draft.size_bytes() < COMMIT_BYTES { Ok(()) } else { commit(&mut draft) }
            }
            Piece::Gap(error) if !is_corrupt(&error) => Err(error),
            // A key that cannot be read cannot be expired either.
            _ => Ok(()),
        })?;
        if draft.op_count() == 0 { Ok(()) } else { commit(&mut draft) }
    }
}
