//! What the change feed gives.

use crate::log::Op;
use crate::{Expiry, SpaceOptions};

/// One change, borrowed for the length of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FeedEntry<'a> {
    /// The number of its commit. Numbers rise, but the engine's own commits leave gaps.
    pub sequence: u64,
    /// The name of its space.
    pub space: &'a str,
    /// What happened.
    pub change: FeedChange<'a>,
    /// Whether it is the last change of its commit.
    pub ends_commit: bool,
}

/// What a commit did to a space.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the arguments of the calls")]
pub enum FeedChange<'a> {
    /// A key was set. A merge shows as its result. The expiry is `Never` or `At`.
    Put { key: &'a [u8], value: &'a [u8], expiry: Expiry },
    /// A key was deleted, by a user or a filter, whether or not it was there.
    Delete { key: &'a [u8] },
    /// A range was deleted.
    DeleteRange { lower: &'a [u8], upper: Option<&'a [u8]> },
    /// A key was removed because its deadline had passed. This was its value.
    Expired { key: &'a [u8], value: &'a [u8], expiry: Expiry },
    /// The space was created, or its stored options changed. These are all of them.
    SpaceDefined { options: SpaceOptions },
    /// The space was dropped.
    SpaceDropped,
}

impl<'a> FeedChange<'a> {
    pub(super) fn new(op: Op<'a>, value: &'a [u8]) -> Self {
        match op {
            Op::Put(key, head) => {
                Self::Put { key, value, expiry: Expiry::from_deadline(head.deadline) }
            }
            Op::Delete(key) => Self::Delete { key },
            Op::DeleteRange(span) => Self::DeleteRange { lower: span.lower, upper: span.upper },
            Op::Expire(key, head) => {
                Self::Expired { key, value, expiry: Expiry::from_deadline(head.deadline) }
            }
            Op::DefineSpace(_, settings) => {
                Self::SpaceDefined { options: SpaceOptions::from_settings(settings) }
            }
            Op::DropSpace => Self::SpaceDropped,
        }
    }
}
