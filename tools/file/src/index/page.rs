//! A page of keys and places.
//!
//! An entry is `lengths | suffix | offset | length`. Its key is the one before, less some bytes at
//! the end, and then the suffix. The first byte has those two lengths, four bits each; for one that
//! is 15 or more, a varint follows.

use integer_encoding::VarInt;

use crate::{Error, Result};

const LONG: usize = 15;

/// Where a record lies in the file's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub offset: u64,
    pub len: u64,
}

pub type Entry = (Vec<u8>, Place);

impl Place {
    pub fn encode(self, buffer: &mut [u8; 20]) -> &[u8] {
        let first = self.offset.encode_var(buffer);
        let second = self.len.encode_var(&mut buffer[first..]);
        &buffer[..first + second]
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self> {
        Self::take(&mut bytes).ok_or_else(malformed)
    }

    #[inline]
    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(Self { offset: take_varint(bytes)?, len: take_varint(bytes)? })
    }
}

pub fn malformed() -> Error {
    Error::input("the index is malformed; remove it, and it is made again")
}

#[inline]
fn take_varint(bytes: &mut &[u8]) -> Option<u64> {
    let (number, len) = u64::decode_var(bytes)?;
    *bytes = &bytes[len..];
    Some(number)
}

pub fn encode(entries: &[Entry]) -> Vec<u8> {
    let (mut page, mut last) = (Vec::new(), &[][..]);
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
        page.extend_from_slice(place.encode(&mut [0; 20]));
        last = key;
    }
    page
}

/// Takes the entry after a key of `last_len`: how much of that it shares, its suffix, and its place.
#[inline(always)]
fn take_entry<'a>(page: &mut &'a [u8], last_len: usize) -> Option<(usize, &'a [u8], Place)> {
    let lens = usize::from(*page.split_off_first()?);
    let mut widen =
        |len| if len == LONG { take_varint(page).map(|len| len as usize) } else { Some(len) };
    let (dropped, suffix_len) = (widen(lens >> 4)?, widen(lens & LONG)?);
    Some((last_len.checked_sub(dropped)?, page.split_off(..suffix_len)?, Place::take(page)?))
}

pub fn decode(mut page: &[u8]) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    while !page.is_empty() {
        let last = entries.last().map_or(&[][..], |(key, _)| key);
        let (shared, suffix, place) = take_entry(&mut page, last.len()).ok_or_else(malformed)?;
        entries.push(([&last[..shared], suffix].concat(), place));
    }
    Ok(entries)
}

/// Looks for `key` without rebuilding the keys before it.
pub fn find(mut page: &[u8], key: &[u8]) -> Result<Option<Place>> {
    // The entry before is less than `key`, and shares `matched` bytes with it.
    let (mut last_len, mut matched) = (0, 0);
    while !page.is_empty() {
        let (shared, suffix, place) = take_entry(&mut page, last_len).ok_or_else(malformed)?;
        last_len = shared + suffix.len();
        if shared < matched {
            break;
        } else if shared == matched {
            let rest = &key[matched..];
            if suffix >= rest {
                return Ok((suffix == rest).then_some(place));
            }
            matched += suffix.iter().zip(rest).take_while(|(a, b)| a == b).count();
        }
    }
    Ok(None)
}
