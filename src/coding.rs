//! The primitives of every stored structure: LEB128 varints and length-prefixed bytes.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

use crate::key::Span;

/// A buffer that values are appended to.
pub trait Encode {
    fn byte(&mut self, byte: u8);

    fn raw(&mut self, bytes: &[u8]);

    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.byte(value as u8 | 0x80);
            value >>= 7;
        }
        self.byte(value as u8);
    }

    #[inline]
    fn size(&mut self, size: usize) {
        self.varint(size as u64);
    }

    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        self.size(bytes.len());
        self.raw(bytes);
    }

    /// A span that is not empty, so that an empty upper bound can stand for none.
    fn span(&mut self, span: Span<'_>) {
        self.bytes(span.lower);
        self.bytes(span.upper.unwrap_or_default());
    }
}

impl Encode for Vec<u8> {
    #[inline]
    fn byte(&mut self, byte: u8) {
        self.push(byte);
    }

    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

impl<const N: usize> Encode for SmallVec<u8, N> {
    #[inline]
    fn byte(&mut self, byte: u8) {
        self.push(byte);
    }

    #[inline]
    fn raw(&mut self, bytes: &[u8]) {
        self.extend_from_slice_copy(bytes);
    }
}

/// The length of `value` as a varint.
#[inline]
pub fn varint_len(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

/// The part of `bytes` in `range`, borrowed or owned as they were.
#[inline(always)]
pub fn narrow(bytes: Cow<'_, [u8]>, range: Range<usize>) -> Cow<'_, [u8]> {
    match bytes {
        Cow::Borrowed(bytes) => Cow::Borrowed(&bytes[range]),
        Cow::Owned(mut bytes) => {
            bytes.truncate(range.end);
            bytes.drain(..range.start);
            Cow::Owned(bytes)
        }
    }
}

/// Takes values off the front of some bytes. Each method gives `None` if they do not hold one.
#[derive(Clone, Copy)]
pub struct Decoder<'a>(pub &'a [u8]);

impl<'a> Decoder<'a> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn byte(&mut self) -> Option<u8> {
        self.0.split_off_first().copied()
    }

    #[inline]
    pub fn raw(&mut self, len: usize) -> Option<&'a [u8]> {
        let (taken, rest) = self.0.split_at_checked(len)?;
        self.0 = rest;
        Some(taken)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.raw(N)?.try_into().ok()
    }

    #[inline(always)]
    pub fn varint(&mut self) -> Option<u64> {
        let first = self.byte()?;
        if first < 0x80 {
            return Some(first.into());
        }
        let mut value = u64::from(first & 0x7F);
        for index in 1..10 {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7F) << (7 * index);
            if byte < 0x80 {
                return Some(value);
            }
        }
        None
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Option<u32> {
        self.varint()?.try_into().ok()
    }

    /// A length, count or offset. All are below 2^32, so sums of them cannot overflow.
    #[inline(always)]
    pub fn size(&mut self) -> Option<usize> {
        Some(self.u32()? as usize)
    }

    /// As `size`, for one that may pass 2^32. All are below 2^48.
    pub fn total(&mut self) -> Option<u64> {
        self.varint().filter(|&total| total < 1 << 48)
    }

    #[inline]
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let len = self.size()?;
        self.raw(len)
    }

    pub fn span(&mut self) -> Option<Span<'a>> {
        let (lower, upper) = (self.bytes()?, self.bytes()?);
        let upper = (!upper.is_empty()).then_some(upper);
        Some(Span { lower, upper }).filter(|span| !span.is_empty())
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.bytes()?).ok()
    }

    /// A count followed by that many items. The count is not trusted with an allocation.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        (0..self.size()?).map(|_| item(self)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn varints_round_trip_at_every_length() {
        for value in (0..64).flat_map(|bit| [(1u64 << bit) - 1, 1 << bit, u64::MAX >> bit]) {
            let mut bytes = Vec::new();
            bytes.varint(value);
            assert_eq!(bytes.len(), varint_len(value));
            assert_eq!(Decoder(&bytes).varint(), Some(value));
            assert_eq!(Decoder(&bytes[..bytes.len() - 1]).varint(), None);
        }
    }
}
