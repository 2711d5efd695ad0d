//! Turns a batch into a commit: deadlines are fixed, values compressed, merges worked out and
//! conditions checked. Only the last two need the commit lock.

use std::collections::BTreeMap;
use std::ops::Bound::{Excluded, Included, Unbounded};

use super::{Batch, Change, Condition, Special};
use crate::api::merge::{self, Current};
use crate::engine::{Engine, Head};
use crate::id::{Sequence, SpaceId};
use crate::key::Span;
use crate::log::{Draft, Mark, Op};
use crate::space::SpaceInfo;
use crate::{Durability, Error, ErrorKind, Expiry, Result, limits};

/// A key that the batch merges into.
struct Merged {
    /// The position of its last merge. The results of earlier ones are never logged.
    last_merge: usize,
    /// What it holds so far, once the batch has touched it.
    state: Option<Current>,
}

type MergedKeys<'a> = BTreeMap<(SpaceId, &'a [u8]), Merged>;

impl Batch {
    pub(in crate::api) fn commit(
        &self,
        engine: &Engine,
        durability: Durability,
    ) -> Result<Sequence> {
        let targets = self.spaces.values().map(|(space, _)| &**space.info);
        let has_merges =
            self.specials.iter().any(|(_, special)| matches!(special, Special::Merge(_)));
        if has_merges || !self.conditions.is_empty() {
            let conditions =
                self.conditions.iter().map(|condition| (condition.space, &condition.key[..]));
            engine.warm(conditions.chain(self.merged_keys().into_keys()))?;
            return engine.commit_computed(targets, durability, |head, draft| {
                self.conditions.iter().try_for_each(|condition| self.check(head, condition))?;
                self.rewrite(engine, Some(head), draft)
            });
        }

        let mut rewritten = Draft::default();
        let draft = if self.rewrite_from() == self.draft.mark() {
            &self.draft
        } else {
            self.rewrite(engine, None, &mut rewritten)?;
            &rewritten
        };
        let commit = draft.to_commit();
        engine.peek(|version| version.prefetch_writes(commit.table()));
        engine.commit(&commit, targets, durability)
    }

    fn check(&self, head: &Head, condition: &Condition) -> Result<()> {
        let space = &self.spaces[&condition.space].0.info;
        let reader =
            head.reader(space.id, head.version.clock.now()).ok_or_else(|| space.dropped())?;
        let (found, wanted) = (reader.find(&condition.key)?.value, condition.value.as_deref());
        if found.len() == wanted.map(<[u8]>::len) && reader.load(found)?.as_deref() == wanted {
            return Ok(());
        }
        let message = format!("a key in the space {:?} is not as the commit requires", space.name);
        Err(Error::new(ErrorKind::Conflict, message))
    }

    /// The changes before this are logged as they were drafted.
    fn rewrite_from(&self) -> Mark {
        let is_plain =
            |space: &SpaceInfo| !space.compresses() && space.default_expiry() == Expiry::Never;
        let others = self.spaces.values().filter(|(space, _)| !is_plain(&space.info));
        others
            .map(|(_, first_use)| *first_use)
            .chain(self.plain_until)
            .min()
            .unwrap_or(self.draft.mark())
    }

    fn merged_keys(&self) -> MergedKeys<'_> {
        let start = self.plain_until.unwrap_or(self.draft.mark());
        let changes = (start.op_count..).zip(self.changes_from(start));
        let merges = changes.filter_map(|(last_merge, (space, change))| match change {
            Change::Merge { key, .. } => {
                Some(((space.info.id, key), Merged { last_merge, state: None }))
            }
            _ => None,
        });
        // Of equal keys, the last is kept.
        merges.collect()
    }

    /// Drafts the changes as they are logged. Merges need the `head`.
    fn rewrite(&self, engine: &Engine, head: Option<&Head>, draft: &mut Draft) -> Result<()> {
        let (mut merged, mut size) = (self.merged_keys(), self.size_bytes);
        let start = self.rewrite_from();
        draft.copy_until(&self.draft, start);
        for (position, (space, change)) in (start.op_count..).zip(self.changes_from(start)) {
            let (space, id) = (&**space.info, space.info.id);
            let mut put = |key, value: &[u8], expiry| {
                let deadline = engine.clock.deadline(expiry);
                if let Some(merged) = merged.get_mut(&(id, key)) {
                    merged.state = Some(Some((value.to_vec(), deadline)));
                }
                space.encode_put(key, value, deadline, |op, bytes| draft.push(id, op, bytes));
            };
            match change {
                Change::Put { key, value } => put(key, value, space.default_expiry()),
                Change::PutExpiring { key, value, expiry } => put(key, value, expiry),
                Change::Delete { key } => {
                    merged.entry((id, key)).and_modify(|merged| merged.state = Some(None));
                    draft.push(id, Op::Delete(key), &[]);
                }
                Change::DeleteRange { lower, upper } => {
                    let end = upper.map_or(Unbounded, |upper| Excluded((id, upper)));
                    let covered = merged
                        .range_mut((Included((id, lower)), end))
                        .take_while(|((own, _), _)| *own == id);
                    covered.for_each(|(_, merged)| merged.state = Some(None));
                    draft.push(id, Op::DeleteRange(Span { lower, upper }), &[]);
                }
                Change::Merge { key, op, operand } => {
                    let head = head.expect("a batch with merges is drafted under the lock");
                    let merged = merged.get_mut(&(id, key)).expect("every merged key is listed");
                    let current =
                        merged.state.take().map_or_else(|| merge::current(head, space, key), Ok)?;
                    // The batch itself may have put a value that has expired already.
                    let current =
                        current.filter(|(_, deadline)| !engine.clock.has_passed(*deadline, None));
                    let (value, deadline) = op.apply((head, space), key, current, operand)?;
                    if position == merged.last_merge {
                        size = size - operand.len() + value.len();
                        limits::check_batch_size(size)?;
                        space.encode_put(key, &value, deadline, |op, bytes| {
                            draft.push(id, op, bytes)
                        });
                    } else {
                        merged.state = Some(Some((value, deadline)));
                    }
                }
            }
        }
        Ok(())
    }
}
