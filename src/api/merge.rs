//! Merges: writes that depend on the value before. They are worked out under the commit lock and
//! logged as plain puts, so nothing that reads the database needs to know how.

use crate::clock::Deadline;
use crate::engine::Head;
use crate::space::SpaceInfo;
use crate::{Error, Result, event, limits};

/// How an operand is combined with a key's value.
///
/// The result keeps the key's expiry. An absent key gets the space's default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MergeOp {
    /// Both are 64-bit little-endian integers, and the result is their sum. It wraps, so it serves
    /// signed and unsigned alike. An absent value is zero.
    Add,
    /// Both are unsigned 64-bit little-endian integers, and the result is the greater.
    Max,
    /// The operand's bytes are added to the end. An absent value is empty.
    Append,
    /// The space's [merge operator](crate::Space::set_merge_operator) decides.
    Custom,
}

/// A key's value and deadline, if it is there.
pub(super) type Current = Option<(Vec<u8>, Deadline)>;

/// What `key` holds after every commit so far.
pub(super) fn current(head: &Head, space: &SpaceInfo, key: &[u8]) -> Result<Current> {
    let reader = head.reader(space.id, head.version.clock.now()).ok_or_else(|| space.dropped())?;
    Ok(reader.get(key)?.map(|(value, deadline)| (value.into_owned(), deadline)))
}

fn integer(what: &str, bytes: &[u8]) -> Result<u64> {
    let bytes = bytes.try_into().map_err(|_| {
        Error::invalid(format!("the {what} is {} bytes long, but this merge needs 8", bytes.len()))
    })?;
    Ok(u64::from_le_bytes(bytes))
}

impl MergeOp {
    pub(super) fn check(self, key: &[u8], operand: &[u8]) -> Result<()> {
        limits::check_key(key)?;
        limits::check_value(operand)?;
        if matches!(self, Self::Add | Self::Max) {
            integer("operand", operand).map(drop)
        } else {
            Ok(())
        }
    }

    /// What `key` holds after the merge.
    pub(super) fn apply(
        self,
        (head, space): (&Head, &SpaceInfo),
        key: &[u8],
        current: Current,
        operand: &[u8],
    ) -> Result<(Vec<u8>, Deadline)> {
        let (value, deadline) = current.unzip();
        let integers = |combine: fn(u64, u64) -> u64| {
            let value = value.as_deref().map_or(Ok(0), |value| integer("key's value", value))?;
            Ok(combine(value, integer("operand", operand)?).to_le_bytes().to_vec())
        };
        let merged = match self {
            Self::Add => integers(u64::wrapping_add)?,
            Self::Max => integers(u64::max)?,
            Self::Append => {
                let mut value = value.unwrap_or_default();
                limits::check_value_len(value.len() + operand.len())?;
                value.extend_from_slice(operand);
                value
            }
            Self::Custom => {
                let refusal =
                    |what| Error::invalid(format!("the merge operator of {:?} {what}", space.name));
                let operator = space
                    .merge_operator
                    .lock()
                    .clone()
                    .ok_or_else(|| refusal("has not been set"))?;
                let merged = event::call_back(move || operator(key, value.as_deref(), operand));
                merged
                    .ok_or_else(|| refusal("panicked"))?
                    .ok_or_else(|| refusal("refused the merge"))?
            }
        };
        limits::check_value(&merged)?;
        Ok((
            merged,
            deadline.unwrap_or_else(|| head.version.clock.deadline(space.default_expiry())),
        ))
    }
}
