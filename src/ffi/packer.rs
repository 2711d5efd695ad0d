//! Filling the caller's buffer.

use std::ffi::c_void;

use super::error::neap_status::{self, *};
use super::error::{Result, invalid};
use super::pointer::{self, Out};
use super::read::NEAP_ABSENT;

/// The lengths of one entry among many that are packed: key, value, key, value, without padding.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct neap_entry_lens {
    pub key_len: usize,
    pub value_len: usize,
}

/// The part of the caller's buffer that is still free.
pub(super) struct Packer<'a>(&'a mut [u8]);

impl Packer<'_> {
    pub unsafe fn new(buffer: *mut c_void, capacity: usize) -> Result<Self> {
        pointer::buffer(buffer, capacity).map(Self)
    }

    /// Appends all of `parts`, or none if they do not fit.
    #[inline]
    pub fn push<const N: usize>(&mut self, parts: [&[u8]; N]) -> bool {
        if parts.iter().map(|part| part.len()).sum::<usize>() > self.0.len() {
            return false;
        }
        for part in parts {
            let (place, rest) = std::mem::take(&mut self.0).split_at_mut(part.len());
            place.copy_from_slice(part);
            self.0 = rest;
        }
        true
    }

    /// Gives `bytes` as a call's whole answer.
    pub fn answer(mut self, bytes: &[u8], len: Out<usize>) -> neap_status {
        len.set(bytes.len());
        if self.push([bytes]) { NEAP_OK } else { NEAP_BUFFER_TOO_SMALL }
    }

    /// Gives `names`, each followed by a NUL, as a call's whole answer.
    pub fn answer_names(self, names: Vec<String>, len: Out<usize>) -> neap_status {
        self.answer(names.into_iter().map(|name| name + "\0").collect::<String>().as_bytes(), len)
    }

    /// As `answer_names`, with a number for each name.
    pub fn answer_positions(
        self,
        named: Vec<(String, u64)>,
        len: Out<usize>,
        (slots, count): (&mut [u64], Out<usize>),
    ) -> neap_status {
        let (names, positions): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        count.set(names.len());
        let status = self.answer_names(names, len);
        let Some(slots) = slots.get_mut(..positions.len()) else { return NEAP_BUFFER_TOO_SMALL };
        slots.copy_from_slice(&positions);
        status
    }
}

/// The answer to a read of many keys: a length for each, and the values that fit.
pub(super) struct Values<'a> {
    packer: Packer<'a>,
    lens: &'a mut [usize],
    answered: usize,
    done: Out<usize>,
}

impl<'a> Values<'a> {
    pub unsafe fn new(
        packer: Packer<'a>,
        value_lens: *mut usize,
        count: usize,
        done: Out<usize>,
    ) -> Result<Self> {
        let lens = pointer::array_mut("value_lens", value_lens, count)?;
        Ok(Self { packer, lens, answered: 0, done })
    }

    /// Answers the next key, if its value fits.
    #[inline]
    pub fn push(&mut self, value: Option<&[u8]>) -> bool {
        self.lens[self.answered] = value.map_or(NEAP_ABSENT, <[u8]>::len);
        let fits = value.is_none_or(|value| self.packer.push([value]));
        self.answered += usize::from(fits);
        self.done.set(self.answered);
        fits
    }

    pub fn status(&self) -> neap_status {
        if self.answered == self.lens.len() { NEAP_OK } else { NEAP_BUFFER_TOO_SMALL }
    }
}

/// The answer to a bulk read of an iterator or a feed: a head and some bytes for each row.
pub(super) struct Rows<'a, Head> {
    packer: Packer<'a>,
    heads: &'a mut [Head],
    described: usize,
    count: Out<usize>,
}

impl<Head> Rows<'_, Head> {
    pub unsafe fn new(
        (buffer, capacity): (*mut c_void, usize),
        (name, heads, max_count): (&str, *mut Head, usize),
        count: *mut usize,
    ) -> Result<Self> {
        let (count, packer) = (Out::zeroed("count", count)?, Packer::new(buffer, capacity)?);
        if max_count == 0 {
            return Err(invalid(format_args!("max_count is 0")));
        }
        Ok(Self { packer, heads: pointer::array_mut(name, heads, max_count)?, described: 0, count })
    }

    /// Appends a row if it fits. If only its bytes do not, its head says how many they are.
    #[inline]
    pub fn push<const N: usize>(&mut self, head: Head, parts: [&[u8]; N]) -> bool {
        let Some(slot) = self.heads.get_mut(self.described) else { return false };
        *slot = head;
        self.described += 1;
        self.packer.push(parts)
    }

    /// Reports that `taken` rows were appended. `if_none` is the status if none was even offered.
    pub fn finish(self, taken: usize, if_none: neap_status) -> neap_status {
        self.count.set(taken);
        match (taken, self.described) {
            (0, 0) => if_none,
            (0, _) => NEAP_BUFFER_TOO_SMALL,
            _ => NEAP_OK,
        }
    }
}
