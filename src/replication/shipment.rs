//! Some commits on their way from a primary to a backup. See `docs/format.md`.

use crate::checksum;
use crate::coding::{Decoder, Encode};
use crate::folder::StoredFile;
use crate::id::{LAST_SEQUENCE, Sequence};
use crate::log::{Frame, value};
use crate::manifest::Maker;
use crate::{Error, ErrorKind, Result};

const KIND: u8 = b's';
const VERSION: u8 = 1;
/// The kind, the version and the length.
const ENVELOPE_BYTES: usize = 2 + size_of::<u64>();

pub struct Shipment<'a> {
    pub head: Head,
    count: u64,
    entries: &'a [u8],
}

pub struct Head {
    pub database: u64,
    pub epoch: u64,
    /// The last commit that the primary's readers see.
    pub confirmed: Sequence,
    /// The commit that the shipment follows.
    pub base: Sequence,
    /// The backup's last commit, if it said that it has some after `base` which the primary lacks.
    pub surplus_through: Sequence,
    pub base_maker: Maker,
    /// That of all the shipment's commits.
    pub maker: Maker,
}

/// One commit, with its values as they are stored.
pub struct Entry<'a> {
    pub table: &'a [u8],
    pub values: &'a [u8],
}

impl<'a> Shipment<'a> {
    pub fn all_in(mut bytes: &'a [u8]) -> impl Iterator<Item = Result<Self>> {
        let next = move || {
            let undecodable = || Error::invalid("the shipment cannot be decoded");
            let body =
                (!bytes.is_empty()).then(|| open_envelope((KIND, "shipment"), &mut bytes))?;
            Some(body.and_then(|body| Self::decode(body).ok_or_else(undecodable)))
        };
        std::iter::from_fn(next)
    }

    fn decode(mut input: Decoder<'a>) -> Option<Self> {
        let head = Head {
            database: u64::from_le_bytes(input.array()?),
            epoch: input.total().filter(|&epoch| epoch > 0)?,
            confirmed: input.varint()?,
            base: input.varint().filter(|&base| base <= LAST_SEQUENCE)?,
            surplus_through: input.varint()?,
            base_maker: Maker::decode(&mut input)?,
            maker: Maker::decode(&mut input)?,
        };
        let (entries, mut count) = (input.0, 0);
        while !input.is_empty() {
            count += Entry::decode(&mut input).map(|_| 1)?;
        }
        Some(Self { head, count, entries })
    }

    /// Its last commit, or the one that it follows if it has none.
    pub fn last(&self) -> Sequence {
        self.head.base + self.count
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let mut input = Decoder(self.entries);
        std::iter::from_fn(move || Entry::decode(&mut input))
    }
}

impl Head {
    /// Starts a shipment in `out`, to be ended with [`close_envelope`].
    pub fn start(&self, out: &mut Vec<u8>) {
        start_envelope(KIND, out);
        out.raw(&self.database.to_le_bytes());
        for number in [self.epoch, self.confirmed, self.base, self.surplus_through] {
            out.varint(number);
        }
        self.base_maker.encode(out);
        self.maker.encode(out);
    }
}

impl<'a> Entry<'a> {
    /// Every value is checked as it is read, so that damage does not spread.
    pub fn encode(segment: &StoredFile, frame: &Frame<'_>, out: &mut Vec<u8>) -> Result<()> {
        let places = || frame.ops().map(|(_, _, place)| place).filter(|place| place.len > 0);
        out.bytes(&frame.table);
        out.size(places().map(|place| place.len as usize).sum());
        places().try_for_each(|place| value::read_stored(segment, place).map(|it| out.raw(&it)))
    }

    fn decode(input: &mut Decoder<'a>) -> Option<Self> {
        Some(Self { table: input.bytes()?, values: input.bytes()? })
    }
}

/// Empties `out` first.
pub fn start_envelope(kind: u8, out: &mut Vec<u8>) {
    out.clear();
    out.raw(&[kind, VERSION]);
    out.resize(ENVELOPE_BYTES, 0);
}

pub fn close_envelope(out: &mut Vec<u8>) {
    let len = (out.len() - ENVELOPE_BYTES) as u64;
    out[2..ENVELOPE_BYTES].copy_from_slice(&len.to_le_bytes());
    let sum = checksum::sum(out);
    out.raw(&sum.to_le_bytes());
}

/// Takes the first envelope off `bytes`, which are used up if it is not whole.
pub fn open_envelope<'a>((kind, name): (u8, &str), bytes: &mut &'a [u8]) -> Result<Decoder<'a>> {
    let all = std::mem::take(bytes);
    let mut input = Decoder(all);
    let mut open = || {
        let ([own_kind, version], len) = (input.array()?, u64::from_le_bytes(input.array()?));
        let body = input.raw(len.try_into().ok()?)?;
        let sum = checksum::sum(&all[..ENVELOPE_BYTES + body.len()]).to_le_bytes();
        (own_kind == kind && input.array()? == sum).then_some((version, body))
    };
    match open() {
        None => Err(Error::invalid(format!("the bytes are not a whole {name}, or are damaged"))),
        Some((VERSION, body)) => {
            *bytes = input.0;
            Ok(Decoder(body))
        }
        Some((version, _)) => {
            let message =
                format!("the {name} has version {version}, and this Neap reads {VERSION}");
            Err(Error::new(ErrorKind::Unsupported, message))
        }
    }
}
