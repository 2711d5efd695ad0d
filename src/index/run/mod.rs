//! A run: an immutable, sorted table of keys, stored as
//! `blocks | buckets | hints | directory | usage`.
//!
//! The *blocks* hold the entries. The *buckets* are a filter that also says which block a key is
//! in, so a lookup reads one cache line and one block. The *hints* let it fetch the value
//! meanwhile. The *directory* finds the block for a
//! seek. The *usage* table says which log segments the entries point to.

mod audit;
mod block;
mod buckets;
mod cursor;
mod directory;
mod hints;
mod usage;
mod writer;

use std::sync::Arc;

pub use audit::Piece;
pub use cursor::RunCursor;
pub use writer::RunWriter;

use crate::Result;
use crate::checksum::HashedKey;
use crate::coding::{Decoder, Encode, narrow};
use crate::folder::{Files, StoredFile};
use crate::id::FileId;
use crate::key::{KeySet, Span};
use crate::log::Place;
use crate::value::ReadItem;
use hints::Hints;

/// Runs, and the buckets in them, start at multiples of this.
const ALIGN_BYTES: usize = 64;

#[derive(Clone)]
pub struct Run {
    file: Arc<StoredFile>,
    offset: usize,
    blocks_bytes: usize,
    bucket_count: usize,
    hints: Option<Hints>,
    block_count: usize,
    usual_block_bytes: usize,
    usage_bytes: usize,
    /// What all the keys start with, or the start of that.
    prefix: Arc<[u8]>,
    /// Keys that it no longer speaks of, because they were deleted while damage or a full disk
    /// kept it from being rewritten.
    mask: Option<Arc<KeySet>>,
    pub stats: RunStats,
    /// A merge could not read it. It is left alone until the database is reopened.
    pub is_damaged: bool,
}

/// What the merge policy knows of a run.
#[derive(Clone, Copy, Debug, Default)]
pub struct RunStats {
    pub entries: u64,
    pub tombstones: u64,
    /// The bytes of its keys and values, wherever the values are.
    pub data_bytes: u64,
    pub longest_value: u64,
    /// How many of its values are small enough to inline, but are still in the log.
    pub loose_values: u64,
    /// An estimate of the `data_bytes` that merging it with all older runs would drop.
    pub garbage_bytes: u64,
}

impl Run {
    pub fn file(&self) -> &Arc<StoredFile> {
        &self.file
    }

    #[inline]
    fn buckets_offset(&self) -> usize {
        self.offset + self.blocks_bytes.next_multiple_of(ALIGN_BYTES)
    }

    #[inline]
    fn directory_offset(&self) -> usize {
        let tables = 1 + usize::from(self.hints.is_some());
        self.buckets_offset() + tables * self.bucket_count * buckets::BUCKET_BYTES
    }

    fn usage_offset(&self) -> usize {
        self.directory_offset() + self.block_count * directory::RECORD_BYTES
    }

    /// The bytes that it takes in its file.
    pub fn stored_bytes(&self) -> usize {
        (self.usage_offset() + self.usage_bytes - self.offset).next_multiple_of(ALIGN_BYTES)
    }

    /// This run, less the keys in `spans`.
    pub fn masked(&self, spans: &[Span<'_>]) -> Self {
        let before = self.mask.iter().flat_map(|mask| mask.spans());
        Self { mask: mask_of(before.chain(spans.iter().copied()).collect()), ..self.clone() }
    }

    pub fn is_masked(&self) -> bool {
        self.mask.is_some()
    }

    /// The masked range that holds `key`.
    #[inline]
    fn mask_over(&self, key: &[u8]) -> Option<Span<'_>> {
        self.mask.as_ref()?.span_over(key)
    }

    /// What the run says of `key`, or `None` if older runs must be asked. If there is an
    /// `early`, it may be told where the value probably is before that is known.
    #[inline(always)]
    pub fn get(
        &self,
        key: HashedKey<'_>,
        early: Option<impl Fn(Place)>,
    ) -> Result<Option<ReadItem<'_>>> {
        if self.mask_over(key.bytes).is_some() {
            return Ok(None);
        }
        self.get_stored(key, early)
    }

    /// As `get`, whatever the mask says.
    #[inline(always)]
    pub fn get_stored(
        &self,
        key: HashedKey<'_>,
        early: Option<impl Fn(Place)>,
    ) -> Result<Option<ReadItem<'_>>> {
        self.search_candidates(
            key.hash,
            #[inline(always)]
            |offset, (bucket_offset, slot)| {
                self.prefetch_block(offset);
                if let Some(early) = &early
                    && let Some(place) = self.hinted_place(bucket_offset, slot)
                {
                    early(place);
                }
                let block = self.read_block(offset)?.entries;
                let found = block::find(&block, key.bytes).ok_or_else(|| self.bad_block(offset))?;
                Ok(found.map(|item| item.map(|bytes| narrow(block, bytes.start..bytes.end))))
            },
        )
    }

    /// Starts loading the block that `get` will most likely read. Returns whether there is one.
    #[inline]
    pub fn prefetch_candidate(&self, hash: u64) -> bool {
        let first = self.search_candidates(hash, |offset, _| Ok(Some(offset)));
        first.ok().flatten().map(|offset| self.prefetch_block(offset)).is_some()
    }

    /// Appends the description that the manifest keeps.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let RunStats {
            entries,
            tombstones,
            data_bytes,
            longest_value,
            loose_values,
            garbage_bytes,
        } = self.stats;
        out.varint(self.file.id().0.into());
        out.varint(self.offset as u64);
        for size in [self.blocks_bytes, self.bucket_count, self.block_count, self.usage_bytes] {
            out.size(size);
        }
        out.byte(self.hints.map_or(0, |hints| hints.offset_bits as u8));
        out.varint(self.hints.map_or(0, |hints| hints.newest.0.into()));
        out.bytes(&self.prefix);
        out.size(self.mask.as_ref().map_or(0, |mask| mask.spans().len()));
        self.mask.iter().flat_map(|mask| mask.spans()).for_each(|span| out.span(span));
        for number in [entries, tombstones, data_bytes, longest_value, loose_values, garbage_bytes]
        {
            out.varint(number);
        }
    }

    pub fn decode(input: &mut Decoder<'_>, files: &Files) -> Option<Self> {
        let (file, offset) = (files.get(&FileId(input.u32()?))?.clone(), input.total()? as usize);
        let mut positive = || input.size().filter(|&size| size > 0);
        let (blocks_bytes, bucket_count, block_count) = (positive()?, positive()?, positive()?);
        Some(Self {
            file,
            offset,
            blocks_bytes,
            bucket_count,
            block_count,
            usual_block_bytes: block::usual_bytes(blocks_bytes, block_count),
            usage_bytes: input.size()?,
            hints: Some(Hints {
                offset_bits: input.byte().filter(|&bits| bits < 32)?.into(),
                newest: FileId(input.u32()?),
            })
            .filter(|hints| hints.offset_bits > 0),
            prefix: input.bytes()?.into(),
            mask: mask_of(input.list(Decoder::span)?),
            stats: RunStats {
                entries: input.total()?,
                tombstones: input.total()?,
                data_bytes: input.total()?,
                longest_value: input.total()?,
                loose_values: input.total()?,
                garbage_bytes: input.total()?,
            },
            is_damaged: false,
        })
    }
}

fn mask_of(spans: Vec<Span<'_>>) -> Option<Arc<KeySet>> {
    (!spans.is_empty()).then(|| Arc::new(KeySet::union(spans)))
}
