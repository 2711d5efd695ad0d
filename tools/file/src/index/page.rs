//! A page of keys and places, which is made to be searched from its start.
//!
//! Its first byte has the widths of its offsets and lengths. An entry is
//! `lengths | suffix | offset | length`, and its key is the one before, less some bytes at the end,
//! and then the suffix. docs/format.md has the details.

use integer_encoding::VarInt;

use crate::{Error, Result};

/// In four bits, this says that the true length follows.
const LONG: usize = 15;

/// Where a record lies in the file's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub offset: u64,
    pub len: u64,
}

pub type Entry = (Vec<u8>, Place);

impl Place {
    /// As it is stored outside a page.
    pub fn encode(self, buffer: &mut [u8; 20]) -> &[u8] {
        let first = self.offset.encode_var(buffer);
        let second = self.len.encode_var(&mut buffer[first..]);
        &buffer[..first + second]
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self> {
        let mut number = || take_varint(&mut bytes).ok_or_else(malformed);
        Ok(Self { offset: number()?, len: number()? })
    }
}

pub fn malformed() -> Error {
    Error::input("the index is malformed; remove it, and it is made again")
}

#[inline(always)]
fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let (number, len) = match **bytes {
        [byte @ ..0x80, ..] => (byte.into(), 1),
        _ => u64::decode_var(bytes)?,
    };
    *bytes = &bytes[len..];
    Some(number)
}

pub fn encode(entries: &[Entry]) -> Vec<u8> {
    let width = |number: fn(&Place) -> u64| {
        let bits = entries.iter().fold(0, |bits, (_, place)| bits | number(place));
        (u64::BITS - bits.leading_zeros()).div_ceil(8) as usize
    };
    let (offset_width, len_width) = (width(|place| place.offset), width(|place| place.len));
    let (mut page, mut last) = (vec![(offset_width << 4 | len_width) as u8], &[][..]);
    for (key, place) in entries {
        let shared = last.iter().zip(key).take_while(|(a, b)| a == b).count();
        let lens = [last.len() - shared, key.len() - shared];
        page.push((lens[0].min(LONG) << 4 | lens[1].min(LONG)) as u8);
        for len in lens.into_iter().filter(|&len| len >= LONG) {
            let buffer = &mut [0; 10];
            let used = len.encode_var(buffer);
            page.extend_from_slice(&buffer[..used]);
        }
        page.extend_from_slice(&key[shared..]);
        page.extend_from_slice(&place.offset.to_le_bytes()[..offset_width]);
        page.extend_from_slice(&place.len.to_le_bytes()[..len_width]);
        last = key;
    }
    page
}

/// Goes through a page's entries.
struct Walk<'a> {
    rest: &'a [u8],
    offset_width: usize,
    place_width: usize,
    last_len: usize,
}

impl<'a> Walk<'a> {
    fn new(page: &'a [u8]) -> Result<Self> {
        let (&widths, rest) = page.split_first().ok_or_else(malformed)?;
        let (offset_width, len_width) = (usize::from(widths >> 4), usize::from(widths & 15));
        Ok(Self { rest, offset_width, place_width: offset_width + len_width, last_len: 0 })
    }

    /// How much the next key shares with the one before, its suffix, and its place's bytes.
    #[inline(always)]
    fn step(&mut self) -> Option<(usize, &'a [u8], &'a [u8])> {
        let lens = usize::from(*self.rest.split_off_first()?);
        let mut widen = |len| match len {
            LONG => take_varint(&mut self.rest).map(|len| len as usize),
            _ => Some(len),
        };
        let (dropped, suffix_len) = (widen(lens >> 4)?, widen(lens & LONG)?);
        let (shared, suffix) =
            (self.last_len.checked_sub(dropped)?, self.rest.split_off(..suffix_len)?);
        self.last_len = shared + suffix_len;
        Some((shared, suffix, self.rest.split_off(..self.place_width)?))
    }

    fn place(&self, bytes: &[u8]) -> Place {
        let number =
            |bytes: &[u8]| bytes.iter().rfold(0, |high, &byte| high << 8 | u64::from(byte));
        let (offset, len) = bytes.split_at(self.offset_width);
        Place { offset: number(offset), len: number(len) }
    }
}

pub fn decode(page: &[u8]) -> Result<Vec<Entry>> {
    let (mut walk, mut entries) = (Walk::new(page)?, Vec::<Entry>::new());
    while !walk.rest.is_empty() {
        let (shared, suffix, place) = walk.step().ok_or_else(malformed)?;
        let last = entries.last().map_or(&[][..], |(key, _)| key);
        entries.push(([&last[..shared], suffix].concat(), walk.place(place)));
    }
    Ok(entries)
}

/// Looks for `key` without rebuilding the keys before it.
pub fn find(page: &[u8], key: &[u8]) -> Result<Option<Place>> {
    // The entry before is less than `key`, and shares `matched` bytes with it.
    let (mut walk, mut matched) = (Walk::new(page)?, 0);
    while !walk.rest.is_empty() {
        let (shared, suffix, place) = walk.step().ok_or_else(malformed)?;
        if shared < matched {
            break;
        } else if shared == matched {
            let rest = &key[matched..];
            let more = suffix.iter().zip(rest).take_while(|(a, b)| a == b).count();
            if suffix.get(more) >= rest.get(more) {
                return Ok((suffix == rest).then(|| walk.place(place)));
            }
            matched += more;
        }
    }
    Ok(None)
}
