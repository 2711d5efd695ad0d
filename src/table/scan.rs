//! Reading rows.

use super::layout::{self, Layout, NEVER};
use super::page::check_limit;
use super::{Cursor, Documents, Key, Page, Table, key};
use crate::{Error, Iter, KeyRange, Result, View};

/// How many rows are fetched together for an index's entries.
const FETCHED_ROWS: usize = 128;

/// Which rows to read.
#[derive(Clone, Debug)]
pub struct Scan<'a> {
    index: Option<&'a str>,
    hash: Key<'a>,
    sort: Key<'a>,
    since: Vec<Key<'a>>,
    cursor: Option<Cursor>,
    limit: usize,
    backward: bool,
}

impl<'a> Scan<'a> {
    /// The first 20 rows of the whole table, in the order of their keys.
    pub fn new() -> Self {
        let (hash, sort, since) = (Key::Missing, Key::Missing, Vec::new());
        Self { index: None, hash, sort, since, cursor: None, limit: 20, backward: false }
    }

    /// Goes by the keys of a sub-index.
    pub fn index(self, index: impl Into<Option<&'a str>>) -> Self {
        Self { index: index.into(), ..self }
    }

    /// Reads only the rows with this hash key.
    pub fn hash(self, hash: impl Into<Key<'a>>) -> Self {
        Self { hash: hash.into(), ..self }
    }

    /// Reads only those of them that have this sort key.
    pub fn sort(self, sort: impl Into<Key<'a>>) -> Self {
        Self { sort: sort.into(), ..self }
    }

    /// Starts at this sort key, which is included in either direction. In an index, two more calls
    /// may give a row's hash and sort keys, to start among ties. It needs a [`hash`](Self::hash).
    pub fn since(mut self, key: impl Into<Key<'a>>) -> Self {
        self.since.push(key.into());
        self
    }

    /// Goes on from the [`next`](Page::next) of a page of the same scan.
    pub fn resume(self, cursor: impl Into<Option<Cursor>>) -> Self {
        Self { cursor: cursor.into(), ..self }
    }

    /// Reads at most so many rows.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Whether to go from the greatest key down.
    pub fn backward(self, backward: bool) -> Self {
        Self { backward, ..self }
    }

    fn range(&self, layout: &Layout) -> Result<KeyRange> {
        let index = self.index.map(|name| layout.index(name)).transpose()?;
        let (keys, own) = (index.map_or(&layout.keys, |index| &index.keys), &layout.keys);
        let fields = [keys.sort.as_ref(), Some(&own.hash), own.sort.as_ref()];
        let most = if index.is_some() { fields.len() } else { 1 };
        let mut start = Vec::with_capacity(64);
        if self.since.len() > most {
            return Err(Error::invalid(format!("this scan takes at most {most} of `since`")));
        } else if self.hash != Key::Missing {
            key::encode(Some(&keys.hash), self.hash.clone(), &mut start)?;
        } else if !self.since.is_empty() || self.sort != Key::Missing {
            return Err(Error::invalid("a scan by sort key needs a hash key"));
        }
        let mut group = KeyRange::prefix(&start);
        if self.sort != Key::Missing {
            key::encode(keys.sort.as_ref(), self.sort.clone(), &mut group.lower)?;
            group = KeyRange::prefix(&group.lower);
        }
        for (field, key) in fields.into_iter().zip(&self.since) {
            key::encode(field, key.clone(), &mut start)?;
        }
        let start = match &self.cursor {
            Some(Cursor(place)) if place.starts_with(&group.lower) => place,
            Some(_) => return Err(Error::invalid("the cursor is from another scan")),
            None => &start,
        };
        Ok(if self.backward {
            let upper = group.upper.into_iter().chain(KeyRange::prefix(start).upper).min();
            KeyRange { upper, ..group }
        } else {
            KeyRange { lower: group.lower.max(start.clone()), ..group }
        })
    }
}

impl Default for Scan<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl Table {
    /// The document of a row. For a table with no sort key, `sort` is [`Key::Missing`].
    pub fn get<'a>(
        &self,
        hash: impl Into<Key<'a>>,
        sort: impl Into<Key<'a>>,
    ) -> Result<Option<String>> {
        let (now, layout) = (self.store.now()?, self.store.layout()?);
        let key = layout.row_key(hash.into(), sort.into())?;
        let read = |stored: &[u8]| Ok(self.live(stored, now)?.map(String::from));
        layout.rows.get_with(key, read)?.unwrap_or(Ok(None))
    }

    /// One page of rows.
    pub fn scan(&self, scan: &Scan<'_>) -> Result<Page> {
        let (now, layout) = (self.store.now()?, self.store.layout()?);
        check_limit(scan.limit)?;
        let range = scan.range(&layout)?;
        let walk = |view: &View| {
            Ok(view.iter(range)?)
                .map(|iter: Iter| if scan.backward { iter.reverse() } else { iter })
        };
        let documents = Documents::with_room(scan.limit.min(FETCHED_ROWS));
        let mut filler =
            Filler { table: self, now, limit: scan.limit, page: Page { documents, next: None } };
        match scan.index {
            None => filler.take_rows(walk(&layout.rows)?)?,
            Some(name) => {
                let snapshot = self.db().snapshot()?;
                let entries = walk(&snapshot.view(&layout.index(name)?.entries)?)?;
                filler.take_entries(entries.keys_only(), &snapshot.view(&layout.rows)?)?;
            }
        }
        Ok(filler.page)
    }

    /// Shows `visit` each hash key in order, with its number of rows, as [`count`](Self::count)
    /// would give it. This walks the keys of the whole table, or until `visit` fails.
    pub fn count_by_hash(&self, mut visit: impl FnMut(Key<'_>, u64) -> Result<()>) -> Result<()> {
        let mut rows = self.store.layout()?.rows.iter(..)?.keys_only();
        while let Some((first, _)) = rows.next()? {
            let hash = first[..first.len() - key::skip(first, 1).len()].to_vec();
            let mut count = 1;
            while let more @ 1.. = rows.next_while(|key, _| key.starts_with(&hash))? {
                count += more as u64;
            }
            visit(Key::decode(&mut &hash[..]).ok_or_else(|| layout::damaged("a key"))?, count)?;
        }
        Ok(())
    }

    /// A stored row's document, unless its time has come.
    fn live<'a>(&self, stored: &'a [u8], now: i64) -> Result<Option<&'a str>> {
        let (deadline, json) = layout::stamped_json(stored)?;
        Ok((deadline == NEVER || !self.store.has_passed(deadline, now)).then_some(json))
    }
}

struct Filler<'a> {
    table: &'a Table,
    now: i64,
    limit: usize,
    page: Page,
}

impl Filler<'_> {
    /// Takes the row at `place`, and returns whether the page wants another.
    fn offer(&mut self, place: &[u8], stored: &[u8]) -> Result<bool> {
        match self.table.live(stored, self.now)? {
            Some(_) if self.page.documents.is_full(self.limit) => {
                self.page.next = Some(Cursor(place.into()));
            }
            Some(json) => self.page.documents.push(json),
            None => {}
        }
        Ok(self.page.next.is_none())
    }

    fn take_rows(&mut self, mut rows: Iter) -> Result<()> {
        while let Some((key, stored)) = rows.next()?
            && self.offer(key, stored)?
        {}
        Ok(())
    }

    fn take_entries(&mut self, mut entries: Iter, rows: &View) -> Result<()> {
        let (mut bytes, mut spans) = (Vec::new(), Vec::new());
        while self.page.next.is_none() {
            let wanted = (self.limit + 1 - self.page.documents.len()).min(FETCHED_ROWS);
            bytes.clear();
            bytes.reserve(64 * wanted);
            spans.clear();
            spans.reserve(wanted);
            let note = |entry: &[u8], _: &[u8]| {
                spans.push(bytes.len()..bytes.len() + entry.len());
                bytes.extend_from_slice(entry);
                true
            };
            if entries.next_within(wanted, usize::MAX, note)? == 0 {
                break;
            }
            let mut places = spans.iter().map(|span| &bytes[span.clone()]);
            let keys: Vec<_> = places.clone().map(|entry| key::skip(entry, 2)).collect();
            let mut outcome = Ok(true);
            rows.get_many_while(&keys, |stored| {
                // Only a repair can leave an entry without its row.
                if let (Some(place), Some(stored)) = (places.next(), stored) {
                    outcome = self.offer(place, stored);
                }
                matches!(outcome, Ok(true))
            })?;
            outcome?;
        }
        Ok(())
    }
}
