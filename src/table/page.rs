//! Many documents at once.

use super::{Key, key};
use crate::{Error, Result, limits};

/// JSON documents, in one allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Documents {
    text: String,
    ends: Vec<usize>,
}

/// What a [`Scan`](super::Scan) finds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Page {
    /// The rows, all as they were at one moment.
    pub documents: Documents,
    /// The first row that is not among them, if there is one.
    pub next: Option<Cursor>,
}

/// A row's place in a table or an index, from which a scan can go on even once the row is gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cursor(pub Vec<u8>);

impl Documents {
    pub(super) fn with_room(count: usize) -> Self {
        Self { text: String::with_capacity(256 * count), ends: Vec::with_capacity(count) }
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The one at `place`, counted from zero.
    pub fn get(&self, place: usize) -> Option<&str> {
        (place < self.len()).then(|| self.at(place))
    }

    /// Each of them in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(|place| self.at(place))
    }

    /// All of them, with nothing between.
    pub fn joined(&self) -> &str {
        &self.text
    }

    /// Adds one at the end.
    pub fn push(&mut self, json: &str) {
        self.text.push_str(json);
        self.ends.push(self.text.len());
    }

    pub(super) fn is_full(&self, limit: usize) -> bool {
        self.len() >= limit || self.text.len() >= limits::MAX_DOCUMENT_BYTES
    }

    fn at(&self, place: usize) -> &str {
        &self.text[place.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[place]]
    }
}

impl Cursor {
    /// The values that [`Scan::since`](super::Scan::since) takes for this place: the row's sort key,
    /// or in an index the index's sort key and then both of the row's keys.
    pub fn keys(&self) -> Vec<Key<'static>> {
        let mut rest = key::skip(&self.0, 1);
        std::iter::from_fn(|| Key::decode(&mut rest)).collect()
    }
}

pub(super) fn check_limit(limit: usize) -> Result<()> {
    if limit == 0 {
        return Err(Error::invalid("the page's size must be at least 1"));
    }
    limits::check("the page's size", limit, limits::MAX_PAGE_DOCUMENTS)
}
