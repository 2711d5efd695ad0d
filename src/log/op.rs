//! The operations that a commit's table holds.

use std::num::NonZero;

use crate::clock::{Deadline, NEVER};
use crate::coding::{Decoder, Encode};
use crate::id::SpaceId;
use crate::key::Span;
use crate::space::{DEADLINE_PREFIX_BYTES, DEADLINES, FIRST_USER_SPACE, Settings};
use crate::{Result, limits};

const PUT: u8 = 1;
const DELETE: u8 = 2;
const DELETE_RANGE: u8 = 3;
const EXPIRE: u8 = 4;
const DEFINE_SPACE: u8 = 5;
const DROP_SPACE: u8 = 6;
/// Flags on the tag of an operation that has a value.
const HAS_DEADLINE: u8 = 0x10;
const IS_COMPRESSED: u8 = 0x20;
const FLAGS: u8 = HAS_DEADLINE | IS_COMPRESSED;

/// A change to one space.
#[derive(Clone, Copy, Debug)]
pub enum Op<'a> {
    Put(&'a [u8], ValueHead),
    Delete(&'a [u8]),
    /// The span is never empty.
    DeleteRange(Span<'a>),
    /// Deletes a key whose deadline has passed. Its last value goes with it, for the change feed.
    Expire(&'a [u8], ValueHead),
    /// Creates the space, or changes its settings.
    DefineSpace(&'a str, Settings),
    DropSpace,
}

/// What the table says of a value, whose bytes follow the table.
#[derive(Clone, Copy, Debug)]
pub struct ValueHead {
    /// The length of the bytes as they are stored.
    pub len: u32,
    /// The value's own length, if it is stored compressed.
    pub expanded_len: Option<NonZero<u32>>,
    pub deadline: Deadline,
}

impl ValueHead {
    /// For a value that is stored as it is.
    #[inline]
    pub fn plain(value: &[u8], deadline: Deadline) -> Self {
        Self { len: value.len() as u32, expanded_len: None, deadline }
    }

    #[inline]
    fn flags(self) -> u8 {
        let flag = |is_set: bool, flag: u8| if is_set { flag } else { 0 };
        flag(self.deadline != NEVER, HAS_DEADLINE)
            | flag(self.expanded_len.is_some(), IS_COMPRESSED)
    }

    #[inline]
    fn encode(self, table: &mut impl Encode) {
        table.varint(self.len.into());
        if let Some(len) = self.expanded_len {
            table.varint(len.get().into());
        }
        if self.deadline != NEVER {
            table.varint(self.deadline);
        }
    }

    #[inline(always)]
    fn decode(tag: u8, table: &mut Decoder<'_>) -> Option<Self> {
        let is_allowed = |&len: &u32| len as usize <= limits::MAX_VALUE_BYTES;
        Some(Self {
            len: table.u32().filter(is_allowed)?,
            expanded_len: match tag & IS_COMPRESSED {
                0 => None,
                _ => Some(NonZero::new(table.u32().filter(is_allowed)?)?),
            },
            deadline: if tag & HAS_DEADLINE == 0 { NEVER } else { table.varint()? },
        })
    }
}

impl<'a> Op<'a> {
    /// The operation that deletes `span`, or `None` if that is empty.
    pub fn delete_range(span: Span<'a>) -> Result<Option<Self>> {
        span.upper.into_iter().chain([span.lower]).try_for_each(limits::check_bound)?;
        Ok((!span.is_empty()).then_some(Op::DeleteRange(span)))
    }

    #[inline]
    pub fn value(self) -> Option<ValueHead> {
        if let Op::Put(_, value) | Op::Expire(_, value) = self { Some(value) } else { None }
    }

    /// Whether the engine could have logged it for `space`.
    #[inline]
    pub fn suits(self, space: SpaceId) -> bool {
        match self {
            Op::Put(key, _) | Op::Delete(key) | Op::Expire(key, _) => {
                let prefix_len = if space == DEADLINES { DEADLINE_PREFIX_BYTES } else { 0 };
                key.len() <= prefix_len + limits::MAX_KEY_BYTES
            }
            Op::DeleteRange(_) => true,
            Op::DefineSpace(name, _) => {
                (FIRST_USER_SPACE..SpaceId(u32::MAX)).contains(&space)
                    && limits::check_name(name).is_ok()
            }
            Op::DropSpace => space >= FIRST_USER_SPACE,
        }
    }

    #[inline(always)]
    pub fn encode(self, space: SpaceId, table: &mut impl Encode) {
        table.byte(match self {
            Op::Put(_, value) => PUT | value.flags(),
            Op::Delete(_) => DELETE,
            Op::DeleteRange(_) => DELETE_RANGE,
            Op::Expire(_, value) => EXPIRE | value.flags(),
            Op::DefineSpace(..) => DEFINE_SPACE,
            Op::DropSpace => DROP_SPACE,
        });
        table.varint(space.0.into());
        match self {
            Op::Put(key, value) | Op::Expire(key, value) => {
                table.bytes(key);
                value.encode(table);
            }
            Op::Delete(key) => table.bytes(key),
            Op::DeleteRange(span) => table.span(span),
            Op::DefineSpace(name, settings) => {
                table.bytes(name.as_bytes());
                settings.encode(table);
            }
            Op::DropSpace => {}
        }
    }

    #[inline(always)]
    fn decode(table: &mut Decoder<'a>) -> Option<(SpaceId, Self)> {
        let (tag, space) = (table.byte()?, SpaceId(table.u32()?));
        let op = match tag {
            _ if tag & !FLAGS == PUT => Op::Put(table.bytes()?, ValueHead::decode(tag, table)?),
            _ if tag & !FLAGS == EXPIRE => {
                Op::Expire(table.bytes()?, ValueHead::decode(tag, table)?)
            }
            DELETE => Op::Delete(table.bytes()?),
            DELETE_RANGE => Op::DeleteRange(table.span()?),
            DEFINE_SPACE => Op::DefineSpace(table.text()?, Settings::decode(table)?),
            DROP_SPACE => Op::DropSpace,
            _ => return None,
        };
        Some((space, op))
    }
}

/// The operations of a table, up to its end or to the first that cannot be decoded.
#[derive(Clone)]
pub struct Ops<'a>(Decoder<'a>);

impl<'a> Ops<'a> {
    #[inline]
    pub fn new(table: &'a [u8]) -> Self {
        Self(Decoder(table))
    }

    /// How many bytes of the table have not been decoded.
    #[inline]
    pub fn rest_len(&self) -> usize {
        self.0.0.len()
    }
}

impl<'a> Iterator for Ops<'a> {
    type Item = (SpaceId, Op<'a>);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let mut rest = self.0;
        let op = Op::decode(&mut rest)?;
        self.0 = rest;
        Some(op)
    }
}
