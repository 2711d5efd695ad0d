//! The database of keys and places.
//!
//! New keys go to the space `recent`, one entry each, where the engine sorts them. From there they
//! are folded into `pages`, which take less than half the room. docs/format.md has the layout.

mod keys;
mod page;

use std::path::Path;

use neap::{Batch, Db, Durability, Options, Space};
use serde::{Deserialize, Serialize};

use crate::records::Mark;
use crate::source::{Block, Digest, Stamp};
use crate::{Error, Result};
pub use keys::Keys;
pub use page::{Entry, Place};

const FORMAT: u32 = 1;
/// In the order in which they are made.
const SPACES: [&str; 4] = ["served-file", "recent", "pages", "blocks"];
/// A page has about this many entries, or fewer if keys are long.
const PAGE_ENTRIES: usize = 64;
const PAGE_KEY_BYTES: usize = 16 << 10;
/// The most keys that one commit folds.
const FOLD_ENTRIES: usize = 64 * PAGE_ENTRIES;

/// How far the index has come. Every commit that changes the index has the new state in it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct State {
    pub format: u32,
    /// Drawn when indexing starts from nothing. While it is the same, so is the text at a place.
    pub id: u64,
    /// What keys are taken from.
    pub rule: String,
    pub next: Mark,
    /// Of the bytes that were read for it.
    pub digest: Digest,
    /// The file's, when it last agreed with the digest.
    pub stamp: Stamp,
    /// Whether it has all of the file as of that stamp, and `keys` is right.
    pub is_complete: bool,
    pub keys: u64,
    pub packed_keys: u64,
    /// How many records have been added since the last fold.
    pub recent_records: u64,
}

#[derive(Deserialize)]
struct Format {
    format: u32,
}

/// An update that is about to be appended to the file.
pub struct Intent {
    pub field: String,
    pub text: Vec<u8>,
}

pub struct Index {
    pub db: Db,
    own: Space,
    recent: Space,
    pages: Space,
    blocks: Space,
    /// As they are at each call.
    pub keys: Keys,
}

impl Index {
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        let db = Db::open(path, options.durability(Durability::Buffered))?;
        let names = db.space_names()?;
        if !names.is_empty() && !names.iter().any(|name| name == SPACES[0]) {
            return Err(Error::input(format!(
                "{path:?} is a database, but not the index of a file"
            )));
        }
        let [own, recent, pages, blocks] = SPACES.map(|name| db.space(name));
        let (own, recent, pages, blocks) = (own?, recent?, pages?, blocks?);
        let keys = Keys { recent: (*recent).clone(), pages: (*pages).clone() };
        Ok(Self { db, own, recent, pages, blocks, keys })
    }

    pub fn state(&self) -> Result<Option<State>> {
        let Some(text) = self.own.get("state")? else { return Ok(None) };
        if serde_json::from_slice(&text).is_ok_and(|Format { format }| format > FORMAT) {
            return Err(Error::input("its index was made by a later version of Neap"));
        }
        serde_json::from_slice(&text).map_err(|_| page::malformed())
    }

    /// Forgets everything, and returns the state that says so.
    pub fn clear(&self, rule: String) -> Result<State> {
        let mut batch = Batch::new();
        for space in [&self.own, &self.recent, &self.pages, &self.blocks] {
            batch.delete_range(space, ..)?;
        }
        let state = State { format: FORMAT, id: fastrand::u64(..), rule, ..State::default() };
        self.commit(batch, &state, Durability::Buffered).map(|()| state)
    }

    pub fn commit(&self, mut batch: Batch, state: &State, durability: Durability) -> Result {
        batch.put(&self.own, "state", serde_json::to_vec(state).expect("a state is plain data"))?;
        self.db.commit_with(&batch, durability)?;
        Ok(())
    }

    pub fn add_key(&self, batch: &mut Batch, key: &[u8], place: Place) -> neap::Result<()> {
        batch.put(&self.recent, key, place.encode(&mut [0; 20]))
    }

    pub fn add_block(&self, batch: &mut Batch, block: Block) -> Result {
        let (key, value) = (block.text_offset.to_be_bytes(), block.file_offset.to_be_bytes());
        Ok(batch.put(&self.blocks, key, value)?)
    }

    /// The last block that starts at or before `offset` in the text.
    pub fn block_at(&self, offset: u64) -> Result<Block> {
        let number = |bytes: &[u8]| bytes.try_into().map(u64::from_be_bytes);
        let number = |bytes| number(bytes).map_err(|_| page::malformed());
        let mut blocks = self.blocks.iter(..)?;
        let Some((key, value)) = blocks.seek_back(offset.to_be_bytes())? else {
            return Ok(Block::default());
        };
        Ok(Block { text_offset: number(key)?, file_offset: number(value)? })
    }

    pub fn keys_at_one_moment(&self) -> Result<Keys> {
        let snapshot = self.db.snapshot()?;
        Ok(Keys { recent: snapshot.view(&self.recent)?, pages: snapshot.view(&self.pages)? })
    }

    pub fn intent(&self) -> Result<Option<Intent>> {
        let (Some(field), Some(text)) =
            (self.own.get("update/field")?, self.own.get("update/text")?)
        else {
            return Ok(None);
        };
        Ok(Some(Intent { field: String::from_utf8(field).map_err(|_| page::malformed())?, text }))
    }

    /// Returns once `intent` is on the disk.
    pub fn declare(&self, intent: &Intent) -> Result {
        self.own.put("update/field", &intent.field)?;
        self.own.put("update/text", &intent.text)?;
        Ok(self.db.sync()?)
    }

    pub fn drop_intent(&self, batch: &mut Batch) -> Result {
        Ok(batch.delete(&self.own, "update/text")?)
    }

    /// Moves the recent keys into the pages. Readers see no change, and it can be done again after
    /// a kill. `progress` is told how many it has moved.
    pub fn fold(&self, state: &mut State, progress: impl Fn(u64)) -> Result {
        let mut recent = self.recent.iter(..)?.into_iter().map(|it| recent_entry(it?)).peekable();
        let mut moved = 0;
        while let Some(first) = recent.next().transpose()? {
            // A page lies under its last key, so the pages made from it end under the same one.
            let old = (self.pages.iter(..)?.seek(&first.0)?)
                .map_or(Ok(vec![]), |(_, page)| page::decode(page))?;
            let belongs = |entry: &Result<Entry>| !matches!((entry, old.last()), (Ok(entry), Some(last)) if entry.0 > last.0);
            let (mut key_bytes, mut entries) = (0, vec![first]);
            while entries.len() < FOLD_ENTRIES
                && key_bytes < 32 * PAGE_KEY_BYTES
                && let Some(entry) = recent.next_if(belongs).transpose()?
            {
                key_bytes += entry.0.len();
                entries.push(entry);
            }
            moved += entries.len() as u64;
            let other_keys = state.packed_keys - old.len() as u64;
            entries.extend(old);
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|old, new| old.0 == new.0);
            let next = State { packed_keys: other_keys + entries.len() as u64, ..state.clone() };
            self.commit(self.paginate(&entries)?, &next, Durability::Buffered)?;
            *state = next;
            progress(moved);
        }
        let next = State { recent_records: 0, keys: state.packed_keys, ..state.clone() };
        let mut batch = Batch::new();
        batch.delete_range(&self.recent, ..)?;
        self.commit(batch, &next, Durability::Buffered)?;
        *state = next;
        Ok(())
    }

    /// Puts `entries` in pages of one size.
    fn paginate(&self, entries: &[Entry]) -> Result<Batch> {
        let key_bytes: usize = entries.iter().map(|(key, _)| key.len()).sum();
        let count = entries.len().div_ceil(PAGE_ENTRIES).max(key_bytes.div_ceil(PAGE_KEY_BYTES));
        let mut batch = Batch::new();
        for entries in entries.chunks(entries.len().div_ceil(count)) {
            batch.put(&self.pages, &entries[entries.len() - 1].0, page::encode(entries))?;
        }
        Ok(batch)
    }
}

fn recent_entry((key, place): (Vec<u8>, Vec<u8>)) -> Result<Entry> {
    Ok((key, Place::decode(&place)?))
}
