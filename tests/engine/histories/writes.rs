//! The calls that write.

use neap::{Batch, ErrorKind, MergeOp, Result};

use super::client::Client;
use super::history::{Call, Change, Fact, Key, Value};
use super::store::{Store, durability, key_bytes, key_range, parse_value, value_bytes};

impl Client<'_> {
    fn change(&mut self) -> Change {
        match self.rng.u8(..20) {
            0 => Change::DeleteRange(self.keys(4)),
            1..4 => Change::Delete(self.key()),
            4..8 => Change::Merge(self.key(), self.value()),
            _ => Change::Put(self.key(), self.value()),
        }
    }

    fn value_or_none(&mut self) -> Option<Value> {
        (self.rng.u8(..4) > 0).then(|| self.value())
    }

    pub fn write_alone(&mut self) -> Option<()> {
        let (store, change) = (self.store, self.change());
        let changes = vec![change.clone()];
        let describe = |&result: &_| Call::Commit { conditions: Vec::new(), changes, result };
        self.record(|| write_alone(store, change), describe).map(drop)
    }

    pub fn commit_batch(&mut self) -> Option<()> {
        let changes = Vec::from_iter((0..self.rng.usize(..7)).map(|_| self.change()));
        let (store, durability) = (self.store, durability(&mut self.rng));
        let mut conditions = Vec::new();
        if self.rng.u8(..4) == 0 {
            let key = self.key();
            conditions.push(Fact::Holds(key, self.get_key(key)?));
        }
        let batch = batch_of(store, &conditions, &changes);
        self.commit(conditions, changes, || store.db.commit_with(&batch?, durability))
    }

    pub fn compare_and_swap(&mut self) -> Option<()> {
        let key = self.key();
        let (space, old, new) = (self.store.space(key), self.get_key(key)?, self.value_or_none());
        let [old_bytes, new_bytes] = [old, new].map(|value| value.map(value_bytes));
        let (conditions, changes) = (vec![Fact::Holds(key, old)], vec![setting(key, new)]);
        let swap =
            || space.compare_and_swap(key_bytes(key), old_bytes.as_deref(), new_bytes.as_deref());
        let describe = |&swapped: &bool| match swapped {
            true => Call::Commit { conditions, changes, result: None },
            false => Call::Conflict(conditions),
        };
        self.record(swap, describe).map(drop)
    }

    /// Reads some keys and writes others, so that a write skew would show.
    pub fn transact(&mut self) -> Option<()> {
        let store = self.store;
        let (event, mut transaction) = self.begin(|| store.db.transaction())?;
        let (mut conditions, mut changes) = (Vec::new(), Vec::new());
        for _ in 0..self.rng.usize(1..4) {
            let key = self.key();
            let get = || Ok(transaction.get(store.space(key), key_bytes(key))?.map(parse_value));
            let fact = Fact::Holds(key, self.begin(get)?.1);
            self.learn(event, [fact]);
            conditions.push(fact);
        }
        for _ in 0..self.rng.usize(..3) {
            let (key, value) = (self.key(), self.value_or_none());
            self.begin(|| match value {
                Some(value) => {
                    transaction.put(store.space(key), key_bytes(key), value_bytes(value))
                }
                None => transaction.delete(store.space(key), key_bytes(key)),
            })?;
            changes.push(setting(key, value));
        }
        let durability = durability(&mut self.rng);
        self.commit(conditions, changes, || transaction.commit_with(durability))
    }

    fn commit(
        &mut self,
        conditions: Vec<Fact>,
        changes: Vec<Change>,
        commit: impl FnOnce() -> Result<u64>,
    ) -> Option<()> {
        let commit = || match commit() {
            Err(error) if error.kind() == ErrorKind::Conflict => Ok(None),
            result => result.map(|sequence| Some(Fact::LastCommit(sequence))),
        };
        let describe = |&result: &Option<Fact>| match result {
            Some(_) => Call::Commit { conditions, changes, result },
            None => Call::Conflict(conditions),
        };
        self.record(commit, describe).map(drop)
    }
}

fn setting(key: Key, value: Option<Value>) -> Change {
    value.map_or(Change::Delete(key), |value| Change::Put(key, value))
}

/// Makes `change` with the call of its own, and gives what that tells of the result.
fn write_alone(store: &Store, change: Change) -> Result<Option<Fact>> {
    match change {
        Change::Put(key, value) => store.space(key).put(key_bytes(key), value_bytes(value))?,
        Change::Delete(key) => store.space(key).delete(key_bytes(key))?,
        Change::DeleteRange(keys) => store.space(keys.start).delete_range(key_range(&keys))?,
        Change::Merge(key, operand) => {
            let new =
                store.space(key).merge(key_bytes(key), MergeOp::Custom, value_bytes(operand))?;
            return Ok(Some(Fact::Holds(key, Some(parse_value(&new)))));
        }
    }
    Ok(None)
}

fn batch_of(store: &Store, conditions: &[Fact], changes: &[Change]) -> Result<Batch> {
    let mut batch = Batch::new();
    for condition in conditions {
        let &Fact::Holds(key, value) = condition else { panic!("a batch can only require values") };
        match value {
            Some(value) => batch.require(store.space(key), key_bytes(key), value_bytes(value))?,
            None => batch.require_absent(store.space(key), key_bytes(key))?,
        }
    }
    for change in changes.iter().cloned() {
        match change {
            Change::Put(key, value) => {
                batch.put(store.space(key), key_bytes(key), value_bytes(value))
            }
            Change::Delete(key) => batch.delete(store.space(key), key_bytes(key)),
            Change::DeleteRange(keys) => {
                batch.delete_range(store.space(keys.start), key_range(&keys))
            }
            Change::Merge(key, operand) => {
                batch.merge(store.space(key), key_bytes(key), MergeOp::Custom, value_bytes(operand))
            }
        }?;
    }
    Ok(batch)
}
