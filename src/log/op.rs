//! The operations that a commit's table holds.

use crate::coding::{Decoder, Encode};
use crate::id::SpaceId;
use crate::key::Span;
use crate::{Result, limits};

const PUT: u8 = 1;
const DELETE: u8 = 2;
const DELETE_RANGE: u8 = 3;
const CREATE_SPACE: u8 = 4;
const DROP_SPACE: u8 = 5;

/// A change to one space.
#[derive(Clone, Copy, Debug)]
pub enum Op<'a> {
    /// The value itself follows the table.
    Put {
        key: &'a [u8],
        value_len: usize,
    },
    Delete {
        key: &'a [u8],
    },
    /// The span is never empty.
    DeleteRange(Span<'a>),
    CreateSpace {
        name: &'a str,
    },
    DropSpace,
}

impl<'a> Op<'a> {
    /// The operation that deletes `span`, or `None` if that is empty.
    pub fn delete_range(span: Span<'a>) -> Result<Option<Self>> {
        span.upper.into_iter().chain([span.lower]).try_for_each(limits::check_bound)?;
        Ok((!span.is_empty()).then_some(Op::DeleteRange(span)))
    }

    #[inline]
    pub fn encode(self, space: SpaceId, table: &mut impl Encode) {
        let mut start = |tag| {
            table.byte(tag);
            table.varint(space.0.into());
        };
        match self {
            Op::Put { key, value_len } => {
                start(PUT);
                table.bytes(key);
                table.size(value_len);
            }
            Op::Delete { key } => {
                start(DELETE);
                table.bytes(key);
            }
            Op::DeleteRange(span) => {
                start(DELETE_RANGE);
                table.bytes(span.lower);
                table.bytes(span.upper.unwrap_or_default());
            }
            Op::CreateSpace { name } => {
                start(CREATE_SPACE);
                table.bytes(name.as_bytes());
            }
            Op::DropSpace => start(DROP_SPACE),
        }
    }

    #[inline]
    fn decode(table: &mut Decoder<'a>) -> Option<(SpaceId, Self)> {
        let (tag, space) = (table.byte()?, SpaceId(table.u32()?));
        let mut key = || table.bytes().filter(|key| key.len() <= limits::MAX_KEY_BYTES);
        let op = match tag {
            PUT => Op::Put { key: key()?, value_len: table.size()? },
            DELETE => Op::Delete { key: key()? },
            DELETE_RANGE => {
                let (lower, upper) = (table.bytes()?, table.bytes()?);
                Op::DeleteRange(Span { lower, upper: (!upper.is_empty()).then_some(upper) })
            }
            CREATE_SPACE => Op::CreateSpace { name: table.text()? },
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

    /// Whether every byte of the table has been decoded.
    pub fn is_at_end(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> Iterator for Ops<'a> {
    type Item = (SpaceId, Op<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let mut rest = self.0;
        let op = Op::decode(&mut rest)?;
        self.0 = rest;
        Some(op)
    }
}
