//! Upserts and deletes.

use std::collections::HashMap;

use super::document::{self, Document, Upsert};
use super::edit::Edit;
use super::layout::{self, Layout, NEVER};
use super::store::{Store, check_writable};
use super::{Key, Table};
use crate::{Error, ErrorKind, Result, limits};

/// A write that has lost this many races keeps other writers out, so that it cannot starve.
const SHARED_ATTEMPTS: usize = 8;
const COMMIT_BYTES: usize = 256 << 20;

/// A row's document before and after an upsert.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upserted {
    /// `None` if the row was inserted.
    pub old: Option<String>,
    /// What the row holds now.
    pub new: String,
}

impl Table {
    /// Inserts or updates one row, as `{"$set": {...}, "$setOnInsert": {...}}` says. Either part
    /// may be left out, and either may hold the row's keys.
    ///
    /// A new row gets the fields of both, those of `$setOnInsert` winning. A row that is there gets
    /// the fields of `$set`, each as a whole, and keeps its others.
    pub fn upsert(&self, upsert: &str) -> Result<Upserted> {
        limits::check(
            "the upsert's length in bytes",
            upsert.len(),
            2 * limits::MAX_DOCUMENT_BYTES,
        )?;
        Ok(self.store.upsert(&mut [document::parse(upsert)?])?.remove(0))
    }

    /// Makes each of a JSON array of [upserts](Self::upsert) in turn, in one commit. The rows,
    /// old and new, may take 256 MiB. No row expires between two of them.
    pub fn upsert_many(&self, upserts: &str) -> Result<Vec<Upserted>> {
        limits::check("the upserts' length in bytes", upserts.len(), COMMIT_BYTES)?;
        let count = document::parse::<Vec<serde::de::IgnoredAny>>(upserts)?.len();
        limits::check("the number of upserts", count, limits::MAX_PAGE_DOCUMENTS)?;
        self.store.upsert(&mut document::parse::<Vec<_>>(upserts)?)
    }

    /// Removes a row, and returns its document if it was there. That is not an expiry.
    pub fn delete<'a>(
        &self,
        hash: impl Into<Key<'a>>,
        sort: impl Into<Key<'a>>,
    ) -> Result<Option<String>> {
        let (hash, sort) = (hash.into(), sort.into());
        self.store.commit(|layout, edit| {
            let key = layout.row_key(hash.clone(), sort.clone())?;
            let stored = match layout.rows.get(&key)? {
                Some(stored) if self.store.due(Some(&stored))?.is_none() => stored,
                _ => return Ok(None),
            };
            edit.require(&key, Some(&stored))?;
            let (deadline, json) = layout::stamped_json(&stored)?;
            edit.delete(&key, (deadline, &parse_stored(json)?))?;
            Ok(Some(json.into()))
        })
    }
}

impl Store {
    fn upsert(&self, upserts: &mut [Upsert<'_>]) -> Result<Vec<Upserted>> {
        self.commit(|layout, edit| {
            let (count, mut earlier) = (upserts.len(), HashMap::new());
            let apply = |upsert: &mut Upsert<'_>| {
                upsert.set.conform(&layout.definition)?;
                upsert.set_on_insert.conform(&layout.definition)?;
                let key = row_key(layout, upsert)?;
                let stored = match earlier.remove(&key) {
                    None => self.claim(layout, &key, edit)?,
                    written => written,
                };
                let (upserted, stored) = apply(layout, &key, upsert, stored.as_deref(), edit)?;
                limits::check(
                    "the size of the rows in bytes",
                    edit.batch.size_bytes(),
                    COMMIT_BYTES,
                )?;
                if count > 1 {
                    earlier.insert(key, stored);
                }
                Ok(upserted)
            };
            let numbered = |(result, place): (Result<_>, usize)| match result {
                Err(error) if count > 1 => {
                    Err(Error::new(error.kind(), format!("upsert {place}: {error}")))
                }
                result => result,
            };
            upserts.iter_mut().map(apply).zip(1..).map(numbered).collect()
        })
    }

    /// Commits what `draft` makes of the rows that it reads, and runs it again if they change.
    fn commit<T>(&self, mut draft: impl FnMut(&Layout, &mut Edit<'_>) -> Result<T>) -> Result<T> {
        let mut attempt = |layout: &Layout| {
            let mut edit = Edit::new(layout);
            let answer = draft(layout, &mut edit)?;
            let new_deadline = edit.new_deadline;
            self.db.commit(&edit.finish()?)?;
            if new_deadline != NEVER {
                self.bring_forward(&self.new_deadline, new_deadline);
            }
            Ok(answer)
        };
        check_writable(&self.db)?;
        let mut losses = 0;
        loop {
            let is_starving = losses >= SHARED_ATTEMPTS;
            let _shared = (!is_starving).then(|| self.racing.read());
            let _alone = is_starving.then(|| self.racing.write());
            match self.write(&mut attempt) {
                Err(error) if error.kind() == ErrorKind::Conflict => losses += 1,
                result => return result,
            }
        }
    }

    /// The deadline of a stored row, if it has passed.
    fn due(&self, stored: Option<&[u8]>) -> Result<Option<i64>> {
        let deadline = stored.map(layout::unstamp).transpose()?.map_or(NEVER, |row| row.0);
        Ok((deadline != NEVER && self.has_passed(deadline, self.now()?)).then_some(deadline))
    }

    /// Reads a row that `edit` will replace. One that is due is expired first, so that its event is
    /// not lost.
    fn claim(&self, layout: &Layout, key: &[u8], edit: &mut Edit<'_>) -> Result<Option<Vec<u8>>> {
        loop {
            let stored = layout.rows.get(key)?;
            let Some(deadline) = self.due(stored.as_deref())? else {
                return edit.require(key, stored.as_deref()).map(|()| stored);
            };
            self.expire_rows(layout, &[layout::stamp(deadline, key)], Err)?;
        }
    }
}

fn row_key(layout: &Layout, upsert: &Upsert<'_>) -> Result<Vec<u8>> {
    let inserted = upsert.set.under(&upsert.set_on_insert);
    let (hash, sort) = layout.keys.of(&inserted)?;
    if layout.keys.of(&upsert.set_on_insert.under(&upsert.set))? != (hash.clone(), sort.clone()) {
        return Err(Error::invalid("`$set` and `$setOnInsert` give different keys"));
    }
    layout.row_key(hash, sort)
}

/// Drafts an upsert of a row that is `stored`, and also returns what is stored afterwards.
fn apply(
    layout: &Layout,
    key: &[u8],
    upsert: &Upsert<'_>,
    stored: Option<&[u8]>,
    edit: &mut Edit<'_>,
) -> Result<(Upserted, Vec<u8>)> {
    let (old_deadline, old_json) = stored.map(layout::stamped_json).transpose()?.unzip();
    let old = old_json.map(parse_stored).transpose()?;
    let new = match &old {
        Some(old) => old.under(&upsert.set),
        None => upsert.set.under(&upsert.set_on_insert),
    };
    let (deadline, json) = (layout.deadline(&new)?, new.to_json()?);
    let stored = layout::stamp(deadline, json.as_bytes());
    edit.put(key, old_deadline.zip(old.as_ref()), (deadline, &new), &stored)?;
    Ok((Upserted { old: old_json.map(String::from), new: json }, stored))
}

pub fn parse_stored(json: &str) -> Result<Document<'_>> {
    document::parse(json).map_err(layout::damaged)
}
