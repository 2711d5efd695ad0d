//! What the index knows of a key's value.

use std::borrow::Cow;

use crate::clock::{Deadline, NEVER};
use crate::log::Place;

/// The outcome of a lookup, whose inline bytes are a copy only if they were read with `pread`.
pub type ReadValue<'a> = Value<Cow<'a, [u8]>>;

/// `B` is how inline bytes are held: borrowed, owned, or as a range of some buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<B> {
    /// A tombstone, which hides what older layers hold.
    Deleted,
    Inline(B),
    Logged(Place),
}

impl<B> Value<B> {
    #[inline]
    pub fn map<C>(self, convert: impl FnOnce(B) -> C) -> Value<C> {
        match self {
            Self::Deleted => Value::Deleted,
            Self::Inline(bytes) => Value::Inline(convert(bytes)),
            Self::Logged(place) => Value::Logged(place),
        }
    }

    #[inline]
    pub fn is_deleted(&self) -> bool {
        matches!(self, Self::Deleted)
    }
}

impl<B: AsRef<[u8]>> Value<B> {
    /// The length of its bytes as they are stored, or `None` for a tombstone.
    #[inline]
    pub fn stored_len(&self) -> Option<usize> {
        if let Self::Logged(place) = self { Some(place.len as usize) } else { self.len() }
    }

    /// The value's length, or `None` for a tombstone.
    #[inline]
    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Deleted => None,
            Self::Inline(bytes) => Some(bytes.as_ref().len()),
            Self::Logged(place) => Some(place.value_len()),
        }
    }
}

/// A value with its deadline: all that a layer says of a key.
#[derive(Clone, Copy, Debug)]
pub struct Item<B> {
    pub value: Value<B>,
    pub deadline: Deadline,
}

pub type ReadItem<'a> = Item<Cow<'a, [u8]>>;

impl<B> Item<B> {
    pub const DELETED: Self = Self { value: Value::Deleted, deadline: NEVER };

    #[inline]
    pub fn map<C>(self, convert: impl FnOnce(B) -> C) -> Item<C> {
        Item { value: self.value.map(convert), deadline: self.deadline }
    }
}

/// Where some bytes lie in a buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub start: usize,
    pub end: usize,
}

impl Extent {
    #[inline]
    pub fn of(self, buffer: &[u8]) -> &[u8] {
        &buffer[self.start..self.end]
    }
}
