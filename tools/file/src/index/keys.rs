//! Reads the index: the recent keys, over the pages.

use std::iter;

use neap::{KeyRange, View};

use super::page::{self, Entry, Place};
use crate::Result;

#[derive(Clone)]
pub struct Keys {
    pub(super) recent: View,
    pub(super) pages: View,
}

impl Keys {
    pub fn get(&self, key: &[u8]) -> Result<Option<Place>> {
        if key.len() > neap::limits::MAX_KEY_BYTES {
            return Ok(None);
        }
        // A key enters the pages before it leaves the recent ones, so this order cannot miss it.
        if let Some(place) = self.recent.get_with(key, Place::decode)? {
            return place.map(Some);
        }
        self.pages.iter(..)?.seek(key)?.map_or(Ok(None), |(_, page)| page::find(page, key))
    }

    /// The entries in `range`, in order. Each comes from one moment only if these keys do.
    pub fn range(&self, range: KeyRange) -> Result<impl Iterator<Item = Result<Entry>> + use<>> {
        let recent = self.recent.iter(range.clone())?.into_iter();
        let mut recent = recent.map(|entry| super::recent_entry(entry?)).peekable();
        let KeyRange { lower, upper } = range;
        let mut packed = (self.pages.iter(&lower..)?.into_iter())
            .flat_map(|entry| match entry.map_err(Into::into).and_then(|it| page::decode(&it.1)) {
                Ok(entries) => entries.into_iter().map(Ok).collect(),
                Err(error) => vec![Err(error)],
            })
            .skip_while(move |entry| matches!(entry, Ok((key, _)) if *key < lower))
            .take_while(
                move |entry| !matches!((entry, &upper), (Ok((key, _)), Some(end)) if key >= end),
            )
            .peekable();
        Ok(iter::from_fn(move || match (recent.peek(), packed.peek()) {
            (Some(Ok(new)), Some(Ok(old))) if new.0 == old.0 => packed.next().and(recent.next()),
            (Some(Ok(new)), Some(Ok(old))) if old.0 < new.0 => packed.next(),
            (None, _) | (_, Some(Err(_))) => packed.next(),
            _ => recent.next(),
        }))
    }

    /// The greatest key in the pages that is less than `bound`.
    pub fn packed_before(&self, bound: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut pages = self.pages.iter(..)?;
        let entries = pages.seek(bound)?.map_or(Ok(vec![]), |(_, page)| page::decode(page))?;
        match entries.into_iter().rfind(|(key, _)| **key < *bound) {
            Some((key, _)) => Ok(Some(key)),
            None => Ok(pages.prev()?.map(|(last_key, _)| last_key.to_vec())),
        }
    }
}
